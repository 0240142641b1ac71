"""A learned model as bytes: safetensors, with everything that is not an array as JSON in one more array."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from wordmeter.errors import DamagedError
from wordmeter.output.saving import save_whole

if TYPE_CHECKING:
    from wordmeter.estimator import Model

FORMAT = 1
HEADER, ARRAY = "header", "$array"
# The file's metadata holds the SHA-256 of the whole file, taken with zeros in its own place.
CHECKSUM, BLANK = "wordmeter_sha256", "0" * 64
SEAL = re.compile(rf'(?s).{{8}}\{{"__metadata__":\{{"{CHECKSUM}":"(.{{64}})'.encode())


def dump_model(model: "Model") -> bytes:
    """Return the bytes of a fitted model."""
    arrays: dict[str, Any] = {}
    model._require_fit()

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := str(len(arrays))] = np.asarray(value, order="C")
        return {ARRAY: name}

    header = {"format": FORMAT, "kind": model.kind, "params": model.checked_params(), "state": model.state_}
    text = json.dumps(header, default=set_aside).encode()
    content = save(arrays | {HEADER: np.frombuffer(text, np.uint8)}, {CHECKSUM: BLANK})
    return content.replace(BLANK.encode(), hashlib.sha256(content).hexdigest().encode(), 1)


def save_model(model: "Model", path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file, which `load_model` reads and a server can import."""
    save_whole(path, dump_model(model))


def load_model(file: str | os.PathLike[str] | bytes) -> "Model":
    """Return the model in a file that was saved or exported, given its path or its bytes. No code in it is run."""
    # The models take a second to import, which a process that only keeps leases or keys need not wait for.
    from wordmeter.kinds import KINDS

    content = file if isinstance(file, bytes) else Path(file).read_bytes()
    check_seal(content)
    try:
        arrays = load(content)
        text = arrays[HEADER].tobytes()
        header = json.loads(text, object_hook=lambda own: arrays[own[ARRAY]] if ARRAY in own else own)
        if header["format"] > FORMAT or header["kind"] not in KINDS:
            raise DamagedError("This model was made by a newer wordmeter. Upgrade to use it.")
        return KINDS[header["kind"]](**header["params"]).restore(header["state"])
    except (SafetensorError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise DamagedError("The model file is whole, but does not hold a model that this wordmeter knows.") from error


def check_seal(content: bytes) -> None:
    """Refuse what is not a model file, or is not as it was written."""
    if not (seal := SEAL.match(content)):
        raise DamagedError("This is not a wordmeter model file. Make one with `wordmeter export` or `save_model`.")
    if hashlib.sha256(content.replace(seal[1], BLANK.encode(), 1)).hexdigest().encode() != seal[1]:
        raise DamagedError("The model file is damaged or cut short: its checksum does not match. Copy it again.")
