"""A multinomial logit for each item's class, from its group and outside evidence.

    log Pr(class k) = log baseline[group, k] + effect[k] . covariates
                      + trust * log prediction[k] + a constant

Coefficients lie in a flat vector: log odds against the first class for each group and
each standardised covariate, then the trust if there are predictions.
"""

from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.special import log_softmax

from consensus.errors import InputError
from consensus.models.base.variables import BATCH, Draws, Point
from consensus.numerics.categorical import normalised, softmax
from consensus.ratings import Ratings
from consensus.ratings.patterns import Patterns

EFFECT_SD = 2.5  # a priori, in log odds between two classes for an sd of a covariate
TRUST = 1.0, 1.0  # the prior mean and sd; 1 takes a classifier at its word
MOST_COEFFICIENTS = 2000


class Logit:
    """The regression for some ratings, whose distinct items are `patterns`."""

    def __init__(
        self, ratings: Ratings, patterns: Patterns, weights: np.ndarray
    ) -> None:
        self.groups, _, self.classes, _ = ratings.shape
        self.terms, self.weights, self.copies = (
            ratings.terms(),
            weights,
            patterns.copies,
        )
        self.trusts = int(ratings.predictions is not None)
        self.rows = self.groups + len(self.terms)
        self.size = self.rows * (self.classes - 1) + self.trusts
        if self.size > MOST_COEFFICIENTS:
            raise InputError(
                f"The groups and covariates need {self.size:,} coefficients, over the "
                f"limit of {MOST_COEFFICIENTS:,}. Merge rare levels, or leave some out."
            )
        covariates, self.logs = np.split(patterns.features, [len(self.terms)], axis=1)
        shares = normalised(patterns.copies)
        self.centre = shares @ covariates
        spread = np.sqrt(shares @ (covariates - self.centre) ** 2)
        # The effect of a level, or of any 0 or 1, is already on a natural scale.
        is_plain = np.isin(covariates, (0, 1)).all(0) | (spread == 0)
        self.scale = np.where(is_plain, 1, spread)
        member = patterns.group[:, None] == np.arange(self.groups)
        self.design = np.column_stack([member, (covariates - self.centre) / self.scale])

    def variables(self) -> dict[str, tuple[str, ...]]:
        """Return the dimensions of the variables that the coefficients stand for."""
        named: dict[str, tuple[str, ...]] = {"baseline": ("group", "class")}
        if len(self.terms):
            named["effect"] = ("covariate", "class")
        return named | {"trust": ()} if self.trusts else named

    def named(self, coefficients: np.ndarray) -> Point:
        """Return those variables, in the user's units, for vectors on the last axis."""
        odds = self._log_odds(coefficients)
        values = {
            "baseline": _chances(odds[..., : self.groups, :]),
            "effect": odds[..., self.groups :, :] / self.scale[:, None],
            "trust": coefficients[..., -1],
        }
        return {name: values[name] for name in self.variables()}

    def coefficients(self, point: Point) -> np.ndarray:
        """Undo `named`. A point without those variables starts from its prevalence."""
        logs = np.log(point.get("baseline", point["prevalence"]).clip(1e-12))
        effect = point.get("effect", np.zeros((len(self.terms), self.classes)))
        odds = np.vstack([logs - logs[:, :1], effect * self.scale[:, None]])
        return np.append(odds[:, 1:], [point.get("trust", TRUST[0] / 2)] * self.trusts)

    def priors(
        self, draws: Draws, group: np.ndarray, features: np.ndarray
    ) -> np.ndarray:
        """Return the class probabilities of any items, by (draw, item, class)."""
        covariates, logs = np.split(features, [len(self.terms)], axis=1)
        scores = np.log(draws["baseline"], dtype=float)[:, group]
        if len(self.terms):
            scores += (covariates - self.centre) @ draws["effect"]
        if self.trusts:
            scores += draws["trust"][:, None, None] * logs
        return _chances(scores)

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the distinct items' log probabilities, less a constant for each."""
        scores = self.design @ self._log_odds(coefficients)
        return scores + coefficients[-1] * self.logs if self.trusts else scores

    def prior(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the distinct items' class probabilities."""
        return _chances(self.scores(coefficients))

    def log_likelihood(
        self, prior: np.ndarray, likelihood: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return it and its gradient, given Pr(ratings | class) or any multiples."""
        joint = prior * likelihood
        total = np.einsum("pk->p", joint)
        residual = (joint / total[:, None] - prior) * self.copies[:, None]
        slopes = [np.vdot(residual, self.logs)] if self.trusts else []
        gradient = np.append((self.design.T @ residual)[:, 1:], slopes)
        return float(self.copies @ np.log(total)), gradient

    def log_prior(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the coefficients' log prior, less its constant, and its gradient."""
        logs = log_softmax(self._log_odds(coefficients)[: self.groups], axis=1)
        mean, precision = self.normal_prior
        gradient = precision @ (mean - coefficients)
        value = (coefficients - mean) @ gradient / 2 + (self.weights * logs).sum()
        slopes = self.weights - self.weights.sum() * np.exp(logs)
        gradient[: slopes[:, 1:].size] += slopes[:, 1:].ravel()
        return float(value), gradient

    @cached_property
    def normal_prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and precision of the effects and trust; 0 for the baseline."""
        # Every pair of classes has the same prior, whichever is called the first.
        block = 2 * (np.eye(self.classes - 1) - 1 / self.classes) / EFFECT_SD**2
        effects = np.kron(np.diag(np.arange(self.rows) >= self.groups), block)
        mean = np.append(np.zeros(len(effects)), TRUST[: self.trusts])
        return mean, linalg.block_diag(effects, np.eye(self.trusts) / TRUST[1] ** 2)

    def information(self, prior: np.ndarray) -> np.ndarray:
        """Return the posterior's precision if every item's class were known."""
        total = self.normal_prior[1] + np.eye(self.size) / EFFECT_SD**2 / self.classes
        free, by_class = self.size - self.trusts, self.classes - 1
        for k in range(1, self.classes):  # the second moments, less the means' square
            weighted = self.design.T * (self.copies * prior[:, k])
            own = slice(k - 1, free, by_class)
            total[own, own] += weighted @ self.design
            if self.trusts:
                total[own, -1] = total[-1, own] = weighted @ self.logs[:, k]
        if self.trusts:
            total[-1, -1] += np.einsum(
                "p,pk,pk,pk", self.copies, prior, self.logs, self.logs
            )
        pieces = len(prior) * self.size // (32 * BATCH) + 1
        for rows in np.array_split(np.arange(len(prior)), pieces):
            means = (self.design[rows, :, None] * prior[rows, None, 1:]).reshape(
                -1, free
            )
            if self.trusts:
                means = np.column_stack([means, (prior[rows] * self.logs[rows]).sum(1)])
            total -= (means.T * self.copies[rows]) @ means
        return total

    def _log_odds(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the coefficients by (..., group or covariate, class)."""
        outer = coefficients.shape[:-1]
        odds = np.zeros((*outer, self.rows, self.classes))
        free = coefficients[..., : self.size - self.trusts]
        odds[..., 1:] = free.reshape(*outer, self.rows, -1)
        return odds


def _chances(scores: np.ndarray) -> np.ndarray:
    """Return probabilities along the last axis, none of them 0."""
    return softmax(scores).clip(1e-30)
