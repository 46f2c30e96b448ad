"""`Result`: a fit's tables, checks and predictions, for posteriors and optima alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from consensus.diagnostics.freedom import Freedom
from consensus.diagnostics.predictive import PredictiveChecks
from consensus.diagnostics.summary import Diagnostics
from consensus.diagnostics.tetrads import dependent_pairs
from consensus.engines.posterior import Posterior
from consensus.engines.settings import Settings
from consensus.errors import InputError
from consensus.findings import Finding, gravest_first
from consensus.models.base.latent_class import LatentClass
from consensus.models.base.model import Model
from consensus.numerics.kernels import generator
from consensus.preparation.steps import Preparation
from consensus.recalibration import joint
from consensus.recalibration.dependence import Dependence
from consensus.recalibration.evidence import without_gold
from consensus.recalibration.mixture import Recalibration
from consensus.results import (
    effects,
    export,
    findings,
    power_scaling,
    prediction,
    predictive_values,
    raters,
    tables,
)
from consensus.results.gold_check import GoldCheck
from consensus.results.labelling import Labelling

if TYPE_CHECKING:
    from xarray import DataTree


class Means(NamedTuple):
    """Posterior means. Accuracy is None if no rating can be right."""

    prevalence: np.ndarray
    accuracy: np.ndarray | None
    confusion: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Result(Labelling):
    """All that a fit holds. Users meet it as `consensus.Fit`, which describes it.

    `bound` and `posterior` are the rating model's. The tables come from `estimates`.
    """

    bound: LatentClass
    settings: Settings
    posterior: Posterior
    diagnostics: Diagnostics
    dependence: Dependence
    recalibration: Recalibration | None = None
    held_out: np.ndarray | None = None
    saved_estimates: Posterior | None = None
    preparation: Preparation | None = None

    @property
    def model(self) -> Model:
        """The model that was fitted. It prints with its priors."""
        return self.bound.model

    @cached_property
    def bound_to_ratings(self) -> LatentClass:
        """The model on the user's own ratings, with their gold."""
        is_same = self.bound.ratings is self.ratings
        return self.bound if is_same else self.model.bind(self.ratings)

    @cached_property
    def estimates(self) -> Posterior:
        """The draws that the tables summarise: recalibrated, or the model's own."""
        if self.saved_estimates or not self.recalibration:
            return self.saved_estimates or self.posterior
        model, settings = self.bound_to_ratings, self.settings
        if self.posterior.sd is None:
            use_prior = settings.method == "map"
            return joint.point(
                self.recalibration, model, self.item_probabilities, use_prior=use_prior
            )
        return joint.sample(self.recalibration, model, settings)

    @cached_property
    def findings(self) -> list[Finding]:
        """All that the checks found, gravest first; each has a code and a severity."""
        found = list(self.diagnostics.findings)
        if self.preparation is None:
            faults = self._needs.findings(self.ratings, applied=False)
            found += findings.unrepaired(faults, self.bound)
        if not self.recalibration:
            found += self.degrees_of_freedom.findings()
        if self.posterior.sd is None:
            found.append(findings.POINT_ESTIMATE)
            if not self.bound.is_independent:
                found.append(findings.LOCAL_OPTIMUM)
        if self.gold_check:
            found += findings.against_gold(
                self.gold_check, self.ratings, self.dependence
            )
        if self.recalibration and self.gold_check:
            found += findings.selected_gold(self.recalibration)
        if self.diagnostics.ok:  # or the fault may be the computation's
            if self.recalibration:
                misfits = findings.allowed_for(self.checks.misfits)
            else:
                misfits = findings.unallowed_for(self.checks.misfits, self.bound)
            found += raters.findings(self._flags, self.ratings.per_rater())
            found += [*misfits, *findings.doubtful_labels(self)]
        return gravest_first(findings.without_superseded(found))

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

    @cached_property
    def _needs(self) -> Preparation:
        """What is awkward about the design, whether or not the fit allowed for it."""
        if self.preparation is not None:
            return self.preparation
        if not self.ratings.answers_are_classes:
            return Preparation(pairs=dependent_pairs(self.ratings))
        return Preparation.of(without_gold(self.ratings))

    @cached_property
    def _flags(self) -> pd.DataFrame:
        given = self.item_probabilities, self.mean.confusion
        return raters.flags(self.ratings, self.bound.ratings, self._needs, *given)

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
    def degrees_of_freedom(self) -> Freedom:
        """The model's ``parameters``, and the degrees of freedom ``available``."""
        return Freedom.of(self.bound_to_ratings)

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

    @cached_property
    def checks(self) -> PredictiveChecks:
        """Whether the model reproduces the ratings; apart from `diagnostics`."""
        model, rng = self.bound, generator(self.settings.seed)
        if model.families:  # which it allows for, and which could hide other pairs
            pairs = dependent_pairs(self.ratings, model.families)
        else:
            pairs = self._needs.pairs
        return PredictiveChecks.of(model, self.posterior, pairs, rng)

    @cached_property
    def gold_check(self) -> GoldCheck | None:
        """Cross-validated accuracy and calibration; None with under ten gold items."""
        return (
            None if self.held_out is None else GoldCheck.of(self.ratings, self.held_out)
        )

    @property
    def mean(self) -> Means:
        """The mean prevalence, accuracy and confusion, as plain arrays."""
        mean = self.estimates.mean
        return Means(mean["prevalence"], mean.get("accuracy"), mean["confusion"])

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
