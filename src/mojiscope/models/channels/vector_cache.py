"""A bounded cache of the vectors that a channel has computed."""

from collections.abc import Callable, Hashable, Sequence
from itertools import repeat

import numpy as np

from mojiscope.ops.types import Floats, Ints

_MAX_BYTES = 2**27
_MISSING_ROW = -1


class VectorCache:
    """Stores up to `max_bytes` of vectors by key, and is cleared when new ones do not fit.

    It is valid only while the channel's weights and hooks are unchanged, and takes no lock. Create
    one for each stream of predictions.
    """

    def __init__(self, max_bytes: int = _MAX_BYTES) -> None:
        self._max_bytes = max_bytes
        self._rows: dict[Hashable, int] = {}
        self._table: Floats | None = None

    def get_vectors(
        self, keys: Sequence[Hashable], vector_size: int, compute_vectors: Callable[[Ints], Floats]
    ) -> Floats:
        """Return the vectors (key_count, `vector_size`) of the distinct `keys`.

        `compute_vectors` receives the indices of the `keys` that are not cached, if there are any.
        """
        if self._table is None:
            capacity = max(1, self._max_bytes // (vector_size * np.float32().itemsize))
            self._table = np.empty((capacity, vector_size), np.float32)
        rows = np.fromiter(map(self._rows.get, keys, repeat(_MISSING_ROW)), np.int64, len(keys))
        vectors = self._table.take(rows, axis=0)
        missing_indices = np.flatnonzero(rows == _MISSING_ROW)
        if not len(missing_indices):
            return vectors
        vectors[missing_indices] = compute_vectors(missing_indices)

        new_indices = missing_indices
        if len(self._rows) + len(new_indices) > len(self._table):
            self._rows.clear()
            new_indices = np.arange(min(len(keys), len(self._table)))
        start = len(self._rows)
        stop = start + len(new_indices)
        self._table[start:stop] = vectors[new_indices]
        new_keys = map(keys.__getitem__, new_indices.tolist())
        self._rows.update(zip(new_keys, range(start, stop), strict=True))
        return vectors
