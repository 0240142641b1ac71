"""One pass over a table that keeps only numbers: a code for each text cell, and the values."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wordmeter.errors import InputError
from wordmeter.kernels import Floats
from wordmeter.reader import vocabulary as words
from wordmeter.reader.cells import joined, listed, tidy
from wordmeter.reader.codes import Coder
from wordmeter.reader.columns import Columns
from wordmeter.reader.dates import JOINT
from wordmeter.reader.numbers import LARGEST, UNREADABLE, Numbers, refuse_marks, unreadable
from wordmeter.reader.options import ReadOptions, Unit
from wordmeter.reader.report import Report
from wordmeter.reader.table import NoReadingsError, Table

ID_JOINT = "-"


class Scan:
    """The rows that `keep` lets through, with the options that they are read by and the report so far."""

    def __init__(self, table: Table, columns: Columns, options: ReadOptions, report: Report) -> None:
        self.table, self.columns, self.options, self.report = table, columns, options, report
        self.numbers = Numbers(options.missing, report.separator)
        tags = {"label": columns.label, "group": columns.group}
        parts = {"id": columns.ids, "time": columns.times} | {part: [name] for part, name in tags.items() if name}
        self.coded = {part: Coder() for part, names in parts.items() if names}
        self._values, self._kept, self._partial = bytearray(), bytearray(), bytearray()
        self._seen: dict[str, set[str]] = {name: set() for name in (columns.unit, *columns.flows) if name}
        self._both_filled = False
        for whole in _read_ahead(table.chunks(columns.needed())):
            chunk = self._filter(whole)
            report.rows += len(whole)
            report.rows_filtered += len(whole) - len(chunk)
            if chunk.is_empty():
                continue
            for part, coder in self.coded.items():
                coder.add(joined(chunk, parts[part], JOINT if part == "time" else ID_JOINT))
            for name, seen in self._seen.items():
                seen.update(tidy(chunk[name].unique()).drop_nulls().head(100))
            self._values += self._read_values(chunk).data
        report.decimal = self.numbers.mark
        if not self._values:
            kept = {name: table.sample(name).unique().sort().to_list() for name in columns.keep if name in table.names}
            found = "; ".join(f"{name!r:.60} has {listed(cells)}" for name, cells in kept.items())
            raise NoReadingsError(f"No row matches `keep`. {found}".strip())
        self._refuse_mixed_flows()
        if not table.is_part:
            refuse_marks([np.frombuffer(self._values)], options.missing)

    def take_values(self) -> Floats:
        """Hand over the values: one for each row, or in a wide table, each row's in turn."""
        buffer, self._values = self._values, bytearray()
        values = np.frombuffer(buffer)
        # Registers or phases are all read at once, so a sum that lacks one is a gap. Tariffs take turns.
        if self._both_filled:
            values[np.frombuffer(self._partial, bool)] = np.nan
        return values

    def units(self) -> set[Unit]:
        """Return the units that the rows name."""
        cells = self._seen.get(self.columns.unit or "", set()) - {self.columns.unit}
        if len(set(map(words.unit_in, cells))) > 1:
            raise InputError(
                f"The rows are in several units: {listed(sorted(cells))}. "
                f"Choose one, as in `keep={self.columns.unit}={min(cells):.40}`."
            )
        return words.units_in(cells) | self.numbers.units

    def row(self, kept: int) -> tuple[str, dict[str, str]]:
        """Return the name and the cells of one of the rows that were kept."""
        index = int(np.flatnonzero(np.frombuffer(self._kept, bool))[kept]) if self._kept else int(kept)
        return self.table.row_name(index), next(self.table.rows([index]))

    def unreadable(self, kept: int) -> InputError:
        """Return the error for a row with a value that is not a number."""
        number, cells = self.row(kept)
        texts = [cells[name] for name in self.columns.values]
        return unreadable(number, texts[int(np.argmax(abs(self.numbers(pl.Series(texts))) > LARGEST))])

    def _filter(self, chunk: pl.DataFrame) -> pl.DataFrame:
        if not self.columns.keep:
            return chunk
        kept = kept_rows(chunk, self.columns.keep)
        self._kept += kept.data
        return chunk.filter(kept)

    def _read_values(self, chunk: pl.DataFrame) -> Floats:
        cells = [chunk[name] for name in self.columns.values]
        if len(cells) == 1:
            return self.numbers(cells[0])
        if all(column.dtype == pl.String for column in cells):
            values = self.numbers(pl.concat(cells, rechunk=True)).reshape(len(cells), -1)
        else:
            values = np.array([self.numbers(column) for column in cells])
        if self.columns.layout != "long":
            return values.T.ravel()
        filled = (~np.isnan(values)).sum(axis=0)
        broken = (abs(values) > LARGEST).any(axis=0)
        self._both_filled |= bool((filled[~broken] > 1).any())
        self._partial += ((filled < len(cells)) & ~broken).data
        total = np.nansum(np.where(broken, 0, values), axis=0)
        return np.where(broken, UNREADABLE, np.where(filled, total, np.nan))

    def _refuse_mixed_flows(self) -> None:
        for name in self.columns.flows:
            exports = {cell for cell in self._seen[name] if words.says(words.EXPORT, cell)}
            imports = {cell for cell in self._seen[name] - exports if words.says(words.IMPORT, cell)}
            if imports and exports:
                rules = [f"`keep={name:.60}={cell:.60}`" for cell in sorted(imports)[:3]]
                raise InputError(
                    f"The column {name!r:.60} mixes import and export: {listed(sorted(imports | exports))}. "
                    f"Choose the rows, as in {' and '.join(rules)}."
                )


def kept_rows(chunk: pl.DataFrame, keep: dict[str, list[str]]) -> NDArray[np.bool_]:
    """Return which rows hold one of the wanted cells in each of these columns."""
    kept = np.ones(len(chunk), bool)
    for name, wanted in keep.items():
        distinct = chunk[name].unique()
        matching = distinct.filter(_folded(distinct).is_in(_folded(pl.Series(wanted)).to_list()))
        kept &= chunk[name].is_in(matching.implode(), nulls_equal=True).to_numpy()
    return kept


def _read_ahead(chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Yield each chunk while another thread parses the next."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = pool.submit(next, chunks, None)
            yield chunk


def _folded(cells: pl.Series) -> pl.Series:
    return tidy(cells).str.to_lowercase().str.strip_suffix(".0").fill_null("")
