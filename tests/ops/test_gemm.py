"""The CPU matrix product against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mojiscope.ops.cpu.gemm import matmul
from mojiscope.ops.cpu.microkernel import HAS_BFLOAT16

SIZES = st.integers(0, 20) | st.integers(0, 300)
MEMORY_ORDERS = st.sampled_from("CF")
REQUIRES_BFLOAT16 = pytest.mark.skipif(not HAS_BFLOAT16, reason="requires AVX-512 BF16")


@pytest.mark.parametrize("use_bfloat16", [False, pytest.param(True, marks=REQUIRES_BFLOAT16)])
@given(shape=st.tuples(SIZES, SIZES, SIZES), left_order=MEMORY_ORDERS, right_order=MEMORY_ORDERS)
def test_matmul_matches_numpy(use_bfloat16, shape, left_order, right_order):
    row_count, depth, column_count = shape
    rng = np.random.default_rng(shape)
    # Small integers are exact in both precisions.
    left = np.array(rng.integers(-9, 9, (row_count, depth)), np.float32, order=left_order)
    right = np.array(rng.integers(-9, 9, (depth, column_count)), np.float32, order=right_order)
    bias = np.arange(column_count, dtype=np.float32)
    np.testing.assert_array_equal(matmul(left, right, use_bfloat16=use_bfloat16), left @ right)
    actual = matmul(left, right, bias=bias, use_bfloat16=use_bfloat16)
    np.testing.assert_array_equal(actual, left @ right + bias)
