import re
from datetime import date
from pathlib import Path

import pytest

from evenscan.config.plan import Plan
from evenscan.config.root import Config, read_config
from evenscan.errors import InputError
from evenscan.project import BUNDLE

SHIPPED = BUNDLE / "config/config.yaml"


@pytest.fixture
def plan_of(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "config.yaml"
        path.write_bytes(text.encode(encoding))
        return Plan.of(read_config([path]))

    return read


def test_the_shipped_config_is_the_papers_size_and_equals_the_defaults(plan_of):
    shipped = Plan.of(read_config([SHIPPED]))
    main = shipped.experiments["main"]
    assert list(shipped.experiments) == ["main"]
    assert shipped.config.volumes.shape == (96, 96, 96)
    assert (main.model.depth, main.model.width, main.members) == (50, 64, 5)
    assert len(main.adjust.categorical + main.adjust.continuous) == 18
    assert main == plan_of("").first


def test_every_study_in_the_shipped_config_can_be_switched_on(plan_of):
    text = re.sub(r"^  # (\w+:$|  )", r"  \1", SHIPPED.read_text(), flags=re.MULTILINE)
    plan = plan_of(text)
    studies = [experiment.study for experiment in plan.experiments.values()]
    counts = {"main": 1, "confounding": 3, "probes": 8, "published": 1, "leakage": 2}
    assert {study: studies.count(study) for study in studies} == counts
    assert list(plan.datasets) == ["results", "results/datasets/leakage"]
    assert plan.datasets["results/datasets/leakage"].data.records is None


@pytest.mark.parametrize("example", sorted(BUNDLE.glob("examples/*.yaml")), ids=lambda p: p.stem)
def test_an_example_means_the_same_once_frozen(example):
    plan = Plan.of(read_config([example]))
    assert Plan.of(Config.model_validate_json(plan.config.model_dump_json())).experiments == (
        plan.experiments
    )


def test_studies_inherit_from_main_and_arms_from_their_study(plan_of):
    plan = plan_of("""
        models: {tiny: {depth: 10}}
        studies:
          other:
            members: 2
            vary: {a: {x: {}, y: {split: {test: 0.5}}}, b: {p: , q: {match: []}}}
          main: {classes: [No, Yes], split: {folds: 3, validation: 0.3}}
    """)
    assert list(plan.experiments) == ["main", "other.x.p", "other.x.q", "other.y.p", "other.y.q"]
    kept, changed = plan.experiments["other.x.p"], plan.experiments["other.y.q"]
    assert kept.design == plan.first.design
    assert kept.design.selection.classes == ("No", "Yes")
    assert (len(kept.ensemble), len(changed.ensemble)) == (6, 2)
    assert (changed.design.split.test, changed.design.split.validation) == (0.5, 0.3)
    assert changed.design.match.categorical == ()
    assert changed.adjust == plan.first.adjust
    assert changed.model.depth == 10


def test_an_empty_include_lifts_the_inherited_one(plan_of):
    plan = plan_of("studies: {main: {include: {sex: F}}, same: {}, everyone: {include: {}}}")
    filters = [one.design.selection.include for one in plan.experiments.values()]
    assert filters == [{"sex": ("F",)}, {"sex": ("F",)}, {}]


def test_a_member_is_trained_once_for_all_experiments_that_share_it(plan_of):
    plan = plan_of("""
        studies:
          main: {members: 2}
          same: {members: 3, average: probabilities}
          other: {vary: {in: {a: {seed: 1}, b: {match: []}, c: {size: main}, d: {sample: slice}}}}
    """)
    assert [plan.first_to_train("same", n) for n in (1, 2, 3)] == ["main", "main", "same"]
    others = [f"other.{arm}" for arm in "abcd"]
    assert [plan.first_to_train(name, 1) for name in others] == others


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("{test: 20%}", 0.2),
        ("{test: '0.2'}", 0.2),
        ("{test: 8}", 8),
        ("{test: Leftover}", "leftover"),
        ("{by: scan_date, test: 2019-01-01}", date(2019, 1, 1)),
        ("{by: scan_date, test: '2019-01-01'}", date(2019, 1, 1)),
        ("{by: site, test: [A, 7]}", ("A", "7")),
    ],
)
def test_a_test_set_is_read_as_it_is_typed(plan_of, typed, meant):
    test = plan_of(f"studies: {{main: {{split: {typed}}}}}").first.design.split.test
    assert (test, type(test)) == (meant, type(meant))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_reads_the_same(plan_of, encoding):
    text = SHIPPED.read_text()
    assert plan_of(text.replace("\n", "\r\n"), encoding) == plan_of(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("matchng: {}", "unknown key 'matchng'. Did you mean 'matching'?"),
        ("studies: {main: {split: {fold: 5}}}", "studies.main.split: unknown key 'fold'"),
        ("studies: {main: {member: 5}}", "Did you mean 'members'?"),
        ("studies: {main: {match: [demografic]}}", "Did you mean 'demographic'?"),
        ("studies: {main: {model: resnet5}}", "no entry under 'models'"),
        ("studies: {main: {classes: [AD]}}", "two or more different classes"),
        ("studies: {main: {classes: [AD, ad, CN]}}", "two or more different classes"),
        ("studies: {main: {classes: 2.5}}", "two or more different classes"),
        ("studies: {main: {split: {test: 1.5}}}", "neither a share"),
        ("studies: {main: {split: {test: [A]}}}", "name their column in 'by'"),
        ("studies: {main: {split: {test: 8, folds: 5}}}", "remove 'test'"),
        ("studies: {main: {size: main}}", "circle"),
        ("studies: {main: {vary: [a, b]}}", "named axes"),
        ("studies: {../up: {}}", "will name a folder"),
        ("studies: {main: {covariates: 3}}", "studies.main.covariates"),
        ("studies: {main: {model: resnet18}}", "pretrained weights are for 2D slices"),
        ("studies: [main]", "at studies"),
        ("covariates: {a: {categorical: [x]}, b: {continuous: [x]}}", "x cannot be"),
        ("seed: 1\nseed: 2", "duplicate key"),
        ("data:\n\timages: x", "not valid YAML"),
        ("seed:1", "a space after each colon"),
        ("volumes: {shape: [96, 96]}", "volumes.shape"),
    ],
)
def test_a_faulty_config_names_its_key_and_the_remedy(plan_of, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan_of(text)


def test_overrides_are_laid_over_the_file_at_any_depth():
    config = read_config([SHIPPED], {"data": {"images": "elsewhere"}, "seed": 3})
    assert (config.data.images, config.seed) == (Path("elsewhere"), 3)
    assert config.data.records.folder == Path("data/records")
