"""Files in a folder or on S3, kept in step with the rows that refer to them.

A file is listed as loose before its first byte is written, and again in the transaction that drops its row.
Whatever process dies when, the sweeper finds every file that no row refers to.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import fsspec
from fsspec.implementations.local import LocalFileSystem
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from wordmeter.errors import DamagedError, StorageError
from wordmeter.settings import Settings
from wordmeter.store.database import Database
from wordmeter.store.tables import LooseFileRow, new_id

log = logging.getLogger("wordmeter")

# Writing the largest data set to slow storage takes minutes, so a writer gets this many leases.
LEASES_TO_WRITE = 60


class Files:
    """Writes each file once, under a new name, and removes it when its row goes."""

    def __init__(self, database: Database, settings: Settings) -> None:
        url = settings.storage_url.get_secret_value() if settings.storage_url else str(settings.embedded("files"))
        self._system, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._database, self._time_to_write = database, LEASES_TO_WRITE * settings.lease_seconds

    @contextmanager
    def draft(self, folder: str, suffix: str) -> Iterator[str]:
        """Reserve a name. Write it, then `keep` it along with its row. On an error it is removed."""
        file = f"{folder}/{new_id()}{suffix}"
        with self._database.begin() as session:
            session.add(LooseFileRow(file=file, due=self._database.now + self._time_to_write))
        try:
            yield file
        except Exception:
            # If the error came after the commit that kept the file, it is no longer listed, and stays.
            with self._database.begin() as session:
                session.execute(update(LooseFileRow).filter_by(file=file).values(due=0))
            self.sweep()
            raise

    @contextmanager
    def write(self, file: str) -> Iterator[IO[bytes]]:
        """Open a draft for writing. Its bytes are durable once the block ends."""
        local = isinstance(self._system, LocalFileSystem)
        try:
            with _as_storage_error("written"):
                if local:
                    Path(self._path(file)).parent.mkdir(parents=True, exist_ok=True)
                with self._system.open(self._path(file), "wb") as stream:
                    yield stream
                    if local:
                        stream.flush()
                        os.fsync(stream.fileno())
        except StorageError:
            # If this file has filled the disk, the database may not be able to record its failure until it is gone.
            with suppress(StorageError):
                self._remove(file)
            raise

    @contextmanager
    def read(self, file: str, owner: str) -> Iterator[IO[bytes]]:
        """Open a file for reading. `owner` names it in an error."""
        with _as_storage_error("read"):
            try:
                stream = self._system.open(self._path(file), "rb")
            except FileNotFoundError:
                raise DamagedError(
                    f"The file of {owner} is missing from the storage. Restore it from a backup."
                ) from None
            with stream:
                yield stream

    def keep(self, session: Session, file: str) -> None:
        """Take a draft off the loose list, in the transaction that adds its row."""
        kept = delete(LooseFileRow).where(LooseFileRow.file == file, LooseFileRow.due > self._database.now)
        if not session.scalar(kept.returning(LooseFileRow.file)):
            self._remove(file)
            raise StorageError("Writing the file took so long that it was given up. Try again.")

    def discard(self, session: Session, file: str) -> None:
        """Put a file on the loose list, in the transaction that drops its row. Sweep after the commit."""
        session.add(LooseFileRow(file=file, due=0))

    def sweep(self) -> bool:
        """Remove the loose files that are due, and return whether all went. The next sweep tries the rest again."""
        overdue = LooseFileRow.due < self._database.now
        with self._database.begin() as session:
            if not session.scalar(select(LooseFileRow.file).where(overdue).limit(1)):
                return True
            # The write waits for any `keep` in flight, which then has the file, and shuts out later ones.
            files = session.scalars(
                update(LooseFileRow).where(overdue).values(due=0).returning(LooseFileRow.file)
            ).all()
        all_went = True
        for file in files:
            try:
                self._remove(file)
            except StorageError:
                all_went = False
                continue
            with self._database.begin() as session:
                session.execute(delete(LooseFileRow).filter_by(file=file))
        return all_went

    def _remove(self, file: str) -> None:
        with _as_storage_error("removed"), suppress(FileNotFoundError):
            self._system.rm_file(self._path(file))

    def _path(self, file: str) -> str:
        return f"{self._root.rstrip('/')}/{file}"


@contextmanager
def _as_storage_error(action: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # s3fs lets botocore's connection errors through, and botocore is there only with the `s3` extra.
        if not isinstance(error, OSError) and not type(error).__module__.startswith("botocore"):
            raise
        log.warning("A file could not be %s", action, exc_info=True)
        cause = os.strerror(number) if (number := getattr(error, "errno", None)) else type(error).__name__
        raise StorageError(f"A file could not be {action}: {cause}. Check the storage, then try again.") from error
