"""Which of a table's patients or files a scan's path names."""

import re
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

EXTENSION = r"(?i)\.((nii|hdr|img)(\.gz)?|dcm|ima)$"

Place = tuple[int, int]  # the depth of a name in its path, and the rank of a word in that name

_RIVAL = 10  # so many patients at a place are no run of visits or sites


def patients_in(paths: pd.Series, known: pd.Series) -> pd.Series:
    """Return the `known` identifier that each path holds as whole words, or null.

    An archive names its people at one place in its paths, taken to be where most of them are
    found. Other places count only if they never contradict that one, and not for bare numbers,
    which could be a run's or a series'. If an earlier place rivals it, nobody is returned.
    """
    places = _by_place(paths.dropna(), known.dropna().drop_duplicates())
    people = {place: len(set(named.values())) for place, named in places.items()}
    ranked = sorted(places, key=lambda place: (-people[place], place))
    found: dict[object, str] = {}
    for place in ranked:
        named = places[place]
        if any(found.get(scan, name) != name for scan, name in named.items()):
            if place < ranked[0] and people[place] >= min(_RIVAL, people[ranked[0]] / 2):
                return pd.Series(index=paths.index, dtype="str")
        elif found:
            found |= {scan: name for scan, name in named.items() if not name.isdigit()}
        else:
            found = dict(named)
    return pd.Series(found, dtype="str").reindex(paths.index)


def files_in(paths: pd.Series, files: pd.Series) -> pd.Series:
    """Return the table's name for each scan's file, or for a folder that holds it."""
    whole = {_names(file): file for file in files.dropna()}
    tails: dict[tuple[str, ...], str | None] = {}  # for paths that begin above the archive
    for names, file in whole.items():
        for start in range(1, len(names)):
            tails[names[start:]] = None if names[start:] in tails else file

    def find(path: str) -> str | None:
        names = _names(path)
        for end in range(len(names), 0, -1):
            named = (whole.get(names[start:end]) for start in range(end))
            if file := next(filter(None, named), None) or tails.get(names[:end]):
                return file
        return None

    return paths.map(find, na_action="ignore")


def _by_place(paths: pd.Series, known: pd.Series) -> dict[Place, dict[object, str]]:
    """Return, for each place, the scans that have an identifier there."""
    places: dict[Place, dict[object, str]] = defaultdict(dict)
    if paths.empty or known.empty:
        return places
    # BIDS has no bare identifiers, so a table's sub-07 may be a folder's 07.
    spelled = {name: [word for _, word in _words(name)] for name in known.tolist()}
    owners = defaultdict(set)
    for name, words in spelled.items():
        owners[_key(words)].add(name)
        owners[_key(words[words[:1] == ["sub"] :])].add(name)
    by_key = {key: names.pop() for key, names in owners.items() if len(names) == 1}
    padded = any(key.startswith("0") for key in by_key)  # a spreadsheet drops the zeros of all
    longest = 1 + max(map(len, spelled.values()))
    for scan, path in paths.items():
        located, covered = list(_words(path)), 0
        words = [word for _, word in located]
        for start, (place, _) in enumerate(located):
            for end in range(min(start + longest, len(words)), max(start, covered), -1):
                key = _key(words[start:end])
                if name := by_key.get(key if padded else key.lstrip("0")):
                    places[place][scan], covered = name, end
                    break
    return places


def _names(path: str) -> tuple[str, ...]:
    names = re.split(r"[\\/]", re.sub(EXTENSION, "", path.lower()))
    return tuple(name for name in names if name not in ("", "."))


def _words(path: str) -> Iterator[tuple[Place, str]]:
    for depth, name in enumerate(_names(path)):
        for rank, word in enumerate(re.findall(r"[^\W_]+", name)):
            yield (depth, rank), word


def _key(words: list[str]) -> str:
    """Make P-01 equal p01, but keep 1-01 from 10-1."""
    key = ""
    for word in words:
        key += "-" * (key[-1:].isdigit() and word[0].isdigit()) + word
    return key
