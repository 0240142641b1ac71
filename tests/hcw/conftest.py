import numpy as np
import pytest
import torch

from tests.hcw.pretend_gpu import PretendGenerator, PretendGpu
from wordmeter.hcw import HCW


def _loads(count, length=48, seed=0):
    rng = np.random.default_rng(seed)
    kinds = np.arange(count) % 3
    peaks = np.array([0.2, 0.5, 0.8])[kinds] + rng.normal(0, 0.02, count)
    bumps = np.exp(-(((np.linspace(0, 1, length) - peaks[:, None]) / 0.08) ** 2))
    return bumps + rng.gamma(2, 0.05, bumps.shape), np.array(["morning", "noon", "night"])[kinds]


@pytest.fixture
def pretend_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "Generator", PretendGenerator)
    with PretendGpu() as gpu:
        yield gpu


@pytest.fixture(params=["cpu", "pretend", "cuda"])
def device(request):
    """Run a test on the CPU, on a pretend GPU, and on a real one if there is one."""
    if request.param == "pretend":
        request.getfixturevalue("pretend_gpu")
    elif request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.device("cpu" if request.param == "cpu" else "cuda")


@pytest.fixture(scope="session")
def loads():
    """Return a maker of days with a peak at one of three times, and their labels."""
    return _loads


@pytest.fixture(scope="session")
def fitted():
    return HCW(device="cpu").fit(*_loads(45))
