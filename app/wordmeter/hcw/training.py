"""Train the members and their fusion. Only `HCW.fit` imports this module, and with it torch."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from wordmeter.errors import InputError
from wordmeter.estimator import Progress, State
from wordmeter.hcw.autoencoder import Regularisers, learn_autoencoders, pace_for
from wordmeter.hcw.features import PRESETS, draw_extractor, learn_features
from wordmeter.hcw.forest import learn_forest
from wordmeter.hcw.hmm import learn_hmms
from wordmeter.hcw.lesson import Learned, Lesson
from wordmeter.hcw.members import MEMBERS
from wordmeter.hcw.pruning import survivors
from wordmeter.hcw.ridge import LARGE, learn_ridge
from wordmeter.hcw.signals import Signals
from wordmeter.hcw.stacking import learn_stack

CPU_MEMBERS = ("hmm", "trees")
# The rough shares of the time that have passed when the features, and then the members, are ready.
FEATURES_DONE, MEMBERS_DONE = 0.15, 0.95


def choose_device(wanted: str) -> torch.device:
    """Return the device to train on, or refuse `cuda` where there is none."""
    if wanted == "cuda" and not torch.cuda.is_available():
        raise InputError('device is "cuda", but torch finds no GPU on this machine. Use "auto" or "cpu".')
    return torch.device("cuda" if wanted != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def _threads(wanted: bool) -> Iterator[None]:
    """Keep torch to one thread unless more are wanted. On a busy machine, small steps mostly wait for the others."""
    before = torch.get_num_threads()
    torch.set_num_threads(before if wanted else 1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _using(device: torch.device) -> Iterator[None]:
    """Have gradients and float32 products, whatever the caller chose. Fewer bits would drown a ridge's penalty."""
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "ieee"
    try:
        with torch.inference_mode(False), torch.autocast(device.type, enabled=False):
            yield
    finally:
        products.fp32_precision = before
        # A worker outlives its job, and torch would keep the GPU's memory from other processes.
        torch.cuda.empty_cache()


def train(signals: Signals, lesson: Lesson, params: dict[str, Any], progress: Progress) -> State:
    """Return the learned parts of a model's state."""
    device, sizes = choose_device(params["device"]), PRESETS[params["preset"]]
    names, on_gpu = [name for name in MEMBERS if name in params["members"]], device.type == "cuda"
    # Each part has its own stream, so that leaving out a member does not change the others.
    parts = ("features", "pruning", "fusion", *MEMBERS)
    rngs = dict(zip(parts, np.random.default_rng(params["random_state"]).spawn(len(parts)), strict=True))
    draft = draw_extractor(signals, {MEMBERS[name].reads for name in names}, sizes, rngs["features"])
    extractor, features = learn_features(signals, draft)
    lesson = replace(lesson, kept=survivors(features["frames"], lesson.labels, params["pruning"], rngs["pruning"]))
    progress(FEATURES_DONE)

    def learn(name: str) -> Learned:
        table, rng = features.pop(MEMBERS[name].reads), rngs[name]
        if name == "hmm":
            return learn_hmms(table, lesson, rng)
        if name == "trees":
            return learn_forest(table, lesson, sizes.trees, rng)
        on_device = torch.as_tensor(table, device=device)
        with _threads(name != "cvaewd" and len(table) > LARGE):
            if name != "cvaewd":
                return learn_ridge(on_device, lesson)
            regularisers = Regularisers(*(params[field] for field in Regularisers._fields))
            pace = pace_for(len(table), on_gpu)
            return learn_autoencoders(on_device, lesson, regularisers, pace, int(rng.integers(2**63)))

    learned: dict[str, Learned] = {}
    with _using(device), ThreadPoolExecutor(len(CPU_MEMBERS)) as pool:
        aside = {name: pool.submit(learn, name) for name in names if on_gpu and name in CPU_MEMBERS}
        # CVAEWD's many small steps need the interpreter, so they wait until hmmlearn is likely to be done with it.
        for name in sorted(names, key=lambda name: (name in aside, on_gpu and name == "cvaewd")):
            learned[name] = aside[name].result() if name in aside else learn(name)
            progress(FEATURES_DONE + (MEMBERS_DONE - FEATURES_DONE) * len(learned) / len(names))

    state = learn_stack(params["fusion"], {name: learned[name].held_out for name in names}, lesson, rngs["fusion"])
    state["metrics"]["device"] = device.type
    return state | {"extractor": extractor, "members": {name: learned[name].state for name in names}}
