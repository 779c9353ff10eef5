"""Finding the distinct rows of a matrix."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mojiscope.ops.cpu.distinct_rows import find_distinct_rows

SHAPES = st.tuples(st.integers(0, 60), st.integers(1, 4))
VALUES = st.sampled_from([0.0, 1.0, -2.0, np.nan])


@given(arrays(np.float32, SHAPES, elements=VALUES, fill=st.nothing()))
def test_distinct_rows_reconstruct_matrix(matrix):
    distinct_rows, inverse_indices = find_distinct_rows(matrix)
    assert matrix[distinct_rows][inverse_indices].tobytes() == matrix.tobytes()
    assert len(distinct_rows) == len({row.tobytes() for row in matrix})
