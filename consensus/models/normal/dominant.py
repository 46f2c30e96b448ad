"""Drawing the noise of a rater who has much of the say on their items.

The impressions lie close to such a rater's ratings, so given those the noise can hardly
move. Here they are integrated out, which costs several passes over the ratings.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from consensus.models.normal.density import (
    JITTER,
    NOISE_SHAPE,
    Impressions,
    Prior,
    State,
)
from consensus.models.normal.rows import Rows
from consensus.models.normal.steps import FEW, slice_step
from consensus.numerics.elementary import exp, log
from consensus.numerics.kernels import inner

DOMINANT = 2 / 3  # of all else that is known of a rater's impressions


class Columns(NamedTuple):
    """The ratings by rater. Rater j has those from `first[j]` to the next's.

    Attributes
    ----------
    first, row, rating : ndarray
    rivals : ndarray
        By rater, the mean number of other ratings of their items. It is infinite for
        those who need no such draw, having few ratings, or who rate an item twice.
    """

    first: np.ndarray
    row: np.ndarray
    rating: np.ndarray
    rivals: np.ndarray

    @classmethod
    def of(cls, rows: Rows) -> "Columns":
        """Rearrange the rows."""
        table = sparse.csr_array((rows.rating, rows.rater, rows.first)).tocsc()
        others = (rows.count * (np.diff(rows.first) - 1))[table.indices]
        rivals = np.add.reduceat(others, table.indptr[:-1]) / rows.workload
        is_suited = (rows.workload > FEW) & table.has_canonical_format
        first, row = table.indptr.astype(np.uint32), table.indices.astype(np.uint32)
        return cls(first, row, table.data, np.where(is_suited, rivals, np.inf))


@inner
def draw_dominant_noises(
    rows: Rows,
    columns: Columns,
    state: State,
    prior: Prior,
    seen: Impressions,
    rng: Generator,
) -> None:
    """Draw them one by one, and keep `seen` true to the state."""
    typical, firmness = state.typical_noise[0] ** 2, 1 / state.spread[0] ** 2
    for j in range(len(state.noise)):
        lean, loading, variance = state.lean[j], state.loading[j], state.noise[j] ** 2
        # Whoever is chosen must stay below this, or the step could not be reversed.
        most = loading**2 / (DOMINANT * (firmness + columns.rivals[j] / typical))
        if not variance < most:
            continue
        first, weight = columns.first[j], loading / variance
        table = np.empty((3, columns.first[j + 1] - first))
        for n in range(table.shape[1]):  # each rating, as the others would predict it
            r = columns.row[first + n]
            rating = columns.rating[first + n] - rows.one[r] * lean
            gain = loading / (seen.precision[r] - weight * loading)
            table[0, n] = rating - gain * (seen.pull[r] - weight * rating)
            table[1, n], table[2, n] = gain * loading, rows.count[r]
        jitter = rows.workload[j] * JITTER * prior.noise**2
        given = variance, most, typical, jitter, table
        state.noise[j] *= exp(slice_step(rng, _density, given))
        change = loading / state.noise[j] ** 2 - weight
        for n in range(first, columns.first[j + 1]):
            r = columns.row[n]
            seen.precision[r] += change * loading
            seen.pull[r] += change * (columns.rating[n] - rows.one[r] * lean)


@inner
def _density(step: float, given: tuple) -> float:
    variance, most, typical, jitter, table = given
    variance *= exp(2 * step)
    if variance >= most:
        return -np.inf
    total = jitter / variance
    for n in range(table.shape[1]):
        whole = variance + table[1, n]
        total += table[2, n] * log(whole) + table[0, n] ** 2 / whole
    return 2 * NOISE_SHAPE * (step - log(variance + typical)) - total / 2
