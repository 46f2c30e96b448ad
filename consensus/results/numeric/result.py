"""`NumericResult`: the tables, findings and predictions of a fit of numeric ratings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from consensus.diagnostics.summary import Diagnostics
from consensus.engines.posterior import Posterior, interval_of
from consensus.engines.settings import Settings
from consensus.errors import InputError
from consensus.findings import Finding, gravest_first
from consensus.models.base.variables import count
from consensus.models.normal import BoundNormal
from consensus.numerics.kernels import generator
from consensus.ratings import Measurements
from consensus.results import export, tables
from consensus.results.numeric import findings, items
from consensus.results.numeric.items import Prediction
from consensus.results.numeric.values import Values

if TYPE_CHECKING:
    from xarray import DataTree


@dataclass(frozen=True, eq=False, repr=False)
class NumericResult:
    """All that such a fit holds. Users meet it as `NormalFit`, which describes it.

    `posterior` has the model's own variables. The tables come from `values`.
    """

    bound: BoundNormal
    settings: Settings
    posterior: Posterior
    diagnostics: Diagnostics

    @property
    def ratings(self) -> Measurements:
        """What was fitted."""
        return self.bound.ratings

    @property
    def seed(self) -> int:
        """The seed that was given, or drawn."""
        return self.settings.seed

    @property
    def interval(self) -> float:
        """The probability between ``lower`` and ``upper``."""
        return self.settings.interval

    @cached_property
    def flags(self) -> np.ndarray:
        """By rater, the reason to doubt them, or ""."""
        return findings.flags(self._trusting)

    @cached_property
    def values(self) -> Values:
        """The draws that the tables summarise."""
        sound = self.flags == ""
        is_mixed = sound.any() and not sound.all()
        return replace(self._trusting, sound=sound) if is_mixed else self._trusting

    @cached_property
    def findings(self) -> list[Finding]:
        """All that the checks found, gravest first; each has a code and a severity."""
        found = findings.of(self.values, self.flags, self.posterior.pooled())
        return gravest_first([*self.diagnostics.findings, *found])

    @cached_property
    def items(self) -> pd.DataFrame:
        """Each item's true value: ``mean``, ``sd``, ``lower`` and ``upper``.

        Beside them are the ``plain_mean`` and number of its ``ratings``, and ``gold``,
        ``group`` and ``text`` if there are any.
        """
        once, draws = self.bound.counted, items.enough_draws(self.values, self.ratings)
        return items.table(self.values, self.ratings, once, draws, self.interval)

    @cached_property
    def raters(self) -> pd.DataFrame:
        """By rater: ``ratings``, ``bias``, ``scale``, ``noise`` and more.

        Those three have their own ``_sd``, ``_lower`` and ``_upper``. Then come the
        rater's ``correlation`` with the truth, and a ``flag``: "" or the reason.
        """
        columns = {"ratings": self.ratings.per_rater()}
        for name, draws in self.values.raters.items():
            summary = self._summary(draws)
            columns[name] = summary.pop("mean")
            columns |= {f"{name}_{figure}": a for figure, a in summary.items()}
        columns |= {"correlation": self.values.correlation.mean(0), "flag": self.flags}
        return pd.DataFrame(columns, self.ratings.raters)

    @cached_property
    def population(self) -> pd.DataFrame:
        """The truths' mean and sd, the raters as a whole, and the error they share."""
        draws = pd.DataFrame(self.values.population).rename_axis(columns="parameter")
        return pd.DataFrame(self._summary(draws.to_numpy()), draws.columns)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """By group, highest first: its mean true value, ``score``, and more.

        That has ``sd``, ``lower`` and ``upper``; ``probability_best`` is the
        probability that it is the highest.
        """
        scores, groups = self._scores("A ranking needs"), self.ratings.groups
        return tables.ranked(groups, scores.mean(0), scores, self.interval)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each group's score less another's, by (group, versus).

        ``probability_higher`` is the probability that the difference is above 0. With
        more than 30 groups, each is compared with the first alone.
        """
        scores, groups = self._scores("Differences need"), self.ratings.groups
        later, earlier = tables.compared(len(groups))
        gaps = scores[:, later] - scores[:, earlier]
        levels = [groups.take(later), groups.take(earlier).rename("versus")]
        columns = self._summary(gaps) | {"probability_higher": (gaps > 0).mean(0)}
        return pd.DataFrame(columns, pd.MultiIndex.from_arrays(levels))

    def predict(self, ratings: Any, **reading: Any) -> Prediction:
        """Find the true values of new items without refitting.

        Parameters
        ----------
        ratings : path, DataFrame or 2-D array
            Anything that `consensus.fit_normal` takes; one rating an item will do. A
            rater whom the fit has not seen is taken to be typical. If the fit already
            has an item, its earlier ratings are not used, and a warning is logged.
        **reading
            Options of `consensus.read`.

        Returns
        -------
        Prediction
            It has `items`, as a fit has.

        Raises
        ------
        InputError
            If there is a group that the fit has not seen.
        """
        return items.predict(self.values, ratings, reading, self.interval)

    def to_arviz(self) -> "DataTree":
        """Return the draws as ArviZ holds them, with the user's names as coordinates.

        ``posterior`` has ``truth``, the raters' variables, any groups' ``score``, and
        the rows of `population`. The other groups are those of `Fit.to_arviz`.
        """
        values, ratings, rng = self.values, self.bound.counted, generator(self.seed)
        draws = values.raters | {"correlation": values.correlation}
        dims = {name: ["rater"] for name in draws}
        draws |= values.population
        dims |= {name: [] for name in values.population}
        if len(ratings.groups):
            draws["score"], dims["score"] = values.score, ["group"]
        if export.has_room("truth", 8 * count(draws) * len(ratings.items)):
            parts = items.truths(values, ratings, values.own | values.line)
            made = [rng.normal(mean, np.sqrt(variance)) for mean, variance in parts]
            draws["truth"], dims["truth"] = np.hstack(made).T, ["item"]
        return export.derived(self.bound, self.posterior, self.seed, draws, dims)

    @cached_property
    def _trusting(self) -> Values:
        """The values if every rater were sound."""
        return Values.of(self.bound, self.posterior.pooled())

    def _summary(self, draws: np.ndarray) -> dict[str, np.ndarray]:
        moments = {"mean": draws.mean(0), "sd": draws.std(0)}
        return moments | interval_of(draws, self.interval)

    def _scores(self, subject: str) -> np.ndarray:
        if len(self.ratings.groups) < 2:
            raise InputError(f"{subject} two groups or more: fit with group=.")
        return self.values.score
