"""Commands that list what a server keeps."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from wordmeter.cli.options import json_option, with_client
from wordmeter.cli.output import print_json, print_table

if TYPE_CHECKING:
    from wordmeter.client import Client


def _print(records: Sequence[Any], as_json: bool, fields: str, **derived: Callable[[Any], object]) -> None:
    if as_json:
        print_json(records)
    else:
        print_table(
            {field: getattr(record, field) for field in fields.split()}
            | {field: derive(record) for field, derive in derived.items()}
            for record in records
        )


def _pairs(mapping: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in mapping.items() if value is not None)


@click.group("list")
def listing() -> None:
    """List the data sets, models, versions, collections or jobs."""


@listing.command()
@json_option
@with_client
def datasets(client: "Client", as_json: bool) -> None:
    """List the data sets, oldest first."""
    _print(client.datasets(), as_json, "id created_at n_series labelled unit name")


@listing.command()
@json_option
@with_client
def models(client: "Client", as_json: bool) -> None:
    """List the models, with their versions and aliases."""
    _print(client.models(), as_json, "name versions", aliases=lambda model: _pairs(model.aliases))


@listing.command()
@click.argument("name")
@json_option
@with_client
def versions(client: "Client", name: str, as_json: bool) -> None:
    """List the versions of the model NAME, oldest first."""
    _print(
        client.versions(name), as_json, "version created_at kind dataset aliases", params=lambda own: _pairs(own.params)
    )


@listing.command()
@json_option
@with_client
def collections(client: "Client", as_json: bool) -> None:
    """List the collections, oldest first."""
    _print(client.collections(), as_json, "id created_at model version n_series readings")


@listing.command()
@click.option("--status", type=click.Choice(["queued", "running", "succeeded", "failed", "cancelled"]))
@json_option
@with_client
def jobs(client: "Client", status: Any, as_json: bool) -> None:
    """List the jobs, oldest first."""
    _print(
        client.jobs(status),
        as_json,
        "id created_at kind status",
        progress=lambda job: f"{job.progress:.0%}",
        model=lambda job: job.request.get("model"),
        remark=lambda job: job.error or job.waiting_for,
    )
