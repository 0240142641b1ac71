"""A series over its word (the paper's Figure 5), one position's alphabet (Figure 6), and a whole model."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import FuncNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from wordmeter.errors import InputError, NotFoundError
from wordmeter.output.text import rounded
from wordmeter.plots.canvas import ACCENT, FAINT, INK, SHADE, ValueScale, fixed_grid, new_figure, time_axis
from wordmeter.series import SeriesLike
from wordmeter.words.letters import GAP, to_words
from wordmeter.words.meaning import Meaning, Position
from wordmeter.words.model import WordModel

# Text is left out of a cell that is a smaller share of the plot's width or height than this.
LETTER_WIDTH, NOTE_WIDTH, LINE_HEIGHT = 0.011, 0.08, 0.024


def plot_word(model: WordModel, X: SeriesLike) -> Figure:
    """Draw one series over the distributions that its letters stand for."""
    batch = model.accept(X)
    if len(batch) != 1:
        raise InputError(f"A plot shows one series, but there are {len(batch)}.")
    symbols, meaning = model.encode(batch), model.describe()
    times, values = model.reading_times(batch), model.normalizer_.apply(batch).values
    chosen = [
        (at, at.letters[symbol]) for at, symbol in zip(meaning.positions, symbols[0], strict=True) if symbol != GAP
    ]
    extent = [*values[~np.isnan(values)], *(end for _, letter in chosen for end in (letter.low, letter.high))] or [0]
    room = (max(extent) - min(extent)) / 12
    scale = ValueScale(meaning, max(min(extent) - room, 0 if min(extent) >= 0 else -np.inf), max(extent) + room)

    word, name = to_words(symbols)[0], "This series" if batch.ids is None else f"{batch.ids[0]:.40}"
    figure = new_figure(
        f"{name} is the word {textwrap.wrap(word, 40)[0]}{'…' * (len(word) > 40)}",
        "Each span of time gets the letter whose usual values fit it best. Letters run from a, the lowest, upwards.",
    )
    axes = figure.subplots()
    scale.apply(axes)
    for position, letter in chosen:
        shades = scale.density(position, letter)[:, None]
        span, edges = [position.start, position.end], scale.edges(position)
        axes.pcolormesh(span, edges, shades, cmap="Blues", vmin=0, vmax=1.7)
        axes.hlines(letter.mean, position.start, position.end, color=INK, linestyle="--", linewidth=1)
    for position, character, symbol in zip(meaning.positions, word, symbols[0], strict=True):
        axes.axvline(position.start, color=FAINT, linewidth=0.7)
        width, middle = _width(meaning, position), (position.start + position.end) / 2
        above: dict[str, Any] = {"ha": "center", "transform": axes.get_xaxis_transform()}
        if width > LETTER_WIDTH:
            axes.text(middle, 1.06, character, size=15 if width > 0.02 else 9, weight="bold", color=INK, **above)
        if width > NOTE_WIDTH and symbol != GAP:
            axes.text(middle, 1.015, f"level {symbol + 1} of {len(position.letters)}", size=9, color=FAINT, **above)
    (line,) = axes.plot(times, values, color=ACCENT, marker="." if len(values) <= 100 else "", label="Readings")
    time_axis(axes, meaning)
    keys = [
        line,
        Patch(color=SHADE, label="Where the letter's values usually lie (darker is more often)"),
        Line2D([], [], color=INK, linestyle="--", linewidth=1, label="The letter's mean"),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    return figure


def plot_alphabet(model: WordModel, position: int) -> Figure:
    """Draw the distribution and the share of each letter at one position, counted from 0."""
    return draw_alphabet(model.describe(), position)


def draw_alphabet(meaning: Meaning, position: int) -> Figure:
    """The same from a model's description, which takes long to make for a long word."""
    if not 0 <= position < len(meaning.positions):
        raise NotFoundError(f"There is no position {position}. They run from 0 to {len(meaning.positions) - 1}.")
    at = meaning.positions[position]
    low, high = min(letter.low for letter in at.letters), max(letter.high for letter in at.letters)
    scale = ValueScale(meaning, low, high + (high - low) / 20)
    figure = new_figure(
        f"The letters for {at.span}",
        f"Position {position} of the word. A letter is widest where its values most often lie. The dot is its mean.",
    )
    grid = fixed_grid(figure, 2, 1, top=0.85, hspace=0.08, height_ratios=[5, 1])
    shapes = figure.add_subplot(grid[0])
    shares = figure.add_subplot(grid[1], sharex=shapes)
    shapes.tick_params(labelbottom=False)
    scale.apply(shapes)
    edges, columns = scale.edges(at), range(len(at.letters))
    for column, letter in zip(columns, at.letters, strict=True):
        half = 0.44 * scale.density(at, letter).repeat(2)
        # Empty intervals are left out, since they would swell an SVG.
        shapes.fill_betweenx(edges.repeat(2)[1:-1], column - half, column + half, half > 0, color=SHADE, linewidth=0)
    shapes.plot(columns, [letter.mean for letter in at.letters], "o", color=INK, markersize=4, clip_on=False)
    shapes.grid(axis="y", alpha=0.25)
    shapes.set_axisbelow(True)
    bars = shares.bar(columns, [letter.share for letter in at.letters], color="#b8c2cc")
    shares.bar_label(bars, fmt="{:.0%}", size=8)
    shares.set(yticks=[], ylabel="Share of\nseries", ymargin=0.4, xlim=(-0.6, len(columns) - 0.4))
    shares.set_xticks(columns, [letter.letter for letter in at.letters], size=12, weight="bold")
    return figure


def plot_model(model: WordModel) -> Figure:
    """Draw every letter of every position, as tall as it is frequent and coloured by its mean."""
    meaning = model.describe()
    means = [letter.mean for position in meaning.positions for letter in position.letters]
    scale = ValueScale(meaning, min(means), max(means))
    norm = FuncNorm((scale.forward, scale.inverse), scale.low, scale.high)
    colours = ScalarMappable(norm, "YlOrRd")
    figure = new_figure(
        meaning.summary if meaning.structured else "No structure was found",
        "Each column is one position of the word. Each cell is a letter, with its mean; taller cells are more common.",
    )
    axes = figure.subplots()
    cells = []
    for position in meaning.positions:
        width, span = _width(meaning, position), [position.start, position.end]
        tops = np.cumsum([letter.share for letter in position.letters]).tolist()
        for letter, top in zip(position.letters, tops, strict=True):
            bottom = top - letter.share
            cells.append([(span[0], bottom), (span[1], bottom), (span[1], top), (span[0], top)])
            if width > LETTER_WIDTH and letter.share > LINE_HEIGHT:
                text = f"{letter.letter}  {rounded(letter.mean)}" if width > NOTE_WIDTH else letter.letter
                ink = "white" if norm(letter.mean) > 0.65 else INK
                axes.text(
                    sum(span) / 2, top - letter.share / 2, text, ha="center", va="center_baseline", size=8, color=ink
                )
    # White lines would hide narrow cells, and thousands of cells would swell an SVG.
    crowded = len(meaning.positions) * LETTER_WIDTH > 1
    style: dict[str, Any] = {"linewidths": 0, "antialiased": False} if crowded else {"linewidths": 0.6}
    axes.add_collection(
        PolyCollection(
            cells,
            facecolors=colours.to_rgba(np.array(means)),
            edgecolors="white",
            rasterized=crowded,
            **style,
        )
    )
    time_axis(axes, meaning)
    axes.set(ylim=(0, 1), ylabel="Share of series")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    scale.label_axis(figure.colorbar(colours, ax=axes, pad=0.02).ax.yaxis, "Mean value")
    return figure


def _width(meaning: Meaning, position: Position) -> float:
    return (position.end - position.start) / (meaning.positions[-1].end - meaning.positions[0].start)
