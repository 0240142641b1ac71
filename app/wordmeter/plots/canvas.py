"""What every picture shares: its frame, its axes of time and value, and its way to bytes."""

import io
import warnings
from typing import Any, Literal

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, PercentFormatter

from wordmeter.errors import InputError
from wordmeter.kernels import Floats
from wordmeter.output.text import printable
from wordmeter.plots.fonts import as_written
from wordmeter.series.timeline import clock_time
from wordmeter.series.units import SECONDS_PER_HOUR
from wordmeter.words.meaning import Letter, Meaning, Position

INK, ACCENT, FAINT, SHADE = "#1d2733", "#d1495b", "#66717e", "#5b9bd0"
WIDTH, HEIGHT, TITLE_LINE, DPI = 11, 5.6, 0.28, 110
# The margins of a fixed grid. Like the sizes above, they are in inches.
LEFT, RIGHT, BOTTOM = 0.95, 0.3, 0.7
LARGEST = 1e100
TIME_LABELS = {
    "index": "Reading number",
    "number": "Time",
    "date": "Time of day",
    "share": "Time, from the series' start to its end",
}


def new_figure(title: str, subtitle: str, height: float = HEIGHT) -> Figure:
    """Return a titled figure. It is not pyplot's, so it needs no screen and no closing."""
    figure = Figure(figsize=(WIDTH, height), dpi=DPI)
    line = TITLE_LINE / height
    figure.set_layout_engine("constrained", rect=(0.005, 0, 0.99, 1 - 2.6 * line))
    figure.text(0.01, 1 - line, printable(title), size=14, weight="bold", color=INK, **as_written(title))
    figure.text(0.01, 1 - 2 * line, printable(subtitle), size=10, color=FAINT, **as_written(subtitle))
    return figure


def fixed_grid(figure: Figure, n_rows: int, n_columns: int, top: float, **spacing: Any) -> GridSpec:
    """Give axes fixed places, `top` inches down. Measuring every label for a layout takes longer than drawing them."""
    figure.set_layout_engine(None)
    sides = {"left": LEFT / WIDTH, "right": 1 - RIGHT / WIDTH}
    height = figure.get_figheight()
    return figure.add_gridspec(n_rows, n_columns, top=1 - top / height, bottom=BOTTOM / height, **sides, **spacing)


def render(figure: Figure, format: Literal["svg", "png"]) -> bytes:
    """Return a figure as the bytes of an image file."""
    buffer = io.BytesIO()
    # Text that stays text in an SVG is drawn with the viewer's fonts, which may have letters that ours lack.
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        if format == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(buffer, format=format)
    return buffer.getvalue()


class ValueScale:
    """An even scale, or a square-root one for loads, where small readings would otherwise crowd the bottom."""

    def __init__(self, meaning: Meaning, low: float, high: float) -> None:
        means = [letter.mean for position in meaning.positions for letter in position.letters]
        if not -LARGEST < low <= high < LARGEST:
            raise InputError(f"Values beyond {LARGEST:g} cannot be drawn.")
        self.low, self.high = (low, high) if low < high else (low - 1, high + 1)
        self.rooted = self.low >= 0 and np.median(means) < self.high / 4
        if self.rooted:
            self.low = 0.0
        self.remarks = f" ({printable(meaning.unit)})" if meaning.unit else ""
        self.remarks += ", square-root scale" if self.rooted else ""

    def forward(self, values: Floats) -> Floats:
        """Return where values lie on the page, in any unit."""
        return np.sign(values) * np.sqrt(np.abs(values)) if self.rooted else values

    def inverse(self, places: Floats) -> Floats:
        """Return the values at places on the page."""
        return np.sign(places) * places**2 if self.rooted else places

    def edges(self, position: Position) -> Floats:
        """Return the edges of a position's value intervals. The open ones close where its letters thin out."""
        ends = [*position.value_bounds, *(end for letter in position.letters for end in (letter.low, letter.high))]
        room = (self.high - self.low) / 100
        return np.clip([min(ends) - room, *position.value_bounds, max(ends) + room], self.low, self.high)

    def density(self, position: Position, letter: Letter) -> Floats:
        """Return how thickly a letter's values lie on the page in each interval, from 0 to 1."""
        # A floor on the height keeps a heap of equal readings from making all else look empty.
        heights = np.diff(self.forward(self.edges(position)))
        shares = letter.distribution or [own is letter for own in position.letters]
        density: Floats = np.array(shares) / np.maximum(heights, heights.sum() / 50)
        return np.asarray(density / density.max())

    def label_axis(self, axis: Axis, name: str = "Value") -> None:
        """Name an axis, and give it round ticks that are evenly spread on the page."""
        axis.set_label_text(f"{name}{self.remarks}", **as_written(self.remarks))
        if self.rooted:
            ticks = [float(f"{tick:.1g}") for tick in np.linspace(0, np.sqrt(self.high), 9) ** 2]
            axis.set_major_locator(FixedLocator(sorted(set(ticks))))
            axis.set_major_formatter("{x:g}")

    def apply(self, axes: Axes) -> None:
        """Make this the vertical scale."""
        axes.set_yscale("function", functions=(self.forward, self.inverse))
        axes.set_ylim(self.low, self.high)
        self.label_axis(axes.yaxis)


def time_axis(axes: Axes, meaning: Meaning) -> None:
    """Make the model's time the horizontal scale, with clock times where it has them."""
    start, end = meaning.positions[0].start, meaning.positions[-1].end
    axes.set_xlim(start, end)
    axes.set_xlabel(TIME_LABELS[meaning.clock])
    if meaning.clock == "date":
        hours = MaxNLocator(9, steps=[1, 1.2, 2, 2.4, 3, 6, 10]).tick_values(
            start / SECONDS_PER_HOUR, end / SECONDS_PER_HOUR
        )
        axes.xaxis.set_major_locator(FixedLocator([hour * SECONDS_PER_HOUR for hour in hours]))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: clock_time(seconds)))
    elif meaning.clock == "share":
        axes.xaxis.set_major_formatter(PercentFormatter(1))
