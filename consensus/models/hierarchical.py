"""Raters drawn from a population, whose confusion matrix is learned with theirs.

A row of a rater's confusion matrix is Dirichlet, with weights

    1 / categories + strength * (skill * right + (1 - skill) * guess[class])

where `right` is 1 on the right rating. Here every skill is 0, so `guess` is the
population's confusion matrix; `Pooled` gives each rater a skill.

Gibbs sampling uses the Chinese restaurant construction (Teh, Jordan, Beal and Blei,
2006): ratings sit at tables, each table is opened by one term of the weights, and
given the tables every hyperparameter is conjugate.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from consensus.kernels import compiled, draw_beta, draw_gamma, draw_simplexes
from consensus.models.base import Model, Point, Priors, normalised
from consensus.models.stan_layout import Simplexes, StanLayout
from consensus.ratings import Ratings

STRENGTH_PRIOR = (2.0, 0.1)  # gamma shape and rate
SKILL_PRIOR = (2.0, 1.0)  # gamma shapes of the two weights of the skills' beta


@dataclass(frozen=True)
class Hierarchical(Model):
    """Each rater's confusion matrix is drawn about that of the population.

    Parameters
    ----------
    prevalence_prior : float, sequence or mapping, default 1
        Dirichlet weights: one for all classes, one for each in order, or by name.
    """

    name = "hierarchical"
    program = "pooled"
    _skilled: ClassVar[bool] = False

    def describe(self) -> list[str]:
        """Return the lines that state the confusion array's prior."""
        return [
            "confusion rows ~ Dirichlet(1/ratings + strength * population row)",
            "population rows ~ Dirichlet(2 * ratings on the right one, 1 on the others)",
            "strength ~ Gamma({:g}, {:g})".format(*STRENGTH_PRIOR),
        ]

    def confusion_weights(self, ratings: Ratings) -> np.ndarray:
        """Return weights of the prior's mean, worth a few ratings."""
        right = self._right_answers(ratings)
        skill = 0.6 * self._skilled
        guess = normalised(self._guess_prior(*right.shape))
        return 1 / right.shape[1] + 5 * (skill * right + (1 - skill) * guess)

    def newcomer(self, ratings: Ratings, confusion: np.ndarray) -> np.ndarray:
        """Return the mean of the raters seen, with the prior counted as one more."""
        return normalised(confusion.sum(0) + super().newcomer(ratings, confusion))

    @staticmethod
    def update(
        counts: np.ndarray,
        weights: np.ndarray,
        hidden: np.ndarray,
        confusion: np.ndarray,
        rng: Generator,
    ) -> None:
        """Draw the hyperparameters with the rows integrated out, then the rows."""
        _draw_population(counts, hidden, rng)
        _fill_weights(confusion, hidden)
        confusion += counts
        draw_simplexes(confusion.reshape(-1, confusion.shape[2]), rng)

    def first_hidden(self, priors: Priors) -> np.ndarray:
        """Return the hyperparameters near their prior means; see `_unpack`."""
        raters, classes, categories = priors.confusion.shape
        guess_prior = self._guess_prior(classes, categories)
        guess, skill = normalised(guess_prior), np.full(raters * self._skilled, 0.6)
        return np.concatenate(
            [[10.0, *SKILL_PRIOR], guess_prior.ravel(), guess.ravel(), skill]
        )

    def pseudo_counts(
        self, priors: Priors, counts: np.ndarray, rng: Generator
    ) -> np.ndarray:
        """Return the rows' weights, as the first counts suggest them, to hold fixed.

        The hyperparameters have no useful joint mode with the rows. Adding the
        whole weights gives the rows' mode in log odds.
        """
        hidden, counts = self.first_hidden(priors), counts.round()
        draws = []
        for _ in range(30):
            _draw_population(counts, hidden, rng)
            draws.append(hidden.copy())
        weights = np.empty_like(counts)
        _fill_weights(weights, np.mean(draws[10:], axis=0))
        return weights

    def stan_data(self, priors: Priors, layout: StanLayout) -> dict[str, Any]:
        """Return the data of stan/pooled.stan."""
        raters, classes, categories = priors.confusion.shape
        right, rows = np.eye(classes, categories), layout.confusion
        guess = Simplexes(right)
        return layout.data | {
            "prevalence_prior": layout.prevalence.arrange(priors.prevalence),
            "S": raters * self._skilled,
            "guess_prior": guess.arrange(self._guess_prior(classes, categories)),
            "strength_prior": list(STRENGTH_PRIOR),
            "skill_prior": list(SKILL_PRIOR),
            "rater": rows.arrange(np.arange(raters)[:, None, None]) + 1,
            "guessed": rows.arrange(guess.slot) + 1,
            "right": rows.arrange(right),
        }

    def to_stan(self, point: Point, layout: StanLayout) -> dict[str, Any]:
        """Return a point as values of the Stan program's parameters."""
        hidden = point.hidden
        if hidden is None:
            hidden = self.first_hidden(Priors(point.prevalence, point.confusion))
        scalars, _, guess, skill = _unpack(hidden, *point.confusion.shape[1:])
        return super().to_stan(point, layout) | {
            "guess_odds": Simplexes(np.eye(*guess.shape)).log_odds(guess),
            "skill": skill,
            "skill_weight": scalars[1:] if self._skilled else [],
            "strength": scalars[0],
        }

    def _guess_prior(self, classes: int, categories: int) -> np.ndarray:
        return 1 + (2 * categories - 1) * np.eye(classes, categories)


@compiled
def _unpack(hidden: np.ndarray, classes: int, categories: int) -> tuple:
    """Return views: (strength, two skill weights), guess's prior, guess, skills."""
    end = 3 + 2 * classes * categories
    matrices = hidden[3:end].reshape(2, classes, categories)
    return hidden[:3], matrices[0], matrices[1], hidden[end:]


@compiled
def _fill_weights(weights: np.ndarray, hidden: np.ndarray) -> None:
    raters, classes, categories = weights.shape
    scalars, _, guess, skills = _unpack(hidden, classes, categories)
    for j in range(raters):
        knows = scalars[0] * skills[j] if len(skills) else 0.0
        guesses = scalars[0] - knows
        for k in range(classes):
            for rating in range(categories):
                weights[j, k, rating] = 1 / categories + guesses * guess[k, rating]
            weights[j, k, k] += knows


@compiled
def _draw_population(counts: np.ndarray, hidden: np.ndarray, rng: Generator) -> None:
    raters, classes, categories = counts.shape
    scalars, guess_prior, guess, skills = _unpack(hidden, classes, categories)
    strength, floor = scalars[0], 1 / categories
    guessed = guess_prior.copy()
    tables = np.zeros((raters, 2))  # opened by knowing, and by guessing
    rate = STRENGTH_PRIOR[1]
    for j in range(raters):
        skill = skills[j] if len(skills) else 0.0
        for k in range(classes):
            total = 0.0
            for rating in range(categories):
                count = counts[j, k, rating]
                if count:
                    knows = strength * skill * (rating == k)
                    guesses = strength * (1 - skill) * guess[k, rating]
                    known, other = _seat(count, knows, guesses, floor, rng)
                    tables[j, 0] += known
                    tables[j, 1] += other
                    guessed[k, rating] += other
                    total += count
            rate += _exposure(strength + 1, total, rng)
    scalars[0] = draw_gamma(STRENGTH_PRIOR[0] + tables.sum(), rng) / rate
    draw_simplexes(guessed, rng)
    guess[:] = guessed
    if len(skills):
        _draw_skills(tables, scalars[1:], skills, rng)


@compiled
def _draw_skills(
    tables: np.ndarray, weights: np.ndarray, skills: np.ndarray, rng: Generator
) -> None:
    """Draw the two weights of the skills' beta, by tables again, then the skills."""
    shapes, rate = np.array(SKILL_PRIOR), 1.0
    for j in range(len(skills)):
        for side in range(2):
            shapes[side] += _seat(tables[j, side], weights[side], 0.0, 1.0, rng)[0]
        rate += _exposure(2 + weights[0] + weights[1], tables[j, 0] + tables[j, 1], rng)
    for side in range(2):
        weights[side] = draw_gamma(shapes[side], rng) / rate
    for j in range(len(skills)):
        a, b = 1 + weights[0] + tables[j, 0], 1 + weights[1] + tables[j, 1]
        skills[j] = draw_beta(a, b, rng)


@compiled
def _seat(
    count: float, first: float, second: float, rest: float, rng: Generator
) -> tuple[int, int]:
    """Seat `count` ratings; return the tables that the first two weights opened."""
    both = first + second
    by_first = by_second = 0
    seated = 0.0
    while seated < count:
        chance = both / (both + rest + seated)
        if chance > 0.1:
            point = rng.random() * (both + rest + seated)
        else:
            # The chance only falls, so skip to the next candidate and thin.
            seated += np.floor(rng.standard_exponential() / -np.log1p(-chance))
            if not seated < count:
                break
            point = rng.random() * (both + rest + seated) * chance
        by_first += point < first
        by_second += first <= point < both
        seated += 1
    return by_first, by_second


@compiled
def _exposure(weight: float, count: float, rng: Generator) -> float:
    """Draw what a Dirichlet-multinomial's normaliser adds to its weight's rate."""
    if count > 4:
        return -np.log(draw_beta(weight, count, rng))
    # Minus the log of that beta is a sum of exponentials: quicker, if there are few.
    total = 0.0
    for seated in range(int(count)):
        total += rng.standard_exponential() / (weight + seated)
    return total
