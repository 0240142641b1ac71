"""The training features, worked out in torch on a GPU and left there. The numba kernels are their definition.

Tensors here are (window, series, ...), with the lanes last.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from wordmeter.estimator import State
from wordmeter.hcw.banks import FAMILIES
from wordmeter.hcw.convolution import DILATION, FLAT, NORMALISED, OVERHANG, REACH, STRIDE, TAPS, VIEW
from wordmeter.hcw.features import CLIP, CONSTANT, Draft, unscaled_features, views_for
from wordmeter.hcw.signals import Signals
from wordmeter.hcw.simd import LANES
from wordmeter.hcw.views import Views
from wordmeter.kernels import Ints

# The contests' responses to this many readings take 0.5 GB. Smaller steps would leave a GPU waiting for Python.
CHUNK_READINGS = 2**20


class Windows(NamedTuple):
    """What one block reads of some series. A series with fewer windows than the others repeats its last."""

    taps: Tensor
    """(tap, window, series, 1)"""
    spare: Tensor
    """(window, series, 1), true at the repeats."""
    counts: Tensor
    """(series, 1)"""
    normalised: bool


def _windows(views: Views, plan: Ints, device: torch.device) -> Iterator[Windows]:
    """Yield each block's windows. Their sizes are worked out on the host, so that no block waits for the device."""
    reaches = REACH * plan[:, [DILATION]]
    inside = (plan[:, [OVERHANG]] == 0) & (views.lengths > 2 * reaches)
    starts = views.starts - reaches * ~inside
    counts = (views.lengths - 2 * reaches * inside - 1) // plan[:, [STRIDE]] + 1
    table, firsts, sizes = (torch.as_tensor(own, device=device) for own in (views.table, starts, counts))
    taps = torch.arange(TAPS, device=device)[:, None, None]
    for block, first, size, most in zip(plan.tolist(), firsts, sizes, counts.max(axis=1).tolist(), strict=True):
        places = torch.arange(most, device=device)[:, None]
        points = first + places.minimum(size - 1) * block[STRIDE] + taps * block[DILATION]
        seen = table[block[VIEW]][points]
        yield Windows(seen[..., None], (places >= size)[..., None], size[:, None], bool(block[NORMALISED]))


def _convolve(taps: Tensor, weights: Tensor) -> Tensor:
    """Return the sums of products, rounded as the kernels' fused multiply-adds round them, which start at tap 1.

    On a flat stretch, rounding alone decides a contest, so any other order of sums, or TF32, would teach the model
    features that it is never served. A product in float64 is exact, which leaves one rounding for each tap.
    """
    responses = taps[1] * weights[1]
    taps, weights = taps.double(), weights.double()
    for tap in (0, *range(2, TAPS)):
        responses.addcmul_(taps[tap], weights[tap])
    return responses


def _patterns(windows: Windows, weights: Tensor, thresholds: Tensor) -> Tensor:
    responses = _convolve(windows.taps, weights).masked_fill_(windows.spare, -torch.inf)
    excesses = (responses[:, :, None] - thresholds).relu_()
    hit, counts = excesses.sign(), windows.counts[:, None]
    so_far = hit.cumsum(dim=0)
    hits, per_hit = so_far[-1], 1 / so_far[-1].clamp(min=1)
    earliness = so_far.sum(dim=0) - hits * (len(so_far) - counts)
    longest = (so_far - so_far.addcmul(so_far, hit, value=-1).cummax(dim=0).values).amax(dim=0)
    pooled = (hits / counts, (excesses.sum(dim=0) * per_hit).sqrt(), earliness * per_hit / counts, longest / counts)
    return torch.stack(pooled, dim=2)


def _contests(windows: Windows, weights: Tensor, _: Tensor) -> Tensor:
    responses = _convolve(windows.taps[..., None], weights.view(-1, TAPS, LANES).transpose(0, 1))
    # Nothing equals NaN, so a spare window has neither a winner nor a loser.
    worst, best = (
        end.masked_fill(windows.spare[..., None], torch.nan) for end in responses.aminmax(dim=2, keepdim=True)
    )
    won = responses.where(responses == best, 0).sum(dim=0).relu()
    lost = (responses == worst).sum(dim=0, dtype=torch.float32)
    return (torch.stack([won, lost], dim=2) / windows.counts[..., None, None]).sqrt()


def _shapelets(windows: Windows, weights: Tensor, thresholds: Tensor) -> Tensor:
    taps = windows.taps - windows.taps[0] if windows.normalised else windows.taps
    # Rounding also picks the best of equal matches, so sums go tap by tap, and the root is rounded from float64.
    squares, gains = reduce(torch.add, taps.square()), torch.full_like(taps[0], 2)
    if windows.normalised:
        norms = (squares - reduce(torch.add, taps).square() * (1 / TAPS)).relu().double().sqrt().float()
        squares, gains = (norms > FLAT).float(), torch.where(norms > FLAT, gains / norms, 0)
    distances = (_convolve(weights, weights) + squares).masked_fill_(windows.spare, torch.inf)
    distances.addcmul_(_convolve(windows.taps, weights), -gains.double())
    nearest, place = distances.min(dim=0)
    near = (distances < thresholds).sum(dim=0, dtype=torch.float32)
    return torch.stack([nearest.relu().sqrt(), place / windows.counts, near / windows.counts], dim=1)


POOLS = {"patterns": _patterns, "contests": _contests, "shapelets": _shapelets}


def pool(name: str, views: Views, bank: State, features: Tensor) -> None:
    """Fill the rows of `features` with what the named family pools."""
    weights, thresholds = (torch.tensor(bank[part], device=features.device) for part in ("weights", "thresholds"))
    columns = features.split(FAMILIES[name].width, dim=1)  # type: ignore[no-untyped-call]
    for block, windows in enumerate(_windows(views, bank["plan"], features.device)):
        columns[block].copy_(POOLS[name](windows, weights[block], thresholds[block]).flatten(1))


def _standardise(table: Tensor) -> Tensor:
    deviations, means = torch.std_mean(table, dim=0, correction=0)
    gains = torch.where(deviations > CONSTANT, 1 / deviations, 0)
    table.sub_(means).mul_(gains).clamp_(-CLIP, CLIP)
    return torch.stack([means, gains])


def learn_features_on(device: torch.device, signals: Signals, draft: Draft) -> tuple[State, dict[str, Any]]:
    """Do what `learn_features` does. Only `frames` and `quantiles`, which the CPU's members read, are arrays."""
    state, n_series = draft.state, len(signals.lengths)
    tables = {
        name: torch.empty(n_series, len(bank["plan"]) * FAMILIES[name].width, device=device)
        for name, bank in state["banks"].items()
    }
    size = max(CHUNK_READINGS // int(signals.lengths.max()), 1)
    firsts = range(0, n_series if tables else 0, size)
    # One thread keeps the views ahead of the device, and the other works out the tables that need no bank.
    with ThreadPoolExecutor(2) as host:
        plain = host.submit(unscaled_features, signals, state | {"banks": {}})
        chunks = (signals.rows(first, first + size) for first in firsts)
        for first, views in zip(firsts, host.map(partial(views_for, length=state["length"]), chunks), strict=True):
            for name, table in tables.items():
                pool(name, views, state["banks"][name], table[first : first + size])
    features = plain.result()
    tables["values"] = torch.as_tensor(features["values"], device=device)
    for name, rows in draft.sources.items():
        tables[name].scatter_(0, torch.tensor(rows[None], device=device), tables[name].mean(dim=0, keepdim=True))
    scales = {name: _standardise(table).cpu().numpy() for name, table in tables.items()}
    if sample := sorted(state["sample"].items()):
        tables["sample"] = torch.hstack([tables[name][:, torch.tensor(own, device=device)] for name, own in sample])
        if "quantiles" in features:
            features["quantiles"] = np.hstack([features["quantiles"], tables["sample"].cpu().numpy()])
    return state | {"scales": scales}, features | tables
