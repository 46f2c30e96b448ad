"""One item's ratings, alone and beside those that a fit would expect."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from consensus.errors import InputError
from consensus.models.base.variables import batches, count, select
from consensus.numerics.kernels import generator
from consensus.plots import marks, style
from consensus.plots.inputs import place_of
from consensus.ratings import UNKNOWN, Ratings
from consensus.results.result import Result

REPLICATES = 1000


def votes(
    ratings: Ratings,
    item: object,
    *,
    truth: object = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw a histogram of one item's ratings, with its true class if that is known.

    Parameters
    ----------
    ratings : Ratings
    item
        The item's name.
    truth : optional
        Its true class. By default its gold, if it has any.
    legend : bool, default True
    ax : Axes, optional
    """
    place = place_of(item, ratings.items, "item")
    known = int(ratings.gold[place])
    if truth is not None:
        known = place_of(truth, ratings.classes, "class")
    counts, title = _observed(ratings, place), f"Item {style.short(item)}"
    ax = style.axes(ax)
    ax.bar(range(len(counts)), counts, color=style.BLUE)
    if known != UNKNOWN and not ratings.answers_are_classes:
        title += f", truly {style.short(ratings.classes[known])}"
    elif known != UNKNOWN:
        line = ax.axvline(known, **style.TRUTH)
        if legend:
            style.legend(ax, [(line, "Truth")])
    return _framed(ax, ratings, counts.sum(), title)


def retrodiction(
    fit: Result,
    item: object,
    *,
    replicates: Any = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw an item's ratings over ribbons of what its raters might give next time.

    Parameters
    ----------
    fit : Fit
    item
        The item's name.
    replicates : array, optional
        Replicated ratings by (..., rater), as positions in `Ratings.categories`. By
        default each replicate draws a class from Pr(class | ratings), and then
        ratings from one posterior draw of the raters' confusion.
    legend : bool, default True
    ax : Axes, optional
    """
    ratings = fit.ratings
    place = place_of(item, ratings.items, "item")
    observed, categories = _observed(ratings, place), np.arange(len(ratings.categories))
    given = _replicate(fit, place) if replicates is None else np.asarray(replicates)
    if given.ndim < 2 or not np.isin(given, categories).all():
        raise InputError(
            f"Give replicates by (draw, rater), numbered from 0 to {categories[-1]}."
        )
    counts = (given[..., None] == categories).sum(-2).reshape(-1, len(categories))
    ax = style.axes(ax)
    entries = marks.ribbons(ax, counts)
    (dots,) = ax.plot(observed, "o", c=style.INK, mec="white", ms=8, clip_on=False)
    if legend:
        style.legend(ax, [(dots, "Observed"), *entries])
    most = max(observed.sum(), given.shape[-1])
    return _framed(ax, ratings, most, f"Item {style.short(item)}")


def _observed(ratings: Ratings, place: int) -> np.ndarray:
    own = ratings.rating[ratings.item == place]
    return np.bincount(own, minlength=len(ratings.categories))


def _replicate(fit: Result, place: int) -> np.ndarray:
    """Draw an item's ratings anew, with the class given each draw's own parameters."""
    model, rng = fit.bound_to_ratings, generator(fit.settings.seed)
    design = fit.ratings.take(np.array([place]))
    draws, patterns = fit.estimates.pooled(REPLICATES), model.merge(design)
    each = (select(draws, slice(n, n + 1)) for n in range(count(draws)))
    classes = np.array([model.score(one, patterns).estimates for one in each])
    draws["prevalence"] = np.broadcast_to(classes, draws["prevalence"].shape)
    rounds = range(-(-REPLICATES // count(draws)))
    made = [model.simulate(b, design, rng)[1] for _ in rounds for b in batches(draws)]
    return np.concatenate(made)


def _framed(ax: Axes, ratings: Ratings, most: int, title: str) -> Axes:
    style.name_ticks(ax.xaxis, ratings.categories)
    ax.set_ylim(0, 1.08 * max(most, 1))
    ax.locator_params(axis="y", integer=True)
    return style.caption(ax, title, "Rating", "Count")
