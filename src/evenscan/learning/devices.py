"""Where a network runs, and in what precision."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from evenscan.errors import EvenscanError

_SLURM_GPUS = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_GPUS")
_TRIM_THRESHOLD, _MMAP_MAX = -1, -4  # from malloc.h


def best_device() -> torch.device:
    return torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")


def working_type(device: torch.device) -> torch.dtype:
    """Return the narrowest float that `device` has tensor cores for."""
    generation = torch.cuda.get_device_capability(device)[0] if device.type == "cuda" else 0
    return torch.bfloat16 if generation >= 8 else torch.half if generation == 7 else torch.float


def scoring_type(device: torch.device) -> torch.dtype:
    """Without gradients there is no need of bfloat16's range, and float16 is eight times finer."""
    return torch.float if working_type(device) == torch.float else torch.half


def describe(device: torch.device) -> str:
    """Return the end of a sentence such as "Training on ..."."""
    if device.type == "cuda":
        precision = str(working_type(device)).removeprefix("torch.")
        return f"the GPU ({torch.cuda.get_device_name(device)}) in {precision}."
    threads = torch.get_num_threads()
    words = f"the CPU with {threads} thread{'s' * (threads > 1)}."
    if any(os.environ.get(name) for name in _SLURM_GPUS):
        cause = "finds no device behind it" if torch.version.cuda else "was built without CUDA"
        words += f" SLURM gave this job a GPU, but it goes unused: PyTorch {cause}."
    return words


@contextmanager
def cpu_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Stop glibc from handing large blocks back, which each batch would then fault in again."""
    glibc = platform.libc_ver()[0] == "glibc"
    tune = ctypes.CDLL(None).mallopt if glibc else lambda option, value: 0
    tune(_MMAP_MAX, 0)
    tune(_TRIM_THRESHOLD, 2**30)
    try:
        yield
    finally:
        tune(_MMAP_MAX, 2**16)
        tune(_TRIM_THRESHOLD, 2**26)


@contextmanager
def explaining_memory(remedy: str) -> Iterator[None]:
    """Turn a full GPU into a message that ends with `remedy`."""
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise EvenscanError(f"The GPU ran out of memory. {remedy}") from error
