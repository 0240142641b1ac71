"""Text with separators as a table of text cells, parsed by Polars a block at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from wordmeter.errors import InputError, TooLargeError
from wordmeter.reader.cells import tidy
from wordmeter.reader.dialect import SPACES, Dialect
from wordmeter.reader.numbers import NUMBER
from wordmeter.reader.source import MAX_LINE_BYTES, Source
from wordmeter.reader.table import BLOCK, Table, distinct_names

SPILL = "spill"
# Parsing makes a cell for each column of each line, however short the line. In a wide table that needs a bound.
WIDE, MAX_CELLS_PER_BYTE, CELLS_FLOOR = 16, 2, 200_000


def delimited_table(source: Source, dialect: Dialect) -> Table:
    """Return the table below the header."""
    header = dialect.header or [str(at + 1) for at in range(max(len(row) for row in dialect.rows))]
    names = distinct_names(header)
    return Table(
        names,
        _Parser(source, dialect, names).chunks,
        row_name=lambda index: str(dialect.first_line + 1 + index),
        named=dialect.header is not None,
        preamble=dialect.preamble,
        has_blocks=dialect.header is not None and BLOCK not in names,
    )


@dataclass
class _Parser:
    source: Source
    dialect: Dialect
    names: list[str]

    @property
    def separator(self) -> str:
        return "\t" if self.dialect.separator == SPACES else self.dialect.separator

    def chunks(self, wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        keys = {name: str(at) for at, name in enumerate(self.names)}
        counts_blocks = BLOCK in wanted and BLOCK not in keys
        parsed = self.names if counts_blocks else wanted
        line, block = self.dialect.first_line + 1, 1
        for run, quoted in self._runs():
            frame = self._parse(run, [*(keys[name] for name in parsed), SPILL], line, quoted=quoted)
            self._refuse_spill(frame, line)
            columns = {name: frame[keys[name]] for name in parsed}
            if counts_blocks:
                columns[BLOCK] = self._is_header(frame).cum_sum() + block
                block = columns[BLOCK][-1]
            yield pl.DataFrame({name: columns[name] for name in wanted})
            line += len(frame)

    def _runs(self) -> Iterator[tuple[bytes, bool]]:
        """Yield runs of whole rows, and whether each has quoted cells, which may hold line ends."""
        held, opening, width = b"", self.separator.encode() + b'"', len(self.names)
        for lines in self.source.runs_of_lines(self.dialect.first_line):
            run = held + lines
            if self.dialect.separator == SPACES:
                run = b"\n".join(b"\t".join(line.split()) for line in run.split(b"\n"))
            if b'"' in run and opening[:1] + b' "' in run:
                run = re.sub(re.escape(opening[:1]) + b' +"', opening, run)
            quoted = b'"' in run and (run.startswith(b'"') or opening in run or b'\n"' in run)
            held = run if quoted and run.count(b'"') % 2 else b""
            if len(held) > MAX_LINE_BYTES:
                break
            if not held:
                if width > WIDE and run.count(b"\n") * width > CELLS_FLOOR + MAX_CELLS_PER_BYTE * len(run):
                    raise TooLargeError(f"The header has {width:,} columns, but most rows have hardly any cells.")
                yield run, quoted
        if held:
            raise InputError("A cell opens a quote that is never closed. Close it, or remove it.")

    def _parse(self, run: bytes, keys: list[str], line: int, *, quoted: bool) -> pl.DataFrame:
        schema = dict.fromkeys([*map(str, range(len(self.names))), SPILL], pl.String)
        # A header of our own fixes the width, and keeps Polars from taking the bytes for a packed file.
        header = self.separator.join(schema).encode() + b"\n"
        try:
            rows = pl.scan_csv(
                header + run,
                schema=schema,
                separator=self.separator,
                quote_char='"' if quoted else None,
                # The lossy way gives the same for plain ASCII, but takes a third longer.
                encoding="utf8" if run.isascii() else "utf8-lossy",
                truncate_ragged_lines=True,
            )
            return rows.select(keys).collect()
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"A cell at or after row {line} has text outside its quotes. Quote the whole cell, or none of it."
            ) from error

    def _refuse_spill(self, frame: pl.DataFrame, line: int) -> None:
        """Refuse a row of readings with more cells than the header: its cells may be in the wrong columns."""
        if frame[SPILL].null_count() == len(frame):
            return
        numeric = [tidy(column).str.contains(f"(?i)^(?:{NUMBER.pattern})$") for column in frame]
        faulty = tidy(frame[SPILL]).is_not_null() & pl.select(pl.any_horizontal(numeric)).to_series()
        for row in faulty.arg_true().head(1):
            raise InputError(
                f"Row {line + row} has more cells than the {len(self.names)} columns of the table. "
                "Name every column, and quote any cell that holds the separator, such as a decimal comma."
            )

    def _is_header(self, frame: pl.DataFrame) -> pl.Series:
        cells = enumerate(self.dialect.header or [])
        alike = [tidy(frame[str(at)]).eq_missing(cell) for at, cell in cells if cell]
        return pl.select(pl.all_horizontal(alike[:2])).to_series()
