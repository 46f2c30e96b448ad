"""Logs, exponentials and normal draws in double precision, for loops to vectorise.

A call to the C library's, or NumPy's, makes the compiler take one number at a time.
"""

import math

import numpy as np
from numpy import int64 as i64

from consensus.numerics.kernels import GOLDEN, inlined, uniform

LOG_2, ROOT_HALF = math.log(2), np.float64(0.5**0.5).view(i64)
# Taylor's series, highest power first.
ATANH = tuple(1 / n for n in range(19, 0, -2))
EXP = tuple(1 / math.factorial(n) for n in range(12, -1, -1))
SINH = tuple(1 / math.factorial(n) for n in range(19, 0, -2))
# From one draw's counter to the next's. A draw may use two uniforms.
STRIDE = np.uint64(2 * int(GOLDEN) % 2**64)


@inlined
def log(x: float) -> float:
    """Take the log of a number, which must be positive and finite."""
    bits = np.float64(x).view(i64)
    exponent = (bits - ROOT_HALF) >> 52
    mantissa = i64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    return np.int32(exponent) * LOG_2 + 2 * s * _polynomial(ATANH, s * s)


@inlined
def exp(x: float) -> float:
    """Take the exponential. Beyond 700 either way, it is flat."""
    x = min(max(x, -700.0), 700.0)
    power = np.rint(x / LOG_2)
    whole = i64((i64(np.int32(power)) + 1023) << 52).view(np.float64)
    return whole * _polynomial(EXP, x - power * LOG_2)


@inlined
def uniforms(counter: np.uint64) -> tuple[float, float]:
    """Return the two uniform draws at a value of a counter."""
    return uniform(counter), uniform(counter + GOLDEN)


@inlined
def standard_normal(counter: np.uint64) -> float:
    """Return the draw at a value of a counter, by Box and Muller's method."""
    radius, turn = uniforms(counter)
    angle = math.pi * (turn - 0.5)
    return math.sqrt(-2 * log(radius)) * angle * _polynomial(SINH, -angle * angle)


@inlined
def _polynomial(coefficients: tuple, x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total
