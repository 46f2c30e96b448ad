"""Plans, lists of items to settle, and rankings of groups."""

import io

import numpy as np
import pandas as pd
import pytest

import consensus
from consensus.cli import main


def fitted(ratings, model=None, **options):
    return consensus.fit(ratings, model, method="gibbs", seed=1, **options)


def width(fit):
    return (fit.prevalence["upper"] - fit.prevalence["lower"]).mean()


@pytest.fixture(scope="module")
def crowd(herd):
    """The first three of ten raters who share their mistakes; and the truth."""
    ratings, truth = herd
    table = ratings.to_frame()
    return fitted(table[table["rater"] < 3]), table, pd.Series(truth)


def test_a_plan_starts_from_the_fit_and_only_gains(crowd):
    fit = crowd[0]
    plan = fit.plan(gold=[200, 0, 50], ratings=[0, 1, 2])
    assert plan.index.names == ["gold", "ratings"]
    now = plan.loc[0, 0]
    assert now["accuracy"] == pytest.approx(fit.labels["probability"].mean())
    assert now["prevalence_width"] == pytest.approx(width(fit))
    assert plan.xs(0, level="ratings")["prevalence_width"].is_monotonic_decreasing
    assert plan.loc[0]["accuracy"].is_monotonic_increasing
    assert plan.loc[200, 0]["wrong"] == pytest.approx(
        1300 * (1 - plan.loc[200, 0]["accuracy"])
    )


def test_what_was_planned_comes(crowd):
    fit, table, truth = crowd
    first = fit.update(gold=truth[fit.next_to_settle(150).index])
    assert fit.plan([150], [0])["prevalence_width"].item() == pytest.approx(
        width(first), rel=0.3
    )
    planned = first.plan([150], [2]).iloc[0]
    more = truth[first.next_to_settle(150).index]
    last = first.update(table[table["rater"] < 5], gold=more)
    right = (last.labels["label"] == truth)[~last.labels["gold"]]
    assert planned["prevalence_width"] == pytest.approx(width(last), rel=0.3)
    # The level rests on 150 gold items.
    assert planned["accuracy"] == pytest.approx(right.mean(), abs=3 * 0.45 / 150**0.5)


def test_more_ratings_by_independent_raters_give_the_binomial_gain():
    made = consensus.simulate(3000, 3, 2, accuracy=0.75, prevalence=[0.5] * 2, seed=1)
    fit = fitted(made.ratings, "one-coin")
    accuracy = fit.plan([0], [0, 2])["accuracy"].to_numpy()
    three, five = 0.75**3 + 3 * 0.75**2 / 4, 0.896484375  # majorities of three and five
    assert accuracy[1] - accuracy[0] == pytest.approx(five - three, abs=0.02)


def test_with_all_items_gold_only_the_sampling_error_is_left(crowd):
    fit = crowd[0]
    last = fit.plan([10**6], [0]).iloc[0]
    shares = fit.prevalence["mean"]
    binomial = 2 * 1.645 * np.sqrt(shares * (1 - shares) / 1500).mean()
    assert last["wrong"] == 0
    assert last["prevalence_width"] == pytest.approx(binomial, rel=0.01)


def test_a_point_estimate_plans_accuracy_alone():
    fit = consensus.fit(consensus.datasets.caries(), method="map")
    assert list(fit.plan()) == ["accuracy", "wrong"]


@pytest.mark.parametrize(
    "options", [{"gold": [-1]}, {"gold": [0.5]}, {"ratings": [101]}]
)
def test_a_bad_amount_is_refused(crowd, options):
    with pytest.raises(consensus.InputError):
        crowd[0].plan(**options)


def test_items_to_settle_are_a_fair_sample(crowd):
    fit = crowd[0]
    chosen = fit.next_to_settle(400)
    assert chosen["truth"].isna().all()
    assert chosen.index[:50].equals(fit.next_to_settle(50).index)
    sureness = fit.labels["probability"]
    error = sureness.std() / 400**0.5
    assert sureness[chosen.index].mean() == pytest.approx(
        sureness.mean(), abs=4 * error
    )


def test_the_command_plans_and_its_list_comes_back_as_gold(crowd, tmp_path, capsys):
    fit, _, truth = crowd
    fit.save(tmp_path / "fit.npz")
    saved, out = str(tmp_path / "fit.npz"), str(tmp_path / "out")
    assert main(["plan", saved, "--gold", "0,70", "--ratings", "0"]) == 0
    assert (
        f"{fit.plan([70], [0])['prevalence_width'].item():.3f}"
        in capsys.readouterr().out
    )
    assert main(["plan", saved, "--settle", "30"]) == 0
    sheet = pd.read_csv(io.StringIO(capsys.readouterr().out))
    sheet["truth"] = truth[sheet["item"]].to_numpy()
    sheet.loc[20:, "truth"] = None  # the expert stopped early
    sheet.to_csv(tmp_path / "gold.csv", index=False)
    assert (
        main(["update", saved, "--gold", str(tmp_path / "gold.csv"), "--out", out]) == 0
    )
    assert consensus.load(out).ratings.n_gold == 20


@pytest.fixture(scope="module")
def graded():
    prevalence = [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5], [0.22, 0.3, 0.48]]
    options = {"groups": list("ABC"), "prevalence": prevalence, "accuracy": 0.9}
    table = consensus.simulate(900, 5, 3, **options, seed=1).ratings
    return table.to_frame().assign(system=table.groups[table.group[table.item]])


def test_a_ranking_has_the_mean_score_and_the_chance_of_being_best(graded):
    table = graded.assign(rating=graded["rating"].map({1: 0, 2: 5, 3: 10}))
    fit = fitted(table, "dawid-skene", group="system")
    draws = fit.to_arviz().posterior["prevalence"].to_numpy().reshape(-1, 3, 3)
    scores = pd.DataFrame(draws @ [0, 5, 10], columns=list("ABC"))
    ranking = fit.ranking
    assert ranking.index[-1] == "A"
    for group, truth in zip("ABC", [3.5, 6.5, 6.3], strict=True):
        row = ranking.loc[group]
        assert row["score"] == pytest.approx(truth, abs=4 * row["sd"])
        assert row["upper"] == pytest.approx(scores[group].quantile(0.95), abs=0.01)
        assert row["probability_best"] == (scores.idxmax(axis=1) == group).mean()


def test_words_are_ranked_only_in_an_order_that_the_user_gave(graded, tmp_path):
    words = {1: "bad", 2: "good", 3: "great"}
    table = graded.assign(rating=graded["rating"].map(words))
    options = {"group": "system", "method": "map"}
    with pytest.raises(consensus.InputError, match="classes="):
        _ = consensus.fit(table, **options).ranking
    consensus.fit(table, classes=words.values(), **options).save(tmp_path)
    ranking = consensus.load(tmp_path).ranking
    pd.testing.assert_frame_equal(ranking, consensus.fit(graded, **options).ranking)
