"""Ordering a group's frames in space and time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenscan.imaging.dicom.fields import Fields
from evenscan.imaging.dicom.frames import TIMING, Frame, Group
from evenscan.imaging.dicom.pixels import FrameReader
from evenscan.imaging.problems import Problem, as_problem
from evenscan.imaging.stack import Plane, Stack, require_coverage

TimePoint = dict[float, Frame]  # by place, in rising order

_LPS_TO_RAS = np.array([[-1], [-1], [1]])
_SAME_POSITION = 0.02  # millimetres
_JITTER = 0.15  # how far apart, in steps, two repeats of a slice may seem
_ROUNDING = 0.25  # how far off an even grid, in steps, a slice may seem through rounding alone


def stack_of(group: Group) -> Stack:
    if group.problem:
        raise group.problem
    flags, in_plane = set(group.flags), group.steps
    frames = _without_copies(group.frames)
    positions = np.array([frame.position for frame in frames])
    normal = np.cross(*in_plane)
    normal /= np.linalg.norm(normal)
    depths = positions @ normal
    order = depths.argsort()
    positions, depths = positions[order], depths[order]
    is_new = _starts_position(depths)
    if is_new.sum() == 1:
        raise Problem("single slice", "every image of this orientation lies at one position")
    places, count = _places(depths[is_new])
    step = _slice_step(positions, depths, count, in_plane)
    if abs(step @ normal) < 0.99 * np.linalg.norm(step):
        flags.add("sheared")

    repeats: dict[float, list[Frame]] = defaultdict(list)
    for index, slot in zip(order.tolist(), is_new.cumsum().tolist(), strict=True):
        repeats[places[slot - 1]].append(frames[index])
    first, *later = _time_points(repeats)
    require_coverage(list(first), count)
    times = [first]
    for time_point in later:
        with suppress(Problem):
            require_coverage(list(time_point), count)
            times.append(time_point)
    if len(times) <= len(later):
        flags.add("partial_repeat_dropped")
    rows, columns = group.tiling.shape if group.tiling else frames[0].image.shape
    steps = _LPS_TO_RAS * np.column_stack([step, *in_plane])
    return Stack((count, rows, columns), steps, len(times), partial(_read, times), flags=flags)


def _without_copies(frames: list[Frame]) -> list[Frame]:
    """Keep the soundest copy of an image that was sent more than once.

    The position counts too, because some anonymisers give every file the same instance UID.
    """
    soundest_last = sorted(frames, key=lambda frame: (not frame.image.cut_short, frame.image.size))
    unique = {
        (frame.instance or frame.image.path, frame.number, frame.position): frame
        for frame in soundest_last
    }
    return list(unique.values())


def _starts_position(depths: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Tell which of the sorted `depths` begin a new position, rather than repeat the last one."""
    gaps = np.diff(depths, prepend=-np.inf)
    if len(wide := np.sort(gaps[gaps > 0.25])[:-1]):
        jitter = _JITTER * wide[(len(wide) - 1) // 2]
        starts: NDArray[np.bool_] = gaps > jitter
        spread = depths - np.maximum.accumulate(np.where(starts, depths, -np.inf))
        if spread.max() <= 2 * jitter:  # or else these are thin slices beside a gap
            return starts
    return gaps > _SAME_POSITION


def _places(depths: NDArray[np.float64]) -> tuple[list[float], int]:
    """Return each depth in steps of the even grid that spans them all, and that grid's length."""
    gaps = np.sort(np.diff(depths))
    step = gaps[gaps < 1.6 * gaps[len(gaps) // 4]].mean()  # of the gaps that skip no slice
    offsets = depths - depths[0]
    with_gaps = np.append(0, np.maximum(1, np.round(np.diff(depths) / step)).cumsum())
    for whole in (np.arange(len(depths)), with_gaps):
        if abs(offsets * whole[-1] / offsets[-1] - whole).max() <= _ROUNDING:
            return [*whole.tolist()], int(whole[-1]) + 1
    steps = round(offsets[-1] / step)
    return (offsets * steps / offsets[-1]).tolist(), steps + 1


def _slice_step(
    positions: NDArray[np.float64],
    depths: NDArray[np.float64],
    count: int,
    in_plane: NDArray[np.float64],
) -> NDArray[np.float64]:
    """Return the step from one slice to the next, provided that they all lie on one line."""
    span = positions[-1] - positions[0]
    on_line = positions[0] + np.outer((depths - depths[0]) / (depths[-1] - depths[0]), span)
    if abs(positions - on_line).max() > max(1.0, abs(in_plane).max()):
        raise Problem("geometry", "the slices are shifted against each other within their plane")
    return np.asarray(span / (count - 1))


def _time_points(repeats: dict[float, list[Frame]]) -> list[TimePoint]:
    """Deal the repeats of each place out to time points, lowest b-value and earliest first."""
    counts = set(map(len, repeats.values()))
    if counts == {1}:
        return [{place: frame for place, (frame,) in repeats.items()}]
    timed = {
        place: sorted(((_when(frame), frame) for frame in frames), key=lambda pair: pair[0])
        for place, frames in repeats.items()
    }
    labels = _labels({place: [when for when, _ in pairs] for place, pairs in timed.items()})
    times: dict[Any, TimePoint] = defaultdict(dict)
    for place, pairs in timed.items():
        for label, (_, frame) in zip(labels[place], pairs, strict=True):
            times[label][place] = frame
    return [times[label] for label in sorted(times)]


def _when(frame: Frame) -> tuple[Any, ...]:
    fields = Fields(
        {name: value for name, value in zip(TIMING, frame.timing, strict=True) if value}
    )
    clock = fields.text("FrameAcquisitionDateTime", "AcquisitionDateTime")
    return (
        frame.b_value,
        fields.number("TemporalPositionIndex", "TemporalPositionIdentifier") or 0,
        fields.number("FrameAcquisitionNumber", "AcquisitionNumber") or 0,
        fields.number("InversionTimes", "InversionTime") or 0,
        clock or f"{fields.text('AcquisitionDate') or ''}{fields.text('AcquisitionTime') or ''}",
        fields.number("TriggerTime") or 0,
        fields.number("InstanceNumber") or 0,
        frame.instance,
        frame.number,
    )


def _labels(moments: dict[float, list[tuple[Any, ...]]]) -> dict[float, list[Any]]:
    """Name the time point of each repeat, so that a missing slice does not shift the later ones."""
    counts = set(map(len, moments.values()))
    for depth in (2, 3):  # the b-value with the temporal index, then with the acquisition number
        labels = {place: [when[:depth] for when in whens] for place, whens in moments.items()}
        distinct = {label for listed in labels.values() for label in listed}
        if len(distinct) == max(counts) and all(len(set(x)) == len(x) for x in labels.values()):
            return labels
    if len(counts) == 1:
        return {place: list(range(len(whens))) for place, whens in moments.items()}
    return {place: list(_ranks([when[0] for when in whens])) for place, whens in moments.items()}


def _ranks(b_values: list[float]) -> Iterator[tuple[float, int]]:
    for b_value, count in Counter(b_values).items():
        yield from ((b_value, rank) for rank in range(count))


def _read(times: list[TimePoint], chosen: Iterable[int]) -> Iterator[Iterator[Plane]]:
    with closing(FrameReader()) as reader:
        for time in chosen:
            yield _planes(reader, times[time])


def _planes(reader: FrameReader, time_point: TimePoint) -> Iterator[Plane]:
    for place, frame in time_point.items():
        try:
            pixels = reader.read(frame.image, frame.number)
        except Exception as error:
            as_problem(error)  # a damaged slice counts as a missing one
            continue
        yield Plane(place, pixels[frame.window or ...], frame.slope, frame.intercept)
