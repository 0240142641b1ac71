"""The command that encodes or classifies a folder of Parquet files on Dask."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from wordmeter.cli.options import ReadsFiles
from wordmeter.cli.serving import open_store
from wordmeter.output.progress import progress
from wordmeter.processes import starting_up

# The reader takes some 50 bytes for each cell, and far longer on this many than Dask takes to hand out a task.
PART_SIZE = 8_000_000
SECONDS_PER_LOG_LINE = 5


@click.command(cls=ReadsFiles)
@click.argument("model")
@click.argument("input", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(file_okay=False, path_type=Path))
@click.option("--scheduler", metavar="ADDRESS", help="A Dask cluster whose workers see INPUT and OUTPUT as you do.")
@click.option("--workers", type=click.IntRange(1), help="The number of local workers. One for each core, by default.")
@click.option(
    "--part-size",
    default=PART_SIZE,
    show_default=True,
    type=click.IntRange(1),
    help="The cells of input that a worker holds at once.",
)
def bulk(
    model: str,
    input: Path,
    output: Path,
    scheduler: str | None,
    workers: int | None,
    part_size: int,
    reading: dict[str, Any],
) -> None:
    """Encode or classify a folder of Parquet files, on Dask.

    MODEL is name, name@3, name@alias or a model file. INPUT is a folder or one file. OUTPUT is a new folder for the
    answers. The same command goes on with a run that was stopped.
    """
    if scheduler and workers:
        raise click.UsageError("--workers starts local workers, so it cannot go with --scheduler.")
    if not find_spec("distributed"):
        raise click.ClickException("Bulk runs need Dask. Install it with: pip install 'wordmeter[bulk]'")
    with starting_up():
        from wordmeter.reader.options import ReadOptions
        from wordmeter_worker.bulk.run import run_bulk

    options = ReadOptions(**reading)
    content, name = _find_model(model)
    try:
        with _stages(name) as show:
            lines = run_bulk(
                content,
                name,
                input,
                output,
                options,
                part_size=part_size,
                scheduler=scheduler,
                workers=workers,
                progress=show,
            )
    except KeyboardInterrupt:
        click.echo("Stopped. The same command goes on from here.", err=True)
        sys.exit(130)
    click.echo("\n".join(lines), err=True)


def _find_model(model: str) -> tuple[bytes, str]:
    """Return a model's file, and a name that always means this one."""
    path = Path(model)
    if path.is_file():
        return path.read_bytes(), path.name
    if path.name != model or path.suffix == ".safetensors":
        raise click.ClickException(f"There is no model file {model}.")
    registry = open_store().registry
    version = registry.resolve(model)
    return registry.content(version), version.ref


@contextmanager
def _stages(title: str) -> Iterator[Callable[[str, int, int], None]]:
    """Show progress as a bar on a terminal, and in a log as a line now and then."""
    logged = -math.inf

    def show(stage: str, done: int, total: int) -> None:
        nonlocal logged
        bar(done / total, note := f"{stage}: {done:,} of {total:,}")
        if not sys.stderr.isatty() and (done == total or time.monotonic() > logged + SECONDS_PER_LOG_LINE):
            click.echo(note, err=True)
            logged = time.monotonic()

    with progress(title) as bar:
        yield show
