"""Lines of numbers with no header, of any lengths: a series each. The UCR archive's files are such."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from wordmeter.errors import InputError
from wordmeter.kernels import Floats, Ints
from wordmeter.reader.cells import tidy
from wordmeter.reader.codes import NO_CODE, Coder
from wordmeter.reader.dialect import SPACES, Dialect, counts_up
from wordmeter.reader.numbers import LARGEST, Numbers, is_number, refuse_marks, unreadable
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.quantity import named_unit
from wordmeter.reader.report import Report
from wordmeter.reader.source import Source
from wordmeter.reader.table import NO_ROWS
from wordmeter.reader.tags import as_labels, without_empty
from wordmeter.reader.vocabulary import NULLS, names_value
from wordmeter.series.batch import Batch, offsets_of

TS_DATA = re.compile(rb"^@data\s*$", re.IGNORECASE | re.MULTILINE)
NO_LABEL = "none"
FIRST_COLUMNS = {"index": "only numbers the rows", "id": "is read as the id", "label": "is read as the class"}
DECIMAL_COMMA = re.compile(r"[-+]?\d+(?:[,.]\d+(?:[eE][-+]?\d+)?)?")
# Any other line that starts with the sign is a comment.
CELL_WITH_A_SIGN = r"^#(?:\d|(?:[A-Z¡¿/0]+|n/a)(?:[!?,;|\t]|$))"
# A column that is nearly all empty lines is spaced out, and does not have that many gaps.
MAX_LINES_PER_READING = 12
# With commas, a first column of whole numbers is taken for classes only if there are enough rows to show it.
MIN_ROWS_OF_CLASSES = 8
# Whole numbers that stand this many times above the fractions beside them are names, and not first readings.
SERIAL_LEVEL = 100
# This many first cells that count up beside fractions number the rows, as an index of pandas or R does.
MIN_ROWS_OF_AN_INDEX = 4
HOURS_PER_DAY = 24


def read_ts(source: Source, options: ReadOptions, report: Report) -> Batch:
    """Return the series of a `.ts` file: lines of `1,2,3:class` below a header of `@` lines."""
    header = TS_DATA.split(source.head)[0].decode(errors="replace").lower()
    if re.search(r"^@(timestamps\s+true|univariate\s+false)", header, re.MULTILINE):
        raise InputError("The .ts file has timestamps or several dimensions. Send one dimension, as plain values.")
    labelled = bool(re.search(r"^@(class|target)label\s+true", header, re.MULTILINE))
    report.format, report.separator = "ts", ","
    rows = _Rows([], options, report)
    for numbers, lines in _lines(source, header.count("\n") + 1):
        parts = lines.str.split(":")
        for at in (parts.list.len() != 1 + labelled).arg_true().head(1):
            raise InputError(f"Row {numbers[at]} of the .ts file is not one series{' and its class' * labelled}.")
        rows.add(numbers, parts.list.first().str.split(","), parts.list.last() if labelled else None)
    return rows.batch("label" if labelled else None)


def read_headless(source: Source, dialect: Dialect, options: ReadOptions, report: Report) -> Batch:
    """Return a series for each line, or one for a lone column, which may have a name above it."""
    report.value_columns = dialect.header or []
    unknown = [name for name in report.value_columns if not names_value(name)]
    report.notes += [f"The line {name!r:.60} is read as the header." for name in unknown]
    is_told = options.label_column or options.id_column or (dialect.header and not unknown)
    if not (is_told or dialect.header):
        _refuse_doubt(dialect)
    first = None if dialect.header else _first_column(dialect, options, report)
    rows = _Rows(dialect.preamble, options, report)
    for numbers, lines in _lines(source, dialect.first_line):
        cells = lines.reshape((-1, 1)).arr.to_list() if dialect.header else _cells(lines, dialect.separator)
        rows.add(numbers, cells.list.slice(1) if first else cells, cells.list.first() if first else None)
    batch = rows.batch(first, first_row=dialect.first_line + 1)
    if not is_told and len(batch) == 1 and dialect.rows[0] == ["0"]:
        _doubt_the_zero(dialect, batch.values[1:], report)
    return batch


def _cells(lines: pl.Series, separator: str) -> pl.Series:
    if separator == SPACES:
        return lines.str.extract_all(r"\S+")
    if not lines.str.contains('"', literal=True).any():
        return lines.str.split(separator)
    cells = lines.str.extract_all(rf'(?: *"[^"]*" *|[^{separator}]*)(?:[{separator}]|$)')
    return cells.list.eval(pl.element().str.strip_suffix(separator))


def _refuse_doubt(dialect: Dialect) -> None:
    """Refuse lines that may be series, but may as well be a header or single numbers."""
    first, *others = rows = [row for row in dialect.rows if row]
    lines = [",".join(row) for row in rows if row[0].lower() not in NULLS]
    is_split = dialect.separator == "," and any(len(row) == 2 for row in rows)
    if is_split and lines and all(map(DECIMAL_COMMA.fullmatch, lines)):
        raise InputError(
            f"A line such as {max(lines, key=lambda line: ',' in line)!r:.40} may be one number with a decimal comma, "
            f"or a series of two. Write decimal points, or pass `label_column={NO_LABEL}` if each line is a series."
        )
    if len(first) > 1 and counts_up(first) and others and first not in others and len(first) == max(map(len, rows)):
        raise _may_be_header(dialect.separator.join(first))


def _doubt_the_zero(dialect: Dialect, below: Floats, report: Report) -> None:
    """Refuse a lone column whose first line, `0`, is one too many for whole days, or is unlike the values below."""
    # pandas writes a decimal point in every number of a column, or in none.
    are_whole = {row[0].lstrip("-").isdigit() for row in dialect.rows[1:] if row and row[0].lower() not in NULLS}
    if len(are_whole) != 1:
        return
    spare = (1 + len(below)) % HOURS_PER_DAY
    is_unlike = False in are_whole or (spare and below.all() and below[0] != 1)
    if spare == 1 or (is_unlike and not dialect.header):
        raise _may_be_header("0")
    if spare:
        report.notes.append("The line '0' is read as a reading. Remove it if it is a header.")


def _may_be_header(line: str) -> InputError:
    return InputError(
        f"The line {line!r:.40} may be readings, or the header that pandas gives to columns with no names. "
        f"Remove it if it is a header, and pass `label_column={NO_LABEL}` if not."
    )


def _lines(source: Source, skip: int) -> Iterator[tuple[Ints, pl.Series]]:
    """Yield the lines that hold something, with their numbers. Separators at the end of a line only pad it."""
    number = skip + 1
    for run in source.runs_of_lines(skip):
        texts = pl.Series([run[:-1].decode(errors="replace")]).str.split("\n")[0]
        lines = texts.str.strip_chars_end(" \t\r,;|")
        filled = lines.str.len_bytes() > 0
        if b"#" in run:
            filled &= ~lines.str.starts_with("#") | lines.str.contains(CELL_WITH_A_SIGN)
        if filled.any():
            yield filled.arg_true().to_numpy().astype(np.int64) + number, lines.filter(filled)
        number += len(texts)


def _first_column(dialect: Dialect, options: ReadOptions, report: Report) -> str | None:
    """Return whether the first column is a `label`, an `id`, an `index`, or none of them."""
    if options.label_column == NO_LABEL:
        return None
    if options.label_column or options.id_column:
        return "label" if options.label_column else "id"
    rows = [row for row in dialect.rows if len(row) > 1]
    firsts = [row[0] for row in rows]
    repeats = 1 < len(set(firsts)) <= len(firsts) / 2
    if rows and not any(is_number(cell) or cell.lower() in NULLS for cell in firsts):
        return "label" if len(set(firsts)) < len(firsts) else "id"
    pairs = [[cell.replace(",", ".") for cell in row[:2]] for row in rows]
    cells = pl.DataFrame(pairs, ["first", "second"], orient="row").cast(pl.Float64, strict=False)
    if not rows or cells["first"].null_count() or (cells["first"] % 1 != 0).any():
        return None
    fractional = (cells["second"] % 1 != 0).sum() > len(rows) / 4
    varied = cells["second"].n_unique() > 2 * len(set(firsts))
    serials = cells["first"].is_unique().all() and (cells["first"] > SERIAL_LEVEL * (cells["second"].abs() + 1)).all()
    if dialect.separator in ("\t", SPACES):
        later = any(re.search("[.,]", cell) for row in rows[:10] for cell in row[1:])
        is_class = fractional or (repeats and varied) or (later and "0" not in firsts)
    else:
        is_class = fractional and repeats and len(rows) >= MIN_ROWS_OF_CLASSES
    is_index = fractional and len(rows) >= MIN_ROWS_OF_AN_INDEX and (cells["first"].diff() == 1).all()
    part = "index" if is_index else "id" if serials and fractional and len(rows) > 1 else "label" if is_class else None
    if part:
        report.notes.append(f"The first column {FIRST_COLUMNS[part]}. `label_column={NO_LABEL}` overrides that.")
    return part


class _Rows:
    """Gathers series of any lengths, each with a tag."""

    def __init__(self, preamble: list[str], options: ReadOptions, report: Report) -> None:
        self.preamble, self.options, self.report = preamble, options, report
        self.numbers = Numbers(options.missing, report.separator)
        self.values: list[Floats] = []
        self.lengths: list[Ints] = []
        self.row_numbers: list[Ints] = []
        self.tags = Coder()

    def add(self, row_numbers: Ints, cells: pl.Series, tags: pl.Series | None) -> None:
        lengths = cells.list.len().to_numpy().astype(np.int64)
        for at in np.flatnonzero(lengths == 0)[:1]:
            raise InputError(f"Row {row_numbers[at]} has no readings after its first cell.")
        flat = cells.explode()
        values = self.numbers(flat)
        for at in np.flatnonzero(abs(values) > LARGEST)[:1]:
            raise unreadable(row_numbers[np.searchsorted(lengths.cumsum(), at, "right")], tidy(flat)[int(at)])
        self.values.append(values)
        self.lengths.append(lengths)
        self.row_numbers.append(row_numbers)
        if tags is not None:
            self.tags.add(tags)

    def batch(self, tag: str | None, first_row: int = 1) -> Batch:
        if not self.values:
            raise InputError(NO_ROWS)
        report = self.report
        values, lengths = np.concatenate(self.values), np.concatenate(self.lengths)
        refuse_marks([values], self.options.missing)
        report.rows, report.decimal = len(lengths), self.numbers.mark
        if (lengths == 1).all() and tag in (None, "index"):
            values, tag = self._down_a_column(values, first_row), None
            lengths = np.array([len(values)])
        elif (lengths == 1).all() and tag == "id" and len(lengths) > 1:
            raise InputError(
                "No times were found, and each line has a name and one reading. Write times as 2024-01-31 18:30."
            )
        elif tag != "label" and report.format != "ts" and np.ptp(lengths):
            report.notes.append(
                f"The series have {lengths.min()} to {lengths.max()} readings. "
                "Empty cells at the end of a line only pad it, so write a gap there as NaN."
            )
        unit = named_unit(self.numbers.units, report.value_columns, self.preamble, self.options)
        batch = without_empty(Batch(values, offsets_of(lengths), unit=unit, **self._tags(tag)), report)
        if tag == "label" and report.format != "ts":
            report.label_column, batch = "1", _without_padding(batch)
        report.missing_readings = int(np.isnan(batch.values).sum())
        return batch

    def _down_a_column(self, values: Floats, first_row: int) -> Floats:
        """Return one series, in which an empty line is a gap, unless the file is double-spaced."""
        rows = np.concatenate(self.row_numbers)
        if not (np.diff(rows) == 1).any() or rows[-1] - first_row > MAX_LINES_PER_READING * len(rows):
            return values
        column = np.full(rows[-1] - first_row + 1, np.nan)
        column[rows - first_row] = values
        if len(column) > len(values):
            self.report.notes.append(f"Empty lines are read as gaps. There are {len(column) - len(values):,}.")
        return column

    def _tags(self, tag: str | None) -> dict[str, Any]:
        if tag is None:
            return {}
        names, codes = self.tags.take_names()
        if NO_CODE in codes:
            raise InputError(f"Series {np.argmax(codes == NO_CODE)} has no {tag}. Give every row one.")
        return {"labels": as_labels(names, codes)} if tag == "label" else {"ids": names[codes]}


def _without_padding(batch: Batch) -> Batch:
    """Drop the NaN with which the archive pads short series."""
    points = np.arange(len(batch.values))
    stops = np.maximum.reduceat(np.where(np.isnan(batch.values), 0, points + 1), batch.offsets[:-1])
    stops = np.where(stops, stops, batch.offsets[1:])
    kept = points < np.repeat(stops, batch.lengths)
    return replace(batch, values=batch.values[kept], offsets=offsets_of(stops - batch.offsets[:-1]))
