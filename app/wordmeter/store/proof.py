"""Proves that a model file from elsewhere can be used, before it becomes a version."""

import subprocess
import sys

import numpy as np

from wordmeter.errors import DamagedError, InputError
from wordmeter.estimator import Model
from wordmeter.model_file import check_seal, load_model
from wordmeter.series import Batch
from wordmeter.series.batch import to_dates

# A sound model takes a few seconds, most of them to start Python.
PATIENCE_SECONDS = 120
REFUSED = 65
N_SERIES = 8
UNUSABLE = "The model in this file fails when it is used, so it was not imported."


def proven_model(content: bytes) -> Model:
    """Return the model in a file, once another process has used it. Kernels trust their arrays, and could crash."""
    try:
        check_seal(content)
        command = [sys.executable, "-P", "-m", __name__]
        trial = subprocess.run(command, input=content, capture_output=True, timeout=PATIENCE_SECONDS)
    except DamagedError as error:
        raise InputError(str(error)) from None
    except subprocess.TimeoutExpired:
        raise InputError(UNUSABLE) from None
    if trial.returncode:
        raise InputError(trial.stdout.decode() if trial.returncode == REFUSED else UNUSABLE)
    return load_model(content)


def try_out(model: Model) -> None:
    """Describe a model, and have it answer for random series of the shape that it was learned on."""
    model.checked_params()
    model.describe().model_dump_json()
    timeline = model.timeline_
    times = timeline.shared if len(timeline.shared) else timeline.start + timeline.step * np.arange(timeline.longest)
    times = times[times <= timeline.end]
    stamps = None if timeline.clock == "index" else [to_dates(times) if timeline.clock == "date" else times] * N_SERIES
    batch = Batch.of(np.random.default_rng(0).random((N_SERIES, len(times))), timestamps=stamps)
    if any(own.dtype.kind == "f" and not np.isfinite(own).all() for own in model.answer(model.accept(batch)).values()):
        raise DamagedError(UNUSABLE)


if __name__ == "__main__":
    try:
        try_out(load_model(sys.stdin.buffer.read()))
    except DamagedError as refusal:
        print(refusal, end="")
        sys.exit(REFUSED)
