"""How much likelier a pooled population makes relabeled counts than those drawn.

Relabeled raters are unskilled ones with odd guesses, so the hyperparameters of a
relabeled mode lie far from those sampled. The draws are carried there, by the distance
between point estimates in the two modes. The ratio of densities then has the ratio of
the two masses as its mean (warp sampling: Meng and Schilling, 2002). The confusion
rows are integrated out exactly, and the skills by quadrature.
"""

import numpy as np
from scipy.special import betaln

from consensus.numerics.evidence import log_rising
from consensus.numerics.kernels import compiled, inlined
from consensus.numerics.population import MANY, SKILL_PRIOR, STRENGTH_PRIOR, Population
from consensus.numerics.population_mode import estimate_population

NODES = 32  # of the quadrature over a skill
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(NODES)

Draws = dict[str, np.ndarray]


def log_ratios(
    draws: Draws, free: np.ndarray, gold: np.ndarray, sources: np.ndarray
) -> np.ndarray:
    """Return estimates of the log ratio, by (draw, relabeling).

    Parameters
    ----------
    draws : dict of ndarray
        Of the hyperparameters.
    free, gold : ndarray
        Counts by (draw, rater, class, rating) that move, and counts that stay.
    sources : ndarray
        For each relabeling, the class from which each class takes its counts.
    """
    usual = {name: values.mean(0, dtype=float) for name, values in draws.items()}
    centre = _estimate(usual, free.mean(0) + gold)
    own = _log_density(_coordinates(draws), free + gold)
    ratios = []
    for source in sources:
        counts = free.take(source, axis=2)
        counts += gold
        there = _estimate(_moved(usual, source), counts.mean(0))
        shift = _coordinates(there) - _coordinates(_moved(centre, source))
        carried = _coordinates(_moved(draws, source)) + shift
        ratios.append(_log_density(carried, counts) - own)
    return np.transpose(ratios)


def _moved(values: Draws, source: np.ndarray) -> Draws:
    return values | {"guess": values["guess"].take(source, axis=-2)}


def _estimate(start: Draws, counts: np.ndarray) -> Draws:
    point = {name: np.array(value) for name, value in start.items()}
    estimate_population(counts, Population.of(point, np.ones_like(point["guess"])))
    return point


def _coordinates(values: Draws) -> np.ndarray:
    """Return the logs of the three concentrations, then of the guesses."""
    outer = values["strength"].shape
    parts = (values[name] for name in ("strength", "skill_weight", "guess"))
    return np.log(np.hstack([part.reshape(*outer, -1) for part in parts]), dtype=float)


def _log_density(coordinates: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the joint density with the counts, over logs and over log odds."""
    logs = coordinates[:, :3]
    guess = coordinates[:, 3:].reshape(len(logs), counts.shape[2], -1)
    guess = guess - np.logaddexp.reduce(guess, axis=2, keepdims=True)
    shapes, rates = [STRENGTH_PRIOR[0], *SKILL_PRIOR], [STRENGTH_PRIOR[1], 1, 1]
    prior = logs @ shapes - np.exp(logs) @ rates + guess.sum((1, 2))

    skills = (_NODES + 1) / 2
    strength, a, b = np.exp(logs).T.copy()
    log_weights = np.outer(a, np.log(skills)) + np.outer(b, np.log1p(-skills))
    log_weights += np.log(_WEIGHTS / 2) - betaln(1 + a, 1 + b)[:, None]
    return prior + _log_evidence(counts, strength, np.exp(guess), skills, log_weights)


@compiled
def _log_evidence(
    counts: np.ndarray,
    strength: np.ndarray,
    guess: np.ndarray,
    skills: np.ndarray,
    log_weights: np.ndarray,
) -> np.ndarray:
    """Return the log probability of each draw's counts, summed over a few skills."""
    draws, raters, classes, categories = counts.shape
    result = np.zeros(draws)
    logged, product, weight = np.empty(NODES), np.empty(NODES), np.empty(NODES)
    for d in range(draws):
        for j in range(raters):
            for q in range(NODES):
                logged[q], product[q] = log_weights[d, q], 1.0
            for k in range(classes):
                total = 0.0
                for rating in range(categories):
                    count, share = counts[d, j, k, rating], guess[d, k, rating]
                    if count:
                        total += count
                        for q in range(NODES):
                            expected = share + skills[q] * ((rating == k) - share)
                            weight[q] = 1 / categories + strength[d] * expected
                        _multiply_by_rising(logged, product, weight, count)
                if total:
                    result[d] -= log_rising(1 + strength[d], total)
            top, mass = -np.inf, 0.0
            for q in range(NODES):
                logged[q] += np.log(product[q])
                top = max(top, logged[q])
            for q in range(NODES):
                mass += np.exp(logged[q] - top)
            result[d] += top + np.log(mass)
    return result


@inlined
def _multiply_by_rising(
    logged: np.ndarray, product: np.ndarray, weight: np.ndarray, count: float
) -> None:
    """Multiply each exp(logged) * product by a rising factorial, with few logs."""
    for step in range(int(count) if count < MANY else 0):
        for q in range(NODES):
            product[q] *= weight[q] + step
    for q in range(NODES):
        if count >= MANY:
            logged[q] += log_rising(weight[q], count)
        elif not 1e-100 < product[q] < 1e100:
            logged[q] += np.log(product[q])
            product[q] = 1.0
