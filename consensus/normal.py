"""`fit_normal`: true values, and raters' bias and noise, from numeric ratings."""

import logging
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import lsqr

from consensus import toolchain
from consensus.diagnostics import convergence, sampler
from consensus.diagnostics.verdict import Diagnostics
from consensus.engines import stan
from consensus.errors import FitWarning, InputError
from consensus.kernels import generator
from consensus.readers import read_numeric
from consensus.settings import cores_to_use, seed_or_new, whole_number

if TYPE_CHECKING:
    from xarray import DataTree

log = logging.getLogger(__name__)

POPULATION = ("truth_mean", "truth_sd", "shift", "bias_sd")
BY_RATER = ("bias", "noise")
MONITORED_RATERS = 10
FEWEST_SPARE = 5  # ratings beyond one a parameter, to estimate the noise from
BLOCK = 500  # items whose draws are held at once
REMEDY = "Ask for a longer warm-up, or add ratings or gold values."


def fit_normal(
    ratings: Any,
    *,
    shift_sd: float | None = None,
    chains: int = 4,
    warmup: int = 500,
    draws: int = 1000,
    cores: int | None = None,
    seed: int | None = None,
    interval: float = 0.9,
    **reading: Any,
) -> "NormalFit":
    """Fit rating = item's truth + rater's bias + rater's noise, by HMC.

    The priors take their scale from the ratings, so any unit will do.

    Parameters
    ----------
    ratings : path, DataFrame or 2-D array
        Numbers, in any layout that `consensus.read` takes. Some may be missing.
    shift_sd : float, optional
        The prior standard deviation of the raters' mean bias, in the ratings' units.
        Ratings alone cannot tell that shift from one of every truth. By default it is
        0, which centres the biases; with gold values it is wide, and they decide.
    chains, warmup, draws : int, default 4, 500 and 1,000
        How many chains, and their iterations.
    cores : int, optional
        How many chains run at once; by default one a core. Results don't depend on it.
    seed : int, optional
        By default one is drawn, and recorded in `NormalFit.seed`.
    interval : float, default 0.9
        The probability of the equal-tailed intervals.
    **reading
        Options of `consensus.read`, such as `gold`: known true values, by item.

    Returns
    -------
    NormalFit

    Raises
    ------
    InputError
        If the ratings or an option cannot be used.

    Warns
    -----
    FitWarning
        If the checks fail; `NormalFit.diagnostics` says why.
    """
    if not (
        shift_sd is None or (isinstance(shift_sd, Real) and 0 <= shift_sd < np.inf)
    ):
        raise InputError(f"shift_sd must be a number, 0 or more, not {shift_sd!r}.")
    if not (isinstance(interval, Real) and 0 < interval < 1):
        raise InputError("interval must be between 0 and 1, such as 0.9.")
    seed, starts = seed_or_new(seed), [None] * whole_number("chains", chains, 1)
    options: dict[str, Any] = {
        "warmup": whole_number("warmup", warmup, 0),
        "draws": whole_number("draws", draws, 4),
        "cores": cores_to_use(cores),
    }
    data = Measurements.of(*read_numeric(ratings, **reading))
    log.info("Fitting the normal model by hmc, seed %d.", seed)
    finished = stan.sample(
        toolchain.program("normal"),
        data.for_stan(shift_sd),
        starts,
        rng=generator(seed),
        adapt_delta=0.9,
        sig_figs=15,  # a bias can be many times the noise
        **options,
    )

    variables, records = zip(*finished, strict=True)
    posterior = {
        name: data.unit * np.stack([chain[name] for chain in variables])
        for name in POPULATION + BY_RATER
    }
    posterior["truth_mean"] += data.centre
    statistics = {name: np.stack([r[name] for r in records]) for name in records[0]}
    checks = _check(data, list(variables), list(records))
    if not checks.ok:
        warnings.warn(
            f"The checks failed. {checks.problems[0]}", FitWarning, stacklevel=2
        )
    return NormalFit(data, posterior, statistics, checks, seed, float(interval))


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


@dataclass(frozen=True, eq=False, repr=False)
class NormalFit:
    """True values, raters and checks. It prints as a short summary.

    Attributes
    ----------
    diagnostics : Diagnostics
        Whether the computation can be trusted.
    seed : int
    interval : float
        The probability between ``lower`` and ``upper``.
    """

    _data: Measurements
    _posterior: dict[str, np.ndarray]  # by (chain, draw, ...)
    _statistics: dict[str, np.ndarray]
    diagnostics: Diagnostics
    seed: int
    interval: float

    @cached_property
    def items(self) -> pd.DataFrame:
        """Each item's true value: ``mean``, ``sd``, ``lower`` and ``upper``.

        Beside them are the ``plain_mean`` and number of its ``ratings`` and, if any
        value is known, ``gold``.
        """
        blocks = [
            self._summary(draws).assign(mean=expected)
            for expected, draws in self._truths()
        ]
        items = self._data.items
        beside = ["plain_mean", "ratings"] + ["gold"] * bool(items["gold"].any())
        return pd.concat(blocks).set_axis(items.index).join(items[beside])

    @cached_property
    def raters(self) -> pd.DataFrame:
        """By rater: ``ratings``, ``bias`` and ``noise``, a standard deviation.

        Both have their own ``_sd``, ``_lower`` and ``_upper``.
        """
        parts = [
            self._summary(self._draws(name))
            .add_prefix(f"{name}_")
            .rename(columns={f"{name}_mean": name})
            .set_axis(self._data.raters.index)
            for name in BY_RATER
        ]
        return pd.concat([self._data.raters["ratings"], *parts], axis=1)

    @cached_property
    def population(self) -> pd.DataFrame:
        """The truths' mean and sd, and the biases' mean (``shift``) and sd."""
        draws = np.vstack([self._draws(name) for name in POPULATION])
        return self._summary(draws).set_axis(pd.Index(POPULATION, name="parameter"))

    def to_arviz(self) -> "DataTree":
        """Return the draws as ArviZ holds them, with the user's names as coordinates.

        ``posterior`` has ``truth``, ``bias``, ``noise`` and the rows of `population`.
        """
        from arviz_base import from_dict  # slow to load

        truth = np.vstack([draws for _, draws in self._truths()]).T
        truth = truth.reshape(*self._posterior["shift"].shape, -1)
        diverging = self._statistics["diverging"].astype(bool)
        return from_dict(
            {
                "posterior": {"truth": truth, **self._posterior},
                "sample_stats": self._statistics | {"diverging": diverging},
            },
            coords={
                "item": self._data.items.index.to_numpy(),
                "rater": self._data.raters.index.to_numpy(),
            },
            dims={"truth": ["item"], "bias": ["rater"], "noise": ["rater"]},
        )

    def __repr__(self) -> str:
        items, raters = self._data.items, self.raters
        gold = f" ({items['gold'].sum():,} gold)" if items["gold"].any() else ""
        heading = (
            f"{raters['ratings'].sum():,} ratings of {len(items):,} items{gold} by "
            f"{len(raters):,} raters\nNormal model by HMC, seed {self.seed}; "
            f"{self.interval:.0%} intervals"
        )
        raters = raters.drop(columns=["bias_sd", "noise_sd"]).sort_values("noise")
        tables = [
            table.to_string(float_format="{:.4g}".format, max_rows=10)
            for table in (self.population, raters)
        ]
        return "\n\n".join([heading, *tables, repr(self.diagnostics)])

    def _draws(self, name: str) -> np.ndarray:
        """Return a variable by (entry, draw), with the chains pooled."""
        return self._posterior[name].reshape(self._posterior["shift"].size, -1).T

    def _summary(self, draws: np.ndarray) -> pd.DataFrame:
        tails = np.array([1 - self.interval, 1 + self.interval]) / 2
        lower, upper = np.quantile(draws, tails, axis=1)
        return pd.DataFrame(
            {"mean": draws.mean(1), "sd": draws.std(1), "lower": lower, "upper": upper}
        )

    def _truths(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield truths' means and draws by blocks. Given the rest, they're normal."""
        data, rng = self._data, generator(self.seed)
        weight, prior = self._draws("noise") ** -2, self._draws("truth_sd") ** -2
        weighted_bias = weight * self._draws("bias")
        for start in range(0, len(data.items), BLOCK):
            rows = slice(start, start + BLOCK)
            anchor = data.items[["anchor"]].to_numpy()[rows]
            unknown = ~data.items[["gold"]].to_numpy()[rows]
            variance = unknown / (prior + data.count[rows] @ weight)
            gap = variance * (
                prior * (self._draws("truth_mean") - anchor)
                + data.total_gap[rows] @ weight
                - data.count[rows] @ weighted_bias
            )
            draws = anchor + rng.normal(gap, np.sqrt(variance))
            yield anchor[:, 0] + gap.mean(1), draws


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


def _check(
    data: Measurements, variables: list[stan.Draws], records: list[stan.Draws]
) -> Diagnostics:
    """Check the chains, monitoring the population and the busiest raters."""

    def traces(chains: list[stan.Draws], name: str) -> np.ndarray:
        draws = np.stack([chain[name] for chain in chains])
        return np.atleast_3d(draws).transpose(2, 0, 1)

    population = [traces(variables, name) for name in POPULATION]
    by_rater = [traces(variables, name) for name in BY_RATER]
    busiest = data.raters["ratings"].to_numpy().argsort()[-MONITORED_RATERS:]
    monitored = [*population, *(t[busiest] for t in by_rater), traces(records, "lp")]
    return sampler.check_draws(
        "hmc",
        convergence.split_rhat(np.concatenate(population + by_rater)),
        np.concatenate(monitored),
        records,
        hmc_advice=REMEDY,
    )
