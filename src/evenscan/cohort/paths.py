"""Which of a table's patients, files or sessions a scan's path names."""

import re
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

Place = tuple[int, int]  # the depth of a name in its path, and the rank of a word in that name
Places = dict[Place, dict[object, str]]  # for each place, the scans that have an identifier there

_RIVAL = 10  # so many patients at a place are no run of visits or sites
_BATCH = 3  # so many patients who are found nowhere else are no run of series
_EXTENSION = re.compile(r"\.((nii|hdr|img)(\.gz)?|dcm|ima)$")
_BETWEEN_NAMES = re.compile(r"[\\/]|_(?=i\d+$)")  # ADNI's and PPMI's names end in an image's ID
_PERSON = r"(?:sub|subj|subject|participant|patient|pat|pt|case|id|p)(?=\d)"
_WORD = re.compile(rf"\d{{4}}-\d\d-\d\d(?!\d)(?:_\d\d_\d\d_\d\d)?|{_PERSON}|[^\W_]+")
# Each of these may number its own people from 1.
_GROUP = re.compile(
    r"(?<![a-z])(?:(?:site|cent(?:er|re)|hospital|cohort|dataset|ds(?=\d))[-_ ]?[^\W_]*"
    r"|(?:patient|control|case|healthy|hc|nc|cn|mci|ad)(?=s?(?![a-z])))"
)
_VISIT = r"(?:ses|session|visit|time_?point|tp|wave)"
_VISIT_LABEL = re.compile(rf"(?<![a-z\d])(?:ses-[a-z\d+]+|{_VISIT}[-_ ]?\d+(?![a-z\d]))")
_BEFORE_LABEL = re.compile(rf"^(ses-)?({_VISIT}[-_ ]?(?=\d))?(0+(?=\d))?")


def patients_in(paths: pd.Series, known: pd.Series) -> pd.Series:
    """Return the `known` identifier that each path holds as whole words, or null.

    Nobody is returned if one low number is found in several groups, such as site1/ and site2/.
    """
    found = _at_usual_place(paths, _by_place(paths.dropna(), known.dropna().drop_duplicates()))
    low = found[found.str.fullmatch(r"(?i)(sub-)?0*\d")]
    groups = paths[low.index].map(lambda path: frozenset(_GROUP.findall(path.lower())) or None)
    restarts = (groups.groupby(low).nunique() > 1).any()
    return found[:0].reindex(paths.index) if restarts else found


def files_in(paths: pd.Series, files: pd.Series) -> pd.Series:
    """Return the table's name for each scan's file, or for a folder that holds it."""
    numbers = {file for file in files.dropna() if file.isdigit()}  # a visit's folder may be one too
    whole = {_names(file): file for file in files.dropna() if file not in numbers}
    tails: dict[tuple[str, ...], str | None] = {}  # for paths that begin above the archive
    for names, file in whole.items():
        for start in range(1, len(names)):
            tails[names[start:]] = None if names[start:] in tails else file

    def find(names: tuple[str, ...]) -> str | None:
        for end in range(len(names), 0, -1):
            named = (whole.get(names[start:end]) for start in range(end))
            if file := next(filter(None, named), None) or tails.get(names[:end]):
                return file
        return None

    found: dict[object, str | None] = {}
    places: Places = defaultdict(dict)
    for scan, path in paths.dropna().items():
        found[scan] = find(names := _names(path))
        for depth, name in enumerate(names):
            if name in numbers:
                places[depth, 0][scan] = name
    return pd.Series(found, paths.index, "str").fillna(_at_usual_place(paths, places))


def sessions_in(paths: pd.Series, known: pd.Series, by_word: bool) -> pd.Series:
    """Return the `session_key` of the `known` session that each path names, or null.

    A label such as ses-2 comes first, then a folder, the file's name and, if `by_word`, any word.
    """
    keys = set(known.dropna().map(session_key))

    def find(path: str) -> str | None:
        # A bare number may be a run's or a series', and T1 in a file's name is its contrast.
        *folders, name = (re.sub(r"^\d+$", "", name) for name in _names(path))
        words = (word for _, word in _words(path) if not re.fullmatch(r"\d+|t[12]", word))
        for clues in (
            _VISIT_LABEL.findall(path.lower()),
            folders,
            [name],
            words if by_word else [],
        ):
            if named := keys.intersection(map(session_key, clues)):
                return named.pop() if len(named) == 1 else None
        return None

    return paths.map(find, na_action="ignore").astype("str")


def session_key(name: str) -> str:
    """Make ses-01, visit1 and 1 equal."""
    return _BEFORE_LABEL.sub("", name.lower())


def _at_usual_place(paths: pd.Series, places: Places) -> pd.Series:
    """Return each path's identifier, where an archive names its people at one place.

    That is taken to be where most of them are found. Other places count only if they never
    contradict it, and bare numbers, which could be a run's, only as a batch of other people.
    If an earlier place rivals it, nobody is returned.
    """
    people = {place: set(named.values()) for place, named in places.items()}
    ranked = sorted(places, key=lambda place: (-len(people[place]), place))
    found: dict[object, str] = {}
    for place in ranked:
        named, count = places[place], len(people[place])
        if any(found.get(scan, name) != name for scan, name in named.items()):
            if place < ranked[0] and count >= min(_RIVAL, len(people[ranked[0]]) / 2):
                return pd.Series(index=paths.index, dtype="str")
        elif not found or (count >= _BATCH and people[place].isdisjoint(found.values())):
            found |= named
        else:
            found |= {scan: name for scan, name in named.items() if not name.isdigit()}
    return pd.Series(found, dtype="str").reindex(paths.index)


def _by_place(paths: pd.Series, known: pd.Series) -> Places:
    places: Places = defaultdict(dict)
    if paths.empty or known.empty:
        return places
    # BIDS has no bare identifiers, so a table's sub-07 may be a folder's 07.
    spelled = {name: [word for _, word in _words(name)] for name in known.tolist()}
    owners = defaultdict(set)
    for name, words in spelled.items():
        owners[_key(words)].add(name)
        owners[_key(words[words[:1] == ["sub"] :])].add(name)
    by_key = {key: names.pop() for key, names in owners.items() if len(names) == 1}
    padded = any(re.match("0.", key) for key in by_key)  # a spreadsheet drops the zeros of all
    longest = 1 + max(map(len, spelled.values()))
    for scan, path in paths.items():
        located, covered = list(_words(path)), 0
        words = [word for _, word in located]
        for start, (place, _) in enumerate(located):
            for end in range(min(start + longest, len(words)), max(start, covered), -1):
                key = _key(words[start:end])
                if name := by_key.get(key if padded else key.lstrip("0") or "0"):
                    places[place][scan], covered = name, end
                    break
    return places


def _names(path: str) -> tuple[str, ...]:
    names = _BETWEEN_NAMES.split(_EXTENSION.sub("", path.lower()))
    return tuple(name for name in names if name not in ("", "."))


def _words(path: str) -> Iterator[tuple[Place, str]]:
    for depth, name in enumerate(_names(path)):
        for rank, word in enumerate(_WORD.findall(name)):
            yield (depth, rank), word


def _key(words: list[str]) -> str:
    """Make P-01 equal p01, but keep 1-01 from 10-1."""
    key = ""
    for word in words:
        key += "-" * (key[-1:].isdigit() and word[0].isdigit()) + word
    return key
