"""Recalibration: cautious where raters may err together, and corrected by gold."""

from dataclasses import replace

import exact
import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

import consensus
from consensus.ratings.patterns import Patterns
from consensus.recalibration.agreement import RaterAgreement

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")


def fit(ratings, model=None, **options):
    options = {"method": "gibbs", "draws": 200, "warmup": 200, "seed": 1} | options
    return consensus.fit(ratings, model, **options)


def width(table):
    return (table["upper"] - table["lower"]).mean()


def right(result, truth, chosen=slice(None)):
    return np.mean((result.item_probabilities.argmax(1) == truth)[chosen])


def panel(rng, truth, accuracy, shared):
    """Rate two classes; `shared` is the latent correlation of raters' luck."""
    luck = np.sqrt(shared) * rng.normal(size=(len(truth), 1))
    luck = luck + np.sqrt(1 - shared) * rng.normal(
        size=(len(truth), accuracy.shape[-1])
    )
    return truth[:, None] ^ (luck > ndtri(accuracy))


@pytest.fixture(scope="module")
def adjusted(herd):
    return fit(herd[0])


@pytest.fixture(scope="module")
def lenient():
    """Five judges who pass too many items, and the truth."""
    rng = np.random.default_rng(1)
    truth = (rng.random(2000) < 0.35).astype(int)
    accuracy = np.where(truth[:, None], 0.93, [0.6, 0.65, 0.7, 0.75, 0.7])
    return panel(rng, truth, accuracy, shared=0.5), truth


def test_it_cures_overconfidence(herd, adjusted):
    ratings, truth = herd
    plain = fit(ratings, "pooled")
    gaps = [f.labels["probability"].mean() - right(f, truth) for f in (plain, adjusted)]
    assert abs(gaps[1]) < gaps[0]
    losses = [exact.log_loss(f.probabilities, truth) for f in (plain, adjusted)]
    assert losses[1] < 0.7 * losses[0]
    accuracy = (ratings.rating.reshape(-1, 10) == truth[:, None]).mean(0)
    assert adjusted.raters["lower"].lt(accuracy).all()
    assert adjusted.raters["upper"].gt(accuracy).all()


def test_the_option_overrides_either_default(herd, adjusted):
    ignored, named = fit(herd[0], dependence="ignore"), fit(herd[0], "pooled")
    assert ignored.probabilities.equals(named.probabilities)
    assert named.estimates is named.posterior
    estimated = fit(herd[0], "pooled", dependence="estimate")
    assert estimated.probabilities.equals(adjusted.probabilities)
    assert estimated.raters.equals(adjusted.raters)


def test_the_tables_agree_with_one_another(herd, adjusted):
    ratings, draws = herd[0], adjusted.to_arviz().posterior
    np.testing.assert_allclose(
        draws["prevalence"].mean(["chain", "draw"]), adjusted.prevalence["mean"], 1e-5
    )
    # Each of the two is an average over some hundreds of independent draws.
    errors = 4 * adjusted.prevalence["sd"] * np.sqrt(2 / 400)
    gaps = adjusted.probabilities.mean() - adjusted.prevalence["mean"]
    assert (abs(gaps) < errors).all()

    chances = adjusted.predict(ratings).item_probabilities
    np.testing.assert_allclose(chances, adjusted.item_probabilities, atol=1e-9)
    answers = np.eye(3)[ratings.rating.reshape(-1, 10)]
    joint = np.einsum("ik,ijl->jkl", chances, answers) / len(chances)
    drawn = (draws["prevalence"] * draws["confusion"]).transpose(
        "chain", "draw", "rater", "class", "rating"
    )
    # The model's prior also draws each rater toward the others, by a sampling error.
    errors = 4 * drawn.std(["chain", "draw"]) * np.sqrt(2 / 400) + 3 * np.sqrt(
        joint / 1500
    )
    assert (abs(drawn.mean(["chain", "draw"]) - joint) < errors).all()


def test_raters_are_compared_more_surely_than_each_is_known():
    rng = np.random.default_rng(1)
    truth = rng.integers(2, size=1500)
    result = fit(panel(rng, truth, np.array([0.7, 0.8, 0.8, 0.9, 0.9]), shared=0.3))
    accuracy = result.to_arviz().posterior["accuracy"]
    assert width(result.raters) > 0.1
    assert (accuracy[..., 4] > accuracy[..., 0]).mean() > 0.95


@pytest.mark.parametrize(
    "design",
    [
        {"raters": 5, "classes": 3},
        {"raters": 6, "classes": 2, "ratings_per_item": 4},
        {"raters": 40, "classes": 4, "ratings_per_item": 5},
    ],
)
def test_independent_raters_get_the_models_own_answer(design):
    classes = design["classes"]
    weights = np.where(np.eye(classes), 8, 2 / (classes - 1))
    model = consensus.DawidSkene(weights, prevalence_prior=5)
    sums = np.zeros((2, 3))
    for seed in range(2):
        made = consensus.simulate(1500, model=model, seed=seed, **design)
        for row, f in zip(
            sums, (fit(made.ratings, model), fit(made.ratings)), strict=True
        ):
            loss = exact.log_loss(f.probabilities, made.truth - 1)
            row += loss, width(f.prevalence), width(f.raters)
    assert (sums[1] < [1.15, 1.5, 1.5] * sums[0]).all()


def test_a_design_that_cannot_show_dependence_is_not_trusted():
    made = consensus.simulate(3000, 3, 2, accuracy=0.85, seed=1)
    default, named = fit(made.ratings), fit(made.ratings, "dawid-skene", draws=None)
    assert default.dependence.independence == 0
    assert width(default.prevalence) > 2 * width(named.prevalence)
    assert "saturated" in exact.codes(named)
    assert "saturated" not in exact.codes(default)


def test_gold_corrects_a_shared_bias_and_narrows_as_foretold(lenient):
    table, truth = lenient
    blind = fit(table)
    widths = blind.plan(range(0, 400, 10), [0])["prevalence_width"].droplevel(1)
    needed = (widths <= widths[0] / 2).idxmax()
    assert "have an expert settle" in blind.advice.steps["Gold"]
    halved = fit(table, gold=dict(enumerate(truth[:needed])))
    assert 0.35 < width(halved.prevalence) / width(blind.prevalence) < 0.7

    told = fit(table, gold=dict(enumerate(truth[:400])))
    share = told.prevalence.loc[1]
    assert abs(share["mean"] - truth.mean()) < 3 * share["sd"] < 0.07
    losses = [exact.log_loss(f.probabilities[400:], truth[400:]) for f in (blind, told)]
    assert losses[1] < losses[0]
    assert (told.labels["probability"][:400] == 1).all()
    assert "selected-gold" not in exact.codes(told)

    # Cross-validation on the gold items foretells the accuracy on the others.
    others = right(told, truth, slice(400, None))
    error = np.sqrt(others * (1 - others) * (1 / 400 + 1 / 1600))
    assert abs(told.gold_check.accuracy - others) < 3 * error
    assert told.gold_check.calibration["items"].sum() == 400


def test_gold_that_contradicts_a_named_model_is_a_finding(lenient):
    table, truth = lenient
    named = fit(table, "dawid-skene", gold=dict(enumerate(truth[:200])))
    assert exact.finding(named, "overconfident").severity == consensus.Severity.WARNING


@pytest.mark.parametrize("model", [None, "dawid-skene"])
def test_a_gold_items_own_class_does_not_reach_its_check(lenient, model):
    table, truth = lenient
    gold = dict(enumerate(truth[:40]))
    first, second = (
        fit(table[:300], model, gold=known).gold_check.probabilities
        for known in (gold, gold | {0: 1 - truth[0]})
    )
    np.testing.assert_allclose(first.loc[0], second.loc[0], rtol=1e-9)
    assert not first.equals(second)


@pytest.mark.parametrize("how", ["one class", "easy", "disputed", "corrections"])
def test_picked_gold_does_no_harm(how):
    rng = np.random.default_rng(1)
    truth = (rng.random(3000) < 0.3).astype(int)
    table = panel(rng, truth, np.full(5, 0.8), shared=0.3)
    votes = table.sum(1)
    picked = {
        "one class": truth == 1,
        "easy": votes == 5 * truth,
        "disputed": np.isin(votes, [2, 3]),
        "corrections": (votes > 2) != truth,
    }
    known = np.flatnonzero(picked[how])[:100]
    blind = fit(table, method="map")
    told = fit(table, method="map", gold=dict(zip(known, truth[known], strict=True)))
    rest = np.delete(np.arange(3000), known)
    assert right(told, truth, rest) > right(blind, truth, rest) - 0.015
    assert "selected-gold" in exact.codes(told)


def test_gold_corrects_judges_who_favour_one_group():
    rng = np.random.default_rng(1)
    system = np.arange(1600) % 2
    truth = (rng.random(1600) < 0.5).astype(int)
    accuracy = np.where(truth, 0.9, 0.85 - 0.35 * system)[:, None] + np.zeros(4)
    table = pd.DataFrame(panel(rng, truth, accuracy, shared=0.4))
    ratings = consensus.read(table.assign(system=system), group="system", layout="wide")
    gold = np.where(np.arange(1600) < 300, truth, -1).astype(np.int32)
    actual = truth[system == 1].mean() - truth[system == 0].mean()
    blind, told = (
        fit(r).differences.iloc[1] for r in (ratings, replace(ratings, gold=gold))
    )
    assert abs(told["mean"] - actual) < min(3 * told["sd"], blind["mean"] - actual)


def test_gold_corrects_a_shift_along_a_scale():
    rng = np.random.default_rng(1)
    truth = rng.integers(5, size=1000)
    seen = truth[:, None] + 1 + 0.5 * rng.normal(size=(1000, 5))
    table, rest = seen.round().clip(0, 4).astype(int), slice(60, None)
    told = fit(table, classes=range(5), gold=dict(enumerate(truth[:60])))
    assert right(fit(table, classes=range(5)), truth, rest) < 0.4
    assert right(told, truth, rest) > 0.7  # the top two grades cannot be told apart


def test_gold_tells_which_raters_are_the_wrong_way_round():
    rng = np.random.default_rng(1)
    truth = rng.integers(2, size=600)
    table = panel(rng, truth, np.array([0.2, 0.2, 0.2, 0.85]), shared=0.2)
    told = fit(table, gold=dict(enumerate(truth[:101])))
    assert right(told, truth, slice(101, None)) > 0.8
    assert told.raters["flag"].tolist() == ["inverted"] * 3 + [""]


def test_gold_calibrates_a_lone_judge(lenient):
    table, truth = lenient
    told = fit(table[:, :1], gold=dict(enumerate(truth[:500])))
    assert told.diagnostics.ok
    for answer in (0, 1):
        chosen = table[:, 0] == answer
        actual = truth[:500][chosen[:500]]
        error = np.sqrt(actual.var() / len(actual))
        found = told.item_probabilities[500:][chosen[500:], 1]
        np.testing.assert_allclose(found, actual.mean(), atol=2 * error)


def test_a_rare_class_stays_rare():
    rng = np.random.default_rng(1)
    truth = (np.arange(4000) < 200).astype(int)
    result = fit(panel(rng, truth, rng.uniform(0.85, 0.93, 5), shared=0.2))
    assert 0.04 < result.probabilities[1].mean() < 1.75 * 0.05


def test_raters_who_give_one_answer_have_no_weight():
    rng = np.random.default_rng(1)
    truth = rng.integers(2, size=600)
    table = panel(rng, truth, np.full(10, 0.9), shared=0) * (np.arange(10) >= 7)
    result = fit(table)
    weights = RaterAgreement.of(Patterns.of(result.ratings)).weights
    assert weights[:7].max() < 0.01 * weights[7:].min()
    assert right(result, truth) > 0.95


def test_a_rare_class_is_not_spent_on_hard_items():
    """A third of the items split the raters; some of those also draw a rare answer."""
    rng = np.random.default_rng(1)
    chance = np.tile([0.05, 0.95, 0.5], 300)
    table = (rng.random((900, 20)) < chance[:, None]).astype(int)
    table[2:180:3][rng.random((60, 20)) < 0.1] = 2
    named, default = fit(table, "dawid-skene"), fit(table)
    assert (named.labels["label"] == 2).sum() > 200
    assert exact.finding(named, "lost-classes").details == {"classes": [2]}
    assert (default.labels["label"] == 2).sum() < 30
    assert "lost-classes" not in exact.codes(default)


def test_a_prior_on_the_prevalence_reaches_the_probabilities(lenient):
    table = lenient[0][:200]
    sure = consensus.Pooled(prevalence_prior=[9000, 1000])
    result = fit(table, sure, dependence="estimate")
    own = fit(table, sure).probabilities[1].mean()
    assert (
        0.1 < result.probabilities[1].mean() < own < fit(table).probabilities[1].mean()
    )


def test_the_model_may_have_seen_other_raters_and_groups(lenient):
    from consensus.workflow.conclusion import conclude
    from consensus.workflow.estimation import estimate

    table = lenient[0][:500]
    fewer = fit(table[:, :4])
    twice = np.column_stack([table[:, :4], table[:, 3]])
    halves = pd.DataFrame(twice).assign(half=np.arange(500) % 2)
    given = consensus.read(halves, group="half", layout="wide")
    found = estimate(fewer.bound, fewer.settings, 1)
    result = conclude(given, fewer.bound, found, fewer.settings)
    assert result.prevalence.index.nlevels == 2
    accuracy, sd = result.mean.accuracy, result.estimates.sd["accuracy"]
    assert abs(accuracy[4] - accuracy[3]) < 4 * sd[3] * np.sqrt(2 / 800)
    assert np.mean(result.labels["label"] == fewer.labels["label"]) > 0.9
