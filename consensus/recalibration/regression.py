"""The multinomial logit of the true class: its terms, and its Laplace posterior.

Coefficients lie in a flat vector, laid out as `Terms.layout` says. Several draws of
them lie along a last axis, and so do the scores that they give.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import linalg, sparse
from scipy.special import log_softmax

from consensus.models.base.variables import Layout
from consensus.numerics.categorical import normalised, softmax
from consensus.ratings import UNKNOWN
from consensus.ratings.patterns import Patterns

MOST_UPDATED = 600  # coefficients; those that gold says least about keep their prior
NEWTON_STEPS = 100
FARTHEST = 35  # that a draw moves a score, so that odds stay within single precision
DENSE = 200_000  # entries of a design matrix, up to which sparseness saves no time


@dataclass(frozen=True)
class Terms:
    """What the coefficients multiply, for some distinct items, in single precision.

    Attributes
    ----------
    features : ndarray
        By (item, class, feature): the evidence, and the model's lead over the vote.
    covariates : sparse array
        By item: 1, its group, and its shares of the votes. Each has a coefficient for
        each class.
    votes : sparse array
        A row for each (item, class): its shares of the votes one step below and one
        above, then each rater's vote for it.
    layout : Layout
    """

    features: np.ndarray
    covariates: sparse.csr_array
    votes: sparse.csr_array
    layout: Layout

    @classmethod
    def of(
        cls,
        features: np.ndarray,
        patterns: Patterns,
        weights: np.ndarray,
        rater: np.ndarray,
        sizes: tuple[int, int],
    ) -> "Terms":
        """Lay out some patterns, whose raters have `weights` in the vote.

        `sizes` counts the groups and the raters that have coefficients. `rater` and
        the patterns' groups are positions among those, or `UNKNOWN`.
        """
        (items, classes, _), categories = features.shape, patterns.shape[3]
        (groups, raters), counts = sizes, patterns.sizes
        item = np.arange(items).repeat(counts)
        who, rating = np.divmod(patterns.cell.astype(np.int64), categories)
        votes = patterns.votes(weights)
        voted, answer = np.nonzero(votes)
        # A little is added so that raters of no weight have no share, even alone.
        share = votes[voted, answer] / (np.einsum("pl->p", votes)[voted] + 0.1)

        every, grouped = np.arange(items), patterns.group != UNKNOWN
        covariates = _sparse(
            (items, 1 + groups + categories),
            (every, 0, 1.0, True),
            (every, 1 + patterns.group, 1.0, grouped & (groups > 0)),
            (voted, 1 + groups + answer, share, True),
        )
        row, has_steps = voted * classes + answer, (answer < classes) & (classes > 2)
        is_known = (rater[who] != UNKNOWN) & (rating < classes)
        by_class = _sparse(
            (items * classes, 2 + raters),
            (row + 1, 0, share, has_steps & (answer < classes - 1)),
            (row - 1, 1, share, has_steps & (answer > 0)),
            (
                item * classes + rating,
                2 + rater[who],
                (counts.clip(1) ** -0.5)[item],
                is_known,
            ),
        )
        shapes = {
            "evidence": (1,),
            "contrast": (1,),
            "class": (1, classes),
            "group": (groups, classes),
            "confusion": (categories, classes),
            "step": (2,),
            "rater": (raters,),
        }
        return cls(features, covariates, by_class, Layout(shapes))

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the terms' sum, by (item, class, draw)."""
        items, classes, features = self.features.shape
        first, by_class, last = np.split(coefficients, [features, -self.votes.shape[1]])
        shape = items, classes, -1
        total = (self.features.reshape(-1, features) @ first).reshape(shape)
        by_covariate = by_class.reshape(self.covariates.shape[1], -1)
        total += (self.covariates @ by_covariate).reshape(shape)
        total += (self.votes @ last).reshape(shape)
        return total

    def matrix(self) -> sparse.csc_array:
        """Return the same map as `scores`, with a row for each (item, class)."""
        _, classes, features = self.features.shape
        by_class = sparse.kron(self.covariates, sparse.eye_array(classes), "csc")
        dense = sparse.csc_array(self.features.reshape(-1, features))
        return sparse.hstack([dense, by_class, self.votes], "csc", float)

    def part(self, span: slice) -> "Terms":
        """Return the terms of a run of the items: a quick `take`."""
        classes = self.features.shape[1]
        return Terms(
            self.features[span],
            _rows(self.covariates, span.start, span.stop),
            _rows(self.votes, span.start * classes, span.stop * classes),
            self.layout,
        )

    def take(self, chosen: np.ndarray) -> "Terms":
        """Return the terms of some of the items."""
        classes = self.features.shape[1]
        rows = (chosen[:, None] * classes + np.arange(classes)).ravel()
        return replace(
            self,
            features=self.features[chosen],
            covariates=self.covariates[chosen],
            votes=self.votes[rows],
        )


class Normal(NamedTuple):
    """The coefficients' distribution. Those not `updated` are independent.

    The updated ones have the covariance ``root @ root.T``, and the rest their `sd`.
    """

    mean: np.ndarray
    sd: np.ndarray
    updated: np.ndarray = np.empty(0, int)
    root: np.ndarray = np.empty((0, 0))

    def draw(self, count: int, rng: Generator) -> np.ndarray:
        """Return draws less the `mean`, by (coefficient, draw)."""
        return self.deviations(rng.standard_normal((count, len(self.sd))).T.copy())

    def deviations(self, standard: np.ndarray) -> np.ndarray:
        """Turn standard normal draws, by (coefficient, draw), into ours less `mean`."""
        moved = self.sd[:, None] * standard
        moved[self.updated] = self.root @ standard[self.updated]
        return moved


def laplace(
    matrix: sparse.csc_array, base: np.ndarray, counts: np.ndarray, sd: np.ndarray
) -> tuple[Normal, float]:
    """Return the posterior of centred normal coefficients, and the log evidence.

    Parameters
    ----------
    matrix : sparse array
        A row for each (item, class), and a column for each coefficient.
    base, counts : ndarray
        By (item, class): the scores when all coefficients are 0, and the true classes.
    sd : ndarray
        The prior's, by coefficient.
    """
    (items, classes), copies = base.shape, counts.sum(1)
    reach = sd**2 * (matrix.power(2).T @ copies.repeat(classes))
    updated = np.argsort(-reach, kind="stable")[:MOST_UPDATED]
    updated = np.sort(updated[reach[updated] > 0])
    design = _dense(matrix[:, updated] * sd[updated], DENSE)  # the prior is standard
    by_item = sparse.kron(sparse.eye_array(items), np.ones((1, classes)), "csr")

    def climb(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(base + (design @ point).reshape(base.shape), axis=1)
        return np.sum(counts * logs) - point @ point / 2, np.exp(logs)

    point = np.zeros(len(updated))
    height, chances = climb(point)
    for _ in range(NEWTON_STEPS):
        expected = copies[:, None] * chances
        gradient = design.T @ (counts - expected).ravel() - point
        means = _dense(by_item @ (design * chances.reshape(-1, 1)))
        curvature = _dense(design.T @ (design * expected.reshape(-1, 1)))
        curvature += np.eye(len(point)) - (means.T * copies) @ means
        lower = np.linalg.cholesky(curvature)
        step = linalg.cho_solve((lower, True), gradient, check_finite=False)
        if gradient @ step < 1e-8:
            break
        while (higher := climb(point + step))[0] < height:
            step /= 2
        point, (height, chances) = point + step, higher

    mean = np.zeros(len(sd))
    mean[updated] = sd[updated] * point
    root = sd[updated, None] * linalg.solve_triangular(lower.T, np.eye(len(point)))
    return Normal(mean, sd, updated, root), height - np.log(lower.diagonal()).sum()


def antithetic_mean(centre: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """Average the softmax of `centre` plus and minus each draw; both are used up.

    They are by (item, class) and (item, class, draw). One exp serves both signs.
    """
    odds = softmax(centre)
    weights, total = odds.astype(moved.dtype), np.zeros_like(odds)
    factors = np.exp(moved.clip(-FARTHEST, FARTHEST, moved), moved)
    for sign in (1, -1):
        if sign < 0:
            np.reciprocal(factors, factors)
        sums = np.einsum("pk,pkd->pd", weights, factors)
        total += np.einsum("pkd,pd->pk", factors, np.reciprocal(sums, sums))
    return normalised(odds * total)


def _rows(matrix: sparse.csr_array, first: int, last: int) -> sparse.csr_array:
    """Return a run of rows, far sooner than indexing would."""
    starts = matrix.indptr[first : last + 1]
    entries = slice(starts[0], starts[-1])
    parts = matrix.data[entries], matrix.indices[entries]
    shape = len(starts) - 1, matrix.shape[1]
    return sparse.csr_array((*parts, starts - starts[0]), shape)


def _sparse(shape: tuple[int, int], *blocks: tuple) -> sparse.csr_array:
    """Sum blocks of (row, column, value, whether it counts), which broadcast."""
    parts = [np.broadcast_arrays(*block) for block in blocks]
    rows, columns, values = (
        np.concatenate([part[n][part[3]] for part in parts]) for n in range(3)
    )
    places = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((values, places), shape, np.float32)


def _dense(matrix: Any, most: float = np.inf) -> Any:
    """Return a matrix as a plain array, unless it would have over `most` entries."""
    if not sparse.issparse(matrix):
        return matrix
    return matrix.toarray() if np.prod(matrix.shape) <= most else matrix.tocsr()
