from pathlib import Path

from evenscan import tables
from evenscan.config.images import Slices, Volumes
from evenscan.config.labelling import SeriesChoice
from evenscan.config.studies import Average
from evenscan.learning.ensemble import save_ensemble
from evenscan.learning.roster import write_roster
from evenscan.project.job import job
from evenscan.splitting.members import read_members


def main(
    samples: Path,
    assignments: list[Path],
    weights: list[Path],
    preprocessing: Volumes | Slices,
    series: SeriesChoice,
    average: Average,
    models: Path,
) -> None:
    models.mkdir(exist_ok=True)
    rows = read_members(assignments)
    if "problem" in rows.attrs:
        return
    members = rows[["fold", "member"]].drop_duplicates().itertuples(index=False, name=None)
    every = tables.SAMPLES.read(samples)
    trained = every[every["sample_id"].isin(rows.loc[rows["role"] == "train", "sample_id"])]
    save_ensemble(
        models,
        dict(zip(members, weights, strict=True)),
        rows.attrs["classes"],
        preprocessing,
        trained,
        target=rows.attrs["target"],
        average=average,
        series=series,
    )
    write_roster(models, every, rows)


job(main)
