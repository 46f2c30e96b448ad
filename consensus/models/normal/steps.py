"""Random draws, and steps of a Markov chain that need no tuning."""

from collections.abc import Callable
from math import sqrt

import numpy as np
from numpy.random import Generator

from consensus.models.normal.density import NOISE_SHAPE, TAILS
from consensus.numerics.elementary import STRIDE, log, standard_normal, uniforms
from consensus.numerics.kernels import inlined, inner, pasted

FEW = NOISE_SHAPE  # ratings, which say about as much of a noise as its prior does
TRIES = 4  # of each Metropolis step that does not read all the ratings
WIDTH = 3.0  # of a slice sampler's first interval, for a logarithm


@inner
def normal(rng: Generator, pull: float, precision: float) -> float:
    """Draw from the normal whose mean is `pull` / `precision`."""
    return (pull + rng.standard_normal() * sqrt(precision)) / precision


@inner
def gamma(rng: Generator, shape: float, rate: float) -> float:
    """Draw from a gamma distribution."""
    return rng.standard_gamma(shape) / rate


@inlined
def t_precision(counter: np.uint64, z: float) -> float:
    """Draw, in two strides, the precision of the normal behind a Student's t."""
    # With TAILS + 1 degrees of freedom: each uniform gives two, and the normal one.
    first, second = uniforms(counter + STRIDE)
    chi_square = standard_normal(counter) ** 2 - 2 * log(first * second)
    return chi_square / (TAILS + z * z)


@inner
def any_step(rng: Generator, least: float) -> float:
    """Draw a step whose size is anywhere from `least` to 1."""
    return 2 * rng.standard_normal() * least ** rng.random()


@inner
def accepts(rng: Generator, log_ratio: float) -> bool:
    """Make Metropolis's decision."""
    return log(rng.random()) < log_ratio


@pasted
def slice_step(rng: Generator, density: Callable, given: tuple) -> float:
    """Step from 0 by slice sampling (Neal 2003) of the log `density(step, given)`."""
    level = density(0.0, given) + log(rng.random())
    low = -WIDTH * rng.random()
    high = low + WIDTH
    while True:
        step = low + (high - low) * rng.random()
        if not density(step, given) < level:  # so that NaN ends the search too
            return step
        low, high = (step, high) if step < 0 else (low, step)
