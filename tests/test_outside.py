"""Covariates and a classifier's predictions, as a prior over each item's class."""

import pickle
from itertools import islice

import awkward as designs
import exact
import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.special import logsumexp, softmax

import consensus
from consensus import InputError
from consensus.cli import main
from consensus.models import MODELS
from consensus.models.base.regression import rewritten, with_regression
from consensus.readers.merging import extended
from consensus.toolchain.build import translate
from consensus.toolchain.cmdstan import find_or_install

pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")
QUICK = {"method": "gibbs", "chains": 2, "warmup": 200, "draws": 400, "seed": 1}
EFFECTS = {("age", 1): 0.1, ("age", 2): -0.05, ("site=b", 1): 1.0, ("site=b", 2): 0.0}


def study(items, seed=1):
    """Return ratings, covariates, a classifier that is twice too sure, and truth."""
    rng = np.random.default_rng(seed)
    age, site = rng.normal(50, 10, items).round(1), rng.choice(["a", "b"], items)
    scores = np.column_stack(
        [0 * age, 0.1 * (age - 50) + (site == "b"), 2 - 0.05 * age]
    )
    hunch = rng.normal(size=scores.shape)
    truth = (scores + hunch + rng.gumbel(size=scores.shape)).argmax(1)
    table = designs.rated(rng, truth, *designs.crews(rng, items, 4, 3), [0.8] * 4, 3)
    facts = pd.DataFrame({"age": age, "site": site})
    return table, facts, pd.DataFrame(softmax(2 * hunch, 1)), truth


TABLE, FACTS, HUNCH, TRUTH = study(900)
BOTH = {"covariates": FACTS, "predictions": HUNCH}


@pytest.fixture(scope="module")
def fit():
    return consensus.fit(TABLE, "dawid-skene", **BOTH, **QUICK)


def test_effects_and_trust_are_recovered(fit):
    effects = fit.effects
    wanted = pd.Series(EFFECTS | {("(predictions)", "(all)"): 0.5})
    assert list(effects.index) == list(wanted.index)
    assert (abs(effects["mean"] - wanted) < 3.5 * effects["sd"]).all()
    shares = np.bincount(TRUTH) / len(TRUTH)
    assert (abs(fit.prevalence["mean"] - shares) < 3 * fit.prevalence["sd"]).all()
    np.testing.assert_allclose(
        fit.probabilities.mean(), fit.prevalence["mean"], atol=0.005
    )


@pytest.mark.parametrize("model", [None, "dawid-skene"])
def test_outside_evidence_improves_the_probabilities(model):
    plain, better = (
        exact.log_loss(
            consensus.fit(TABLE, model, **more, **QUICK).probabilities, TRUTH
        )
        for more in ({}, BOTH)
    )
    assert better < 0.92 * plain


def test_gibbs_and_hmc_agree_with_groups_and_gold():
    table, facts, hunch, truth = study(120, seed=2)
    table["half"], gold = table["item"] % 2, pd.Series(truth[:10])
    ratings = consensus.read(
        table, group="half", gold=gold, covariates=facts, predictions=hunch
    )
    model = consensus.DawidSkene(prevalence_prior=[3, 1, 2])
    fits = [
        consensus.fit(ratings, model, method=method, draws=draws, seed=1)
        for method, draws in [("hmc", 1000), ("gibbs", 2500)]
    ]
    for name in fits[0].posterior.draws:
        (a, a_error), (b, b_error) = (exact.mean_and_error(f, name) for f in fits)
        assert (abs(a - b) <= 4.5 * np.hypot(a_error, b_error)).all()
    np.testing.assert_allclose(*(f.effects["sd"] for f in fits), rtol=0.15)


def test_maximum_likelihood_matches_a_plain_calculation():
    fit = consensus.fit(TABLE, "one-coin", covariates=FACTS, method="mle", tol=1e-12)
    design = np.column_stack([np.ones(900), FACTS["age"] - 50, FACTS["site"] == "b"])
    item, rater, rating = TABLE.to_numpy().T

    def loss(values):
        scores = design @ np.column_stack([np.zeros(3), values[:6].reshape(3, 2)])
        joint, coin = (
            scores - logsumexp(scores, 1, keepdims=True),
            values[6:][rater, None],
        )
        np.add.at(
            joint,
            item,
            np.log(np.where(rating[:, None] == range(3), coin, (1 - coin) / 2)),
        )
        return -logsumexp(joint, 1).sum()

    bounds = [(None, None)] * 6 + [(0.5, 0.99)] * 4
    best = optimize.minimize(loss, [0] * 6 + [0.8] * 4, bounds=bounds, tol=1e-13)
    assert fit.posterior.statistics["objective"][-1] == pytest.approx(
        -best.fun, abs=1e-3
    )
    np.testing.assert_allclose(fit.effects["mean"], best.x[2:6], atol=0.005)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_takes_them_by_every_method(name, fit, tmp_path):
    model = with_regression(MODELS[name].bind(fit.ratings))
    steps = model.em_steps(model.em_start(model.vote, use_prior=True), use_prior=True)
    objectives = [objective() for _, objective in islice(steps, 8)]
    assert (np.diff(objectives) > -1e-6).all()

    short = QUICK | {"chains": 1, "warmup": 100, "draws": 100}
    effects = consensus.fit(fit.ratings, name, **short).effects
    assert (abs(effects["mean"] - fit.effects["mean"]) < 2 * fit.effects["sd"]).all()

    (source := tmp_path / "mine.stan").write_text(rewritten(model._apart.program))
    assert '"coefficient"' in translate(find_or_install(), source, "--info")


def test_a_saved_fit_predicts_with_them(fit, tmp_path):
    fit.save(tmp_path)
    loaded = pickle.loads(pickle.dumps(consensus.load(tmp_path)))
    assert loaded.effects.equals(fit.effects)
    assert loaded.to_arviz().posterior["effect"].dims[2:] == ("covariate", "class")
    some = FACTS.index[FACTS["site"] == "b"][:20]  # so one level is absent
    table, more = (
        TABLE[TABLE["item"].isin(some)],
        {n: f.loc[some] for n, f in BOTH.items()},
    )
    again = loaded.predict(table, **more).probabilities
    np.testing.assert_allclose(again, fit.probabilities.loc[some], atol=1e-4)

    whole = loaded.predict(loaded.ratings).probabilities
    np.testing.assert_allclose(whole, fit.probabilities, atol=1e-4)

    plain = consensus.fit(TABLE, "dawid-skene", **QUICK).probabilities
    assert abs(loaded.predict(TABLE).probabilities - plain).to_numpy().mean() < 0.02
    with pytest.raises(InputError, match="Give the same, or none"):
        loaded.predict(table, covariates=FACTS)
    with pytest.raises(InputError, match="has not seen 'c' as 'site'"):
        loaded.predict(table, **more | {"covariates": FACTS.assign(site="c")})


def test_comparing_shows_what_they_add(fit):
    plain = consensus.fit(TABLE, "dawid-skene", **QUICK)
    table = consensus.compare({"plain": plain, "outside": fit})
    assert table.loc["plain", "elpd_diff"] < -3 * table.loc["plain", "se_diff"]
    alone = consensus.compare({"plain": plain, "again": plain})
    assert table.loc["plain", "elpd"] == pytest.approx(alone.loc["plain", "elpd"])


@pytest.mark.parametrize("model", [None, "one-coin"])
def test_items_that_nobody_rated_get_labels(model):
    shuffled = HUNCH.iloc[::-1, ::-1].rename(columns=str)
    fit = consensus.fit(
        TABLE[TABLE["item"] < 600], model, predictions=shuffled, **QUICK
    )
    labels = fit.labels.sort_index()[600:]
    assert (labels["ratings"] == 0).all()
    commonest = np.bincount(TRUTH).max() / len(TRUTH)
    assert (labels["label"] == TRUTH[600:]).mean() > commonest + 0.04


def test_a_predicted_item_keeps_the_facts_in_its_empty_row(tmp_path):
    (path := tmp_path / "ratings.csv").write_text(
        "item,a,b,site,age,words\n1,x,y,n,30,one\n2,,,s,40,two\n3,y,y,n,50,three\n4,,,,,"
    )
    facts = {"group": "site", "covariates": ["age"], "text": "words"}
    hunch = pd.DataFrame({"x": [0.1, 0.2], "y": [0.9, 0.8]}, [1, 2])
    read = consensus.read(path, predictions=hunch, **facts)
    assert (read.items.tolist(), read.group.tolist()) == ([1, 2, 3], [0, 1, 0])
    assert (read.covariates["age"][1], read.text[1]) == (40, "two")


def test_columns_and_files_read_as_frames_do(fit, tmp_path):
    wide = TABLE.pivot(index="item", columns="rater", values="rating").add_prefix("r")
    long = TABLE.join(FACTS, on="item")
    FACTS.rename_axis("item").to_csv(
        facts := tmp_path / "facts.csv", sep=";", decimal=","
    )
    HUNCH.rename_axis("id").to_csv(hunch := tmp_path / "hunch.csv")
    for source, covariates in [
        (long, ["age", "site"]),
        (wide.join(FACTS), "AGE,site"),
        (TABLE, facts),
    ]:
        read = consensus.read(source, covariates=covariates, predictions=hunch)
        assert len(read.raters) == 4
        np.testing.assert_allclose(read.features(), fit.ratings.features(), atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": FACTS[1:]}, "item '0' has no value in 'age'"),
        (
            {"covariates": FACTS.assign(age=[np.nan, *FACTS["age"][1:]])},
            "item '0' has no",
        ),
        ({"covariates": FACTS.assign(age=["old", *FACTS["age"][1:]])}, "such as 'old'"),
        ({"covariates": FACTS.assign(age=["?", *FACTS["age"][1:].round()])}, r"'\?'"),
        ({"covariates": FACTS.rename(index="x{}".format)}, "must be written alike"),
        ({"covariates": ["height"]}, "no such column"),
        (
            {"predictions": HUNCH.set_axis(list("abc"), axis=1)},
            "a column for each class",
        ),
        ({"predictions": np.log(HUNCH)}, "not probabilities"),
        ({"predictions": pd.concat([HUNCH, HUNCH[:1]])}, "more than one prediction"),
        ({"predictions": HUNCH.to_numpy()}, "must be a DataFrame"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        consensus.read(TABLE, **options)


def test_a_word_in_an_update_does_not_turn_numbers_into_levels():
    old = consensus.read(TABLE[TABLE["item"] < 50], covariates=FACTS)
    new = TABLE[TABLE["item"] == 50].assign(age="unknown", site=FACTS["site"][50])
    with pytest.raises(InputError, match="'age' was numbers, but now has 'unknown'"):
        extended(old, new, covariates=["age", "site"])


def test_a_covariate_with_one_level_has_no_effects(tmp_path):
    fit = consensus.fit(TABLE.assign(site="a"), covariates=["site"], method="map")
    assert fit.effects.empty and "Empty" not in repr(fit)
    fit.report(tmp_path / "report.html")


def test_many_small_groups_point_to_covariates():
    table = TABLE.assign(age=FACTS["age"].round()[TABLE["item"]].to_numpy())
    fit = consensus.fit(table, "dawid-skene", group="age", method="map")
    assert "--covariates" in exact.finding(fit, "small-groups").advice


def test_the_command_writes_and_reports_the_effects(tmp_path):
    TABLE.join(FACTS, on="item").to_csv(file := tmp_path / "ratings.csv", index=False)
    HUNCH.rename_axis("item").to_csv(hunch := tmp_path / "hunch.csv")
    more, out = (
        ["--covariates", "age,site", "--predictions", str(hunch)],
        tmp_path / "out",
    )
    assert main(["fit", str(file), *more, "--method", "map", "--out", str(out)]) == 0
    assert len(pd.read_csv(out / "effects.csv")) == 5
    assert "site=b" in (out / "report.html").read_text()
    assert (
        main(["predict", str(out), str(file), *more, "--out", str(tmp_path / "new")])
        == 0
    )
    labels = [pd.read_csv(folder / "labels.csv") for folder in (out, tmp_path / "new")]
    np.testing.assert_allclose(*(table["probability"] for table in labels), atol=1e-4)
