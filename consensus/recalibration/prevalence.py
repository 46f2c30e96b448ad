"""The prevalence that the prior is centred on, and scores scaled to match it."""

from dataclasses import replace

import numpy as np

from consensus.engines import em
from consensus.models.base.variables import runs
from consensus.models.mace import Mace
from consensus.numerics.categorical import normalised
from consensus.ratings import Ratings
from consensus.recalibration.agreement import RaterAgreement

USELESS = 0.2  # of an average rater's weight
HABIT_SHARE = 0.03  # of a rater's ratings: the prior's weight for even guessing
RESOLUTION = 0.04  # of the raters' disagreement, the least for all classes to share
EM_STEPS, MATCHING_STEPS = 100, 50


def simple_prevalence(ratings: Ratings, agreement: RaterAgreement) -> np.ndarray:
    """Estimate the prevalence, by (group, class), with a model that has few parameters.

    A full confusion matrix lets a rare class take in the items that are hard for
    everyone. MACE, with guesses held near even, has less room for that. Raters of no
    weight are left out, since it would take the constant ones for flawless.
    """
    classes, weights = len(ratings.classes), agreement.weights
    workload, kept = ratings.per_rater(), weights[ratings.rater] > USELESS
    habit = 2 + HABIT_SHARE * np.average(workload, weights=workload) / classes
    useful = {
        name: getattr(ratings, name)[kept] for name in ("item", "rater", "rating")
    }
    model = Mace(habit_prior=float(habit)).bind(replace(ratings, **useful))
    start = model.em_start(
        normalised((model.patterns.votes(weights)[:, :classes] + 0.1) ** 3),
        use_prior=True,
    )
    steps = model.em_steps(start, use_prior=True)
    optimum = em.optimise(steps, max_iter=EM_STEPS, enough=1e-6 * ratings.n_ratings)
    shares = ratings.group_shares()[:, None]
    prevalence = optimum.point["prevalence"]
    # EM can empty a class, by putting every mention of it down to guessing. But none is
    # rarer than the covariance of its mentions, nor resolved far below the noise.
    least = np.maximum(
        agreement.covariances, RESOLUTION * agreement.disagreement / classes
    )
    prevalence += np.maximum(least - model.overall(prevalence), 0)
    items = shares * (ratings.n_items * prevalence + 0.5)
    return normalised(items + classes * normalised(items.sum(0)))


def matching_offsets(
    odds: np.ndarray, copies: np.ndarray, prevalence: np.ndarray
) -> np.ndarray:
    """Return what to add to each class's log odds for the items to have this mean."""
    shares, offsets = copies / copies.sum(), np.zeros(len(prevalence))
    for _ in range(MATCHING_STEPS):
        factors = np.exp(offsets)
        totals = odds @ factors
        mean = factors * ((shares / totals) @ odds)
        if abs(gaps := np.log(prevalence / mean)).max() < 1e-6:
            break
        # Newton's step for the log of the mean, kept short: the mean can be flat.
        scale = (shares**0.5 / totals)[:, None]
        scaled = (odds[rows] * scale[rows] for rows in runs(*odds.shape))
        squares = sum(part.T @ part for part in scaled)
        slopes = np.diag(1.001 * mean) - np.outer(factors, factors) * squares
        step = np.linalg.solve(slopes, mean * (gaps - mean @ gaps))
        offsets += step / max(abs(step).max(), 1)
    return offsets
