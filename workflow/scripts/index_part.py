import json
from pathlib import Path

from evenscan.imaging.indexing import index_part
from evenscan.project.job import job
from evenscan.terminal import progress_lines


def main(archive: Path, folders: Path, changes: Path, part: int, parts: int, index: Path) -> None:
    check_every_file = json.loads(changes.read_bytes())["check_every_file"]
    cache, progress = index.parent / "cache", progress_lines(f"Indexing part {part + 1} of {parts}")
    index_part(archive, folders, part, parts, index, cache, check_every_file, progress)


job(main)
