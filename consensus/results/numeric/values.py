"""From the model's own variables to true values, biases and scales.

Ratings alone fix neither the origin nor the unit of the truth. Gold does; without it,
they are those of the average sound rater.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from consensus.models.base.variables import Draws
from consensus.models.normal import BoundNormal
from consensus.models.normal.density import SHARED


def mirrored(draws: Draws) -> np.ndarray:
    """Tell which draws have the impressions upside down, as the likelihood allows."""
    loading = draws["loading"]
    return loading @ loading[loading.sum(1).argmax()] < 0


@dataclass(frozen=True, eq=False)
class Values:
    """Draws of all that is reported.

    Attributes
    ----------
    model : BoundNormal
    own : Draws
        The model's, with none mirrored.
    sound : ndarray of bool
        The raters whose average is the standard, if there is no gold.
    """

    model: BoundNormal
    own: Draws
    sound: np.ndarray

    @classmethod
    def of(cls, model: BoundNormal, draws: Draws) -> "Values":
        """Take the model's draws, and every rater to be sound."""
        sign = np.where(mirrored(draws), -1, 1)
        turned = {n: (draws[n].T * sign).T for n in ("loading", "level", "slope")}
        return cls(model, draws | turned, np.ones(len(model.ratings.raters), bool))

    @cached_property
    def weights(self) -> np.ndarray:
        """Each rater's part in the average scale: workload x correlation, if sound.

        Careless raters drift toward the middle, and would shrink a plain average.
        """
        correlation = abs(self._match).mean(0)
        weights = self.model.counted.per_rater() * correlation * self.sound
        return weights / weights.sum()

    @cached_property
    def line(self) -> Draws:
        """The truth given an impression: ``intercept`` by group, ``slope``, ``sd``."""
        own, units = self.own, self.model.units
        intercept, slope, sd = self.model.intercepts(own), own["slope"], own["shared"]
        if not self.model.ratings.n_gold:
            slope = own["loading"] @ self.weights
            intercept += (self._average_rating - slope * self._level)[:, None]
            precision = (own["loading"] / own["noise"]) ** 2 @ self.weights
            sd = SHARED * abs(slope) / np.sqrt(precision)
        return {
            "intercept": units.gold_origin + units.gold_unit * intercept,
            "slope": units.gold_unit * slope,
            "sd": units.gold_unit * sd,
        }

    @cached_property
    def score(self) -> np.ndarray:
        """Each group's mean truth, by (draw, group)."""
        return self.line["intercept"] + self.line["slope"][:, None] * self.own["level"]

    @cached_property
    def population(self) -> Draws:
        """The truths, and the raters as a whole."""
        units, (mean, variance, covariance) = self.model.units, self._truth
        loading = self.own["loading"] @ self.weights
        return {
            "truth_mean": mean,
            "truth_sd": np.sqrt(variance),
            "shift": units.origin + units.unit * self._average_rating - mean,
            "bias_sd": units.unit * self.own["lean_sd"],
            "mean_scale": units.unit * loading * covariance / variance,
            "shared_sd": self.line["sd"],
        }

    @property
    def raters(self) -> Draws:
        """Their ``bias``, ``scale`` and ``noise``, by (draw, rater)."""
        own, units = self.own, self.model.units
        mean, variance, covariance = (a[:, None] for a in self._truth)
        usual = own["lean"] + own["loading"] * self._level[:, None]
        return {
            "bias": units.unit * usual + (units.origin - mean),
            "scale": own["loading"] * (units.unit * covariance / variance),
            "noise": units.unit * own["noise"],
        }

    @property
    def correlation(self) -> np.ndarray:
        """That of ratings with the truth, by (draw, rater)."""
        _, variance, covariance = self._truth
        return self._match * (covariance / np.sqrt(variance * self._variance))[:, None]

    @cached_property
    def _truth(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The truths' mean, their variance, and their covariance with impressions."""
        shares, slope = self.model.ratings.group_shares(), self.line["slope"]
        mean, within = self.score @ shares, self.own["spread"] ** 2
        gaps = self.score - mean[:, None]
        variance = slope**2 * within + gaps**2 @ shares
        variance += self.line["sd"] ** 2 * bool(self.model.ratings.n_gold)
        return mean, variance, slope * within + (self.own["level"] * gaps) @ shares

    @cached_property
    def _match(self) -> np.ndarray:
        """The correlation of ratings with impressions, by (draw, rater)."""
        signal = self.own["loading"] * np.sqrt(self._variance)[:, None]
        return signal / np.sqrt(signal**2 + self.own["noise"] ** 2)

    @cached_property
    def _level(self) -> np.ndarray:
        """The mean of all items' impressions."""
        return self.own["level"] @ self.model.ratings.group_shares()

    @cached_property
    def _variance(self) -> np.ndarray:
        """Their variance."""
        between = (self.own["level"] - self._level[:, None]) ** 2
        return self.own["spread"] ** 2 + between @ self.model.ratings.group_shares()

    @cached_property
    def _average_rating(self) -> np.ndarray:
        """What the average sound rater makes of the mean impression."""
        shares = self.sound / self.sound.sum()
        return self.own["lean"] @ shares + self.own["loading"] @ shares * self._level
