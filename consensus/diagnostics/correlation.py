"""How far raters are right and wrong together, beyond what the model expects."""

import numpy as np

from consensus.engines.posterior import Posterior
from consensus.models.base.likelihood import class_probabilities
from consensus.ratings import UNKNOWN
from consensus.ratings.patterns import Patterns

STEP_WORK = 100_000  # what the calls to NumPy cost for each draw, however small


def error_correlation(
    patterns: Patterns, posterior: Posterior, work: int
) -> tuple[float, float]:
    """Correlate being right, given the class, over pairs of ratings of an item.

    Returns the correlation and its standard error. It is averaged over the draws that
    `work` allows: at their mean it would be above 0 even for independent raters.
    """
    _, _, classes, categories = patterns.shape
    draws = posterior.pooled(max(work // (patterns.work + STEP_WORK), 4))
    covariances, scales = np.zeros((2, len(patterns.copies)))
    for prevalence, confusion in zip(
        draws["prevalence"], draws["confusion"], strict=True
    ):
        weights = class_probabilities(patterns, prevalence, confusion)[0]
        rate = confusion.diagonal(axis1=1, axis2=2)[:, None].astype(float)
        surprise = np.eye(categories, classes) - rate
        spread = np.sqrt(rate * (1 - rate)).repeat(categories, axis=1)
        covariances += _over_pairs(patterns, surprise, weights)
        scales += _over_pairs(patterns, spread, weights)
    scale = patterns.copies @ scales
    if scale < 1e-6:
        return 0.0, 1.0
    correlation = patterns.copies @ covariances / scale
    residuals = covariances - correlation * scales
    noise = np.sqrt(patterns.copies @ residuals**2) / scale
    # One item, or items all alike, would claim to have no error.
    return float(correlation), float(max(noise, patterns.copies.sum() ** -2.0))


def cannot_show(patterns: Patterns) -> bool:
    """Tell whether the model could fit these ratings however dependent they were."""
    # Three ratings leave freedom to spare only if their raters also meet others.
    needed = np.where(patterns.gold != UNKNOWN, 2, 3 if patterns.shape[1] > 3 else 4)
    return bool(patterns.copies[patterns.sizes >= needed].sum() < 20)


def _over_pairs(
    patterns: Patterns, values: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Sum products of values by (rater, rating, class) over each pattern's pairs."""
    by_cell = values.reshape(-1, values.shape[2])
    squares, sums = by_cell**2, np.empty(len(weights))
    for rows, some in patterns.runs():
        pairs = some.total(by_cell) ** 2 - some.total(squares)
        sums[rows] = np.einsum("pk,pk->p", weights[rows], pairs)
    return sums
