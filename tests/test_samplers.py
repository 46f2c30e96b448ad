"""HMC and Gibbs against exact answers, published ones, and each other."""

import json
from dataclasses import replace
from pathlib import Path

import exact
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import consensus
from consensus.diagnostics import sampler as sampler_checks
from consensus.engines import chain, hmc
from consensus.engines.choice import choose_method, sampler_for
from consensus.models import MODELS
from consensus.models.base import collapsed
from consensus.numerics.kernels import generator

INDEPENDENT = [name for name in MODELS if name != "random-effects"]
SAMPLERS = ["hmc", "gibbs"]
ERRORS = 4.5  # Monte Carlo standard errors, allowing for the many entries compared
REFERENCE = json.loads(
    (Path(__file__).parent / "fixtures/classic-posteriors.json").read_text()
)
brief = pytest.mark.filterwarnings("ignore::consensus.FitWarning")


@pytest.mark.parametrize("method", SAMPLERS)
def test_matches_exact_enumeration(awkward, method):
    own, rest = [[9, 1, 2], [2, 5, 1]], [[4, 1, 1], [1, 4, 1]]
    model = consensus.DawidSkene({"a": own}, prevalence_prior={"yes": 2, "no": 3})
    fit = consensus.fit(awkward, model, method=method, draws=3000, seed=1)
    truths, mass, *means = exact.enumerate_classes(
        awkward, [3, 2], np.array([own, rest, rest])
    )
    for name, values in zip(["prevalence", "confusion"], means, strict=True):
        found, error = exact.mean_and_error(fit, name)
        assert (abs(found - np.tensordot(mass, values, 1)) < ERRORS * error).all()
    error = 0.5 / np.sqrt(fit.diagnostics.min_ess_bulk)
    np.testing.assert_allclose(fit.probabilities["yes"], mass @ truths, atol=2 * error)


@pytest.mark.parametrize("method", SAMPLERS)
@pytest.mark.parametrize("name", ["anesthesia", "caries"])
def test_matches_the_r_package_rater(name, method):
    ratings, reference = getattr(consensus.datasets, name)(), REFERENCE[name]
    if name == "caries":
        only_first = (ratings.votes()[:, 1] == 1) & (ratings.counts == 22)
        ratings = replace(ratings, counts=ratings.counts - 10 * only_first)
        assert ratings.n_items == 3859
    else:
        rating = ratings.rating.copy()
        rating[(ratings.item == 6) & (ratings.rater == 0)] = [0, 0, 1]
        ratings = replace(ratings, rating=rating)
    priors = {key: reference[key] for key in ("prevalence_prior", "confusion_prior")}
    fit = consensus.fit(ratings, consensus.DawidSkene(**priors), method=method, seed=1)
    assert fit.diagnostics.ok
    np.testing.assert_allclose(
        fit.prevalence["mean"], reference["prevalence_mean"], atol=0.01
    )
    np.testing.assert_allclose(
        fit.prevalence["sd"], reference["prevalence_sd"], atol=0.005
    )
    np.testing.assert_allclose(
        fit.mean.confusion, reference["confusion_mean"], atol=0.01
    )


@pytest.mark.parametrize("name", INDEPENDENT)
@pytest.mark.parametrize(
    "design", [{"classes": 2, "other_ratings": ["?"]}, {"classes": 3}]
)
def test_gibbs_and_hmc_agree(name, design):
    accuracy = [0.6, 0.7, 0.8, 0.9]
    made = consensus.simulate(
        60, 4, groups=2, gold=8, accuracy=accuracy, seed=1, **design
    )
    fits = [
        consensus.fit(made.ratings, name, method=method, draws=draws, seed=1)
        for method, draws in [("hmc", None), ("gibbs", 4000)]
    ]
    for variable in fits[0].posterior.draws:
        (a, a_error), (b, b_error) = (exact.mean_and_error(f, variable) for f in fits)
        assert (abs(a - b) < ERRORS * np.hypot(a_error, b_error)).all()


@pytest.mark.parametrize(
    ("name", "outside"), [("pooled", False), ("hierarchical", False), ("pooled", True)]
)
@brief
def test_collapsing_light_raters_keeps_the_posterior(name, outside, monkeypatch):
    made = consensus.simulate(
        40, 25, 3, ratings_per_item=4, accuracy=0.75, groups=2, gold=6, seed=1
    )
    twice = made.ratings.only(np.r_[:160, :5])
    if outside:
        twice = replace(
            twice, covariates=pd.DataFrame({"x": made.truth.to_numpy() % 2})
        )
    fits = []
    for echo in (collapsed.ECHO, np.inf):
        monkeypatch.setattr(collapsed, "ECHO", echo)
        draws = 1200 if outside else 6000
        fits.append(consensus.fit(twice, name, method="gibbs", draws=draws, seed=1))
        assert (len(fits[-1].bound.collapsed) > 20) == np.isfinite(echo)
    for variable in fits[0].posterior.draws:
        (a, a_error), (b, b_error) = (exact.mean_and_error(f, variable) for f in fits)
        assert (abs(a - b) <= ERRORS * np.hypot(a_error, b_error)).all()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("method", "name", "runs"),
    [("hmc", "dawid-skene", 60), *(("gibbs", name, 300) for name in INDEPENDENT)],
)
def test_simulation_based_calibration(method, name, runs, classes):
    """The truth's rank among the posterior's draws is uniform, for every variable."""
    design, rng, ranks = consensus.simulate(15, 3, classes).ratings, generator(1), []
    for _ in range(runs):
        truth = MODELS[name].bind(design).start("prior", rng)
        given = {name: truth[name] for name in ("prevalence", "confusion")}
        made = consensus.simulate(design, gold=4, seed=rng.integers(2**31), **given)
        model = MODELS[name].bind(made.ratings)
        sampler = sampler_for(method)(
            model, [model.start("data", rng)], warmup=200, cores=1, rng=rng
        )
        sampler.run(570)
        draws = model.layout.split(sampler.chains[0].kept[::30])
        ranks.append([(draws[n] < truth[n]).sum(0).flat[-1] for n in truth])
    for column in np.transpose(ranks):
        assert stats.chisquare(np.bincount(column // 4, minlength=5)).pvalue > 1e-4


@pytest.mark.parametrize("method", SAMPLERS)
@pytest.mark.parametrize("kept_bytes", [2**27, 50_000])
def test_a_lengthened_run_keeps_its_draws(clean, method, kept_bytes, monkeypatch):
    monkeypatch.setattr(chain, "KEPT_BYTES", kept_bytes)
    model, rng = MODELS["pooled"].bind(clean.ratings), generator(1)
    sampler = sampler_for(method)(
        model, [model.start("data", rng)], warmup=150, cores=1, rng=rng
    )
    [ran] = sampler.chains
    sampler.run(100)
    first, trace = ran.kept.copy(), ran.trace.copy()
    sampler.run(401)
    np.testing.assert_array_equal(ran.trace[:100], trace)
    np.testing.assert_array_equal(ran.kept[: -(-100 // ran.thin)], first[:: ran.thin])
    np.testing.assert_allclose(ran.kept[:, :3], ran.trace[:: ran.thin, :3], rtol=1e-6)
    assert ran.kept.nbytes <= kept_bytes
    assert {len(record) for record in ran.statistics.values()} == {401}
    for half, draws in [(0, ran.trace[:200]), (1, ran.trace[201:]), (None, ran.trace)]:
        mean, variance = ran.moments(half)
        np.testing.assert_allclose(mean[:3], draws[:, :3].mean(0))
        np.testing.assert_allclose(variance[:3], draws[:, :3].var(0))
    np.testing.assert_allclose(ran.estimates.sum(1), 1)
    if method == "hmc":  # it goes on as it was tuned, with no second warm-up
        assert np.ptp(ran.statistics["step_size"]) < 1e-6
        assert ran.statistics["acceptance_rate"][100:].mean() > 0.7


def test_hmc_goes_past_its_size_limit_rather_than_lose_a_fit(monkeypatch):
    ratings = consensus.simulate(2000, 2, 2, accuracy=0.75, seed=1).ratings
    monkeypatch.setattr(hmc, "MOST_VALUES", 1000 * 12)
    monkeypatch.setattr(sampler_checks, "ESS", 10**6)
    with pytest.warns(consensus.FitWarning):
        fit = consensus.fit(ratings, "dawid-skene", method="hmc", chains=2, seed=1)
    assert fit.posterior.draws["prevalence"].shape[1] >= 4000
    with pytest.raises(consensus.InputError, match="too many for HMC"):
        consensus.fit(ratings, "dawid-skene", method="hmc", draws=1001)


@pytest.mark.parametrize("name", ["dawid-skene", "one-coin", "pooled", "mace"])
def test_stan_begins_at_the_starts(clean, name):
    model, rng = MODELS[name].bind(clean.ratings), generator(1)
    starts = [model.start("prior", rng) for _ in range(2)]
    frozen = {"step_size": 1e-9, "max_treedepth": 1}
    sampler = hmc.Hmc(model, starts, warmup=0, cores=2, rng=rng, **frozen)
    sampler.run(4)
    for start, ran in zip(starts, sampler.chains, strict=True):
        for variable, value in start.items():
            np.testing.assert_allclose(ran.end[variable], value, atol=1e-5)
    assert abs(starts[0]["confusion"] - starts[1]["confusion"]).max() > 0.05


@brief
@pytest.mark.parametrize("method", SAMPLERS)
def test_seed_decides_the_result_and_cores_do_not(clean, method):
    def draws(**options):
        fit = consensus.fit(
            clean.ratings, method=method, warmup=60, draws=20, **options
        )
        return fit.posterior.draws["confusion"], fit.settings.seed

    first, seed = draws(cores=1)
    assert np.array_equal(first, draws(cores=3, seed=seed)[0])
    assert not np.array_equal(first, draws(seed=seed + 1)[0])
    assert not np.array_equal(first[0], first[1])


@pytest.mark.parametrize("method", [*SAMPLERS, "map", "mle"])
def test_two_thousand_ratings_on_an_item(method):
    made = consensus.simulate(
        12, 4, 3, repeats=500, accuracy=0.6, prevalence=[1 / 3] * 3, seed=1
    )
    fit = consensus.fit(made.ratings, "dawid-skene", method=method, seed=1)
    assert fit.diagnostics.ok
    assert fit.labels["label"].equals(made.truth.rename("label"))
    np.testing.assert_allclose(fit.labels["probability"], 1)


@pytest.mark.parametrize("method", SAMPLERS)
def test_all_gold_gives_the_conjugate_posterior(method):
    made = consensus.simulate(9, 2, 2, gold=9, seed=1)
    fit = consensus.fit(made.ratings, "dawid-skene", method=method, seed=1)
    expected = exact.enumerate_classes(made.ratings, 1, 1 + 3 * np.eye(2))[3][0]
    found, error = exact.mean_and_error(fit, "confusion")
    assert (abs(found - expected) < ERRORS * error).all()


def test_thinning_keeps_the_moments_and_the_intervals(clean, monkeypatch):
    whole = consensus.fit(clean.ratings, method="gibbs", seed=1)
    monkeypatch.setattr(chain, "KEPT_BYTES", 20_000)
    thinned = consensus.fit(clean.ratings, method="gibbs", seed=1)
    sizes = [
        sum(a.nbytes for a in f.posterior.draws.values()) for f in (thinned, whole)
    ]
    assert sizes[0] <= 20_000 < sizes[1]
    assert thinned.diagnostics.max_split_rhat == whole.diagnostics.max_split_rhat
    moments = ["mean", "sd"]
    assert thinned.confusion[moments].equals(whole.confusion[moments])
    gaps = (thinned.confusion - whole.confusion)[["lower", "upper"]].abs().max(axis=1)
    assert (gaps < 0.4 * whole.confusion["sd"]).all()


def test_gibbs_goes_on_until_the_checks_pass_unless_told_how_long():
    ratings = consensus.simulate(
        2000, 3, 2, accuracy=0.75, prevalence=[0.7, 0.3], seed=1
    ).ratings
    with pytest.warns(consensus.FitWarning):
        short = consensus.fit(
            ratings, "dawid-skene", method="gibbs", draws=1000, seed=1
        )
    assert short.diagnostics.min_ess_bulk < 400
    fit = consensus.fit(ratings, "dawid-skene", method="gibbs", seed=1)
    assert fit.diagnostics.ok
    draws = fit.posterior.draws["confusion"]
    assert draws.shape[1] > 1000
    np.testing.assert_array_equal(draws[:, :1000], short.posterior.draws["confusion"])


def test_auto_picks_by_shape_for_a_named_model(clean):
    crowd = consensus.simulate(200, 80, 3, ratings_per_item=8, accuracy=0.8, seed=1)
    for made, method in [(clean, "hmc"), (crowd, "gibbs")]:
        assert choose_method(consensus.Pooled().bind(made.ratings), "auto") == method


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dependence": "ignore"},
        {"model": consensus.Pooled(prevalence_prior=3), "dependence": "estimate"},
        {"covariates": pd.DataFrame({"x": np.arange(100) % 3}, range(1, 101))},
    ],
)
@pytest.mark.filterwarnings("ignore::consensus.FitWarning")
def test_the_default_needs_no_stan(clean, options):
    fit = consensus.fit(clean.ratings, warmup=10, draws=10, seed=1, **options)
    assert fit.diagnostics.method == "gibbs"


@pytest.mark.parametrize("shape", [(2000, 8, 20), (3000, 10, 50)])
def test_the_default_settles_with_many_classes(shape):
    """Drawn rows are all but 0 where they have no ratings, which holds items still."""
    made = consensus.simulate(*shape, ratings_per_item=5, seed=1)
    assert consensus.fit(made.ratings, seed=1).diagnostics.ok


def test_gold_items_are_not_counted_among_those_that_a_relabeling_moves():
    ratings = consensus.simulate(30, 4, 3, gold=10, seed=1).ratings
    model, rng = consensus.DawidSkene().bind(ratings), generator(1)
    draw = {name: value[None] for name, value in model.start("data", rng).items()}
    (_, free, gold), _ = model.classify(draw, model.vote, rng)
    assert (free.items.sum(), gold.items.sum()) == (20, 10)
    assert free.ratings.sum() + gold.ratings.sum() == ratings.n_ratings
