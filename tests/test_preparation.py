"""The default on designs that break the rating model's assumptions."""

from functools import cache, partial

import awkward as designs
import exact
import numpy as np
import pandas as pd
import pytest
from awkward import CASES

import consensus
from consensus.diagnostics import tetrads
from consensus.preparation import copies, repeats
from consensus.preparation.steps import CODES, Preparation

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")
QUICK = {"method": "gibbs", "chains": 2, "warmup": 200, "draws": 400, "seed": 1}
ONE_OF_EACH = ["teams", "near copy", "reruns", "near idlers", "rules"]


@cache
def fitted(name):
    table, truth = CASES[name][0](np.random.default_rng(1))
    fit = consensus.fit(table, seed=1)
    return table, truth[fit.ratings.items], fit


@pytest.mark.parametrize("name", CASES)
def test_the_default_keeps_up_with_the_vote_and_claims_no_more(name):
    _, truth, fit = fitted(name)
    votes = fit.ratings.votes()
    leaders = votes == votes.max(1, keepdims=True)
    vote = leaders[np.arange(len(truth)), truth] / leaders.sum(1)
    right = (fit.labels["label"] == truth).to_numpy()
    error = np.std(right - vote) / np.sqrt(len(truth))
    assert right.mean() > vote.mean() - 0.015 - 2 * error
    assert fit.labels["probability"].mean() < right.mean() + 0.05
    assert set(CODES) & set(exact.codes(fit)) == {CASES[name][1]} - {None}


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_the_tables_are_of_the_users_own_ratings(name):
    table, _, fit = fitted(name)
    assert exact.finding(fit, CASES[name][1]).severity == consensus.Severity.NOTE
    assert list(fit.prevalence.index) == [0, 1]
    assert list(fit.confusion.index.unique("rating")) == [0, 1]
    assert fit.raters["ratings"].to_dict() == table["rater"].value_counts().to_dict()
    assert fit.labels["ratings"].to_dict() == table["item"].value_counts().to_dict()


def test_a_rules_accuracy_is_on_the_items_that_it_answered():
    table, truth, fit = fitted("rules")
    true = pd.Series(truth, fit.ratings.items)[table["item"]].to_numpy()
    precision = (table["rating"] == true).groupby(table["rater"]).mean()
    np.testing.assert_allclose(fit.raters["accuracy"], precision, atol=0.1)


def test_a_rule_that_abstains_casts_no_vote():
    table, _, fit = fitted("rules")
    observed = fit.checks.votes["observed"]
    assert set(observed.index.unique("rating")) == {0, 1}
    lowest = table.groupby("item")["rating"].min()
    assert observed[1, "all"] == (lowest == 1).sum()
    assert observed.sum() == len(lowest)


def test_a_copy_scores_as_its_original_does():
    accuracy = fitted("copy")[2].raters["accuracy"].sort_index()
    assert accuracy[0] == pytest.approx(accuracy[1], abs=0.01)
    assert accuracy[:2].max() < accuracy[2:].min()


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_saved_fit_treats_new_ratings_as_it_did_its_own(name, tmp_path):
    table, _, fit = fitted(name)
    fit.save(tmp_path)
    loaded = consensus.load(tmp_path)
    assert loaded.findings == fit.findings
    pd.testing.assert_frame_equal(loaded.checks.pairs, fit.checks.pairs)
    assert loaded.to_arviz().posterior["prevalence"].shape[2:] == (2,)
    assert consensus.plots.retrodiction(loaded, fit.ratings.items[0]).has_data()
    few = table[table["item"].isin(fit.ratings.items[:3])]  # some raters are absent
    np.testing.assert_allclose(
        loaded.predict(few).probabilities, fit.probabilities[:3], atol=0.02
    )
    stranger = pd.DataFrame({"item": [0, 0], "rater": [98, 99], "rating": 1})
    assert loaded.predict(stranger).probabilities.loc[0, 1] > 0.5


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_named_model_is_left_alone_and_warned_about(name):
    fit = consensus.fit(fitted(name)[0], "dawid-skene", method="map")
    assert fit.bound.ratings is fit.ratings
    assert exact.finding(fit, CASES[name][1]).severity == consensus.Severity.WARNING


def test_batches_lie_within_the_users_groups():
    table, _, plain = fitted("teams")
    fit = consensus.fit(table.assign(half=table["item"] % 2), group="half", **QUICK)
    assert fit.prevalence.index.names == ["group", "class"]
    assert (fit.labels["label"] == plain.labels["label"]).mean() > 0.97
    assert (fit.predict(table).labels["label"] == fit.labels["label"]).mean() > 0.85

    by_team = table.assign(team=table["rater"] // 3)
    assert not Preparation.of(consensus.read(by_team, group="team"))


def test_a_prepared_fit_is_compared_on_the_users_ratings():
    table, _, fit = fitted("duplicates")
    named = consensus.fit(table, "pooled", **QUICK)
    elpd = consensus.compare({"default": fit, "named": named})["elpd"]
    assert elpd["default"] == pytest.approx(elpd["named"], rel=0.01)


@pytest.mark.parametrize(
    "design",
    [
        designs.plain,
        partial(designs.plain, raters=400),
        partial(designs.plain, raters=5, each=5, classes=2),
        partial(designs.plain, items=40, raters=4, each=4),
        partial(designs.plain, raters=6, each=1),
        partial(designs.reruns, alike=0),
    ],
)
def test_sound_designs_are_left_as_they_are(design):
    tables = (design(np.random.default_rng(seed))[0] for seed in range(25))
    assert sum(bool(Preparation.of(consensus.read(t))) for t in tables) <= 1


@pytest.mark.parametrize("share", [0, 0.005, 0.01])
@pytest.mark.parametrize("raters", [20, 60])
def test_a_careful_crowd_with_a_rare_class_is_not_rules_or_idle(share, raters):
    rng = np.random.default_rng(1)
    truth = 1 * (rng.random(1000) < share)
    work = np.nonzero(rng.random((1000, raters)) < 3 / raters)
    table = designs.rated(rng, truth, *work, [0.998] * raters)
    assert not Preparation.of(consensus.read(table, classes=[0, 1]))


def test_rules_that_all_name_one_class_are_still_rules():
    table, _ = designs.rules(np.random.default_rng(1))
    ratings = consensus.read(table[table["rating"] == 1], classes=[0, 1])
    assert Preparation.of(ratings).rules == [0, 1, 2, 3]


def test_an_answer_called_no_answer_is_like_any_other():
    table, _ = designs.plain(np.random.default_rng(1), items=100, classes=3)
    first, second = (
        consensus.fit(
            table.replace({"rating": {2: name}}), classes=[0, 1], method="map"
        )
        for name in ("(no answer)", "unsure")
    )
    pd.testing.assert_frame_equal(first.probabilities, second.probabilities)


def test_the_anaesthetists_three_readings_all_count():
    assert not Preparation.of(consensus.datasets.anesthesia())


def test_repeats_count_for_more_the_more_they_differ():
    def kept(alike):
        table, _ = designs.reruns(np.random.default_rng(1), 4000, 12, alike)
        ratings = consensus.read(table)
        return repeats.thinned(ratings, repeats.limits(ratings)).per_rater()[2] / 4000

    assert kept(1) == kept(0.8) == 1 < kept(0.3) < kept(0) == 12


def test_thinning_keeps_the_answers_in_proportion():
    table = pd.DataFrame({"item": 1, "rater": "a", "rating": list("yxxxxxxyyz")})
    ratings = consensus.read(table)
    for most, votes in [(1, [1, 0, 0]), (3, [2, 1, 0]), (7, [4, 2, 1])]:
        assert repeats.thinned(ratings, [most]).votes().tolist() == [votes]


def test_a_set_of_copies_gives_its_majority_and_shows_any_dissent():
    ratings = consensus.read(np.array([[0, 0, 0, 1], [0, 1, 1, 1]]))
    merged = copies.merged(ratings, [[0, 1, 2]]).to_frame()
    assert sorted(merged.to_numpy().tolist()) == [
        [0, 0, 0],
        [0, 3, 1],
        [1, 1, 1],
        [1, 3, 1],
    ]


def test_tetrads_recover_the_correlation_of_errors():
    table, truth = designs.relatives(np.random.default_rng(1), 20_000, alike=0.7)
    wrong = table["rating"].to_numpy().reshape(-1, 5) != truth[:, None]
    [pair] = tetrads.dependent_pairs(consensus.read(table))
    assert {pair.lead, pair.other} == {0, 1}
    assert pair.correlation == pytest.approx(np.corrcoef(wrong.T)[0, 1], abs=0.02)


@pytest.mark.parametrize("model", [None, "dawid-skene"])
def test_a_summary_looks_for_dependent_pairs_once(model, monkeypatch):
    tallies, tally = [], tetrads._tally
    monkeypatch.setattr(tetrads, "_tally", lambda *a: tallies.append(a) or tally(*a))
    summary = repr(consensus.fit(fitted("copy")[0], model, method="map"))
    assert "a copy" in summary
    assert len(tallies) == 1


def test_of_four_judges_the_related_pair_is_named():
    named = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        table, _ = designs.relatives(rng, 1500, rng.uniform(0.72, 0.88, 4), alike=0.7)
        pairs = consensus.fit(table, "dawid-skene", method="map").checks.pairs
        named += list(pairs.index[pairs["flagged"]])
    assert named.count((0, 1)) >= max(15, len(named) - 1)
