"""Model B-with-theta for eight annotators, three of whom see each item."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from consensus.pyanno.accuracy import initial_parameters
from consensus.pyanno.arguments import Seed, generator_from
from consensus.pyanno.loop_design import (
    LOOP_ANNOTATORS,
    lay_out,
    loop_panels,
    require_triplets,
)
from consensus.pyanno.modelBt import ModelBt
from consensus.ratings import Ratings


class ModelBtLoopDesign(ModelBt):
    """`ModelBt` with eight annotators, any three of whom annotate an item.

    Parameters
    ----------
    nclasses : int
        The number of classes.
    gamma : array_like, shape (nclasses,)
        The prevalence.
    theta : array_like, shape (8,)
        Each annotator's chance of being right.
    **traits
        Further attributes to set.
    """

    def __init__(
        self, nclasses: int, gamma: ArrayLike, theta: ArrayLike, **traits: Any
    ) -> None:
        super().__init__(nclasses, LOOP_ANNOTATORS, gamma, theta, **traits)

    @staticmethod
    def create_initial_state(  # type: ignore[override]
        nclasses: int,
        gamma: ArrayLike | None = None,
        theta: ArrayLike | None = None,
        *,
        rng: Seed = None,
    ) -> "ModelBtLoopDesign":
        """Return a model; unless given, gamma ~ Dirichlet(2) and theta ~ U(.6, .95)."""
        gamma, theta = initial_parameters(
            nclasses, LOOP_ANNOTATORS, gamma, theta, generator_from(rng)
        )
        return ModelBtLoopDesign(nclasses, gamma, theta)

    def generate_annotations_from_labels(
        self, labels: ArrayLike, *, rng: Seed = None
    ) -> np.ndarray:
        """Draw annotations in the loop design, with shape (nitems, 8)."""
        complete = super().generate_annotations_from_labels(labels, rng=rng)
        panels = loop_panels(len(complete), self.nannotators)
        triplets = np.take_along_axis(complete, panels, axis=1)
        return lay_out(triplets, panels, self.nannotators)

    def _ratings(self, annotations: ArrayLike) -> Ratings:
        return require_triplets(super()._ratings(annotations))
