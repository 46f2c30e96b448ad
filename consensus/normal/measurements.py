"""Numeric ratings, summarised as the Stan program wants them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import lsqr

from consensus.errors import InputError

FEWEST_SPARE = 5  # ratings beyond one a parameter, to estimate the noise from


@dataclass(frozen=True, eq=False)
class Measurements:
    """Numeric ratings as gaps from an anchor: the item's gold value, or a guess at it.

    Sums of squared gaps keep their precision, however far from zero the ratings lie.
    """

    items: pd.DataFrame  # ratings, plain_mean, gold, anchor
    raters: pd.DataFrame  # ratings, mean_gap, squares
    count: sparse.csr_array  # items by raters
    total_gap: sparse.csr_array  # with the same entries
    centre: float
    scale: float
    unit: float  # a rough estimate of the noise
    gold_gap: float  # how far the ratings of gold items lie above their values

    @classmethod
    def of(cls, table: pd.DataFrame, gold: pd.Series) -> "Measurements":
        """Summarise a long table of ratings."""
        if table["rating"].nunique() < 2:
            raise InputError(
                "The ratings are all the same, so there is nothing to fit."
            )
        by_item = table.groupby("item", sort=False)["rating"]
        items = by_item.agg(ratings="size", plain_mean="mean")
        if gold.empty and len(items) == len(table):
            raise InputError(
                "Each item has one rating, so noise cannot be told from truth. Rate "
                "some items twice, or give gold values."
            )
        known = gold.reindex(items.index).astype(float)
        gold_gap = 0.0 if gold.empty else (items["plain_mean"] - known).mean()
        items["gold"] = known.notna()
        items["anchor"] = known.fillna(items["plain_mean"] - gold_gap)
        item = by_item.ngroup().to_numpy()
        gap = table["rating"] - items["anchor"].to_numpy()[item]

        by_rater = gap.groupby(table["rater"], sort=False)
        rater = by_rater.ngroup().to_numpy()
        raters = by_rater.agg(ratings="size", mean_gap="mean")
        raters["squares"] = by_rater.var(ddof=0) * raters["ratings"]

        scale = float(table["rating"].std())
        noise = _rough_noise(gap.to_numpy() - gold_gap, item, rater, items["gold"])
        return cls(
            items,
            raters,
            sparse.csr_array((np.ones(len(table)), (item, rater))),
            sparse.csr_array((gap, (item, rater))),
            float(items["anchor"].mean()),
            scale,
            max(noise, 1e-9 * scale),
            gold_gap,
        )

    def for_stan(self, shift_sd: float | None) -> dict[str, Any]:
        """Return the data of ``stan/normal.stan``."""
        items, raters, unit = self.items, self.raters, self.unit
        gold = items["gold"].to_numpy()
        if shift_sd is None:
            shift_sd = np.hypot(self.scale, self.gold_gap) if gold.any() else 0
        count, total_gap = self.count[~gold], self.total_gap[~gold]
        anchor = (items["anchor"].to_numpy() - self.centre) / unit
        return {
            "J": len(raters),
            "ratings": raters["ratings"].to_numpy(),
            "mean_gap": raters["mean_gap"].to_numpy() / unit,
            "squares": raters["squares"].to_numpy() / unit**2,
            "I": len(items),
            "U": count.shape[0],
            "anchor": anchor[np.argsort(gold, kind="stable")],
            "E": count.nnz,
            "count": count.data,
            "total_gap": total_gap.data / unit,
            "rater": count.indices + 1,
            "first": count.indptr + 1,
            "scale": self.scale / unit,
            "gold_gap": self.gold_gap / unit,
            "shift_sd": shift_sd / unit,
        }


def _rough_noise(
    gap: np.ndarray, item: np.ndarray, rater: np.ndarray, gold: pd.Series
) -> float:
    """Return the sd of what least squares leaves; if it leaves little, of the gaps."""
    ones, rows = np.ones(len(gap)), np.arange(len(gap))
    by_item, by_rater = (sparse.csr_array((ones, (rows, c))) for c in (item, rater))
    design = sparse.hstack([by_item[:, ~gold.to_numpy()], by_rater])
    spare = len(gap) - design.shape[1]
    if spare < FEWEST_SPARE:
        return float(np.sqrt(gap @ gap / (len(gap) - (~gold).sum())))
    return float(lsqr(design, gap)[3] / np.sqrt(spare))
