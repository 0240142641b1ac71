"""The `wordmeter` command. Each command imports what it needs, so that `--help` answers at once."""

from typing import Any

import click

from wordmeter.cli import (
    bulk,
    datasets,
    drift,
    fleet,
    jobs,
    keys,
    listing,
    models,
    pictures,
    sample,
    sax,
    serving,
    words,
)
from wordmeter.cli.output import remark
from wordmeter.errors import WordmeterError, summarize
from wordmeter.output.text import printable

SECTIONS: dict[str, list[click.Command]] = {
    "Run the service": [serving.serve, serving.worker, keys.keys, serving.compile_kernels],
    "Learn, on a server": [
        datasets.upload,
        jobs.train,
        jobs.evaluate,
        drift.drift,
        drift.update,
        jobs.wait,
        jobs.cancel,
    ],
    "Use a model, on a server": [words.encode, words.predict, pictures.plot, pictures.report],
    "Keep and question a fleet's words": [
        fleet.collect,
        fleet.add,
        fleet.words,
        fleet.similar,
        fleet.atypical,
        fleet.score,
        fleet.segments,
    ],
    "Manage a server": [
        listing.listing,
        models.alias,
        models.export,
        models.import_model,
        datasets.delete,
        datasets.erase,
    ],
    "Work with no server": [sax.sax, bulk.bulk, sample.sample],
}
# What a shell reports for a process that Ctrl-C has ended.
INTERRUPTED = 130


class Commands(click.Group):
    """Turns the errors that users can mend into one line and exit code 1."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except KeyboardInterrupt as stop:
            remark(_with_notes("Interrupted.", stop))
            context.exit(INTERRUPTED)
        except BrokenPipeError:
            # click ends quietly when the reader of its output has gone.
            raise
        except WordmeterError as error:
            raise click.ClickException(_with_notes(str(error), error)) from None
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise click.ClickException(printable(cause)) from None
        except ValueError as error:
            from pydantic import ValidationError

            if isinstance(error, ValidationError):
                raise click.ClickException(summarize(error.errors())) from None
            raise

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{own.name:{width}}", own.get_short_help_str(formatter.width)) for own in commands]
                )


def _with_notes(message: str, error: BaseException) -> str:
    return printable(" ".join([message, *getattr(error, "__notes__", [])]))


@click.group(cls=Commands, commands=[command for section in SECTIONS.values() for command in section])
@click.version_option(package_name="wordmeter")
def main() -> None:
    """Turn load curves, or any time series, into short words, and classify them.

    The server is WORDMETER_URL or http://127.0.0.1:8000, and its key is WORDMETER_KEY.
    """
