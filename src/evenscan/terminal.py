"""What every command and workflow script shares on the terminal: progress and plain errors."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from evenscan.errors import EvenscanError

if TYPE_CHECKING:
    from rich.progress import Progress


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn a failure with a known cause into its message and exit status."""
    try:
        yield
    except (EvenscanError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(getattr(error, "exit_status", 1)) from error


def progress_lines(title: str, seconds: float = 10) -> Callable[[int, int], None]:
    """Return a function that prints the files done and their total, ever less often.

    Unlike a bar, it suits jobs that share a terminal, and their logs.
    """
    start, due = time.monotonic(), seconds

    def show(done: int, total: int) -> None:
        nonlocal due
        if (elapsed := time.monotonic() - start) >= due:
            due = elapsed + max(seconds, elapsed / 2)
            print(f"{title}: {done:,} of {total:,} files in {elapsed:,.0f} s", flush=True)

    return show


def progress_bar() -> "Progress":
    """Return a progress display on standard error, to be used as a context manager."""
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
    )
