"""Commands for the registry."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from wordmeter.cli.options import FILE, json_option, output_option, with_client
from wordmeter.cli.output import print_json, remark, write_file

if TYPE_CHECKING:
    from wordmeter.client import Client
    from wordmeter.client.records import Version


def print_version(version: "Version", as_json: bool) -> None:
    """Print a new version, and say so if its bare name still means another."""
    if "default" not in version.aliases:
        remark(f"To make it what {version.model} means: wordmeter alias {version.model} default {version.version}")
    (print_json if as_json else click.echo)(version)


@click.command()
@click.argument("name")
@click.argument("alias")
@click.argument("version", type=int, required=False)
@click.option("--delete", is_flag=True, help="Remove the alias, and give no VERSION.")
@json_option
@with_client
def alias(client: "Client", name: str, alias: str, version: int | None, delete: bool, as_json: bool) -> None:
    """Point an alias of a model at a version.

    Moving the alias `default` changes what the bare NAME means.
    """
    if delete == (version is not None):
        raise click.UsageError("Give either a VERSION or --delete.")
    if version is None:
        client.delete_alias(name, alias)
        return
    moved = client.set_alias(name, alias, version)
    if as_json:
        print_json(moved)
    else:
        click.echo(f"{moved} is {name}@{version}")


@click.command()
@click.argument("model")
@output_option("MODEL.safetensors")
@json_option
@with_client
def export(client: "Client", model: str, output: str | None, as_json: bool) -> None:
    """Download a model's file, for Python or another server."""
    write_file(client.export(model), output, f"{model}.safetensors", as_json)


@click.command("import")
@click.argument("name")
@click.argument("file", type=FILE)
@json_option
@with_client
def import_model(client: "Client", name: str, file: Path, as_json: bool) -> None:
    """Add a model file as a new version, and print it."""
    print_version(client.import_model(name, file), as_json)
