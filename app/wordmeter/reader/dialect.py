"""Work out from its first lines how a text file is laid out: the separator, the header, and where data starts."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

from wordmeter.errors import InputError
from wordmeter.reader.cells import FULL_WIDTH
from wordmeter.reader.dates import CLOCK, UNIX_TIME, looks_dated
from wordmeter.reader.numbers import is_number
from wordmeter.reader.slots import MIN_NUMBERED_SLOTS, numbered_columns, slot_columns
from wordmeter.reader.table import MAX_COLUMNS
from wordmeter.reader.vocabulary import ID, LABEL, MAX_CELL, NULLS, TIME, VALUE, says, unit_in

SEPARATORS = ("\t", ";", "|", ",")
SPACES = " "
HEAD_LINES = 300
# Judging a line needs only its start, and a row's first cells tell it from a title.
JUDGED_CHARS, JUDGED_CELLS, JUDGED_ROWS = 400, 16, 5
MAX_FALSE_STARTS = 2
MIN_EVEN_NAMES = 4
RUNS_ON = re.compile(r"\d:\d\d\S*,.")
"""A time with more cells after it, as the wrong separator leaves it."""
# What a spreadsheet shows for a failed formula, in any language.
SHEET_ERROR = re.compile(r"#[A-Z¡¿/0]+[!?]")
SPOILT = re.compile(r"\D*\d+[.,]\d[^.]*|\D?[.,]\d\S*|[-+]?\d+\S?\d*|err(?:or)?|[-+]?inf(?:inity)?", re.IGNORECASE)
"""A reading that is damaged, and so must not be taken for the name of a lone column."""
NAME_WITH_A_NUMBER = re.compile(r"#|[A-Za-z]{2,}\d|[A-Z][a-z]+ ")
SHORT_NAME = re.compile(r"[^\W\d]{0,3}|\D*\d\d?")
"""`a`, `jan` and `v12` name columns, and make no title."""
OTHER_UNIT = re.compile(
    r"[$€£%]|.?[CVA]|k?varh?|m[3³]|min|units?|UTC|EUR|GBP|USD|[dmyhstj]{2,4}[-/.:].*", re.IGNORECASE
)
NARROW = str.maketrans(FULL_WIDTH)

Row = list[str]


@dataclass(frozen=True)
class Dialect:
    """The layout of a text file. Lines count from 0."""

    separator: str
    header: Row | None
    header_line: int | None
    first_line: int
    rows: list[Row]
    """The first rows of data."""
    preamble: list[str]
    dated: bool


def sniff(lines: list[str]) -> Dialect:
    """Return the layout of the file that begins with these lines."""
    separator = _separator(lines)
    rows = [split(line, separator) for line in lines]
    # pandas writes a gap in a lone column as a pair of quotes, and the first readings may be gaps.
    shapes = ["-" for _ in takewhile(lambda line: line.strip() == '""', lines)]
    shapes += map(_shape, rows[len(shapes) :])
    usual = _usual_shape(shapes)
    solid, header = _find_header(rows, shapes, shapes.index(usual))
    first = solid
    for line in reversed(range(0 if header is None else header + 1, solid)):
        spoilt = usual == "n" and len(rows[line]) == 1 and _is_spoilt(rows[line][0])
        if spoilt or _continues(shapes[line], usual, headed=header is not None):
            first = line
        elif rows[line]:
            break
    preamble = [cell for line in range(first) if line != header for cell in rows[line] if cell]
    if header is not None:
        first = header + 1 + (header + 1 < first and _is_units(rows[header + 1]))
    names = None if header is None else _names(rows[header], rows[header + 1])
    return Dialect(separator, names, header, first, rows[first:], preamble, "d" in usual)


def counts_up(row: Row) -> bool:
    """Return whether a row is `0,1,2` and so on, as pandas heads columns that have no names."""
    return bool(row) and row == [str(at) for at in range(len(row))]


def split(line: str, separator: str) -> Row:
    """Return a line's cells, with no padding, no full-width numbers and no empty cells at the end."""
    if separator == SPACES:
        cells = line.split()
    else:
        try:
            cells = next(csv.reader([line.replace("\r", "")], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    cells = [cell.strip().strip('"') for cell in cells]
    cells = [
        cell if cell.isascii() or _kind(cell.translate(NARROW)) == "t" else cell.translate(NARROW) for cell in cells
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _separator(lines: list[str]) -> str:
    """Return the separator that cuts the lines into the most dates and numbers."""

    def score(separator: str) -> int:
        rows = [split(line[:JUDGED_CHARS], separator) for line in lines if separator in line]
        return sum(any(_kind(cell) in "dn" and not RUNS_ON.search(cell) for cell in row) for row in rows)

    scores = {separator: score(separator) for separator in SEPARATORS}
    best = max(scores.values())
    if score(SPACES) > 2 * best and any(len(line.split()) > 1 for line in lines[-2:]):
        return SPACES
    # A comma may be a decimal mark, so it is the last resort.
    return next(separator for separator, found in scores.items() if found > best / 2 or separator == ",")


def _kind(cell: str) -> str:
    """Return `d` for a date, `n` for a number or a time of day, `-` for nothing and `t` for text."""
    if cell.lower() in NULLS:
        return "-"
    if looks_dated(cell):
        return "d"
    return "n" if len(cell) < MAX_CELL and (is_number(cell) or CLOCK.match(cell) or SHEET_ERROR.match(cell)) else "t"


def _shape(row: Row) -> str:
    """Return the kinds of a row's first cells: `tdn` for a meter, a time and a value."""
    return "".join(_kind(cell) for cell in row[:JUDGED_CELLS])


def _usual_shape(shapes: list[str]) -> str:
    """Return the shape of the data: that which holds the most numbers and dates, or of two such, the later."""
    weights = {shape: count * (shape.count("n") + 3 * shape.count("d")) for shape, count in Counter(shapes).items()}
    if not any(weights.values()):
        raise InputError("The file has no rows of readings: its first lines hold no numbers or dates.")
    return max(reversed(weights), key=weights.__getitem__)


def _find_header(rows: list[Row], shapes: list[str], solid: int) -> tuple[int, int | None]:
    """Return the first row that is surely data, and its header. `solid` is the first row of the usual shape."""

    def heads(line: int, data: int) -> bool:
        return _is_header(rows[line], rows[data]) and not _goes_on_a_table(rows, line)

    below = next((line for line in range(solid + 1, len(rows)) if rows[line]), solid)
    if _names_slots(rows[solid], rows[below]) and not _goes_on_a_table(rows, solid):
        solid = below
    above = [line for line in reversed(range(solid)) if not _is_title(rows, line)]
    if headers := [line for line in above if heads(line, solid)]:
        # A row of units is the header only where there is no other.
        return solid, min(headers, key=lambda line: _is_units(rows[line]))
    # What looks like the first row may be a line above the header, such as `Saved,DATE,5`.
    usual = [line for line, shape in enumerate(shapes) if shape == shapes[solid]]
    for earlier, later in pairwise(usual[: MAX_FALSE_STARTS + 1]):
        for line in reversed(range(earlier + 1, later)):
            if len(rows[line]) >= len(rows[later]) > 1 and heads(line, later):
                return later, line
    return solid, None


def _continues(shape: str, usual: str, *, headed: bool) -> bool:
    """Return whether a row above the first usual one is data too, with gaps or of another length."""
    if "d" in usual:
        return shape.find("d") == usual.find("d")
    if shape.count("n") > len(shape) / 2 or ("n" in shape and len(shape) == len(usual)):
        return True
    return bool(shape) and (headed or "t" not in shape[1:]) and (shape[0] == "t") == (usual[0] == "t")


def _is_spoilt(cell: str) -> bool:
    is_name = NAME_WITH_A_NUMBER.match(cell) or says((VALUE, ID), cell)
    return bool(SPOILT.fullmatch(cell[:MAX_CELL])) and not is_name


def _goes_on_a_table(rows: list[Row], line: int) -> bool:
    """Return whether a line is a few numbers below as many names or numbers. Even `0,1` is then no header."""
    row, above = rows[line], rows[line - 1] if line else []
    is_numbers = len(row) < MIN_NUMBERED_SLOTS and all(map(is_number, filter(None, row)))
    is_below_a_table = len(above) >= len(row) and set(_shape(above)) - {"-"} in ({"t"}, {"n"})
    return is_numbers and is_below_a_table and not _is_title(rows, line - 1)


def _is_title(rows: list[Row], line: int) -> bool:
    """Return whether a line that would pass for a header stands above an empty line, or above pandas' header."""
    row, below, *data = rows[line : line + JUDGED_ROWS]
    firsts = [cells[0] for cells in data if cells]
    if not below:
        return len(row) == 1 and not says(VALUE, row[0])
    if "n" in _shape(row):
        return False
    if not below[0]:
        return counts_up(below[1:]) and firsts[:1] == ["0"]
    are_names = all(SHORT_NAME.fullmatch(cell) or says((ID, TIME, VALUE, LABEL), cell) for cell in row)
    is_first_row_of_an_index = counts_up(["0", *firsts])
    return len(below) > 1 and counts_up(below) and not (are_names or is_first_row_of_an_index)


def _is_header(row: Row, data: Row) -> bool:
    filled = [cell for cell in row if cell]
    if _names_slots(row, data):
        return True
    if len(row) == len(data) == 1 and _is_spoilt(row[0]):
        return False
    date_at = 0 if data and UNIX_TIME.fullmatch(data[0]) else _shape(data).find("d")
    if any(_kind(cell) in "dn" for cell in filled) or "t" not in _shape(row):
        # A meter's number may name its column.
        names_time = 0 <= date_at < len(data) <= len(row) and says(TIME, row[date_at])
        return names_time and "d" not in _shape(row)
    # One name above pairs of whole numbers is a column with decimal commas, and not a title.
    if len(row) == 1 and len(data) == 2 and all(cell.lstrip("-").isdigit() for cell in data):
        return says(VALUE, row[0])
    return (len(filled) > 1 or len(row) == len(data)) and 2 * len(row) >= len(data)


def _is_units(row: Row) -> bool:
    """Return whether a row gives the units of the names above it, and is not a header itself."""
    filled = {cell.strip("()[] ") for cell in row[:MAX_COLUMNS] if cell.strip("-()[] ")}
    others = [cell for cell in filled if len(cell) > len("watts") or not unit_in(cell)]
    return len(row) > 1 and len(others) < len(filled) and all(OTHER_UNIT.fullmatch(cell) for cell in others)


def _names_slots(row: Row, below: Row) -> bool:
    """Return whether a row is a header of times or numbers, which looks much like data."""
    if row == ["", "0"]:
        return True
    kinds, kinds_below = _shape(row), _shape(below)
    numbers = [cell for cell in row if _kind(cell) in "dn"]
    if len(numbers) < 2 or ("d" in kinds and ("n" in kinds or kinds.count("d") <= kinds_below.count("d"))):
        return False
    if not all(is_number(cell) or SHEET_ERROR.match(cell) for cell in numbers[:3]):
        return slot_columns(numbers) is not None and not any(CLOCK.match(cell) for cell in below[2:])
    if "d" in kinds_below:
        return slot_columns(numbers) is not None
    return _numbers_its_columns(row, numbers, below)


def _numbers_its_columns(row: Row, numbers: Row, below: Row) -> bool:
    """Return whether the numbers of a row in a table with no dates count its columns, and are no readings."""
    counts = sorted(numbered_columns(numbers).values())
    steps = {later - earlier for earlier, later in pairwise(counts)}
    if len(counts) < len(numbers) or counts[0] > 1:
        return False
    # Any two numbers are evenly spaced, so a few must count in ones, or follow the name of an id.
    is_even = steps == {1} or (len(steps) == 1 and (len(counts) >= MIN_EVEN_NAMES or says(ID, row[0])))
    if not (is_even or says(TIME, " ".join(row[:3]))):
        return False
    if len(numbers) == len(row):
        has_fractions = len(below) <= len(row) and any(re.search("[.,]", cell) for cell in below)
        return row[:2] == ["0", "1"] and (has_fractions or (len(row) >= MIN_NUMBERED_SLOTS and row != below))
    # `id,1,2,3` is a header, but `a,1,2,3` and `meter7,1,2,3` are series.
    words = [cell for cell in row if _kind(cell) != "n"]
    is_named = any(says((ID, TIME, LABEL), word) for word in words) or row[0].lower() in ("", "name")
    return (is_named or len(numbers) >= MIN_NUMBERED_SLOTS) and not re.search(r"\d", "".join(words))


def _names(header: Row, below: Row) -> Row:
    """Return the header, with any units from the row below it."""
    units = below[: len(header)] if _is_units(below) else []
    pairs = zip_longest(header, units, fillvalue="")
    return [f"{name} {unit}" if unit and unit_in(unit) and not unit_in(name) else name for name, unit in pairs]
