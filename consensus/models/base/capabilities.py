"""What each engine asks of a bound model. A model offers those that it can."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from consensus.models.base.variables import Draws, Point


@runtime_checkable
class SupportsStan(Protocol):
    """A model with a Stan program, for HMC.

    Attributes
    ----------
    program : str or Path
        Its name under stan/, or its file.
    tuned : bool
        Whether it is worth the slower, optimised build.
    stan_options : dict
        For CmdStanPy's `sample`.
    """

    program: str
    tuned: bool
    stan_options: dict[str, Any]

    def stan_data(self) -> dict[str, Any]:
        """Return the program's data."""

    def from_stan(self, draws: Draws) -> Draws:
        """Return the model's variables, less the derived, from the program's."""

    def to_stan(self, point: Point) -> dict[str, Any]:
        """Return a start as values of the program's parameters."""

    def is_quick_in_stan(self) -> bool:
        """Tell whether HMC needs only seconds."""


class Output(NamedTuple):
    """Where a run of Gibbs sweeps leaves its results.

    Attributes
    ----------
    draws : ndarray
        A row for each sweep to make, as the model's `layout` has it.
    log_likelihood : ndarray
        Of all the ratings, after each sweep.
    estimates : ndarray
        Each sweep adds to this what `BoundModel.score` would give.
    """

    draws: np.ndarray
    log_likelihood: np.ndarray
    estimates: np.ndarray


@runtime_checkable
class SupportsGibbs(Protocol):
    """A model with a Gibbs sampler."""

    def gibbs(self, start: Point, rng: Generator) -> Callable[[Output], None]:
        """Return a chain: a function that goes on from where its last call ended."""

    def blank_estimates(self) -> np.ndarray:
        """Return an array that can serve as `Output.estimates`."""

    def sweep_work(self) -> int:
        """Return roughly what a sweep costs: a billion multiplications a second."""


@runtime_checkable
class Restful(Protocol):
    """A Gibbs chain that can give up its scratch space between runs."""

    def rest(self) -> np.ndarray:
        """Free what the next call can work out again; lend the variables' vector."""


#: A point, and a function for its log likelihood plus log prior, less a constant.
Step = tuple[Point, Callable[[], float]]


@runtime_checkable
class SupportsEM(Protocol):
    """A model that can climb to a mode by expectation-maximisation."""

    def em_start(self, probabilities: np.ndarray, *, use_prior: bool) -> Point:
        """Return a start that suits some class probabilities, by distinct item."""

    def em_steps(self, start: Point, *, use_prior: bool) -> Iterator[Step]:
        """Yield the start, then the point after each step, without end."""
