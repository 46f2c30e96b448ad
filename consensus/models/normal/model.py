"""Numeric ratings: each rater reads a shared impression of an item in their own way."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from consensus.errors import InputError
from consensus.models.base.capabilities import Output
from consensus.models.base.model import BUSIEST, BoundModel, Model, Scores
from consensus.models.base.variables import Draws, Point
from consensus.models.normal import density
from consensus.models.normal.collapsed import Columns
from consensus.models.normal.counting import Counting
from consensus.models.normal.density import Prior, State
from consensus.models.normal.gibbs import Plan, chain
from consensus.models.normal.rows import Rows
from consensus.models.normal.units import LARGEST, Units, rough_biases
from consensus.ratings import Design, Measurements

BY_RATER, BY_GROUP = ("lean", "loading", "noise"), ("level", "favour")
OVERALL = ("spread", "lean_sd", "typical_noise", "offset", "slope", "shared")
DRAW_WORK = 40_000  # quicker sweeps are repeated, since a draw costs this to check


@dataclass(frozen=True)
class Normal(Model):
    """Rating = bias + scale x (truth + shared error) + noise.

    Parameters
    ----------
    shift_sd : float, optional
        The prior standard deviation of the raters' mean bias.
    """

    shift_sd: float | None = None

    name = "normal"

    def __post_init__(self) -> None:
        given = self.shift_sd
        if not (given is None or (isinstance(given, Real) and 0 <= given <= LARGEST)):
            raise InputError(f"shift_sd must be from 0 to {LARGEST:g}, not {given!r}.")

    def describe(self) -> list[str]:
        """Return the lines that state the priors."""
        return [
            "rating = bias + scale x (truth + shared error) + noise",
            "priors are scaled to the ratings"
            + f"; shift ~ Normal(0, {self.shift_sd})" * (self.shift_sd is not None),
        ]

    def bind(self, ratings: Measurements) -> "BoundNormal":
        """Return the model for some ratings; raise InputError if they don't suit it."""
        if not ratings.n_gold and ratings.n_items == ratings.n_ratings:
            raise InputError(
                "Each item has one rating, so noise cannot be told from truth. Rate "
                "some items twice, or give gold values."
            )
        return BoundNormal(self, ratings)


class BoundNormal(BoundModel):
    """The model for some ratings. Its variables are those of `density`, in `units`.

    It leaves the items to be scored afterwards: without gold, their values depend on
    which raters turn out to be sound.
    """

    model: Normal
    ratings: Measurements
    precision = np.float64
    program, tuned = "normal", True
    # A bias can be many times the noise, so Stan must write more digits.
    stan_options: dict[str, Any] = {"adapt_delta": 0.9, "sig_figs": 15}  # noqa: RUF012

    def __init__(
        self,
        model: Normal,
        ratings: Measurements,
        counting: Counting | None = None,
        units: Units | None = None,
    ) -> None:
        super().__init__(model, ratings)
        self.variables = (
            dict.fromkeys(BY_RATER, ("rater",))
            | dict.fromkeys(BY_GROUP, ("group",))
            | dict.fromkeys(OVERALL, ())
        )
        self.counting = counting or Counting.of(ratings)
        self.counted = self.counting.apply(ratings)
        self.units = units or Units.of(self.counted)

    @cached_property
    def rows(self) -> Rows:
        """The ratings as the samplers read them."""
        return Rows.of(self.counted, self.units)

    @cached_property
    def prior(self) -> Prior:
        """What the priors take from the data."""
        units, shift_sd, has_gold = self.units, self.model.shift_sd, self.ratings.n_gold
        gap = units.origin - units.gold_origin
        if shift_sd is None:
            shift_sd = np.hypot(max(units.unit, units.gold_unit), gap) * bool(has_gold)
        offset = gap / units.gold_unit, float(shift_sd / units.gold_unit)
        has_favours = has_gold and len(self.ratings.groups) > 1
        favour_sd = density.SHARED * units.noise / 2 if has_favours else 0.0
        return Prior(units.noise, *offset, favour_sd)

    @property
    def monitored(self) -> dict[str, np.ndarray]:
        """The population, some groups, and the busiest raters."""
        overall = OVERALL if self.ratings.n_gold else OVERALL[:3]
        return (
            dict.fromkeys(overall, np.array([0]))
            | dict.fromkeys(BY_RATER, self.ratings.busiest(BUSIEST))
            | {"level": np.arange(len(self.rows.members))[:BUSIEST]}
        )

    def impressions(
        self, ratings: Measurements
    ) -> Callable[[Draws], tuple[np.ndarray, np.ndarray]]:
        """Return a function of draws: each impression's mean and variance, given them.

        Both are by (item, draw), and leave gold out. The draws must have the raters
        and groups of `ratings`, all of which count.
        """
        standard = self.units.standard(ratings.rating)
        shape = len(ratings.items), len(ratings.raters)
        counts, totals = (
            sparse.csr_array((values, (ratings.item, ratings.rater)), shape)
            for values in (np.ones(len(standard)), standard)
        )

        def given(draws: Draws) -> tuple[np.ndarray, np.ndarray]:
            lean, loading, noise = (draws[name].T for name in BY_RATER)
            weight, prior = loading / noise**2, draws["spread"] ** -2
            variance = 1 / (prior + counts @ (weight * loading))
            pull = (prior * draws["level"].T)[ratings.group]
            pull += totals @ weight - counts @ (weight * lean)
            return variance * pull, variance

        return given

    def score(self, draws: Draws, *, pointwise: bool = False) -> Scores:
        """Return each item's marginal likelihood, if asked, and no estimates."""
        if not pointwise:
            return Scores(self.blank_estimates(), np.empty((0, 0)))
        ratings, units, gold = self.counted, self.units, self.counted.is_gold
        mean, variance = self._own_impressions(draws)
        # The joint density over the impression's posterior, both at its mean.
        level = draws["level"].T[ratings.group]
        total = _log_normal(mean - level, draws["spread"]) - _log_normal(
            0, np.sqrt(variance)
        )
        lean, loading, noise = (draws[name].T[ratings.rater] for name in BY_RATER)
        expected = units.origin + units.unit * (lean + loading * mean[ratings.item])
        errors = ratings.rating[:, None] - expected
        np.add.at(total, ratings.item, _log_normal(errors, units.unit * noise))
        expected = self.intercepts(draws).T[ratings.group] + draws["slope"] * mean
        errors = ratings.gold[:, None] - units.gold_origin - units.gold_unit * expected
        sd = np.sqrt(draws["slope"] ** 2 * variance + draws["shared"] ** 2)
        total[gold] += _log_normal(errors, units.gold_unit * sd)[gold]
        return Scores(self.blank_estimates(), total.T)

    def intercepts(self, draws: Draws) -> np.ndarray:
        """Return the gold value of an impression of 0, in units, by (draw, group)."""
        return draws["offset"][:, None] + self.prior.favour_sd * draws["favour"]

    def simulate(
        self, draws: Draws, design: Design, rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw, by draw, each item's impression and each rating of a design."""
        seen = rng.normal(draws["level"][:, design.group], draws["spread"][:, None])
        lean, loading, noise = (draws[name][:, design.rater] for name in BY_RATER)
        standard = rng.normal(lean + loading * seen[:, design.item], noise)
        return seen, self.units.origin + self.units.unit * standard

    def gibbs(self, start: Point | None, rng: Generator) -> Callable[[Output], None]:
        """Return a chain, which begins with raters who differ mostly in their leans."""
        rows, noise = self.rows, self.prior.noise
        state, trial = self.blank_state(), self.blank_state()
        for values, centre in [
            *((a, 1) for a in (state.loading, state.spread, state.slope)),
            *((a, noise) for a in (state.noise, state.typical_noise)),
            (state.lean_sd, np.hypot(noise, self._rough_leans.std())),
        ]:
            values[:] = centre * rng.lognormal(0, 0.2, len(values))
        state.lean[:] = self._rough_leans  # or the loadings would take up a large one
        state.shared[:] = 1  # so that gold cannot mislead before its slope is found
        return chain(rows, self.prior, self._plan, state, trial, rng)

    def blank_state(self) -> State:
        """Return a vector of zeros, with a view of each variable."""
        vector = np.zeros(self.layout.size)
        views = {name: vector[span] for name, span in self.layout.spans.items()}
        return State(**views, vector=vector)

    def blank_estimates(self) -> np.ndarray:
        """Return an empty array, since the items are scored afterwards."""
        return np.zeros(0)

    def sweep_work(self) -> int:
        """Return roughly what a draw costs."""
        return max(self._work, DRAW_WORK)

    def stan_data(self) -> dict[str, Any]:
        """Return the data of stan/normal.stan."""
        rows = self.rows
        sizes = {
            "J": len(rows.workload),
            "G": len(rows.members),
            "R": len(rows.one),
            "N": len(rows.rating),
        }
        places = {name: getattr(rows, name) + 1 for name in ("first", "rater", "group")}
        prior = self.prior._asdict()
        prior["rough_noise"] = prior.pop("noise")
        constants = {n.lower(): v for n, v in vars(density).items() if n.isupper()}
        constants["shared_share"] = constants.pop("shared")
        is_gold = {"is_gold": np.bincount(rows.gold_rows, minlength=sizes["R"])}
        return sizes | rows._asdict() | places | is_gold | prior | constants

    def from_stan(self, draws: Draws) -> Draws:
        """Return the variables. In Stan, `offset` is a reserved word."""
        draws = draws | {"offset": draws["gold_offset"]}
        return {name: draws[name] for name in self.variables}

    def to_stan(self, point: Point) -> dict[str, Any]:
        """Leave the start to Stan, whose own suit the program's scaled parameters."""
        return {}

    def is_quick_in_stan(self) -> bool:
        """Say no: Gibbs sampling is always quicker, and needs no toolchain."""
        return False

    @cached_property
    def _own_impressions(self) -> Callable[[Draws], tuple[np.ndarray, np.ndarray]]:
        return self.impressions(self.counted)

    @cached_property
    def _rough_leans(self) -> np.ndarray:
        biases = rough_biases(self.counted)
        return (biases - biases.mean()) / self.units.unit

    @property
    def _work(self) -> int:
        rows = self.rows
        by_row = 30 * len(rows.one) + 100 * len(rows.gold_rows)
        return 4000 + 4 * len(rows.rating) + by_row + 300 * len(rows.workload)

    @cached_property
    def _plan(self) -> Plan:
        rows, ratings = self.rows, self.counted
        panel = np.flatnonzero(rows.workload > len(ratings.items) / 2)
        return Plan(
            max(DRAW_WORK // self._work, 1),
            Columns.of(rows, self.prior),
            panel if len(panel) <= 4 else panel[:0],
            bool(np.median(ratings.per_item()) < 2),
        )


def _log_normal(distance: Any, sd: np.ndarray) -> np.ndarray:
    return -((distance / sd) ** 2) / 2 - np.log(np.sqrt(2 * np.pi) * sd)
