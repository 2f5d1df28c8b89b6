"""How the run was made: a paragraph for a paper, and the provenance."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from ruamel.yaml import YAML

from evenscan import tables
from evenscan.config.plan import Plan
from evenscan.report import privacy
from evenscan.report.outcome import Outcome, listing
from evenscan.report.page import Section, render
from evenscan.report.redaction import redacted


def paragraph(plan: Plan, outcome: Outcome, version: str) -> Section:
    experiment, rows = outcome.experiment, outcome.cohort.rows
    training = outcome.assignments.query("role == 'train'").groupby(["fold", "member"])
    histories = map(tables.HISTORY.read, experiment.member_tables("training"))
    passes = max(history["passes"].max() for history in histories)
    body = render(
        "report/methods.html",
        outcome=outcome,
        experiment=experiment,
        version=version,
        data=plan.datasets[experiment.root].data,
        labelling=plan.config.labelling,
        shape="×".join(map(str, plan.preprocessing(experiment.root).shape)),
        found=f"{len(outcome.archive.series):,}",
        files=f"{len(rows):,}",
        patients=privacy.count(rows["identity"].nunique()),
        classes=[
            f"{privacy.count(own['identity'].nunique())} {name}"
            for name, own in outcome.by_class(rows)
        ],
        changed=rows.groupby("identity")[outcome.cohort.target].nunique().max() > 1,
        training_files=f"{training.size().mean():,.0f}",
        training_patients=privacy.count(training["patient_id"].nunique().mean()),
        passes=f"{passes:,}",
        count=privacy.count,
        listing=listing,
    )
    return Section("Methods", body)


def provenance(plan: Plan, outcomes: Sequence[Outcome], made_from: Mapping[str, Any]) -> Section:
    studies = {str(outcome.archive.root): outcome.archive.study for outcome in outcomes}
    config, writer = io.StringIO(), YAML(typ="safe", pure=True)
    writer.width, writer.sort_base_mapping_type_on_output = 96, False  # type: ignore[assignment]
    writer.dump(redacted(plan.config, outcomes), config)
    body = render(
        "report/provenance.html",
        versions=made_from["versions"],
        revisions=made_from["revisions"],
        seed=plan.config.seed,
        seeds={name: seeds for name, seeds in made_from["seeds"].items() if seeds},
        inputs={studies[root]: digests for root, digests in made_from["inputs"].items()},
        config=config.getvalue(),
    )
    return Section("Provenance", body)
