"""What each rater is worth, and who is flagged."""

from dataclasses import replace

import awkward
import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import consensus


def fitted(table, **options):
    return consensus.fit(table, method="map", seed=1, **options)


@pytest.fixture(scope="module")
def crowd():
    """Thirty diligent raters of a class of one in five, and five who are not."""
    rng = np.random.default_rng(1)
    truth = (rng.random(1500) < 0.2).astype(int)
    item, rater = awkward.crews(rng, 1500, 30, 4)
    table = awkward.rated(rng, truth, item, rater, rng.uniform(0.78, 0.95, 30))
    answers = {
        "constant": lambda items: 0,
        "habit": lambda items: (rng.random(len(items)) < 0.08).astype(int),
        "random": lambda items: rng.integers(2, size=len(items)),
        "contrary": lambda items: 1 - truth[items],
    }
    parts = [table.astype({"rater": str})]
    for name, answer in answers.items():
        items = rng.choice(1500, 150, replace=False)
        parts.append(
            pd.DataFrame({"item": items, "rater": name, "rating": answer(items)})
        )
    gold = pd.Series(truth).sample(100, random_state=1)
    return fitted(pd.concat(parts), gold=gold), gold


def test_each_kind_of_spammer_is_flagged_and_nobody_else(crowd):
    fit, _ = crowd
    assert fit.raters.query("flag != ''")["flag"].to_dict() == {
        "constant": "always one answer",
        "habit": "nearly always one answer",
        "random": "no better than guessing",
        "contrary": "inverted",
    }
    [finding] = (f for f in fit.findings if f.code == "flagged-raters")
    assert finding.severity == consensus.Severity.CAUTION
    assert set(finding.details["raters"]) == {"constant", "habit", "random", "contrary"}


def test_information_is_the_mutual_information(crowd):
    fit, _ = crowd
    [prevalence], confusion = fit.mean.prevalence, fit.mean.confusion
    for matrix, found in zip(confusion, fit.raters["information"], strict=True):
        joint = prevalence[:, None] * matrix
        apart = np.outer(joint.sum(1), joint.sum(0))
        assert found == pytest.approx(entropy(joint.ravel(), apart.ravel(), base=2))
    information = fit.raters["information"]
    assert information["constant"] < information[fit.raters["flag"] == ""].min() / 3


def test_accuracy_on_gold_is_a_plain_count(crowd):
    fit, gold = crowd
    table = fit.ratings.to_frame().query("item in @gold.index")
    right = (table["rating"] == gold[table["item"]].to_numpy()).groupby(table["rater"])
    raters = fit.raters.loc[right.size().index]
    np.testing.assert_array_equal(raters["gold_ratings"], right.size())
    np.testing.assert_allclose(raters["gold_accuracy"], right.mean())


def test_a_reversed_scale_is_inverted():
    confusion = np.tile(np.eye(3) * 0.7 + 0.1, (5, 1, 1))
    confusion[4] = confusion[4, :, ::-1]
    made = consensus.simulate(
        300, 5, 3, confusion=confusion, prevalence=[1 / 3] * 3, seed=1
    )
    assert fitted(made.ratings).raters["flag"].tolist() == [""] * 4 + ["inverted"]


@pytest.mark.parametrize("name", awkward.CASES)
def test_an_awkward_design_flags_only_its_idlers_and_copies(name):
    table, _ = awkward.CASES[name][0](np.random.default_rng(0))
    flags = fitted(table).raters.query("flag != ''")["flag"]
    expected = {"copy": 1, "near copy": 1, "three copies": 2, "idlers": 7}
    assert len(flags) == (expected | {"near idlers": 7}).get(name, 0)
    assert all(("copy" if "cop" in name else "one answer") in flag for flag in flags)


def test_raters_who_never_meet_are_not_judged():
    table = consensus.simulate(
        2000, 4, 2, ratings_per_item=1, seed=1
    ).ratings.to_frame()
    table.loc[table["rater"] == 1, "rating"] = 1
    assert not fitted(table).raters["flag"].any()


def test_the_cost_of_dropping_a_rater_is_what_the_labels_lose():
    accuracy = [0.95, 0.75, 0.75, 0.7, 0.5]
    made = consensus.simulate(
        2000, 5, 2, accuracy=accuracy, prevalence=[0.5] * 2, seed=1
    )
    fit = fitted(made.ratings, model="dawid-skene")
    right = fit.labels["label"] == made.truth
    for place, cost in enumerate(fit.raters["cost_of_dropping"]):
        rest = fit.ratings.only(fit.ratings.rater != place)
        loss = right.astype(int) - (fit.predict(rest).labels["label"] == made.truth)
        assert cost == pytest.approx(loss.mean(), abs=4 * loss.sem() + 0.002)
    assert fit.raters["cost_of_dropping"].iloc[0] > 0.05


def test_a_copy_costs_little_to_drop():
    table, _ = awkward.relatives(np.random.default_rng(1))
    costs = fitted(table).raters["cost_of_dropping"]
    assert costs.iloc[:2].max() < costs.iloc[2:].min() / 2


def test_answers_that_are_not_classes_have_information_but_no_accuracy():
    ratings = consensus.simulate(200, 4, 2, accuracy=0.85, gold=40, seed=1).ratings
    ratings = replace(ratings, categories=pd.Index(["dull", "shiny"], name="rating"))
    raters = fitted(ratings, model=consensus.DawidSkene([[4, 1], [1, 4]])).raters
    assert raters["information"].min() > 0.1
    assert "gold_accuracy" not in raters
