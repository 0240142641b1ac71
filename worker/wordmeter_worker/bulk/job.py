"""What every worker knows of a run: the input, how it is cut into pieces, and how rows become series."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import polars as pl

from wordmeter.errors import InputError
from wordmeter.reader import vocabulary as words
from wordmeter.reader.columns import Columns, find_columns
from wordmeter.reader.options import WHOLE, ReadOptions, spoken
from wordmeter.reader.read import read_frame, read_table
from wordmeter.reader.report import Report
from wordmeter.reader.scan import kept_rows
from wordmeter.reader.table import NoReadingsError, Table, chunk_rows, listed
from wordmeter.series import Batch
from wordmeter_worker.bulk.folder import ROW, Folder

ROW_ID = "wordmeter id"
DAY_FIRST = {"day/month/year": True, "month/day/year": False}
# Enough lists to tell their usual length.
JUDGED_LISTS = 100


class Piece(NamedTuple):
    """As much of the input as a worker reads at once."""

    rows: range
    meters: list[str] | None = None
    """Where each meter has a column, the ones to read."""


@dataclass(frozen=True)
class Job:
    """The input, with its columns' parts. It has none if each row holds a list."""

    folder: Folder
    options: ReadOptions
    columns: Columns | None

    @classmethod
    def of(cls, folder: Folder, options: ReadOptions) -> "Job":
        """Find the columns from the first rows, as the reader does in one file."""
        if folder.series_column:
            return cls(folder, options, None)
        names = list(folder.types)
        head = folder.read(range(min(len(folder), chunk_rows(len(names)))), names).drop(ROW)
        columns = find_columns(Table.of(head), options)
        for file in folder.files:
            lacking = [name for name in (*columns.ids, *columns.times, *columns.keep) if not file.has(name)]
            if lacking := lacking or ([] if any(map(file.has, columns.values)) else columns.values):
                raise InputError(f"{file.name} lacks the columns {listed(lacking)}. Add them, or move the file away.")
        return cls(folder, options, columns)

    @property
    def has_whole_rows(self) -> bool:
        """Whether each row is a series, which owes nothing to any other row."""
        return self.columns is None or (self.columns.layout == "series" and len(self.columns.values) > 1)

    def cut(self, cells: int) -> list[Piece]:
        """Return pieces of equal size, with about this many cells at most."""
        columns, n_rows = self.columns, len(self.folder)
        if columns and columns.layout == "meters":
            runs = _even_runs(len(columns.values), cells / n_rows)
            return [Piece(range(n_rows), columns.values[run.start : run.stop]) for run in runs]
        if columns:
            width = len(columns.needed())
        else:
            head = self.read(Piece(range(min(n_rows, JUDGED_LISTS))))
            width = max(1, sum(len(cells.explode()) for cells in head if cells.dtype.is_nested()) // len(head))
        return [Piece(rows) for rows in _even_runs(n_rows, cells / width)]

    def read(self, piece: Piece, names: list[str] | None = None) -> pl.DataFrame:
        """Return a piece's rows that `keep` lets through, with these columns or all that matter."""
        if self.columns is None:
            return self.folder.read(piece.rows, list(self.folder.types))
        keep = self.columns.keep
        names = replace(self.columns, values=piece.meters or self.columns.values).needed() if names is None else names
        frame = self.folder.read(piece.rows, list(dict.fromkeys([*names, *keep])), having=piece.meters or ())
        return frame.filter(kept_rows(frame, keep)) if keep else frame

    def series(self, frame: pl.DataFrame, like: Report | None = None) -> tuple[Batch, Report]:
        """Return the series in rows that hold whole meters. `like` says how a sample of all meters was read."""
        if frame.is_empty():
            raise NoReadingsError("No row matches `keep`.")
        if self.columns is None:
            return self._from_lists(frame)
        columns = replace(self.columns, values=[name for name in self.columns.values if name in frame], keep={})
        if self.has_whole_rows and not columns.ids:
            frame, columns.ids = frame.with_columns(self.folder.row_ids(frame[ROW]).alias(ROW_ID)), [ROW_ID]
        table = replace(
            Table.of(frame),
            row_name=lambda index: self.folder.row_name(frame[ROW][index]),
            preamble=[(like and like.file_unit) or self.folder.notes.get("unit", "")],
            is_part=like is not None,
        )
        batch, report = read_table(table, columns, _settled(self.options, like) if like else self.options)
        for name, fact in ("unit", "file_unit"), ("decimal mark", "decimal"):
            if like and None not in (found := {getattr(report, fact), getattr(like, fact)}) and len(found) > 1:
                raise InputError(
                    f"The meters near row {table.row_name(0)} have another {name} than the rest: "
                    f"{getattr(report, fact)!r}, not {getattr(like, fact)!r}. Give each kind a run of its own."
                )
        if batch.ids is None:
            batch = replace(batch, ids=self.folder.row_ids(frame[ROW].head(1)).to_numpy())
        return batch, report

    def _from_lists(self, frame: pl.DataFrame) -> tuple[Batch, Report]:
        others = set(frame.columns) - {self.folder.series_column}
        if not (self.options.id_column or any(words.says(words.ID, name) for name in others)):
            frame = frame.with_columns(id=self.folder.row_ids(frame[ROW]))
        try:
            return read_frame(frame.drop(ROW).to_arrow().replace_schema_metadata(self.folder.notes), self.options)
        except InputError as error:
            raise InputError(f"At or after row {self.folder.row_name(frame[ROW][0])}: {error}") from None


def _even_runs(count: int, longest: float) -> list[range]:
    n_runs = min(count, ceil(count / longest))
    return [range(*ends) for ends in pairwise(count * run // n_runs for run in range(n_runs + 1))]


def _settled(options: ReadOptions, like: Report) -> ReadOptions:
    """Return options that spell out what the reader concludes from a table as a whole."""
    if like.kind is None:
        return options
    concluded = {
        "dayfirst": DAY_FIRST.get(like.date_format or "", options.dayfirst),
        "stamp": options.stamp or like.stamp,
        "kind": like.kind,
        "step": like.step and spoken(like.step),
        "period": spoken(like.period) if like.period else WHOLE,
    }
    return options.model_copy(update=concluded)
