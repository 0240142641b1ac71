"""Progress bars on standard error. They are silent where that is no terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol


class Bar(Protocol):
    """Moves a bar."""

    def __call__(self, done: float, note: str = "") -> None:
        """Show the share of the work that is done, from 0 to 1, and a note beside it."""


def _silent(done: float, note: str = "") -> None:
    pass


@contextmanager
def progress(title: str, *, shown: bool = True) -> Iterator[Bar]:
    """Show a bar while the block runs, and clear it afterwards."""
    if not (shown and sys.stderr and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
        yield _silent
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    heading, remark = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[note]}"))
    columns = heading, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), remark
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        task = bars.add_task(title, total=1, note="")

        def move(done: float, note: str = "") -> None:
            bars.update(task, completed=done, note=note)

        yield move
