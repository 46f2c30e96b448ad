"""What is kept of a chain as its draws stream by, whichever sampler makes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from consensus.models.base.model import BoundModel
from consensus.models.base.variables import Draws, Point, runs
from consensus.numerics.kernels import compiled

KEPT_BYTES = 128 * 2**20  # of draws, over all chains; beyond it they are thinned
HUGE = 500_000  # entries, whose chains are short and whose sums need no more digits


class Chain:
    """Running records of a chain. Its draws arrive as flat vectors.

    Attributes
    ----------
    draws : int
        How many it has made after warm-up.
    end : Point or None
        Its last draw; before the first, its start.
    trace : ndarray
        Every draw of the monitored entries, and last of the log density.
    kept : ndarray
        One draw in `thin`, whole.
    statistics : dict of ndarray
        The sampler's record of each draw.
    """

    def __init__(self, model: BoundModel, start: Point | None, chains: int) -> None:
        self.model, self.end, self.draws, self.thin = model, start, 0, 1
        size, spans = model.layout.size, model.layout.spans
        self._monitored = np.concatenate(
            [spans[name].start + places for name, places in model.monitored.items()]
        )
        self.trace = np.empty((0, len(self._monitored) + 1))
        self.kept: np.ndarray = np.empty((0, size), model.precision)
        self.statistics: dict[str, np.ndarray] = {}
        self._most_kept = max(KEPT_BYTES // (self.kept.itemsize * size * chains), 1)
        # Sums and sums of squares, for each half and any draw between them. They are
        # of distances from the first draw, which keeps a small variance precise.
        kind = float if size < HUGE else model.precision
        self._sums: np.ndarray = np.zeros((3, 2, size), kind)
        self._origin: np.ndarray = np.empty(size, kind)
        self._estimates: np.ndarray | None = None
        self._averaged = 0  # draws, in those estimates

    def reserve(self, draws: int) -> None:
        """Make room for so many draws in all. Those so far join the first half."""
        assert draws >= 2 * self.draws
        if self.draws:
            total = self._sums.sum(0)
            self._sums = np.zeros(self._sums.shape, total.dtype)
            self._sums[0] = total
        step = -(-draws // (self._most_kept * self.thin))
        self.thin *= step
        self.trace = _lengthened(self.trace, draws)
        self.kept = _lengthened(self.kept[::step], -(-draws // self.thin))

    def record(
        self, vectors: np.ndarray, log_density: np.ndarray, is_complete: bool = False
    ) -> None:
        """Add some draws, whose derived variables are filled in first if need be."""
        if not is_complete:
            self.model.complete(self.model.layout.split(vectors))
        if not self.draws:
            self._origin[:] = vectors[0]
        rows = slice(self.draws, self.draws + len(vectors))
        self.trace[rows, :-1] = vectors[:, self._monitored]
        self.trace[rows, -1] = log_density
        tallies = self._origin, self._sums, self.kept, self.thin
        _tally(vectors, self.draws, len(self.trace), *tallies)
        self.draws += len(vectors)

    def rest(
        self, vector: np.ndarray, estimates: np.ndarray, statistics: Draws
    ) -> None:
        """End a stretch: its last draw, summed item estimates, and sampler's record."""
        self.end = self.model.layout.split(vector)
        if self._estimates is not None:
            self._estimates *= self._averaged
            estimates += self._estimates
        estimates /= self.draws
        self._averaged = self.draws
        self._estimates = estimates.astype(self.model.precision, copy=False)
        self.statistics = {
            name: np.concatenate([self.statistics.get(name, []), values])
            for name, values in statistics.items()
        }

    @property
    def estimates(self) -> np.ndarray:
        """What the model says of each distinct item, averaged over the draws."""
        assert self._estimates is not None
        return self._estimates

    @property
    def log_density(self) -> float:
        """The mean of the log density."""
        return float(self.trace[:, -1].mean())

    @property
    def is_finite(self) -> np.ndarray:
        """For each entry, whether all its draws were."""
        return np.isfinite(self._sums[:, 1]).all(0)

    def mean(self, half: int) -> np.ndarray:
        """Return each entry's mean over half 0 or 1."""
        return self._origin + self._sums[half, 0] / (self.draws // 2)

    def moments(
        self, half: int | None = None, span: slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return some entries' mean and variance, over all draws or half 0 or 1."""
        if half is None:
            distance, square = self._sums[..., span].sum(0) / self.draws
        else:
            distance, square = self._sums[half, :, span] / (self.draws // 2)
        return self._origin[span] + distance, np.maximum(square - distance**2, 0)


def pooled_moments(chains: Sequence[Chain]) -> tuple[np.ndarray, np.ndarray]:
    """Return each entry's mean and variance over chains of one length."""
    mean, variance = np.empty((2, chains[0].model.layout.size))
    for span in runs(len(mean), 2 * len(chains)):
        means, variances = np.stack([c.moments(span=span) for c in chains], axis=1)
        mean[span], variance[span] = means.mean(0), variances.mean(0) + means.var(0)
    return mean, variance


class HalfMeans(Sequence):
    """The mean of each half of each chain. Each may be large, so none is held."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        self.chains = chains

    def __len__(self) -> int:
        return 2 * len(self.chains)

    def __getitem__(self, number: Any) -> Any:
        chain = self.chains[number // 2]
        mean = chain.mean(number % 2).astype(chain.model.precision, copy=False)
        return chain.model.layout.split(mean)


def pooled_estimates(chains: Sequence[Chain]) -> np.ndarray:
    """Return the items' estimates over chains of one length."""
    total = chains[0].estimates.astype(float)
    for chain in chains[1:]:
        total += chain.estimates
    total /= len(chains)
    return total


def _lengthened(rows: np.ndarray, length: int) -> np.ndarray:
    longer = np.empty((length, rows.shape[1]), rows.dtype)
    longer[: len(rows)] = rows
    return longer


@compiled
def _tally(
    vectors: np.ndarray,
    first: int,
    total: int,
    origin: np.ndarray,
    all_sums: np.ndarray,
    kept: np.ndarray,
    thin: int,
) -> None:
    """Add draws, numbered on from `first`, to the records of a chain of `total`."""
    for draw in range(first, first + len(vectors)):
        part = 0 if draw < total // 2 else 1 if draw >= total - total // 2 else 2
        vector, sums, squares = (
            vectors[draw - first],
            all_sums[part, 0],
            all_sums[part, 1],
        )
        for n in range(len(vector)):
            sums[n] += vector[n] - origin[n]
            squares[n] += (vector[n] - origin[n]) ** 2
        if draw % thin == 0:
            row = kept[draw // thin]
            for n in range(len(vector)):
                # Single precision must not turn a small probability into 0.
                row[n] = 1e-37 if 0 < vector[n] < 1e-37 else vector[n]
