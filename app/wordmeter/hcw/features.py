"""Everything that the members read of a series, worked out once for all of them.

This stays on the CPU even beside a GPU. Rounding decides ties on the flat stretches of a load curve, so training must
round as prediction does, and torch can do that only in passes over memory that cost more than the kernels here.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wordmeter.estimator import State
from wordmeter.hcw.banks import FAMILIES, make_bank, widest_dilation
from wordmeter.hcw.convolution import REACH
from wordmeter.hcw.quantiles import interval_quantiles
from wordmeter.hcw.signals import Signals, usual_length
from wordmeter.hcw.simd import Singles
from wordmeter.hcw.views import Views, smoothing_radius, views_of
from wordmeter.kernels import Ints, frozen, kernel, over_rows

Features = dict[str, NDArray[Any]]
"""Tables with a row for each series: `frames`, `values`, one for each bank, a `sample` of the banks' columns, and
`quantiles`, which ends with that sample."""

# The features of this many series stay in the processor's cache until the members have read them.
CHUNK = 32
# Training keeps its features anyway, and takes longer runs, so that many threads seldom wait for the interpreter.
TRAINING_CHUNK = 256
# A series costs far more here than in a word model, so `over_rows` is told that it has this many more readings.
SERIES_WEIGHT = 3125
# Thresholds and shapelets come from a sample of this many training series.
EXAMPLES = 512
# Standardised features stop here, so that one odd series cannot sway a linear model.
CLIP = 5.0
# A feature that varies less than this is constant but for rounding.
CONSTANT = 1e-5
# The ridges solve a system with a side for each series or each feature. Banks shrink to keep one of them to this.
MAX_SIDE = 5000
# The sample leaves out the shapelets, since they know the training series that they are cut from.
SAMPLED_BANKS = ("contests", "patterns")


class Sizes(NamedTuple):
    """How much the model reads of a series."""

    blocks: dict[str, int]
    full_length: int
    """Shorter series hold fewer distinct windows, and get fewer blocks."""
    sample: int
    frames: int
    resolution: int
    """Longer series are averaged down to this for their values and quantiles."""
    trees: int


PRESETS = {
    "default": Sizes({"patterns": 140, "contests": 35, "shapelets": 360}, 128, 2048, 32, 2048, 800),
    "fast": Sizes({"patterns": 14, "contests": 5, "shapelets": 42}, 384, 768, 16, 256, 300),
}


def in_chunks(signals: Signals, work: Callable[[slice, Signals], None], size: int = CHUNK) -> None:
    """Call `work` on runs of a few series and their rows, in threads if there are many."""

    def run(first: int, stop: int) -> None:
        for start in range(first, stop, size):
            end = min(start + size, stop)
            work(slice(start, end), signals.rows(start, end))

    over_rows(run, signals.offsets + np.arange(len(signals.offsets)) * SERIES_WEIGHT)


class Extractor:
    """Turns signals into features."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.banks = {name: make_bank(**bank) for name, bank in state["banks"].items()}
        self.scales = {name: frozen(scale, np.float32) for name, scale in state["scales"].items()}

    def __call__(self, signals: Signals) -> Features:
        features = self.unscaled(signals)
        return features | self.finish(features)

    def unscaled(self, signals: Signals) -> Features:
        """Return the tables in their own units, and without the sample."""
        features: Features = {"frames": signals.stretched(self.state["frames"])}
        if self.banks:
            views = views_for(signals, self.state["length"])
            for name, bank in self.banks.items():
                features[name] = np.empty((len(views.starts), len(bank.plan) * FAMILIES[name].width), np.float32)
                FAMILIES[name].pool(views, bank, features[name])
        table = signals.stretched(self.state["resolution"])
        features["values"] = _joined([table, table[:, 1:] - table[:, :-1]])
        if self.state["quantiles"]:
            features["quantiles"] = _joined([*interval_quantiles(table), signals.lengths[:, None]])
        return features

    def finish(self, features: Features) -> Features:
        """Standardise the tables in place, and return the tables that hold the sample."""
        for name, scale in self.scales.items():
            _standardise(features[name], scale)
        if not self.state["sample"]:
            return {}
        sample = _joined([features[name].take(self.state["sample"][name], axis=1) for name in SAMPLED_BANKS])
        if not self.state["quantiles"]:
            return {"sample": sample}
        return {"sample": sample, "quantiles": _joined([features["quantiles"], sample])}


def _joined(tables: list[NDArray[Any]]) -> Singles:
    return np.concatenate(tables, axis=1, dtype=np.float32)


class Draft(NamedTuple):
    """An extractor whose banks are drawn, but whose scales are yet to be measured."""

    state: State
    sources: dict[str, Ints]
    """The training series that each column of a table is cut from. It matches that one perfectly, as no new series
    would, so it takes the column's mean there."""


def draw_extractor(signals: Signals, wanted: Collection[str], sizes: Sizes, rng: Generator) -> Draft:
    """Draw the banks behind the wanted tables, and the sample of their columns."""
    n_series, length = len(signals.lengths), usual_length(signals.lengths)
    sampled = SAMPLED_BANKS if "sample" in wanted or "quantiles" in wanted else ()
    chosen = rng.permutation(n_series)[:EXAMPLES]
    examples, drawn, sample = views_for(signals.take(chosen), length), {}, {}
    for (name, family), own_rng in zip(FAMILIES.items(), rng.spawn(len(FAMILIES)), strict=True):
        if name in wanted or name in sampled:
            n_blocks = int(np.ceil(sizes.blocks[name] * min(length / sizes.full_length, 1) ** 0.5))
            n_blocks = min(n_blocks, MAX_SIDE // family.width) if n_series > MAX_SIDE else n_blocks
            drawn[name] = family.draw(examples, family.plan(n_blocks, length, own_rng), own_rng)
            if name in sampled:
                sample[name] = np.sort(rng.permutation(n_blocks * family.width)[: sizes.sample // len(sampled)])
    state = {
        "length": length,
        "frames": min(length, sizes.frames),
        "resolution": min(length, sizes.resolution),
        "quantiles": "quantiles" in wanted,
        "banks": {name: own.bank._asdict() for name, own in drawn.items()},
        "scales": {},
        "sample": sample,
    }
    return Draft(state, {name: chosen[own.sources] for name, own in drawn.items() if own.sources is not None})


def learn_features(signals: Signals, draft: Draft) -> tuple[State, Features]:
    """Measure the scales. Return the extractor's state, and the training series' features."""
    unscaled = Extractor(draft.state).unscaled
    features = _gathered(signals, lambda _, chunk: unscaled(chunk))
    for name, rows in draft.sources.items():
        features[name][rows, np.arange(len(rows))] = _scale_of(features[name])[0]
    state = draft.state | {"scales": {name: _scale_of(features[name]) for name in (*draft.state["banks"], "values")}}
    finish = Extractor(state).finish
    sampled = _gathered(signals, lambda rows, _: finish({name: table[rows] for name, table in features.items()}))
    return state, features | sampled


def views_for(signals: Signals, length: int) -> Views:
    """Return the views that banks read if they were drawn for series of this usual length."""
    return views_of(signals, smoothing_radius(length), REACH * widest_dilation(length))


def _gathered(signals: Signals, make: Callable[[slice, Signals], Features]) -> Features:
    """Return the tables of a whole training set, whose rows `make` gives a chunk at a time."""
    features: Features = {}

    def fill(rows: slice, chunk: Signals) -> None:
        for name, part in make(rows, chunk).items():
            if name not in features:
                # Two threads may get here at once, and only one's table stays.
                features.setdefault(name, np.empty((len(signals.offsets) - 1, part.shape[1]), part.dtype))
            features[name][rows] = part

    in_chunks(signals, fill, TRAINING_CHUNK)
    return features


def _scale_of(table: Singles) -> Singles:
    """Return each column's mean and the inverse of its deviation. Threads share out the columns."""
    scale = np.empty((2, table.shape[1]), np.float32)
    over_rows(partial(_measure, table, scale), np.arange(table.shape[1] + 1) * len(table))
    return scale


@kernel
def _measure(table: Singles, scale: Singles, first: int, stop: int) -> None:
    means, gains = scale[0, first:stop], scale[1, first:stop]
    sums, squares = np.zeros(len(means)), np.zeros(len(means))
    for row in range(len(table)):
        own = table[row, first:stop]
        for column in range(len(own)):
            sums[column] += own[column]
    for column in range(len(means)):
        means[column] = sums[column] / len(table)
    for row in range(len(table)):
        own = table[row, first:stop]
        for column in range(len(own)):
            squares[column] += (own[column] - means[column]) ** 2
    for column in range(len(gains)):
        deviation = np.sqrt(squares[column] / len(table))
        gains[column] = 1 / deviation if deviation > CONSTANT else 0


@kernel
def _standardise(table: Singles, scale: Singles) -> None:
    means, gains, limit = scale[0], scale[1], np.float32(CLIP)
    for row in range(len(table)):
        own = table[row]
        for column in range(len(own)):
            score = (own[column] - means[column]) * gains[column]
            score = score if score < limit else limit
            own[column] = score if score > -limit else -limit
