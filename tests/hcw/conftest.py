import numpy as np
import pytest
import torch

from wordmeter.hcw import HCW


def _loads(count, length=48, seed=0):
    rng = np.random.default_rng(seed)
    kinds = np.arange(count) % 3
    peaks = np.array([0.2, 0.5, 0.8])[kinds] + rng.normal(0, 0.02, count)
    bumps = np.exp(-(((np.linspace(0, 1, length) - peaks[:, None]) / 0.08) ** 2))
    return bumps + rng.gamma(2, 0.05, bumps.shape), np.array(["morning", "noon", "night"])[kinds]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Run a test of the GPU's code on the CPU, and on a GPU if there is one."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return torch.device(request.param)


@pytest.fixture(scope="session")
def loads():
    """Return a maker of days with a peak at one of three times, and their labels."""
    return _loads


@pytest.fixture(scope="session")
def fitted():
    return HCW(device="cpu").fit(*_loads(45))
