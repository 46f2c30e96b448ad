"""The default fit's labels, probabilities and intervals on real data.

Each set is scored under a prior that was fitted without its family: give the file that
prior.py --left-out wrote. One run of the rating model is shared by the rows with and
without gold, since it sees none.
"""

import json
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import index, parser, ratings_and_truth, scores, show, skewed
from scipy.special import ndtri

import consensus
from consensus.engines.settings import Settings
from consensus.preparation.steps import Preparation
from consensus.ratings import UNKNOWN
from consensus.recalibration.prior import Prior
from consensus.recalibration.stage import SecondStage
from consensus.workflow.conclusion import conclude
from consensus.workflow.estimation import estimate

SETTINGS = Settings("gibbs", 1, dependence="estimate")
GOLD, REPEATS, BUSY = 100, 3, 50


def interval_scores(name, estimate, lower, upper, actual):
    return {
        f"{name} cover": np.mean((lower <= actual) & (actual <= upper)),
        f"{name} width": np.mean(upper - lower),
        f"{name} error": np.sqrt(np.mean((estimate - actual) ** 2)),
    }


def prediction_powered(ratings):
    """Return PPI++'s estimate and interval for each class, predicted by the votes."""
    votes = ratings.votes() / ratings.per_item()[:, None]
    known, rest = votes[ratings.is_gold], votes[~ratings.is_gold]
    truths = np.eye(votes.shape[1])[ratings.gold[ratings.is_gold]]
    covariance = ((truths - truths.mean(0)) * (known - known.mean(0))).mean(0)
    weight = covariance / ((1 + len(known) / len(rest)) * votes.var(0).clip(1e-9))
    weight = weight.clip(0)
    mean = truths.mean(0) + weight * (rest.mean(0) - known.mean(0))
    variance = (truths - weight * known).var(0, ddof=1) / len(known)
    margin = ndtri(0.95) * np.sqrt(variance + weight**2 * rest.var(0) / len(rest))
    return mean, mean - margin, mean + margin


def scored(fit, truth):
    """Score a fit against each item's class, or `UNKNOWN`."""
    ratings, known = fit.ratings, truth != UNKNOWN
    unseen = known & ~ratings.is_gold
    row = scores(fit.item_probabilities[unseen], truth[unseen])
    if known.mean() < 0.9:
        return row
    shares = np.bincount(truth[known], minlength=len(ratings.classes)) / known.sum()
    table = fit.prevalence[["mean", "lower", "upper"]].to_numpy()
    row |= interval_scores("prevalence", *table.T, shares)
    judged = known[ratings.item]
    hits = pd.Series(ratings.rating == truth[ratings.item])[judged]
    hits = hits.groupby(ratings.rater[judged]).agg(["mean", "size"])
    if len(busy := hits[hits["size"] >= BUSY]):
        table = fit.raters[["accuracy", "lower", "upper"]].to_numpy()[busy.index]
        row |= interval_scores("rater", *table.T, busy["mean"].to_numpy())
    if ratings.n_gold:
        row |= interval_scores("PPI++", *prediction_powered(ratings), shares)
    return row


def rows(table, known):
    """Yield the scores of one set in each way of fitting it."""
    ratings = consensus.read(table)
    items = ratings.items.astype(str)
    truth = ratings.classes.astype(str).get_indexer(known.reindex(items))
    bound = consensus.Pooled().bind(Preparation.applied_to(ratings)[1])
    found = estimate(bound, SETTINGS, 1, stage=SecondStage(ratings, bound))
    yield "no gold", scored(conclude(ratings, bound, found, SETTINGS), truth)
    own = found.estimates[bound.of_item][truth != UNKNOWN]
    yield "not recalibrated", scores(own, truth[truth != UNKNOWN])
    votes = (ratings.votes() + 0.5)[truth != UNKNOWN]
    votes /= votes.sum(1, keepdims=True)
    yield "votes plus a half", scores(votes, truth[truth != UNKNOWN])
    for repeat in range(REPEATS if len(known) >= 2.5 * GOLD else 0):
        is_gold = items.isin(known.sample(GOLD, random_state=repeat).index)
        told = replace(ratings, gold=np.where(is_gold, truth, UNKNOWN).astype(np.int32))
        yield f"{GOLD} gold", scored(conclude(told, bound, found, SETTINGS), truth)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("priors", type=Path, help="from prior.py --left-out")
    given = arguments.parse_args()
    priors, results = json.loads(given.priors.read_text()), []
    for name, about in index(given.datasets).iterrows():
        prior = Prior(**priors[about["family"]])
        data = ratings_and_truth(given.datasets / name)
        with patch("consensus.recalibration.prior.shipped", return_value=prior):
            found = list(rows(*data))
            if thinned := skewed(*data):
                found.append(("skewed, no gold", next(rows(*thinned))[1]))
        results += [
            {"fit": f, "kind": about["kind"], "set": name} | r for f, r in found
        ]
    by_set = pd.DataFrame(results).groupby(["fit", "kind", "set"], sort=False).mean()
    show(by_set.loc["no gold"].dropna(axis=1, how="all"))
    show(by_set.groupby(["fit", "kind"]).mean())
    show(by_set.groupby("fit").mean())


if __name__ == "__main__":
    main()
