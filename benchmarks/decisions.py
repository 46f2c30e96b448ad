"""Flags, plans and updates, held to what real data sets go on to show."""

import numpy as np
import pandas as pd
from common import parser, ratings_and_truth, show, timed

import consensus

# The flags' constants were chosen on the first three.
CROWDS = ["dog", "product", "rte", "face", "web", "zencrowd", "bird", "hitspam"]
CROWDS += ["medrel_cause", "labelme", "polarity_amt", "weather_amt"]
# Each set, and how many ratings of an item are left when it is cut down.
CUT = {"dog": 3, "rte": 3, "face": 3, "web": 2, "product": 1, "polarity_amt": 3}
CUT |= {"zencrowd": 2, "medrel_treat": 3, "css_emotion": 3, "css_humor": 3}
CUT |= {"css_stance": 3, "chexpert_models": 3, "mmlu_pro": 3}
PLANTED, GOLD, ADDED = 100, 100, 2


def with_spammers(ratings: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Add raters who give the commonest answer or the rarest: always, mostly or not."""
    rng, answers = np.random.default_rng(seed), ratings["rating"].value_counts().index
    parts = [ratings]
    for habit in answers[[0, -1]]:
        for share in (1, 0.85, 0):
            items = rng.choice(ratings["item"].unique(), PLANTED, replace=False)
            given = np.where(
                rng.random(PLANTED) < share, habit, rng.choice(answers, PLANTED)
            )
            name = f"planted {habit} {share}"
            parts.append(pd.DataFrame({"item": items, "rater": name, "rating": given}))
    return pd.concat(parts)


def flags(ratings: pd.DataFrame, truth: pd.Series, seeds: range) -> dict:
    known = ratings[ratings["item"].isin(truth.index)]
    right = (known["rating"] == truth[known["item"]].to_numpy()).groupby(known["rater"])
    good = right.mean().loc[lambda accuracy: accuracy > 0.75].index
    fits = (consensus.fit(with_spammers(ratings, seed), seed=1) for seed in seeds)
    flagged = pd.concat([fit.raters["flag"] != "" for fit in fits], axis=1)
    planted = flagged[flagged.index.str.startswith("planted")]
    return {
        "planted": planted.size,
        "caught": planted.sum().sum(),
        "over 75% right": len(good),
        "of those, flagged": flagged.loc[good].sum().mean(),
    }


def outcome(fit: consensus.Fit, truth: pd.Series) -> dict:
    labels = fit.labels[~fit.ratings.is_gold]
    known = labels[labels.index.isin(truth.index)]
    return {
        "claimed": labels["probability"].mean(),
        "right": (known["label"].astype(str) == truth[known.index]).mean(),
        "width": (fit.prevalence["upper"] - fit.prevalence["lower"]).mean(),
    }


def plans(ratings: pd.DataFrame, truth: pd.Series, kept: int) -> pd.DataFrame:
    """Plan from no gold and from some; then restore the gold or the ratings."""
    ratings, truth = (t.sample(frac=1, random_state=2) for t in (ratings, truth))
    place = ratings.groupby("item").cumcount()
    steps = [(0, 0), (GOLD, 0), (0, ADDED), (GOLD, ADDED), (2 * GOLD, 0)]
    fits = {
        (gold, more): consensus.fit(
            ratings[place < kept + more], gold=truth[:gold] if gold else None, seed=1
        )
        for gold, more in steps
    }
    rows = {}
    for start in (0, GOLD):
        before = outcome(fits[start, 0], truth)
        for gold, more in [(GOLD, 0), (0, ADDED)]:
            planned = fits[start, 0].plan([gold], [more]).iloc[0]
            came = outcome(fits[start + gold, more], truth)
            gain = planned["accuracy"] - before["claimed"]
            rows[start, gold, more] = {
                "width ratio": planned["prevalence_width"] / came["width"],
                "off the claim": 100 * (planned["accuracy"] - came["claimed"]),
                "off the truth": 100 * (planned["accuracy"] - came["right"]),
                "gain off": 100 * (gain - came["right"] + before["right"]),
            }
    return pd.DataFrame(rows).T.rename_axis(["gold at first", "gold", "ratings"])


def update(ratings: pd.DataFrame) -> dict:
    """Add the last fifth of the ratings, and fit them all afresh, six times."""
    ratings, first = ratings.sample(frac=1, random_state=1), len(ratings) * 4 // 5
    old = consensus.fit(ratings[:first], seed=1)
    whole = [timed(consensus.fit, ratings, seed=seed) for seed in range(2, 8)]
    updated = [timed(old.update, ratings[first:], seed=seed) for seed in range(8, 14)]

    def gap(runs: list, others: list) -> float:
        pairs = zip(runs, others, strict=True)
        gaps = [a.result.probabilities - b.result.probabilities for a, b in pairs]
        return np.abs(gaps).mean()

    return {
        "time over a fit's": sum(r.cpu for r in updated) / sum(r.cpu for r in whole),
        "gap": gap(updated, whole),
        "gap between seeds": gap(whole, whole[1:] + whole[:1]),
    }


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=["flags", "plans", "updates"])
    args = options.parse_args()
    sets = {n: ratings_and_truth(args.datasets / n) for n in {*CROWDS, *CUT, "fact"}}
    if "flags" in args.parts:
        found = {name: flags(*sets[name], range(100, 104)) for name in CROWDS}
        show(pd.DataFrame(found).T)
    if "plans" in args.parts:
        table = pd.concat({name: plans(*sets[name], CUT[name]) for name in CUT})
        show(table, 2)
        errors = (table - [1, 0, 0, 0]).abs()
        show(errors.groupby(level=[1, 2, 3]).median(), 2)
        show((errors <= [0.3, 3, 3, 3]).groupby(level=[1, 2, 3]).sum())
    if "updates" in args.parts:
        names = ["dog", "rte", "product", "web", "css_humor", "mmlu_pro", "fact"]
        show(pd.DataFrame({name: update(sets[name][0]) for name in names}).T, 4)
