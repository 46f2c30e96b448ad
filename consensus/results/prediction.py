"""Scoring items with a fit that has already been made."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.diagnostics.summary import Diagnostics
from consensus.engines.posterior import Posterior
from consensus.errors import InputError
from consensus.models.base.latent_class import LatentClass
from consensus.models.base.variables import Draws, batches, count, select
from consensus.preparation.steps import Preparation
from consensus.ratings import UNKNOWN, Design, Ratings, positions
from consensus.ratings.patterns import Patterns
from consensus.readers.columns import as_text
from consensus.readers.merging import left_behind, read_alike
from consensus.recalibration.evidence import without_gold
from consensus.recalibration.mixture import Recalibration
from consensus.results import ties
from consensus.results.labelling import Labelling
from consensus.wording import counted, listed, quoted

log = logging.getLogger(__name__)

WORK = 2_000_000_000  # multiplications to spend on averaging over draws
FEWEST_DRAWS = 100
# Dropping a rater is costed for so many raters, on so many ratings, with so many draws.
PANEL, SAMPLE, ROUGH_DRAWS = 15, 10_000, 32


def read_like(fitted: Ratings, source: Any, reading: dict[str, Any]) -> Ratings:
    """Read new ratings, coded by the classes, categories and groups of a fit."""
    if "classes" in reading:
        raise InputError("A fit's classes are fixed: leave out the classes option.")
    new = read_alike(fitted, source, reading)
    category = positions(new.categories, fitted.categories)
    rating = category[new.rating]
    if (rating == UNKNOWN).any():
        unseen = new.categories[np.unique(new.rating[rating == UNKNOWN])]
        raise InputError(
            f"The fit has not seen the rating {listed(unseen)}; it knows "
            f"{listed(fitted.categories)}. Correct it, list it as missing, or refit."
        )
    if len(shared := left_behind(fitted, new)):
        log.warning(
            "The fit has other ratings of %s (%s), which predict does not use. To "
            "label them from all their ratings, use fit.update or `consensus update`.",
            counted(len(shared), "item") + " here",
            listed(shared, 3),
        )
    if (new.gold >= len(fitted.classes)).any():
        raise InputError(f"A gold class is not among {listed(fitted.classes)}.")
    return replace(
        new,
        rating=rating.astype(np.int32),
        classes=fitted.classes,
        categories=fitted.categories,
        **same_groups(new, fitted),
        **_outside_like(fitted, new),
    )


def same_groups(new: Design, fitted: Design) -> dict[str, Any]:
    """Return new items' `group` and `groups`, coded as a fit's were."""
    group, groups = np.zeros_like(new.group), new.groups[:0]
    if len(new.groups) and len(fitted.groups):
        places = positions(new.groups, fitted.groups)
        if (places == UNKNOWN).any():
            raise InputError(
                "The fit has not seen the group "
                f"{listed(new.groups[places == UNKNOWN])}. Refit, or leave out the "
                "group option to take the items to be typical."
            )
        group, groups = places[new.group].astype(np.int32), fitted.groups
    return {"group": group, "groups": groups}


def _outside_like(fitted: Ratings, new: Ratings) -> dict[str, Any]:
    """Return new items' covariates and predictions, coded as a fit's were."""
    if not new.has_outside_evidence:
        if fitted.has_outside_evidence:
            log.warning(
                "With no covariates or predictions, taking items to be typical."
            )
        return {}

    def inputs(ratings: Ratings) -> set[str]:
        names = () if ratings.covariates is None else ratings.covariates
        return {*names, *["(predictions)"] * (ratings.predictions is not None)}

    if inputs(new) != inputs(fitted):
        raise InputError(
            f"The fit used {listed(sorted(inputs(fitted))) or 'only ratings'}, but "
            f"these items have {listed(sorted(inputs(new)))}. Give the same, or none."
        )
    if fitted.covariates is None or new.covariates is None:
        return {}
    columns = {}
    for name, known in fitted.covariates.items():
        values = new.covariates[name]
        if isinstance(known.dtype, pd.CategoricalDtype):
            levels, names = known.cat.categories, pd.Index(map(as_text, values))
            unseen = names[~names.isin(levels)].unique()
            columns[name] = pd.Categorical.from_codes(levels.get_indexer(names), levels)
        else:
            columns[name] = pd.to_numeric(values.astype(object), errors="coerce")
            unseen = values[columns[name].isna()].unique()
        if len(unseen):
            raise InputError(
                f"The fit has not seen {listed(unseen)} as {quoted(name)}."
            )
    return {"covariates": pd.DataFrame(columns)}


@dataclass(frozen=True)
class Predictor:
    """The stages of a fit that take any ratings to their items' class probabilities."""

    model: LatentClass
    posterior: Posterior
    recalibration: Recalibration | None
    preparation: Preparation | None

    def label(self, new: Ratings, diagnostics: Diagnostics) -> Labelling:
        """Label new items by Pr(class | ratings), averaged over the fit's draws."""
        rater = same_raters(new, self.model.ratings)
        patterns, chances, adapt = self._scored(new, rater)
        fitted = self.posterior, diagnostics, self.recalibration
        margins = ties.margins(self.model, patterns, chances, *fitted, adapt)
        return Labelling(new, chances[patterns.of_item], margins[patterns.of_item])

    def costs_of_dropping(self, ratings: Ratings) -> np.ndarray | None:
        """Return the accuracy that the labels would lose without each of a few raters.

        Labels that are made without the rater are scored by the probabilities that are
        made with everyone.
        """
        raters = np.arange(len(ratings.raters))
        has_rules = self.preparation and self.preparation.rules  # whose silence counts
        if not 2 <= len(raters) <= PANEL or has_rules:
            return None
        some = ratings.sample(SAMPLE)
        weights = some.counts * ~some.is_gold
        if not weights.any():
            return None

        def chances(kept: Ratings) -> np.ndarray:
            patterns, found, _ = self._scored(kept, raters, ROUGH_DRAWS)
            return found[patterns.of_item]

        full, rows = chances(some), np.arange(len(weights))
        labels = (chances(some.only(some.rater != j)).argmax(1) for j in raters)
        losses = [full.max(1) - full[rows, label] for label in labels]
        return np.average(losses, 1, weights)

    def _scored(
        self, new: Ratings, rater: np.ndarray, most: int | None = None
    ) -> tuple[Patterns, np.ndarray, Callable[[Draws], Draws]]:
        """Return distinct items, their probabilities, and how to adapt draws."""
        model, posterior, recalibration = self.model, self.posterior, self.recalibration
        seen = without_gold(new) if recalibration else new
        if self.preparation:
            seen, rater = _prepared(seen, rater, self.preparation, model.ratings)
        patterns, newcomer = model.merge(seen), model.newcomer(posterior.mean)

        def adapt(draws: Draws) -> Draws:
            draws = model.for_raters(draws, rater, newcomer)
            if not len(seen.groups):
                for name in draws.keys() & {"prevalence", "baseline"}:
                    draws[name] = model.overall(draws[name])[:, None]
            return draws

        _, raters, classes, categories = seen.shape
        cost = classes * (len(patterns.cell) + raters * categories)
        wanted = most or max(WORK // cost, FEWEST_DRAWS)
        if recalibration and not recalibration.chance(raters="independent"):
            wanted = 1  # the model's own probabilities count for nothing
        draws, own = posterior.pooled(wanted), np.zeros((len(patterns.copies), classes))
        for batch in batches(draws, raters * classes * categories):
            own += model.score(adapt(batch), patterns).estimates * count(batch)
        chances = own / count(draws)
        if recalibration:
            mean = select(adapt(select(posterior.mean, None)), 0)
            items = recalibration.evidence.items(seen, new, mean, rater)
            patterns = items.seen
            chances = recalibration.probabilities(items, chances[items.pattern], most)
        return patterns, chances, adapt


def _prepared(
    new: Ratings, rater: np.ndarray, preparation: Preparation, fitted: Ratings
) -> tuple[Ratings, np.ndarray]:
    """Treat new ratings as the fit's were; also find their raters among the fit's."""
    known, unseen = len(fitted.raters), rater == UNKNOWN
    place = np.where(unseen, known + unseen.cumsum() - 1, rater).astype(np.int32)
    everyone = pd.RangeIndex(known + unseen.sum())
    seen = preparation.apply(replace(new, rater=place[new.rater], raters=everyone))
    # Batches lie within groups, which these may lack.
    if len(seen.groups) != len(fitted.groups):
        seen = replace(seen, group=new.group, groups=new.groups)
    used, rater = np.unique(np.append(seen.rater, 0), return_inverse=True)
    seen = replace(seen, rater=rater[:-1].astype(np.int32), raters=everyone[used])
    return seen, np.where(used < known, used, UNKNOWN)


def same_raters(new: Design, fitted: Design) -> np.ndarray:
    """Find each new rater among a fit's, and warn of those who are `UNKNOWN`."""
    rater = _same_raters(new, fitted)
    if len(unseen := new.raters[rater == UNKNOWN]):
        log.warning("Taking unseen raters to be typical: %s.", listed(unseen))
    return rater


def _same_raters(new: Design, fitted: Design) -> np.ndarray:
    """Find each new rater among a fit's, by name or, if neither has any, by column.

    A file numbers its columns from 1 and an array from 0, so numbers are no names.
    """
    if new.numbered_raters and fitted.numbered_raters:
        columns = np.arange(len(new.raters))
        return np.where(columns < len(fitted.raters), columns, UNKNOWN)
    rater = positions(new.raters, fitted.raters)
    if new.numbered_raters and rater[0] != 0:
        raise InputError(
            "These columns have no names, so they cannot be matched with the fit's "
            f"raters ({listed(fitted.raters)}). Name them, in a header or a DataFrame."
        )
    return rater


def expected_gain(
    probabilities: np.ndarray, confusion: np.ndarray, workload: np.ndarray
) -> np.ndarray:
    """Return what a typical rating should tell of each item's class, in bits."""

    def entropy(rows: np.ndarray) -> np.ndarray:
        return -(rows * np.log2(np.maximum(rows, 1e-300))).sum(1)

    typical = np.average(confusion, axis=0, weights=workload)
    return entropy(probabilities @ typical) - probabilities @ entropy(typical)
