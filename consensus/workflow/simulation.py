"""`simulate`: ratings whose truth is known."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from consensus import models
from consensus.engines.settings import seed_or_new, whole_number
from consensus.errors import InputError
from consensus.models.base.latent_class import draw_ratings
from consensus.models.base.model import Model
from consensus.models.base.variables import select
from consensus.numerics.kernels import compiled, generator
from consensus.ratings import UNKNOWN, Ratings
from consensus.readers.labels import MOST_CONFUSION_ENTRIES
from consensus.readers.options import as_list

MOST_RATINGS = 100_000_000


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated ratings, with all that made them.

    Attributes
    ----------
    ratings : Ratings
    truth : Series
        Each item's class.
    prevalence : ndarray
        By class, or by (group, class) if there are groups.
    confusion : ndarray
        By (rater, class, rating).
    seed : int
    correlation : ndarray or None
        With random effects: by family, or by (family, class).
    """

    ratings: Ratings
    truth: pd.Series
    prevalence: np.ndarray
    confusion: np.ndarray
    seed: int
    correlation: np.ndarray | None = None

    def __repr__(self) -> str:
        return f"Simulation of {self.ratings!r}, seed {self.seed}"


def simulate(
    items: int | Ratings = 100,
    raters: int | Iterable = 5,
    classes: int | Iterable = 3,
    *,
    ratings_per_item: int | None = None,
    repeats: int = 1,
    other_ratings: Iterable = (),
    groups: int | Iterable = (),
    gold: int = 0,
    model: Model | str = "dawid-skene",
    prevalence: Any = None,
    confusion: Any = None,
    accuracy: Any = None,
    correlation: Any = None,
    seed: int | None = None,
) -> Simulation:
    """Draw true classes and ratings, from parameters that are given or from a prior.

    Parameters
    ----------
    items : int or Ratings, default 100
        How many items; or ratings whose design to copy: who rates what, with its
        classes and groups. The six arguments that follow are then not used.
    raters, classes : int or list, default 5 and 3
        How many, numbered from 1; or their names.
    ratings_per_item : int, optional
        How many raters, chosen at random, rate each item. By default all do.
    repeats : int, default 1
        How often each of them rates it.
    other_ratings : list, optional
        Possible ratings that are no class, such as "unsure".
    groups : int or list, optional
        Groups of equal size, each with its own prevalence.
    gold : int, default 0
        The classes of this many items, chosen at random, are marked as known.
    model : Model or str, default "dawid-skene"
        Whose prior gives the parameters that are not given.
    prevalence : array, optional
        By class, or by (group, class).
    confusion : array, optional
        By (class, rating) for all raters, or by (rater, class, rating).
    accuracy : float or array, optional
        In place of `confusion`: the chance of a right rating, for all raters or each.
    correlation : float or array, optional
        For a `RandomEffects` model: the latent correlation of all families, or of each.
    seed : int, optional

    Returns
    -------
    Simulation
    """
    seed = seed_or_new(seed)
    rng = generator(seed)
    if isinstance(items, Ratings):
        if items.n_ratings > MOST_RATINGS:
            raise InputError(f"The limit is {MOST_RATINGS:,} simulated ratings.")
        # Outside evidence was of the real truth, and says nothing of the one drawn.
        design = replace(items, covariates=None, predictions=None).expanded()
    else:
        names = [_names("raters", raters, 1), _names("classes", classes, 2)]
        names += [as_list(other_ratings), _names("groups", groups, 0)]
        _names("classes and other_ratings", names[1] + names[2], 2)
        design = _design(items, ratings_per_item, repeats, *names, rng=rng)
    if whole_number("gold", gold, 0) > design.n_items:
        raise InputError(
            f"{gold:,} gold items are more than the {design.n_items:,} items."
        )

    shape, model = design.shape, models.resolve(model)
    if accuracy is not None:
        if confusion is not None:
            raise InputError("Give accuracy or confusion, not both.")
        right = _array("accuracy", accuracy, shape[1:2]).reshape(-1, 1, 1)
        confusion = np.where(np.eye(*shape[2:]), right, (1 - right) / (shape[3] - 1))
    given = {}
    if prevalence is not None:
        given["prevalence"] = _simplexes("prevalence", prevalence, shape[::2])
    if confusion is not None:
        given["confusion"] = _simplexes("confusion or accuracy", confusion, shape[1:])
    has_effects = isinstance(model, models.RandomEffects)
    if correlation is not None and not has_effects:
        raise InputError('A correlation needs the model "random-effects".')
    if len(given) == 2 and not has_effects:
        point, draw = given, draw_ratings
    else:
        bound = model.bind(design)
        point, draw = bound.start("prior", rng) | given, bound.simulate
    if correlation is not None:
        point["correlation"] = _correlations(correlation, point["correlation"].shape)

    [truth], [rating] = draw(select(point, None), design, rng)
    known = np.full(len(truth), UNKNOWN, np.int32)
    chosen = rng.choice(len(truth), gold, replace=False)
    known[chosen] = truth[chosen]
    return Simulation(
        replace(design, rating=rating, gold=known, notes=()),
        pd.Series(design.classes.take(truth), design.items, name="truth"),
        point["prevalence"] if len(design.groups) else point["prevalence"][0],
        point["confusion"],
        seed,
        point.get("correlation"),
    )


def _design(
    items: int,
    each: int | None,
    repeats: int,
    raters: list,
    classes: list,
    others: list,
    groups: list,
    *,
    rng: Generator,
) -> Ratings:
    items, repeats = (
        whole_number("items", items, 1),
        whole_number("repeats", repeats, 1),
    )
    each = len(raters) if each is None else whole_number("ratings_per_item", each, 1)
    if each > len(raters):
        raise InputError(f"{each} ratings an item need more than {len(raters)} raters.")
    entries = len(raters) * len(classes) * len(classes + others)
    if items * each * repeats > MOST_RATINGS or entries > MOST_CONFUSION_ENTRIES:
        raise InputError(
            f"The limits are {MOST_RATINGS:,} ratings and {MOST_CONFUSION_ENTRIES:,} "
            "confusion entries. Ask for fewer items, raters or classes."
        )
    return Ratings.from_codes(
        np.arange(items).repeat(each * repeats),
        _panels(items, len(raters), each, rng).repeat(repeats),
        np.zeros(items * each * repeats, np.int32),
        items=pd.RangeIndex(1, items + 1),
        raters=raters,
        classes=classes,
        categories=classes + others,
        group=np.arange(items) * len(groups) // items,
        groups=groups,
    )


@compiled
def _panels(items: int, raters: int, each: int, rng: Generator) -> np.ndarray:
    """Choose distinct raters for each item, by shuffling the front of one list."""
    order, panels = np.arange(raters), np.empty((items, each), np.int32)
    for item in range(items):
        for seat in range(each if each < raters else 0):
            other = seat + int(rng.random() * (raters - seat))
            order[seat], order[other] = order[other], order[seat]
        panels[item] = order[:each]
    return panels


def _names(what: str, given: Any, least: int) -> list:
    if isinstance(given, Number):
        if (count := whole_number(what, given, least)) > MOST_CONFUSION_ENTRIES:
            raise InputError(f"{count:,} {what} are too many to simulate.")
        return list(range(1, count + 1))
    names = as_list(given)
    if len(set(map(str, names))) < max(len(names), least):
        raise InputError(f"{what} must be {least} or more names, all different.")
    return names


def _array(name: str, given: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        return np.broadcast_to(np.array(given, float), shape).copy()
    except (TypeError, ValueError):
        raise InputError(
            f"The {name} must be numbers that fit the shape {shape}."
        ) from None


def _correlations(given: Any, shape: tuple[int, ...]) -> np.ndarray:
    values = _array("correlation", given, shape)
    if not ((values >= 0) & (values < 1)).all():
        raise InputError("A correlation must be 0 or more, and below 1.")
    return values


def _simplexes(name: str, given: Any, shape: tuple[int, ...]) -> np.ndarray:
    rows = _array(name, given, shape)
    if not ((rows >= 0).all() and np.allclose(rows.sum(-1), 1, atol=1e-3)):
        raise InputError(f"The {name} must be probabilities, in rows that sum to 1.")
    return rows / rows.sum(-1, keepdims=True)
