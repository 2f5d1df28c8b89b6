from pathlib import Path

from evenscan.config.images import Slices, Volumes
from evenscan.imaging.conversion import convert_shard
from evenscan.project.job import job
from evenscan.terminal import progress_lines


def main(
    archive: Path,
    indexes: list[Path],
    shard: int,
    shards: int,
    settings: Volumes | Slices,
    root: Path,
    table: Path,
) -> None:
    progress = progress_lines(f"Converting shard {shard + 1} of {shards}")
    new = convert_shard(archive, indexes, shard, shards, settings, root, table, progress=progress)
    print(f"Converted {new} new series.")


job(main)
