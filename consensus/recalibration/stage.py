"""The second stage of a fit, which can be put after any run of the first."""

from consensus.engines.posterior import Posterior
from consensus.models.base.latent_class import LatentClass
from consensus.ratings import Ratings
from consensus.recalibration import prior
from consensus.recalibration.dependence import Dependence
from consensus.recalibration.evidence import Evidence
from consensus.recalibration.mixture import Recalibration


class SecondStage:
    """Recalibrates fits of a rating model to the user's ratings, with no work twice.

    A sampler asks whenever it is checked, and the conclusion once more.
    """

    def __init__(self, ratings: Ratings, model: LatentClass) -> None:
        # What the ratings alone decide is worked out now, while no chain holds memory.
        none = Posterior({}, None, {})
        self._unfitted = Evidence(ratings, model, none).given(none)
        self._last: tuple[Recalibration, Dependence] | None = None

    def after(self, posterior: Posterior) -> tuple[Recalibration, Dependence]:
        """Return the recalibration of one fit, and what that shows of dependence."""
        if not self._last or self._last[0].evidence.posterior is not posterior:
            evidence = self._unfitted.given(posterior)
            dependence = Dependence.of(evidence)
            given = prior.shipped(), dependence.independence
            self._last = Recalibration(evidence, *given), dependence
        return self._last

    def forget(self) -> None:
        """Free the last recalibration, and its fit."""
        self._last = None
