"""Commands that keep a fleet's words, and question them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wordmeter.cli.jobs import dataset_id, follow, wait_option
from wordmeter.cli.options import FILE, ReadsFiles, file_of, json_option, with_client
from wordmeter.cli.output import print_json, print_table
from wordmeter.output.text import rounded

if TYPE_CHECKING:
    from wordmeter.client import Client
    from wordmeter.client.collections import ScoredDay

MOST_PANELS = 12
plot_option = click.option("--plot", **file_of("svg", "png"), help="Also draw them into this .svg or .png file.")
against_option = click.option(
    "--against", type=click.Choice(["both", "fleet", "meter"]), default="both", help="What is usual. [default: both]"
)


def _or_none(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...] | None:
    return given or None


def _narrows(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that choose among a collection's days."""
    for option in (
        click.option("--until", metavar="DATE", help="Only this date and earlier ones."),
        click.option("--since", metavar="DATE", help="Only this date and later ones."),
        click.option(
            "--meter", "meters", multiple=True, callback=_or_none, help="Only this meter. It may be repeated."
        ),
    ):
        command = option(command)
    return command


@click.command(cls=ReadsFiles)
@click.argument("model")
@click.argument("data")
@click.option("--readings/--no-readings", default=True, help="Keep a copy of the readings, or the words alone.")
@wait_option
@json_option
@with_client
def collect(
    client: "Client", model: str, data: str, readings: bool, wait: bool, as_json: bool, reading: dict[str, Any]
) -> None:
    """Store a model's words as a collection, and print its id.

    DATA is a data set's id, or a file to upload first.
    """
    with dataset_id(client, data, reading) as dataset:
        job = client.collect(model, dataset, readings=readings, wait=False)
    follow(client, job, wait, as_json)


@click.command(cls=ReadsFiles)
@click.argument("collection")
@click.argument("data")
@wait_option
@json_option
@with_client
def add(client: "Client", collection: str, data: str, wait: bool, as_json: bool, reading: dict[str, Any]) -> None:
    """Add days to a collection.

    DATA is a data set's id, or a file to upload first. A day that is there already takes the new readings.
    """
    with dataset_id(client, data, reading) as dataset:
        job = client.add(collection, dataset, wait=False)
    follow(client, job, wait, as_json)


@click.command()
@click.argument("collection")
@click.option("--counts", is_flag=True, help="Give how often each meter has each word.")
@click.option(
    "-o", "--output", **file_of("csv", "parquet"), help="A .csv or .parquet file to write. [default: print CSV]"
)
@_narrows
@with_client
def words(client: "Client", collection: str, counts: bool, output: str | None, **among: Any) -> None:
    """Export a collection's words."""
    content = client.export_words(collection, output, content="counts" if counts else "words", **among)
    click.echo(output or content, nl=bool(output))


@click.command(cls=ReadsFiles)
@click.argument("collection")
@click.argument("file", type=FILE, required=False)
@click.option(
    "--id", "ids", multiple=True, callback=_or_none, help="A stored day to find the neighbours of. It may be repeated."
)
@click.option(
    "--word", "words", multiple=True, callback=_or_none, help="A word to find the neighbours of. It may be repeated."
)
@click.option("-k", default=10, show_default=True, help="How many neighbours to find.")
@click.option("--exact", is_flag=True, help="Look at every day, and not only at a shortlist.")
@_narrows
@json_option
@with_client
def similar(
    client: "Client", collection: str, file: Path | None, as_json: bool, reading: dict[str, Any], **options: Any
) -> None:
    """Find the days nearest to those in FILE, to stored days, or to words."""
    if sum(map(bool, (file, options["ids"], options["words"]))) != 1:
        raise click.UsageError("Give one of FILE, --id and --word.")
    found = client.similar(collection, file, **reading, **options)
    queries = found.ids or options["ids"] or options["words"] or range(len(found))
    if as_json:
        print_json({"queries": list(queries), "neighbours": found})
    else:
        print_table(
            {"query": query, "id": day.id, "date": day.date, "word": day.word, "distance": f"{day.distance:.4g}"}
            for query, days in zip(queries, found, strict=True)
            for day in days
        )


@click.command(cls=ReadsFiles)
@click.argument("collection")
@click.argument("file", type=FILE)
@against_option
@json_option
@with_client
def score(client: "Client", collection: str, file: Path, against: str, as_json: bool, reading: dict[str, Any]) -> None:
    """Say how atypical the days in FILE are, and store nothing."""
    _print_scored(client.score_days(collection, file, against=against, **reading), as_json)


@click.command()
@click.argument("collection")
@click.option("--limit", default=20, show_default=True, help="How many days to list.")
@click.option("--per-meter", type=int, help="At most this many days of one meter.")
@against_option
@_narrows
@plot_option
@json_option
@with_client
def atypical(client: "Client", collection: str, limit: int, plot: str | None, as_json: bool, **options: Any) -> None:
    """List the most atypical days, with the hours responsible."""
    days = client.atypical(collection, limit, **options)
    if plot:
        client.plot_atypical(collection, plot, limit=min(limit, MOST_PANELS), **options)
    _print_scored(days, as_json)


def _why(span: str, observed: float, expected: float, against: str, **_: object) -> str:
    return f"{span}: {rounded(observed, expected)}, where {rounded(expected, observed)} is usual for the {against}"


def _print_scored(days: "list[ScoredDay]", as_json: bool) -> None:
    if as_json:
        print_json(days)
    else:
        print_table(
            {"id": day.id, "date": day.date, "word": day.word, "score": day.score and f"{day.score:.1f}"}
            | {"why": _why(**day.reasons[0]) if day.reasons else None}
            for day in days
        )


@click.command()
@click.argument("collection")
@click.option("-n", default=6, show_default=True, help="How many segments to look for.")
@click.option("--of", type=click.Choice(["days", "meters"]), default="days", show_default=True)
@click.option("--by", type=click.Choice(["size", "shape"]), default="size", show_default=True)
@click.option(
    "--members", **file_of("csv", "parquet"), help="Also write each member's segment into this .csv or .parquet file."
)
@plot_option
@json_option
@with_client
def segments(
    client: "Client", collection: str, members: str | None, plot: str | None, as_json: bool, **options: Any
) -> None:
    """Cluster a collection's days or meters."""
    found = client.segments(collection, **options)
    for path, save in (plot, client.plot_segments), (members, client.export_segments):
        if path:
            save(collection, path, **options)
    if as_json:
        print_json(found)
    else:
        print_table(
            {"segment": own.segment, options["of"]: own.size, "share": f"{own.share:.1%}"}
            | {
                "mean total": own.total and rounded(own.total),
                "typical words": [word["word"] for word in own.words[:3]],
            }
            for own in found
        )
