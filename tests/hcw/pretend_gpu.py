"""A GPU that only pretends: its tensors stay on the CPU, but are marked, and break where CUDA's would."""

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

# These make the host wait for the device. So do a copy to it and a mask as an index.
READS = {"cpu", "item", "tolist", "nonzero", "unique", "__bool__", "__float__", "__int__", "__index__"}
CHECKED_ON_THE_HOST = {"linalg_eigh", "linalg_cholesky", "cholesky_solve", "multinomial", "bincount"}


class PretendGenerator(torch.Generator):
    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.on_gpu = torch.device(device).type == "cuda"
        return generator

    @property
    def device(self):
        return torch.device("cuda" if self.on_gpu else "cpu")


def _leaves(nest):
    if isinstance(nest, list | tuple):
        return [leaf for part in nest for leaf in _leaves(part)]
    return [nest] if isinstance(nest, Tensor | PretendGenerator) else []


def _on_gpu(thing):
    return getattr(thing, "on_gpu", False)


class PretendGpu(TorchFunctionMode):
    """Stands in for `cuda` in this thread, and counts the host's waits for it."""

    waits = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = function.__self__.__name__ if function.__name__ == "__get__" else function.__name__
        given = _leaves([args, *kwargs.values()])
        on_gpu = any(_on_gpu(own) for own in given if isinstance(own, Tensor))
        if on_gpu and name in ("device", "is_cpu"):
            return torch.device("cuda") if name == "device" else False
        if on_gpu and name in ("numpy", "__array__"):
            raise TypeError("A tensor on the GPU cannot become an array.")
        if kwargs.get("device") is not None:
            on_gpu, kwargs["device"] = torch.device(kwargs["device"]).type == "cuda", "cpu"
        # Only a single number on the CPU may meet a tensor on the GPU.
        if any(_on_gpu(own) != on_gpu and not (isinstance(own, Tensor) and own.ndim == 0) for own in given):
            raise RuntimeError(f"{name} got tensors or a generator on two devices.")
        result = function(*args, **kwargs)
        if not on_gpu:
            return result
        masked = name in ("__getitem__", "__setitem__") and any(own.dtype == torch.bool for own in _leaves(args[1]))
        self.waits += masked or name in READS | CHECKED_ON_THE_HOST | {"tensor", "as_tensor"}
        if name == "cpu":
            return result.clone()
        for own in _leaves(result):
            own.on_gpu = True
        return result
