"""Latent class models that need only counts of the ratings, by rater and class.

Given the classes, the prevalence is a Dirichlet and the raters see only counts. So
Gibbs sampling, EM and the tuned Stan programs are the same for all such models, but
for the raters' part, which each fills in.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, xlogy

from consensus.models.base.assignment import Assignment
from consensus.models.base.capabilities import Output, Step
from consensus.models.base.latent_class import Classified, Counts, LatentClass
from consensus.models.base.likelihood import (
    class_probabilities,
    count_ratings,
    new_table,
)
from consensus.models.base.priors import DirichletModel, dirichlet_density
from consensus.models.base.stan_layout import StanLayout
from consensus.models.base.sweep import State, classify
from consensus.models.base.variables import Draws, Point
from consensus.numerics.categorical import shares
from consensus.numerics.dirichlet import draw_simplexes
from consensus.ratings import Ratings

# Stan needs only seconds up to these sizes, where Gibbs tends to mix slowly.
HMC_ENTRIES, HMC_TERMS = 150, 10_000
SETTLING = 10  # updates that fresh hyperparameters need to suit some counts


class CountingModel(LatentClass):
    """A bound model that offers every engine.

    Attributes
    ----------
    update : callable
        ``update(counts, own, confusion, rng)``, compiled, draws the raters' variables
        in place. `own` comes from `gibbs_state`. With no counts it draws the prior.
    sweeps : callable
        ``sweeps(state, own, output, rng)``, compiled, calls `update` between
        `begin_sweep` and `end_sweep`, once for each row of the output.
    """

    update: Callable
    sweeps: Callable
    program: str
    tuned = True
    stan_options: dict[str, Any] = {}  # noqa: RUF012

    def __init__(self, model: DirichletModel, ratings: Ratings) -> None:
        super().__init__(model, ratings)
        self.prevalence_prior = model.prevalence_weights(ratings).astype(float)

    def first_point(self) -> Point:
        """Return a value of the variables beyond the prevalence and confusion."""
        return {}

    def prior_density(self, draws: Draws) -> np.ndarray:
        """Return the prevalence's log prior, by draw; each model adds its raters'."""
        return dirichlet_density(self.prevalence_prior, draws["prevalence"])

    def prevalence_scores(self, classified: Classified) -> np.ndarray:
        """Score each class's items as each class's, with the prevalence summed out."""
        weights = (self.prevalence_prior + classified.gold.items)[:, None]
        return gammaln(weights + classified.free.items[..., None]).sum(1)

    # Gibbs sampling

    @abstractmethod
    def gibbs_state(self, point: Point) -> Any:
        """Return what `update` needs: priors, and views of the point's variables."""

    @cached_property
    def collapsed(self) -> np.ndarray:
        """As in `State`. Most models' sweeps make no use of it."""
        return np.empty(0, np.int64)

    def draw(self, counts: Counts, rng: Generator) -> Point:
        """Draw the variables given the items' classes; with no counts, the prior."""
        point = self.first_point()
        return self.redraw(point, counts, rng, SETTLING if point else 1)

    def redraw(
        self, point: Point, counts: Counts, rng: Generator, updates: int = 1
    ) -> Point:
        """Do as `draw`, going on from a point's hyperparameters, which it changes."""
        own, confusion = self.gibbs_state(point), np.empty_like(counts.ratings)
        prevalence = counts.items + self.prevalence_prior
        draw_simplexes(prevalence, rng)
        for _ in range(updates):
            self.update(counts.ratings, own, confusion, rng)
        return point | {"prevalence": prevalence, "confusion": confusion}

    def gibbs(self, start: Point, rng: Generator) -> Callable[..., None]:
        """Return a chain: a function that goes on from where its last call ended."""
        return _Sweeper(self, start, rng)

    def blank_estimates(self) -> np.ndarray:
        """Return zeros by (pattern, class)."""
        return np.zeros((len(self.patterns.copies), len(self.ratings.classes)))

    def sweep_work(self) -> int:
        """Return roughly what a sweep costs, in multiplications."""
        return self.patterns.work

    # EM

    @abstractmethod
    def pseudo_counts(self, point: Point) -> np.ndarray:
        """Return what the raters' prior adds to their counts at the mode."""

    def maximise(self, counts: np.ndarray, pseudo: np.ndarray, point: Point) -> Point:
        """Return the raters' best variables; an empty row gets its prior mean."""
        return {"confusion": shares(counts, pseudo, self._prior_rows)}

    def log_prior(self, pseudo: np.ndarray, point: Point) -> float:
        """Return the raters' log prior, less its constant."""
        return xlogy(pseudo, point["confusion"]).sum()

    def em_start(self, probabilities: np.ndarray, *, use_prior: bool) -> Point:
        """Return a start that suits some class probabilities, by pattern."""
        point = self.first_point()
        pseudo = self._all_pseudo_counts(point, use_prior)
        return self._maximised(self.expected_counts(probabilities), pseudo, point)

    def em_steps(
        self, start: Point, *, use_prior: bool, hold_prevalence: bool = False
    ) -> Iterator[Step]:
        """Yield the start, then the point after each step, without end.

        The objective is left to be asked for: with many raters it costs a step.
        """
        patterns, scratch = self.patterns, new_table(self.patterns.shape)
        point, pseudo = start, self._all_pseudo_counts(start, use_prior)
        held = {"prevalence": start["prevalence"]} if hold_prevalence else {}

        def objective(point: Point, log_likelihood: np.ndarray) -> float:
            return float(
                np.einsum("p,p", patterns.copies, log_likelihood)
                + xlogy(pseudo.items, point["prevalence"]).sum()
                + self.log_prior(pseudo.ratings, point)
            )

        while True:
            classes, log_likelihood = class_probabilities(
                patterns, point["prevalence"], point["confusion"], scratch
            )
            yield point, partial(objective, point, log_likelihood)
            counts = Counts(*count_ratings(patterns, classes, scratch))
            point = self._maximised(counts, pseudo, point) | held

    def _all_pseudo_counts(self, point: Point, use_prior: bool) -> Counts:
        items = np.maximum(self._prior_groups - 1, 0)
        return Counts(use_prior * items, use_prior * self.pseudo_counts(point))

    def _maximised(self, counts: Counts, pseudo: Counts, point: Point) -> Point:
        prevalence = shares(counts.items, pseudo.items, self._prior_groups)
        raters = self.maximise(counts.ratings, pseudo.ratings, point)
        return point | raters | {"prevalence": prevalence}

    @cached_property
    def _prior_groups(self) -> np.ndarray:
        return np.tile(self.prevalence_prior, (self.ratings.shape[0], 1))

    @cached_property
    def _prior_rows(self) -> np.ndarray:
        return np.broadcast_to(self.prior_confusion, self.ratings.shape[1:]).copy()

    # HMC

    @cached_property
    def stan_layout(self) -> StanLayout:
        """The ratings laid out for Stan, by what the vote and the priors suggest."""
        items, ratings = self.vote_counts
        expected = items + self.prevalence_prior, ratings + 5 * self.prior_confusion
        return StanLayout(self.patterns, *expected)

    def stan_data(self) -> dict[str, Any]:
        """Return the data that every tuned program has."""
        layout = self.stan_layout
        prior = layout.prevalence.arrange(self.prevalence_prior)
        return layout.data | {"prevalence_prior": prior}

    def to_stan(self, point: Point) -> dict[str, Any]:
        """Return a start as values of the program's parameters."""
        odds = self.stan_layout.prevalence.log_odds(point["prevalence"])
        return {"prevalence_odds": odds} | self.raters_to_stan(point)

    def from_stan(self, draws: Draws) -> Draws:
        """Return the model's variables from the program's."""
        prevalence = self.stan_layout.prevalence.probabilities(draws["prevalence_odds"])
        return {"prevalence": prevalence} | self.raters_from_stan(draws)

    def raters_to_stan(self, point: Point) -> dict[str, Any]:
        """Return the raters' part of `to_stan`. Here each row is free."""
        return {
            "confusion_odds": self.stan_layout.confusion.log_odds(point["confusion"])
        }

    def raters_from_stan(self, draws: Draws) -> Draws:
        """Return the raters' part of `from_stan`."""
        rows = self.stan_layout.confusion
        return {"confusion": rows.probabilities(draws["confusion_odds"])}

    def is_quick_in_stan(self) -> bool:
        """Tell, by the problem's shape alone, whether HMC needs only seconds."""
        groups, raters, classes, categories = self.ratings.shape
        entries = classes * (raters * categories + groups)
        terms = len(self.patterns.cell) * (classes - 1)
        return entries <= HMC_ENTRIES and terms <= HMC_TERMS


class _Sweeper:
    """A chain of a `CountingModel`. It is `Restful`."""

    def __init__(self, model: CountingModel, start: Point, rng: Generator) -> None:
        self.model, self.vector, self.rng = model, model.layout.join(start), rng
        self.point, self.collapsed = model.layout.split(self.vector), model.collapsed
        self.own = model.gibbs_state(self.point)
        self._state: State | None = None

    def __call__(self, output: Output, prevalence: np.ndarray | None = None) -> None:
        """Make sweeps. A `prevalence` takes the place of the last one drawn."""
        is_stale = self._state is None or prevalence is not None
        state = self._state = self._state or self._fresh_state()
        if prevalence is not None:
            state.prevalence[:] = prevalence
        if is_stale:
            classify(state, output.estimates[:0], self.rng)
        self.model.sweeps(state, self.own, output, self.rng)

    def rest(self) -> np.ndarray:
        self._state = None
        return self.vector

    def _fresh_state(self) -> State:
        patterns, point = self.model.patterns, self.point
        return State(
            patterns,
            self.model.prevalence_prior,
            self.vector,
            point["prevalence"],
            point["confusion"],
            Assignment.empty(patterns),
            new_table(patterns.shape),
            self.collapsed,
        )
