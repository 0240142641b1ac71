"""A vector of 16 floats for numba kernels, with one convolution in each lane.

numba vectorises only an innermost loop, which here runs over time and carries state from step to step. An explicit
vector keeps that state in registers. LLVM splits it to the width of the machine, so it runs on any CPU.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from wordmeter.kernels import kernel

# Two AVX2 registers, so that one half computes while the other waits for its last result.
LANES = 16

Singles = NDArray[np.float32]

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = ir.Constant(_VECTOR, None)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType()


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    first = builder.mul(arguments[1], arguments[1].type(LANES))
    return builder.bitcast(builder.gep(data, [first]), _VECTOR.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def _load(typing: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(array, types.intp), build) if _holds_lanes(array) else None


def _store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return (types.void(array, types.intp, _lanes), build) if _holds_lanes(array) else None


def _spread(typing: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_ZEROS, arguments[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(cgutils.int32_t, LANES), None))

    return _lanes(types.float32), build


def _root(typing: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.sqrt.v{LANES}f32"), arguments)

    return _lanes(_lanes), build


def _lanewise(instruction: Callable[..., Any]) -> Any:
    def operation(typing: Any, one: Any, other: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _, builder, __, arguments: instruction(builder, *arguments)

    return intrinsic(operation)


def _define(symbol: Callable[[Any, Any], Any], instruction: Callable[..., Any]) -> None:
    operation = _lanewise(instruction)

    def choose(one: Any, other: Any) -> Any:
        return (lambda one, other: operation(one, other)) if one == other == _lanes else None

    overload(symbol, strict=False)(choose)


def _one_if_above(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), _VECTOR([1.0] * LANES), _ZEROS)


load: Any = intrinsic(_load)
"""`load(array, index)` reads the index-th run of 16 numbers in a contiguous float32 array. Bounds are unchecked."""
store: Any = intrinsic(_store)
"""`store(array, index, vector)` writes such a run."""
spread: Any = intrinsic(_spread)
"""`spread(number)` puts a number in every lane."""
root: Any = intrinsic(_root)
larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
above = _lanewise(_one_if_above)
"""`above(a, b)` is 1 in the lanes where a > b, and 0 in the others."""


@kernel
def vectors(count: int) -> Singles:
    """Return room for so many vectors, each within one cache line. One that straddles two takes longer to store."""
    room = np.empty((count + 1) * LANES, np.float32)
    first = -np.int64(room.ctypes.data // room.itemsize) % LANES
    return room[first : first + count * LANES].reshape(count, LANES)


# `contract` lets a product and a sum fuse into one instruction.
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
