"""The register-blocked inner loops of `gemm`: the one adapter over llvmlite's IR builder.

Numba does not keep two dozen vector accumulators in registers, so these loops are generated as
portable LLVM vector operations. `gemm_packing` defines the operand formats.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic


def _get_cpu_features() -> list[str]:
    """Return the LLVM feature flags of the processor for which Numba compiles."""
    features: str | None = config.CPU_FEATURES
    if features is None:
        features = str(binding.get_host_cpu_features().flatten())
    return features.split(",")


_CPU_FEATURES = _get_cpu_features()
HAS_BFLOAT16 = "+avx512bf16" in _CPU_FEATURES

LANE_COUNT = 16
_VECTORS_PER_PANEL = 4 if "+avx512f" in _CPU_FEATURES else 1
PANEL_WIDTH = LANE_COUNT * _VECTORS_PER_PANEL
TILE_ROWS = 6


class _BFloat16Type(ir.Type):  # type: ignore[misc]
    """LLVM's `bfloat`, which llvmlite does not define."""

    def _to_string(self) -> str:
        return "bfloat"


_INT64 = ir.IntType(64)
_INT32 = ir.IntType(32)
_INT_VECTOR = ir.VectorType(_INT32, LANE_COUNT)
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_BFLOAT16_VECTOR = ir.VectorType(_BFloat16Type(), 2 * LANE_COUNT)
_ALIGNMENT = 4  # bytes

_MASKED_LOAD = f"llvm.masked.load.v{LANE_COUNT}f32.p0"
_MASKED_STORE = f"llvm.masked.store.v{LANE_COUNT}f32.p0"
_FLOAT_MULTIPLY_ADD = f"llvm.fmuladd.v{LANE_COUNT}f32"
_BFLOAT16_DOT_PRODUCT = "llvm.x86.avx512bf16.dpbf16ps.512"


def _emit_call(builder: Any, name: str, return_type: Any, *arguments: Any) -> Any:
    """Emit a call to the LLVM intrinsic `name`."""
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, name)
    return builder.call(function, arguments)


def _emit_pointer(context: Any, builder: Any, array_type: Any, array: Any, *indices: Any) -> Any:
    """Emit the address of `array[indices]`."""
    structure = context.make_array(array_type)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, array_type, structure, indices)


def _emit_broadcast(builder: Any, scalar: Any) -> Any:
    """Emit a vector with `scalar` in every lane."""
    undefined = ir.VectorType(scalar.type, LANE_COUNT)(ir.Undefined)
    first_lane = builder.insert_element(undefined, scalar, _INT32(0))
    return builder.shuffle_vector(first_lane, undefined, _INT_VECTOR(None))


def _emit_multiply_add(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """Emit `total + left * right`; for bfloat16 pairs the product is their dot product."""
    if left.type == _FLOAT_VECTOR:
        return _emit_call(builder, _FLOAT_MULTIPLY_ADD, _FLOAT_VECTOR, left, right, total)
    left = builder.bitcast(left, _BFLOAT16_VECTOR)
    right = builder.bitcast(right, _BFLOAT16_VECTOR)
    return _emit_call(builder, _BFLOAT16_DOT_PRODUCT, _FLOAT_VECTOR, total, left, right)


def _emit_column_masks(builder: Any, column_count: Any) -> list[Any]:
    """Emit, for each vector of a panel row, the mask of the lanes below `column_count`."""
    limit = _emit_broadcast(builder, builder.trunc(column_count, _INT32))
    return [
        builder.icmp_signed("<", _INT_VECTOR(list(range(start, start + LANE_COUNT))), limit)
        for start in range(0, PANEL_WIDTH, LANE_COUNT)
    ]


def _emit_tile(
    builder: Any,
    *,
    row_count: int,
    depth: Any,
    column_count: Any,
    accumulate: Any,
    get_out_pointer: Callable[[int, int], Any],
    get_left_pointer: Callable[[int, Any], Any],
    get_panel_pointer: Callable[[Any, int], Any],
) -> None:
    """Emit the product for a tile of `row_count` rows, unrolled over its rows and vectors."""
    vectors = range(_VECTORS_PER_PANEL)
    column_masks = _emit_column_masks(builder, column_count)
    load_masks = [builder.and_(mask, _emit_broadcast(builder, accumulate)) for mask in column_masks]
    alignment = _INT32(_ALIGNMENT)
    zeros = _FLOAT_VECTOR(None)

    accumulators = {}
    for row, vector in product(range(row_count), vectors):
        pointer = get_out_pointer(row, vector)
        initial_value = _emit_call(
            builder, _MASKED_LOAD, _FLOAT_VECTOR, pointer, alignment, load_masks[vector], zeros
        )
        accumulators[row, vector] = cgutils.alloca_once_value(builder, initial_value)

    with cgutils.for_range(builder, depth) as loop:
        right = [
            builder.load(get_panel_pointer(loop.index, vector), align=_ALIGNMENT)
            for vector in vectors
        ]
        for row in range(row_count):
            left = _emit_broadcast(builder, builder.load(get_left_pointer(row, loop.index)))
            for vector in vectors:
                accumulator = accumulators[row, vector]
                total = _emit_multiply_add(builder, builder.load(accumulator), left, right[vector])
                builder.store(total, accumulator)

    stores = [
        (builder.load(accumulator), get_out_pointer(row, vector), column_masks[vector])
        for (row, vector), accumulator in accumulators.items()
    ]
    is_full_width = builder.icmp_signed("==", column_count, _INT64(PANEL_WIDTH))
    with builder.if_else(is_full_width) as (full_width, partial_width):
        with full_width:  # without AVX-512, a masked store is many times slower
            for total, pointer, _ in stores:
                vector_pointer = builder.bitcast(pointer, _FLOAT_VECTOR.as_pointer())
                builder.store(total, vector_pointer, align=_ALIGNMENT)
        with partial_width:
            for total, pointer, mask in stores:
                _emit_call(builder, _MASKED_STORE, ir.VoidType(), total, pointer, alignment, mask)


@intrinsic  # type: ignore[untyped-decorator]
def multiply_tile(
    typing_context: Any, out: Any, left: Any, panels: Any, origin: Any, extent: Any, accumulate: Any
) -> Any:
    """Write one tile of `left @ panels` into `out`, or add it if `accumulate`.

    Args:
        origin: (first row, first depth index, panel).
        extent: (row count up to `TILE_ROWS`, depth, column count up to `PANEL_WIDTH`).
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out_type, left_type, panels_type = signature.args[:3]
        out, left, panels, origin, extent, accumulate = arguments
        first_row, depth_start, panel = cgutils.unpack_tuple(builder, origin)
        tile_rows, depth, column_count = cgutils.unpack_tuple(builder, extent)

        def get_out_pointer(row_offset: int, vector: int) -> Any:
            row = builder.add(first_row, _INT64(row_offset))
            panel_start = builder.mul(panel, _INT64(PANEL_WIDTH))
            column = builder.add(panel_start, _INT64(vector * LANE_COUNT))
            return _emit_pointer(context, builder, out_type, out, row, column)

        def get_left_pointer(row_offset: int, depth_offset: Any) -> Any:
            row = builder.add(first_row, _INT64(row_offset))
            index = builder.add(depth_start, depth_offset)
            return _emit_pointer(context, builder, left_type, left, row, index)

        def get_panel_pointer(depth_offset: Any, vector: int) -> Any:
            index = builder.add(depth_start, depth_offset)
            column = _INT64(vector * LANE_COUNT)
            pointer = _emit_pointer(context, builder, panels_type, panels, panel, index, column)
            vector_type = ir.VectorType(context.get_data_type(panels_type.dtype), LANE_COUNT)
            return builder.bitcast(pointer, vector_type.as_pointer())

        for row_count in range(1, TILE_ROWS + 1):
            with builder.if_then(builder.icmp_signed("==", tile_rows, _INT64(row_count))):
                _emit_tile(
                    builder,
                    row_count=row_count,
                    depth=depth,
                    column_count=column_count,
                    accumulate=accumulate,
                    get_out_pointer=get_out_pointer,
                    get_left_pointer=get_left_pointer,
                    get_panel_pointer=get_panel_pointer,
                )

    triple = types.UniTuple(types.int64, 3)
    return types.void(out, left, panels, triple, triple, types.boolean), generate_code


def _emit_transpose(builder: Any, rows: list[Any]) -> list[Any]:
    """Emit the transpose of `LANE_COUNT` vectors. Each perfect shuffle rotates one index bit."""
    half = LANE_COUNT // 2
    interleave_masks = [
        _INT_VECTOR([start + lane // 2 + lane % 2 * LANE_COUNT for lane in range(LANE_COUNT)])
        for start in (0, half)
    ]
    for _ in range(half.bit_length()):
        rows = [
            builder.shuffle_vector(rows[index], rows[index + half], mask)
            for index in range(half)
            for mask in interleave_masks
        ]
    return rows


@intrinsic  # type: ignore[untyped-decorator]
def transpose_block(
    typing_context: Any, source: Any, source_origin: Any, panels: Any, panels_origin: Any
) -> Any:
    """Transpose a square block of `LANE_COUNT` rows from the matrix `source` into `panels`."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source_type, _, panels_type, _ = signature.args
        source, source_origin, panels, panels_origin = arguments

        def get_row_pointer(array_type: Any, array: Any, origin: Any, row_offset: int) -> Any:
            *outer_indices, first_row, column = cgutils.unpack_tuple(builder, origin)
            indices = *outer_indices, builder.add(first_row, _INT64(row_offset)), column
            pointer = _emit_pointer(context, builder, array_type, array, *indices)
            return builder.bitcast(pointer, _FLOAT_VECTOR.as_pointer())

        rows = [
            builder.load(get_row_pointer(source_type, source, source_origin, row), align=_ALIGNMENT)
            for row in range(LANE_COUNT)
        ]
        for row, vector in enumerate(_emit_transpose(builder, rows)):
            pointer = get_row_pointer(panels_type, panels, panels_origin, row)
            builder.store(vector, pointer, align=_ALIGNMENT)

    pair = types.UniTuple(types.int64, 2)
    triple = types.UniTuple(types.int64, 3)
    return types.void(source, pair, panels, triple), generate_code
