"""`Checked`: a fit's checks, and all that they find."""

from functools import cached_property

import pandas as pd

from consensus.diagnostics.freedom import Freedom
from consensus.diagnostics.predictive import PredictiveChecks
from consensus.diagnostics.tetrads import dependent_pairs
from consensus.findings import Finding, gravest_first
from consensus.numerics.kernels import generator
from consensus.preparation.steps import Preparation
from consensus.recalibration.evidence import without_gold
from consensus.results import findings, raters
from consensus.results.fitted import Fitted
from consensus.results.gold_check import GoldCheck


class Checked(Fitted):
    """The part of `consensus.Fit` that says how far to trust it, and its raters."""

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

    @cached_property
    def degrees_of_freedom(self) -> Freedom:
        """The model's ``parameters``, and the degrees of freedom ``available``."""
        return Freedom.of(self.bound_to_ratings)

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
