"""Sampling the hyperparameters of a population of raters, given counts of ratings.

The confusion rows are integrated out. The Chinese restaurant construction (Teh,
Jordan, Beal and Blei, 2006) seats the ratings at tables, each opened by one term of
the Dirichlet weights; given the tables, guesses and skills are conjugate. The three
concentrations would crawl that way, so they take Metropolis steps.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from consensus.numerics.dirichlet import draw_simplexes
from consensus.numerics.evidence import log_rising
from consensus.numerics.kernels import (
    GOLDEN,
    compiled,
    copy,
    inlined,
    new_counter,
    pasted,
    scramble,
    uniform,
)

STRENGTH_PRIOR = (2.0, 0.1)  # gamma shape and rate
SKILL_PRIOR = (2.0, 1.0)  # gamma shapes of the two weights of the skills' beta
MANY = 32  # factors, from which the gamma function is quicker than their product
RATERS_A_STEP, MOST_STEPS = 200, 10  # of the skills' weights, in one update
TUNING = 120  # steps, at the start of a chain, during which step sizes adapt


class Population(NamedTuple):
    """A population's hyperparameters, which the kernels change in place.

    Attributes
    ----------
    strength : ndarray
        Of length 1.
    guess, guess_prior : ndarray
        By (class, rating).
    skill, skill_weight : ndarray
        By rater, and the two weights of their beta; both empty if raters have none.
    walkers : ndarray
        For the strength and each skill weight: its step size, and steps taken.
    """

    strength: np.ndarray
    guess: np.ndarray
    guess_prior: np.ndarray
    skill: np.ndarray
    skill_weight: np.ndarray
    walkers: np.ndarray

    @classmethod
    def of(cls, point: dict[str, np.ndarray], guess_prior: np.ndarray) -> "Population":
        """Return views of the hyperparameters that a point names."""
        return cls(
            point["strength"].reshape(1),
            point["guess"],
            guess_prior,
            point.get("skill", np.empty(0)),
            point.get("skill_weight", np.empty(0)),
            np.array([[0.5, 0.0]] * 3),
        )


@compiled
def fill_weights(weights: np.ndarray, population: Population) -> None:
    """Write the Dirichlet weights of every confusion row."""
    raters, classes, categories = weights.shape
    for j in range(raters):
        for k in range(classes):
            for rating in range(categories):
                weights[j, k, rating] = prior_weight(population, j, k, rating)


@inlined
def prior_weight(population: Population, j: int, k: int, rating: int) -> float:
    """Return the Dirichlet weight of one entry of a rater's confusion."""
    strength, guess, skills = population.strength[0], population.guess, population.skill
    knows = strength * skills[j] if len(skills) else 0.0
    weight = 1 / guess.shape[1] + (strength - knows) * guess[k, rating]
    return weight + knows * (k == rating)


@pasted
def draw_population(counts: np.ndarray, population: Population, rng: Generator) -> None:
    """Update the hyperparameters in place; with no counts, draw them from the prior."""
    raters, classes, categories = counts.shape
    held, guess, guess_prior, skills, skill_weight, walkers = population
    floor = 1 / categories

    # Collect the counts that are not 0 without a branch, which would be mispredicted.
    flat, used = counts.ravel(), 0
    places = np.empty(len(flat) + 1, np.uint32)
    for place in range(len(flat)):
        places[used] = place
        used += flat[place] > 0

    cells = np.empty((3, used))  # each one's count, and shares of knowing and guessing
    totals = np.zeros(raters * classes)
    for n in range(used):
        j, k, rating = _split(places[n], classes, categories)
        skill = skills[j] if len(skills) else 0.0
        cells[0, n] = flat[places[n]]
        cells[1, n] = skill * (rating == k)
        cells[2, n] = (1 - skill) * guess[k, rating]
        totals[j * classes + k] += cells[0, n]
    old = held[0]
    new = old * np.exp(walkers[0, 0] * rng.standard_normal())
    log_ratio = STRENGTH_PRIOR[0] * np.log(new / old) - STRENGTH_PRIOR[1] * (new - old)
    log_ratio += _rising_ratio(floor, new, old, cells)
    log_ratio -= _shared_ratio(1 + new, 1 + old, _tally(totals))
    if not used:
        held[0] = rng.standard_gamma(STRENGTH_PRIOR[0]) / STRENGTH_PRIOR[1]
    elif _accept(log_ratio, walkers[0], rng.random()):
        held[0] = new

    tables = np.zeros((3, raters))  # opened by knowing, by guessing, and by either
    copy(guess_prior, guess)
    counter = new_counter(rng)
    for n in range(used):
        j, k, rating = _split(places[n], classes, categories)
        knows, guesses = held[0] * cells[1, n], held[0] * cells[2, n]
        counter += GOLDEN
        known, guessed = _seat(cells[0, n], knows, guesses, floor, scramble(counter))
        tables[0, j] += known
        tables[1, j] += guessed
        tables[2, j] += known + guessed
        guess[k, rating] += guessed
    draw_simplexes(guess, rng)
    if not len(skills):
        return
    if used:
        _draw_skill_weights(tables, skill_weight, walkers, rng)
    coins = np.empty((raters, 2))
    for side in range(2):
        if not used:
            skill_weight[side] = rng.standard_gamma(SKILL_PRIOR[side])
        for j in range(raters):
            coins[j, side] = 1 + skill_weight[side] + tables[side, j]
    draw_simplexes(coins, rng)
    for j in range(raters):
        skills[j] = coins[j, 0]


@pasted
def _draw_skill_weights(
    tables: np.ndarray, weights: np.ndarray, walkers: np.ndarray, rng: Generator
) -> None:
    """Update the two weights of the skills' beta, with the skills integrated out."""
    known, guessed, either = _tally(tables[0]), _tally(tables[1]), _tally(tables[2])
    # Steps shrink as raters grow many, but then cost next to nothing beside a sweep.
    for number in range(2 * min(1 + tables.shape[1] // RATERS_A_STEP, MOST_STEPS)):
        # The beta's shapes are closely correlated, so they step together, then apart.
        apart, old_a, old_b = number % 2, 1 + weights[0], 1 + weights[1]
        factor = np.exp(walkers[1 + apart, 0] * rng.standard_normal())
        a, b = old_a * factor, old_b / factor if apart else old_b * factor
        log_ratio = -np.inf
        if min(a, b) > 1:
            log_ratio = (
                _shape_ratio(a, old_a, SKILL_PRIOR[0])
                + _shape_ratio(b, old_b, SKILL_PRIOR[1])
                + _shared_ratio(a, old_a, known)
                + _shared_ratio(b, old_b, guessed)
                - _shared_ratio(a + b, old_a + old_b, either)
            )
        if _accept(log_ratio, walkers[1 + apart], rng.random()):
            weights[0], weights[1] = a - 1, b - 1


@inlined
def _split(place: np.uint32, classes: int, categories: int) -> tuple:
    row, rating = divmod(place, np.uint32(categories))
    j, k = divmod(np.uint32(row), np.uint32(classes))
    return np.int64(j), np.int64(k), np.int64(rating)


@compiled
def _accept(log_ratio: float, walker: np.ndarray, chosen: float) -> bool:
    """Decide on a Metropolis step; early on, steer its size toward 40% acceptance."""
    chance = np.exp(min(log_ratio, 0.0))
    walker[1] += 1
    if walker[1] <= TUNING:
        walker[0] *= np.exp((chance - 0.4) * (1 - walker[1] / TUNING))
    return chosen < chance


@compiled
def _shape_ratio(new: float, old: float, prior: float) -> float:
    """Return the log prior ratio of 1 plus a gamma, as a density over the log."""
    return (prior - 1) * np.log((new - 1) / (old - 1)) - (new - old) + np.log(new / old)


@compiled
def _rising_ratio(floor: float, new: float, old: float, cells: np.ndarray) -> float:
    """Sum log ratios of the rising factorials of ``floor + concentration * share``."""
    total, product = 0.0, 1.0
    for n in range(cells.shape[1]):
        count, share = cells[0, n], cells[1, n] + cells[2, n]
        a, b = floor + new * share, floor + old * share
        if count >= MANY:
            total += _long_ratio(a, b, count)
            continue
        above = below = 1.0
        for step in range(int(count)):
            above *= a + step
            below *= b + step
        product *= above / below
        if not 1e-50 < product < 1e50:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)


@compiled
def _tally(counts: np.ndarray) -> np.ndarray:
    """Return how many counts have each value below `MANY`, then the larger ones."""
    tally, size = np.zeros(MANY + len(counts)), MANY
    for count in counts:
        if count < MANY:
            tally[int(count)] += 1
        else:
            tally[size] = count
            size += 1
    return tally[:size]


@compiled
def _shared_ratio(new: float, old: float, tally: np.ndarray) -> float:
    """Sum log ratios of the rising factorials of one weight, over a `_tally`."""
    total = longer = 0.0
    for n in range(MANY, len(tally)):
        total += _long_ratio(new, old, tally[n])
    for count in range(MANY - 1, 0, -1):
        longer += tally[count]
        if longer:
            total += longer * np.log((new + count - 1) / (old + count - 1))
    return total


@compiled
def _long_ratio(new: float, old: float, count: float) -> float:
    return log_rising(new, count) - log_rising(old, count)


@inlined
def _seat(
    count: float, first: float, second: float, rest: float, counter: np.uint64
) -> tuple[int, int]:
    """Seat `count` ratings; return the tables that the first two weights opened."""
    both = first + second
    by_first = by_either = 0
    seated = 0.0
    while seated < count:
        span = both + rest + seated
        if both < 0.05 * span and count - seated > 16:
            # The chance of a new table only falls, so skip to a candidate and thin.
            chance = both / span
            counter += GOLDEN
            seated += np.floor(np.log(uniform(counter)) / np.log1p(-chance))
            if not seated < count:
                break
            span = (both + rest + seated) * chance
        counter += GOLDEN
        point = uniform(counter) * span
        by_first += point < first
        by_either += point < both
        seated += 1
    return by_first, by_either - by_first
