"""Data sets: a row in the database, and an Arrow file with a row per series."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import delete, select, update
from sqlalchemy.exc import IntegrityError

from wordmeter.errors import ConflictError, DamagedError, InputError, NotFoundError
from wordmeter.series import Batch
from wordmeter.series.arrow import from_table, to_table
from wordmeter.series.ids import by_meter, mention_of, without_meter
from wordmeter.store.database import ChangedError, Database, Page
from wordmeter.store.files import Files
from wordmeter.store.tables import DatasetRow

# A file is compressed in chunks of about this many readings, so that a page of series needs only one or two.
READINGS_PER_CHUNK = 2**20


class Datasets:
    """Stores batches of series. Only erasing a meter ever changes one."""

    def __init__(self, database: Database, files: Files) -> None:
        self._database, self._files = database, files

    def create(self, batch: Batch, name: str | None = None, id: str | None = None) -> DatasetRow:
        """Store a batch, whole or not at all."""
        table = to_table(batch)
        notes = {"unit": batch.unit, "timezone": batch.timezone, "step": batch.step}
        with self._files.draft("datasets", ".arrow") as file:
            row = DatasetRow(id=id, name=name, labelled=batch.labels is not None, **notes, **self._write(file, table))
            with self._database.begin() as session:
                self._files.keep(session, file)
                session.add(row)
        return row

    def get(self, id: str) -> DatasetRow:
        """Return a data set's row."""
        with self._database.begin() as session:
            if row := session.get(DatasetRow, id):
                return row
        raise no_dataset(id)

    def page(self, limit: int, cursor: str | None) -> Page[DatasetRow]:
        """List data sets, oldest first."""
        return self._database.page(select(DatasetRow), DatasetRow.id, limit, cursor)

    def load(self, id: str) -> Batch:
        """Return all of a data set's series."""
        with self._open(id) as (row, reader):
            if not row.n_series:
                raise InputError(f"Every series of data set {id} has been erased.")
            return from_table(reader.read_all())

    def load_nameless(self, id: str) -> Batch:
        """Return them without ids, so that a job's error cannot name a meter that is later erased."""
        return replace(by_meter(self.load(id)), ids=None)

    def series(self, id: str, limit: int, first: int) -> tuple[Batch | None, int]:
        """Return up to `limit` series from row `first` on, fewer if they are very long, and the number in all."""
        with self._open(id) as (row, reader):
            if first >= row.n_series:
                return None, row.n_series
            per_chunk = int(reader.schema.metadata[b"rows_per_chunk"])
            chunks = range(first // per_chunk, (min(first + limit, row.n_series) - 1) // per_chunk + 1)
            table = pa.Table.from_batches([reader.get_batch(chunk) for chunk in chunks[:2]])
        return from_table(table.slice(first % per_chunk, limit)), row.n_series

    def delete(self, id: str) -> None:
        """Delete a data set, unless a job still needs it. Models learned from it live on."""
        try:
            with self._database.begin() as session:
                file = session.scalar(delete(DatasetRow).filter_by(id=id).returning(DatasetRow.file))
                if not file:
                    raise no_dataset(id)
                self._files.discard(session, file)
        except IntegrityError:
            raise ConflictError(f"A job is using data set {id}. Wait for it to end, or cancel it.") from None
        self._files.sweep()

    def ids(self) -> Sequence[str]:
        """Return the id of every data set."""
        with self._database.begin() as session:
            return session.scalars(select(DatasetRow.id)).all()

    def erase(self, id: str, meter: str) -> int:
        """Remove a meter's series from a data set, and return how many there were. Sweep afterwards."""
        while True:
            with suppress(ChangedError):
                return self._erase(id, meter)

    def _erase(self, id: str, meter: str) -> int:
        with self._open(id, ("id", "group")) as (row, reader):
            if len(without_meter(reader.read_all(), meter)) == row.n_series:
                return 0
        with self._open(id) as (row, reader):
            table = reader.read_all()
        # A data set is often called after its file, and a file after its meter.
        name = row.name and mention_of(meter).sub("…", row.name)
        left = without_meter(table, meter)
        with self._files.draft("datasets", ".arrow") as file:
            counts = self._write(file, left)
            with self._database.begin() as session:
                swap = update(DatasetRow).filter_by(id=id, file=row.file).values(name=name, **counts)
                if not session.scalar(swap.returning(DatasetRow.id)):
                    raise ChangedError
                self._files.keep(session, file)
                self._files.discard(session, row.file)
        return len(table) - len(left)

    def _write(self, file: str, table: pa.Table) -> dict[str, Any]:
        """Write a table, and return what its row says about it."""
        n_readings = pc.sum(pc.list_value_length(table["values"])).as_py() or 0
        per_chunk = max(1, READINGS_PER_CHUNK * len(table) // max(n_readings, 1))
        table = table.replace_schema_metadata((table.schema.metadata or {}) | {b"rows_per_chunk": str(per_chunk)})
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        with self._files.write(file) as stream, pa.ipc.new_file(stream, table.schema, options=options) as writer:
            for first in range(0, len(table), per_chunk):
                writer.write_table(table.slice(first, per_chunk).combine_chunks())
        return {"file": file, "n_series": len(table), "n_readings": n_readings}

    @contextmanager
    def _open(self, id: str, columns: Sequence[str] = ()) -> Iterator[tuple[DatasetRow, pa.ipc.RecordBatchFileReader]]:
        with ExitStack() as stack:
            while True:
                row = self.get(id)
                try:
                    stream = stack.enter_context(self._files.read(row.file, f"data set {id}"))
                    break
                except DamagedError:
                    # An erasure may have replaced the file just now.
                    if self.get(id).file == row.file:
                        raise
            try:
                reader = pa.ipc.open_file(stream)
                if fields := [at for at, name in enumerate(reader.schema.names) if name in columns]:
                    reader = pa.ipc.open_file(stream, options=pa.ipc.IpcReadOptions(included_fields=fields))
                yield row, reader
            except pa.ArrowInvalid:
                raise DamagedError(f"The file of data set {id} is damaged. Restore it, or delete the set.") from None


def no_dataset(id: str) -> NotFoundError:
    """Return the error for a data set that does not exist."""
    return NotFoundError(f"There is no data set {id}. GET /v1/datasets lists them.")
