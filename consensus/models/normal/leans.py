"""Drawing the raters' leans, and what is best drawn with those integrated out."""

from math import sqrt

import numpy as np
from numpy.random import Generator

from consensus.models.normal.density import LEVEL_SD, Prior, State, lean_sd_prior
from consensus.models.normal.raters import Residuals
from consensus.models.normal.steps import accepts, gamma, normal, slice_step
from consensus.numerics.elementary import STRIDE, exp, log, standard_normal
from consensus.numerics.kernels import inner, new_counter


@inner
def draw_spreads(
    workload: np.ndarray,
    state: State,
    prior: Prior,
    residuals: Residuals,
    rng: Generator,
) -> None:
    """Draw `lean_sd` and the size of all the noises, with the leans integrated out.

    Raters with few ratings show the sum of those variances far better than either.
    Given their ratio, a factor of every precision is a standard gamma over a rate, but
    for the prior of `lean_sd`. So that gamma is drawn, and then held as the ratio is.
    """
    errors, lean_sd = residuals.spare, state.lean_sd[0]
    shape, rate = 1.0, (prior.noise / state.typical_noise[0]) ** 2
    for j in range(len(workload)):
        errors[j] = state.noise[j] ** 2 / workload[j]
        shape += workload[j] / 2
        rate += residuals.squares[j] / state.noise[j] ** 2 / 2
    held = rate + _without_leans(lean_sd, residuals.mean, errors)[1]
    fresh = gamma(rng, shape, 1.0)
    odds = lean_sd_prior(lean_sd * sqrt(held / fresh), prior)
    if accepts(rng, odds - lean_sd_prior(lean_sd, prior)):
        held = fresh
    given = lean_sd, residuals.mean, errors, shape, rate, held, prior
    lean_sd *= exp(slice_step(rng, _ratio_density, given))
    factor = sqrt((rate + _without_leans(lean_sd, residuals.mean, errors)[1]) / held)
    state.lean_sd[0] = lean_sd * factor
    state.typical_noise[0] *= factor
    for j in range(len(workload)):
        state.noise[j] *= factor


@inner
def _ratio_density(step: float, given: tuple) -> float:
    lean_sd, gaps, errors, shape, rate, held, prior = given
    lean_sd *= exp(step)
    density, misfit = _without_leans(lean_sd, gaps, errors)
    factor = sqrt((rate + misfit) / held)
    return density - 2 * shape * log(factor) + lean_sd_prior(lean_sd * factor, prior)


@inner
def _without_leans(
    lean_sd: float, gaps: np.ndarray, errors: np.ndarray
) -> tuple[float, float]:
    """Return the log density of the leans' estimates, as a constant less a misfit.

    They have the variances `errors` about the leans, whose sum is known to be 0.
    """
    logs = squares = total = variances = 0.0
    for j in range(len(gaps)):
        weight = 1 / (lean_sd**2 + errors[j])
        logs += log(weight)
        squares += weight * gaps[j] ** 2
        total += weight * gaps[j]
        variances += weight * errors[j]
    squares += (lean_sd * total) ** 2 / variances
    return (logs - log(variances)) / 2, squares / 2


@inner
def draw_leans(
    workload: np.ndarray,
    state: State,
    prior: Prior,
    residuals: Residuals,
    gold: tuple[float, float],
    rng: Generator,
) -> None:
    """Draw a shift of every impression, and then the leans, which sum to 0.

    `gold` is the number of gold items, and the sum of their errors.
    """
    gaps, errors, lean_sd = residuals.mean, residuals.spare, state.lean_sd[0]
    pull = precision = total = loadings = variances = 0.0
    for j in range(len(gaps)):
        errors[j] = state.noise[j] ** 2 / workload[j]
        weight, loading = 1 / (lean_sd**2 + errors[j]), state.loading[j]
        pull += weight * loading * gaps[j]
        precision += weight * loading**2
        # Their sum is normal, and is known to be 0.
        trust = weight * lean_sd**2
        total += trust * gaps[j]
        loadings += trust * loading
        variances += trust * errors[j]
    pull += loadings * total / variances
    precision += loadings**2 / variances
    for level in state.level:
        pull -= level / LEVEL_SD**2
        precision += 1 / LEVEL_SD**2
    if gold[0]:  # with the offset integrated out; `draw_calibration` draws it again
        gap = gold[1] / gold[0] + state.offset[0] - prior.offset_mean
        error = state.shared[0] ** 2 / gold[0]
        pull += state.slope[0] * gap / (prior.offset_sd**2 + error)
        precision += state.slope[0] ** 2 / (prior.offset_sd**2 + error)
    shift = normal(rng, pull, precision)
    for g in range(len(state.level)):
        state.level[g] += shift

    total, counter = 0.0, new_counter(rng)
    for j in range(len(gaps)):
        trust = lean_sd**2 / (lean_sd**2 + errors[j])
        errors[j] *= trust
        mean = trust * (gaps[j] - state.loading[j] * shift)
        state.lean[j] = mean + sqrt(errors[j]) * standard_normal(counter)
        counter += STRIDE
        total += state.lean[j]
    for j in range(len(gaps)):
        state.lean[j] -= total / variances * errors[j]
