"""The options that several commands share."""

from functools import cache
from typing import Any, get_args

import click


@cache
def read_options() -> list[click.Option]:
    """Return an option for each of the reader's."""
    from wordmeter.reader.options import ReadOptions

    options = []
    for name, field in ReadOptions.model_fields.items():
        flag = name.replace("_", "-")
        flags = f"--{flag}/--no-{flag}" if bool in get_args(field.annotation) else f"--{flag}"
        options.append(
            click.Option([flags], multiple=field.annotation == list[str], default=None, help=field.description)
        )
    return options


class ReadsFiles(click.Command):
    """A command with the read options: `@click.command(cls=ReadsFiles)`. It gets those given as a dict, `reading`.

    The options are built only when the command is used, since pydantic would treble the time of `wordmeter --help`.
    """

    def get_params(self, context: click.Context) -> list[click.Parameter]:
        return [*super().get_params(context), *read_options()]

    def invoke(self, context: click.Context) -> Any:
        given = {option.name: context.params.pop(str(option.name)) for option in read_options()}
        context.params["reading"] = {name: value for name, value in given.items() if value not in (None, ())}
        return super().invoke(context)

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in ("Options", super().get_params(context)), ("How to read a file", read_options()):
            with formatter.section(title):
                formatter.write_dl([record for option in options if (record := option.get_help_record(context))])
