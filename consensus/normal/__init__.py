"""The continuous model: rating = truth + rater's bias + rater's noise."""

from consensus.normal.inference import fit_normal
from consensus.normal.result import NormalFit

__all__ = ["NormalFit", "fit_normal"]
