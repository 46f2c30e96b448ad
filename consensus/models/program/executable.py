"""A user's program once built: what it declares, what it is fed, and runs of it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from consensus.errors import InputError
from consensus.models.base.variables import Draws, Point, count, select
from consensus.models.program.data import plain_data
from consensus.models.program.effects import CONDITIONAL, WEIGHT
from consensus.ratings import Ratings

SIMPLEXES = ("prevalence", "confusion")
RENAMED = {"accuracy": "program_accuracy"}  # we have a variable of that name too
IMPOSSIBLE = -1e6


class Executable:
    """A program with its data. Making one raises InputError if it lacks what we need.

    Attributes
    ----------
    parameters : dict
        Our name for each of its parameters, by its own.
    data : dict
    is_free : bool
        Whether the prevalence and confusion are parameters, which we can then set.
    """

    tuned = False

    def __init__(self, source: Path, ratings: Ratings, more: Mapping[str, Any]) -> None:
        from consensus import toolchain  # CmdStanPy is slow to load

        blocks = toolchain.declarations(source)
        self.parameters = {n: RENAMED.get(n, n) for n in blocks["parameters"]}
        self._inputs, self._more, self._shape = blocks["inputs"], more, ratings.shape
        declared = {*self.parameters, *blocks["transformed parameters"]}
        if missing := [name for name in SIMPLEXES if name not in declared]:
            raise InputError(
                f"{source.name} needs {' and '.join(missing)} among its parameters or "
                "transformed parameters."
            )
        self.data = self._fed(ratings)
        if missing := [name for name in self._inputs if name not in self.data]:
            raise InputError(
                f"{source.name} declares the data {', '.join(missing)}. Give them in "
                "data=, or with --stan-data."
            )
        self.is_free = set(SIMPLEXES) <= self.parameters.keys()
        self._built = toolchain.program(source, tuned=self.tuned)

    def trial(self, **options: Any) -> list[Point]:
        """Return where some short chains end."""
        from consensus import toolchain

        draws = self.from_stan(toolchain.trial(self._built, self.data, **options))
        return [select(draws, chain) for chain in range(count(draws))]

    def density(self, point: Point, ratings: Ratings | None = None) -> float:
        """Return the log density at a point, for its own ratings or some others."""
        from consensus import toolchain

        data = self.data if ratings is None else self._fed(ratings)
        given = self._built, data, self.to_stan(point)
        return max(toolchain.log_density(*given), IMPOSSIBLE)

    def to_stan(self, point: Point) -> dict[str, Any]:
        """Return those of the program's parameters that a point has."""
        values = point | {"prevalence": point["prevalence"][0]}
        names = self.parameters
        return {name: values[ours] for name, ours in names.items() if ours in values}

    def from_stan(self, draws: Draws) -> Draws:
        """Return the real variables; raise InputError if ours are misshapen."""
        _, raters, classes, categories = self._shape
        matrices, levels = (
            (raters, classes, categories),
            np.shape(draws.get(WEIGHT, 0))[1:],
        )
        wanted = {
            "prevalence": ((classes,), "simplex[K]"),
            "confusion": (matrices, "array[J, K] simplex[L]"),
        }
        if WEIGHT in draws and CONDITIONAL in draws:
            wanted[WEIGHT] = levels[:1], "simplex[Q]"
            wanted[CONDITIONAL] = (*levels, *matrices), "array[Q, J, K] simplex[L]"
        for name, (shape, declaration) in wanted.items():
            values = draws[name]
            if values.shape[1:] != shape or (abs(values.sum(-1) - 1) > 1e-6).any():
                raise InputError(f"The program's {name} must be {declaration}.")
        real = {RENAMED.get(n, n): a for n, a in draws.items() if a.dtype.kind == "f"}
        return real | {"prevalence": draws["prevalence"][:, None]}

    def _fed(self, ratings: Ratings) -> dict[str, Any]:
        return plain_data(ratings, "count" in self._inputs, self._more)
