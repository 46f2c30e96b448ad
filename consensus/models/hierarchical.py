"""Raters drawn from a population, whose confusion matrix is learned with theirs.

A row of a rater's confusion matrix is Dirichlet, with weights

    1 / categories + strength * (skill * right + (1 - skill) * guess[class])

where `right` is 1 on the right rating. Here every skill is 0, so `guess` is the
population's confusion matrix; `Pooled` gives each rater a skill.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator

from consensus.models.base.capabilities import Output
from consensus.models.base.collapsed import reassign_collapsed, worth_collapsing
from consensus.models.base.counting import CountingModel
from consensus.models.base.latent_class import Classified
from consensus.models.base.priors import (
    DirichletModel,
    dirichlet_density,
    right_answers,
)
from consensus.models.base.stan_layout import Simplexes
from consensus.models.base.sweep import State, begin_sweep, end_sweep
from consensus.models.base.variables import Draws, Point, select
from consensus.numerics.categorical import normalised
from consensus.numerics.dirichlet import draw_simplexes
from consensus.numerics.evidence import cross_evidence
from consensus.numerics.kernels import add, compiled
from consensus.numerics.population import (
    SKILL_PRIOR,
    STRENGTH_PRIOR,
    Population,
    draw_population,
    fill_weights,
)
from consensus.numerics.population_mode import estimate_population
from consensus.ratings import Ratings

PILOT_STEPS = 10


@dataclass(frozen=True)
class Hierarchical(DirichletModel):
    """Each rater's confusion matrix is drawn about that of the population.

    Parameters
    ----------
    prevalence_prior : float, sequence or mapping, default 1
        Dirichlet weights: one for all classes, one for each in order, or by name.
    """

    name = "hierarchical"

    def describe(self) -> list[str]:
        """Return the lines that state the priors."""
        return [
            *super().describe(),
            "confusion rows ~ Dirichlet(1/ratings + strength * population row)",
            "population rows ~ Dirichlet(2 * ratings on the right one, else 1)",
            "strength ~ Gamma({:g}, {:g})".format(*STRENGTH_PRIOR),
        ]

    def bind(self, ratings: Ratings) -> "BoundHierarchical":
        """Return the model for some ratings; raise InputError if they don't suit it."""
        return BoundHierarchical(self, ratings)


@compiled
def _update(
    counts: np.ndarray, own: Population, confusion: np.ndarray, rng: Generator
) -> None:
    """Draw the hyperparameters with the rows integrated out, then the rows."""
    draw_population(counts, own, rng)
    fill_weights(confusion, own)
    add(counts, confusion)
    draw_simplexes(confusion.reshape(-1, confusion.shape[2]), rng)


@compiled
def _sweeps(state: State, own: Population, output: Output, rng: Generator) -> None:
    for draw in range(len(output.draws)):
        reassign_collapsed(state, own, rng)
        _update(begin_sweep(state, rng), own, state.confusion, rng)
        end_sweep(state, output, draw, rng)


class BoundHierarchical(CountingModel):
    """The model for some ratings."""

    program = "pooled"
    update, sweeps = staticmethod(_update), staticmethod(_sweeps)
    hyperparameters: tuple[str, ...] = ("strength", "guess")

    def __init__(self, model: DirichletModel, ratings: Ratings) -> None:
        super().__init__(model, ratings)
        self.variables |= {"strength": (), "guess": ("class", "rating")}
        self.right = right_answers(ratings)
        self.leaning = (2 * len(ratings.categories) - 1) * self.right
        self.guess_prior = 1 + self.leaning
        self.prior_confusion = self._expected(normalised(self.guess_prior))

    def first_point(self) -> Point:
        """Return hyperparameters near their prior means."""
        return {"strength": np.array(5.0), "guess": normalised(self.guess_prior)}

    def prior_density(self, draws: Draws) -> np.ndarray:
        """Return the log of the top-level priors, by draw. The rest are learned."""
        (shape, rate), strength = STRENGTH_PRIOR, draws["strength"].astype(float)
        own = (shape - 1) * np.log(strength) - rate * strength
        own += dirichlet_density(self.guess_prior, draws["guess"])
        return super().prior_density(draws) + own

    def newcomer(self, mean: Point) -> Point:
        """Return the mean of the raters seen, with the prior counted as one more."""
        return {
            "confusion": normalised(mean["confusion"].sum(0) + self.prior_confusion)
        }

    def gibbs_state(self, point: Point) -> Population:
        """Return views of the hyperparameters."""
        return Population.of(point, self.guess_prior)

    @cached_property
    def collapsed(self) -> np.ndarray:
        """The patterns that light raters would hold in their classes."""
        return worth_collapsing(self.patterns)

    def weights(self, point: Point) -> np.ndarray:
        """Return the Dirichlet weights of the confusion rows at a point."""
        own = {name: np.array(point[name], float) for name in self.hyperparameters}
        weights = np.empty(self.ratings.shape[1:])
        fill_weights(weights, self.gibbs_state(own))
        return weights

    def pseudo_counts(self, point: Point) -> np.ndarray:
        """Return the whole weights, which give the rows' mode in log odds."""
        return self.weights(point)

    def em_start(self, probabilities: np.ndarray, *, use_prior: bool) -> Point:
        """Estimate the hyperparameters, for EM to hold: they have no joint mode."""
        start = super().em_start(probabilities, use_prior=use_prior)
        if use_prior:
            # They are learned from counts, and a vote's make raters look too alike.
            steps = self.em_steps(start, use_prior=True)
            rough, _ = next(islice(steps, PILOT_STEPS, None))
            counts = self.expected_counts(self.score(select(rough, None)).estimates)
            estimate_population(counts.ratings, self.gibbs_state(start))
            counts = self.expected_counts(probabilities)
            start |= self.maximise(counts.ratings, self.weights(start), start)
        return start

    def stan_data(self) -> dict[str, Any]:
        """Return the data of stan/pooled.stan."""
        rows, guess = self.stan_layout.confusion, Simplexes(self.right)
        raters = np.arange(len(self.ratings.raters))
        return super().stan_data() | {
            "S": len(raters) * ("skill" in self.variables),
            "guess_prior": guess.arrange(self.guess_prior),
            "strength_prior": list(STRENGTH_PRIOR),
            "skill_prior": list(SKILL_PRIOR),
            "rater": rows.arrange(raters[:, None, None]) + 1,
            "guessed": rows.arrange(guess.slot) + 1,
            "right": rows.arrange(self.right),
        }

    def raters_to_stan(self, point: Point) -> dict[str, Any]:
        """Return the rows and the hyperparameters as the program has them."""
        return super().raters_to_stan(point) | {
            "guess_odds": Simplexes(self.right).log_odds(point["guess"]),
            "strength": float(point["strength"]),
            **{name: point.get(name, []) for name in ("skill", "skill_weight")},
        }

    def raters_from_stan(self, draws: Draws) -> Draws:
        """Return the rows and the hyperparameters."""
        draws = draws | {
            "guess": Simplexes(self.right).probabilities(draws["guess_odds"])
        }
        own = {name: draws[name] for name in self.hyperparameters}
        return super().raters_from_stan(draws) | own

    def _expected(self, row: np.ndarray) -> np.ndarray:
        """Return the mean confusion row about another, at the first strength."""
        return normalised(1 / row.shape[1] + 5 * row)

    def rater_scores(self, classified: Classified) -> np.ndarray:
        """Move each class's row of the population with it.

        The ratings without gold are then as likely as before, whatever the number of
        raters. Only the population's prior, and the gold items, can tell.
        """
        draws, free, gold = classified
        scores = np.log(self._population(draws), dtype=float) @ self.leaning.T
        for d in range(len(scores) if self.ratings.n_gold else 0):
            weights = self.weights(select(draws, d)) + free.ratings[d]
            scores[d] += cross_evidence(gold.ratings[None], weights)[0].T
        return scores

    def _population(self, draws: Draws) -> np.ndarray:
        """Return the population's confusion matrix, by draw."""
        return draws["guess"]
