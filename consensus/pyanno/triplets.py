"""The mathematics of Model A (Rzhetsky, Shatkay and Wilbur, 2009).

Each of an item's three annotators is right or wrong. That, and chance among those who
are wrong, decides who agrees with whom. The labels are then drawn to suit that
agreement, in proportion to the product of their weights omega.

The likelihood sums over which label is the right one. So it is that of the one-coin
model with a "prevalence" that depends on the item's labels, and the engines serve.
"""

import numpy as np
from numpy.random import Generator

from consensus.numerics.categorical import draw_from_rows, normalised
from consensus.numerics.kernels import TINY

# For each result of `_who_agrees`, which of the distinct labels each annotator gives.
SEATS = {0: [0, 1, 2], 1: [0, 1, 0], 2: [0, 0, 1], 4: [1, 0, 0], 7: [0, 0, 0]}


def class_weights(
    triplets: np.ndarray, omega: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the one-coin prevalence for each triplet, and the log of its scale."""
    nclasses = len(omega)
    votes = (triplets[:, :, None] == np.arange(nclasses)).sum(1)
    distinct = np.count_nonzero(votes, axis=1, keepdims=True)
    three_wrong = omega @ _agreement_chances(_mistakes(omega))
    two_wrong_match = three_wrong[0] + three_wrong[1]
    # Were this class the right one, the chance that the wrong agree as they did.
    chance = np.select(
        [votes >= 2, (votes == 1) & (distinct == 2), votes == 1],
        [1.0, two_wrong_match, 1 - two_wrong_match],
        three_wrong[distinct - 1] / np.maximum(nclasses - distinct, 1),
    )
    # This undoes the one-coin model's sharing of a mistake among the wrong classes.
    weights = np.maximum(chance, TINY) * (nclasses - 1) ** (3 - votes)
    product = omega[triplets].prod(1)
    among_alike = product / _agreement_chances(omega)[distinct[:, 0] - 1].clip(TINY)
    with np.errstate(divide="ignore"):
        return normalised(weights), np.log(weights.sum(1) * among_alike)


def draw_triplets(theta: np.ndarray, omega: np.ndarray, rng: Generator) -> np.ndarray:
    """Draw three labels for each row of three accuracies."""
    # Annotators with a true class in mind agree just as often as Model A's do.
    truth = draw_from_rows(omega[None], np.zeros(len(theta), np.int64), rng)
    mistakes = draw_from_rows(_mistakes(omega), truth.repeat(3).astype(np.int64), rng)
    right = rng.random(theta.shape) < theta
    agreement = _who_agrees(np.where(right, truth[:, None], mistakes.reshape(-1, 3)))

    triplets = np.empty(theta.shape, int)
    for kind in np.unique(agreement):
        items, seats = agreement == kind, SEATS[kind]
        labels = _draw_distinct(np.bincount(seats), omega, items.sum(), rng)
        triplets[items] = labels[:, seats]
    return triplets


def _draw_distinct(
    votes: np.ndarray, omega: np.ndarray, size: int, rng: Generator
) -> np.ndarray:
    """Draw rows of distinct labels, each weighed by omega to the power of its votes."""
    omega, nclasses = omega.clip(TINY), len(omega)
    if len(votes) == 1:
        return rng.choice(nclasses, (size, 1), p=normalised(omega**3))
    # The first two are drawn together, with any third summed out.
    others = 1 - np.eye(nclasses)
    weights = np.outer(omega ** votes[0], omega) * others
    if len(votes) == 3:
        weights *= (others * omega) @ others
    pairs = rng.choice(weights.size, size, p=normalised(weights.ravel()))
    labels = [*np.divmod(pairs, nclasses)]
    if len(votes) == 3:
        distinct, rows = np.unique(pairs, return_inverse=True)
        first, second = np.divmod(distinct, nclasses)
        left = normalised(omega * others[first] * others[second])
        labels.append(draw_from_rows(left, rows, rng))
    return np.column_stack(labels)


def _mistakes(omega: np.ndarray) -> np.ndarray:
    """Return, for each right class, the distribution of a wrong label."""
    # The floor leaves a mistake to make when one class has all the weight.
    return normalised(omega.clip(TINY) * (1 - np.eye(len(omega))))


def _agreement_chances(shares: np.ndarray) -> np.ndarray:
    """Return the chances that of three draws all, a given two only, or none match."""
    two, three = np.sum(shares**2, axis=-1), np.sum(shares**3, axis=-1)
    return np.stack([three, two - three, 1 - 3 * two + 2 * three], axis=-1)


def _who_agrees(triplets: np.ndarray) -> np.ndarray:
    """Return a number for each triplet, with a bit for each pair that matches."""
    return (triplets == np.roll(triplets, 1, axis=1)) @ [1, 2, 4]
