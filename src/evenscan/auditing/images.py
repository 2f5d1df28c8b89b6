"""One scan on both sides of a split: the same file, the same voxels, or a re-export."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from evenscan.auditing.findings import Finding, counted, evidence
from evenscan.auditing.linking import components
from evenscan.auditing.orientation import TURNS, distances_by_turn, without_orientation
from evenscan.auditing.overlap import on_several_sides, shared
from evenscan.auditing.search import Indices, Points, nearest_pairs, reach_for, unit_of
from evenscan.auditing.voxels import Volume, same_scan, thumbnail
from evenscan.errors import InputError
from evenscan.imaging.fingerprint import fingerprint
from evenscan.imaging.loading import load_volume
from evenscan.imaging.workers import available_cores

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
MOST_THREADS = 8  # by default, since each holds a whole image
BATCH = 1024  # files handed to the threads at a time


class Summary(NamedTuple):
    """What is kept of an image. A blank one is nobody's, and has only the defaults."""

    digest: str | None = None
    fingerprint: bytes | None = None
    problem: str | None = None


def compare_images(
    paths: pd.Series, sides: pd.Series, root: Path, jobs: int | None, progress: bool
) -> Iterator[Finding]:
    """Report the rows whose image is also on another side, and those whose image is unreadable."""
    sides = sides[paths.index]
    files = paths.map({path: _locate(root, path) for path in paths.unique()})
    yield from shared("file", paths, sides, files)

    distinct = list(files.unique())
    summaries = track(
        _summarise_all(distinct, jobs or min(MOST_THREADS, available_cores())),
        "Reading images",
        total=len(distinct),
        console=Console(stderr=True),
        transient=True,
        disable=not progress,
    )
    images = pd.DataFrame(list(summaries), distinct, list(Summary._fields))
    if len(problems := files.map(images["problem"]).dropna()):
        message = (
            f"{counted(images['problem'].count(), 'image')} could not be read or compared. "
            f"Mend or delete those rows. The first: {problems.iloc[0]!r}"
        )
        yield Finding("unchecked", "unreadable image", message, evidence(paths, sides, problems))

    digests = files.map(images["digest"])
    twins = digests[on_several_sides(digests, sides) & on_several_sides(digests, files)]
    yield from _copies("same voxels", "under different names", paths, sides, twins)

    images = images.dropna(subset="digest").drop_duplicates("digest")
    if len(images) > 1:
        scans = digests.map(pd.Series(range(len(images)), images["digest"])).dropna().astype(int)
        # A scan that is on several sides already is set against all others.
        side = pd.Series(pd.factorize(sides)[0], sides.index)
        side = side.mask(on_several_sides(digests, sides), -1 - scans)
        stored = np.frombuffer(b"".join(images["fingerprint"]), np.float16)
        fingerprints = stored.reshape(len(images), -1).astype(np.float32)
        groups = side.groupby(scans).first().to_numpy(np.intp)
        pairs = _find_exports(list(images.index), fingerprints, groups)
        sets = scans.map(pd.Series(components(len(images), pairs)))[scans.isin(pairs.ravel())]
        yield from _copies("re-export", "as different exports", paths, sides, sets)


def _copies(
    kind: str, how: str, paths: pd.Series, sides: pd.Series, scans: pd.Series
) -> Iterator[Finding]:
    if len(scans):
        message = (
            f"{counted(scans.nunique(), 'scan')} on more than one side {how}. Keep one copy of "
            "each, put all the rows of its patients on one side, and train again."
        )
        yield Finding("leak", kind, message, evidence(paths, sides, scans))


def _find_exports(files: Sequence[str], fingerprints: Points, sides: Indices) -> Indices:
    """Return the pairs of files on different sides that hold one scan, in whatever orientation."""
    image = lru_cache(256)(lambda index: thumbnail(_read(files[index])))
    unit, reach = unit_of(fingerprints), reach_for(len(files))
    upright = nearest_pairs(fingerprints / unit, sides, reach)
    sizes = without_orientation(fingerprints)
    candidates = np.vstack([upright, nearest_pairs(sizes / unit_of(sizes), sides, reach)])
    pairs = []
    for first, second in np.unique(candidates, axis=0):
        distances = distances_by_turn(fingerprints[first], fingerprints[second], unit)
        turns = {turn for turn in (0, int(distances.argmin())) if distances[turn] < reach}
        if any(same_scan(image(first), TURNS[turn](image(second))) for turn in turns):
            pairs.append((first, second))
    return np.array(pairs, np.intp).reshape(-1, 2)


def _locate(root: Path, path: str) -> str:
    return os.path.realpath(root / path)


def _summarise_all(files: Sequence[str], threads: int) -> Iterator[Summary]:
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(files), BATCH):
            yield from pool.map(_summarise, files[start : start + BATCH])


def _summarise(file: str) -> Summary:
    try:
        volume = np.ascontiguousarray(_read(file))
    except (InputError, OSError, ValueError) as error:
        return Summary(problem=str(error))
    if not np.ptp(volume):
        return Summary()
    digest = hashlib.sha256(volume.data).hexdigest()
    return Summary(digest, fingerprint(volume).tobytes())


def _read(file: str) -> Volume:
    if not file.lower().endswith(PICTURES):
        return load_volume(Path(file))
    from PIL import Image

    with Image.open(file) as picture:
        return np.asarray(picture.convert("F"))[..., None]
