"""The options that several commands share."""

from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

Command = TypeVar("Command", bound=Callable[..., None])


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
        return [*super().get_params(context), *self._read_options()]

    def invoke(self, context: click.Context) -> Any:
        given = {option.name: context.params.pop(str(option.name)) for option in self._read_options()}
        context.params["reading"] = {name: value for name, value in given.items() if value not in (None, ())}
        return super().invoke(context)

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        own = [option for option in super().get_params(context) if isinstance(option, click.Option)]
        for title, options in ("Options", own), ("How to read a file", self._read_options()):
            with formatter.section(title):
                formatter.write_dl([record for option in options if (record := option.get_help_record(context))])

    def _read_options(self) -> list[click.Option]:
        taken = {flag for own in self.params for flag in own.opts}
        return [option for option in read_options() if taken.isdisjoint(option.opts)]


FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def file_of(*suffixes: str) -> dict[str, Any]:
    """Return the settings of an option that names a file to write, whose suffix chooses its format."""

    def check(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
        if path is not None and Path(path).suffix.lower().removeprefix(".") not in suffixes:
            raise click.BadParameter(f"The file's name must end in .{' or .'.join(suffixes)}.")
        return path

    return {"type": click.Path(dir_okay=False, writable=True), "callback": check}


def output_option(default: str) -> Callable[[Command], Command]:
    """Return the option that names the file to write."""
    path = click.Path(dir_okay=False, writable=True, allow_dash=True)
    return click.option(
        "-o", "--output", type=path, help=f"The file to write, or - for standard output. [default: {default}]"
    )


def with_client(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--url`, and a client of that server as its first argument.

    The key comes only from WORDMETER_KEY, since other users of a machine can see a command's arguments.
    """

    @click.option("--url", metavar="URL", help="The server. [default: WORDMETER_URL, or http://127.0.0.1:8000]")
    @wraps(command)
    def connected(url: str | None, **arguments: Any) -> None:
        from wordmeter.client import Client

        with Client(url) as client:
            command(client, **arguments)

    return connected
