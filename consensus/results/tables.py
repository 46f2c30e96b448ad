"""A posterior as tables, under the user's names."""

import numpy as np
import pandas as pd

from consensus.engines.posterior import Posterior, interval_of
from consensus.errors import InputError
from consensus.ratings import Ratings
from consensus.results import predictive_values

ALL_PAIRS = 30  # groups
TRUST = "(predictions)", "(all)"  # its row among the effects


def prevalence(ratings: Ratings, posterior: Posterior, interval: float) -> pd.DataFrame:
    """Return `Fit.prevalence`."""
    index = ratings.classes
    if len(ratings.groups):
        index = pd.MultiIndex.from_product([ratings.groups, index])
    return pd.DataFrame(posterior.summary("prevalence", interval), index)


def effects(ratings: Ratings, posterior: Posterior, interval: float) -> pd.DataFrame:
    """Return `Fit.effects`."""
    if not ratings.has_outside_evidence:
        raise InputError("There are no effects: fit with covariates= or predictions=.")
    parts = []
    if "effect" in posterior.mean:
        index = pd.MultiIndex.from_product([ratings.terms(), ratings.classes[1:]])
        columns = posterior.summary("effect", interval, np.s_[:, 1:], is_share=False)
        parts.append(pd.DataFrame(columns, index))
    if "trust" in posterior.mean:
        index = pd.MultiIndex.from_tuples([TRUST], names=["covariate", "class"])
        parts.append(
            pd.DataFrame(posterior.summary("trust", interval, is_share=False), index)
        )
    if not parts:  # every covariate has one level
        index = pd.MultiIndex.from_product([ratings.terms(), ratings.classes])
        return pd.DataFrame(index=index, columns=["mean"], dtype=float)
    return pd.concat(parts)


def confusion(ratings: Ratings, posterior: Posterior, interval: float) -> pd.DataFrame:
    """Return `Fit.confusion`."""
    levels = [ratings.raters, ratings.classes, ratings.categories]
    columns = posterior.summary("confusion", interval)
    return pd.DataFrame(columns, pd.MultiIndex.from_product(levels))


def raters(ratings: Ratings, posterior: Posterior, interval: float) -> pd.DataFrame:
    """Return `Fit.raters`."""
    columns = {"ratings": ratings.per_rater()}
    if ratings.answers_are_classes:
        accuracy = posterior.summary("accuracy", interval)
        columns |= {"accuracy": accuracy.pop("mean"), **accuracy}
        if len(ratings.classes) == 2:
            for name, k in recall_names(ratings).items():
                rate = posterior.summary("confusion", interval, np.s_[:, k, k])
                ends = [end for end in ("lower", "upper") if end in rate]
                columns |= {name: rate["mean"]} | {f"{name}_{e}": rate[e] for e in ends}
    if predictive_values.applies(ratings):
        columns |= dict(predictive_values.by_test(ratings, posterior, interval))
    return pd.DataFrame(columns, ratings.raters)


def recall_names(ratings: Ratings) -> dict[str, int]:
    """Name the chance of a right rating on each of two classes, with its position."""
    if ratings.positive_class is None:
        return {f"recall_{name}": k for k, name in enumerate(ratings.classes)}
    positive = ratings.classes.tolist().index(ratings.positive_class)
    return {"sensitivity": positive, "specificity": 1 - positive}


def compared(groups: int) -> tuple[np.ndarray, ...]:
    """Return the later and the earlier group of each pair that is compared."""
    if groups > ALL_PAIRS:
        return np.arange(1, groups), np.zeros(groups - 1, int)
    return np.tril_indices(groups, -1)


def ranking(ratings: Ratings, posterior: Posterior, interval: float) -> pd.DataFrame:
    """Return `Fit.ranking`."""
    if len(ratings.groups) < 2:
        raise InputError("A ranking needs two groups or more: read with group=.")
    if (scores := ratings.scores()) is None:
        raise InputError(
            "A ranking needs to know which classes are better. Give classes=, from "
            "the lowest to the highest, or positive= for one of two."
        )
    draws = None if posterior.sd is None else posterior.pooled()["prevalence"] @ scores
    return ranked(
        ratings.groups, posterior.mean["prevalence"] @ scores, draws, interval
    )


def ranked(
    groups: pd.Index, mean: np.ndarray, draws: np.ndarray | None, interval: float
) -> pd.DataFrame:
    """Order groups by their mean score, given any draws of it by (draw, group)."""
    columns = {"score": mean}
    if draws is not None:
        columns |= {"sd": draws.std(0)} | interval_of(draws, interval)
        firsts = np.bincount(draws.argmax(1), minlength=len(groups))
        columns["probability_best"] = firsts / len(draws)
    table = pd.DataFrame(columns, groups)
    return table.sort_values("score", ascending=False, kind="stable")


def differences(
    ratings: Ratings, posterior: Posterior, interval: float
) -> pd.DataFrame:
    """Return `Fit.differences`."""
    groups, classes = ratings.groups, ratings.classes
    if len(groups) < 2:
        raise InputError("Differences need two groups or more: read with group=.")
    later, earlier = compared(len(groups))
    mean = posterior.mean["prevalence"]
    columns = {"mean": mean[later] - mean[earlier]}
    if posterior.sd is not None:
        draws = posterior.pooled()["prevalence"]
        gaps = draws[:, later].astype(float) - draws[:, earlier]
        columns |= {"sd": gaps.std(0)} | interval_of(gaps, interval)
        columns["probability_higher"] = (gaps > 0).mean(0)
    index = pd.MultiIndex.from_arrays(
        [
            groups.take(later.repeat(len(classes))),
            groups.take(earlier.repeat(len(classes))).rename("versus"),
            classes.take(np.tile(np.arange(len(classes)), len(later))),
        ]
    )
    return pd.DataFrame({name: a.ravel() for name, a in columns.items()}, index)


def one_sided(ratings: Ratings, differences: pd.DataFrame) -> pd.DataFrame:
    """Return some `differences`; of two classes, which mirror each other, only one."""
    if len(ratings.classes) != 2:
        return differences
    first_is_positive = ratings.positive_class == ratings.classes[0]
    return differences.iloc[0 if first_is_positive else 1 :: 2]
