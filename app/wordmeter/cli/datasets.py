"""Commands that store a file of readings, and remove what is stored."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wordmeter.cli.options import FILE, ReadsFiles, json_option, with_client
from wordmeter.cli.output import print_json, remark

if TYPE_CHECKING:
    from wordmeter.client import Client
    from wordmeter.client.records import Dataset


def tell_of(dataset: "Dataset") -> None:
    """Say what came of an upload."""
    remark(*(dataset.report or {}).get("notes", []), f"Stored {dataset.n_series:,} series as the data set {dataset}.")


@click.command(cls=ReadsFiles)
@click.argument("file", type=FILE)
@click.option("--name", help="What lists call the data set. [default: the file's name]")
@click.option("--dry-run", is_flag=True, help="Store nothing, and print as JSON how the file is read.")
@json_option
@with_client
def upload(
    client: "Client", file: Path, name: str | None, dry_run: bool, as_json: bool, reading: dict[str, Any]
) -> None:
    """Store a file of readings, and print the data set's id."""
    if dry_run:
        click.echo(client.preview(file, **reading).model_dump_json(indent=2))
        return
    tell_of(dataset := client.upload(file, name, **reading))
    (print_json if as_json else click.echo)(dataset)


@click.command()
@click.argument("meter")
@click.confirmation_option(prompt="Erase this meter from every data set and collection?")
@json_option
@with_client
def erase(client: "Client", meter: str, as_json: bool) -> None:
    """Erase a meter's readings and words."""
    erased = client.erase_meter(meter)
    if not erased.n_series + erased.n_words:
        remark(f"Nothing is stored of {meter}. Unless it was erased before, check its id.")
    if as_json:
        print_json(erased)
    else:
        click.echo(f"Erased {erased.n_series:,} series from data sets, and {erased.n_words:,} from collections.")


@click.command()
@click.argument("kind", type=click.Choice(["dataset", "model", "collection", "job"]))
@click.argument("name")
@click.confirmation_option(prompt="Delete it for good?")
@with_client
def delete(client: "Client", kind: str, name: str) -> None:
    """Delete a data set, a model or version, a collection or a job."""
    getattr(client, f"delete_{kind}")(name)
