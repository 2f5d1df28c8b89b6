"""Converting an archive, in shards that can run on different machines or all on this one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from evenscan.config.images import Slices, Volumes
from evenscan.errors import InputError
from evenscan.imaging import folders
from evenscan.imaging.bids import Sidecars
from evenscan.imaging.covariates import Row
from evenscan.imaging.indexing import index_part, read_shard
from evenscan.imaging.paths import doubt_namesakes
from evenscan.imaging.series import Task, convert_series, remembered_rows
from evenscan.imaging.workers import Progress, available_cores, in_parallel, silent
from evenscan.tables import SERIES, TEXT
from evenscan.terminal import progress_bar

_COLUMNS: dict[str, Any] = {**SERIES.columns, "cache": TEXT}  # names its files under `out`
_FILES_PER_PART = 5_000
_MOST_PARTS = 256
_FILES_PER_SHARD = 200_000


def convert(
    source: Path,
    out: Path,
    settings: Volumes | Slices,
    jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Convert a folder or a file, write `out/series.parquet`, and return that table.

    What an earlier call converted is kept. `jobs` defaults to every core.
    """
    if out.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{out} lies inside {source}, which is only ever read. Write elsewhere.")
    if out.is_file():
        raise InputError(f"{out} is a file, but the arrays need a folder. Choose another name.")
    jobs = jobs or available_cores()
    listing = out / "index/folders.json"
    folders.scan(source, listing)
    files = sum(folder.files for folder in folders.read_folders(listing))
    parts = min(_MOST_PARTS, 1 + files // _FILES_PER_PART)
    indexes = [out / f"index/part-{part}.parquet" for part in range(parts)]
    with _bar("Indexing", progress) as show:
        index = partial(_index, source, listing, indexes, out / "index/cache")
        for done, _ in enumerate(in_parallel(index, range(parts), jobs), start=1):
            show(done, parts)
    shards = 1 + files // _FILES_PER_SHARD
    tables: list[pd.DataFrame] = []
    with _bar("Converting files", progress) as show:

        def overall(done: int, _: int) -> None:
            show(done + sum(table.attrs["files"] for table in tables), files)

        for shard in range(shards):
            part, _ = _convert_shard(source, indexes, shard, shards, settings, out, jobs, overall)
            tables.append(part)
    series = _join(tables)
    if series.empty:
        skipped = ", ".join(f"{why}: {count:,}" for why, count in series.attrs["skipped"].items())
        raise InputError(
            f"{source} holds no MR images in DICOM or NIfTI. Files skipped: {skipped}. "
            "Check the path, and unpack any zip or tar files first."
        )
    SERIES.write(series, out / "series.parquet")
    return series


def convert_shard(
    archive: Path,
    indexes: Sequence[Path],
    shard: int,
    shards: int,
    settings: Volumes | Slices,
    out: Path,
    table: Path,
    jobs: int = 1,
    progress: Progress = silent,
) -> int:
    """Write the arrays and the table of one shard, counted from 0, and count the new arrays."""
    series, new = _convert_shard(archive, indexes, shard, shards, settings, out, jobs, progress)
    SERIES.write(series, table)
    return new


def gather(tables: Sequence[Path]) -> pd.DataFrame:
    """Join the shards' tables into the series table."""
    return _join([SERIES.read(table) for table in tables])


def unreferenced_arrays(out: Path) -> list[Path]:
    """Return the files under `out/arrays` that `out/series.parquet` does not need."""
    if not (out / "series.parquet").exists():
        raise InputError(
            f"{out} has no series.parquet to say which arrays are in use. Finish converting first."
        )
    series = SERIES.read(out / "series.parquet", ["array", "cache"])
    needed = {*series["array"].dropna(), *(series["cache"] + ".json")}
    found = out.glob("arrays/*/*")
    return sorted(path for path in found if path.relative_to(out).as_posix() not in needed)


def _index(source: Path, listing: Path, indexes: list[Path], cache: Path, part: int) -> None:
    index_part(source, listing, part, len(indexes), indexes[part], cache, check_every_file=True)


@contextmanager
def _bar(description: str, shown: bool) -> Iterator[Progress]:
    if not shown:
        yield silent
        return
    with progress_bar() as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _convert_shard(
    archive: Path,
    indexes: Sequence[Path],
    shard: int,
    shards: int,
    settings: Volumes | Slices,
    out: Path,
    jobs: int,
    progress: Progress,
) -> tuple[pd.DataFrame, int]:
    members, skipped = read_shard(indexes, shard, shards)
    done, total = skipped.total(), skipped.total() + sum(map(len, members.values()))
    root = folders.root_of(archive)
    sidecars = Sidecars(root)
    rows: list[Row] = []
    waiting: list[tuple[Task, Row]] = []
    for key, files in members.items():
        task, known = Task(root, key, files, 0, settings, out), {}
        if task.is_nifti:
            try:
                known, b_values = sidecars.describe(key), sidecars.b_values(key)
            except OSError as error:
                raise folders.unreadable(archive, error) from error
            task = task._replace(first=b_values.index(min(b_values)) if b_values else 0)
        known["cache"] = task.name()
        if remembered := remembered_rows(out, known["cache"]):
            rows += _completed(remembered, task, known)
            progress(done := done + len(files), total)
        else:
            waiting.append((task, known))

    new = 0
    results = in_parallel(convert_series, [task for task, _ in waiting], jobs)
    for (task, known), converted in zip(waiting, results, strict=True):
        new += sum("array" in row for row in converted)
        rows += _completed(converted, task, known)
        progress(done := done + len(task.members), total)
    columns = {name: [row.get(name) for row in rows] for name in _COLUMNS}
    series = pd.DataFrame({name: pd.array(columns[name], kind) for name, kind in _COLUMNS.items()})
    series.attrs = {"files": total, "skipped": skipped}
    return series, new


def _completed(rows: list[Row], task: Task, known: Row) -> Iterator[Row]:
    """Add to the stored rows of a series what depends on where its files are now."""
    for number, stored in enumerate(rows, start=1):
        row = stored | known
        row["series_id"] = task.key if len(rows) == 1 else f"{task.key}_{number}"
        row["source"] = task.members[stored["source"]].path
        row["flags"] = ",".join(filter(None, [stored.get("flags"), known.get("flags")])) or None
        row["fingerprint"] = bytes.fromhex(stored.get("fingerprint", "")) or None
        yield {  # a file's name need not be valid text
            name: value.encode(errors="backslashreplace").decode()
            if isinstance(value, str)
            else value
            for name, value in row.items()
        }


def _join(tables: list[pd.DataFrame]) -> pd.DataFrame:
    files = sum(table.attrs["files"] for table in tables)
    skipped = sum((Counter(table.attrs["skipped"]) for table in tables), Counter[str]())
    for table in tables:
        table.attrs = {}
    series = pd.concat(tables).sort_values("series_id", ignore_index=True)
    doubt_namesakes(series)
    series.attrs = {"files": files, "skipped": dict(sorted(skipped.items()))}
    return series
