"""Leave-one-out by Pareto-smoothed importance sampling, for many items at once.

The method is that of Vehtari, Simpson, Gelman, Yao and Gabry (2024). ArviZ gives the
same figures, but an item at a time.
"""

import numpy as np
from scipy.special import softmax

from consensus.numerics.kernels import compiled

SHORTEST_TAIL = 5
CONSTANT = 1e-5  # a log likelihood that varies less does so by rounding alone
BLOCK = 2**17  # numbers at a time, which stay in a processor's cache


def leave_one_out(log_likelihood: np.ndarray) -> np.ndarray:
    """Return elpd, p_loo and Pareto k by item, from log likelihoods by (draw, item).

    A tail that is too short or too tied to fit is left as it is, with an infinite k.
    An item whose likelihood is constant, such as one with no ratings, has a k of 0.
    """
    step = BLOCK // len(log_likelihood) + 1
    firsts = range(0, log_likelihood.shape[1], step)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.hstack(
            [_of_rows(log_likelihood[:, n : n + step].T.copy()) for n in firsts]
        )


def _of_rows(logs: np.ndarray) -> np.ndarray:
    """Do so for log likelihoods by (item, draw), which are overwritten."""
    draws = logs.shape[1]
    size = int(min(draws / 5, 3 * np.sqrt(draws)))
    # A draw's weight is 1 / likelihood, so the tail is the least likely draws.
    logs.partition(size)
    logs[:, :size].sort()
    least, most = logs[:, 0].copy(), logs.max(1)
    fitted = most + _log_total(logs - most[:, None]) - np.log(draws)

    log_weights = np.subtract(least[:, None], logs, out=logs)
    raw = log_weights[:, :size]
    tail, k = _smoothed(raw, np.exp(log_weights[:, size, None]))
    # Weight times likelihood is the same for every draw that is not smoothed.
    gains = tail - raw
    top = gains.max(1, initial=0)
    above = np.logaddexp(np.log(draws - size), top + _log_total(gains - top[:, None]))
    raw[:] = tail
    elpd = least + above - _log_total(log_weights)
    return np.array([elpd, fitted - elpd, np.where(most - least > CONSTANT, k, 0)])


def _log_total(logs: np.ndarray) -> np.ndarray:
    """Add up each row, in place. SciPy's logsumexp would take most of our time."""
    return np.log(np.exp(logs, out=logs).sum(1))


def _smoothed(tail: np.ndarray, cutoff: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace log weights, falling from 0, by a fit's quantiles; return its k too."""
    size = tail.shape[1]
    if size < SHORTEST_TAIL:
        return tail, np.full(len(tail), np.inf)
    k, scale = _generalised_pareto(np.exp(tail[:, ::-1]) - cutoff)
    depth = -np.log((np.arange(size) + 0.5) / size)
    quantiles = cutoff + scale[:, None] * np.expm1(k[:, None] * depth) / k[:, None]
    fits = scale > 0
    return (
        np.where(fits[:, None], np.log(quantiles.clip(max=1)), tail),
        np.where(fits, k, np.inf),
    )


def _generalised_pareto(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit a shape and a scale to each rising row, as Zhang and Stephens (2009) do."""
    size = excess.shape[1]
    points = 30 + int(np.sqrt(size))
    quartile = excess[:, int(size / 4 + 0.5) - 1]
    spacing = np.sqrt(points / (np.arange(points) + 0.5)) - 1
    # Candidates for shape / scale, by (row, point), each of which has a best shape.
    ratios = spacing / (3 * quartile[:, None]) - 1 / excess[:, -1:]
    shapes = _sums_of_logs(ratios, excess) / size
    weights = softmax(size * (np.log(ratios / shapes) - shapes), axis=1)
    ratio = (weights * ratios).sum(1)
    shape = np.log1p(ratio[:, None] * excess).mean(1)
    # The shape is drawn toward 0.5, as if by ten more values.
    return (size * shape + 5) / (size + 10), shape / ratio


@compiled
def _sums_of_logs(ratios: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """Sum log(1 + ratio * excess) over a row's excesses, for each falling ratio."""
    sums, products = np.zeros(ratios.shape), np.ones(ratios.shape[1])
    for row in range(len(ratios)):
        ratio, last = ratios[row], excess.shape[1] - 1
        for n, value in enumerate(excess[row]):
            for point in range(len(ratio)):
                products[point] *= 1 + ratio[point] * value
            # Logarithms are slow, so we multiply for as long as that is safe.
            if n == last or not 1e-100 < products[-1] <= products[0] < 1e100:
                for point in range(len(ratio)):
                    sums[row, point] += np.log(products[point])
                    products[point] = 1
    return sums
