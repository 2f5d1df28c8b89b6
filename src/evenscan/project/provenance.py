"""What a finished run was made from."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evenscan import __version__
from evenscan.config import revisions
from evenscan.config.plan import Plan
from evenscan.storage import digest, write_text

FORMAT = "provenance/1"
PACKAGES = [
    "snakemake",
    "torch",
    "pytorch-lightning",
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "scikit-image",
    "pydicom",
    "nibabel",
]


def provenance(plan: Plan, seeds: dict[str, list[int]]) -> dict[str, Any]:
    """Return the config, versions, members' seeds and input digests. It holds file paths."""
    from evenscan import tables

    inputs = {}
    for root in plan.datasets:
        # An array's name is a digest of its source files and of the conversion's settings.
        series = tables.SERIES.read(Path(root, "series.parquet"), ["series_id", "array"])
        inputs[root] = {
            "images": digest(series.to_csv()),
            "records": json.loads(Path(root, "records.json").read_bytes()),
        }
    return {
        "format": FORMAT,
        "config": plan.config.model_dump(mode="json"),
        "versions": {"evenscan": __version__, "python": platform.python_version()}
        | {package: version(package) for package in PACKAGES},
        "revisions": {name.lower(): n for name, n in vars(revisions).items() if name.isupper()},
        "seeds": seeds,
        "inputs": inputs,
    }


def write_json(value: object, path: Path) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")
