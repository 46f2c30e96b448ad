"""The random-effects model of Qu, Tan and Kutner (1996), for any number of classes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, logit

from consensus.errors import InputError
from consensus.models.base.assignment import draw_classes
from consensus.models.base.capabilities import Output, Step
from consensus.models.base.counting import CountingModel
from consensus.models.base.latent_class import Classified, Counts
from consensus.models.base.model import Scores
from consensus.models.base.priors import beta_density, right_answers
from consensus.models.base.variables import BATCH, Draws, Point, count, select
from consensus.models.dawid_skene import BoundDawidSkene, DawidSkene
from consensus.models.random_effects import gibbs, likelihood, optimum
from consensus.models.random_effects.families import (
    family_of,
    most_ratings,
    plain_families,
)
from consensus.models.random_effects.likelihood import MAX_CORRELATION, Grid, Tables
from consensus.models.random_effects.stan_data import stan_data
from consensus.numerics.categorical import draw_from_rows, normalised
from consensus.ratings import UNKNOWN, Design, Ratings
from consensus.ratings.patterns import Patterns

MOST_CHANCES = 20_000_000  # raters times classes times nodes
HMC_TERMS = 16_000  # families' distinct ratings, times classes, times nodes
# With few raters the posterior is a narrow ridge, which needs HMC and a dense metric.
FEW_PARAMETERS = 30
MOST_SWEEPS = 20  # to a draw


@dataclass(frozen=True)
class RandomEffects(DawidSkene):
    """Dawid-Skene for raters who find the same items hard.

    An item's difficulty moves its raters' chance of being right, on the probit scale.
    The confusion array, and its priors, are averages over that difficulty.

    Parameters
    ----------
    families : list of lists of raters, optional
        An item has a difficulty of its own for each family, and raters in none are
        independent. By default all raters share one.
    by_class : bool, default False
        Whether a family has a correlation for each class, in place of one for all.
    correlation_prior : pair of floats, default (1, 2)
        Beta weights of each latent correlation, stretched from 0 to 0.95.
    confusion_prior, sensitivity, specificity, prevalence_prior
        As for `DawidSkene`.
    """

    confusion_prior: Any = field(default="informative", kw_only=True)
    families: Any = None
    by_class: bool = field(default=False, kw_only=True)
    correlation_prior: Any = field(default=(1, 2), kw_only=True)

    name = "random-effects"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep_as_beta("correlation_prior", "for a high correlation, and a low")
        if self.by_class not in (True, False):
            raise InputError("by_class must be True or False.")
        if self.families is not None:
            object.__setattr__(self, "families", plain_families(self.families))

    @property
    def family_names(self) -> list[str]:
        """Each family, named by its members."""
        return [" + ".join(names) for names in self.families or [["all raters"]]]

    def describe(self) -> list[str]:
        """Return the lines that state the priors."""
        high, low = self.correlation_prior
        return [
            *super().describe(),
            f"an item's difficulty is shared by: {'; '.join(self.family_names)}",
            f"correlation{' in each class' * self.by_class} "
            f"~ {MAX_CORRELATION} * Beta({high:g}, {low:g})",
        ]

    def bind(self, ratings: Ratings) -> "BoundRandomEffects":
        """Return the model for some ratings; raise InputError if they don't suit it."""
        return BoundRandomEffects(self, ratings)


class BoundRandomEffects(BoundDawidSkene):
    """The model for some ratings. With no correlation it is Dawid-Skene."""

    model: RandomEffects
    program = "random_effects"
    moves_weighed = 3
    is_independent = False

    def __init__(self, model: RandomEffects, ratings: Ratings) -> None:
        self.right = right_answers(ratings)
        super().__init__(model, ratings)
        self.variables["correlation"] = ("family", "class")[: 1 + model.by_class]
        self.correlation_prior = np.array(model.correlation_prior)
        family = family_of(model.families, ratings)
        self.families = tuple(
            np.flatnonzero(family == f) for f in range(len(model.families or ()))
        )
        most = max(most_ratings(family == f, ratings) for f in range(family.max() + 1))
        self.grid = Grid.of(family, most)
        _, raters, classes, _ = ratings.shape
        if raters * classes * len(self.grid.nodes) > MOST_CHANCES:
            raise InputError(
                f"{raters:,} raters of {classes} classes are too many for the "
                "random-effects model. Name no model: the default allows for raters "
                "who err together at any size."
            )
        self.stan_options = {"adapt_delta": 0.9}
        if self.free_parameters <= FEW_PARAMETERS:
            self.stan_options["metric"] = "dense_e"

    @property
    def coords(self) -> dict[str, pd.Index]:
        """The names along each dimension."""
        names = pd.Index(self.model.family_names, name="family")
        return super().coords | {"family": names}

    @property
    def monitored(self) -> dict[str, np.ndarray]:
        """Those of any latent class model, and the correlations."""
        return super().monitored | {"correlation": np.arange(self._correlations)}

    @property
    def free_parameters(self) -> int:
        """Dawid-Skene's, and the correlations."""
        return super().free_parameters + self._correlations

    @property
    def _correlations(self) -> int:
        return int(np.prod(self.layout.shapes["correlation"]))

    def prior_density(self, draws: Draws) -> np.ndarray:
        """Return the log prior of each draw, less its constant."""
        share = draws["correlation"] / MAX_CORRELATION
        return super().prior_density(draws) + beta_density(
            self.correlation_prior, share
        )

    # Items

    def score(
        self, draws: Draws, patterns: Patterns | None = None, *, pointwise: bool = False
    ) -> Scores:
        """Score the distinct items, or some other patterns."""
        patterns = self.patterns if patterns is None else patterns
        sums = np.zeros((len(patterns.copies), patterns.shape[2]))
        kept = np.empty((count(draws) * pointwise, len(sums)))
        for draw, (grid, tables) in enumerate(self.tables(draws)):
            log_likelihood = likelihood.weigh_all(patterns, grid, tables, sums)
            if pointwise:
                kept[draw] = log_likelihood
        return Scores(sums / count(draws), kept)

    def tables(self, draws: Draws) -> Iterator[tuple[Grid, Tables]]:
        """Lay out each draw, for our raters or those of `for_raters`."""
        grid = self.grid
        if "family" in draws:
            grid = grid._replace(family=np.array(draws["family"][0]))
        prevalence, confusion = draws["prevalence"], draws["confusion"]
        for point in zip(
            prevalence, confusion, *self._probits(draws, grid), strict=True
        ):
            arrays = (np.array(values, float, order="C") for values in point)
            yield grid, likelihood.tabulate(grid, *arrays)

    def _probits(self, draws: Draws, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        correlation = draws["correlation"].reshape(count(draws), grid.families, -1)
        return likelihood.probit_form(grid, draws["confusion"], correlation)

    def beliefs(self, point: Point) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield `likelihood.beliefs` at a point, for a few patterns at a time."""
        [(grid, tables)] = self.tables(select(point, None))
        size = len(self.patterns.copies)
        each = grid.families * len(self.right) * len(grid.nodes)
        for chosen in np.array_split(np.arange(size), size * each // (16 * BATCH) + 1):
            yield likelihood.beliefs(self.patterns.take(chosen), grid, tables)

    def agreement(self, point: Point, raters: np.ndarray) -> np.ndarray:
        """Return the chance that two raters agree, by (rater, rater, class)."""
        [(grid, tables)] = self.tables(select(point, None))
        misses, hits = np.moveaxis(tables.chance[raters] * np.sqrt(grid.weights), 2, 0)
        wrong = np.exp(tables.log_share[raters]) * (1 - self.right)

        def paired(values: np.ndarray) -> np.ndarray:
            return np.einsum("akn,bkn->abk", values, values)

        shared = paired(hits) + paired(misses) * paired(wrong)
        family = grid.family[raters]
        are_kin = (family[:, None] == family) & (family != UNKNOWN)
        return np.where(are_kin[..., None], shared, super().agreement(point, raters))

    def simulate(
        self, draws: Draws, design: Design, rng: Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Draw, by draw, a class for each item of a design and each of its ratings."""
        size, (_, raters, classes, _) = count(draws), self.ratings.shape
        draw = np.arange(size)[:, None]

        def from_rows(simplexes: np.ndarray, rows: np.ndarray) -> np.ndarray:
            flat = np.array(simplexes, float).reshape(-1, simplexes.shape[-1])
            return draw_from_rows(flat, rows.ravel(), rng).reshape(rows.shape)

        prevalence = draws["prevalence"]
        truth = from_rows(prevalence, draw * prevalence.shape[1] + design.group)
        true = truth.take(design.item, 1)
        rows = (draw * raters + design.rater) * classes + true
        intercept, loading = (a.take(rows) for a in self._probits(draws, self.grid))
        effects = rng.standard_normal((size, len(design.items), self.grid.families))
        difficulty = effects[:, design.item, self.grid.family[design.rater]]
        is_right = rng.standard_normal(rows.shape) < intercept - loading * difficulty
        wrong = np.maximum(draws["confusion"], 1e-100, dtype=float) * (1 - self.right)
        return truth, np.where(is_right, true, from_rows(normalised(wrong), rows))

    def for_raters(self, draws: Draws, rater: np.ndarray, newcomer: Point) -> Draws:
        """Return what `score` needs. A new rater is in no declared family."""
        newcomers = UNKNOWN if self.families else 0
        family = np.where(rater == UNKNOWN, newcomers, self.grid.family[rater])
        return super().for_raters(draws, rater, newcomer) | {
            "correlation": draws["correlation"],
            "family": np.broadcast_to(family, (count(draws), len(rater))),
        }

    # Starts and relabelings

    def draw(self, counts: Counts, rng: Generator) -> Point:
        """Draw as Dawid-Skene does, with correlations from the prior.

        They spread the chains out, so that a second mode has its chance to show.
        """
        high, low = self.correlation_prior
        share = rng.beta(high, low, self.layout.shapes["correlation"])
        correlation = MAX_CORRELATION * share.clip(1e-9, 1 - 1e-9)
        return super().draw(counts, rng) | {"correlation": correlation}

    def classify(
        self, draws: Draws, reference: np.ndarray, rng: Generator
    ) -> tuple[Classified, np.ndarray]:
        """Draw classes at each draw; also cross them with some class probabilities."""
        results = []
        for number in range(count(draws)):
            chances = self.score(select(draws, slice(number, number + 1))).estimates
            items, *counts = draw_classes(self.free_patterns, chances, rng)
            results.append((*counts, items.T @ reference))
        *totals, overlaps = map(np.array, zip(*results, strict=True))
        return Classified(draws, Counts(*totals), self.gold_counts), overlaps

    def log_mass_ratios(self, classified: Classified, moves: np.ndarray) -> np.ndarray:
        """Return the log ratios by (draw, move), with every variable moved too."""

        def log_posterior(move: np.ndarray) -> np.ndarray:
            moved, source = dict(classified.draws), np.argsort(move)
            for name, dims in self.variables.items():
                if "class" in dims:
                    moved[name] = moved[name].take(source, 1 + dims.index("class"))
            return self.log_likelihood(moved) + self.prior_density(moved)

        here = log_posterior(np.arange(moves.shape[1]))
        return np.column_stack([log_posterior(move) - here for move in moves])

    # Engines

    def gibbs(self, start: Point, rng: Generator) -> Callable[..., None]:
        """Return a chain: a function that goes on from where its last call ended."""
        vector = self.layout.join(start)
        point = self.layout.split(vector)
        correlation = point["correlation"].reshape(self.grid.families, -1)
        state = gibbs.State(
            *(vector, point["prevalence"], point["confusion"], correlation),
            *likelihood.probit_form(self.grid, point["confusion"], correlation),
            *(self.prevalence_prior, self.weights, self.correlation_prior),
        )
        chain = self.patterns, self.grid, state

        def run(output: Output, prevalence: np.ndarray | None = None) -> None:
            if prevalence is None:
                return gibbs.sweeps(*chain, self._thin, output, rng)
            state.prevalence[:] = prevalence
            gibbs.sweeps(*chain, 1, output, rng)
            # A sweep records where it began, but the caller's next step needs its end.
            estimates, [logs] = self.score(select(point, None), pointwise=True)
            output.draws[:], output.estimates[:] = vector, estimates
            output.log_likelihood[:] = logs @ self.patterns.copies

        return run

    @property
    def _thin(self) -> int:
        """Sweeps to a draw. Where many items are alike, a sweep is cheap but short."""
        return int(np.clip(self.patterns.copies.mean() / 4, 1, MOST_SWEEPS))

    def sweep_work(self) -> int:
        """Return roughly what a draw costs, in multiplications."""
        _, raters, classes, _ = self.ratings.shape
        at_node = len(self.patterns.cell) + 3 * len(self.patterns.copies) + 100 * raters
        work = self.patterns.work + at_node * classes * len(self.grid.nodes) // 2
        return work * self._thin

    def em_start(self, probabilities: np.ndarray, *, use_prior: bool) -> Point:
        """Return Dawid-Skene's start, with the prior mean of the correlations."""
        mean = MAX_CORRELATION * normalised(self.correlation_prior)[0]
        correlation = np.full(self.layout.shapes["correlation"], mean)
        start = super().em_start(probabilities, use_prior=use_prior)
        return start | {"correlation": correlation}

    def em_steps(
        self, start: Point, *, use_prior: bool, hold_prevalence: bool = False
    ) -> Iterator[Step]:
        """Yield the start, then the point after each step, without end."""
        priors = {
            "prevalence": self.prevalence_prior,
            "confusion": self.weights,
            "correlation": self.correlation_prior,
        }
        pseudo = {n: use_prior * np.maximum(w - 1, 0) for n, w in priors.items()}
        return optimum.steps(self.patterns, self.grid, start, pseudo, hold_prevalence)

    def stan_data(self) -> dict[str, Any]:
        """Return the data of stan/random_effects.stan."""
        layout, columns = self.stan_layout, self._correlations // self.grid.families
        return stan_data(layout, self.grid, columns) | {
            "prevalence_prior": layout.prevalence.arrange(self.prevalence_prior),
            "confusion_prior": layout.confusion.arrange(self.weights),
            "correlation_prior": self.correlation_prior,
        }

    def raters_to_stan(self, point: Point) -> dict[str, Any]:
        """Return the confusion and the correlations as log odds."""
        share = (point["correlation"].ravel() / MAX_CORRELATION).clip(1e-12, 1 - 1e-12)
        rows = CountingModel.raters_to_stan(self, point)
        return rows | {"correlation_odds": logit(share)}

    def raters_from_stan(self, draws: Draws) -> Draws:
        """Return the confusion and the correlations."""
        share = expit(draws["correlation_odds"])
        share = share.reshape(-1, *self.layout.shapes["correlation"])
        return CountingModel.raters_from_stan(self, draws) | {
            "correlation": MAX_CORRELATION * share
        }

    def is_quick_in_stan(self) -> bool:
        """Tell, by the problem's shape alone, whether HMC needs only a minute."""
        if self.free_parameters > FEW_PARAMETERS or not super().is_quick_in_stan():
            return False
        data = self.stan_data()
        return data["R"] * data["K"] * data["Q"] <= HMC_TERMS
