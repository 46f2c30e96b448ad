"""How much posterior mass each relabeling of a mode holds.

A *move* is a permutation: items without gold go from class k to class ``move[k]``. The
mass of a moved mode, relative to the one sampled, is the posterior mean of
Pr(ratings, moved classes) over Pr(ratings, classes). Each model works out that ratio,
with as many of its variables integrated out as it can, which is far steadier than
holding them.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from consensus.models.base.latent_class import (
    Classified,
    Counts,
    LatentClass,
    sum_over_classes,
)
from consensus.models.base.variables import Draws, Point, count, select

MOST_CLASSES = 7  # for which every relabeling is considered
TIE = 1e-3  # a difference in log mass that is only rounding
WORK = 50_000_000  # multiplications to spend on drawing classes
# Most fits are settled by a few draws. Each stage has so many, and hands on the moves
# whose log mass is so near the best.
STAGES = ((20, 15.0), (200, 5.0), (2000, 0.0))


def best_move(gain: np.ndarray) -> np.ndarray:
    """Return the move with the largest sum of ``gain[k, move[k]]``."""
    move = gain.argmax(1)
    if len(set(move)) == len(move):
        return move
    from scipy.optimize import linear_sum_assignment  # slow to load, and rarely needed

    return linear_sum_assignment(gain, maximize=True)[1]


@dataclass(frozen=True)
class Masses:
    """The masses of some relabelings of one mode.

    Attributes
    ----------
    moves : ndarray
        By (move, class). The first changes nothing.
    log_mass : ndarray
        Of each, less that of the first.
    agreement : ndarray
        For each, the share of the items that it puts where the vote does.
    is_symmetric : bool
        Whether the posterior cannot tell one labeling from another.
    wandering : float
        The share of the draws that were in another labeling than their chain's.
    """

    moves: np.ndarray
    log_mass: np.ndarray
    agreement: np.ndarray
    is_symmetric: bool
    wandering: float = 0.0

    @classmethod
    def around(
        cls,
        model: LatentClass,
        draws: Draws,
        probabilities: np.ndarray,
        rng: Generator,
        visited: Sequence[np.ndarray] = (),
    ) -> "Masses":
        """Weigh from draws and their class probabilities; include the `visited`."""
        affordable = max(WORK // model.patterns.work, 2)
        for stage, (wanted, margin) in enumerate(STAGES):
            number = min(wanted, affordable, max(count(draws), STAGES[0][0]))
            chosen = np.linspace(0, count(draws) - 1, number).round().astype(int)
            sample, overlaps = model.classify(select(draws, chosen), probabilities, rng)
            inside = _are_aligned(overlaps)
            if 0 < inside.sum() < len(inside):
                sample = _only(sample, inside)
            if stage == 0:
                masses = cls._ranked(model, sample, probabilities, visited, affordable)
                rivals = np.arange(1, len(masses.moves))
            if len(rivals) and (stage or model.moves_weighed):
                ratios = model.log_mass_ratios(sample, masses.moves[rivals])
                masses.log_mass[rivals] = _log_mean(ratios)
            is_close = masses.log_mass > masses.log_mass.max() - margin
            # Where another move leads, its mass must be as sure as its rivals'.
            rivals = 1 + np.flatnonzero(is_close[1:] & (is_close.sum() > 1))
            is_settled = masses.is_symmetric or not len(rivals)
            if number < wanted or (is_settled and (inside.all() or stage > 0)):
                break
        return replace(masses, wandering=float(1 - inside.mean()))

    @classmethod
    def at(
        cls, model: LatentClass, point: Point, probabilities: np.ndarray
    ) -> "Masses":
        """Weigh from an optimum, whose labels stand in for draws of the classes."""
        labels = np.eye(probabilities.shape[1])[probabilities.argmax(1)]
        counts, gold = model.expected_counts(labels), model.gold_counts
        free = Counts(*((a - b)[None] for a, b in zip(counts, gold, strict=True)))
        sample = Classified(select(point, None), free, gold)
        masses = cls._ranked(model, sample, probabilities, (), 0)
        # A rough score can mislead only where gold is set against the prior.
        if model.moves_weighed and (model.ratings.n_gold or masses.log_mass.max() > 0):
            masses.log_mass[1:] = model.log_mass_ratios(sample, masses.moves[1:])[0]
        return masses

    @classmethod
    def _ranked(
        cls,
        model: LatentClass,
        sample: Classified,
        probabilities: np.ndarray,
        visited: Sequence[np.ndarray],
        affordable: int,
    ) -> "Masses":
        """Choose the moves to weigh, and weigh them by their classes' scores."""
        free, classes = model.free_patterns, probabilities.shape[1]
        vote = np.zeros((classes, classes))
        for rows, some in free.runs():
            vote += (probabilities[rows].T * some.copies) @ model.vote_on(some)
        vote /= max(free.copies.sum(), 1)
        scores = model.class_scores(sample)
        promise = scores.mean(0) + TIE * vote
        stay = np.arange(classes)
        moves = _candidates(promise)
        if model.moves_weighed is not None:
            most = np.clip(affordable // STAGES[0][0], 1, model.moves_weighed)
            order = np.argsort(-promise[stay, moves].sum(1), kind="stable")
            moves = moves[order[:most]]
        moves = np.array(list(dict.fromkeys(map(tuple, [stay, *moves, *visited]))))
        ratios = sum_over_classes(scores, moves)
        agreement, is_symmetric = vote[stay, moves].sum(1), abs(ratios).max() < TIE
        return cls(moves, _log_mean(ratios), agreement, bool(is_symmetric))

    @property
    def shares(self) -> np.ndarray:
        """Each move's share of the mass of them all."""
        return np.exp(self.log_mass - np.logaddexp.reduce(self.log_mass))

    @property
    def best(self) -> np.ndarray:
        """The move with most mass; of those that tie, the nearest the vote."""
        return self.moves[np.argmax(self.log_mass + TIE * self.agreement)]


def _candidates(promise: np.ndarray) -> np.ndarray:
    """List all moves that change something; of many classes, the best, and a swap."""
    stay = np.arange(len(promise))
    if len(stay) <= MOST_CLASSES:
        return np.array(list(itertools.permutations(stay))[1:])
    own = promise.diagonal()
    swaps = promise + promise.T - own - own[:, None] + np.diag(stay - np.inf)
    pair, swap = np.array(divmod(swaps.argmax(), len(stay))), stay.copy()
    swap[pair] = pair[::-1]
    return np.array(
        [move for move in (best_move(promise), swap) if (move != stay).any()]
    )


def _log_mean(logs: np.ndarray) -> np.ndarray:
    top = logs.max(0)
    return top + np.log(np.exp(logs - top).mean(0))


def _only(sample: Classified, chosen: np.ndarray) -> Classified:
    free = Counts(*(counts[chosen] for counts in sample.free))
    return Classified(select(sample.draws, chosen), free, sample.gold)


def _are_aligned(overlaps: np.ndarray) -> np.ndarray:
    """Tell for each draw whether no swap would match the chain's mean better."""
    own = overlaps.diagonal(axis1=1, axis2=2)
    swapped = overlaps + overlaps.swapaxes(1, 2)
    # Half an item's worth is noise between classes that are all but empty.
    return (own[:, :, None] + own[:, None] >= swapped - 0.5).all((1, 2))
