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

POPULATION = ("truth_mean", "truth_sd", "shift", "bias_sd", "mean_scale", "shared_sd")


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
        signal = self.own["loading"] * np.sqrt(self._variance)[:, None]
        correlation = abs(signal / np.hypot(signal, self.own["noise"])).mean(0)
        weights = self.model.counted.per_rater() * correlation * self.sound
        return weights / weights.sum()

    @cached_property
    def line(self) -> Draws:
        """The truth given an impression: ``intercept`` by group, ``slope``, ``sd``."""
        own, units = self.own, self.model.units
        intercept, slope, sd = self.model.intercepts(own), own["slope"], own["shared"]
        if not self.model.ratings.n_gold:
            slope = own["loading"] @ self.weights
            intercept += (self._usual[self.sound].mean(0) - slope * self._level)[
                :, None
            ]
            precision = (own["loading"] / own["noise"]) ** 2 @ self.weights
            sd = SHARED * abs(slope) / np.sqrt(precision)
        return {
            "intercept": units.gold_origin + units.gold_unit * intercept,
            "slope": units.gold_unit * slope,
            "sd": units.gold_unit * sd,
        }

    @cached_property
    def draws(self) -> Draws:
        """The population; ``score`` by group; and the raters' variables."""
        own, line, units = self.own, self.line, self.model.units
        shares, slope = self.model.ratings.group_shares(), line["slope"]
        score = line["intercept"] + slope[:, None] * own["level"]
        truth_mean = score @ shares

        # The variance of the truths, and their covariance with the impressions.
        scores, within = score - truth_mean[:, None], own["spread"] ** 2
        true = slope**2 * within + scores**2 @ shares
        true += line["sd"] ** 2 * bool(self.model.ratings.n_gold)
        both = slope * within + (own["level"] * scores) @ shares

        bias = units.origin + units.unit * self._usual - truth_mean
        scale = units.unit * own["loading"].T * both / true
        sd = np.sqrt(own["loading"].T ** 2 * self._variance + own["noise"].T ** 2)
        return {
            "truth_mean": truth_mean,
            "truth_sd": np.sqrt(true),
            "shift": bias[self.sound].mean(0),
            "bias_sd": units.unit * own["lean_sd"],
            "mean_scale": self.weights @ scale,
            "shared_sd": line["sd"],
            "score": score,
            "bias": bias.T,
            "scale": scale.T,
            "noise": units.unit * own["noise"],
            "correlation": (scale * np.sqrt(true) / (units.unit * sd)).T,
        }

    @cached_property
    def _level(self) -> np.ndarray:
        """The mean of all items' impressions."""
        return self.own["level"] @ self.model.ratings.group_shares()

    @cached_property
    def _variance(self) -> np.ndarray:
        """Their variance."""
        between = (self.own["level"] - self._level[:, None]) ** 2
        return self.own["spread"] ** 2 + between @ self.model.ratings.group_shares()

    @property
    def _usual(self) -> np.ndarray:
        """What a rater makes of the mean impression, by (rater, draw)."""
        return self.own["lean"].T + self.own["loading"].T * self._level
