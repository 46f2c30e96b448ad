"""`compare`: which model best predicts items that it has not seen."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from consensus.engines.settings import FIT_OPTIONS, seed_or_new
from consensus.errors import FitWarning, InputError
from consensus.models import resolve
from consensus.models.base.model import Model
from consensus.models.base.variables import count
from consensus.numerics.importance import leave_one_out
from consensus.ratings import Ratings
from consensus.readers import read
from consensus.workflow.fit import Fit
from consensus.workflow.fitting import fit

USUAL = ("pooled", "dawid-skene", "hierarchical", "class-conditional", "one-coin")
# Many items are scored with fewer draws, and then any with a high k with the most.
DRAWS = 1000, 4000  # the fewest and the most
LIKELIHOODS = 20_000_000  # items times draws, to aim for
HELD = 2**21  # of them at one time


def compare(
    *given: Any,
    models: Iterable[Model | str] | Mapping[str, Model | str] = USUAL,
    **options: Any,
) -> pd.DataFrame:
    """Rank models by leave-one-item-out cross-validation (PSIS-LOO).

    Parameters
    ----------
    *given
        Fits of the same ratings: several, a list, or a mapping from names. Or ratings,
        in any form that `consensus.read` takes, to which `models` are then fitted.
    models : list or mapping, optional
        By default every named model but "ordinal", "mace" and "random-effects",
        fitted by Gibbs sampling, which needs no Stan.
    **options
        Options of `consensus.fit`.

    Returns
    -------
    DataFrame
        By model, best first: ``elpd``, the log probability of each item's ratings
        given the others', summed, with its ``se``; ``elpd_diff`` from the best, with
        ``se_diff``; the effective number of parameters ``p_loo``; ``max_pareto_k``;
        ``bad_k``, the share of items whose estimate can't be trusted; and
        ``reliable``, if there are none and the fit passed its checks.

    Warns
    -----
    FitWarning
        If any model's figures are not reliable.
    """
    rows, pointwise, first = {}, {}, None
    for name, one in _fits(given, models, options):
        first = first or one.ratings
        if not _same(first, one.ratings):
            raise InputError(
                "The fits are of different ratings, so cannot be compared."
            )
        pointwise[name], rows[name] = _cross_validated(_comparable(name, one))
    if first is None or len(rows) < 2:
        raise InputError("Comparing needs two models or more.")
    weights = first.counts

    def total(values: np.ndarray) -> tuple[float, float]:
        """Sum over items, with the error from their spread."""
        mean = np.average(values, weights=weights)
        return weights @ values, np.sqrt(weights @ (values - mean) ** 2)

    best = max(pointwise.values(), key=lambda elpd: weights @ elpd)
    table = pd.DataFrame(
        [(*total(elpd), *total(elpd - best)) for elpd in pointwise.values()],
        pd.Index(list(rows), name="model"),
        ["elpd", "se", "elpd_diff", "se_diff"],
    ).join(pd.DataFrame.from_dict(rows, orient="index"))
    if not table["reliable"].all():
        warnings.warn(_caution(table), FitWarning, stacklevel=2)
    return table.sort_values("elpd", ascending=False)


def _fits(given: tuple, models: Any, options: dict) -> Iterable[tuple[str, Fit]]:
    """Yield named fits, making them one at a time, to spare memory."""
    source = given[0] if len(given) == 1 else given
    members = list(source.values()) if isinstance(source, Mapping) else source
    if isinstance(members, list | tuple) and all(isinstance(m, Fit) for m in members):
        yield from _named(source, lambda one: one.model.name).items()
        return
    if len(given) != 1 or isinstance(source, Fit):
        raise InputError("Give two fits or more, or one set of ratings.")
    fitting = {name: options.pop(name) for name in FIT_OPTIONS if name in options}
    fitting["seed"] = seed_or_new(fitting.get("seed"))
    if models is USUAL and fitting.get("method", "auto") == "auto":
        fitting["method"] = "gibbs"
    named = _named(models, lambda m: getattr(m, "name", m))
    chosen = {name: resolve(model) for name, model in named.items()}  # before any wait
    ratings = read(source, **options)
    for name, model in chosen.items():
        yield name, fit(ratings, model, **fitting)


def _named(things: Any, name_of: Any) -> dict[str, Any]:
    if isinstance(things, Mapping):
        return dict(things)
    named: dict[str, Any] = {}
    for number, thing in enumerate([things] if isinstance(things, str) else things, 1):
        name = name_of(thing)
        named[f"{name} ({number})" if name in named else name] = thing
    return named


def _comparable(name: str, one: Fit) -> Fit:
    """Return a fit whose rating model saw the ratings as the user gave them."""
    if one.posterior.sd is None:
        raise InputError(f"{name} is a point estimate; comparing needs posteriors.")
    has_more = one.ratings.n_gold or one.ratings.has_outside_evidence
    if one.preparation or (one.recalibration and has_more):
        same = {option: getattr(one.settings, option) for option in ("method", "seed")}
        return fit(one.ratings, one.model, **same)
    return one


def _cross_validated(one: Fit) -> tuple[np.ndarray, dict[str, Any]]:
    """Return each item's elpd, and the columns that need no other model."""
    model, counts = one.bound_to_ratings, one.ratings.counts
    wanted = np.arange(len(model.patterns.copies))
    found = np.empty((3, len(wanted)))
    first = int(np.clip(LIKELIHOODS // len(wanted), *DRAWS))
    for most in sorted({first, DRAWS[1]}):
        draws = one.posterior.pooled(most)
        # Each part lays out the draws anew, so it should be as large as they are.
        step = max(HELD, *(values.size for values in draws.values())) // count(draws)
        for start in range(0, len(wanted), step):
            part = wanted[start : start + step]
            scores = model.score(draws, model.patterns.take(part), pointwise=True)
            found[:, part] = leave_one_out(scores.log_likelihood)
        limit = min(1 - 1 / np.log10(count(draws)), 0.7)
        wanted = wanted[found[2, wanted] > limit]
    elpd, p_loo, pareto_k = found[:, model.of_item]
    bad = float(np.average(pareto_k > limit, weights=counts))
    return elpd, {
        "p_loo": counts @ p_loo,
        "max_pareto_k": pareto_k.max(),
        "bad_k": bad,
        "reliable": bad == 0 and one.diagnostics.ok,
    }


def _same(a: Ratings, b: Ratings) -> bool:
    parts = (
        "item",
        "rater",
        "rating",
        "gold",
        "group",
        "counts",
        "classes",
        "categories",
    )
    return all(np.array_equal(getattr(a, name), getattr(b, name)) for name in parts)


def _caution(table: pd.DataFrame) -> str:
    reasons = [
        f"{name}: Pareto k is too high for {100 * row.bad_k:.3g}% of items"
        if row.bad_k
        else f"{name}: its checks failed"
        for name, row in table[~table["reliable"]].iterrows()
    ]
    return (
        f"Some figures are not reliable ({'; '.join(reasons)}). A high k means that "
        "one item sways its raters' estimates, which flatters a flexible model: trust "
        "only large differences."
    )
