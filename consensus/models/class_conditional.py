"""One accuracy for each rater and class; mistakes fall evenly on the other ratings."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import betaln, expit, logit

from consensus.models.base.capabilities import Output
from consensus.models.base.counting import CountingModel
from consensus.models.base.latent_class import Classified
from consensus.models.base.priors import DirichletModel, beta_density, right_answers
from consensus.models.base.sweep import State, begin_sweep, end_sweep
from consensus.models.base.variables import Draws, Point
from consensus.numerics.categorical import normalised
from consensus.numerics.dirichlet import draw_simplexes
from consensus.numerics.kernels import compiled
from consensus.ratings import Ratings


@dataclass(frozen=True)
class ClassConditional(DirichletModel):
    """Each rater has an accuracy for each class, and no favourite mistake.

    Parameters
    ----------
    accuracy_prior : pair of floats, default (4, 2)
        Beta weights of a right and of a wrong rating.
    prevalence_prior : float, sequence or mapping, default 1
        Dirichlet weights: one for all classes, one for each in order, or by name.
    """

    accuracy_prior: Any = (4, 2)

    name = "class-conditional"
    _owner: ClassVar[str] = "rater and class"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep_as_beta("accuracy_prior", "right, and wrong")

    def describe(self) -> list[str]:
        """Return the lines that state the priors."""
        right, wrong = self.accuracy_prior
        line = f"accuracy of each {self._owner} ~ Beta({right:g}, {wrong:g})"
        return [*super().describe(), line]

    def bind(self, ratings: Ratings) -> "BoundClassConditional":
        """Return the model for some ratings; raise InputError if they don't suit it."""
        return BoundClassConditional(self, ratings, rows_each=1)


class _Coins(NamedTuple):
    """The beta's two weights, and how many confusion rows share one accuracy."""

    right: float
    wrong: float
    rows_each: int


@compiled
def _update(
    counts: np.ndarray, own: _Coins, confusion: np.ndarray, rng: Generator
) -> None:
    raters, classes, categories = counts.shape
    coins = np.empty((raters * classes // own.rows_each, 2))  # right, and wrong
    coins[:, 0], coins[:, 1] = own.right, own.wrong
    for j in range(raters):
        for k in range(classes):
            coin = (j * classes + k) // own.rows_each
            for rating in range(categories):
                coins[coin, int(rating != k)] += counts[j, k, rating]
    draw_simplexes(coins, rng)
    for j in range(raters):
        for k in range(classes):
            coin = (j * classes + k) // own.rows_each
            for rating in range(categories):
                confusion[j, k, rating] = coins[coin, 1] / (categories - 1)
            confusion[j, k, k] = coins[coin, 0]


@compiled
def _sweeps(state: State, own: _Coins, output: Output, rng: Generator) -> None:
    for draw in range(len(output.draws)):
        _update(begin_sweep(state, rng), own, state.confusion, rng)
        end_sweep(state, output, draw, rng)


class BoundClassConditional(CountingModel):
    """The model for some ratings, with one accuracy for every `rows_each` rows."""

    program = "accuracy"
    update, sweeps = staticmethod(_update), staticmethod(_sweeps)

    def __init__(
        self, model: ClassConditional, ratings: Ratings, rows_each: int
    ) -> None:
        super().__init__(model, ratings)
        right, wrong = model.accuracy_prior
        self.coins = _Coins(right, wrong, rows_each)
        self._is_right = right_answers(ratings)
        self.prior_confusion = normalised(self._spread(right, wrong))

    @property
    def free_parameters(self) -> int:
        """The prevalences and the accuracies."""
        groups, raters, classes, _ = self.ratings.shape
        return groups * (classes - 1) + raters * classes // self.coins.rows_each

    def prior_density(self, draws: Draws) -> np.ndarray:
        """Return the log prior of each draw, less its constant."""
        own = beta_density(self.coins[:2], draws["confusion"].diagonal(0, 2, 3))
        return super().prior_density(draws) + own / self.coins.rows_each

    def gibbs_state(self, point: Point) -> _Coins:
        """Return the prior."""
        return self.coins

    def pseudo_counts(self, point: Point) -> np.ndarray:
        """Return the beta weights less 1, spread over the entries they bear on."""
        right, wrong, rows_each = self.coins
        spread = self._spread(max(right - 1, 0), max(wrong - 1, 0)) / rows_each
        return np.tile(spread, (len(self.ratings.raters), 1, 1))

    def maximise(self, counts: np.ndarray, pseudo: np.ndarray, point: Point) -> Point:
        """Even out the counts of wrong ratings, and of rows with one accuracy."""
        right = self._by_accuracy(counts.diagonal(axis1=1, axis2=2))
        wrong = np.maximum(self._by_accuracy(np.einsum("jkl->jk", counts)) - right, 0)
        return super().maximise(self._confusion(right, wrong), pseudo, point)

    def stan_data(self) -> dict[str, Any]:
        """Return the data of stan/accuracy.stan."""
        _, raters, classes, _ = self.ratings.shape
        accuracy = np.arange(raters * classes) // self.coins.rows_each
        accuracies = accuracy[-1] + 1
        is_wrong = 1 - self._is_right.astype(int)
        outcome = accuracy.reshape(raters, classes, 1) + accuracies * is_wrong
        return super().stan_data() | {
            "A": accuracies,
            "accuracy_prior": list(self.coins[:2]),
            "outcome": self.stan_layout.confusion.arrange(outcome) + 1,
        }

    def raters_to_stan(self, point: Point) -> dict[str, Any]:
        """Return the accuracies' log odds."""
        right = self._by_accuracy(point["confusion"].diagonal(axis1=1, axis2=2))
        return {"accuracy_odds": logit(right.clip(1e-12, 1 - 1e-12))}

    def raters_from_stan(self, draws: Draws) -> Draws:
        """Return the confusion array that the accuracies stand for."""
        odds = draws["accuracy_odds"].clip(-200, 200)  # so that no chance is 0
        return {"confusion": self._confusion(expit(odds), expit(-odds))}

    def log_evidence(self, right: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Return the log probability of ratings with one accuracy, less a constant."""
        wrong = np.maximum(total - right, 0)
        others = len(self.ratings.categories) - 1
        beta = betaln(self.coins.right + right, self.coins.wrong + wrong)
        return beta - wrong * np.log(others)

    def rater_scores(self, classified: Classified) -> np.ndarray:
        """Score each class's ratings as each class's, over all accuracies."""
        _, free, gold = classified
        classes = len(self._is_right)
        right = free.ratings[..., :classes] + gold.ratings.diagonal(0, 1, 2)[:, None]
        total = free.ratings.sum(3, keepdims=True) + gold.ratings.sum(2)[:, None]
        return self.log_evidence(right, total).sum(1)

    def _by_accuracy(self, by_row: np.ndarray) -> np.ndarray:
        return by_row.reshape(-1, self.coins.rows_each).mean(1)

    def _confusion(self, right: np.ndarray, wrong: np.ndarray) -> np.ndarray:
        by_row = (*right.shape[:-1], len(self.ratings.raters), -1, 1)
        return self._spread(right.reshape(by_row), wrong.reshape(by_row))

    def _spread(self, right: Any, wrong: Any) -> np.ndarray:
        others = self._is_right.shape[1] - 1
        return np.where(self._is_right, right, wrong / others)
