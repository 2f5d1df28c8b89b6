"""Each table command beside its Python function, from a pilot study's size to ten archives'.

The registry here is unlike the hospital table that the matcher was tuned on.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import cost_of, cpu_seconds

ROWS = (500, 25_000, 250_000, 2_500_000)
CATEGORICAL, CONTINUOUS = ["sex", "site", "smoker"], ["age", "education", "weight", "income"]
DESIGN = {"label": "group", "categorical": CATEGORICAL, "continuous": CONTINUOUS}
OPTIONS = {
    "match": {**DESIGN, "patient": "person"},
    "evaluate": {**DESIGN, "patient": "person", "reference": "control", "score": "score"},
    "audit": {"label": "group", "patient": "person", "split": "split"},
}


def write_registry(rows: int, path: Path) -> None:
    """Write five visits a person, with skewed, tied and missing values. Half are test rows."""
    import numpy as np
    import pandas as pd
    from scipy.special import expit

    rng, people = np.random.default_rng(rows), rows // 5
    table = pd.DataFrame({
        "person": [f"P{number:07}" for number in range(people)],
        "split": rng.choice(["train", "test"], people),
        "sex": rng.choice(["F", "M"], people),
        "site": rng.choice(list("ABCDE"), people, p=[0.4, 0.3, 0.15, 0.1, 0.05]),
        "smoker": rng.choice(["no", "yes"], people, p=[0.8, 0.2]),
        "age": rng.uniform(45, 90, people),
        "education": rng.choice([8, 10, 12, 12, 12, 16, 16, 20], people),
        "income": rng.lognormal(10, 0.8, people).round(-3),
    })  # fmt: skip
    risk = (table["age"] - 70) / 15 - (table["education"] - 12) / 10 + (table["site"] == "B") / 2
    ill = rng.random(people) < expit(risk)
    table["group"], table["score"] = np.where(ill, "case", "control"), risk + ill
    table = table.sample(rows, replace=True, random_state=0, ignore_index=True)
    table["age"] = (table["age"] + rng.uniform(0, 4, rows)).round(1)
    table["weight"] = np.where(rng.random(rows) < 0.03, np.nan, rng.normal(75, 14, rows).round())
    table["score"] = expit(table["score"] + rng.normal(size=rows)).round(6)
    table.to_csv(path, index=False)


def time_function(name: str, path: Path) -> float:
    import pandas as pd

    import evenscan

    table, function = pd.read_csv(path), getattr(evenscan, name)
    return cpu_seconds(lambda: function(table, **OPTIONS[name]))


def in_child(call: str) -> str:
    """Evaluate a call in a process of its own, so that this one stays small."""
    code = f"from pathlib import PosixPath; from benchmarks.tables import *; print({call})"
    return subprocess.check_output([sys.executable, "-W", "ignore", "-c", code], text=True)


if __name__ == "__main__":
    for rows in map(int, sys.argv[1:] or ROWS):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "registry.csv")
            in_child(f"write_registry({rows}, {path!r})")
            for name, options in OPTIONS.items():
                words = [
                    f"--{key}={value if isinstance(value, str) else ','.join(value)}"
                    for key, value in options.items()
                ]
                words += [f"--out={folder}/out.csv"] if name != "audit" else []
                cost = cost_of(sys.executable, "-m", "evenscan", name, path, *words)
                function = float(in_child(f"time_function({name!r}, {path!r})"))
                print(
                    f"{rows:>9,} rows, {name:<8}: command {cost.cpu:5.1f} s, "
                    f"{cost.megabytes:5,.0f} MB; function {function:5.2f} s",
                    flush=True,
                )
