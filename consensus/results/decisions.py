"""`Decisions`: a result, with what to buy next and what to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from consensus.engines.settings import whole_number
from consensus.results import effects, planning, prediction
from consensus.results.advice import Advice
from consensus.results.changes import Changes
from consensus.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Decisions(Result):
    """The part of `consensus.Fit` that looks ahead, or back at an `earlier` fit."""

    earlier: Result | None = None

    @cached_property
    def advice(self) -> Advice:
        """The verdict and the next steps, as the summary and the report give them."""
        return Advice.of(self, self._usual_plan if self.can_plan else None)

    @property
    def can_plan(self) -> bool:
        """Whether the fit passed its checks, and some item is not gold."""
        return self.diagnostics.ok and not self.ratings.is_gold.all()

    @cached_property
    def changes(self) -> Changes | None:
        """After `update`, the ``labels`` and ``raters`` that changed; not saved."""
        return Changes.between(self.earlier, self) if self.earlier else None

    def plan(
        self, gold: Iterable[int] | None = None, ratings: Iterable[int] | None = None
    ) -> pd.DataFrame:
        """Say what more gold items, or more ratings, are expected to buy.

        Parameters
        ----------
        gold : list of int, optional
            Numbers of further gold items, chosen at random. By default 0, and those of
            25, 50, 100, 200 and 400 that are at most half of the items left.
        ratings : list of int, default [0, 1, 2]
            Numbers of further ratings of every item, by raters like the present ones.

        Returns
        -------
        DataFrame
            By (gold, ratings) added: the expected ``accuracy`` of the labels that are
            not gold; how many labels would be ``wrong``; and, unless the fit is a point
            estimate, ``prevalence_width``, the mean width of those intervals.
        """
        if gold is None and ratings is None:
            return self._usual_plan.copy()
        return planning.plan(self, gold, ratings)

    @cached_property
    def _usual_plan(self) -> pd.DataFrame:
        return planning.plan(self, None, None)

    def next_to_settle(self, n: int = 50) -> pd.DataFrame:
        """List items to have settled as gold.

        They are a random sample, as the estimates need gold to be, and so is any
        first part of the list. It shows no labels, which could sway the expert.

        Returns
        -------
        DataFrame
            By item: any ``text``, and an empty ``truth``. Filled in, it can be `gold`.
        """
        return planning.to_settle(self, n)

    def next_to_rate(self, n: int = 10) -> pd.DataFrame:
        """List the items on which one more rating should reduce uncertainty most.

        Returns
        -------
        DataFrame
            By item: ``label``, ``probability``, ``ratings``, any ``text``, and the
            expected ``gain`` in bits from a rater drawn by workload.
        """
        if not effects.has_effects(self.bound):
            gain = prediction.expected_gain(
                self.item_probabilities, self.mean.confusion, self.ratings.per_rater()
            )
        else:
            model = effects.with_effects(self.bound)
            gain = effects.expected_gain(model, self.posterior.mean)
        table = self.labels.filter(["label", "probability", "ratings", "text"])
        unknown = table.assign(gain=gain)[~self.ratings.is_gold]
        return unknown.nlargest(whole_number("n", n, 0), "gain")
