"""Load the public data sets that the benchmarks run on."""

from pathlib import Path

import numpy as np

METER_SETS = ("sgsc", "lcl", "swiss")


def ucr(folder: Path, name: str):
    """Return the series and labels of a UCR set: its training part, then its test part."""
    with np.load(folder / "ucr" / f"{name}.npz") as file:
        series = np.concatenate([file["X_train"], file["X_test"]]).astype(float)
        return series, np.concatenate([file["y_train"], file["y_test"]])


def days(folder: Path, name: str):
    """Return a set of household days, one row of 48 readings each."""
    with np.load(folder / "meters" / f"{name}_days.npz") as file:
        return file["X"].astype(float)


def meters(folder: Path, name: str):
    """Return the meter of each of those days."""
    with np.load(folder / "meters" / f"{name}_days.npz") as file:
        return file["meter"]


def perturbed(days, size: int, rng, noise: float = 0.2, shift: int = 2):
    """Draw days, and put noise on each reading. With a `shift`, also scale each day and move it by some slots."""
    drawn = days[rng.integers(len(days), size=size)]
    if shift:
        for start, slots in enumerate(range(-shift, shift + 1)):
            drawn[start :: 2 * shift + 1] = np.roll(drawn[start :: 2 * shift + 1], slots, axis=1)
        drawn *= rng.lognormal(0, noise, (size, 1))
    drawn *= np.exp(noise * rng.standard_normal(drawn.shape, np.float32))
    return drawn.round(3, out=drawn)


def grid_inputs(folder: Path):
    """Return the inputs on which our search meets Khiops, as name -> (series, variables)."""
    swiss, sgsc, lcl = (days(folder, name) for name in ("swiss", "sgsc", "lcl"))
    names = ["GunPoint", "ECG200", "ItalyPowerDemand", "ArrowHead", "Beef", "FaceFour", "Lightning7", "OSULeaf"]
    trivariate = {name: ucr(folder, name)[0] for name in names} | {
        "swiss, 1,000 days": swiss[:1000],
        "sgsc, 1,000 days": sgsc[::29][:1000],
        "lcl, 500 days": lcl[::15][:500],
        "MoteStrain, 300 series": ucr(folder, "MoteStrain")[0][:300],
        "swiss, 5,000 days": swiss[:5000],
        # The search's constants were chosen before these were added.
        "CBF, 150 series": ucr(folder, "CBF")[0][:150],
        "ElectricDevices, 200 series": ucr(folder, "ElectricDevices")[0][::80][:200],
        "SwedishLeaf, 150 series": ucr(folder, "SwedishLeaf")[0][:150],
        "TwoLeadECG, 200 series": ucr(folder, "TwoLeadECG")[0][:200],
    }
    bivariate = {
        "GunPoint, points 50-69": trivariate["GunPoint"][:, 50:70],
        "ItalyPowerDemand, points 0-5": trivariate["ItalyPowerDemand"][:, :6],
        "sgsc, 1,000 nights": sgsc[::29][:1000, :12],
        "swiss, 1,000 evenings": swiss[:1000, 34:],
    }
    return {name: (series, "CTX") for name, series in trivariate.items()} | {
        name: (series, "CX") for name, series in bivariate.items()
    }
