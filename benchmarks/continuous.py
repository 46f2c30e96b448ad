"""Score `consensus.fit_normal` beside the plain mean, on the emotion data set.

Give the folder that holds emotion/ratings.csv and emotion/truth.csv. The second
experiment reveals the truth of a random tenth of the items, and scores the others.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

import consensus

GOLD_SHARE = 0.1


def errors(estimate: pd.Series, truth: pd.Series) -> dict[str, float]:
    gap = estimate[truth.index] - truth
    return {
        "RMSE": np.sqrt((gap**2).mean()),
        "MAE": gap.abs().mean(),
        "correlation": estimate.corr(truth),
    }


def experiment(ratings: Path, truth: pd.Series, gold: pd.Series | None, seed: int):
    start = time.perf_counter()
    fit = consensus.fit_normal(ratings, gold=gold, seed=seed)
    items = fit.items
    print(f"{time.perf_counter() - start:.1f} s. {fit.diagnostics}")

    estimates = {"plain mean": items["plain_mean"], "fit_normal": items["mean"]}
    if gold is not None:
        truth = truth.drop(gold.index)
        shift = (items["plain_mean"] - gold).mean()
        estimates["plain mean, shifted to gold"] = items["plain_mean"] - shift
    table = pd.DataFrame({name: errors(e, truth) for name, e in estimates.items()}).T
    scored = items.loc[truth.index]
    covered = truth.between(scored["lower"], scored["upper"]).mean()
    print(f"{table.round(3)}\nThe 90% intervals hold {covered:.0%} of the truths.\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    folder = args.datasets / "emotion"
    truth = pd.read_csv(folder / "truth.csv", index_col="item")["truth"]

    print(f"No gold; {len(truth)} items scored")
    experiment(folder / "ratings.csv", truth, None, args.seed)
    gold = truth.sample(frac=GOLD_SHARE, random_state=args.seed)
    print(f"{len(gold)} gold items; the other {len(truth) - len(gold)} scored")
    experiment(folder / "ratings.csv", truth, gold, args.seed)


if __name__ == "__main__":
    main()
