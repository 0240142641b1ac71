"""What commands print. Results go to standard output, and remarks to standard error."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, TextIO, cast

import click

from wordmeter.output.saving import save_whole
from wordmeter.output.text import printable


def remark(*lines: str) -> None:
    """Tell the user something that is no part of the result."""
    for line in lines:
        click.echo(printable(line), err=True)


def print_json(result: object) -> None:
    """Print records, lists and arrays as JSON."""
    from pydantic_core import to_json

    click.echo(to_json(result, inf_nan_mode="null", fallback=lambda array: array.tolist()))


def print_table(rows: Iterable[Mapping[str, Any]]) -> None:
    """Print aligned columns. Nothing is wrapped or cut, so that a line can be searched and an id copied."""
    listed = list(rows)
    if not listed:
        remark("There are none.")
        return
    lines = [[name.upper() for name in listed[0]], *([_cell(cell) for cell in row.values()] for row in listed)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def print_csv(n_series: int, ids: Any, columns: Mapping[str, Any]) -> None:
    """Print a row for each series, after its id or else its number."""
    from wordmeter.output.spreadsheet import write_csv

    with click.open_file("-", "w", encoding="utf-8") as stream:
        write_csv(cast("TextIO", stream), {"id": range(n_series) if ids is None else ids, **columns})
        stream.flush()


def write_file(content: bytes, output: str | None, default: str, as_json: bool) -> None:
    """Write a file and print its name. One that the user did not name is never overwritten."""
    if output == "-":
        click.echo(content, nl=False)
        return
    if output is None and Path(default).exists():
        raise click.ClickException(f"{default} exists. To overwrite it, name it with -o.")
    save_whole(output or default, content)
    if as_json:
        print_json({"file": output or default})
    else:
        click.echo(output or default)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M}"
    if isinstance(value, list):
        return ",".join(map(_cell, value)) or "-"
    return "-" if value in (None, "") else printable(value)
