"""What the workflow's scripts share: their arguments, and the way they fail."""

import atexit
import gc
import inspect
import json
import os
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import get_origin

from pydantic import TypeAdapter

from evenscan.errors import EvenscanError
from evenscan.storage import digest
from evenscan.terminal import plain_errors

RUN_FOLDER = "EVENSCAN_RUN"


def job(main: Callable[..., None]) -> None:
    """Call `main` with an option for each parameter, read by its annotation: paths, or JSON."""
    atexit.register(gc.freeze)  # or leaving would take up to a second, to collect the libraries
    kinds = inspect.get_annotations(main)
    del kinds["return"]
    parser = ArgumentParser(allow_abbrev=False)
    for name, kind in kinds.items():
        parser.add_argument(f"--{name}", required=True, nargs="*" if _is_list(kind) else None)
    arguments = {}
    for name, given in vars(parser.parse_args()).items():
        plain = kinds[name] is Path or _is_list(kinds[name])
        arguments[name] = TypeAdapter(kinds[name]).validate_python(
            given if plain else json.loads(given)
        )
    with plain_errors():
        try:
            main(**arguments)
        except (EvenscanError, OSError) as error:
            _leave_word(str(error), getattr(error, "exit_status", 1))
            raise


def failures(folder: Path) -> dict[str, int]:
    """Return each distinct message that the run's jobs failed with, and its exit status."""
    files = folder.glob("failure-*")
    return {file.read_text(): int(file.suffix[1:]) for file in files if file.stat().st_size}


def _leave_word(message: str, status: int) -> None:
    if folder := os.environ.get(RUN_FOLDER):
        with suppress(OSError):  # the disk may be what failed
            Path(folder, f"failure-{digest(message)}.{status}").write_text(message)


def _is_list(kind: object) -> bool:
    return get_origin(kind) is list
