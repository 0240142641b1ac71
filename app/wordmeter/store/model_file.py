"""A learned model as bytes: safetensors, with everything that is not an array as JSON in one more array."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.numpy import load, save

from wordmeter.errors import DamagedError

if TYPE_CHECKING:
    from wordmeter.estimator import Model

FORMAT = 1
HEADER, ARRAY = "header", "$array"


def dump_model(model: "Model") -> bytes:
    """Return the bytes of a fitted model."""
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := str(len(arrays))] = np.asarray(value, order="C")
        return {ARRAY: name}

    header = {"format": FORMAT, "kind": model.kind, "params": model.checked_params(), "state": model.state_}
    text = json.dumps(header, default=set_aside).encode()
    return save(arrays | {HEADER: np.frombuffer(text, np.uint8)})


def load_model(content: bytes) -> "Model":
    """Return the model that `dump_model` wrote."""
    # The models take a second to import, which a process that only keeps leases or keys need not wait for.
    from wordmeter.kinds import KINDS

    arrays = load(content)
    header = json.loads(arrays[HEADER].tobytes(), object_hook=lambda own: arrays[own[ARRAY]] if ARRAY in own else own)
    if header["format"] > FORMAT or header["kind"] not in KINDS:
        raise DamagedError("This model was made by a newer wordmeter. Upgrade to use it.")
    return KINDS[header["kind"]](**header["params"]).restore(header["state"])
