"""Kernels that group readings by meter and drop repeats. They work in place, since the arrays are the file's size."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from wordmeter.kernels import Floats, Ints, inlined, kernel, over_rows
from wordmeter.reader.codes import NO_CODE, Codes
from wordmeter.reader.numbers import LARGEST

Column = TypeVar("Column", bound=NDArray[Any])
# Two spellings of one reading, such as 0.3 and 0.30000000000000004, differ by less than this share.
SAME = 1e-12
MAX_PARTS = 64


class Arrays(NamedTuple):
    """The arrays of `Readings`, in a form that kernels take."""

    offsets: Ints
    places: Codes
    values: Floats
    origins: Codes


@kernel
def first_uses(codes: Codes, values: Floats, n_codes: int) -> Ints:
    """Return where each code first has a number beside it, or -1."""
    first = np.full(n_codes, -1)
    for at in range(len(codes) - 1, -1, -1):
        if abs(values[at]) <= LARGEST:
            first[codes[at]] = at
    return first


@kernel
def survey(
    meters: Codes, codes: Codes, places: Codes, values: Floats, n_meters: int
) -> tuple[Ints, NDArray[np.bool_], Ints, tuple[int, int]]:
    """Turn time codes into places, and take the meter from any value that lacks a time.

    Return for each meter its count, whether it has a number, and its first unreadable value or -1. Last come
    the count of numbers that lack a time or a meter, and the first of them.
    """
    counts, usable, broken = np.zeros(n_meters, np.int64), np.zeros(n_meters, np.bool_), np.full(n_meters, -1)
    strays, first_stray = 0, -1
    for at in range(len(values) - 1, -1, -1):
        codes[at], meter, size = places[codes[at]], meters[at], abs(values[at])
        if codes[at] == NO_CODE or meter == NO_CODE:
            meters[at] = NO_CODE
            if size <= LARGEST:
                strays, first_stray = strays + 1, at
            continue
        counts[meter] += 1
        if size <= LARGEST:
            usable[meter] = True
        elif size > LARGEST:
            broken[meter] = at
    return counts, usable, broken, (strays, first_stray)


@kernel
def route(meters: Codes, usable: NDArray[np.bool_], offsets: Ints) -> None:
    """Replace each value's meter by the place where the value goes, or by `NO_CODE`: a counting sort."""
    next_place = offsets.copy()
    for at in range(len(meters)):
        meter = meters[at]
        if meter != NO_CODE and usable[meter]:
            meters[at] = next_place[meter]
            next_place[meter] += 1
        else:
            meters[at] = NO_CODE


def moved(column: Column, routes: Codes, size: int) -> Column:
    """Return a column with each entry where its route leads."""
    # numpy asks for huge pages, which make scattered writes far cheaper than in memory from numba.
    target: Column = np.empty_like(column, shape=size)
    edges = np.linspace(0, len(routes), MAX_PARTS + 1).astype(np.int64)

    def move(first: int, stop: int) -> None:
        part = slice(edges[first], edges[stop])
        _scatter(column[part], routes[part], target)

    over_rows(move, edges)
    return target


@kernel
def _scatter(column: NDArray[Any], routes: Codes, target: NDArray[Any]) -> None:
    for at in range(len(routes)):
        if routes[at] != NO_CODE:
            target[routes[at]] = column[at]


@kernel
def out_of_order(offsets: Ints, places: Codes, least_move: int) -> NDArray[np.bool_]:
    """Return which meters have a time that is not at least `least_move` places after the one before."""
    found = np.zeros(len(offsets) - 1, np.bool_)
    for meter in range(len(found)):
        for at in range(offsets[meter] + 1, offsets[meter + 1]):
            if places[at] < places[at - 1] + least_move:
                found[meter] = True
                break
    return found


@inlined
def _same(value: float, other: float) -> bool:
    return abs(value - other) <= SAME * abs(value) or (value != value and other != other)


@kernel
def part_twins(arrays: Arrays, twin: Codes) -> None:
    """Where a time of the repeated hour has several readings, move the later ones to its twin.

    Those that repeat the first one's value stay, as duplicates, unless there is no other.
    """
    offsets, places, values, _ = arrays
    for meter in range(len(offsets) - 1):
        first = offsets[meter]
        while first < offsets[meter + 1]:
            place, stop = places[first], first + 1
            while stop < offsets[meter + 1] and places[stop] == place:
                stop += 1
            if twin[place] != NO_CODE and stop - first > 1:
                closing = twin[place] < place
                if not (closing and (places[offsets[meter] : first] == twin[place]).any()):
                    _part(places, values, first, stop, twin[place])
            first = stop


@kernel
def _part(places: Codes, values: Floats, first: int, stop: int, twin: int) -> None:
    earlier, later = min(places[first], twin), max(places[first], twin)
    all_same = True
    for at in range(first, stop):
        same = _same(values[at], values[first])
        places[at] = earlier if same else later
        all_same &= same
    if all_same:
        places[stop - 1] = later


@kernel
def merge_duplicates(arrays: Arrays) -> tuple[int, int, int]:
    """Keep one reading of each meter and time, and return how many went.

    A number wins over a gap. At two different numbers it stops, and returns where they are in place of -1, -1.
    """
    offsets, places, values, origins = arrays
    size, start = 0, 0
    for meter in range(len(offsets) - 1):
        for at in range(start, offsets[meter + 1]):
            if at > start and places[at] == places[size - 1]:
                if values[at] != values[at] or _same(values[at], values[size - 1]):
                    continue
                if values[size - 1] == values[size - 1]:
                    return at - size, size - 1, at
                size -= 1
            places[size], values[size], origins[size] = places[at], values[at], origins[at]
            size += 1
        start, offsets[meter + 1] = offsets[meter + 1], size
    return start - size, -1, -1
