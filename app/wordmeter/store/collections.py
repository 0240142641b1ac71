"""Collections: a row in the database, and Parquet files for each batch of series that was added.

A part is never changed, only replaced. Whoever replaces parts names the ones that they read, and gets `ChangedError`
if those have gone, to start again. So an addition cannot bring back a meter that was erased meanwhile.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from sqlalchemy import Delete, Update, bindparam, delete, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from wordmeter.errors import DamagedError, NotFoundError
from wordmeter.series.ids import without_meter
from wordmeter.store.database import ChangedError, Database, Page
from wordmeter.store.files import Files
from wordmeter.store.jobs import Lease
from wordmeter.store.tables import CollectionRow, DatasetRow, PartRow

# Correcting or erasing a day rewrites its part.
ROWS_PER_PART = 2**17
ENCODINGS = {"id": "DELTA_BYTE_ARRAY", "number": "DELTA_BINARY_PACKED"}
DICTIONARIES = ["group", "meter", "date", "word", "values.list.element"]
# Every question runs this, and building it costs more than running it.
FILES = select(PartRow.file).filter_by(collection=bindparam("id")).order_by(PartRow.file)


class Collections:
    """Stores tables with the columns of `analysis.rows`."""

    def __init__(self, database: Database, files: Files) -> None:
        self._database, self._files = database, files

    def get(self, id: str) -> CollectionRow:
        """Return a collection's row, with its parts."""
        with self._database.begin() as session:
            if row := session.get(CollectionRow, id):
                return row
        raise NotFoundError(f"There is no collection {id}. GET /v1/collections lists them.")

    def files(self, id: str) -> list[str]:
        """Return a collection's files, which change whenever its series do."""
        with self._database.engine.connect() as connection:
            files = connection.scalars(FILES, {"id": id}).all()
        return list(files) or [part.file for part in self.get(id).parts]

    def page(self, limit: int, cursor: str | None) -> Page[CollectionRow]:
        """List collections, oldest first."""
        return self._database.page(select(CollectionRow), CollectionRow.id, limit, cursor)

    def read(self, parts: Iterable[PartRow]) -> pa.Table:
        """Return the series of some parts, or raise `ChangedError`."""
        return pa.concat_tables(map(self._read, parts))

    def holding(self, row: CollectionRow, keys: pa.Table) -> dict[str, pa.Table]:
        """Return the parts, by file, in which a series could be one of those whose id, meter and date are given."""

        known = {name: keys[name].unique() for name in keys.column_names}

        def repeats(part: PartRow) -> bool:
            # Dates are the cheapest to read, and those of new days are in no part.
            is_same_date = pc.is_in(self._read(part, ["date"])["date"], known["date"])
            if not pc.any(is_same_date).as_py():
                return False
            own = self._read(part, ["id", "meter"]).filter(is_same_date)
            return any(pc.any(pc.is_in(own[name], known[name], skip_nulls=True)).as_py() for name in own.column_names)

        return {part.file: self._read(part) for part in row.parts if repeats(part)}

    def add(
        self,
        row: CollectionRow,
        dataset: DatasetRow,
        tables: Sequence[pa.Table],
        replacing: Collection[str],
        lease: Lease,
    ) -> None:
        """Store what a job made of a data set, and end the job. `row` is new, or as it was when the job read it."""
        n_before = sum(part.n_series for part in row.parts if part.file in replacing)
        n_replaced = n_before + dataset.n_series - sum(map(len, tables))
        with ExitStack() as drafts:
            pieces = (own.slice(at, ROWS_PER_PART) for own in tables for at in range(0, len(own), ROWS_PER_PART))
            parts = [self._write(drafts, row.id, piece) for piece in pieces]
            with self._database.begin() as session:
                _require(session, update(DatasetRow).filter_by(id=dataset.id, file=dataset.file).values(id=dataset.id))
                if not row.n_added:
                    session.add(CollectionRow(id=row.id, model=row.model, version=row.version, readings=row.readings))
                    try:
                        session.flush()
                    except IntegrityError:
                        raise NotFoundError(f"{row.ref} was deleted while the job ran.") from None
                as_read = update(CollectionRow).filter_by(id=row.id, n_added=row.n_added or 0)
                _require(session, as_read.values(n_added=CollectionRow.n_added + dataset.n_series))
                self._replace(session, replacing, parts)
                n_series = session.scalar(select(func.sum(PartRow.n_series)).filter_by(collection=row.id)) or 0
                facts = {
                    "model": row.model,
                    "version": row.version,
                    "readings": row.readings,
                    "n_series": int(n_series),
                }
                lease.succeed(session, {"collection": row.id, **facts, "n_replaced": n_replaced})
        self._files.sweep()

    def delete(self, id: str) -> None:
        """Delete a collection with its files."""
        with self._database.begin() as session:
            if not self._lock(session, id):
                self.get(id)
            self._replace(session, session.scalars(select(PartRow.file).filter_by(collection=id)).all(), [])
            session.execute(delete(CollectionRow).filter_by(id=id))
        self._files.sweep()

    def ids(self) -> Sequence[str]:
        """Return the id of every collection."""
        with self._database.begin() as session:
            return session.scalars(select(CollectionRow.id)).all()

    def erase(self, id: str, meter: str) -> int:
        """Remove a meter's series from a collection, and return how many there were. Sweep afterwards."""
        erased, clean = 0, set[str]()
        while parts := [part for part in self.get(id).parts if part.file not in clean]:
            for part in parts:
                with suppress(ChangedError), ExitStack() as drafts:
                    if len(without_meter(self._read(part, ["id", "group"]), meter)) == part.n_series:
                        clean.add(part.file)
                        continue
                    rest = self._write(drafts, id, without_meter(self._read(part), meter))
                    with self._database.begin() as session:
                        self._lock(session, id)
                        self._replace(session, [part.file], [rest])
                    erased += part.n_series - rest.n_series
        return erased

    def _lock(self, session: Session, id: str) -> bool:
        touch = update(CollectionRow).filter_by(id=id).values(n_added=CollectionRow.n_added)
        return session.scalar(touch.returning(CollectionRow.id)) is not None

    def _replace(self, session: Session, files: Iterable[str], parts: Iterable[PartRow]) -> None:
        for file in files:
            _require(session, delete(PartRow).filter_by(file=file))
            self._files.discard(session, file)
        for part in parts:
            self._files.keep(session, part.file)
            session.add(part)

    def _write(self, drafts: ExitStack, id: str, table: pa.Table) -> PartRow:
        file, written = drafts.enter_context(self._files.draft("collections", ".parquet")), list[pq.FileMetaData]()
        options = {"use_dictionary": DICTIONARIES, "column_encoding": ENCODINGS, "write_statistics": False}
        with self._files.write(file) as stream:
            pq.write_table(table, stream, compression="zstd", metadata_collector=written, **options)
        sizes = dict.fromkeys(("word", "values", "names"), 0)
        for group in written[0].to_dict()["row_groups"]:
            for column in group["columns"]:
                name = column["path_in_schema"].partition(".")[0]
                sizes[name if name in sizes else "names"] += column["total_compressed_size"]
        return PartRow(file=file, collection=id, n_series=len(table), sizes=sizes)

    def _read(self, part: PartRow, columns: list[str] | None = None) -> pa.Table:
        owner = f"collection {part.collection}"
        try:
            with self._files.read(part.file, owner) as stream:
                return pq.ParquetFile(stream).read(columns)
        except pa.ArrowInvalid:
            raise DamagedError(f"A file of {owner} is damaged. Restore it, or delete the collection.") from None
        except DamagedError:
            if part.file in {own.file for own in self.get(part.collection).parts}:
                raise
            raise ChangedError from None


def _require(session: Session, change: Update | Delete) -> None:
    if not session.connection().execute(change).rowcount:
        raise ChangedError
