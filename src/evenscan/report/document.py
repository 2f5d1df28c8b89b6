"""The report: one page, its figures as SVG files, and metrics.csv."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from evenscan import sheets
from evenscan.config.plan import Plan
from evenscan.report import metrics
from evenscan.report.outcome import Outcome
from evenscan.report.page import Section, render
from evenscan.report.sections import (
    answer,
    cohort,
    conversion,
    images,
    matching,
    methods,
    performance,
    studies,
)
from evenscan.storage import write_text

_FIGURE = re.compile(r'<svg [^>]*?class="([\w-]+)".*?</svg>', re.DOTALL)


def write_report(
    page: Path, plan: Plan, outcomes: Sequence[Outcome], provenance: Mapping[str, Any]
) -> None:
    """Write `page`, and beside it metrics.csv and figures/."""
    sections = list(_sections(plan, outcomes, provenance))
    ran = [one.metrics.assign(experiment=one.name) for one in outcomes if not one.problem]
    table = pd.concat(ran or [pd.DataFrame()]).reindex(columns=metrics.COLUMNS)
    sheets.write_table(table, page.with_name("metrics.csv"))
    _save_figures(sections, page.with_name("figures"))
    text = render(
        "report/page.html",
        title=answer.title(outcomes[0]),
        notice=plan.config.notice,
        opening=answer.opening(outcomes),
        sections=sections,
    )
    write_text(page, text)


def _sections(
    plan: Plan, outcomes: Sequence[Outcome], provenance: Mapping[str, Any]
) -> Iterator[Section]:
    """The first experiment is shown in full, and the others by study."""
    first = outcomes[0]
    yield cohort.section(first)
    if not first.problem:
        yield matching.section(first)
        yield performance.overall(first)
        yield performance.subgroups(first)
        yield performance.confounders(first)
    yield from studies.sections(outcomes)
    if not first.problem:
        yield performance.training(first)
    yield conversion.section(outcomes)
    if not first.problem:
        yield images.section(first)
        yield methods.paragraph(plan, first, provenance["versions"]["evenscan"])
    yield methods.provenance(plan, outcomes, provenance)


def _save_figures(sections: Sequence[Section], folder: Path) -> None:
    """Name each figure by its section and kind, as in study-confounding-forest.svg."""
    folder.mkdir(exist_ok=True)
    used = Counter[str]()
    for section in sections:
        for figure in _FIGURE.finditer(section.body):
            name = re.sub(r"\W+", "-", f"{section.title} {figure[1]}").lower()
            used[name] += 1
            number = f"-{used[name]}" if used[name] > 1 else ""
            write_text(folder / f"{name}{number}.svg", figure[0])
