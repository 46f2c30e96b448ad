"""`Estimated`: a fit's tables of estimates."""

from functools import cached_property
from typing import Any

import pandas as pd

from consensus.errors import InputError
from consensus.results import effects, power_scaling, predictive_values, tables
from consensus.results.fitted import Fitted


class Estimated(Fitted):
    """The part of `consensus.Fit` that summarises its draws."""

    @cached_property
    def prevalence(self) -> pd.DataFrame:
        """How common each class is; by (group, class) if there are groups."""
        return tables.prevalence(self.ratings, self.estimates, self.settings.interval)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Each group's prevalence less another's, by (group, versus, class).

        ``probability_higher`` is the probability that the difference is above 0. With
        more than 30 groups, each is compared with the first alone.
        """
        return tables.differences(self.ratings, self.estimates, self.settings.interval)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The groups by their mean ``score``, with its interval; the highest is first.

        `Ratings.scores` says what each class scores. ``probability_best`` is the chance
        of being the highest.
        """
        return tables.ranking(self.ratings, self.estimates, self.settings.interval)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """By (covariate, class): log odds against the first class, for each unit.

        A level is named as ``site=b``, and is against the first level. The row
        ``("(predictions)", "(all)")`` is the trust in a classifier: the power to which
        its probabilities are raised, from 0 for none to 1 for taking it at its word.
        """
        return tables.effects(self.ratings, self.posterior, self.settings.interval)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The chance of each rating, by (rater, class, rating)."""
        return tables.confusion(self.ratings, self.estimates, self.settings.interval)

    def predictive_values(self, prevalence: float | None = None) -> pd.DataFrame:
        """Say what each rater's answer means, as a test for the positive class.

        Parameters
        ----------
        prevalence : float, optional
            Of the positive class, where the test is to be used. By default that of all
            the items, with its uncertainty.

        Returns
        -------
        DataFrame
            By rater: the mean ``ppv`` and ``npv``, and the median likelihood ratios
            ``lr_positive`` and ``lr_negative``, each with ``_lower`` and ``_upper``.
        """
        given = self.estimates, self.settings.interval, prevalence
        return predictive_values.by_test(self.ratings, *given)

    def pattern_values(self, prevalence: float | None = None) -> pd.DataFrame:
        """Say what each pattern of results means. It needs a named model.

        Parameters
        ----------
        prevalence : float, optional
            As in `predictive_values`.

        Returns
        -------
        DataFrame
            By each rater's result, which is NaN if they gave none: how many ``items``
            had it; the ``probability`` of the positive class; and the median
            likelihood ratio ``lr``. Those two have ``_lower`` and ``_upper``.
        """
        model = self._own_model("A table of patterns")
        given = self.posterior, self.settings.interval, prevalence
        return predictive_values.by_pattern(model, *given)

    @cached_property
    def prior_sensitivity(self) -> pd.DataFrame:
        """How far the main estimates move with the ``prior`` and the ``likelihood``.

        This is power-scaling, and needs a named model. A figure matters from 0.05, and
        by that an estimate ``rests_on`` the "data", the "prior" or "both".
        """
        model = self._own_model("Power-scaling")
        return power_scaling.prior_sensitivity(model, self.posterior)

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """With random effects, the latent correlation by family, and perhaps class."""
        model = effects.with_effects(self.bound)
        return effects.correlations(model, self.posterior, self.settings.interval)

    @cached_property
    def error_correlations(self) -> pd.DataFrame:
        """What `correlations` imply for two raters' being wrong on an item of a class.

        It is by (rater_a, rater_b, class), for the 20 busiest members of families.
        """
        model = effects.with_effects(self.bound)
        return effects.error_correlations(model, self.posterior, self.settings.interval)

    @cached_property
    def difficulty(self) -> pd.DataFrame:
        """With random effects, each item's ``mean`` and ``sd``; higher is harder.

        Its prior is standard normal. With declared families it is by (item, family).
        """
        return effects.difficulty(effects.with_effects(self.bound), self.posterior)

    def _own_model(self, subject: str) -> Any:
        """Return the rating model, if the results are its own."""
        if self.recalibration or self.dependence.basis == "saved":
            raise InputError(
                f"{subject} needs a model's own posterior, and this fit is "
                'recalibrated. Name a model, such as "dawid-skene" or "random-effects".'
            )
        return self.bound
