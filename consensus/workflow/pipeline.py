"""From ratings that have been read to a result: prepare, estimate and conclude."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from consensus import models
from consensus.engines.choice import choose_method
from consensus.engines.settings import SAMPLERS, Settings
from consensus.errors import InputError
from consensus.models.base.latent_class import LatentClass
from consensus.models.base.likelihood import class_probabilities
from consensus.models.base.model import Model
from consensus.models.base.regression import with_regression
from consensus.models.base.variables import Point, count
from consensus.numerics.threads import one_thread
from consensus.preparation.steps import Preparation
from consensus.ratings import Ratings
from consensus.recalibration.evidence import without_gold
from consensus.recalibration.stage import SecondStage
from consensus.results.result import Result
from consensus.workflow.conclusion import conclude
from consensus.workflow.estimation import Starter, estimate


@one_thread()
def fit_ratings(
    data: Ratings,
    chosen: Model,
    settings: Settings,
    cores: int,
    earlier: Result | None = None,
    *,
    is_named: bool = True,
) -> Result:
    """Fit a model, from a warm start if there is an `earlier` fit of fewer ratings."""
    recalibrates = settings.dependence == "estimate"
    is_default = recalibrates and isinstance(chosen, models.Pooled)
    if recalibrates and isinstance(chosen, models.StanProgram):
        raise InputError("Dependence cannot be estimated for a Stan program.")
    # Gold is kept for recalibration, which can test it and allow for how it was chosen.
    seen, preparation = without_gold(data) if recalibrates else data, None
    if is_default and data.answers_are_classes:
        preparation, seen = Preparation.applied_to(seen)
    bound = with_regression(chosen.bind(seen))
    if recalibrates and not data.answers_are_classes:
        raise InputError("Dependence can be estimated only if the ratings are classes.")
    if recalibrates and not bound.is_independent:
        raise InputError(
            f"The {chosen.name} model allows for dependence itself. Leave out the "
            "dependence option."
        )
    method = choose_method(bound, settings.method, is_named=is_named and not is_default)
    settings = replace(settings, method=method)
    # EM starts afresh: it is quick, and its optimum can depend on its start.
    samples = settings.method in SAMPLERS
    warm_start = _warm_start(earlier, bound) if earlier and samples else None
    stage = SecondStage(data, bound) if recalibrates else None
    found = estimate(bound, settings, cores, warm_start, stage)
    return conclude(data, bound, found, settings, preparation, stage)


def _warm_start(earlier: Result, bound: LatentClass) -> Starter | None:
    """Return a way to start from an earlier fit, if that can be trusted.

    Its means score the items, with new raters' ratings as votes. Hyperparameters would
    be slow to find their way back, so they come from its draws.
    """
    old, (groups, raters, classes, categories) = earlier.bound, bound.ratings.shape
    is_alike = all(
        getattr(old.ratings, axis).equals(getattr(bound.ratings, axis))
        for axis in ("classes", "categories")
    )
    if not (is_alike and earlier.diagnostics.ok):
        return None
    mean, vote = earlier.posterior.mean, np.eye(classes, categories) + 1 / categories
    confusion = np.tile(vote, (raters, 1, 1))
    confusion[: len(mean["confusion"])] = mean["confusion"] + 1e-6
    prevalence = np.tile(old.overall(mean["prevalence"]), (groups, 1))
    draws = earlier.posterior.pooled()

    def start(rng: Generator) -> Point:
        # Scored for each chain, so that no array by item is held while they run.
        chances = class_probabilities(bound.patterns, prevalence, confusion)[0]
        point, chosen = bound.start_from(chances, rng), rng.integers(count(draws))
        for name in draws.keys() & bound.hyperparameters:
            point[name].flat[: draws[name][chosen].size] = draws[name][chosen]
        return point

    return start
