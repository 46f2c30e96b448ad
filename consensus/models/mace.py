"""MACE (Hovy, Berg-Kirkpatrick, Vaswani and Hovy, 2013): raters know, or they spam."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit, xlogy

from consensus.errors import InputError
from consensus.models.base.capabilities import Output
from consensus.models.base.counting import CountingModel
from consensus.models.base.priors import (
    DirichletModel,
    beta_density,
    dirichlet_density,
    right_answers,
)
from consensus.models.base.stan_layout import Simplexes
from consensus.models.base.sweep import State, begin_sweep, end_sweep
from consensus.models.base.variables import Draws, Point
from consensus.numerics.categorical import shares
from consensus.numerics.dirichlet import draw_simplexes
from consensus.numerics.kernels import compiled
from consensus.ratings import Ratings


@dataclass(frozen=True)
class Mace(DirichletModel):
    """A rater knows an item's class, or else answers from a habit of their own.

    The habit takes no notice of the item, so nobody can be worse than chance.

    Parameters
    ----------
    competence_prior : pair of floats, default (2, 2)
        Beta weights of knowing, and of answering from habit.
    habit_prior : float, default 2
        The Dirichlet weight of each rating in a habit.
    prevalence_prior : float, sequence or mapping, default 1
        Dirichlet weights: one for all classes, one for each in order, or by name.
    """

    competence_prior: Any = (2, 2)
    habit_prior: float = 2

    name = "mace"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep_as_beta("competence_prior", "knowing, and habit")
        self._keep_as_weights("habit_prior")
        if not isinstance(self.habit_prior, float):
            raise InputError("habit_prior must be one weight, for every rating.")

    def describe(self) -> list[str]:
        """Return the lines that state the priors."""
        return [
            *super().describe(),
            "confusion row = competence on the right rating + (1 - competence) * habit",
            "competence ~ Beta({:g}, {:g})".format(*self.competence_prior),
            f"habit ~ Dirichlet({self.habit_prior:g})",
        ]

    def bind(self, ratings: Ratings) -> "BoundMace":
        """Return the model for some ratings; raise InputError if they don't suit it."""
        return BoundMace(self, ratings)


class _Raters(NamedTuple):
    competence: np.ndarray
    habit: np.ndarray
    weights: np.ndarray  # of knowing, of habit, and of each rating in a habit


@compiled
def _update(
    counts: np.ndarray, own: _Raters, confusion: np.ndarray, rng: Generator
) -> None:
    """Draw how many right ratings were known; the rest is then conjugate."""
    raters, classes, categories = counts.shape
    competence, habit, weights = own
    coins = np.empty((raters, 2))
    for j in range(raters):
        coins[j, 0], coins[j, 1] = weights[0], weights[1]
        for rating in range(categories):
            known, given = 0, counts[j, :, rating].sum()
            if rating < classes and counts[j, rating, rating]:
                right = competence[j] + (1 - competence[j]) * habit[j, rating]
                known = rng.binomial(
                    int(counts[j, rating, rating]), competence[j] / right
                )
            coins[j, 0] += known
            coins[j, 1] += given - known
            habit[j, rating] = weights[2] + given - known
    draw_simplexes(coins, rng)
    draw_simplexes(habit, rng)
    for j in range(raters):
        competence[j] = coins[j, 0]
        for k in range(classes):
            for rating in range(categories):
                confusion[j, k, rating] = coins[j, 1] * habit[j, rating]
            confusion[j, k, k] += coins[j, 0]


@compiled
def _sweeps(state: State, own: _Raters, output: Output, rng: Generator) -> None:
    for draw in range(len(output.draws)):
        _update(begin_sweep(state, rng), own, state.confusion, rng)
        end_sweep(state, output, draw, rng)


class BoundMace(CountingModel):
    """The model for some ratings. No relabeling leaves its likelihood unchanged."""

    program = "mace"
    update, sweeps = staticmethod(_update), staticmethod(_sweeps)

    def __init__(self, model: Mace, ratings: Ratings) -> None:
        super().__init__(model, ratings)
        self.variables |= {"competence": ("rater",), "habit": ("rater", "rating")}
        self.right = right_answers(ratings)
        self.weights = np.array([*model.competence_prior, model.habit_prior])
        self.prior_confusion = self._with_confusion(self.first_point())["confusion"][0]

    @property
    def free_parameters(self) -> int:
        """The prevalences, and each rater's competence and habit."""
        groups, raters, classes, categories = self.ratings.shape
        return groups * (classes - 1) + raters * categories

    def prior_density(self, draws: Draws) -> np.ndarray:
        """Return the log prior of each draw, less its constant."""
        return (
            super().prior_density(draws)
            + beta_density(self.weights[:2], draws["competence"])
            + dirichlet_density(self.weights[2], draws["habit"])
        )

    def first_point(self) -> Point:
        """Return the prior means."""
        _, raters, _, categories = self.ratings.shape
        return {
            "competence": np.full(raters, self.weights[0] / self.weights[:2].sum()),
            "habit": np.full((raters, categories), 1 / categories),
        }

    def gibbs_state(self, point: Point) -> _Raters:
        """Return views of the raters' variables, and the priors."""
        return _Raters(point["competence"], point["habit"], self.weights)

    def pseudo_counts(self, point: Point) -> np.ndarray:
        """Return the three weights less 1."""
        return np.maximum(self.weights - 1, 0)

    def maximise(self, counts: np.ndarray, pseudo: np.ndarray, point: Point) -> Point:
        """Share the right ratings between knowing and habit, as the point has it."""
        competence, classes = point["competence"][:, None], len(self.right)
        right = competence + (1 - competence) * point["habit"][:, :classes]
        known = (
            counts.diagonal(axis1=1, axis2=2) * competence / np.maximum(right, 1e-300)
        )
        habits = np.einsum("jkl->jl", counts)
        habits[:, :classes] = np.maximum(habits[:, :classes] - known, 0)
        coins = np.column_stack([known.sum(1), habits.sum(1)])

        def mode(counts: np.ndarray, part: slice) -> np.ndarray:
            blank = np.zeros_like(counts)
            return shares(counts, blank + pseudo[part], blank + self.weights[part])

        own = {
            "competence": mode(coins, slice(2))[:, 0],
            "habit": mode(habits, slice(2, 3)),
        }
        return self._with_confusion(own)

    def log_prior(self, pseudo: np.ndarray, point: Point) -> float:
        """Return the raters' log prior, less its constant."""
        chances = point["competence"], 1 - point["competence"], point["habit"]
        return sum(xlogy(*pair).sum() for pair in zip(pseudo, chances, strict=True))

    def stan_data(self) -> dict[str, Any]:
        """Return the data of stan/mace.stan."""
        rows, raters = self.stan_layout.confusion, np.arange(len(self.ratings.raters))
        return super().stan_data() | {
            "competence_prior": self.weights[:2],
            "habit_prior": self.weights[2],
            "rater": rows.arrange(raters[:, None, None]) + 1,
            "answer": rows.arrange(self._habits.slot[:, None]) + 1,
            "right": rows.arrange(self.right),
        }

    def raters_to_stan(self, point: Point) -> dict[str, Any]:
        """Return competence and habit as log odds."""
        return {
            "competence_odds": logit(point["competence"].clip(1e-12, 1 - 1e-12)),
            "habit_odds": self._habits.log_odds(point["habit"]),
        }

    def raters_from_stan(self, draws: Draws) -> Draws:
        """Return competence, habit, and the confusion array that they stand for."""
        competence = expit(draws["competence_odds"].clip(-30, 30))
        habit = self._habits.probabilities(draws["habit_odds"])
        return self._with_confusion({"competence": competence, "habit": habit})

    @cached_property
    def _habits(self) -> Simplexes:
        return Simplexes(self.vote_counts.ratings.sum(1))

    def _with_confusion(self, own: Point) -> Point:
        competence = own["competence"][..., None, None]
        spam = (1 - competence) * own["habit"][..., None, :]
        return own | {"confusion": competence * self.right + spam}
