"""Which series each file of the archive belongs to.

Folders are dealt into a fixed number of buckets, and a large folder is first cut into pieces. A
part indexes whole buckets and caches each as it finishes, so the cache outlives both a kill and a
change in the number of parts.
"""

import errno
import json
import os
import stat
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import pandas as pd
from pydicom import uid

from evenscan.config.revisions import CONVERSION
from evenscan.imaging import folders as archive_folders
from evenscan.imaging.dicom.fields import Fields, by_tag
from evenscan.imaging.dicom.scanner import NotDicom, Scanner
from evenscan.imaging.folders import NIFTI, Folder, root_of, unreadable
from evenscan.imaging.nifti import other_half
from evenscan.imaging.paths import why_not_mr
from evenscan.imaging.problems import as_problem
from evenscan.imaging.workers import Progress, silent
from evenscan.storage import write_text
from evenscan.tables import COUNT, TEXT, Table

# One row per series and piece of a folder, and one per reason for skipping files. Rows are sorted
# by `slot`, a hash of the series, so that a shard reads one range of them.
INDEX = Table(
    "index",
    {
        "slot": COUNT,
        "series": TEXT,  # JSON: the series instance UID, or the path of a NIfTI file
        "members": TEXT,  # JSON: each file's stamp and path
        "files": COUNT,
        "skipped": TEXT,
    },
)
SLOTS = 2**32
BUCKETS = 1024
WANTED = by_tag("MediaStorageSOPClassUID SOPClassUID SOPInstanceUID Modality SeriesInstanceUID")

_PIECE = 1000  # files
_SETTLED = 60 * 10**9  # nanoseconds after which a file is taken to be completely written
_DENIED, _BROKEN = "no permission to read", "broken link"


class Member(NamedTuple):
    """One file of a series. Its stamp stays the same when it is moved."""

    stamp: str
    path: str  # relative to the archive


Members = dict[str, list[Member]]


class Entry(NamedTuple):
    """What the cache knows of one file."""

    size: int
    mtime: int
    instance: int  # a hash of the SOP instance UID
    series: str | None
    skipped: str | None


def index_part(
    archive: Path,
    folders: Path,
    part: int,
    parts: int,
    index: Path,
    cache: Path,
    check_every_file: bool = False,
    progress: Progress = silent,
) -> None:
    """Write the index of one part, counted from 0, reading only files that are new or changed.

    A folder whose ctime is as before is trusted whole, unless `check_every_file` is set.
    `progress` is told of the files done and of all the part's files.
    """
    indexer = _Indexer(archive, check_every_file)
    rows: list[tuple[int, str | None, str | None, int, str | None]] = []
    skipped: Counter[str] = Counter()
    buckets = _buckets(archive_folders.read_folders(folders), part, parts)
    sizes = {bucket: sum(f.files // _pieces(f) for f, _ in buckets[bucket]) for bucket in buckets}
    done, total = 0, sum(sizes.values())
    for bucket, pieces in buckets.items():
        for folder, entries in indexer.bucket(pieces, cache / f"{CONVERSION}-{bucket}.json"):
            members = defaultdict(list)
            for name, (size, mtime, instance, series, why) in entries.items():
                if why:
                    skipped[why] += 1
                else:
                    members[series].append((f"{instance}-{size}-{mtime}", folder + name))
            for series, files in members.items():
                key = json.dumps(series)
                rows.append((crc32(key.encode()), key, json.dumps(files), len(files), None))
        progress(done := done + sizes[bucket], total)
    rows = [(0, None, None, files, why) for why, files in sorted(skipped.items())] + sorted(rows)
    table = pd.DataFrame(rows, columns=list(INDEX.columns))
    INDEX.write(table, index, row_group_size=max(256, len(rows) // 256), write_statistics=["slot"])


def read_shard(indexes: Sequence[Path], shard: int, shards: int) -> tuple[Members, Counter[str]]:
    """Return the files of each series in a shard, and that shard's count of skipped files."""
    share = [("slot", ">=", shard * SLOTS // shards), ("slot", "<", (shard + 1) * SLOTS // shards)]
    return _read(indexes, share)


def members_of(indexes: Sequence[Path], series: Sequence[str]) -> Members:
    """Return the files of the series with these instance UIDs."""
    return _read(indexes, [("series", "in", list(map(json.dumps, series)))])[0]


def _read(indexes: Sequence[Path], filters: list[Any]) -> tuple[Members, Counter[str]]:
    series: Members = defaultdict(list)
    skipped: Counter[str] = Counter()
    for index in indexes:
        rows = INDEX.read(index, ["series", "members", "files", "skipped"], filters=filters)
        for key, members, files, why in rows.to_numpy().tolist():
            if isinstance(why, str):
                skipped[why] += files
            else:
                series[json.loads(key)] += map(Member._make, json.loads(members))
    return {key: sorted(members) for key, members in sorted(series.items())}, skipped


def _buckets(folders: list[Folder], part: int, parts: int) -> dict[int, list[tuple[Folder, int]]]:
    """Return the pieces of folders in each of a part's buckets."""
    buckets = defaultdict(list)
    for folder in folders:
        first = crc32(os.fsencode(folder.path))
        for piece in range(_pieces(folder) if folder.files else 0):
            if (bucket := (first + piece) % BUCKETS) % parts == part:
                buckets[bucket].append((folder, piece))
    return buckets


def _pieces(folder: Folder) -> int:
    """Return a power of two, so that a growing folder is seldom cut anew."""
    return min(BUCKETS, 1 << (folder.files // _PIECE).bit_length())


class _Indexer:
    def __init__(self, archive: Path, check_every_file: bool) -> None:
        self._archive, self._root = archive, root_of(archive)
        self._check_every_file = check_every_file or archive.is_file()
        self._scanner = Scanner(WANTED, to_pixels=False)
        self._listings: dict[str, list[bytes]] = {}

    def bucket(
        self, pieces: list[tuple[Folder, int]], cache: Path
    ) -> Iterator[tuple[str, dict[str, Entry]]]:
        """Yield each folder of a bucket with what is known of its files."""
        before: dict[str, Any] = {}
        with suppress(FileNotFoundError, ValueError):
            before = json.loads(cache.read_bytes())
        after: dict[str, Any] = {}
        for folder, piece in pieces:
            state, entries = before.get(folder.path, (None, {}))
            current = [folder.ctime, folder.files, folder.skipped]
            if self._check_every_file or state != current:
                try:
                    with warnings.catch_warnings(action="ignore"):
                        entries = self._refresh(folder, piece, entries)
                except OSError as error:
                    raise unreadable(self._archive, error) from error
                state = current if all(map(_is_settled, entries.values())) else None
            after[folder.path] = [state, entries]
            yield folder.path, entries
        if after != before:
            write_text(cache, json.dumps(after))

    def _refresh(self, folder: Folder, piece: int, known: dict[str, Any]) -> dict[str, Any]:
        entries = {}
        for name in self._names(folder, piece):
            old = Entry(*known[name]) if name in known else None
            why = folder.skipped or ("hidden" if name.startswith(".") else None)
            entry = Entry(0, 0, 0, None, why) if why else self._entry(folder.path + name, old)
            entries[name] = list(entry)
        return entries

    def _names(self, folder: Folder, piece: int) -> list[str]:
        """Return the files in one piece of a folder. A large folder is listed once, and packed."""
        if self._archive != self._root:
            return [self._archive.name]
        if (listing := self._listings.get(folder.path)) is None:
            packed = [bytearray() for _ in range(_pieces(folder))]
            with os.scandir(f"{self._root}/{folder.path}") as entries:
                for entry in entries:
                    if not archive_folders.is_folder(entry):
                        name = os.fsencode(entry.name)
                        packed[crc32(name) % len(packed)] += name + b"/"
            if not any(packed):
                raise FileNotFoundError(0, "a folder was emptied after the archive was scanned")
            listing = list(map(bytes, packed))
            if len(listing) > 1:
                self._listings[folder.path] = listing
        return sorted(os.fsdecode(listing[piece]).split("/")[:-1])

    def _entry(self, relative: str, old: Entry | None) -> Entry:
        path = f"{self._root}/{relative}"
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:  # a link that led to a scan before has lost its disk
            is_broken = error.errno in (errno.ENOENT, errno.ELOOP) and Path(path).is_symlink()
            if not is_broken or (old and old.series):
                raise
            return Entry(0, 0, 0, None, _BROKEN)
        size, mtime = status.st_size, status.st_mtime_ns
        if half := other_half(path):
            if not NIFTI.search(relative):
                return Entry(size, mtime, 0, None, "sidecar")
            voxels = Path(half).stat()
            size, mtime = size + voxels.st_size, max(mtime, voxels.st_mtime_ns)
        if old and old[:2] == (size, mtime) and old.skipped != _DENIED:
            return old
        if not stat.S_ISREG(status.st_mode):
            return Entry(size, mtime, 0, None, "not DICOM or NIfTI")
        if NIFTI.search(relative):
            skipped = why_not_mr(relative)
            return Entry(size, mtime, 0, None if skipped else relative, skipped)
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                fields = self._scanner.scan(file).fields
        except PermissionError:
            return Entry(size, mtime, 0, None, _DENIED)
        except Exception as error:
            foreign = isinstance(as_problem(error), NotDicom)
            other = "sidecar" if relative.endswith((".json", ".tsv", ".bval", ".bvec")) else None
            why = (other or "not DICOM or NIfTI") if foreign else "damaged DICOM header"
            return Entry(size, mtime, 0, None, why)
        if skipped := why_skipped(fields):
            return Entry(size, mtime, 0, None, skipped)
        instance = crc32(fields["SOPInstanceUID"][1]) if "SOPInstanceUID" in fields else 0
        return Entry(size, mtime, instance, fields.text("SeriesInstanceUID"), None)


def why_skipped(fields: Fields) -> str | None:
    """Say why a DICOM object is not an MR image of some series, if it is not."""
    sop_class = fields.text("SOPClassUID", "MediaStorageSOPClassUID")
    name = uid.UID_dictionary.get(sop_class or "", [""])[0]  # type: ignore[attr-defined]
    modality = fields.text("Modality")
    if sop_class == uid.MediaStorageDirectoryStorage:
        return "DICOMDIR"
    if modality != "MR" and (modality or "MR " not in name):
        return "not MR"
    if sop_class and "Image Storage" not in name:
        return "not an image"
    return None if fields.text("SeriesInstanceUID") else "no series UID"


def _is_settled(entry: list[Any]) -> bool:
    """Tell whether a file will stay as it is, since its folder's ctime will not say."""
    _, mtime, _, _, skipped = entry
    return skipped not in (_DENIED, _BROKEN) and abs(time.time_ns() - mtime) > _SETTLED
