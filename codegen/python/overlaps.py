"""Finds a written array that shares a byte with another. codegen/runtime/overlaps.c has the method."""

from __future__ import annotations

import builtins
import functools
import math
import re
import typing
from typing import Any

from arrays import _span
from binding import _Given
from values import _Record

_MOST_TRIES = 100000  # a longer search counts as an overlap
_Steps = tuple[tuple[int, int], ...]  # strides in bytes, each with how often it can be taken


class _Region(typing.NamedTuple):
    """The memory of an array that the caller gave."""

    place: int
    size: int  # in bytes, from the first to the last
    width: int  # of an element
    steps: _Steps
    array: _Given
    tensor: _Record


def _regions(tensors: list[_Record], given: list[_Given], places: list[int]) -> list[_Region]:
    regions = []
    for array in given:
        tensor, shape, strides = tensors[array.position], array.facts.shape, array.facts.strides
        width = int(re.sub(r"\D", "", tensor["type"]) or 8) // 8
        steps = tuple((width * stride, n - 1) for n, stride in zip(shape, strides) if n > 1 and stride)
        size = width * _span(shape, strides)
        if size and builtins.all(stride > 0 for stride, _ in steps):  # the function refuses the others
            regions.append(_Region(places[array.position], size, width, steps, array, tensor))
    is_written = builtins.any(region.tensor["kind"] != "input" for region in regions)
    return regions if is_written and len(regions) > 1 else []


@functools.lru_cache(4096)
def _can_cover(steps: _Steps, distance: int, slack: int) -> bool:
    """Whether some sum of the steps falls short of the distance by `slack` at most."""
    most: dict[int, int] = {}
    for stride, times in builtins.sorted(steps, reverse=True):
        most[stride] = most.get(stride, 0) + times
    strides, tries = list(most), 0
    others = [slack + builtins.sum(s * most[s] for s in strides if s < stride) for stride in strides]

    def covers(first: int, left: int) -> bool:
        nonlocal tries
        if first == len(strides):
            return left <= slack
        for last in range(first, len(strides)):
            if left % math.gcd(*strides[first : last + 1]) > others[last]:
                return False
        stride = strides[first]
        fewest = builtins.max(0, -((others[first] - left) // stride))
        for times in range(builtins.min(left // stride, most[stride]), fewest - 1, -1):
            tries += 1
            if tries > _MOST_TRIES or covers(first + 1, left - times * stride):
                return True
        return False

    return covers(0, distance)


def _check_overlaps(op: str, regions: list[_Region], arguments: list[Any]) -> None:
    starts = [
        arguments[r.place] if r.array.item is None else arguments[r.place][r.array.item] for r in regions
    ]
    reaching: list[tuple[int, _Region]] = []
    for start, at in builtins.sorted(zip(starts, range(len(starts)))):
        region = regions[at]
        reaching = [(begin, other) for begin, other in reaching if begin + other.size > start]
        for begin, other in reaching:
            source, output = other.tensor, region.tensor
            is_in_place = output.get("in_place") == source["name"] and other.array.item == region.array.item
            if source["kind"] == output["kind"] == "input" or is_in_place and begin == start:
                continue
            distance, slack = start + region.size - 1 - begin, other.width + region.width - 2
            if _can_cover(other.steps + region.steps, distance, slack):
                raise ValueError(f"{op}: '{other.array.name}' and '{region.array.name}' overlap; copy one")
        reaching.append((start, region))
