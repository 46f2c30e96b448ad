"""Values of a model's variables: by name, and as the flat vectors of a chain."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

#: One value of each variable.
Point = dict[str, np.ndarray]
#: Several values of each variable, along a first axis.
Draws = dict[str, np.ndarray]

BATCH = 2**17  # numbers, which stay in a processor's cache
FEWEST_ROWS = 64


class Layout:
    """Where each variable lies in a flat vector."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        self.shapes, self.spans, self.size = dict(shapes), {}, 0
        for name, shape in shapes.items():
            self.spans[name] = slice(self.size, self.size + math.prod(shape))
            self.size = self.spans[name].stop

    def split(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """Return views, by name, of vectors that lie along the last axis."""
        return {
            name: vectors[..., span].reshape(vectors.shape[:-1] + self.shapes[name])
            for name, span in self.spans.items()
        }

    def join(self, values: Mapping[str, ArrayLike], *outer: int) -> np.ndarray:
        """Return vectors of the values, which have `outer` axes before their own."""
        vectors = np.zeros((*outer, self.size))
        views = self.split(vectors)
        for name, value in values.items():
            views[name][...] = value
        return vectors


def count(draws: Draws) -> int:
    """Return how many draws there are."""
    return len(next(iter(draws.values())))


def select(draws: Draws, chosen: int | slice | np.ndarray | None) -> Draws:
    """Index every variable's first axis. None makes a point into one draw."""
    return {name: values[chosen] for name, values in draws.items()}


def stacked(points: Sequence[Point | None], dtype: type = float) -> Draws:
    """Return some points as draws; none, if they are missing."""
    whole = [point or {} for point in points]
    return {name: np.array([p[name] for p in whole], dtype) for name in whole[0]}


def runs(rows: int, width: int) -> Iterator[slice]:
    """Yield a few rows at a time, each of which needs `width` numbers."""
    step = max(BATCH // width, FEWEST_ROWS)
    return (slice(first, first + step) for first in range(0, rows, step))


def batches(draws: Draws, work: int = 0) -> Iterator[Draws]:
    """Yield a few draws at a time, each of which needs `work` more numbers."""
    work += sum(values[0].size for values in draws.values())
    step = max(BATCH // work, 1)
    for first in range(0, count(draws), step):
        yield select(draws, slice(first, first + step))
