"""Convergence figures against ArviZ, and modes against exact enumeration."""

import itertools
from dataclasses import replace

import evidence
import exact
import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

import consensus
from consensus.diagnostics import convergence, modes, sampler
from consensus.engines.hmc import Hmc
from consensus.models import MODELS
from consensus.models.dawid_skene import BoundDawidSkene
from consensus.numerics.kernels import generator

UNIFORM = consensus.DawidSkene("uniform")


@pytest.mark.parametrize("draws", [200, 201])
@pytest.mark.parametrize(
    "distort",
    [lambda x: x, np.round, lambda x: x.clip(None, 0.5), lambda x: np.sign(x - 1)],
    ids=["smooth", "rounded", "capped", "two values"],
)
def test_figures_match_arviz(draws, distort):
    noise = np.random.default_rng(1).standard_t(5, (4, 3, draws))
    traces = np.array(
        [
            lfilter([1], [1, -r], x)
            for r, x in zip([-0.4, 0, 0.6, 0.9], noise, strict=True)
        ]
    )
    traces = distort(traces)
    rank, bulk, tail = convergence.rank_diagnostics(traces)
    np.testing.assert_allclose(rank, array_stats.rhat(traces), rtol=1e-3)
    np.testing.assert_allclose(bulk, array_stats.ess(traces, method="bulk"), rtol=1e-3)
    expected = array_stats.ess(traces, method="tail", prob=(0.05, 0.95))
    np.testing.assert_allclose(tail, expected, rtol=1e-3)
    split = array_stats.rhat(traces, method="split")
    np.testing.assert_allclose(convergence.split_rhat(traces), split)


def test_a_constant_passes_and_a_nan_has_no_figures():
    traces = np.stack([np.ones((4, 100)), np.full((4, 100), np.nan)])
    figures = convergence.rank_diagnostics(traces)
    np.testing.assert_allclose(figures, [[1, np.nan], [400, np.nan], [400, np.nan]])


@pytest.mark.parametrize("method", ["gibbs", "hmc"])
@pytest.mark.parametrize("name", ["prevalence", "confusion", "accuracy"])
def test_a_variable_that_is_nan_fails_the_checks(clean, monkeypatch, method, name):
    def spoil(self, draws):
        draws[name][..., -1] = np.nan

    monkeypatch.setattr(BoundDawidSkene, "complete", spoil)
    with pytest.warns(consensus.FitWarning):
        fit = consensus.fit(clean.ratings, "dawid-skene", method=method, seed=1)
    assert exact.finding(fit, "not-finite").details == {"variables": [name]}
    assert not fit.diagnostics.ok
    assert "FAILED to settle" in repr(fit)


def test_flawless_raters_under_tiny_weights_pass_at_once():
    """Their accuracy is exactly 1 in most draws, and such ties must share a rank."""
    table = np.tile(np.arange(60)[:, None] % 3, 2)
    model = consensus.DawidSkene(np.where(np.eye(3), 4, 0.001))
    fit = consensus.fit(table, model, method="gibbs", seed=1)
    assert fit.diagnostics.ok
    assert fit.posterior.draws["accuracy"].shape[1] == 1000
    assert fit.diagnostics.max_rank_rhat < 1.01


def test_streamed_split_rhat_matches_arviz():
    fit = consensus.fit(
        consensus.datasets.anesthesia(), "pooled", method="gibbs", seed=1
    )
    posterior = fit.to_arviz().posterior
    rhats = [
        array_stats.rhat(posterior[name].to_numpy(), 0, 1, method="split").max()
        for name in ("prevalence", "confusion", "strength")
    ]
    assert fit.diagnostics.parameters == 4 + 80 + 1
    assert fit.diagnostics.max_split_rhat == pytest.approx(max(rhats), abs=1e-5)
    assert fit.diagnostics.ok


def test_a_slow_ridge_of_hyperparameters_is_noted_and_fails_nothing():
    accuracy = np.linspace(0.5, 0.95, 200)
    made = consensus.simulate(
        5000, 200, 3, ratings_per_item=6, accuracy=accuracy, seed=1
    )
    fit = consensus.fit(made.ratings, "pooled", seed=1)
    rhat = array_stats.rhat(fit.posterior.draws["guess"], 0, 1, method="split").max()
    note = exact.finding(fit, "slow-hyperparameters")
    assert note.details["rhat"]["guess"] == pytest.approx(rhat, abs=1e-4)
    assert fit.diagnostics.ok


@pytest.mark.parametrize("method", ["hmc", "gibbs"])
def test_relabeled_chains_fail_loudly_if_left(clean, method):
    options = {"method": method, "init": "random", "chains": 8, "draws": 300, "seed": 1}
    with pytest.warns(consensus.FitWarning):
        fit = consensus.fit(clean.ratings, UNIFORM, relabel=False, **options)
    assert exact.codes(fit)[0] == "label-switching"
    checks = fit.diagnostics
    assert not checks.ok
    assert checks.modes == sum(bool(r["chains"]) for r in checks.relabelings) > 1
    assert checks.max_split_rhat > 1.1
    assert [r["mass"] for r in checks.relabelings] == pytest.approx([1 / 6] * 6)
    assert "swap classes 2 and 3" in [r["relabeling"] for r in checks.relabelings]


@pytest.mark.parametrize("method", ["hmc", "gibbs", "map"])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_by_default_they_are_moved_to_the_vote(clean, method, seed):
    fit = consensus.fit(clean.ratings, UNIFORM, method=method, init="random", seed=seed)
    assert fit.diagnostics.ok
    assert (fit.labels["label"] == clean.truth).mean() > 0.9


@pytest.mark.parametrize("method", ["gibbs", "map"])
@pytest.mark.parametrize("name", ["dawid-skene", "one-coin", "hierarchical", "pooled"])
def test_gold_outweighs_the_vote(name, method):
    """Raters who all have the classes the wrong way round are found out."""
    made = consensus.simulate(
        300, 5, 2, accuracy=0.1, prevalence=[0.5, 0.5], gold=12, seed=1
    )
    fit = consensus.fit(made.ratings, name, method=method, seed=1)
    assert (fit.labels["label"] == made.truth).mean() > 0.95
    assert "relabeled" in exact.codes(fit)
    assert (fit.raters["flag"] == "inverted").all()


@pytest.mark.parametrize("classes", [4, 9])
def test_moves_of_many_classes_are_undone(classes):
    made = consensus.simulate(
        30 * classes,
        6,
        classes,
        accuracy=0.9,
        prevalence=np.ones(classes) / classes,
        seed=1,
    )
    shifted = replace(made.ratings, rating=(made.ratings.rating + 1) % classes)
    gold = made.truth.iloc[: 8 * classes]
    fit = consensus.fit(shifted, UNIFORM, gold=gold, method="gibbs", seed=1)
    assert (fit.labels["label"] == made.truth).mean() > 0.95


@pytest.mark.filterwarnings("ignore::consensus.FitWarning")
def test_masses_match_exact_enumeration():
    table = [[k] * 8 for k in (0, 0, 0, 1, 1, 2, 2, 2)]
    table[0][0] = table[5][3] = 1
    ratings, weights = consensus.read(table), 0.3 + 0.03 * np.eye(3)
    prior = [1, 2, 1.5]
    model = consensus.DawidSkene(weights, prevalence_prior=prior)
    fit = consensus.fit(ratings, model, method="gibbs", seed=1)

    truths, mass, *_ = exact.enumerate_classes(ratings, prior, weights)
    vote = ratings.votes().argmax(1)
    moves = np.array(list(itertools.permutations(range(3))))
    nearest = (truths[:, None] == moves[:, vote]).sum(2).argmax(1)
    expected = np.sort(np.bincount(nearest, mass))[::-1]
    found = [relabeling["mass"] for relabeling in fit.diagnostics.relabelings]
    np.testing.assert_allclose(found, expected, rtol=0.03)
    assert 0.3 < expected[0] < 0.95


def panel(classes, items, raters, right):
    """Each item has so many right ratings; the rest are wrong at random."""
    rng, truth = np.random.default_rng(1), np.arange(items)[:, None] % classes
    is_right = rng.permuted(np.tile(np.arange(raters) < right, (items, 1)), axis=1)
    wrong = (truth + rng.integers(1, classes, (items, raters))) % classes
    return np.where(is_right, truth, wrong)


@pytest.mark.filterwarnings("ignore::consensus.FitWarning")
@pytest.mark.parametrize("name", [name for name in MODELS if name != "random-effects"])
@pytest.mark.parametrize(
    ("design", "gold"),
    [
        ((2, 8, 20, 13), None),
        ((2, 8, 20, 15), {0: 1}),
        ((3, 6, 20, 11), None),
        ((3, 6, 6, 5), {0: 1}),
    ],
)
def test_every_models_masses_match_enumeration(name, design, gold):
    ratings = consensus.read(panel(*design), gold=gold)
    expected = sorted(evidence.relabeling_masses(ratings, name).values(), reverse=True)
    fit = consensus.fit(ratings, name, method="gibbs", seed=1)
    found = [relabeling["mass"] for relabeling in fit.diagnostics.relabelings]
    # Both sides average ratios with long tails, and part ways where basins meet.
    np.testing.assert_allclose(found, expected, rtol=0.5, atol=0.015)


@pytest.mark.parametrize("name", ["hierarchical", "pooled"])
def test_the_prior_of_a_population_counts_once_however_many_raters(name):
    """Twenty raters at 60% are nearly as likely to be twenty at 40%."""
    made = consensus.simulate(2000, 20, 2, accuracy=0.6, prevalence=[0.5] * 2, seed=1)
    fit = consensus.fit(made.ratings, name, method="gibbs", seed=1)
    best, swapped = (relabeling["mass"] for relabeling in fit.diagnostics.relabelings)
    if name == "hierarchical":
        right = fit.posterior.mean["guess"].diagonal()
        assert swapped / best == pytest.approx(np.prod(1 / right - 1) ** 3, rel=0.15)
    assert 1e-3 < swapped / best < 0.2


def test_modes_that_really_differ_are_told_apart():
    """Two camps of raters answer two unrelated questions."""
    camps = [
        consensus.simulate(200, 4, 2, accuracy=0.95, prevalence=[0.5] * 2, seed=s)
        for s in (1, 2)
    ]
    table = np.hstack([camp.ratings.rating.reshape(200, 4) for camp in camps])
    with pytest.warns(consensus.FitWarning):
        fit = consensus.fit(
            table, "dawid-skene", method="gibbs", chains=16, init="prior", seed=1
        )
    assert fit.diagnostics.modes == 2
    assert exact.codes(fit)[0] == "multiple-modes"


def test_default_model_finds_the_right_mode_every_time():
    model = consensus.DawidSkene(1 + 9 * np.eye(3))
    for seed in range(50):
        made = consensus.simulate(model=model, prevalence=[0.4, 0.3, 0.3], seed=seed)
        fit = consensus.fit(made.ratings, method="gibbs", seed=seed)
        assert fit.diagnostics.modes == 1
        assert (fit.labels["label"] == made.truth).mean() > 0.85


@pytest.mark.filterwarnings("ignore::consensus.FitWarning")
@pytest.mark.parametrize(
    ("design", "unidentified"),
    [({}, True), ({"gold": 5}, False), ({"groups": 2}, False), ({"repeats": 2}, False)],
)
def test_two_raters_need_something_more(design, unidentified):
    ratings = consensus.simulate(50, 2, 2, seed=1, **design).ratings
    fit = consensus.fit(ratings, method="map", seed=1)
    assert ("unidentified" in exact.codes(fit)) == unidentified


@pytest.mark.filterwarnings("ignore::consensus.FitWarning")
@pytest.mark.parametrize(
    ("thrice", "gold", "unidentified"),
    [
        (1, [], True),
        (0, [0], True),
        (3, [0, 1, 2], True),
        (0, range(0, 400, 2), True),  # all of one class
        (0, range(100), False),
        (100, [], False),
    ],
)
def test_a_few_items_do_not_identify_ten_thousand(thrice, gold, unidentified):
    table = np.tile(np.arange(10_000)[:, None] % 2, 3).astype(float)
    table[thrice:, 1:] = np.nan
    known = {item: item % 2 for item in gold} or None
    fit = consensus.fit(table, "dawid-skene", gold=known, method="map")
    assert ("unidentified" in exact.codes(fit)) == unidentified


def test_divergences_fail_the_checks_and_are_tried_again(clean):
    model, rng = consensus.DawidSkene().bind(clean.ratings), generator(1)
    starts = [model.start("data", rng) for _ in range(2)]
    hmc = Hmc(model, starts, warmup=0, cores=2, rng=rng, step_size=20)
    hmc.run(50)
    checks = sampler.check(hmc, modes.survey(model, hmc.chains, rng))
    found = {finding.code: finding for finding in checks.findings}
    assert not checks.ok
    assert found["divergences"].details == {"chains": [1, 2]}
    assert "low-acceptance" in found
    assert (hmc.mended().draws, hmc.mended().options["adapt_delta"]) == (0, 0.99)
