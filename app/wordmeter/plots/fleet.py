"""A collection's segments, and its atypical days."""

import math
from collections.abc import Sequence
from textwrap import shorten

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from wordmeter.analysis.answers import ScoredDay
from wordmeter.analysis.atypical import Reason
from wordmeter.analysis.collection import Collection
from wordmeter.analysis.segments import Segment
from wordmeter.errors import InputError
from wordmeter.output.text import printable, rounded
from wordmeter.plots.canvas import ACCENT, BOTTOM, FAINT, INK, LEFT, RIGHT, SHADE, WIDTH, fixed_grid, new_figure
from wordmeter.plots.fonts import as_written
from wordmeter.series.batch import SECONDS_PER_DAY

# In inches.
TOP, PANEL_HEIGHT, GAP_ACROSS, GAP_DOWN = 1.25, 1.85, 0.7, 0.85
NOTE_LETTERS = 48
BAND_ALPHA, BLAME_ALPHA = 0.35, 0.13


def plot_segments(collection: Collection, segments: Sequence[Segment]) -> Figure:
    """Draw the profile of each of `collection.segments()`."""
    members = "days" if all(own.size == own.n_days for own in segments) else "meters"
    title = f"{len(segments)} segments of {sum(own.size for own in segments):,} {members}"
    figure, panels = _panels(collection, len(segments), title, "Each panel has a scale of its own.")
    timeline = collection.model.timeline_
    each = "a day" if timeline.end + timeline.step - timeline.start == SECONDS_PER_DAY else "a series"
    for axes, own in zip(panels, segments, strict=True):
        _profile(axes, collection, own.profile, own.low, own.high)
        total = "" if own.total is None else f"{rounded(own.total)} {collection.unit} {each}. "
        words = ", ".join(typical.word[:12] for typical in own.words[:3])
        size = f"{own.size:,} {members[: -1 if own.size == 1 else None]}"
        note = shorten(f"{total}Words: {words}", NOTE_LETTERS, placeholder=" …")
        _title(axes, f"{own.segment}: {size} ({own.share:.0%})", note)
    _legend(figure, "Mean", "Four fifths of the readings")
    return figure


def plot_atypical(collection: Collection, days: Sequence[ScoredDay]) -> Figure:
    """Draw each of `collection.atypical()` over what is usual for its meter."""
    if not days:
        raise InputError("No day has a score, so there is nothing to draw.")
    figure, panels = _panels(
        collection,
        len(days),
        "The most atypical days",
        "A score of 1 is an ordinary day. Under it are the hours most responsible, with their mean reading.",
    )
    for axes, day in zip(panels, days, strict=True):
        readings, usual = collection.in_context(day)
        _profile(axes, collection, *usual)
        axes.plot(_middles(collection), readings, color=ACCENT, linewidth=1.6)
        for reason in (reasons := day.reasons or []):
            axes.axvspan(reason.start, reason.end, color=ACCENT, alpha=BLAME_ALPHA, linewidth=0)
        name = day.id if not day.date or str(day.date) in day.id else f"{day.id:.20} {day.date}"
        _title(axes, f"{name:.32}, score {day.score:.1f}", _why(reasons[0]) if reasons else "")
    blame = Patch(color=ACCENT, alpha=BLAME_ALPHA, linewidth=0, label="Hours responsible")
    _legend(
        figure, "The meter's mean", "Four fifths of its readings", Line2D([], [], color=ACCENT, label="The day"), blame
    )
    return figure


def _why(reason: Reason) -> str:
    observed, expected = rounded(reason.observed, reason.expected), rounded(reason.expected, reason.observed)
    return f"{reason.span}: {observed}, {reason.against}'s usual {expected}"


def _panels(collection: Collection, count: int, title: str, subtitle: str) -> tuple[Figure, list[Axes]]:
    n_columns = count if count < 4 else 2 if count == 4 else 3
    n_rows, timeline = math.ceil(count / n_columns), collection.model.timeline_
    height = TOP + n_rows * (PANEL_HEIGHT + GAP_DOWN) - GAP_DOWN + BOTTOM
    width = (WIDTH - LEFT - RIGHT + GAP_ACROSS) / n_columns - GAP_ACROSS
    figure = new_figure(title, subtitle, height)
    grid = fixed_grid(figure, n_rows, n_columns, TOP, wspace=GAP_ACROSS / width, hspace=GAP_DOWN / PANEL_HEIGHT)
    panels = [figure.add_subplot(grid[place]) for place in range(count)]
    start, end = timeline.start, timeline.end + timeline.step
    for axes in panels:
        axes.set_xlim(start, end)
        ticks = np.linspace(start, end, 5)
        if timeline.clock == "date":
            axes.set_xticks(ticks, map(timeline.label, ticks))
        axes.tick_params(labelsize=8)
        axes.locator_params("y", nbins=4)
        axes.ticklabel_format(axis="y", scilimits=(-3, 5))
        axes.yaxis.get_offset_text().set(x=-0.03, ha="right", size=8)
        axes.spines[["top", "right"]].set_visible(False)
    unit = printable(collection.unit or "Value")
    for axes in panels[::n_columns]:
        axes.set_ylabel(unit, **as_written(unit))
    return figure, panels


def _middles(collection: Collection) -> ArrayLike:
    timeline = collection.model.timeline_
    return timeline.slot_times + timeline.step / 2


def _profile(axes: Axes, collection: Collection, *curves: object) -> None:
    mean, low, high = np.array(curves, float)
    axes.fill_between(_middles(collection), low, high, color=SHADE, alpha=BAND_ALPHA, linewidth=0)
    axes.plot(_middles(collection), mean, color=INK, linewidth=1.4)
    axes.axhline(0, color=FAINT, linewidth=0.5)


def _title(axes: Axes, title: str, note: str) -> None:
    axes.set_title(printable(title), loc="left", size=10, weight="bold", color=INK, y=1, pad=17, **as_written(title))
    axes.text(0, 1.03, printable(note), transform=axes.transAxes, size=8.5, color=FAINT, **as_written(note))


def _legend(figure: Figure, mean: str, band: str, *more: Line2D | Patch) -> None:
    keys = [Line2D([], [], color=INK, label=mean), Patch(color=SHADE, alpha=BAND_ALPHA, linewidth=0, label=band), *more]
    figure.legend(handles=keys, loc="lower center", ncols=len(keys), frameon=False)
