"""The `wordmeter` command. Each command imports what it needs, so that `--help` answers at once."""

from typing import Any

import click

from wordmeter.cli import keys, sax, serving
from wordmeter.errors import WordmeterError, summarize


class Commands(click.Group):
    """Turns the errors that users can mend into one line and exit code 1."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except WordmeterError as error:
            raise click.ClickException(str(error)) from None
        except ValueError as error:
            from pydantic import ValidationError

            if isinstance(error, ValidationError):
                raise click.ClickException(summarize(error.errors())) from None
            raise


@click.group(cls=Commands, commands=[serving.serve, serving.worker, serving.compile_kernels, keys.keys, sax.sax])
@click.version_option(package_name="wordmeter")
def main() -> None:
    """Turn load curves, or any time series, into short words, and classify them."""
