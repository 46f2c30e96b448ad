"""Checking what a figure is asked to show, and finding names for it."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.plots.style import short
from consensus.ratings import UNKNOWN, positions
from consensus.wording import listed


def place_of(name: object, among: Collection, kind: str) -> int:
    """Return where an item, rater or class is, by its name."""
    among = pd.Index(among)
    place = int(positions([name], among)[0])
    if place == UNKNOWN:
        raise InputError(f"There is no {kind} {name!r}. Choose from {listed(among)}.")
    return place


def by_chain(draws: Any, *more_axes: str) -> np.ndarray:
    """Return draws by (chain, draw, ...); those with no chain axis are one chain."""
    array = np.asarray(draws, float)
    if array.ndim == 1 + len(more_axes) and "chain" not in getattr(draws, "dims", ()):
        array = array[None]
    if array.ndim != 2 + len(more_axes) or not array.size:
        raise InputError(
            f"Give draws by ({', '.join(['chain', 'draw', *more_axes])}), not an array "
            f"of shape {np.shape(draws)}."
        )
    if not np.isfinite(array).all():
        raise InputError("Every draw must be a finite number.")
    return array


def names_of(values: Any, names: Collection | None) -> list:
    """Name the last axis: as the user did, else by its coordinates, else from 1."""
    count = np.shape(values)[-1]
    if names is None and hasattr(values, "dims"):
        names = values[values.dims[-1]].to_numpy()
    names = list(range(1, count + 1) if names is None else names)
    if len(names) != count:
        raise InputError(f"Give {count} names, not {len(names)}.")
    return names


def label_of(draws: Any, otherwise: str) -> str:
    """Describe a selection from an ArviZ variable, such as "accuracy: rater ann"."""
    if not hasattr(draws, "coords"):
        return otherwise
    fixed = [name for name, values in draws.coords.items() if not values.ndim]
    fixed.sort(key=lambda name: name in ("class", "rating"))  # after the rater or group
    chosen = [f"{name} {short(draws[name].item())}" for name in fixed]
    return ": ".join(filter(None, [str(draws.name or otherwise), ", ".join(chosen)]))
