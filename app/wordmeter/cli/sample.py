"""The command that makes a file to try the others on."""

import sys

import click


@click.command()
@click.option("--homes", default=60, show_default=True, type=click.IntRange(3, 10_000))
@click.option("--days", default=28, show_default=True, type=click.IntRange(1, 1000))
def sample(homes: int, days: int) -> None:
    """Print synthetic half-hourly readings as CSV.

    Three meters have a fault on the last day.
    """
    from wordmeter.output.spreadsheet import write_csv
    from wordmeter.synthetic import faulty_readings

    write_csv(sys.stdout, faulty_readings(homes, days))
