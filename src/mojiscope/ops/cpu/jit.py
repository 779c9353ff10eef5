"""The decorator that compiles a function with Numba."""

from collections.abc import Callable
from typing import Any, cast

import numba

from mojiscope.ops.cpu.kernel_cache import KernelCache

# Reductions may be reordered for vectorization. NaN still propagates, so divergence is detected.
_FAST_MATH_FLAGS = {"contract", "reassoc", "arcp", "nsz"}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile `function` on first use, cache its machine code on disk, and release the GIL."""
    dispatcher = numba.njit(
        function, nogil=True, fastmath=_FAST_MATH_FLAGS, error_model="numpy", no_cfunc_wrapper=True
    )
    dispatcher._cache = KernelCache(function)
    return cast("F", dispatcher)
