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
        self.ratings, self.model = ratings, model
        self._last: tuple[Recalibration, Dependence] | None = None

    def after(self, posterior: Posterior) -> tuple[Recalibration, Dependence]:
        """Return the recalibration of one fit, and what that shows of dependence."""
        if not self._last:
            evidence = Evidence(self.ratings, self.model, posterior)
        elif (earlier := self._last[0].evidence).posterior is not posterior:
            evidence = earlier.given(posterior)
        else:
            return self._last
        dependence = Dependence.of(evidence)
        recalibration = Recalibration(
            evidence, prior.shipped(), dependence.independence
        )
        self._last = recalibration, dependence
        return self._last
