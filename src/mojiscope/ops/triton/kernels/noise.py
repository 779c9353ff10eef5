"""Dropout and Gaussian noise, with the generator of `mojiscope.ops.reference.noise`."""

import triton
import triton.language as tl


@triton.jit
def _generate_bits(state, index):
    """Return output number `index` of the SplitMix64 generator with `state`."""
    bits = state.to(tl.uint64) + (index.to(tl.uint64) + 1) * 0x9E3779B97F4A7C15
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


@triton.jit(do_not_specialize=["ordinal", "matrix_size"], do_not_specialize_on_alignment=["key"])
def apply_noise(
    inputs, outputs, key, ordinal, matrix_size, amount,
    IS_DROPOUT: tl.constexpr, BLOCK_ELEMENTS: tl.constexpr,
):  # fmt: skip
    """Perturb a block of one matrix of `inputs`. `amount` is the rate or the standard deviation."""
    matrix = tl.program_id(1).to(tl.int64)
    indices = tl.program_id(0).to(tl.int64) * BLOCK_ELEMENTS + tl.arange(0, BLOCK_ELEMENTS)
    state = _generate_bits(_generate_bits(tl.load(key), ordinal), matrix)
    bits = _generate_bits(state, indices)
    uniform = (bits & 0xFFFFFF).to(tl.int32).to(tl.float32) / 0x1000000

    offsets = matrix * matrix_size + indices
    values = tl.load(inputs + offsets, indices < matrix_size, 0)
    if IS_DROPOUT:
        values *= tl.where(uniform >= amount, 1 / (1 - amount), 0.0)
    else:
        angle = (bits >> 40).to(tl.int32).to(tl.float32) * (6.283185307179586 / 0x1000000)
        values += amount * tl.sqrt(-2 * tl.log(1 - uniform)) * tl.cos(angle)
    tl.store(outputs + offsets, values, indices < matrix_size)
