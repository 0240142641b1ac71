"""Commands that print a word or a class for each series in a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wordmeter.cli.options import FILE, ReadsFiles, json_option, with_client
from wordmeter.cli.output import print_csv, print_json, remark

if TYPE_CHECKING:
    from wordmeter.client import Client
    from wordmeter.client.answers import Answers

STATS = ("mean", "deviation", "total")

stats_option = click.option("--stats", is_flag=True, help="Add each series' mean, deviation and total.")


@click.command(cls=ReadsFiles)
@click.argument("model")
@click.argument("file", type=FILE)
@stats_option
@json_option
@with_client
def encode(client: "Client", model: str, file: Path, stats: bool, as_json: bool, reading: dict[str, Any]) -> None:
    """Print a model's word for each series, as CSV.

    MODEL is `name`, `name@3`, `name@latest` or `name@alias`.
    """
    answers = client.encode(model, file, stats=stats, **reading)
    if as_json:
        _print_json(answers, "words")
    else:
        _print_csv(answers, {"word": answers.table["word"]})


@click.command(cls=ReadsFiles)
@click.argument("model")
@click.argument("file", type=FILE)
@stats_option
@json_option
@with_client
def predict(client: "Client", model: str, file: Path, stats: bool, as_json: bool, reading: dict[str, Any]) -> None:
    """Print a classifier's label for each series, as CSV.

    The probability of each class follows in a column `p_CLASS`.
    """
    answers = client.predict(model, file, stats=stats, **reading)
    if as_json:
        _print_json(answers, "labels", "classes", "probabilities")
    else:
        probabilities = {f"p_{name}": own for name, own in zip(answers.classes, answers.probabilities.T, strict=True)}
        _print_csv(answers, {"label": answers.table["label"]} | probabilities)


def _print_json(answers: "Answers", *own: str) -> None:
    """Print what the route would have answered in JSON."""
    _warn(answers)
    fields = ("model", "version", "ids", *own, "means", "deviations", "totals", "out_of_range", "report")
    print_json({field: value for field in fields if (value := getattr(answers, field)) is not None})


def _print_csv(answers: "Answers", columns: dict[str, Any]) -> None:
    _warn(answers)
    given = dict(zip(answers.table.column_names, answers.table.columns, strict=True))
    print_csv(len(answers), given.get("id"), columns | {name: given[name] for name in STATS if name in given})


def _warn(answers: "Answers") -> None:
    remark(*(answers.report or {}).get("notes", []))
    if strays := len(answers.out_of_range):
        remark(f"{strays:,} of {len(answers):,} series lie far outside all that the model has seen. Check their unit.")
