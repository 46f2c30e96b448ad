"""Checks of what callers pass, each of which returns the value ready for use."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator

from consensus.pyanno.util import MISSING_VALUE, PyannoValueError

Seed = Generator | int | None

ROUNDING = 0.02  # lets probabilities typed to two digits pass as a distribution


def generator_from(rng: Seed) -> Generator:
    """Return a generator; without a seed, one that follows `np.random.seed`."""
    if rng is None:
        return np.random.default_rng(np.random.randint(2**31, size=4))  # noqa: NPY002
    return np.random.default_rng(rng)


def count(name: str, value: Any, least: int = 0) -> int:
    """Check a whole number."""
    if not (isinstance(value, Real) and value % 1 == 0 and least <= float(value)):
        raise PyannoValueError(
            f"{name} must be a whole number, at least {least}; got {value!r}."
        )
    return int(float(value))


def numbers(name: str, values: Any, axes: int) -> np.ndarray:
    """Check an array of numbers with so many axes; masked entries become missing."""
    try:
        array = np.ma.filled(values, MISSING_VALUE)
    except (TypeError, ValueError):
        raise PyannoValueError(f"{name} must have rows of one length.") from None
    if array.dtype.kind not in "iuf" or array.ndim != axes:
        raise PyannoValueError(
            f"{name} must be a {axes}-dimensional array of numbers; got "
            f"{array.dtype} with shape {array.shape}."
        )
    return array


def parameter(name: str, values: Any, axes: int) -> np.ndarray:
    """Check an array of numbers with so many axes, and copy it as floats."""
    return numbers(name, values, axes).astype(float, order="C")


def classes(name: str, values: np.ndarray, nclasses: int) -> np.ndarray:
    """Check that numbers are classes, from 0 to `nclasses` - 1."""
    wrong = (values < 0) | (values >= nclasses) | (values != values.round())
    if wrong.any():
        raise PyannoValueError(
            f"{name} hold {values[wrong][0]}, but the classes are the whole numbers "
            f"from 0 to {nclasses - 1}."
        )
    return values.astype(np.int64, copy=False)


def probabilities(name: str, values: Any, *shape: int) -> np.ndarray:
    """Check an array of probabilities."""
    array = _shaped(name, values, shape)
    if not ((array >= 0) & (array <= 1)).all():
        raise PyannoValueError(f"{name} must lie between 0 and 1.")
    return array


def distributions(name: str, values: Any, *shape: int) -> np.ndarray:
    """Check an array of probabilities that sum to 1 along the last axis."""
    array = probabilities(name, values, *shape)
    if (abs(array.sum(-1) - 1) > ROUNDING).any():
        raise PyannoValueError(f"{name} must sum to 1 along its last axis.")
    return array


def weights(name: str, values: Any, *shape: int) -> np.ndarray:
    """Check an array of Dirichlet weights."""
    array = _shaped(name, values, shape)
    if not (np.isfinite(array) & (array > 0)).all():
        raise PyannoValueError(f"Every weight in {name} must be a positive number.")
    return array


def _shaped(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = parameter(name, values, len(shape))
    if array.shape != shape:
        raise PyannoValueError(f"{name} must have shape {shape}; got {array.shape}.")
    return array
