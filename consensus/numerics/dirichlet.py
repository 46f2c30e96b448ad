"""Dirichlet draws in bulk, which are most of a Gibbs sweep when raters are many.

NumPy draws one gamma at a time. Here Marsaglia and Tsang's (2000) method makes its
first try at every gamma in one loop with no branch and no library call, which the
compiler turns into vector instructions. NumPy draws the few that it rejects.
"""

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import uint64 as u64
from numpy.random import Generator

from consensus.numerics.kernels import (
    GOLDEN,
    TINY,
    compiled,
    inlined,
    new_counter,
    pasted,
    scramble,
)

LARGEST_SHAPE = 1000  # beyond which single precision blurs the test of acceptance
# The gammas of a row whose weights sum to less than this may all underflow.
LIGHT = 0.2
LOG_2 = float(np.log(2))


@compiled
def draw_simplexes(weights: np.ndarray, rng: Generator) -> None:
    """Replace each row of Dirichlet weights, in place, with a draw."""
    if _has_a_light_row(weights):
        _draw_in_logs(weights, rng)
    else:
        _draw_gammas(weights.reshape(-1), rng)
    rows, size = weights.shape
    for row in range(rows):
        total = 0.0
        for entry in range(size):
            total += weights[row, entry]
        for entry in range(size):
            weights[row, entry] = max(weights[row, entry] / total, TINY)


@pasted
def _has_a_light_row(weights: np.ndarray) -> bool:
    for row in range(len(weights)):
        total = 0.0
        for entry in range(weights.shape[1]):
            total += weights[row, entry]
        if total < LIGHT:
            return True
    return False


@pasted
def _draw_in_logs(weights: np.ndarray, rng: Generator) -> None:
    """Replace each weight with a gamma draw, over the largest draw of its row."""
    for row in weights:
        top = -np.inf
        for entry, shape in enumerate(row):
            shrink = rng.standard_exponential() / shape  # Stuart's identity
            row[entry] = np.log(rng.standard_gamma(shape + 1)) - shrink
            top = max(top, row[entry])
        for entry in range(len(row)):
            row[entry] = np.exp(row[entry] - top)


@pasted
def _draw_gammas(shapes: np.ndarray, rng: Generator) -> None:
    _try_gammas(shapes, new_counter(rng))
    for n in range(len(shapes)):
        if shapes[n] < 0:
            shapes[n] = rng.standard_gamma(-shapes[n])


@compiled
def _try_gammas(shapes: np.ndarray, counter: np.uint64) -> None:
    """Replace each shape with a gamma draw, or negate it if the try is rejected."""
    for n in range(len(shapes)):
        radius, angle = _uniforms(scramble(counter))
        test, shrink = _uniforms(scramble(counter + GOLDEN))
        counter += GOLDEN + GOLDEN

        # A shape below 1 is drawn as one above, then shrunk (Stuart's identity).
        shape = f32(shapes[n])
        small = shape < f32(1)
        d = shape + (f32(2 / 3) if small else f32(-1 / 3))
        normal = np.sqrt(abs(f32(2) * _log(radius))) * _arcsine(angle)
        root = f32(1) + normal / np.sqrt(f32(9) * d)
        cube = max(root * root * root, f32(1e-30))
        bound = f32(0.5) * normal * normal + d * (f32(1) - cube + _log(cube))
        accepted = (_log(test) < bound) & (shape < f32(LARGEST_SHAPE))
        scale = _exp(_log(shrink) / shape if small else f32(0))
        shapes[n] = d * cube * scale if accepted else -shapes[n]


@inlined
def _uniforms(bits: np.uint64) -> tuple[np.float32, np.float32]:
    """Make two uniforms, above 0 and up to 1, from 64 random bits."""
    first, second = i32(bits >> u64(33)), i32(bits & u64(2**31 - 1))
    step = f32(2.0**-31)
    return (f32(first) + f32(0.5)) * step, (f32(second) + f32(0.5)) * step


@inlined
def _log(x: np.float32) -> np.float32:
    """Take the log, from the float's exponent and the series of atanh."""
    bits = f32(x).view(i32)
    exponent = i32(i32(bits - i32(0x3F3504F3)) >> i32(23))  # the bits of 1/sqrt(2)
    mantissa = i32(bits - i32(exponent << i32(23))).view(f32)
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    z = s * s
    series = f32(2 / 3) + z * (f32(2 / 5) + z * (f32(2 / 7) + z * f32(2 / 9)))
    return f32(exponent) * f32(LOG_2) + s * (f32(2) + z * series)


@inlined
def _exp(x: np.float32) -> np.float64:
    """Take the exponential of 0 or less, as a power of two times Taylor's series."""
    x = max(x, f32(-690))
    power = np.rint(x * f32(1 / LOG_2))
    r = x - power * f32(LOG_2)
    tail = f32(1 / 6) + r * (f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720)))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * tail))
    return series * np.int64((np.int64(i32(power)) + 1023) << 52).view(np.float64)


@inlined
def _arcsine(uniform: np.float32) -> np.float32:
    """Return the sine of a uniform angle, for Box and Muller's normal."""
    x = f32(np.pi) * (uniform - f32(0.5))
    z = x * x
    tail = f32(1) - z * f32(1 / 72) * (f32(1) - z * f32(1 / 110))
    tail = f32(1) - z * f32(1 / 20) * (f32(1) - z * f32(1 / 42) * tail)
    return x * (f32(1) - z * f32(1 / 6) * tail)
