"""How close two classes' probabilities are when a sampler cannot tell them apart."""

from collections.abc import Callable

import numpy as np

from consensus.diagnostics.sampler import ESS
from consensus.diagnostics.summary import Diagnostics
from consensus.engines.posterior import Posterior
from consensus.models.base.latent_class import LatentClass
from consensus.models.base.variables import Draws, count, select
from consensus.numerics.categorical import largest
from consensus.ratings.patterns import Patterns
from consensus.recalibration.mixture import Recalibration

ERRORS = 3.5  # Monte Carlo standard errors, within which a gap is a tie
DRAWS = 64  # from which a gap's spread is estimated


def margins(
    model: LatentClass,
    patterns: Patterns,
    probabilities: np.ndarray,
    posterior: Posterior,
    diagnostics: Diagnostics,
    recalibration: Recalibration | None,
    adapt: Callable[[Draws], Draws] = lambda draws: draws,
) -> np.ndarray:
    """Return, by pattern, the gap that Monte Carlo error could explain.

    The error is the gap's spread over the draws, divided by the root of the fit's
    fewest effective draws. A failed fit counts as just passing, or all would tie.
    A `recalibration` passes on only part of the error, and has no ESS for these draws.
    It is 0 for an optimum, and where the gap is too wide to be worth the work.
    `adapt` suits the draws to the patterns, if those are not the model's own.
    """
    result = np.zeros(len(probabilities), np.float32)
    if posterior.sd is None:
        return result
    effective = ESS if recalibration else max(diagnostics.min_ess_bulk or 0, ESS)
    widest = np.full(len(result), ERRORS / np.sqrt(effective))
    if recalibration:
        widest *= recalibration.reliance(patterns)
    rivals = probabilities >= (largest(probabilities) - widest)[:, None]
    if len(close := np.flatnonzero(rivals.sum(1) > 1)):
        pairs = np.argsort(probabilities[close])[:, -2:]
        draws, chosen = posterior.pooled(DRAWS), patterns.take(close)
        gaps = []
        for number in range(count(draws)):
            one = adapt(select(draws, slice(number, number + 1)))
            both = np.take_along_axis(model.score(one, chosen).estimates, pairs, 1)
            gaps.append(both[:, 1] - both[:, 0])
        result[close] = widest[close] * np.std(gaps, axis=0)
    return result
