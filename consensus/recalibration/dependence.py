"""Whether the ratings show that the raters are independent, as the model assumes."""

from dataclasses import dataclass

import numpy as np

from consensus.diagnostics.correlation import error_correlation
from consensus.diagnostics.predictive import pair_agreement
from consensus.recalibration.evidence import Evidence

# Raters can be independent and all wrong alike, so gold must be able to overrule them.
MOST_TRUST = 0.995
# Each test gives no support at its first figure, and full support at its second.
TELLING_RATINGS = 2000, 4000  # of items with four or more: fewer leave little to check
CORRELATION_Z = 3.3, 2.3
LOG10_PAIR_P = -3, -2  # of the least expected pair, times the number of pairs
INFORMEDNESS = 0.15, 0.25  # near chance, a class can be anything that raters share
# The correlation is measured with care within this many errors of its test.
NEAR, ROUGH_WORK, CAREFUL_WORK = 2, 3_000_000, 100_000_000


@dataclass(frozen=True)
class Dependence:
    """What a fit found of raters who err together. It prints in plain words.

    Attributes
    ----------
    basis : str
        "measured"; "ignored", if the results are the rating model's own; "modelled",
        if that has random effects; or "saved", if they come from a file of format 1.
    measured : float
        The correlation between two ratings being right, given the item's class.
    independence : float
        The probability, before any gold, that the rating model can be taken as it is.
    """

    basis: str = "ignored"
    measured: float = 0.0
    independence: float = 1.0

    @classmethod
    def of(cls, evidence: Evidence) -> "Dependence":
        """Test a fitted model's assumption, and whether the design could fail it."""
        model, posterior = evidence.model, evidence.posterior
        patterns, sizes = model.patterns, model.patterns.sizes
        support = _ramp(patterns.copies @ (sizes * (sizes >= 4)), *TELLING_RATINGS)
        support *= above_chance(evidence)
        measured, error = error_correlation(patterns, posterior, ROUGH_WORK)
        if support and abs(measured / error - np.mean(CORRELATION_Z)) < NEAR:
            measured, error = error_correlation(patterns, posterior, CAREFUL_WORK)
        support *= _ramp(measured / error, *CORRELATION_Z)
        if support and len(pairs := pair_agreement(model, posterior.mean)):
            least = np.log10(pairs["p_value"].min() * len(pairs) + 1e-300)
            support *= _ramp(least, *LOG10_PAIR_P)
        return cls("measured", measured, MOST_TRUST * support)

    @property
    def is_allowed_for(self) -> bool:
        """Whether doubt about shared mistakes is enough to widen the intervals."""
        return self.basis == "measured" and self.independence < 0.9

    def __str__(self) -> str:
        if self.basis == "ignored":
            return "The results are the model's own: raters are taken as independent."
        if self.basis == "modelled":
            return "The results are the model's own, with its random effects."
        if self.basis == "saved":
            return (
                "This fit was saved by an earlier version, whose intervals are too "
                "narrow if raters make the same mistakes. Fit again to allow for that."
            )
        if not self.is_allowed_for:
            return "The ratings show no sign that raters make the same mistakes."
        return "The results allow for mistakes that the raters may share."


def above_chance(evidence: Evidence) -> float:
    """Return how far the raters' skill supports independence, from 0 to 1."""
    return _ramp(evidence.descriptors.informedness, *INFORMEDNESS)


def _ramp(value: float, none: float, full: float) -> float:
    """Rise smoothly from 0 at `none` to 1 at `full`."""
    part = float(np.clip((value - none) / (full - none), 0, 1))
    return part**2 * (3 - 2 * part)
