"""How much posterior mass each relabeling of a mode holds.

Relabeling leaves the likelihood of items without gold as it is, so the mass of a
relabeled mode, relative to the one sampled, is the mean ratio of prior times gold
likelihood. We take it over draws of the items' classes with the simplexes integrated
out, which is far steadier than over draws of the simplexes. The ratio then has one
factor for each class.

A *move* is a permutation: class k becomes class ``move[k]``.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from consensus.engines.assignment import draw_classes
from consensus.engines.gibbs import work
from consensus.engines.problem import Problem
from consensus.kernels import compiled
from consensus.likelihood import class_probabilities, count_ratings
from consensus.models.base import Priors
from consensus.ratings import UNKNOWN

MOST_CLASSES = 7  # for which every relabeling is weighed
TIE = 1e-3  # a difference in log mass that is only rounding


def best_move(gain: np.ndarray) -> np.ndarray:
    """Return the move with the largest sum of ``gain[k, move[k]]``."""
    move = gain.argmax(1)
    if len(set(move)) == len(move):
        return move
    from scipy.optimize import linear_sum_assignment  # slow to load, and rarely needed

    return linear_sum_assignment(gain, maximize=True)[1]


@dataclass(frozen=True)
class Masses:
    """The masses of the relabelings of one mode.

    Attributes
    ----------
    gains : ndarray
        By (draw, class, new class): what moving that class adds to the log mass.
    vote : ndarray
        By (class, new class): the share of items there that the vote puts here.
    wandering : float
        The share of the draws that were in another labeling than their chain's.
    """

    gains: np.ndarray
    vote: np.ndarray
    wandering: float = 0.0

    @classmethod
    def around(
        cls,
        problem: Problem,
        draws: list[tuple[np.ndarray, np.ndarray]],
        probabilities: np.ndarray,
        rng: Generator,
    ) -> "Masses":
        """Weigh from draws of (prevalence, confusion) and their mean probabilities."""
        patterns = problem.patterns
        free = (patterns.gold == UNKNOWN) * patterns.copies
        known = probabilities * (patterns.copies - free)[:, None]
        gold_members, gold_counts = count_ratings(patterns, known)
        prior = Priors(
            gold_members + problem.priors.prevalence,
            gold_counts + problem.priors.confusion,
        )
        vote = np.einsum("pk,pl->kl", probabilities * free[:, None], problem.vote)
        vote /= max(free.sum(), 1)
        patterns = patterns._replace(copies=free)

        # Most fits are settled by a few draws; close contests get as many as is cheap.
        affordable = min(max(300_000_000 // work(patterns), 4), 2000)
        gains, inside = [], []
        for number in range(affordable):
            if number == 6 and all(inside) and cls(np.array(gains), vote).is_plain:
                break
            draw = draws[rng.integers(len(draws))]
            drawn = draw_classes(patterns, class_probabilities(patterns, *draw)[0], rng)
            gains.append(_gains(drawn.members, drawn.counts, prior))
            overlap = np.einsum("pk,pl->kl", drawn.items, probabilities)
            inside.append(_is_aligned(overlap))
        chosen = np.array(inside) if any(inside) else slice(None)
        return cls(np.array(gains)[chosen], vote, 1 - float(np.mean(inside)))

    @property
    def is_symmetric(self) -> bool:
        """Whether the posterior cannot tell one labeling from another."""
        return bool(abs(self.gains).max() < TIE)

    @property
    def is_plain(self) -> bool:
        """Whether all labelings tie, or this one is far ahead of every swap."""
        mean = self.gains.mean(0)
        swaps = (mean + mean.T)[~np.eye(len(mean), dtype=bool)]
        return self.is_symmetric or bool(swaps.max() < -20)

    def log_mass(self, moves: np.ndarray) -> np.ndarray:
        """Return the log mass of each of some moves, less that of the mode itself."""
        total = sum(self.gains[:, k, moves[:, k]] for k in range(moves.shape[1]))
        return np.logaddexp.reduce(total, axis=0) - np.log(len(self.gains))

    def best(self) -> np.ndarray:
        """Return the move with most mass; of those that tie, the nearest the vote."""
        stay = np.arange(len(self.vote))
        if len(stay) <= MOST_CLASSES:
            moves = all_moves(len(stay))
        else:
            moves = np.array([stay, best_move(self.gains.mean(0) + TIE * self.vote)])
        agreement = self.vote[stay, moves].sum(1)
        return moves[np.argmax(self.log_mass(moves) + TIE * agreement)]


def all_moves(classes: int) -> np.ndarray:
    """Return every permutation, the identity first."""
    return np.array(list(itertools.permutations(range(classes))))


def _is_aligned(overlap: np.ndarray) -> bool:
    """Tell whether no swap of two classes would match the chain's mean better."""
    own = overlap.diagonal()
    # Half an item's worth is noise between classes that are all but empty.
    return bool((own[:, None] + own >= overlap + overlap.T - 0.5).all())


@compiled
def _gains(members: np.ndarray, counts: np.ndarray, prior: Priors) -> np.ndarray:
    """Score each class's counts under each class's prior, by Dirichlet-multinomial."""
    raters, classes, categories = counts.shape
    row_weights = prior.confusion.sum(axis=2)
    scores = np.zeros((classes, classes))
    for k in range(classes):
        for group in range(len(members)):
            _add(scores[k], prior.prevalence[group], members[group, k], 1)
        for j in range(raters):
            total = 0.0
            for rating in range(categories):
                count = counts[j, k, rating]
                if count:
                    _add(scores[k], prior.confusion[j, :, rating], count, 1)
                    total += count
            _add(scores[k], row_weights[j], total, -1)
        scores[k] -= scores[k, k]
    return scores


@compiled
def _add(scores: np.ndarray, weights: np.ndarray, count: float, sign: int) -> None:
    """Add the log of each weight's rising factorial."""
    for k in range(len(scores) if count else 0):
        if count == 1:
            scores[k] += sign * math.log(weights[k])
        else:
            rising = math.lgamma(weights[k] + count) - math.lgamma(weights[k])
            scores[k] += sign * rising
