"""The model that a user's Stan program states, and that model for some ratings."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.findings import Finding, Severity
from consensus.models.base.model import Model
from consensus.models.base.variables import Draws, Point, select
from consensus.models.program.effects import CONDITIONAL, WEIGHT
from consensus.models.program.executable import SIMPLEXES, Executable
from consensus.models.program.modes import Searched
from consensus.numerics.kernels import generator
from consensus.ratings import UNKNOWN, Ratings
from consensus.resources import STAN

MONITORED = 20  # entries of each other parameter


@dataclass(frozen=True)
class StanProgram(Model):
    """Your own Stan program, which is fitted by HMC.

    It is given ``N``, ``I``, ``J``, ``K`` and ``L``; ``item``, ``rater`` and
    ``rating``, from 1; and ``gold``, which is 0 where unknown. It must have
    ``prevalence`` (``simplex[K]``) and ``confusion`` (``array[J, K] simplex[L]``) as
    parameters or transformed parameters. docs/stan.md has the rest.

    Parameters
    ----------
    path : path
        The file is read anew for each fit.
    data : mapping, optional
        More data for the program.

    Attributes
    ----------
    code : str
        In `Fit.model`, the program as it was fitted.
    """

    path: str | os.PathLike
    data: Any = field(default=None, repr=False)
    code: str = field(default="", repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if not hasattr(self.data or {}, "items"):
            raise InputError("data must be a mapping, from Stan's names to values.")
        more = {name: np.asarray(a).tolist() for name, a in (self.data or {}).items()}
        object.__setattr__(self, "data", more)
        object.__setattr__(self, "path", os.fspath(self.path))

    @property
    def name(self) -> str:  # type: ignore[override]
        """The name of the file."""
        return Path(self.path).name

    @staticmethod
    def starter() -> str:
        """Return a short Dawid-Skene program to start from."""
        return (STAN / "examples" / "starter.stan").read_text("utf-8")

    def describe(self) -> list[str]:
        """Return the lines of the program."""
        return self.code.splitlines()

    def bind(self, ratings: Ratings) -> "BoundProgram":
        """Build the program, and try it on the ratings to learn its variables."""
        if not (source := Path(self.path).expanduser()).is_file():
            raise InputError(f"There is no Stan program {source}. Check its name.")
        if len(ratings.groups) or ratings.has_outside_evidence:
            raise InputError(
                "A Stan program has one prevalence. Give it any groups, covariates or "
                "predictions as data of its own."
            )
        code = source.read_text("utf-8", errors="replace")
        return BoundProgram(replace(self, code=code), ratings).built(source.resolve())

    def restore(self, ratings: Ratings, mean: Point) -> "BoundProgram":
        """Return the model of a saved fit, which needs neither Stan nor the file."""
        return BoundProgram(self, ratings).declaring(mean)


class BoundProgram(Searched):
    """The program for some ratings. Items are scored by its two arrays."""

    model: StanProgram
    program: Any
    tuned = Executable.tuned
    precision = np.float64
    stan_options: dict[str, Any] = {"sig_figs": 15}  # noqa: RUF012

    def __init__(self, model: StanProgram, ratings: Ratings) -> None:
        super().__init__(model, ratings)
        self._dimensions: dict[str, pd.Index] = {}

    def declaring(self, point: Point) -> "BoundProgram":
        """Add the variables of a point that we do not have yet."""
        for name in point.keys() - self.variables.keys():
            sizes = enumerate(point[name].shape)
            axes = {f"{name}_dim_{n}": pd.RangeIndex(1, size + 1) for n, size in sizes}
            self._dimensions |= axes
            self.variables[name] = tuple(axes)
        self.variables = {n: self.variables[n] for n in [*point, *self.variables]}
        return self

    def built(self, source: Path) -> "BoundProgram":
        """Build the program, and check that it has what we need."""
        self.program = source
        self.executable = Executable(source, self.ratings, self.model.data)
        [self._example] = self.executable.trial(
            chains=1, iter_warmup=0, adapt_engaged=False, seed=1
        )
        return self.declaring(self._example)

    @property
    def coords(self) -> dict[str, pd.Index]:
        """The names along each dimension."""
        return super().coords | self._dimensions

    @property
    def monitored(self) -> dict[str, np.ndarray]:  # type: ignore[override]
        """Our usual entries, and the first few of each other parameter."""
        names = [n for n in self.executable.parameters.values() if n not in SIMPLEXES]
        sizes = {n: self._example[n].size for n in names if n in self._example}
        return super().monitored | {n: np.arange(sizes[n])[:MONITORED] for n in sizes}

    def findings(self) -> list[Finding]:
        """Say if the program's likelihood is not the one by which we score items.

        Its priors cancel between its densities for two sets of ratings.
        """
        point, density = self._example, self.executable.density
        other = replace(
            self.ratings,
            rating=generator(0).permutation(self.ratings.rating),
            gold=np.full_like(self.ratings.gold, UNKNOWN),
        )
        theirs, draws = density(point) - density(point, other), select(point, None)
        for_other = self.model.restore(other, point)
        [ours] = (self.log_likelihood(draws) - for_other.log_likelihood(draws)).tolist()
        if np.isclose(theirs, ours, 1e-6, 1e-4):
            return []
        return [
            Finding(
                "other-likelihood",
                Severity.WARNING,
                "The program does not treat the ratings as its prevalence and "
                "confusion say.",
                "The tables of those two are its own. But the labels, the model checks "
                "and comparisons take ratings as independent given the class, and gold "
                "as known. Look for a slip in the likelihood; or, if items have "
                f"effects, declare {WEIGHT} and {CONDITIONAL}.",
                {"program": theirs, "ours": ours},
            )
        ]

    # HMC

    def stan_data(self) -> dict[str, Any]:
        """Return the program's data."""
        return self.executable.data

    def to_stan(self, point: Point) -> dict[str, Any]:
        """Return a start as values of the program's parameters."""
        return self.executable.to_stan(point)

    def from_stan(self, draws: Draws) -> Draws:
        """Return the model's variables, from the program's."""
        return self.executable.from_stan(draws)

    def is_quick_in_stan(self) -> bool:
        """Say yes: there is no other way."""
        return True
