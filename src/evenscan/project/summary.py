"""What a run says on the terminal when it ends."""

from collections.abc import Collection, Hashable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from evenscan import tables
from evenscan.cohort import flow_counts
from evenscan.config.plan import Experiment, Plan
from evenscan.project.forecast import forecast


def summarise(plan: Plan, rules: Collection[str]) -> Iterator[str]:
    """Yield the lines that suit the furthest of the `rules` that a run found or made current."""
    if plan.config.notice:
        yield plan.config.notice
    if "report" in rules and Path("results/report").exists():  # --touch makes none
        yield from _results(plan)
    elif "match" in rules:
        yield from _cohort()
        for experiment in plan.experiments.values():
            yield from _notes(experiment)
        yield from forecast(plan, matched=True)
        yield f"Balance: {Path('results/balance.html').absolute()}"
    elif "samples" in rules:
        yield from _cohort()
        yield from forecast(plan, matched=False)
    elif "convert" in rules:
        for root in plan.datasets:
            yield from _conversion(Path(root, "series.parquet"))


def _results(plan: Plan) -> Iterator[str]:
    from evenscan.report import headline

    for experiment in plan.experiments.values():
        if problem := _balance(experiment).get("problem"):
            yield f"{experiment.name} could not run. {problem}"
    yield from _balance(plan.first).get("unadjusted", [])
    metrics = pd.read_csv("results/report/metrics.csv", converters={"experiment": str})
    yield from headline.lines(metrics, plan.first.name)
    yield f"Report: {Path('results/report/index.html').absolute()}"


def _cohort() -> Iterator[str]:
    flow = flow_counts(tables.SAMPLES.read(Path("results/samples.parquet")))
    yield f"{'series':>9} {'patients':>9}  from {flow['files']:,} files"
    for step in flow["steps"]:
        for loss in step["left_out"]:
            yield f"{-loss['series']:>9,} {'':>9}    {loss['reason']}"
        yield f"{step['series']:>9,} {step['patients']:>9,}  {step['step']}"
    for group in flow["diagnoses"]:
        yield f"{group['series']:>9,} {group['patients']:>9,}    {group['diagnosis']}"


def _conversion(path: Path) -> Iterator[str]:
    problems = tables.SERIES.read(path, ["problem"])["problem"]
    yield f"Converted {problems.isna().sum():,} of {len(problems):,} series: {path}"
    for kind, count in problems.str.split(":").str[0].value_counts().items():
        yield f"{count:>9,}  {kind}"


def _notes(experiment: Experiment) -> Iterator[str]:
    found = _balance(experiment)
    yield f"{experiment.name}:"
    yield from (f"  {note}" for note in found.get("notes") or [found["problem"]])


def _balance(experiment: Experiment) -> dict[Hashable, Any]:
    return dict(tables.BALANCE.read(experiment.folder / "balance.parquet", ["fold"]).attrs)
