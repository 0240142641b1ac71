"""The output folder. A file appears in it whole or not at all, so what is there says how far a run has come."""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from wordmeter.errors import ConflictError, StorageError
from wordmeter.reader.report import Report

MARK = "wordmeter.bulk"
"""The key of a part's `Receipt` in its Parquet metadata."""
PART = re.compile(r"part-\d+\.parquet")
SCRATCH = re.compile(r"_unfinished-[0-9a-f]{16}")


@cache
def software() -> str:
    """Return the versions that must be the same in a whole run. Polars's hash of an id may change with its own."""
    return " and ".join(f"{package} {version(package)}" for package in ("wordmeter", "polars"))


class Recipe(BaseModel):
    """All that decides what is in each part. Only a run with the same may add to them."""

    model: str
    options: str
    input: str
    software: str

    def digest(self) -> str:
        """Return a short name for this recipe."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


class Receipt(BaseModel):
    """What a part says about itself."""

    recipe: Recipe
    model_name: str
    n_parts: int
    out_of_range: int
    report: Report


@dataclass(frozen=True)
class Output:
    """The parts, and until the last one is there, a scratch folder beside them."""

    path: Path
    recipe: Recipe

    @property
    def scratch(self) -> Path:
        """The folder for work in progress. pandas and pyarrow pass over it."""
        return self.path / f"_unfinished-{self.recipe.digest()}"

    def part(self, number: int) -> Path:
        """Return where a part goes."""
        return self.path / f"part-{number:05}.parquet"

    @contextmanager
    def claimed(self) -> Iterator[list[Receipt]]:
        """Hold the folder for one run, and yield what it has. If the run fails, its scratch stays for the next."""
        with self._storing():
            self.path.mkdir(parents=True, exist_ok=True)
            lock = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConflictError(f"Another run is writing to {self.path}. Wait for it, or stop it.") from None
            receipts = self.receipts()
            with self._storing():
                for path in self.path.iterdir():
                    if SCRATCH.fullmatch(path.name) and path != self.scratch:
                        shutil.rmtree(path)
                self.scratch.mkdir(exist_ok=True)
            yield receipts
            shutil.rmtree(self.scratch)
        finally:
            os.close(lock)

    def receipts(self) -> list[Receipt]:
        """Return those of the finished parts, and refuse a folder that holds anything else."""
        paths = [
            path for path in sorted(self.path.iterdir()) if path.name[0] != "." and not SCRATCH.fullmatch(path.name)
        ]
        receipts = [self._receipt(path) for path in paths]
        for receipt in receipts:
            made = receipt.recipe
            causes = {
                f"with another model, {receipt.model_name}": made.model != self.recipe.model,
                f"with other options, {made.options}": made.options != self.recipe.options,
                "from other input, or from files that have changed since": made.input != self.recipe.input,
                f"by other software, {made.software}": made.software != self.recipe.software,
            }
            for cause in filter(causes.get, causes):
                raise ConflictError(f"The parts in {self.path} were made {cause}. Choose a new folder, or delete them.")
        return receipts

    def _receipt(self, path: Path) -> Receipt:
        try:
            if PART.fullmatch(path.name):
                return Receipt.model_validate_json((pq.read_schema(path).metadata or {})[MARK.encode()])
        except (pa.ArrowException, OSError, KeyError, ValueError):
            pass
        raise ConflictError(
            f"{self.path} holds {path.name}, which is not a sound part of a bulk run. Choose a new or empty folder."
        )

    @contextmanager
    def writing(self, path: Path) -> Iterator[Path]:
        """Yield a draft that takes the file's place once it is safely on disk."""
        if software() != self.recipe.software:
            raise ConflictError(f"A worker has {software()}. Install {self.recipe.software} there too.")
        if not self.scratch.is_dir():
            raise StorageError(f"A worker does not see {self.path}. Mount INPUT and OUTPUT at the same paths on all.")
        draft = self.scratch / f"draft-{uuid4().hex}"
        with self._storing():
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.replace(path)

    def write_part(self, number: int, table: pa.Table, receipt: Receipt) -> None:
        """Add a part. Writing one twice, as a worker that was taken for dead may do, changes nothing."""
        marked = table.replace_schema_metadata((table.schema.metadata or {}) | {MARK: receipt.model_dump_json()})
        with self.writing(self.part(number)) as draft:
            pq.write_table(marked, draft, compression="zstd", use_dictionary=["label"], write_statistics=["id"])

    @contextmanager
    def _storing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno else error
            raise StorageError(f"Cannot write to {self.path}: {cause}.") from None
