"""The experiments and datasets that a config's studies come to."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self

from evenscan.config.base import Settings
from evenscan.config.data import Data
from evenscan.config.images import Slices, Volumes
from evenscan.config.models import Model
from evenscan.config.root import Config, explaining, merged
from evenscan.config.studies import Average, Covariates, Design, Selection, Study
from evenscan.errors import InputError, suggest

MAX_EXPERIMENTS = 500
EXPERIMENT = "results/experiments/{experiment}"
MEMBER = "fold-{fold}_member-{member}"


class Dataset(Settings):
    """An archive with its labels, converted to one kind of sample."""

    root: str  # the folder of its tables and arrays
    key: str  # where the config sets its `data`
    data: Data
    sample: Literal["volume", "slice"]


class Experiment(Settings):
    name: str
    study: str
    arms: dict[str, str]  # the choice on each axis of the study's `vary`
    root: str  # that of its dataset
    design: Design
    adjust: Covariates
    size: str | None
    model: Model
    members: int
    average: Average

    @property
    def ensemble(self) -> list[tuple[int, int]]:
        """Every (fold, member)."""
        folds, members = range(1, self.design.split.folds + 1), range(1, self.members + 1)
        return list(itertools.product(folds, members))

    @property
    def leaky(self) -> bool:
        return self.design.split.by == "sample"

    @property
    def folder(self) -> Path:
        return Path(EXPERIMENT.format(experiment=self.name))

    def member_tables(self, stage: Literal["assignments", "training"]) -> list[Path]:
        names = (MEMBER.format(fold=fold, member=member) for fold, member in self.ensemble)
        return [self.folder / stage / f"{name}.parquet" for name in names]


class Plan(Settings):
    config: Config
    datasets: dict[str, Dataset]  # by root
    experiments: dict[str, Experiment]  # by name

    @property
    def first(self) -> Experiment:
        """The experiment that gives the headline: `main`, if there is one."""
        return next(iter(self.experiments.values()))

    def preprocessing(self, root: str) -> Volumes | Slices:
        return self.config.slices if self.datasets[root].sample == "slice" else self.config.volumes

    def first_to_train(self, name: str, member: int) -> str:
        """Return the first experiment in which this member has the same rows, model and seed."""
        training = attrgetter("root", "design", "adjust", "size", "model")
        wanted, every = training(self.experiments[name]), self.experiments.values()
        return next(one.name for one in every if training(one) == wanted and member <= one.members)

    @classmethod
    def of(cls, config: Config) -> Self:
        datasets: dict[tuple[str, str], Dataset] = {}
        experiments = {}
        for study, arms, settings in _expand(config):
            name = ".".join([study, *arms.values()])
            source = (settings.data.model_dump_json(), settings.sample)
            if source not in datasets:
                taken = any(known.root.endswith(f"/{study}") for known in datasets.values())
                datasets[source] = Dataset(
                    root=f"results/datasets/{name if taken else study}" if datasets else "results",
                    key="data" if settings.data == config.data else f"studies.{study}.data",
                    data=settings.data,
                    sample=settings.sample,
                )
            root = datasets[source].root
            experiments[name] = _experiment(name, study, arms, root, settings, config.models)
        _check_sizes(experiments)
        by_root = {dataset.root: dataset for dataset in datasets.values()}
        return cls(config=config, datasets=by_root, experiments=experiments)


def _expand(config: Config) -> Iterator[tuple[str, dict[str, str], Study]]:
    """Yield each experiment's study, arms and settings, `main` first."""
    base = config.model_dump(include={"seed", "data", "covariates", "matching"})
    base["model"] = next(iter(config.models))
    count = 0
    for study in sorted(config.studies, key=lambda name: name != "main"):
        overrides = dict(config.studies[study])
        axes = _axes(study, overrides.pop("vary", None) or {})
        common = _override(base, overrides)
        if study == "main":
            base = common
        if (count := count + math.prod(map(len, axes.values()))) > MAX_EXPERIMENTS:
            raise InputError(f"The studies come to more than {MAX_EXPERIMENTS} experiments.")
        for choice in itertools.product(*axes.values()):
            given, arms = common, dict(zip(axes, choice, strict=True))
            for axis, arm in arms.items():
                given = _override(given, axes[axis][arm])
            with explaining("studies", study, *choice):
                settings = Study.model_validate(given)
            yield study, arms, settings


def _axes(study: str, vary: Any) -> dict[str, dict[str, dict[str, Any]]]:
    try:
        axes = {
            str(axis): {str(arm): {**(overrides or {})} for arm, overrides in arms.items()}
            for axis, arms in vary.items()
        }
    except (AttributeError, TypeError):
        axes = {"": {}}
    if not all(axes.values()):
        raise InputError(
            f"In the config, at studies.{study}.vary: give named axes, each with named arms, "
            "as in {arm: {full: {}, unmatched: {match: []}}}."
        )
    for name in (study, *(arm for arms in axes.values() for arm in arms)):
        if not re.fullmatch(r"\w[\w-]{0,39}", name, re.ASCII):
            raise InputError(
                f"In the config, at studies.{study}: '{name}' will name a folder, "
                "so use up to 40 letters, digits, '-' and '_'."
            )
    return axes


def _override(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge, but leave behind the inherited settings that the overrides make meaningless."""
    result = merged(base, overrides)
    if "covariates" in overrides:
        result["covariates"] = overrides["covariates"] or {}
    if "include" in overrides and not overrides["include"]:
        result["include"] = {}
    data, split = overrides.get("data"), overrides.get("split")
    if isinstance(data, dict) and data.keys() & {"table", "records"}:
        result["data"] = {"images": base["data"]["images"], **data}
    if isinstance(split, dict) and "test" in split:
        result["split"] = {**result["split"], "folds": split.get("folds", 1)}
    return result


def _experiment(
    name: str, study: str, arms: dict[str, str], root: str, given: Study, models: dict[str, Model]
) -> Experiment:
    matched = list(given.covariates) if given.match is None else given.match
    for group in matched:
        _require(group, given.covariates, f"{name}.match", "group under 'covariates'")
    _require(given.model, models, f"{name}.model", "entry under 'models'")
    if models[given.model].pretrained and given.sample != "slice":
        raise InputError(
            f"In the config, at studies.{name}.model: pretrained weights are for 2D slices, but "
            "the samples are volumes. Set 'sample' to slice, or choose another model."
        )
    with explaining("covariates"):
        adjust = Covariates.union(list(given.covariates.values()))
    return Experiment(
        name=name,
        study=study,
        arms=arms,
        root=root,
        design=Design(
            selection=Selection(**{key: getattr(given, key) for key in Selection.model_fields}),
            match=Covariates.union([given.covariates[group] for group in matched]),
            matching=given.matching,
            split=given.split,
        ),
        adjust=adjust,
        size=given.size,
        model=models[given.model],
        members=given.members,
        average=given.average,
    )


def _check_sizes(experiments: dict[str, Experiment]) -> None:
    sized = {name: one.size for name, one in experiments.items() if one.size}
    for name, size in sized.items():
        _require(size, experiments, f"{name}.size", "experiment")
    try:
        TopologicalSorter({name: [size] for name, size in sized.items()}).prepare()
    except CycleError as error:
        raise InputError(
            f"In the config, 'size' goes round in a circle: {' > '.join(error.args[1])}."
        ) from error


def _require(name: str, known: Mapping[str, object], key: str, kind: str) -> None:
    if name not in known:
        raise InputError(
            f"In the config, at studies.{key}: '{name}' is no {kind}. {suggest(name, known)}"
        )
