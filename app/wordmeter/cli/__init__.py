"""The `wordmeter` command. Each command imports what it needs, so that `--help` answers at once."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click
from pydantic import ValidationError

from wordmeter.errors import WordmeterError, summarize
from wordmeter.processes import starting_up
from wordmeter.reader.options import ReadOptions

if TYPE_CHECKING:
    from wordmeter.store import Store


class Commands(click.Group):
    """Turns the errors that users can mend into one line and exit code 1."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except WordmeterError as error:
            raise click.ClickException(str(error)) from None
        except ValidationError as error:
            raise click.ClickException(summarize(error.errors())) from None


@click.group(cls=Commands)
@click.version_option(package_name="wordmeter")
def main() -> None:
    """Turn load curves, or any time series, into short words, and classify them."""


def _store() -> "Store":
    with starting_up():
        from wordmeter.settings import Settings
        from wordmeter.store import Store

    store = Store(Settings())
    store.database.migrate()
    return store


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other than loopback needs an API key.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1), help="The number of API processes.")
@click.option("--no-worker", is_flag=True, help="Run no job worker beside the API.")
@click.option("--demo", is_flag=True, help="First learn demo models from synthetic household days.")
def serve(host: str, port: int, workers: int, no_worker: bool, demo: bool) -> None:
    """Migrate the database, then serve the API with one job worker beside it."""
    with starting_up():
        from wordmeter import serving

    serving.serve(_store(), host, port, workers, with_worker=not no_worker, demo=demo)


@main.command()
@click.option("--queue", default="cpu", show_default=True, type=click.Choice(["cpu", "gpu"]))
def worker(queue: str) -> None:
    """Run jobs only."""
    from wordmeter_worker.consumer import check_device, run_worker

    check_device(queue)
    run_worker(_store().settings, queue)


@main.command("compile")
def compile_kernels() -> None:
    """Compile and cache the kernels now, so that the first start is as quick as later ones."""
    from wordmeter.kinds import warm_up_learning, warm_up_serving
    from wordmeter.reader.warming import warm_up as warm_up_reading

    warm_up_serving()
    warm_up_reading()
    warm_up_learning()


def read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each of the reader's."""
    for name, field in reversed(ReadOptions.model_fields.items()):
        flag = name.replace("_", "-")
        flags = f"--{flag}/--no-{flag}" if bool in get_args(field.annotation) else f"--{flag}"
        command = click.option(flags, multiple=field.annotation == list[str], default=None, help=field.description)(
            command
        )
    return command


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--word-size", default=8, show_default=True, help="The number of letters in a word.")
@click.option("--alphabet-size", default=8, show_default=True, help="The number of letters to choose from.")
@click.option("--normalize", default="series", show_default=True, type=click.Choice(["series", "dataset", "none"]))
@click.option("--breakpoints", default="gaussian", show_default=True, type=click.Choice(["gaussian", "quantile"]))
@click.option("--report", is_flag=True, help="Say on standard error, as JSON, how the file was read.")
@read_options
def sax(
    file: Path, word_size: int, alphabet_size: int, normalize: Any, breakpoints: Any, report: bool, **reading: Any
) -> None:
    """Print the SAX word of each series in FILE as CSV, with no server."""
    from wordmeter.reader.read import read_file
    from wordmeter.sax import SAX
    from wordmeter.spreadsheet import write_csv

    batch, how = read_file(
        file, ReadOptions(**{name: given for name, given in reading.items() if given not in (None, ())})
    )
    words = SAX(word_size, alphabet_size, normalize, breakpoints).fit(batch).words(batch)
    write_csv(sys.stdout, {"id": range(len(batch)) if batch.ids is None else batch.ids, "word": words})
    for line in [how.model_dump_json(indent=2, exclude_none=True)] if report else how.notes:
        click.echo(line, err=True)


@main.group()
def keys() -> None:
    """Make, list and revoke API keys. Once one has been made, every request needs one."""


def _let_replicas_notice() -> None:
    from wordmeter.settings import FRESH_SECONDS

    time.sleep(FRESH_SECONDS)


@keys.command()
@click.argument("name")
@click.option(
    "--scope",
    "scopes",
    multiple=True,
    required=True,
    type=click.Choice(["use", "read", "write"]),
    help="Use models, read meter data, or change anything. Repeat it for several.",
)
def create(name: str, scopes: tuple[str, ...]) -> None:
    """Print a new key for the holder NAME. It cannot be shown again."""
    id, key = _store().keys.create(name, scopes)
    _let_replicas_notice()
    click.echo(f"Made the key with the id {id}:", err=True)
    click.echo(key)


@keys.command("list")
def list_keys() -> None:
    """Print each key's id, state, scopes and holder."""
    for key in _store().keys.all():
        click.echo(f"{key.id}  {'revoked' if key.revoked_at else 'active':7}  {','.join(key.scopes):14}  {key.name}")


@keys.command()
@click.argument("id")
def revoke(id: str) -> None:
    """Stop the key with this ID from working."""
    _store().keys.revoke(id)
    _let_replicas_notice()
