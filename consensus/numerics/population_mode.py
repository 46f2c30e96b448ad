"""A point estimate of a population's hyperparameters, with nothing left to chance.

It is the sampler of `population` with each draw replaced by its expectation: tables
by their mean number, guesses and skills by their means given the tables. The three
concentrations would crawl that way too, so they follow the sign of their slope in
steps that grow until it turns (Riedmiller and Braun's Rprop, 1993).
"""

import numpy as np

from consensus.numerics.categorical import normalised
from consensus.numerics.kernels import compiled, inlined
from consensus.numerics.population import SKILL_PRIOR, STRENGTH_PRIOR, Population

ROUNDS = 24
TERMS = 6  # of a harmonic sum, after which an integral is close enough


def estimate_population(counts: np.ndarray, population: Population) -> None:
    """Set the hyperparameters, in place, to suit some expected counts of ratings."""
    totals = np.einsum("jkl->jk", counts).ravel()
    strength, guess, guess_prior, skill, skill_weight, _ = population
    steps, signs = np.full(3, 0.3), np.zeros(3)
    for _ in range(ROUNDS):
        tables, guessed = _expected_tables(counts, population)
        guess[:] = normalised(guess_prior + guessed)

        # Each slope is that of the log posterior, over the concentration's log.
        slopes = np.zeros(3)
        rate = STRENGTH_PRIOR[1] + _harmonics(1 + strength[0], totals)
        slopes[0] = STRENGTH_PRIOR[0] + tables.sum() - strength[0] * rate
        if len(skill):
            both, opened = 2 + skill_weight.sum(), tables.sum(0)
            skill[:] = (1 + skill_weight[0] + tables[0]) / (both + opened)
            rate = 1 + _harmonics(both, opened)
            for side, weight in enumerate(skill_weight):
                gain = _harmonics(1 + weight, tables[side])
                slopes[1 + side] = SKILL_PRIOR[side] + weight * (gain - rate)

        steps *= np.where(slopes * signs < 0, 0.5, 1.1)
        signs = np.sign(slopes)
        factors = np.exp(signs * steps)
        strength *= factors[0]
        skill_weight *= factors[1 : 1 + len(skill_weight)]


@compiled
def _expected_tables(
    counts: np.ndarray, population: Population
) -> tuple[np.ndarray, np.ndarray]:
    """Count tables by (knowing or guessing, rater), and guessing's by its entry."""
    raters, classes, categories = counts.shape
    strength, guess, skills = population.strength[0], population.guess, population.skill
    tables, guessed = np.zeros((2, raters)), np.zeros((classes, categories))
    for j in range(raters):
        skilled = strength * skills[j] if len(skills) else 0.0
        for k in range(classes):
            for rating in range(categories):
                if counts[j, k, rating] > 0:
                    knows = skilled * (rating == k)
                    guesses = (strength - skilled) * guess[k, rating]
                    weight = 1 / categories + knows + guesses
                    each = _harmonic(weight, counts[j, k, rating])
                    tables[0, j] += knows * each
                    tables[1, j] += guesses * each
                    guessed[k, rating] += guesses * each
    return tables, guessed


@compiled
def _harmonics(weight: float, counts: np.ndarray) -> float:
    """Sum `_harmonic` over many counts, which share its first terms."""
    whole, parts = np.zeros(TERMS + 1), np.zeros(TERMS + 1)
    total = longer = 0.0
    for count in counts:
        term = min(int(count), TERMS)
        whole[term] += 1
        parts[term] += count - term
        if count > TERMS:
            total += _tail(weight, count)
    for term in range(TERMS - 1, -1, -1):
        longer += whole[term + 1]
        total += (longer + parts[term]) / (weight + term)
    return total


@inlined
def _harmonic(weight: float, count: float) -> float:
    """Sum 1 / weight + 1 / (weight + 1) + ..., with a part of the last term.

    Between whole counts that is the mean over the two, which suits a count that is
    fractional because an item's class is in doubt.
    """
    total, term = 0.0, 0
    while term < min(count, TERMS):
        total += min(count - term, 1.0) / (weight + term)
        term += 1
    return total + _tail(weight, count) if count > TERMS else total


@inlined
def _tail(weight: float, count: float) -> float:
    return np.log((weight + count - 0.5) / (weight + TERMS - 0.5))
