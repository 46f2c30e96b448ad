"""The tables of a fit, groups, bad options, and simulation."""

import exact
import numpy as np
import pandas as pd
import pytest

import consensus

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")


@pytest.fixture(scope="module")
def fit(awkward):
    return consensus.fit(awkward, "dawid-skene", method="gibbs", interval=0.5, seed=1)


def test_tables_agree_with_the_draws_under_the_users_names(fit):
    posterior = fit.to_arviz().posterior
    entry = posterior["confusion"].sel(rater="b", rating="unsure", **{"class": "yes"})
    expected = [entry.mean(), entry.std(), *entry.quantile([0.25, 0.75])]
    np.testing.assert_allclose(
        fit.confusion.loc["b", "yes", "unsure"], expected, atol=1e-3
    )

    yes = posterior["prevalence"].sel({"class": "yes"})
    gap = yes.sel(group="south") - yes.sel(group="north")
    row = fit.differences.loc["south", "north", "yes"]
    assert row["mean"] == pytest.approx(gap.mean().item(), abs=1e-6)
    assert row["probability_higher"] == (gap > 0).mean()

    overall = (4 * yes.sel(group="north") + 3 * yes.sel(group="south")) / 7
    specificity, sensitivity = (posterior["confusion"][:, :, 0, k, k] for k in (0, 1))
    accuracy = overall.data * sensitivity.data + (1 - overall.data) * specificity.data
    found = fit.raters.loc["a", ["ratings", "accuracy", "sensitivity", "specificity"]]
    expected = [8, accuracy.mean(), sensitivity.mean(), specificity.mean()]
    np.testing.assert_allclose(found.astype(float), expected, atol=1e-6)


def test_labels_stand_beside_the_vote(fit):
    labels = fit.labels
    assert list(labels["vote"]) == ["no", "no", "yes", "yes", "no", None, "no"]
    assert list(labels.index[labels["vote_tied"]]) == [5, 7]
    assert list(labels.loc[7, ["label", "probability", "gold"]]) == ["no", 1, True]
    likeliest = fit.probabilities.idxmax(axis=1).mask(labels["tied"], "no")
    assert list(labels["label"]) == list(likeliest)


def test_a_tie_goes_to_the_first_class_and_is_flagged():
    table = [["a", "b"], ["b", "a"], ["a", "a"], ["b", "b"]]
    labels = consensus.fit(table, "one-coin", method="map", seed=1).labels
    assert list(labels["tied"]) == [True, True, False, False]
    assert list(labels["label"]) == ["a", "a", "a", "b"]


@pytest.mark.parametrize("method", ["gibbs", "hmc"])
def test_a_gap_within_monte_carlo_error_is_a_tie(method):
    """Swapping both the classes and the raters leaves these ratings as they are."""
    half = [[0, 0, 0, 0]] * 30 + [
        [0, 0, 0, 1],
        [0, 0, 1, 0],
        [0, 1, 0, 0],
        [1, 0, 0, 0],
    ]
    table = np.vstack([[0, 0, 1, 1], half, 1 - np.array(half)])
    for seed in range(3):
        fit = consensus.fit(table, "dawid-skene", method=method, seed=seed)
        assert fit.labels["probability"][0] != 0.5
        for labels in (fit.labels, fit.predict(table).labels):
            assert list(labels.index[labels["tied"]]) == [0]
            assert labels["label"][0] == 0


def test_rates_are_named_by_class_unless_the_positive_one_is_known():
    confusion = [[0.95, 0.05], [0.3, 0.7]]
    made = consensus.simulate(
        900, 4, ["cancer", "control"], confusion=confusion, seed=1
    )
    options = {"model": "dawid-skene", "method": "gibbs", "draws": 100, "seed": 1}
    plain = consensus.fit(made.ratings, **options)
    assert "sensitivity" not in repr(plain).lower()
    told = consensus.fit(made.ratings, positive="Cancer", **options).raters
    for rate, name in [("sensitivity", "cancer"), ("specificity", "control")]:
        expected = plain.confusion.loc[:, name, name]
        for table, column in [(told, rate), (plain.raters, f"recall_{name}")]:
            np.testing.assert_allclose(table[column], expected["mean"])
            np.testing.assert_allclose(table[f"{column}_upper"], expected["upper"])


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        ([0, 1], 1),
        ([1, 2], None),
        (["cancer", "control"], None),
        (["ill", "well"], None),
        (["fraud", "legit"], None),
        (["spam", "not spam"], "spam"),
        (["no", "yes"], "yes"),
        (["abnormal", "normal"], "abnormal"),
        (["+", "-"], "+"),
        ([True, False], True),
    ],
)
def test_positive_class(classes, positive):
    assert consensus.read([classes], classes=classes).positive_class == positive


def test_a_class_that_nobody_chose_stays_rare(clean):
    fit = consensus.fit(clean.ratings, classes=[1, 2, 3, 4, 5], method="gibbs", seed=1)
    assert (fit.prevalence.loc[[4, 5], "mean"] < 0.03).all()
    assert fit.diagnostics.ok


def test_answers_need_not_be_classes():
    made = consensus.simulate(200, 4, 2, accuracy=0.9, prevalence=[0.6, 0.4], seed=1)
    table = made.ratings.to_frame().replace({"rating": {1: "faint", 2: "strong"}})
    reading = {"classes": ["well", "ill"], "method": "gibbs", "seed": 1}
    with pytest.raises(consensus.InputError, match="None of the ratings"):
        consensus.fit(table, **reading)
    fit = consensus.fit(table, consensus.DawidSkene([[8, 2], [2, 8]]), **reading)
    assert ((fit.labels["label"] == "ill") == (made.truth == 2)).mean() > 0.9
    assert "accuracy" not in fit.raters
    assert "prevalence" in repr(fit)


def test_intervals_for_groups_cover_the_truth():
    covered = []
    for seed in range(60):
        made = consensus.simulate(
            240, 4, 2, groups=3, model=consensus.DawidSkene([[9, 2], [2, 9]]), seed=seed
        )
        table = consensus.fit(
            made.ratings, method="gibbs", draws=500, seed=seed
        ).prevalence
        truth = made.prevalence.ravel()
        covered += list(((table["lower"] < truth) & (truth < table["upper"]))[::2])
    # Groups of one data set share raters, so count only the data sets as independent.
    assert abs(np.mean(covered) - 0.9) < 2.5 * np.sqrt(0.09 / 60)


def test_ordinal_prior_favours_near_misses():
    ratings = consensus.read([[1, 2, 3, 4, 5]])
    row = consensus.DawidSkene("ordinal").bind(ratings).weights[0, 1]
    assert row[1] > row[0] == row[2] > row[3] > row[4]
    words = consensus.fit([["low", "mid", "high"]], "ordinal", method="map", seed=1)
    assert exact.finding(words, "ordinal-order").details["classes"] == [
        "high",
        "low",
        "mid",
    ]


def test_printing_a_model_shows_its_priors():
    text = str(
        consensus.DawidSkene(prevalence_prior=[3, 3], confusion_prior=[[8, 2], [2, 8]])
    )
    assert "Dirichlet([3.0, 3.0])" in text
    assert "[[8.0, 2.0], [2.0, 8.0]]" in text
    assert "Beta(4, 2)" in str(consensus.OneCoin())


def test_displays_keep_names_as_text():
    fit = consensus.fit([["<b>", "<b>", "<i>"], ["<i>"] * 3], method="map", seed=1)
    for shown in (fit, fit.ratings, fit.predict(fit.ratings)):
        assert "&lt;b&gt;" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "glad"}, "no model 'glad'.*dawid-skene"),
        ({"method": "vi"}, "no method 'vi'"),
        ({"init": "zero"}, "no init"),
        ({"chains": 0}, "chains must be"),
        ({"draws": 2.5}, "draws must be"),
        ({"draws": 10**12}, "limit is 10,000,000 draws"),
        ({"seed": -1}, "seed must be"),
        ({"interval": 90}, "between 0 and 1"),
        ({"model": consensus.DawidSkene([[8, 2], [2, 8]])}, "shape.*3 classes"),
        (
            {"model": consensus.DawidSkene({"z": np.ones((3, 3))})},
            "not in the data: 'z'",
        ),
        ({"positive": 1}, "needs two classes"),
        ({"model": consensus.DawidSkene(0.1 + 0.7 * np.eye(3))}, "sums to 1"),
        ({"model": consensus.DawidSkene({1: 0.17 + 0.5 * np.eye(3)})}, "sums to 1"),
        ({"model": consensus.OneCoin((0.8, 0.2))}, "accuracy_prior sums to 1"),
        ({"model": consensus.Mace(prevalence_prior=[0.5, 0.3, 0.2])}, "sums to 1"),
        ({"model": consensus.DawidSkene(np.ones((4, 3, 3)))}, "each of 5 raters"),
        ({"model": consensus.Pooled(prevalence_prior=[1, 1])}, "each of the 3 classes"),
    ],
)
def test_bad_options_are_named(clean, options, message):
    with pytest.raises(consensus.InputError, match=message):
        consensus.fit(clean.ratings, **options)


@pytest.mark.parametrize(
    "prior", [[[1, 0], [1, 1]], [[1, np.nan]], [[1], [1, 2]], "flat"]
)
def test_bad_priors_are_refused_at_once(prior):
    with pytest.raises(consensus.InputError, match="prior"):
        consensus.DawidSkene(prior)


def test_a_prior_may_have_a_matrix_for_each_rater_or_be_jeffreys(clean):
    weights = 1 + np.arange(1, 6)[:, None, None] * np.eye(3)
    by_array, by_name = (
        consensus.fit(clean.ratings, consensus.DawidSkene(prior), method="map")
        for prior in (weights, dict(enumerate(weights, 1)))
    )
    assert by_array.confusion.equals(by_name.confusion)
    vague = consensus.DawidSkene(np.full((2, 2), 0.5), prevalence_prior=[0.5, 0.5])
    assert consensus.fit([[0, 0], [1, 1]], vague, method="map").diagnostics.ok


def test_mace_finds_a_spammer_and_their_habit():
    confusion = np.tile(0.05 + 0.85 * np.eye(3), (5, 1, 1))
    confusion[4] = [0.1, 0.1, 0.8]
    made = consensus.simulate(
        800, 5, 3, confusion=confusion, prevalence=[0.4, 0.3, 0.3], seed=1
    )
    posterior = consensus.fit(made.ratings, "mace", method="gibbs", seed=1).posterior
    for name, part, truth in [
        ("competence", slice(None), [0.85] * 4 + [0]),
        ("habit", 4, confusion[4, 0]),
    ]:
        gap = abs(posterior.mean[name][part] - truth)
        assert (gap < 4 * posterior.sd[name][part]).all()


def test_simulation_follows_its_parameters():
    confusion = np.array([[0.7, 0.2, 0.1], [0.05, 0.75, 0.2]])
    made = consensus.simulate(
        20_000,
        ["a", "b", "c"],
        2,
        ratings_per_item=2,
        other_ratings=["?"],
        prevalence=[0.3, 0.7],
        confusion=confusion,
        gold=5,
        seed=1,
    )
    table = made.ratings.to_frame().join(made.truth, on="item")
    assert not table.duplicated(["item", "rater"]).any()
    found = pd.crosstab(table["truth"], made.ratings.rating, normalize="index")
    np.testing.assert_allclose(found, confusion, atol=4 * np.sqrt(0.25 / 12_000))
    assert (made.truth == 1).mean() == pytest.approx(
        0.3, abs=4 * np.sqrt(0.21 / 20_000)
    )
    assert made.ratings.n_gold == 5


def test_simulation_copies_a_design():
    design = consensus.datasets.anesthesia()
    made = consensus.simulate(design, seed=1).ratings
    assert made.to_frame()[["item", "rater"]].equals(
        design.to_frame()[["item", "rater"]]
    )
    assert consensus.simulate(consensus.datasets.caries(), seed=1).truth.size == 3869
