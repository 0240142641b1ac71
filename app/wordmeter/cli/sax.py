"""The command that makes SAX words with no server."""

import sys
from pathlib import Path
from typing import Any

import click

from wordmeter.cli.options import ReadsFiles


@click.command(cls=ReadsFiles)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--word-size", default=8, show_default=True, help="The number of letters in a word.")
@click.option("--alphabet-size", default=8, show_default=True, help="The number of letters to choose from.")
@click.option("--normalize", default="series", show_default=True, type=click.Choice(["series", "dataset", "none"]))
@click.option("--breakpoints", default="gaussian", show_default=True, type=click.Choice(["gaussian", "quantile"]))
@click.option("--report", is_flag=True, help="Say on standard error, as JSON, how the file was read.")
def sax(
    file: Path,
    word_size: int,
    alphabet_size: int,
    normalize: Any,
    breakpoints: Any,
    report: bool,
    reading: dict[str, Any],
) -> None:
    """Print the SAX word of each series in FILE as CSV, with no server."""
    from wordmeter.reader.options import ReadOptions
    from wordmeter.reader.read import read_file
    from wordmeter.sax import SAX
    from wordmeter.spreadsheet import write_csv

    batch, how = read_file(file, ReadOptions(**reading))
    words = SAX(word_size, alphabet_size, normalize, breakpoints).fit(batch).words(batch)
    write_csv(sys.stdout, {"id": range(len(batch)) if batch.ids is None else batch.ids, "word": words})
    for line in [how.model_dump_json(indent=2, exclude_none=True)] if report else how.notes:
        click.echo(line, err=True)
