"""Commands that compare new days with a model, and fold them into it."""

from typing import TYPE_CHECKING, Any

import click

from wordmeter.cli.jobs import dataset_id, follow, wait_option
from wordmeter.cli.options import ReadsFiles, json_option, with_client
from wordmeter.cli.output import print_json, print_table, remark

if TYPE_CHECKING:
    from wordmeter.client import Client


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
    with dataset_id(client, data, reading) as dataset:
        job = client.update(model, dataset, forget, wait=False)
    follow(client, job, wait, as_json)
