"""Designs with three annotators an item, and the loop that simulations follow."""

import numpy as np

from consensus.pyanno.util import MISSING_VALUE, PyannoValueError
from consensus.ratings import Ratings

LOOP_ANNOTATORS = 8
PANEL_SIZE = 3


def require_triplets(ratings: Ratings) -> Ratings:
    """Check that every item has three annotations, from any three annotators."""
    sizes = np.bincount(ratings.item, minlength=len(ratings.items))
    if (odd := np.flatnonzero(sizes != PANEL_SIZE)).size:
        raise PyannoValueError(
            f"Every item needs exactly {PANEL_SIZE} annotations, but row {odd[0]} has "
            f"{sizes[odd[0]]}. ModelBt takes any number."
        )
    return ratings


def loop_panels(nitems: int, nannotators: int) -> np.ndarray:
    """Return each item's annotators: g, g + 1 and g + 2 for the g-th run of items."""
    run = max(-(-nitems // nannotators), 1)
    first = np.arange(nitems) // run
    return (first[:, None] + np.arange(PANEL_SIZE)) % nannotators


def lay_out(triplets: np.ndarray, panels: np.ndarray, nannotators: int) -> np.ndarray:
    """Put each triplet in its panel's columns, and mark the rest as missing."""
    annotations = np.full((len(panels), nannotators), MISSING_VALUE)
    np.put_along_axis(annotations, panels, triplets, axis=1)
    return annotations
