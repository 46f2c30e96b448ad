"""`Result`: a fit with its tables and checks, which can label new items."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from consensus.errors import InputError
from consensus.results import export, prediction, raters, tables
from consensus.results.checked import Checked
from consensus.results.estimated import Estimated
from consensus.results.labelling import Labelling

if TYPE_CHECKING:
    from xarray import DataTree


class Result(Estimated, Checked):
    """A finished fit. Users meet it as `consensus.Fit`, which describes it."""

    @cached_property
    def raters(self) -> pd.DataFrame:
        """By rater: ``ratings``, and ``accuracy`` with ``sd``, ``lower`` and ``upper``.

        Accuracy is the chance of a right rating, at the prevalence of all items. With
        two classes there is also that chance on each, with its own ``_lower`` and
        ``_upper``: ``sensitivity`` and ``specificity`` if there is a
        `Ratings.positive_class`, and otherwise ``recall_<class>``. A positive class
        also brings the columns of `predictive_values`.

        Then come ``information``, in bits a rating; a ``flag``, which is "" or the
        reason to remove or check the rater; ``gold_ratings`` and the plain
        ``gold_accuracy`` on them; and, of up to 15 raters, ``cost_of_dropping`` one:
        the share of labels that is expected to go from right to wrong.
        """
        table = tables.raters(self.ratings, self.estimates, self.settings.interval)
        prevalence = self.bound_to_ratings.overall(self.mean.prevalence)
        table = table.assign(
            information=raters.information(prevalence, self.mean.confusion),
            flag=self._flags["flag"],
            **raters.on_gold(self.ratings),
        )
        costs = self._predictor.costs_of_dropping(self.ratings)
        return table if costs is None else table.assign(cost_of_dropping=costs)

    def predict(self, ratings: Any, **reading: Any) -> Labelling:
        """Label new items without refitting.

        Earlier ratings of the same items are not used, and the log says so if there
        are any: `update` uses them.

        Parameters
        ----------
        ratings : Ratings, path, DataFrame or 2-D array
            Anything that `consensus.read` takes. A rater whom the fit has not seen is
            taken to be typical. Columns with no names are taken in the fit's order.
        **reading
            Options of `consensus.read`.

        Returns
        -------
        Labelling
            It has `labels` and `probabilities`, as a fit has.

        Raises
        ------
        InputError
            If there is a rating or a group that the fit has not seen.
        """
        new = prediction.read_like(self.ratings, ratings, reading)
        return self._predictor.label(new, self.diagnostics)

    @property
    def _predictor(self) -> prediction.Predictor:
        stages = self.recalibration, self.preparation
        return prediction.Predictor(self.bound, self.posterior, *stages)

    def to_arviz(self) -> "DataTree":
        """Return the draws as ArviZ holds them, with the user's names as coordinates.

        ``posterior`` has the model's variables, such as ``prevalence``, ``confusion``
        and ``accuracy``, as the tables report them. If those are recalibrated, the
        sampler's own draws are in ``rating_model``. Up to 256 MB each,
        there are also ``log_likelihood`` by item, ``observed_data`` and
        ``posterior_predictive``, in which a rating is its position in the categories.
        """
        if self.posterior.sd is None:
            raise InputError('A point estimate has no draws. Fit with method="auto".')
        if self.estimates is self.posterior:
            return export.to_arviz(self.bound, self.posterior, self.settings.seed)
        reported = self.bound_to_ratings, self.estimates
        return export.recalibrated(
            self.bound, self.posterior, self.settings.seed, *reported
        )
