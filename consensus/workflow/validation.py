"""Held-out probabilities of gold items, for a model that is fitted to gold itself."""

from dataclasses import replace

import numpy as np

from consensus.engines.gibbs import LARGE
from consensus.engines.settings import OPTIMISERS, Settings
from consensus.models.base.capabilities import SupportsGibbs
from consensus.models.base.latent_class import LatentClass
from consensus.models.base.regression import with_regression
from consensus.numerics.kernels import generator
from consensus.ratings import UNKNOWN
from consensus.workflow.estimation import estimate


def held_out(model: LatentClass, settings: Settings) -> np.ndarray | None:
    """Predict each half of the gold from a quick fit that knows only the other half.

    Each fit starts afresh: one that went on from the full fit would inherit its gold.
    """
    ratings = model.ratings
    if settings.method not in OPTIMISERS:
        if not isinstance(model, SupportsGibbs):
            return None
        draws = int(np.clip(50 * LARGE // model.sweep_work(), 30, 1000))
        settings = replace(
            settings, method="gibbs", chains=1, warmup=draws // 2, draws=draws
        )
    known = np.flatnonzero(ratings.is_gold)
    result = np.empty((len(known), len(ratings.classes)))
    for half in np.array_split(generator(0).permutation(len(known)), 2):
        gold = ratings.gold.copy()
        gold[known[half]] = UNKNOWN
        refit = with_regression(model.model.bind(replace(ratings, gold=gold)))
        found = estimate(refit, settings, 1, announce=False)
        result[half] = found.estimates[refit.of_item[known[half]]]
    return result
