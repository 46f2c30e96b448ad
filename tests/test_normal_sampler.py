"""The numeric model's Gibbs sampler matches exact arithmetic and Stan, and mixes."""

import numba
import numpy as np
import pytest
from measured import crowd, simulated, unchecked, within_error
from scipy import stats

import consensus
from consensus.diagnostics.sampler import ESS
from consensus.models.normal import Normal, density
from consensus.models.normal.collapsed import _jump
from consensus.models.normal.raters import Residuals, draw_noises
from consensus.models.normal.steps import t_precision
from consensus.numerics import elementary
from consensus.numerics.kernels import generator
from consensus.readers import read_numeric

BY_CHANCE = 1e-4


def follow(draws, grid, log_density):
    mass = np.exp(log_density - log_density.max())
    ranks = np.interp(draws, grid, (mass.cumsum() - mass / 2) / mass.sum())
    return stats.kstest(ranks, "uniform").pvalue > BY_CHANCE


def test_logs_and_exponentials_are_precise():
    for x in [*np.linspace(-700, 700, 1001), *np.linspace(-1, 1, 1001)]:
        assert elementary.exp(x) == pytest.approx(np.exp(x), rel=1e-13, abs=0)
        assert elementary.log(np.exp(x)) == pytest.approx(x, rel=1e-15, abs=1e-15)


def test_draws_from_a_counter_have_their_distributions():
    counters = np.arange(50_000, dtype=np.uint64) * elementary.STRIDE
    normals = [elementary.standard_normal(counter) for counter in counters]
    assert stats.kstest(normals, "norm").pvalue > BY_CHANCE
    exact = stats.gamma((density.TAILS + 1) / 2, scale=2 / (density.TAILS + 3**2))
    precisions = [t_precision(counter, 3.0) for counter in counters[::2]]
    assert stats.kstest(precisions, exact.cdf).pvalue > BY_CHANCE


def test_the_likelihood_is_a_multivariate_normal():
    study = simulated(400, 3, 2)
    ratings = read_numeric(study.table, gold=study.truth[:200], group="system")
    model = Normal().bind(ratings)
    rows, units, prior = model.rows, model.units, model.prior
    assert (rows.count > 1).any()
    assert (rows.one == 1).any()
    rng, state, gaps = np.random.default_rng(1), model.blank_state(), []
    for _ in range(2):
        state.vector[:] = rng.uniform(0.5, 1.5, len(state.vector))
        exact = []
        for item, group in enumerate(ratings.group):
            rater = ratings.rater[ratings.item == item]
            gold = state.offset + prior.favour_sd * state.favour[group]
            seen = np.r_[ratings.rating[ratings.item == item], ratings.gold[item]]
            known = ~np.isnan(seen)
            unit = np.array([units.unit] * 2 + [units.gold_unit])[known]
            origin = np.array([units.origin] * 2 + [units.gold_origin])[known]
            lean, loading, noise = (
                unit * np.r_[ours[rater], theirs][known]
                for ours, theirs in [
                    (state.lean, gold),
                    (state.loading, state.slope),
                    (state.noise, state.shared),
                ]
            )
            mean = origin + lean + loading * state.level[group]
            spread = np.outer(loading, loading) * state.spread**2 + np.diag(noise**2)
            exact.append(stats.multivariate_normal.logpdf(seen[known], mean, spread))
        draw = model.layout.split(state.vector[None])
        assert np.allclose(model.score(draw, pointwise=True).log_likelihood[0], exact)
        seen = density.Impressions.blank(rows)
        density.weigh_ratings(rows, state, seen)
        density.weigh_gold(rows, state, prior, seen)
        jitter = density.JITTER * prior.noise**2 * rows.workload @ state.noise**-2 / 2
        whole = density.log_likelihood(rows, state, prior, seen)
        gaps.append(whole + jitter - sum(exact))
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-6)  # constants are dropped


def test_noises_reach_their_distribution_from_far_away():
    step, rng, raters = numba.njit(draw_noises), generator(1), 20_000
    for ratings, squares in [(1, 0.5), (20, 0.05), (20, 500), (100_000, 50_000)]:
        state = density.State(*np.ones((len(density.State._fields), raters)))
        state.noise[:] = rng.lognormal(0, 3, raters)
        residuals = Residuals(state.lean, np.full(raters, float(squares)), state.vector)
        for _ in range(60):
            step(np.full(raters, float(ratings)), state, residuals, rng)
        grid = np.linspace(-6, 4, 200_000)  # of the log of the noise
        variance, freedom = np.exp(2 * grid), 2 * density.NOISE_SHAPE
        logs = stats.f.logpdf(variance, freedom, freedom) + (2 - ratings) * grid
        logs -= squares / variance / 2
        assert follow(np.log(state.noise), grid, logs)


def test_an_odd_rater_jumps_between_a_large_noise_and_a_large_loading():
    rating, mean, doubt, typical = -7.0, -0.4, 0.1, 0.3
    given = np.array([[rating], [mean], [doubt], [1]]), typical, 0.0
    step, rng, draws = numba.njit(_jump), generator(1), [(1.0, typical)]
    for _ in range(30_000):
        draws.append(step(*draws[-1], given, rng))
    loadings, variances = np.transpose(draws[30::30])
    loading, noise = np.ogrid[-60:60:6000j, -2:2:400j]  # the log of the noise
    variance, freedom = np.exp(2 * noise), 2 * density.NOISE_SHAPE
    mass = stats.norm.pdf(
        rating, loading * mean, np.sqrt(variance + loading**2 * doubt)
    )
    mass *= stats.t.pdf(loading, density.TAILS, 1, density.LOADING_SD)
    mass *= stats.f.pdf(variance / typical, freedom, freedom) * variance
    assert 0.1 < (loadings > 3).mean() < 0.9
    assert follow(loadings, loading.ravel(), np.log(mass.sum(1)))
    assert follow(np.log(variances) / 2, noise.ravel(), np.log(mass.sum(0)))


def test_a_stray_rating_in_a_crowd_does_not_fail_the_checks():
    table = crowd(300, 700, 5)
    strays = table.drop_duplicates("rater", keep=False).index[:4]
    table.loc[strays, "rating"] = [-9, -8, 8, 9]
    assert consensus.fit_normal(table, warmup=120, draws=1000, seed=1).diagnostics.ok


def assert_agrees_with_stan(table, **options):
    gibbs = consensus.fit_normal(table, seed=1, **options)
    hmc = consensus.fit_normal(table, method="hmc", chains=2, seed=1, **options)
    sd = np.sqrt(sum(1 / fit.diagnostics.min_ess_bulk for fit in (gibbs, hmc)))
    for name, ours in gibbs.posterior.pooled().items():
        # Half of Stan's draws should lie below our median, and so on.
        for share in (0.1, 0.5, 0.9) if ours.std() else ():
            below = hmc.posterior.pooled()[name] < np.quantile(ours, share, 0)
            assert within_error(below.mean(0), sd * np.sqrt(share * (1 - share)), share)


@unchecked
@pytest.mark.parametrize(
    ("raters", "each", "gold", "options"),
    [(6, 3, 15, {"group": "system"}), (2, 2, 0, {}), (2, 1, 30, {"group": "system"})],
)
def test_gibbs_sampling_agrees_with_stan(raters, each, gold, options):
    study = simulated(90, raters, each)
    assert_agrees_with_stan(
        study.table, gold=study.truth[:gold] if gold else None, **options
    )


@unchecked
@pytest.mark.parametrize(
    "design",
    [
        {"items": 20, "raters": 30, "each": 3},
        {"items": 50, "raters": 12, "each": 3, "inequality": 1.5, "expert": 4},
    ],
)
def test_gibbs_sampling_agrees_with_stan_on_a_crowd(design):
    assert_agrees_with_stan(crowd(**design))


@pytest.mark.parametrize(
    "design",
    [
        {"items": 800, "raters": 2000, "each": 5},
        {"items": 3000, "raters": 30, "each": 2},
        {"items": 2000, "raters": 30, "each": 5, "expert": 5},
        {"items": 2000, "raters": 2000, "each": 4, "inequality": 1},
    ],
)
def test_hard_designs_need_no_long_chains(design):
    fit = consensus.fit_normal(crowd(**design), warmup=120, draws=1000, seed=1)
    assert fit.diagnostics.ok
    assert fit.diagnostics.min_ess_bulk > 2 * ESS  # so half as many draws would do
