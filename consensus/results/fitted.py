"""`Fitted`: all that a fit holds, for posteriors and optima alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from consensus.diagnostics.summary import Diagnostics
from consensus.engines.posterior import Posterior
from consensus.engines.settings import Settings
from consensus.models.base.latent_class import LatentClass
from consensus.models.base.model import Model
from consensus.preparation.steps import Preparation
from consensus.recalibration import joint
from consensus.recalibration.dependence import Dependence
from consensus.recalibration.mixture import Recalibration
from consensus.results.labelling import Labelling


class Means(NamedTuple):
    """Posterior means. Accuracy is None if no rating can be right."""

    prevalence: np.ndarray
    accuracy: np.ndarray | None
    confusion: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Labelling):
    """All that a fit holds. Users meet it as `consensus.Fit`, which describes it.

    `bound` and `posterior` are the rating model's. The tables come from `estimates`.
    """

    bound: LatentClass
    settings: Settings
    posterior: Posterior
    diagnostics: Diagnostics
    dependence: Dependence
    recalibration: Recalibration | None = None
    held_out: np.ndarray | None = None
    saved_estimates: Posterior | None = None
    preparation: Preparation | None = None

    @property
    def model(self) -> Model:
        """The model that was fitted. It prints with its priors."""
        return self.bound.model

    @cached_property
    def bound_to_ratings(self) -> LatentClass:
        """The model on the user's own ratings, with their gold."""
        is_same = self.bound.ratings is self.ratings
        return self.bound if is_same else self.model.bind(self.ratings)

    @cached_property
    def estimates(self) -> Posterior:
        """The draws that the tables summarise: recalibrated, or the model's own."""
        if self.saved_estimates or not self.recalibration:
            return self.saved_estimates or self.posterior
        model, settings = self.bound_to_ratings, self.settings
        if self.posterior.sd is None:
            use_prior = settings.method == "map"
            return joint.point(
                self.recalibration, model, self.item_probabilities, use_prior=use_prior
            )
        return joint.sample(self.recalibration, model, settings)

    @property
    def mean(self) -> Means:
        """The mean prevalence, accuracy and confusion, as plain arrays."""
        mean = self.estimates.mean
        return Means(mean["prevalence"], mean.get("accuracy"), mean["confusion"])
