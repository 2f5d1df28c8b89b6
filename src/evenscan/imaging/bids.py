"""What a NIfTI file's sidecars say of it, found by the rules of BIDS."""

import csv
import json
import os
import re
from contextlib import suppress
from itertools import combinations
from pathlib import Path, PurePosixPath
from typing import Any

from evenscan.imaging.covariates import Row, as_date, from_sidecar
from evenscan.imaging.folders import NIFTI
from evenscan.imaging.paths import SUBJECT, contrast_in, identify


class Sidecars:
    """Finds the files that accompany an image, by BIDS's inheritance principle."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[Path, set[str]] = {}
        self._times: dict[Path, dict[str, object]] = {}

    def describe(self, path: str) -> Row:
        """Return all that is known of an image without opening it."""
        sidecar: dict[str, Any] = {}
        row, damaged = identify(path), False
        for file in self._applying_to(path, ".json"):
            try:
                sidecar |= json.loads(file.read_bytes())
            except (ValueError, TypeError):
                damaged = True
        name = NIFTI.sub("", PurePosixPath(path).name)
        if agent := re.search(r"_ce-([^_]+)", name):
            sidecar.setdefault("ContrastBolusIngredient", agent[1])
        if SUBJECT.match(name):  # such as "acq-fast_T1w"
            sidecar.setdefault("SeriesDescription", re.sub(r"(sub|ses|run)-[^_]+_", "", name))
        else:
            sidecar.setdefault("SeriesDescription", contrast_in(path))
        try:
            known = from_sidecar(sidecar | self._listed_time(path))
        except (ValueError, KeyError, csv.Error):
            known, damaged = from_sidecar(sidecar), True
        if damaged:
            row["flags"] = ",".join(filter(None, [row["flags"], "damaged_sidecar"]))
        b_values = self.b_values(path)
        known["b_value"] = max(b_values, default=0) or None
        return row | {column: value for column, value in known.items() if value is not None}

    def b_values(self, path: str) -> list[float]:
        for file in self._applying_to(path, ".bval")[-1:]:
            with suppress(ValueError):
                return [float(word) for word in file.read_bytes().split()]
        return []

    def _listed_time(self, path: str) -> dict[str, str]:
        """Return the time that a scans.tsv or else a sessions.tsv gives, under a sidecar's key."""
        file = self._root / path
        if named := re.match(r"(sub-[^_]+)(?:_(ses-[^_]+))?", file.name):
            folder, relative = file.parent.parent, f"{file.parent.name}/{file.name}"
            time = self._times_in(folder / f"{named[0]}_scans.tsv", "filename").get(relative)
            if named[2] and not as_date(str(time)):
                listing = folder.parent / f"{named[1]}_sessions.tsv"
                time = self._times_in(listing, "session_id").get(named[2])
            if as_date(str(time)):
                return {"AcquisitionDateTime": str(time)}
            if time not in (None, "", "n/a"):
                raise ValueError("BIDS writes a date as year, month and day")
        return {}

    def _times_in(self, listing: Path, key: str) -> dict[str, object]:
        if listing not in self._times and listing.is_file():
            with listing.open(encoding="utf-8-sig", newline="") as file:
                rows = csv.DictReader(file, delimiter="\t")  # as BIDS prescribes
                self._times[listing] = {row[key]: row.get("acq_time") for row in rows}
        return self._times.get(listing, {})

    def _applying_to(self, path: str, suffix: str) -> list[Path]:
        """Return the sidecars of an image, the most general first."""
        relative = PurePosixPath(NIFTI.sub("", path))
        if not SUBJECT.match(relative.name):
            file = self._root / f"{relative}{suffix}"
            return [file] if file.is_file() else []
        *entities, kind = relative.name.split("_")
        sizes = range(len(entities) + 1) if len(entities) <= 10 else [len(entities)]
        names = [
            "_".join([*some, kind]) + suffix
            for size in sizes
            for some in combinations(entities, size)
        ]
        folders = [self._root / folder for folder in reversed(relative.parents)]
        for folder in folders:
            if folder not in self._listings:
                listed = os.listdir(folder)  # noqa: PTH208
                self._listings[folder] = {x for x in listed if x.endswith((".json", ".bval"))}
        return [folder / x for folder in folders for x in names if x in self._listings[folder]]
