"""Allowing for raters who err together: one stage, after any engine.

Dawid-Skene multiplies ratings as independent evidence. Real raters share their
mistakes on hard items, so its probabilities are far too sure. We measure that
correlation, and as far as it is shown we replace the model's probabilities with a
blend of two opinions that survive it: the model's own, with its evidence discounted,
and a vote weighted by skill. docs/probabilities.md has the reasoning.
"""

from dataclasses import dataclass

import numpy as np

from consensus.models.base import Point, normalised
from consensus.patterns import Patterns
from consensus.ratings import UNKNOWN

# Tuned on public data sets; benchmarks/constants.py checks them on sets left out.
UNSEEN = 4.0  # true correlation over measured: the fitted classes absorb the rest
VOTE_SHARE = 0.6
VOTE_POWER = 1.5
SMOOTHING = 1.5  # votes, spread over the classes

CLEAR = 0.02  # a measured correlation this far above its noise gets the full allowance
ASSUMED = (0.1, 0.1)  # share and correlation, where the design cannot show them


@dataclass(frozen=True)
class Dependence:
    """How a fit's probabilities allow for raters who err together.

    Attributes
    ----------
    basis : str
        "ignored", "measured", "assumed" (the design cannot show it) or "gold"
        (measured, then tuned on gold items).
    share : float
        How much of each probability is the cautious blend; the rest is the model's.
    correlation : float
        In that blend, n ratings count as n / (1 + (n - 1) * correlation).
    measured : float
        The correlation between two ratings being right, given the item's class.
    mean_skill : float
        The skill that is worth one vote.
    """

    basis: str = "ignored"
    share: float = 0.0
    correlation: float = 0.0
    measured: float = 0.0
    mean_skill: float = 1.0

    @classmethod
    def estimate(
        cls, patterns: Patterns, exact: np.ndarray, mean: Point
    ) -> "Dependence":
        """Measure dependence from the model's probabilities and mean parameters."""
        workload = np.bincount(
            patterns.cell // patterns.shape[3],
            np.repeat(patterns.copies, patterns.sizes),
            patterns.shape[1],
        )
        mean_skill = float(np.average(_skills(mean), weights=workload))
        measured, noise = _correlation(patterns, exact, mean.confusion)
        share = float(np.clip((measured - 1.5 * noise) / CLEAR, 0, 1))
        if share < ASSUMED[0] and patterns.sizes.max() > 1 and _is_blind(patterns):
            return cls("assumed", *ASSUMED, measured, mean_skill)
        correlation = float(np.clip(UNSEEN * measured, 0, 1))
        return cls("measured", share, correlation, measured, mean_skill)

    def adjust(self, patterns: Patterns, exact: np.ndarray, mean: Point) -> np.ndarray:
        """Return each pattern's probabilities, given the model's exact ones."""
        if not self.share:
            return exact
        opinions = Opinions.of(patterns, exact, mean, self.mean_skill)
        known = (patterns.gold != UNKNOWN)[:, None]
        return np.where(known, exact, opinions.blend(self.share, self.correlation))

    def __str__(self) -> str:
        if self.basis == "ignored":
            return "Probabilities are the model's own: raters are taken as independent."
        if self.basis == "assumed":
            return (
                "This design cannot show whether raters err together. The probabilities "
                f"allow {self.share:.0%} for a correlation of {self.correlation:g}; gold "
                "items or a fourth rater would let it be measured."
            )
        tuned = ", as tuned on the gold items" if self.basis == "gold" else ""
        if not self.share:
            return f"Raters show no sign of erring together, so no allowance is made{tuned}."
        return (
            f"Raters err together (correlation {self.measured:.2f}). The probabilities "
            f"allow for it{tuned}; the intervals for prevalence and accuracy do not, "
            "and are too narrow."
        )


@dataclass(frozen=True)
class Opinions:
    """The ingredients of the adjusted probabilities, each by (pattern, class)."""

    exact: np.ndarray
    log_prevalence: np.ndarray
    evidence: np.ndarray
    vote: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(
        cls, patterns: Patterns, exact: np.ndarray, mean: Point, mean_skill: float
    ) -> "Opinions":
        """Work them out from the model's exact probabilities and mean parameters."""
        classes = patterns.shape[2]
        log_confusion = np.log(np.maximum(mean.confusion, 1e-12))
        votes = patterns.votes(_skills(mean) / mean_skill)[:, :classes]
        return cls(
            exact,
            np.log(np.maximum(mean.prevalence, 1e-12))[patterns.group],
            patterns.total(log_confusion.swapaxes(1, 2).reshape(-1, classes)),
            normalised((votes + SMOOTHING / classes) ** VOTE_POWER),
            patterns.sizes[:, None],
        )

    def blend(self, share: float, correlation: float) -> np.ndarray:
        """Return the probabilities for a share and a correlation."""
        discount = 1 + np.maximum(self.sizes - 1, 0) * correlation
        scores = self.log_prevalence + self.evidence / discount
        discounted = normalised(np.exp(scores - scores.max(1, keepdims=True)))
        cautious = (1 - VOTE_SHARE) * discounted + VOTE_SHARE * self.vote
        return self.exact + share * (self.sizes > 0) * (cautious - self.exact)


def _skills(mean: Point) -> np.ndarray:
    """Return how far each rater's accuracy is from a blind guess toward perfect."""
    prevalence = mean.prevalence.mean(0)
    accuracy = mean.confusion.diagonal(axis1=1, axis2=2) @ prevalence
    chance = 1 / len(prevalence)
    return np.maximum((accuracy - chance) / (1 - chance), 0.01)


def _correlation(
    patterns: Patterns, exact: np.ndarray, confusion: np.ndarray
) -> tuple[float, float]:
    """Correlate being right over pairs of ratings of an item; also give the noise."""
    _, _, classes, categories = patterns.shape
    weight = exact * patterns.copies[:, None]

    def over_pairs(by_cell: np.ndarray) -> float:
        by_cell = np.broadcast_to(by_cell, (len(confusion), categories, classes))
        table = by_cell.reshape(-1, classes)
        pairs = patterns.total(table) ** 2 - patterns.total(table**2)
        return float(np.einsum("pk,pk", weight, pairs))

    expected = confusion.diagonal(axis1=1, axis2=2)[:, None]
    variance = expected * (1 - expected)
    scale = over_pairs(np.sqrt(variance))
    if scale < 1e-6:
        return 0.0, np.inf
    covariance = over_pairs(np.eye(categories, classes) - expected)
    return covariance / scale, np.sqrt(2 * max(over_pairs(variance), 0)) / scale


def _is_blind(patterns: Patterns) -> bool:
    """Tell whether the model could fit these ratings however dependent they were."""
    # Three ratings leave freedom to spare only if their raters also meet others.
    needed = np.where(patterns.gold != UNKNOWN, 2, 3 if patterns.shape[1] > 3 else 4)
    return bool(patterns.copies[patterns.sizes >= needed].sum() < 20)
