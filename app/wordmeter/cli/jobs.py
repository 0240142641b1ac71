"""Commands that start jobs, and follow them."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from wordmeter.cli.datasets import tell_of
from wordmeter.cli.models import print_version
from wordmeter.cli.options import ReadsFiles, json_option, with_client
from wordmeter.cli.output import print_json, print_table, remark

if TYPE_CHECKING:
    from wordmeter.client import Client
    from wordmeter.client.records import Job

MODEL_KINDS, READING_KINDS = ("saxo", "sax", "hybrid", "hcw"), ("energy", "power", "cumulative")

wait_option = click.option("--wait/--no-wait", default=True, help="Wait for the result, or print the job's id at once.")


def _parse_params(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    params = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or name in ("name", "dataset", "kind", "wait"):
            raise click.BadParameter(f"{pair!r} is not a model's parameter as NAME=VALUE, such as random_state=1.")
        try:
            value = json.loads(text)
        except ValueError:
            value = text
        params[name.replace("-", "_")] = value
    return params


def learns(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of a job that learns."""
    param_help = "Any other parameter, as NAME=VALUE, where the value is a word or JSON. It may be repeated."
    for option in (
        with_client,
        json_option,
        wait_option,
        click.option("-p", "--param", "params", multiple=True, callback=_parse_params, help=param_help),
        click.option("--word-size", type=int, help="The number of letters in a word."),
    ):
        command = option(command)
    return command


@contextmanager
def dataset_id(client: "Client", data: str, reading: dict[str, Any]) -> Iterator[str]:
    """Yield the id that was given, or that of a file once it is uploaded."""
    with client.stored(data, **reading) as dataset:
        if not isinstance(dataset, str):
            tell_of(dataset)
        yield str(dataset)


def _given(**params: Any) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}


@click.command(cls=ReadsFiles)
@click.argument("name")
@click.argument("data")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    metavar="KIND",
    type=click.Choice(MODEL_KINDS + READING_KINDS),
    help="saxo (the default), sax, hybrid or hcw. Repeat it to say that a file holds energy, power or is cumulative.",
)
@click.option("--preset", help="Learn an hcw of this preset. `fast` has smaller members.")
@learns
def train(
    client: "Client",
    name: str,
    data: str,
    kinds: tuple[str, ...],
    preset: str | None,
    word_size: int | None,
    params: dict[str, Any],
    wait: bool,
    as_json: bool,
    reading: dict[str, Any],
) -> None:
    """Learn a new version of a model, and print it.

    NAME is the model's. DATA is a data set's id, or a file to upload first.
    """
    kind = next((kind for kind in reversed(kinds) if kind in MODEL_KINDS), "hcw" if preset else "saxo")
    reading |= _given(kind=next((kind for kind in reversed(kinds) if kind in READING_KINDS), None))
    with dataset_id(client, data, reading) as dataset:
        job = client.train(name, dataset, kind, wait=False, **params | _given(word_size=word_size, preset=preset))
    follow(client, job, wait, as_json)


@click.command(cls=ReadsFiles)
@click.argument("data")
@learns
def evaluate(
    client: "Client",
    data: str,
    word_size: int | None,
    params: dict[str, Any],
    wait: bool,
    as_json: bool,
    reading: dict[str, Any],
) -> None:
    """Compare SAXO, SAX and others on labelled series.

    DATA is a data set's id, or a file to upload first. The parameters are SAXO's.
    """
    with dataset_id(client, data, reading) as dataset:
        job = client.evaluate(dataset, wait=False, **params | _given(word_size=word_size))
    follow(client, job, wait, as_json)


@click.command()
@click.argument("job")
@json_option
@with_client
def wait(client: "Client", job: str, as_json: bool) -> None:
    """Wait for a job, and print its result."""
    follow(client, job, True, as_json)


@click.command()
@click.argument("job")
@json_option
@with_client
def cancel(client: "Client", job: str, as_json: bool) -> None:
    """Stop a job that is queued or running."""
    cancelled = client.cancel(job)
    if as_json:
        print_json(cancelled)
    else:
        click.echo(f"Job {job} is cancelled.")


def follow(client: "Client", job: "Job | str", wait: bool, as_json: bool) -> None:
    """Print a job's result, or if not to `wait` its id."""
    if not wait:
        (print_json if as_json else click.echo)(job)
        return
    result = client.wait(job).result or {}
    if result.keys() == {"model", "version"}:
        version = client.version("{model}@{version}".format_map(result))
        remark((version.meaning or {}).get("summary", ""))
        print_version(version, as_json)
    elif "collection" in result:
        replaced = " {n_replaced:,} days were there already." if result["n_replaced"] else ""
        remark(f"The collection holds {{n_series:,}} words of {{model}}@{{version}}.{replaced}".format_map(result))
        if as_json:
            print_json(result)
        else:
            click.echo(result["collection"])
    elif "methods" in result and not as_json:
        print_table(
            {"method": method} | score | {"auc": f"{score['auc']:.3f}", "compression": f"{score['compression']:.1%}"}
            for method, score in result["methods"].items()
        )
        remark(f"Learned from {result['n_train']:,} series, and tested on {result['n_test']:,}.")
    else:
        print_json(result)
