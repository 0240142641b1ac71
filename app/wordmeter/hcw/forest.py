"""Extremely randomised trees, grown by scikit-learn and walked here."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn import config_context

from wordmeter.estimator import State
from wordmeter.hcw.lesson import Learned, Lesson, Mask
from wordmeter.hcw.simd import Singles
from wordmeter.kernels import Floats, frozen, kernel, thread_count

# Each tree leaves out one fold, so the trees that validate are also the ones that predict.
FOLDS = 10
# A split is the best of this share of the features, but of no more than so many.
FEATURE_SHARE, MAX_CANDIDATES = 0.1, 100
# In a large set each tree learns from its own sample, which bounds its time and size.
MAX_SERIES = 6000
# Beyond this many series, trees are costly and each is sure enough that a third as many do.
LARGE = 3000
# Trees read columns. This many rows at a time are turned into columns within the cache.
STRIP = 128


class Forest(NamedTuple):
    """The inner nodes of all trees. A link is a node's number, or `~label` for a leaf."""

    roots: NDArray[np.int32]
    links: NDArray[np.int32]
    """Each node's feature, then its links for values up to the threshold and above it."""
    thresholds: Singles


def pack(trees: list[Any]) -> State:
    """Return the nodes of scikit-learn's trees as a `Forest` holds them. Labels must be class numbers."""
    roots, links, thresholds, first = [], [], [], 0
    for tree in (own.tree_ for own in trees):
        inner = tree.children_left >= 0
        link = np.where(inner, first + inner.cumsum() - 1, ~tree.value[:, 0].argmax(axis=1))
        roots.append(link[0])
        links.append(np.column_stack([tree.feature, link[tree.children_left], link[tree.children_right]])[inner])
        thresholds.append(tree.threshold[inner])
        first += inner.sum()
    exact = np.concatenate(thresholds)
    rounded = exact.astype(np.float32)
    return {
        "n_classes": int(trees[0].n_classes_),
        "roots": np.array(roots, np.int32),
        "links": np.concatenate(links).astype(np.int32),
        # Rounding down keeps every float32 value on its side.
        "thresholds": np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
    }


def learn_forest(features: Singles, lesson: Lesson, n_trees: int, rng: Generator) -> Learned:
    """Grow about `n_trees` trees, an equal share of them without each fold."""
    from sklearn.tree import ExtraTreeClassifier

    columns, splits = np.empty_like(features, order="F"), list(lesson.splits(FOLDS))
    candidates = int(np.clip(FEATURE_SHARE * features.shape[1], 1, MAX_CANDIDATES))
    n_trees //= 3 if len(features) > LARGE else 1

    def transpose(first: int) -> None:
        columns[first : first + STRIP] = features[first : first + STRIP]

    def grow(taught: Mask, seed: int) -> Any:
        weights = np.zeros(len(taught))
        weights[np.random.default_rng(seed).permutation(np.flatnonzero(taught))[:MAX_SERIES]] = 1
        tree = ExtraTreeClassifier(criterion="entropy", max_features=candidates, random_state=seed)
        with config_context(skip_parameter_validation=True):
            return tree.fit(columns, lesson.labels, sample_weight=weights, check_input=False)

    held_out, trees = np.empty((len(features), lesson.n_classes)), []
    with ThreadPoolExecutor(thread_count()) as pool:
        list(pool.map(transpose, range(0, len(features), STRIP)))
        # All folds are queued at once, so that no thread idles while one is scored.
        growing = [
            pool.map(partial(grow, taught), rng.integers(2**31, size=n_trees // len(splits)).tolist())
            for taught, _ in splits
        ]
        for (_, held), own in zip(splits, map(list, growing), strict=True):
            held_out[held] = ForestScorer(pack(own))(features[held])
            trees += own
    return Learned(pack(trees), held_out)


class ForestScorer:
    """Scores series by each class's share of the votes."""

    def __init__(self, state: State) -> None:
        roots, links = frozen(state["roots"], np.int32), frozen(state["links"], np.int32)
        self.forest = Forest(roots, links, frozen(state["thresholds"], np.float32))
        self.n_classes = state["n_classes"]

    def __call__(self, features: Singles) -> Floats:
        return _votes(features, self.forest, self.n_classes) / len(self.forest.roots)


@kernel
def _votes(features: Singles, forest: Forest, n_classes: int) -> Floats:
    votes, nodes = np.zeros((len(features), n_classes)), np.empty(len(features), np.int32)
    for root in forest.roots:
        nodes[:] = root
        # All rows go down a level together, so that the processor overlaps their loads.
        moving = root >= 0
        while moving:
            moving = False
            for row in range(len(features)):
                node = nodes[row]
                if node >= 0:
                    place = np.uint64(node)
                    beyond = features[row, np.uint64(forest.links[place, 0])] > forest.thresholds[place]
                    nodes[row], moving = forest.links[place, np.uint64(1 + beyond)], True
        for row in range(len(features)):
            votes[row, ~nodes[row]] += 1
    return votes
