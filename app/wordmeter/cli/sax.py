"""The command that makes SAX words with no server."""

from pathlib import Path
from typing import Any

import click

from wordmeter.cli.options import FILE, ReadsFiles, json_option
from wordmeter.cli.output import print_csv, print_json, remark
from wordmeter.processes import starting_up


@click.command(cls=ReadsFiles)
@click.argument("file", type=FILE)
@click.option("--word-size", default=8, show_default=True, help="The number of letters in a word.")
@click.option("--alphabet-size", default=8, show_default=True, help="The number of letters to choose from.")
@click.option("--normalize", default="series", show_default=True, type=click.Choice(["series", "dataset", "none"]))
@click.option("--breakpoints", default="gaussian", show_default=True, type=click.Choice(["gaussian", "quantile"]))
@click.option("--report", is_flag=True, help="Say on standard error, as JSON, how the file was read.")
@json_option
def sax(
    file: Path,
    word_size: int,
    alphabet_size: int,
    normalize: Any,
    breakpoints: str,
    report: bool,
    as_json: bool,
    reading: dict[str, Any],
) -> None:
    """Print each series' SAX word as CSV, with no server."""
    # The estimator calls the same functions, but importing scikit-learn for it would double the time on a usual file.
    with starting_up():
        from wordmeter.reader.options import ReadOptions
        from wordmeter.reader.read import read_file
        from wordmeter.sax.paa import gaussian_breakpoints, quantile_breakpoints, sax_symbols
        from wordmeter.sax.sizes import Sizes
        from wordmeter.series.moments import Normalizer
        from wordmeter.words.letters import to_words

    Sizes(word_size=word_size, alphabet_size=alphabet_size)
    batch, how = read_file(file, ReadOptions(**reading))
    normalizer = Normalizer.learn(normalize, batch)
    if breakpoints == "gaussian":
        cuts = gaussian_breakpoints(alphabet_size)
    else:
        cuts = quantile_breakpoints(batch, word_size, alphabet_size, normalizer)
    words = to_words(sax_symbols(batch, word_size, cuts, normalizer))
    if report:
        click.echo(how.model_dump_json(indent=2, exclude_none=True), err=True)
    else:
        remark(*how.notes)
    if as_json:
        print_json({"ids": batch.ids, "words": words, "report": how})
    else:
        print_csv(len(batch), batch.ids, {"word": words})
