"""The way in: a run's stages in order, and the tasks that read a part and answer it."""

import hashlib
from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from wordmeter.errors import InputError
from wordmeter.model_file import check_seal, load_model
from wordmeter.processes import starting_up
from wordmeter.reader.cells import listed
from wordmeter.reader.options import ReadOptions
from wordmeter.reader.report import Report
from wordmeter.reader.table import NoReadingsError
from wordmeter_worker.bulk.folder import FILE, Folder
from wordmeter_worker.bulk.job import Job, Piece
from wordmeter_worker.bulk.output import Output, Receipt, Recipe, software
from wordmeter_worker.bulk.shuffle import N_KEYS, Bucket, Shuffle

if TYPE_CHECKING:
    from wordmeter_worker.bulk.cluster import Cluster, Progress

Part = Piece | Bucket
# Spread evenly, these meet any stretch of the input that is large enough to change how the whole is read.
MAX_SAMPLED_PIECES = 32
# Among this many meters, a share of 2% shows to within a tenth of itself. More only keep the other workers waiting.
MAX_SAMPLED_METERS = 20_000
WRITING = "Writing parts"
_loaded = lru_cache(maxsize=1)(load_model)


@dataclass(frozen=True)
class Run(Shuffle):
    """All that a worker needs, so that it needs no database."""

    model: bytes
    model_name: str

    @property
    def reader(self) -> Job:
        """The job, in the model's time zone unless the user named one."""
        zone = self.job.options.timezone or _loaded(self.model).domain_.timezone
        return replace(self.job, options=self.job.options.model_copy(update={"timezone": zone}))

    def settle(self, sample: Part) -> Report:
        """Read the sample."""
        return self.reader.settle(self._rows(sample))

    def answer(self, number: int, part: Part, n_parts: int, like: Report | None) -> None:
        """Write one part of the output."""
        # When a worker dies, Dask repeats even the tasks that it had finished.
        if self.output.part(number).exists():
            return
        # The models take over a second to import, and a command that hands out the parts has no use for them.
        from wordmeter_worker.bulk.answers import answers

        model = _loaded(self.model)
        try:
            batches, report = self.reader.series(self._rows(part), like)
            table = answers(model, batches)
        except NoReadingsError:
            if n_parts == 1:
                raise
            table, report = answers(model, []), Report()
        receipt = Receipt(
            recipe=self.output.recipe,
            model_name=self.model_name,
            n_parts=n_parts,
            out_of_range=int(table["out_of_range"].to_numpy().sum()),
            report=report.model_copy(update={"series": len(table), "notes": (like or report).notes}),
        )
        self.output.write_part(number, table, receipt)

    def _rows(self, part: Part) -> pl.DataFrame:
        return self.gather(part) if isinstance(part, Bucket) else self.job.read(part)


def run_bulk(
    model: bytes,
    model_name: str,
    source: Path,
    target: Path,
    options: ReadOptions,
    *,
    part_size: int,
    scheduler: str | None,
    workers: int | None,
    progress: "Progress",
) -> list[str]:
    """Write the parts that `target` lacks, and return lines that sum up all of them."""
    check_seal(model)
    folder = Folder(source.resolve(), by_file=FILE in options.id_column)
    recipe = Recipe(
        model=_digest(model),
        options=f"{options.model_dump(exclude_defaults=True) | {'part_size': part_size}}",
        input=_digest(repr([(file.name, file.state) for file in folder.files]).encode()),
        software=software(),
    )
    job, output = Job.of(folder, options), Output(target.resolve(), recipe)
    with output.claimed() as receipts:
        if not receipts or len(receipts) < receipts[0].n_parts:
            run = Run(job, job.cut(part_size), output, model, model_name)
            if len(run.pieces) == 1 and not scheduler:
                # Starting a worker takes longer than one part does.
                progress(WRITING, 0, 1)
                with starting_up():
                    _loaded(model)
                run.answer(0, run.pieces[0], 1, None)
                progress(WRITING, 1, 1)
            else:
                with starting_up():
                    from wordmeter_worker.bulk.cluster import Cluster, connect
                with connect(scheduler, workers, most=len(run.pieces)) as client:
                    _write_parts(run, Cluster(client, run, progress), part_size)
        return _summary(output.receipts(), folder, target)


def _write_parts(run: Run, cluster: "Cluster", part_size: int) -> None:
    parts, sample = _plan(run, cluster, part_size)
    like = cluster.run("Reading a sample", Run.settle, [(sample,)])[0] if sample else None
    calls = [(at, part, len(parts), like) for at, part in enumerate(parts) if not run.output.part(at).exists()]
    cluster.run(WRITING, Run.answer, calls, done=len(parts) - len(calls))


def _plan(run: Run, cluster: "Cluster", part_size: int) -> tuple[list[Part], Part | None]:
    """Return parts that each hold whole meters, and a sample of all meters if the parts must be read alike."""
    pieces, numbers = run.pieces, range(len(run.pieces))
    if len(pieces) == 1 or run.job.has_whole_rows:
        return list(pieces), None
    if pieces[0].meters:
        meters = [meter for piece in pieces for meter in piece.meters or []]
        return list(pieces), Piece(pieces[0].rows, meters[:: len(pieces)])
    counts = cluster.run("Listing meters", Run.count, [(at,) for at in numbers])
    if (pieces := run.aligned(counts)) != run.pieces:
        cluster.share(replace(run, pieces=pieces))
        counts = cluster.run("Listing meters again", Run.count, [(at,) for at in numbers])
    if not (n_rows := sum(count.rows for count in counts)):
        raise InputError("No row matches `keep`.")
    n_shares = ceil(sum(count.meters for count in counts) / part_size)
    found = cluster.run("Finding split meters", Run.overlapping, [(at, n_shares) for at in range(n_shares)])
    split, rows_per_part = sorted(set().union(*found)), ceil(len(run.job.folder) / len(pieces))
    n_buckets = ceil(sum(counts[at].rows for at in split) / rows_per_part)
    whole = sorted({at for at in numbers if counts[at].rows} - set(split))
    # Reading a whole piece just for the sample takes long, so each one that is read stands for several.
    stride = max(1, ceil(len(whole) / MAX_SAMPLED_PIECES))
    sampled = sorted([*split, *whole[::stride]])
    fewest_meters = sum(counts[at].meters for at in whole) + max((counts[at].meters for at in split), default=0)
    share = min(rows_per_part / n_rows, MAX_SAMPLED_METERS / fewest_meters)
    limit = max(int(N_KEYS * share), min(counts[at].lowest_key for at in sampled))
    deals = [(at, limit, n_buckets) for at in split] + [(at, limit * stride, 0) for at in whole[::stride]]
    cluster.run("Sorting rows", Run.deal, deals)
    return [*(pieces[at] for at in whole), *(Bucket(1 + at, split) for at in range(n_buckets))], Bucket(0, sampled)


def _summary(receipts: list[Receipt], folder: Folder, target: Path) -> list[str]:
    def total(fact: str) -> int:
        return sum(getattr(receipt.report, fact) for receipt in receipts)

    counts = {
        "Series far outside all that the model has seen (check their unit)": sum(r.out_of_range for r in receipts),
        "Series left out, with no usable reading": total("series_left_out"),
        "Readings left out, which fit no slot": total("readings_left_out"),
        "Rows left out, with no time or no meter": total("rows_skipped"),
        "Readings that came twice, and count once": total("duplicates"),
    }
    return [
        *receipts[0].report.notes,
        *([f"Passed over {listed(folder.skipped)}: not Parquet."] if folder.skipped else []),
        *(f"{what}: {count:,}." for what, count in counts.items() if count),
        f"{target} holds the answers of {receipts[0].model_name} for {total('series'):,} series.",
    ]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
