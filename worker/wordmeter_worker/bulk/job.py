"""What every worker knows of a run: the input, how it is cut into pieces, and how rows become series."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from wordmeter.errors import InputError
from wordmeter.reader import vocabulary as words
from wordmeter.reader.cells import listed
from wordmeter.reader.columns import Columns, find_columns
from wordmeter.reader.numbers import Numbers, refuse_marks
from wordmeter.reader.options import WHOLE, ReadOptions, spoken
from wordmeter.reader.read import read_frame, read_table
from wordmeter.reader.report import Report
from wordmeter.reader.scan import kept_rows
from wordmeter.reader.table import NoReadingsError, Table, chunk_rows
from wordmeter.series import Batch
from wordmeter_worker.bulk.folder import ROW, Folder, even_runs
from wordmeter_worker.bulk.shortcut import Named, Trials, read_days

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
    trials: Trials = field(default_factory=dict)

    @classmethod
    def of(cls, folder: Folder, options: ReadOptions) -> "Job":
        """Find the columns from the first rows, as the reader does in one file."""
        if folder.series_column:
            return cls(folder, options, None)
        names = list(folder.types)
        head = folder.read(range(min(len(folder), chunk_rows(len(names)))), names).drop(ROW)
        columns = find_columns(Table.of(head), options)
        folder.value_columns = set(columns.values)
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
        """Return pieces of about this many cells."""
        columns, n_rows = self.columns, len(self.folder)
        if columns and columns.layout == "meters":
            runs = even_runs(len(columns.values), cells / n_rows)
            return [Piece(range(n_rows), columns.values[run.start : run.stop]) for run in runs]
        if columns:
            width = len(columns.needed())
        else:
            head = self.read(Piece(range(min(n_rows, JUDGED_LISTS))))
            width = max(1, sum(len(cells.explode()) for cells in head if cells.dtype.is_nested()) // len(head))
        return [Piece(rows) for rows in self.folder.cut(cells / width)]

    def read(self, piece: Piece, names: list[str] | None = None) -> pl.DataFrame:
        """Return a piece's rows that `keep` lets through, with these columns or all that matter."""
        if self.columns is None:
            return self.folder.read(piece.rows, list(self.folder.types))
        keep = self.columns.keep
        names = replace(self.columns, values=piece.meters or self.columns.values).needed() if names is None else names
        frame = self.folder.read(piece.rows, list(dict.fromkeys([*names, *keep])), having=piece.meters or ())
        return frame.filter(kept_rows(frame, keep)) if keep else frame

    def settle(self, sample: pl.DataFrame) -> Report:
        """Return how a sample of the meters is read, which then holds for every part."""
        # A step that the user gives stands, since a sample may hold more than its share of coarser meters.
        read = partial(self._from_table, sample, is_part=bool(self.options.step))
        batch, report = read(self.options)
        if self.options.dayfirst is None and DAY_FIRST.get(report.date_format or ""):
            with suppress(InputError):
                turned, _ = read(self.options.model_copy(update={"dayfirst": False}))
                # Dates such as 01/01/2024 say nothing about the others, so each part has to tell for itself.
                if np.array_equal(batch.clock_times(), turned.clock_times()):
                    report.date_format = None
        return report

    def series(self, frame: pl.DataFrame, like: Report | None) -> tuple[Named, Report]:
        """Return the series in rows that hold whole meters, read as the sample was if there is one."""
        if frame.is_empty():
            raise NoReadingsError("No row matches `keep`.")
        if self.columns is None or like is None:
            batch, report = self._from_table(frame, self.options) if self.columns else self._from_lists(frame)
            return [(batch.ids, batch)], report
        options = _settled(self.options, like)
        read = partial(self._from_table, options=options, unit=like.file_unit, is_part=True)
        if like.kind == "energy" and not options.missing:
            batches, report = read_days(frame, self.columns, read, self.trials)
        else:
            batch, report = read(frame)
            batches = [(batch.ids, batch)]
        self._refuse_unlike(report, like, near=self.folder.row_name(frame[ROW][0]))
        if not options.missing:
            numbers = Numbers([], None)
            numbers.mark = report.decimal
            refuse_marks([numbers(cells) for cells in frame if cells.name in self.columns.values], [])
        return batches, report

    def _refuse_unlike(self, own: Report, usual: Report, near: str) -> None:
        """Refuse a part that the reader takes otherwise than the sample. One of them would get wrong answers."""
        for fact in ("kind", "stamp", "file_unit", "decimal"):
            here, elsewhere = getattr(own, fact), getattr(usual, fact)
            if not (here and elsewhere) or here == elsewhere or getattr(self.options, fact, None):
                continue
            if fact in ("kind", "stamp"):
                raise InputError(
                    f"The readings near row {near} look like `{fact}={here}`, and others like `{fact}={elsewhere}`. "
                    "Pass the one that holds for all, or give each a run of its own."
                )
            raise InputError(
                f"The values near row {near} are written with {here!r}, and the rest with {elsewhere!r}. "
                "Use one unit and one decimal mark, or give each a run of its own."
            )

    def _from_table(
        self, frame: pl.DataFrame, options: ReadOptions, unit: str | None = None, *, is_part: bool = False
    ) -> tuple[Batch, Report]:
        assert self.columns
        columns = replace(self.columns, values=[name for name in self.columns.values if name in frame], keep={})
        if columns.layout == "series" and not columns.ids:
            # A series down a column is named after its first row.
            ids = self.folder.row_ids(frame[ROW]) if self.has_whole_rows else self.folder.row_ids(frame[ROW][:1])[0]
            frame, columns.ids = frame.with_columns(pl.lit(ids).alias(ROW_ID)), [ROW_ID]
        table = replace(
            Table.of(frame),
            row_name=lambda index: self.folder.row_name(frame[ROW][index]),
            preamble=[unit or self.folder.notes.get("unit", "")],
            is_part=is_part,
        )
        return read_table(table, columns, options)

    def _from_lists(self, frame: pl.DataFrame) -> tuple[Batch, Report]:
        others = set(frame.columns) - {self.folder.series_column}
        if not (self.options.id_column or any(words.says(words.ID, name) for name in others)):
            frame = frame.with_columns(id=self.folder.row_ids(frame[ROW]))
        try:
            return read_frame(frame.drop(ROW).to_arrow().replace_schema_metadata(self.folder.notes), self.options)
        except InputError as error:
            raise InputError(f"At or after row {self.folder.row_name(frame[ROW][0])}: {error}") from None


def _settled(options: ReadOptions, like: Report) -> ReadOptions:
    """Return options that spell out what a part may be too small to show. It can tell its own kind and stamp."""
    if like.kind is None:
        return options
    concluded = {
        "dayfirst": DAY_FIRST.get(like.date_format or "", options.dayfirst),
        "step": like.step and spoken(like.step),
        "period": spoken(like.period) if like.period else WHOLE,
    }
    return options.model_copy(update=concluded)
