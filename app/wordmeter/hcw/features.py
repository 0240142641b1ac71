"""Everything that the members read of a series, worked out once for all of them."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from wordmeter.estimator import State
from wordmeter.hcw.banks import FAMILIES, make_bank, widest_dilation
from wordmeter.hcw.convolution import REACH
from wordmeter.hcw.quantiles import interval_quantiles
from wordmeter.hcw.signals import Signals
from wordmeter.hcw.simd import Singles
from wordmeter.hcw.views import Views, smoothing_radius, views_of
from wordmeter.kernels import Ints, frozen, kernel, over_rows

Features = dict[str, NDArray[Any]]
"""Tables with a row for each series: `frames`, `values`, one for each bank, a `sample` of the banks' columns, and
`quantiles`, which ends with that sample."""

# The features of this many series stay in the processor's cache until the members have read them.
CHUNK = 32
# A series costs far more here than in a word model, so `over_rows` is told that a chunk has this many more readings.
CHUNK_WEIGHT = 100_000
# Thresholds and shapelets come from a sample of this many training series.
EXAMPLES = 512
# Standardised features stop here, so that one odd series cannot sway a linear model.
CLIP = 5.0
# A feature that varies less than this is constant but for rounding.
CONSTANT = 1e-5
# The ridges solve a system with a side for each series or each feature. Banks shrink to keep one of them to this.
MAX_SIDE = 5000
# The sample leaves out the shapelets, since they know the training series that they are cut from.
SAMPLED_BANKS = ("patterns", "contests")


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


def in_chunks(signals: Signals, work: Callable[[slice, Signals], None]) -> None:
    """Call `work` on runs of a few series and their rows, in threads if there are many."""

    def run(first: int, stop: int) -> None:
        for start in range(first, stop, CHUNK):
            end = min(start + CHUNK, stop)
            work(slice(start, end), signals.rows(start, end))

    over_rows(run, signals.offsets + np.arange(len(signals.offsets)) * (CHUNK_WEIGHT // CHUNK))


class Extractor:
    """Turns signals into features."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.banks = {name: make_bank(**bank) for name, bank in state["banks"].items()}
        self.scales = {name: frozen(scale, np.float32) for name, scale in state["scales"].items()}

    def __call__(self, signals: Signals) -> Features:
        return self.finish(self.unscaled(signals))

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
        """Standardise the tables in place, and add the sample."""
        for name, scale in self.scales.items():
            _standardise(features[name], scale)
        if sample := sorted(self.state["sample"].items()):
            features["sample"] = _joined([features[name].take(columns, axis=1) for name, columns in sample])
            if "quantiles" in features:
                features["quantiles"] = _joined([features["quantiles"], features["sample"]])
        return features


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
    n_series, length = len(signals.lengths), int(np.quantile(signals.lengths, 0.75))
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
    features = unscaled_features(signals, draft.state)
    for name, rows in draft.sources.items():
        features[name][rows, np.arange(len(rows))] = features[name].mean(axis=0, dtype=float)
    state = draft.state | {"scales": {name: _scale_of(features[name]) for name in (*draft.state["banks"], "values")}}
    return state, Extractor(state).finish(features)


def views_for(signals: Signals, length: int) -> Views:
    """Return the views that banks read if they were drawn for series of this usual length."""
    return views_of(signals, smoothing_radius(length), REACH * widest_dilation(length))


def unscaled_features(signals: Signals, state: State) -> Features:
    """Return the unscaled features of a whole training set."""
    extractor = Extractor(state)
    first = extractor.unscaled(signals.rows(0, 1))
    features = {name: np.empty((len(signals.lengths), row.shape[1]), row.dtype) for name, row in first.items()}

    def extract(rows: slice, chunk: Signals) -> None:
        for name, table in extractor.unscaled(chunk).items():
            features[name][rows] = table

    in_chunks(signals, extract)
    return features


def _scale_of(table: Singles) -> Singles:
    """Return each column's mean and the inverse of its deviation, without a second copy of a large table."""
    means = table.mean(axis=0, dtype=float).astype(np.float32)
    parts = np.split(table, range(CHUNK, len(table), CHUNK))
    deviations = np.sqrt(sum(np.square(part - means).sum(axis=0, dtype=float) for part in parts) / len(table))
    return np.array([means, 1 / np.where(deviations > CONSTANT, deviations, np.inf)], np.float32)


@kernel
def _standardise(table: Singles, scale: Singles) -> None:
    means, gains, limit = scale[0], scale[1], np.float32(CLIP)
    for row in range(len(table)):
        own = table[row]
        for column in range(len(own)):
            score = (own[column] - means[column]) * gains[column]
            score = score if score < limit else limit
            own[column] = score if score > -limit else -limit
