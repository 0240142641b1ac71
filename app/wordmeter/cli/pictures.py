"""Commands that draw."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wordmeter.cli.options import FILE, ReadsFiles, json_option, output_option, with_client
from wordmeter.cli.output import write_file

if TYPE_CHECKING:
    from wordmeter.client import Client


@click.command(cls=ReadsFiles)
@click.argument("model")
@click.argument("file", type=FILE, required=False)
@click.option("--id", help="Where FILE has several series, the one to draw.")
@click.option("--position", type=int, help="Draw the letters of this position, counted from 0.")
@click.option("--picture", type=click.Choice(["confusion", "roc", "training"]), help="Draw a classifier's validation.")
@output_option("MODEL.svg")
@json_option
@with_client
def plot(
    client: "Client",
    model: str,
    file: Path | None,
    output: str | None,
    as_json: bool,
    reading: dict[str, Any],
    **what: Any,
) -> None:
    """Draw a model, or a series over its word.

    With no FILE and no option, it draws the whole MODEL. The output's suffix chooses .svg or .png.
    """
    format = Path(output or "").suffix.lower().removeprefix(".") or "svg"
    write_file(client.plot(model, file, format=format, **what, **reading), output, f"{model}.svg", as_json)


@click.command()
@click.argument("model")
@output_option("MODEL.html")
@json_option
@with_client
def report(client: "Client", model: str, output: str | None, as_json: bool) -> None:
    """Write a model's figures and plots as one HTML page."""
    write_file(client.report(model), output, f"{model}.html", as_json)
