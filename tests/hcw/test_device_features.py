import numpy as np
import pytest
import torch

from wordmeter.hcw import device_features
from wordmeter.hcw.banks import FAMILIES
from wordmeter.hcw.device_features import learn_features_on, pool
from wordmeter.hcw.features import PRESETS, draw_extractor, learn_features, views_for
from wordmeter.hcw.members import MEMBERS
from wordmeter.hcw.signals import Preparer
from wordmeter.series import as_batch

EVERY_TABLE = {member.reads for member in MEMBERS.values()}


def smooth(rng):
    return rng.normal(size=(12, 300)).cumsum(axis=1)


def stepped(rng):
    """Appliances that switch between a few levels. Their flat and repeated windows tie in every way."""
    return rng.choice([0, 0, 0.3, 2.1], size=(20, 8)).repeat(12, axis=1)


def ragged(rng):
    return [np.zeros(50), *(rng.gamma(2, size=length).round(1) for length in (1, 2, 9, 33, 120, 130, 140, 411))]


def drafted(make, wanted=EVERY_TABLE):
    rng = np.random.default_rng(0)
    batch = as_batch(make(rng))
    signals = Preparer.learn(batch).apply(batch)
    return signals, draw_extractor(signals, wanted, PRESETS["fast"], rng)


@pytest.mark.parametrize(
    ("make", "wanted"), [(smooth, EVERY_TABLE), (stepped, EVERY_TABLE), (ragged, EVERY_TABLE), (ragged, {"values"})]
)
def test_torch_gives_the_features_that_the_kernels_serve(make, wanted, device, monkeypatch):
    monkeypatch.setattr(device_features, "CHUNK_READINGS", 1700)
    signals, draft = drafted(make, wanted)
    state, features = learn_features(signals, draft)
    # A tensor made without a device lands on `meta` here and fails, as one on the CPU would beside a GPU's.
    with torch.device("meta"):
        own_state, own_features = learn_features_on(device, signals, draft)
    assert own_features.keys() == features.keys() and own_state["scales"].keys() == state["scales"].keys()
    for name, own in own_features.items():
        assert isinstance(own, np.ndarray) if name in ("frames", "quantiles") else own.device.type == device.type
        np.testing.assert_allclose(torch.as_tensor(own).cpu().numpy(), features[name], atol=1e-3, strict=True)
    for name, scale in state["scales"].items():
        np.testing.assert_allclose(own_state["scales"][name], scale, rtol=1e-3, atol=1e-6, strict=True)


@pytest.mark.parametrize("name", FAMILIES)
def test_pooling_reads_nothing_back_from_the_device(name):
    signals, (state, _) = drafted(ragged)
    bank = state["banks"][name]
    # A `meta` tensor has no values, so reading one fails, and so does mixing it with one on the CPU.
    features = torch.empty(len(signals.lengths), len(bank["plan"]) * FAMILIES[name].width, device="meta")
    pool(name, views_for(signals, state["length"]), bank, features)
    assert features._version == len(bank["plan"])
