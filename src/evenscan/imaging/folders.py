"""The archive's folders, and whether any has changed. Every start of the workflow imports this."""

import json
import os
import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from evenscan.errors import InputError
from evenscan.storage import write_text

NIFTI = re.compile(r"\.(?:nii|hdr)(?:\.gz)?$", re.IGNORECASE)  # a pair goes by its header

_FORMAT = "folders/1"
_NOTHING_REMOVED = "Nothing was taken for deleted."


class Folder(NamedTuple):
    path: str  # relative to the archive, with a closing slash unless it is the archive itself
    ctime: int  # changes whenever an entry is added, renamed or removed
    files: int
    elsewhere: bool  # a link or a mount point, whose content can vanish without being deleted
    skipped: str | None  # why its files are not converted


def root_of(archive: Path) -> Path:
    """Return the folder that paths are relative to, since an archive may be a single file."""
    return archive.parent if archive.is_file() else archive


def scan(archive: Path, folders: Path) -> None:
    """Write the file `folders`, which lists every folder of the archive."""
    _require_present(archive, read_folders(folders) if folders.exists() else [])
    if archive.is_file():
        found = [Folder("", archive.stat().st_ctime_ns, 1, False, None)]
    else:
        found = _walk(archive)
    if not any(folder.files for folder in found):
        raise _empty(archive)
    write_text(folders, json.dumps({"format": _FORMAT, "folders": sorted(found)}))


def changed_folders(archive: Path, folders: Path) -> int:
    """Count the folders that gained or lost an entry since `scan`, or that are gone."""
    known = read_folders(folders)
    _require_present(archive, known)
    changed = 0
    for folder in known:
        try:
            changed += os.stat(f"{archive}/{folder.path}".rstrip("/")).st_ctime_ns != folder.ctime  # noqa: PTH116
        except (FileNotFoundError, NotADirectoryError):
            changed += 1
        except OSError as error:
            raise unreadable(archive, error) from error
    return changed


def require_archive(archive: Path) -> None:
    """Raise `InputError` if the archive is missing, unreadable or empty."""
    _require_present(archive, [])


def read_folders(folders: Path) -> list[Folder]:
    stored = json.loads(folders.read_bytes())
    if stored["format"] != _FORMAT:
        raise InputError(f"{folders} is from another release of evenscan. Delete it and run again.")
    return [Folder(*row) for row in stored["folders"]]


def unreadable(archive: Path, error: OSError) -> InputError:
    """Explain a failure to read. Paths within an archive can name patients, so none is shown."""
    return InputError(
        f"Part of the archive {archive} cannot be read ({error.strerror}), so its scans would go "
        f"missing. {_NOTHING_REMOVED} Check the mount and the permissions, then run again; "
        f"`find -L {archive} ! -readable` lists what is at fault."
    )


def _empty(archive: Path) -> InputError:
    return InputError(
        f"The archive {archive} is empty. {_NOTHING_REMOVED} "
        "Check the path, and that its disk is mounted."
    )


def _require_present(archive: Path, known: list[Folder]) -> None:
    if not archive.exists():
        raise InputError(
            f"The archive {archive} does not exist. Check the path, and that its disk is mounted."
        )
    try:
        if not archive.is_file() and _is_hollow(archive):
            raise _empty(archive)
        for folder in known:
            path = folder.elsewhere and archive / folder.path
            if path and os.path.lexists(path) and _is_hollow(path):
                raise InputError(
                    f"A linked or mounted folder in the archive {archive} has lost its content. "
                    f"{_NOTHING_REMOVED} Mount its disk again, or remove the link or the empty "
                    f"folder; `find {archive} -xtype l -o -type d -empty` lists them."
                )
    except OSError as error:
        raise unreadable(archive, error) from error


def _is_hollow(folder: Path) -> bool:
    if not folder.exists():
        return True
    with os.scandir(folder) as entries:
        return next(entries, None) is None


def _walk(archive: Path) -> list[Folder]:
    """Visit each folder once, by its real path rather than through a link where it has both."""
    seen = {(above.st_dev, above.st_ino) for above in map(Path.stat, archive.resolve().parents)}
    waiting: deque[tuple[str, int | None, str | None]] = deque([("", archive.stat().st_dev, None)])
    found = []
    while waiting:
        path, device, skipped = waiting.pop()
        try:
            status = os.stat(f"{archive}/{path}")  # noqa: PTH116
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            files, inner = 0, []
            with os.scandir(f"{archive}/{path}") as entries:
                for entry in entries:
                    if not is_folder(entry):
                        files += 1
                    elif not entry.name.startswith(".") and entry.name != "lost+found":
                        inner.append((entry.name, entry.is_symlink()))
        except OSError as error:
            raise unreadable(archive, error) from error
        elsewhere = status.st_dev != device and bool(files or inner)
        found.append(Folder(path, status.st_ctime_ns, files, elsewhere, skipped))
        is_bids = any(name.startswith(("sub-", "rawdata")) for name, _ in inner)
        for name, linked in sorted(inner):
            is_aside = name == "derivatives" or (is_bids and name == "sourcedata")
            why = skipped or (f"BIDS {name}" if is_aside else None)
            if linked:
                waiting.appendleft((f"{path}{name}/", None, why))
            else:
                waiting.append((f"{path}{name}/", status.st_dev, why))
    return found


def is_folder(entry: os.DirEntry[str]) -> bool:
    """Tell a folder, or a link to one, from the rest. A link to itself is no folder."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
