"""Score `consensus.fit_normal` beside the plain mean, and time it on large designs.

Give the folder that holds index.csv, and a folder for each data set with ratings.csv
and truth.csv. Each numeric set is fitted with no gold, and with a random tenth of its
truths as gold; the other items are scored.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import consensus

GOLD_SHARE = 0.1
# Items, raters, and ratings of each item.
DESIGNS = {
    "a million simulated, 5 raters": (200_000, 5, 5),
    "a million simulated, 2,000 raters": (200_000, 2000, 5),
    "200,000 simulated, 100,000 raters": (40_000, 100_000, 5),
    "20 simulated items, 5,000 raters": (20, 5000, 5000),
}


def scores(ratings, truth: pd.Series, gold: pd.Series | None, seed: int) -> dict:
    start = time.process_time()
    fit = consensus.fit_normal(ratings, gold=gold, seed=seed, cores=1)
    items, seconds = fit.items, time.process_time() - start
    truth = truth if gold is None else truth.drop(gold.index)
    items = items.loc[truth.index]
    ours, plain = (
        np.sqrt(((items[name] - truth) ** 2).mean()) for name in ("mean", "plain_mean")
    )
    return {
        "RMSE": ours,
        "plain mean's": plain,
        "ratio": ours / plain,
        "cover": truth.between(items["lower"], items["upper"]).mean(),
        "CPU s": seconds,
        "checks": fit.diagnostics.ok,
    }


def simulated(
    items: int, raters: int, each: int, seed: int
) -> tuple[pd.DataFrame, pd.Series]:
    rng = np.random.default_rng(seed)
    truth, item = rng.normal(size=items), np.arange(items).repeat(each)
    rater = rng.integers(raters, size=len(item))
    if raters == each:
        rater = np.resize(np.arange(raters), len(item))
    bias, tilt, log_noise = rng.normal(0, [0.4, 0.15, 0.3], (raters, 3)).T
    bias, scale = bias - bias.mean(), 1 + tilt - tilt.mean()
    seen = rng.normal(truth, 0.3)[item]
    rating = rng.normal(
        bias[rater] + scale[rater] * seen, np.exp(log_noise[rater] - 0.5)
    )
    table = pd.DataFrame({"item": item, "rater": rater, "rating": rating})
    return table, pd.Series(truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    consensus.fit_normal([[1, 2], [3, 5]], seed=1)  # loads the kernels

    rows, index = {}, pd.read_csv(args.datasets / "index.csv")
    for name in index.query("kind == 'numeric'")["name"]:
        folder = args.datasets / name
        truth = pd.read_csv(folder / "truth.csv", index_col="item")["truth"]
        gold = truth.sample(frac=GOLD_SHARE, random_state=args.seed)
        for title, known in {name: None, f"{name}, with gold": gold}.items():
            rows[title] = scores(folder / "ratings.csv", truth, known, args.seed)
    for title, design in DESIGNS.items():
        rows[title] = scores(*simulated(*design, args.seed), None, args.seed)
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
