"""Bring all rows of a meter into one part, so that the reader sees its days, repeats and register whole.

Meters are known here by a hash of their id. A piece that shares no meter with another is a part as it is. Only the
others are dealt out into buckets on disk, each of which becomes a part.
"""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from wordmeter_worker.bulk.folder import ROW
from wordmeter_worker.bulk.job import Job, Piece
from wordmeter_worker.bulk.meters import meters_of
from wordmeter_worker.bulk.output import Output

Keys = NDArray[np.int64]
N_KEYS = 2**63 - 1


class Count(NamedTuple):
    """What a piece holds."""

    rows: int = 0
    meters: int = 0
    lowest_key: int = N_KEYS
    first_key: int = N_KEYS
    last_key: int = N_KEYS
    second_meter: int = 0
    """The row at which its first meter gives way to another. If none does, its first row."""


class Bucket(NamedTuple):
    """Whole meters, whose rows these pieces have dealt out. Bucket 0 is the sample."""

    number: int
    pieces: list[int]


@dataclass(frozen=True)
class Shuffle:
    """The steps, in order. Each keeps its result in the scratch folder, where a later run finds it."""

    job: Job
    pieces: list[Piece]
    output: Output

    def count(self, piece: int) -> Count:
        """List a piece's meters, from its id columns alone."""
        path = self._path("meters", piece)
        if not path.exists():
            frame = self.job.read(self.pieces[piece], self._ids)
            keys, count = self._keys(frame), Count()
            ordered = np.sort(keys)
            meters = np.r_[ordered[:1], ordered[1:].compress(ordered[1:] != ordered[:-1])]
            if len(keys):
                second_meter = frame[ROW][int((keys != keys[0]).argmax())]
                count = Count(len(keys), len(meters), meters[0], keys[0], keys[-1], second_meter)
            with self.output.writing(path) as draft, draft.open("wb") as file:
                np.save(file, np.r_[count, meters])
        return Count(*np.load(path, mmap_mode="r")[: len(Count._fields)].tolist())

    def aligned(self, counts: list[Count]) -> list[Piece]:
        """Return the pieces, with each cut that falls within a meter's rows moved to their end.

        Where the input is in order of meter, no rows then need to be dealt out.
        """
        cuts = [
            own.second_meter if own.rows and own.first_key == before.last_key else piece.rows.start
            for piece, own, before in zip(self.pieces[1:], counts[1:], counts, strict=False)
        ]
        return [Piece(range(*ends)) for ends in pairwise([0, *cuts, len(self.job.folder)])]

    def overlapping(self, share: int, n_shares: int) -> set[int]:
        """Return the pieces that have a meter in common with another, in one share of all keys."""
        ends, runs = [N_KEYS * end // n_shares for end in (share, share + 1)], []
        for piece in range(len(self.pieces)):
            keys = np.load(self._path("meters", piece), mmap_mode="r")[len(Count._fields) :]
            runs.append(keys[slice(*keys.searchsorted(ends))].copy())
        ordered = np.sort(np.concatenate(runs))
        repeated = ordered[1:][ordered[1:] == ordered[:-1]]
        if not len(repeated):
            return set()
        return {
            at
            for at, keys in enumerate(runs)
            if (repeated.take(repeated.searchsorted(keys), mode="clip") == keys).any()
        }

    def deal(self, piece: int, sample_limit: int, n_buckets: int) -> None:
        """Write an Arrow file with a batch for each bucket. The sample is a copy of the meters with the lowest keys."""
        if (path := self._path("rows", piece)).exists():
            return
        frame = self.job.read(self.pieces[piece])
        keys = self._keys(frame)
        tables = [frame.filter(keys <= sample_limit).to_arrow()]
        if n_buckets:
            buckets = (keys.astype(np.uint32) % n_buckets).astype(np.min_scalar_type(n_buckets))
            dealt = frame[np.argsort(buckets, kind="stable")].to_arrow()
            sizes = np.bincount(buckets, minlength=n_buckets)
            tables += map(dealt.slice, sizes.cumsum() - sizes, sizes)
        options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with self.output.writing(path) as draft, pa.ipc.new_file(draft, tables[0].schema, options=options) as file:
            for table in tables:
                file.write_batch(pa.record_batch([cells.combine_chunks() for cells in table.columns], table.schema))

    def gather(self, bucket: Bucket) -> pl.DataFrame:
        """Return a bucket's rows, in the order of the input."""
        batches = []
        for piece in bucket.pieces:
            with pa.OSFile(str(self._path("rows", piece))) as file:
                batches.append(pa.ipc.open_file(file).get_batch(bucket.number))
        return pl.DataFrame(pa.Table.from_batches(batches).combine_chunks())

    @property
    def _ids(self) -> list[str]:
        return self.job.columns.ids if self.job.columns else []

    def _keys(self, frame: pl.DataFrame) -> Keys:
        """Return each row's meter as a number below `N_KEYS`. Rows that name no meter are spread evenly."""
        if not self._ids:
            return np.zeros(len(frame), np.int64)
        meters = meters_of(frame, self._ids)
        hashes = meters.hash()
        if meters.has_nulls():
            hashes = hashes.zip_with(meters.is_not_null(), frame[ROW].hash())
        return (hashes % N_KEYS).to_numpy().view(np.int64)

    def _path(self, kind: str, piece: int) -> Path:
        rows = self.pieces[piece].rows
        return self.output.scratch / f"{kind}-{rows.start}-{rows.stop}"
