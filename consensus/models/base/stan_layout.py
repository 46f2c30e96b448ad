"""Ratings and simplexes as the tuned Stan programs hold them."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import digamma, polygamma, wrightomega

from consensus.models.base.likelihood import count_ratings
from consensus.numerics.kernels import TINY
from consensus.ratings import UNKNOWN
from consensus.ratings.patterns import Patterns


class Simplexes:
    """Simplexes held as log odds against the entry expected to be largest.

    Against that entry the log odds are nearly independent, so that HMC can take
    long steps. `expected` has the simplexes along its last axis.
    """

    def __init__(self, expected: np.ndarray) -> None:
        self.shape = expected.shape
        rows = expected.reshape(-1, self.shape[-1])
        is_other = np.arange(self.shape[-1]) != rows.argmax(1)[:, None]
        order = np.argsort(is_other, kind="stable")
        self._source = (order + self.shape[-1] * np.arange(len(rows))[:, None]).T
        #: Where each entry is in the result of Stan's `log_simplexes`, from 0.
        self.slot = np.argsort(self._source, axis=None).reshape(self.shape)

    def arrange(self, values: np.ndarray) -> np.ndarray:
        """Put one value for each entry in the order of `log_simplexes`."""
        return np.broadcast_to(values, self.shape).ravel()[self._source.ravel()]

    def log_odds(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the matrix of log odds."""
        return self.contrasts(np.log(np.maximum(probabilities, 1e-12)))

    def contrasts(self, logs: np.ndarray) -> np.ndarray:
        """Return the matrix of log odds, from logs of any multiples of simplexes."""
        others, reference = self.against_reference(logs.reshape(self.shape))
        return others - reference

    def against_reference(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Split values into a matrix like the log odds, and a column of references."""
        columns = np.broadcast_to(values, self.shape).ravel()[self._source].T
        return columns[:, 1:], columns[:, :1]

    def probabilities(self, log_odds: np.ndarray) -> np.ndarray:
        """Return the simplexes for each draw of the matrix of log odds."""
        weights = np.zeros((len(log_odds), *self._source.shape))
        weights[:, 1:] = log_odds.swapaxes(1, 2)
        weights -= weights.max(1, keepdims=True)
        np.exp(weights, out=weights)
        weights /= weights.sum(1, keepdims=True)
        np.maximum(weights, TINY, out=weights)
        return weights.reshape(len(weights), -1).take(self.slot, axis=1)


class Unskewed:
    """Log odds written as ``raw - exp(knee - raw)``, so that `raw` is nearly normal.

    The log odds of a rare rating have a long tail below and a steep wall above, which
    keeps HMC's steps short. This draws the tail in. The `weights` are a guess at the
    simplexes' Dirichlet posterior; a poor guess costs only speed.
    """

    def __init__(self, simplexes: Simplexes, weights: np.ndarray) -> None:
        own, reference = simplexes.against_reference(weights)
        # The bend at the mean that roughly cancels the skew of two log gammas' gap.
        bend = 1.5 * np.maximum(1 / own - 1 / reference, 1e-9)
        self.knee = np.log(bend) + digamma(own + 1) - digamma(reference + 1)
        mean = digamma(own) - digamma(reference)
        slope = 1 + self.raw(mean) - mean
        #: Roughly, each raw value's variance.
        self.variance = (polygamma(1, own) + polygamma(1, reference)) / slope**2

    def raw(self, log_odds: np.ndarray) -> np.ndarray:
        """Return the raw values for a matrix of log odds."""
        return log_odds + wrightomega(self.knee - log_odds)

    def log_odds(self, raw: np.ndarray) -> np.ndarray:
        """Return the log odds for each draw of the raw values."""
        return raw - np.exp(self.knee - raw)


class StanLayout:
    """One data set, laid out by rough guesses at its prevalence and confusion."""

    def __init__(
        self,
        patterns: Patterns,
        prevalence: np.ndarray,
        confusion: np.ndarray,
    ) -> None:
        self.patterns = patterns
        self.prevalence, self.confusion = Simplexes(prevalence), Simplexes(confusion)

    @cached_property
    def data(self) -> dict[str, Any]:
        """The variables of stan/ratings_data.stanblock."""
        patterns = self.patterns
        groups, raters, classes, categories = patterns.shape
        unknown = patterns.gold == UNKNOWN
        as_first = np.eye(classes)[np.where(unknown, 0, patterns.gold)]
        members, counts = count_ratings(patterns, as_first)

        # Stan wants at least one pattern; if all are gold, it gets one to ignore.
        chosen = np.flatnonzero(unknown) if unknown.any() else np.array([0])
        free = patterns.take(chosen)
        # A pattern's group is one more cell, whose probabilities are the prevalence.
        row = np.repeat(np.arange(len(chosen)), free.sizes)
        row = np.concatenate([np.arange(len(chosen)), row])
        used, column = np.unique(
            np.concatenate([free.group, free.cell + groups]), return_inverse=True
        )
        place, repeats = np.unique(row * len(used) + column, return_counts=True)
        by_cell = self.confusion.slot.swapaxes(1, 2).reshape(-1, classes)
        entry = np.vstack([self.prevalence.slot, by_cell + groups * classes])
        return {
            "J": raters,
            "K": classes,
            "L": categories,
            "G": groups,
            "P": len(chosen),
            "C": len(used),
            "N": len(place),
            "uses": np.concatenate(
                [self.prevalence.arrange(members), self.confusion.arrange(counts)]
            ),
            "entry": entry[used].T + 1,
            "w": repeats,
            "v": place % len(used) + 1,
            "u": np.searchsorted(place, np.arange(len(chosen) + 1) * len(used)) + 1,
            "count": free.copies * unknown[chosen],
        }
