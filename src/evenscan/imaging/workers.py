"""Spreading work over processes that never outlive their parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from evenscan.errors import EvenscanError

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[int, int], object]  # told how many files are done, and of how many


def silent(done: int, total: int) -> None:
    """Show no progress."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """Yield the result for each item in order, from up to `jobs` processes of one thread each."""
    jobs = min(jobs, len(items))
    if jobs <= 1:
        with _thread_pools().limit(limits=1):
            yield from map(work, items)
        return
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(jobs, context, initializer=_start_worker)
    try:
        yield from pool.map(work, items, chunksize=max(1, min(8, len(items) // (16 * jobs))))
    except BrokenProcessPool as error:
        raise EvenscanError(
            "A worker was killed, most likely for lack of memory. What was finished is kept: "
            "run again with fewer jobs or more memory."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    _thread_pools().limit(limits=1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
