"""Commands that keep a fleet's words, and question them."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wordmeter.cli.jobs import dataset_id, follow, wait_option
from wordmeter.cli.options import FILE, ReadsFiles, json_option, with_client
from wordmeter.cli.output import print_json, print_table, remark

if TYPE_CHECKING:
    from wordmeter.client import Client

TARGET = click.Path(dir_okay=False, writable=True)
MOST_PANELS = 12
plot_option = click.option("--plot", type=TARGET, help="Also draw them into this .svg or .png file.")


def narrows(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that choose among a collection's days."""
    for option in (
        click.option("--until", metavar="DATE", help="Only this date and earlier ones."),
        click.option("--since", metavar="DATE", help="Only this date and later ones."),
        click.option("--meter", "meters", multiple=True, help="Only this meter. It may be repeated."),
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
    follow(
        client, client.collect(model, dataset_id(client, data, reading), readings=readings, wait=False), wait, as_json
    )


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
    follow(client, client.add(collection, dataset_id(client, data, reading), wait=False), wait, as_json)


@click.command()
@click.argument("collection")
@click.option("--counts", is_flag=True, help="Give how often each meter has each word.")
@click.option("-o", "--output", type=TARGET, help="A .csv or .parquet file to write. [default: print CSV]")
@narrows
@with_client
def words(client: "Client", collection: str, counts: bool, output: str | None, **among: Any) -> None:
    """Export a collection's words."""
    content = client.export_words(collection, output, content="counts" if counts else "words", **among)
    click.echo(output or content, nl=bool(output))


@click.command(cls=ReadsFiles)
@click.argument("collection")
@click.argument("file", type=FILE, required=False)
@click.option("--id", "ids", multiple=True, help="A stored day to find the neighbours of. It may be repeated.")
@click.option("--word", "words", multiple=True, help="A word to find the neighbours of. It may be repeated.")
@click.option("-k", default=10, show_default=True, help="How many neighbours to find.")
@click.option("--exact", is_flag=True, help="Look at every day, and not only at a shortlist.")
@narrows
@json_option
@with_client
def similar(
    client: "Client", collection: str, file: Path | None, as_json: bool, reading: dict[str, Any], **options: Any
) -> None:
    """Find the days nearest to those in FILE, to stored days, or to words."""
    found = client.similar(collection, file, **reading, **{name: own for name, own in options.items() if own != ()})
    if as_json:
        print_json(found)
    else:
        print_table(
            {"query": query, "id": day.id, "word": day.word, "distance": f"{day.distance:.4g}"}
            for query, days in enumerate(found)
            for day in days
        )


@click.command()
@click.argument("collection")
@click.option("--limit", default=20, show_default=True, help="How many days to list.")
@click.option("--per-meter", type=int, help="At most this many days of one meter.")
@click.option("--against", type=click.Choice(["both", "fleet", "meter"]), default="both", show_default=True)
@narrows
@plot_option
@json_option
@with_client
def atypical(client: "Client", collection: str, limit: int, plot: str | None, as_json: bool, **options: Any) -> None:
    """List the most atypical days, with the hours responsible."""
    days = client.atypical(collection, limit, **options)
    if plot:
        client.plot_atypical(collection, plot, limit=min(limit, MOST_PANELS), **options)
    if as_json:
        print_json(days)
    else:
        reason = "{span}: {observed:.3g}, where {expected:.3g} is usual for the {against}"
        print_table(
            {"id": day.id, "word": day.word, "score": f"{day.score:.1f}"}
            | {"why": reason.format_map(day.reasons[0]) if day.reasons else None}
            for day in days
        )


@click.command()
@click.argument("collection")
@click.option("-n", default=6, show_default=True, help="How many segments to look for.")
@click.option("--of", type=click.Choice(["days", "meters"]), default="days", show_default=True)
@click.option("--by", type=click.Choice(["size", "shape"]), default="size", show_default=True)
@click.option("--members", type=TARGET, help="Also write each member's segment into this .csv or .parquet file.")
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
            | {"a day": own.total and f"{own.total:.3g}", "typical words": [word["word"] for word in own.words[:3]]}
            for own in found
        )


@click.command(cls=ReadsFiles)
@click.argument("model")
@click.argument("data")
@json_option
@with_client
def drift(client: "Client", model: str, data: str, as_json: bool, reading: dict[str, Any]) -> None:
    """Say how far new days have moved from a model.

    DATA is a data set's id, or a file, which is not stored.
    """
    moved = client.drift(model, data, **reading)
    if as_json:
        print_json(moved)
        return
    print_table(
        {"span": own["span"], "drifted": "yes" if own["drifted"] else "no", "mean": own["direction"]}
        | {name: f"{own[name]:.1%}" for name in ("letters_moved", "letters_by_chance")}
        for own in moved.positions
    )
    remark(moved.summary)


@click.command(cls=ReadsFiles)
@click.argument("model")
@click.argument("data")
@click.option("--forget", default=0.0, show_default=True, help="The share of its counts that the model forgets first.")
@wait_option
@json_option
@with_client
def update(
    client: "Client", model: str, data: str, forget: float, wait: bool, as_json: bool, reading: dict[str, Any]
) -> None:
    """Fold new days into a model, as a new version.

    DATA is a data set's id, or a file to upload first. No alias moves, so build on the last update with NAME@latest.
    """
    follow(client, client.update(model, dataset_id(client, data, reading), forget, wait=False), wait, as_json)


@click.command()
@click.argument("meter")
@click.confirmation_option(prompt="Erase this meter from every data set and collection?")
@json_option
@with_client
def erase(client: "Client", meter: str, as_json: bool) -> None:
    """Erase a meter's readings and words."""
    erased = client.erase_meter(meter)
    if as_json:
        print_json(erased)
    else:
        click.echo(f"Erased {erased.n_series:,} series from data sets, and {erased.n_words:,} from collections.")
