"""An exponential function that vectorizes, unlike libm's `expf`."""

import numpy as np

from mojiscope.ops.cpu.jit import kernel

_ONE = np.float32(1)
_LOG2_E = np.float32(1 / np.log(2))
_MIN_EXPONENT = np.float32(-60)  # clamping here avoids subnormal results
_EXPONENT_BIAS = 127
_MANTISSA_BITS = 23
# 2^x = 1 + x P(x) to within 2e-7 on ±0.5, by a least-squares fit.
_P0, _P1, _P2, _P3, _P4 = np.array(
    [0.693146856, 0.240222379, 0.0555089306, 0.00967170722, 0.00132186773], "f"
)


@kernel
def approximate_exp(x: np.float32) -> np.float32:
    """Approximate exp(x) for x <= 0 by a polynomial. The result is at least 2^-60."""
    exponent = x * _LOG2_E
    exponent = _MIN_EXPONENT if exponent < _MIN_EXPONENT else exponent  # `max` would drop NaN
    integer = np.rint(exponent)
    fraction = exponent - integer
    polynomial = _P0 + fraction * (_P1 + fraction * (_P2 + fraction * (_P3 + fraction * _P4)))
    scale = np.int32((np.int32(integer) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float32)
    return np.float32(scale * (_ONE + fraction * polynomial))
