"""The encoder's innermost step, on one SIMD vector with a lane for each letter.

numba vectorises the same loop through memory. Kept in registers, it makes encoding about 1.6 times as fast.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
LOWEST = -(2**31)


@intrinsic  # type: ignore[untyped-decorator]
def best_two(typing_context: Any, table: Any, picks: Any) -> Any:
    """Return the two largest entries of `table[picks].sum(axis=0)`, whose entries must all differ.

    The table is a contiguous int32 array with LANES columns, and the picks a contiguous uint32 array.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, chosen = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        vector = ir.VectorType(ir.IntType(32), LANES)
        vectors = builder.bitcast(rows.data, vector.as_pointer())
        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, chosen.nitems) as loop:
            pick = builder.load(builder.gep(chosen.data, [loop.index]))
            row = builder.load(builder.gep(vectors, [pick]), align=4)
            builder.store(builder.add(builder.load(total), row), total)
        largest = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector.element, [vector]), f"llvm.vector.reduce.smax.v{LANES}i32"
        )
        sums = builder.load(total)
        best = builder.call(largest, [sums])
        in_first_lane = builder.insert_element(vector(None), best, vector.element(0))
        in_every_lane = builder.shuffle_vector(in_first_lane, in_first_lane, vector([0] * LANES))
        others = builder.select(builder.icmp_signed("==", sums, in_every_lane), vector([LOWEST] * LANES), sums)
        return context.make_tuple(builder, signature.return_type, [best, builder.call(largest, [others])])

    return types.UniTuple(types.int32, 2)(table, picks), generate
