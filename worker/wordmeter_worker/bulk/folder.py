"""A folder of Parquet files as one table: the rows of every file, in the order of their paths."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import ceil
from pathlib import Path
from urllib.parse import unquote

import polars as pl
import pyarrow.parquet as pq

from wordmeter.errors import InputError
from wordmeter.reader.cells import as_text
from wordmeter.reader.columnar import PARQUET, series_column, stored_names
from wordmeter.reader.read import DAMAGE
from wordmeter.series.arrow import NOTES
from wordmeter_worker.bulk.output import MARK

ROW = "wordmeter row"
"""The column with each row's number in the whole folder."""
FILE = "file"
"""As an id column that no file has, it names each meter after its file."""
SUFFIXES = (".parquet", ".parq", ".pq")
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# A run of rows may be this much shorter than asked, or longer. A few rows alone would not show their step.
SHORTEST_SHARE = 1 / 3


@dataclass(frozen=True)
class File:
    """One file, as it was when the run began."""

    name: str
    """Its path within the folder."""
    state: tuple[int, int]
    """Its size, and when it was last changed."""
    rows: range
    groups: list[int]
    """The number of rows in each of its row groups."""
    stored: dict[str, str]
    """Its columns' own names, by the names that the reader gives them."""
    implied: dict[str, str | None]
    """The columns that its path gives it, as `day=2024-01-31/` does."""

    def has(self, column: str) -> bool:
        """Return whether the file or its path holds a column."""
        return column in self.stored or column in self.implied


class Folder:
    """Lists the files, and reads any run of their rows."""

    def __init__(self, path: Path, *, by_file: bool) -> None:
        self.root = path if path.is_dir() else path.parent
        self.files: list[File] = []
        self.skipped: list[str] = []
        self.types: defaultdict[str, set[pl.DataType]] = defaultdict(set)
        self.notes: dict[str, str] = {}
        """The unit, zone and step in the files' metadata."""
        self.series_column: str | None = None
        self.value_columns: set[str] = set()
        """Once they are known, the columns that a float serves for. It would round a long id."""
        schemas: dict[bytes, dict[str, str]] = {}
        for found in _walk(path) if path.is_dir() else [path]:
            name = found.relative_to(self.root).as_posix()
            with _blamed(name):
                if found == path or _is_parquet(found):
                    self._add(name, schemas, by_file)
                else:
                    self.skipped.append(name)
        if not self.files:
            raise InputError(f"{path} holds no Parquet file with rows. Convert other formats to Parquet first.")

    def __len__(self) -> int:
        return self.files[-1].rows.stop if self.files else 0

    def _add(self, name: str, schemas: dict[bytes, dict[str, str]], by_file: bool) -> None:
        state = _state(self.root / name)
        with pq.ParquetFile(self.root / name) as parquet:
            schema = parquet.schema_arrow
            groups = [parquet.metadata.row_group(at).num_rows for at in range(parquet.num_row_groups)]
        rows = range(len(self), len(self) + sum(groups))
        metadata = schema.metadata or {}
        if not rows or MARK.encode() in metadata:
            return
        notes = {note: metadata[note.encode()].decode() for note in NOTES if note.encode() in metadata}
        if self.files and (notes, series_column(schema)) != (self.notes, self.series_column):
            raise InputError(f"Its layout, or the unit, zone or step in its metadata, is not {self.files[0].name}'s.")
        self.notes, self.series_column = notes, series_column(schema)
        # Thousands of files mostly share one schema, which is looked at once.
        if (key := schema.remove_metadata().serialize().to_pybytes()) not in schemas:
            schemas[key], types = stored_names(schema), pl.read_parquet_schema(self.root / name)
            for column, stored in schemas[key].items():
                self.types[column].add(types[stored])
        implied = {} if self.series_column else _partition(name)
        if by_file:
            implied = {FILE: name.removesuffix(Path(name).suffix)} | implied
        implied = {column: cell for column, cell in implied.items() if column not in schemas[key]}
        for column in implied:
            self.types[column].add(pl.String())
        self.files.append(File(name, state, rows, groups, schemas[key], implied))

    def cut(self, longest: float) -> list[range]:
        """Return runs of about this many rows. They end with a row group where they can, which saves decoding."""
        sizes = [len(run) for file in self.files for size in file.groups for run in even_runs(size, longest)]
        cuts = [0]
        for edge, following in pairwise(accumulate(sizes)):
            if following - cuts[-1] > longest and min(edge - cuts[-1], len(self) - edge) >= SHORTEST_SHARE * longest:
                cuts.append(edge)
        return [range(*ends) for ends in pairwise([*cuts, len(self)])]

    def read(self, rows: range, columns: Sequence[str], *, having: Collection[str] = ()) -> pl.DataFrame:
        """Return these columns of some rows, and `ROW`. With `having`, only from files that hold one of those."""
        files = self.files[self._index(rows.start) : self._index(rows.stop - 1) + 1]
        frames = [self._read(file, rows, columns) for file in files if not having or any(map(file.has, having))]
        whole = pl.concat(
            [pl.DataFrame(schema={column: self._type(column) for column in columns}), *frames], how="diagonal"
        )
        return whole.rechunk() if len(frames) > 1 else whole

    def _read(self, file: File, rows: range, columns: Sequence[str]) -> pl.DataFrame:
        path, first, stop = self.root / file.name, max(rows.start, file.rows.start), min(rows.stop, file.rows.stop)
        with _blamed(file.name):
            if _state(path) != file.state:
                raise InputError("It has changed since the run began. Start again when it is complete.")
            scan = pl.scan_parquet(path, glob=False, hive_partitioning=False).slice(
                first - file.rows.start, stop - first
            )
            wanted = [pl.nth(at).alias(column) for at, column in enumerate(file.stored) if column in columns]
            cells = [self._in_common_type(cells) for cells in scan.select(wanted).collect()]
        implied = {column: pl.lit(cell, pl.String) for column, cell in file.implied.items() if column in columns}
        return pl.DataFrame([*cells, pl.int_range(first, stop, eager=True).alias(ROW)]).with_columns(**implied)

    def _type(self, column: str) -> pl.DataType:
        """Return a type that loses nothing of the column in any file. Text is read by the same rules as CSV."""
        types = self.types[column] - {pl.Null()}
        if len(types) == 1 and not isinstance(only := next(iter(types)), pl.Categorical | pl.Enum):
            return only
        if column in self.value_columns and all(kind.is_numeric() for kind in types):
            return pl.Float64()
        return pl.List(pl.Float64) if column == self.series_column else pl.String()

    def _in_common_type(self, cells: pl.Series) -> pl.Series:
        if cells.dtype == (wanted := self._type(cells.name)):
            return cells
        return as_text(cells) if wanted == pl.String else cells.cast(wanted)

    def _index(self, row: int) -> int:
        return bisect_right(self.files, row, key=lambda file: file.rows.start) - 1

    def row_name(self, row: int) -> str:
        """Return what a message calls a row, after the word "Row"."""
        file = self.files[self._index(row)]
        return f"{row - file.rows.start + 1} of {file.name}"

    def row_ids(self, rows: pl.Series) -> pl.Series:
        """Return `<file>:<row>` for each row, which serves as the id of a series that has none."""
        starts = pl.Series([file.rows.start for file in self.files])
        which = starts.search_sorted(rows, side="right") - 1
        names = pl.Series([f"{file.name}:" for file in self.files])
        return names.gather(which) + (rows - starts.gather(which) + 1).cast(pl.String)


def even_runs(count: int, longest: float) -> list[range]:
    """Return the fewest runs of equal length that cover so many things."""
    n_runs = min(count, ceil(count / longest))
    return [range(count * run // n_runs, count * (run + 1) // n_runs) for run in range(n_runs)]


def _walk(folder: Path) -> Iterator[Path]:
    """Yield the files in natural order, so that `month=9` comes before `month=10`. Hidden ones are left out."""

    def natural(path: Path) -> list[int | str]:
        return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", path.name))]

    with _blamed(str(folder)):
        paths = sorted(sorted(folder.iterdir()), key=natural)
    for path in paths:
        if not path.name.startswith((".", "_")):
            yield from _walk(path) if path.is_dir() else [path]


def _is_parquet(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES or not path.is_file():
        return path.suffix.lower() in SUFFIXES
    with path.open("rb") as file:
        return file.read(len(PARQUET)) == PARQUET


def _state(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _partition(name: str) -> dict[str, str | None]:
    pairs = [folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder[1:]]
    return {unquote(column): None if cell == HIVE_NULL else unquote(cell) for column, cell in pairs}


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    """Name the file in any error that comes of reading it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except DAMAGE as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{name} cannot be opened: {os.strerror(error.errno)}.") from None
        raise InputError(f"{name} is not Parquet, or is damaged or cut short. Replace it, or move it away.") from None
