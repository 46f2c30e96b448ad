"""Predictive checks, comparing models, and choosing what to rate next."""

from dataclasses import replace

import exact
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import consensus
from consensus.workflow import comparison

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")
QUICK = {"method": "gibbs", "draws": 500, "seed": 1}


def test_flags_the_dependent_dentists():
    fit = consensus.fit(consensus.datasets.caries(), seed=1)
    assert fit.diagnostics.ok
    assert not fit.checks.ok
    assert fit.checks.votes.loc[(1, "all"), "observed"] == 100
    assert exact.finding(fit, "vote-misfit").severity == consensus.Severity.CAUTION


@pytest.mark.parametrize(("raters", "classes"), [(3, 2), (5, 3), (12, 2)])
def test_names_a_duplicated_rater(raters, classes):
    made = consensus.simulate(
        600,
        raters,
        classes,
        accuracy=0.78,
        prevalence=np.ones(classes) / classes,
        seed=1,
    )
    table = pd.DataFrame(made.ratings.rating.reshape(600, -1)).add_prefix("r")
    fit = consensus.fit(table.assign(copy=table["r1"]), raters=["r*", "copy"], **QUICK)
    assert not fit.checks.ok
    assert fit.checks.pairs.index[0] == ("copy", "r1")
    assert exact.finding(fit, "copied-raters").details["sets"] == [["copy", "r1"]]
    assert fit.checks.misfits[-1].code == "dependent-raters"
    assert fit.checks.misfits[-1].details["pairs"][0] == ["copy", "r1"]


def test_stays_quiet_on_data_from_the_model():
    alarms = 0
    for seed in range(20):
        made = consensus.simulate(300, 8, 3, ratings_per_item=5, groups=2, seed=seed)
        alarms += not consensus.fit(made.ratings, **QUICK).checks.ok
    assert alarms <= 1


def test_a_sample_of_pattern_counts_is_of_items_not_of_patterns():
    made = consensus.simulate(
        20_000, 16, 2, accuracy=0.85, prevalence=[0.9, 0.1], seed=1
    )
    table = pd.DataFrame(made.ratings.rating.reshape(-1, 16)).add_prefix("r")
    counted = consensus.read(table.value_counts().reset_index(), layout="counts")
    unanimous = (table.nunique(axis=1) == 1).mean()
    some = counted.sample(16_000)
    assert some.n_items == 1000
    assert np.average(some.votes().max(1) == 16, weights=some.counts) == pytest.approx(
        unanimous, abs=4 * np.sqrt(unanimous / 1000)
    )
    assert consensus.fit(counted, "dawid-skene", method="map", seed=1).checks.ok


def test_loo_matches_refitting_without_each_item():
    ratings = consensus.simulate(25, 3, 2, accuracy=0.8, gold=3, seed=1).ratings
    options = QUICK | {"draws": 2000}
    fits = [
        consensus.fit(ratings, name, **options) for name in ("dawid-skene", "one-coin")
    ]
    expected = 0
    for item in range(25):
        rest = ratings.take(np.delete(np.arange(25), item))
        refit = consensus.fit(rest, "dawid-skene", **QUICK)
        draws = refit.posterior.pooled(1000)
        one, pairs = (
            ratings.take(np.array([item])),
            zip(draws["prevalence"], draws["confusion"], strict=True),
        )
        expected += logsumexp([exact.log_likelihood(one, *d) for d in pairs]) - np.log(
            1000
        )
    # Each of the 25 terms has a Monte Carlo error of about 0.02.
    assert consensus.compare(*fits).loc["dawid-skene", "elpd"] == pytest.approx(
        expected, abs=0.4
    )


def test_counts_compare_as_their_items_do():
    counted, options = (
        consensus.datasets.caries(),
        QUICK | {"models": ["one-coin", "dawid-skene"]},
    )
    table = consensus.compare(counted, **options)
    pd.testing.assert_frame_equal(
        table, consensus.compare(counted.expanded(), **options)
    )
    assert list(table.index) == ["dawid-skene", "one-coin"]
    assert table["elpd_diff"].iloc[1] < -4 * table["se_diff"].iloc[1]
    assert table.loc["dawid-skene", "p_loo"] == pytest.approx(11, abs=2.5)


def test_items_scored_in_parts_compare_as_a_whole(herd, monkeypatch):
    fits = {
        name: consensus.fit(herd[0], name, **QUICK) for name in ("one-coin", "pooled")
    }
    monkeypatch.setattr(comparison, "HELD", 10**9)
    whole = consensus.compare(fits)
    monkeypatch.setattr(comparison, "HELD", 100_000)
    pd.testing.assert_frame_equal(consensus.compare(fits), whole)


def test_items_that_few_draws_cannot_score_get_them_all(anesthesia_fit, monkeypatch):
    whole = consensus.compare(anesthesia_fit, anesthesia_fit)
    monkeypatch.setattr(comparison, "LIKELIHOODS", 0)
    monkeypatch.setattr(comparison, "DRAWS", (20, 4000))  # a tail too short to fit
    again = consensus.compare(anesthesia_fit, anesthesia_fit)
    pd.testing.assert_frame_equal(again, whole)


def test_the_default_is_compared_with_the_gold_that_it_kept_from_its_model():
    ratings = consensus.simulate(150, 3, 3, accuracy=0.7, gold=100, seed=1).ratings
    fits = [consensus.fit(ratings, model, **QUICK) for model in (None, "pooled")]
    table = consensus.compare(fits)
    assert table["elpd_diff"].abs().max() < 1


def test_the_usual_models_are_compared_without_stan(monkeypatch):
    monkeypatch.setattr("consensus.toolchain.program", None)
    table = consensus.compare(consensus.datasets.caries(), seed=1)
    assert set(table.index) == set(comparison.USUAL)
    assert table.index[-1] == "one-coin"


def test_says_when_pareto_k_is_bad():
    ratings = consensus.simulate(12, 60, 3, seed=1).ratings
    with pytest.warns(consensus.FitWarning, match="Pareto k"):
        table = consensus.compare(ratings, models=["dawid-skene", "one-coin"], **QUICK)
    assert not table.loc["dawid-skene", "reliable"]


def test_refuses_what_cannot_be_compared(anesthesia_fit, clean):
    with pytest.raises(consensus.InputError, match="different ratings"):
        consensus.compare(anesthesia_fit, consensus.fit(clean.ratings, **QUICK))
    with pytest.raises(consensus.InputError, match="point estimate"):
        consensus.compare(clean.ratings, method="map", seed=1)
    with pytest.raises(consensus.InputError, match="no model 'maze'"):
        consensus.compare(clean.ratings, models=["mace", "maze"], method="map")


def test_rating_the_chosen_items_beats_rating_at_random():
    made = consensus.simulate(
        1000, 4, 3, accuracy=0.75, prevalence=[0.5, 0.3, 0.2], seed=1
    )
    table = made.ratings.rating.reshape(1000, 4).astype(float)

    def after_rating(chosen):
        shown = table.copy()
        shown[~np.isin(np.arange(1000), chosen), 3] = np.nan
        return consensus.fit(shown, **QUICK)

    before = after_rating(np.arange(30))
    chosen = before.ratings.items.get_indexer(before.next_to_rate(200).index)
    at_random = np.random.default_rng(1).choice(1000, 200, replace=False)
    first, smart, blind = (
        exact.log_loss(fit.probabilities, made.truth - 1)
        for fit in (
            before,
            *(after_rating([*range(30), *c]) for c in (chosen, at_random)),
        )
    )
    assert first - smart > 2 * (first - blind)


def test_gold_items_need_no_rating(clean):
    known = replace(
        clean.ratings, gold=np.where(np.arange(100) < 95, 0, -1).astype(np.int32)
    )
    assert len(consensus.fit(known, method="map", seed=1).next_to_rate(10)) == 5
