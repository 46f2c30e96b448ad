"""The numeric model recovers what was simulated, whatever a user brings."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from measured import (
    BIAS,
    NOISE,
    RATERS,
    SCALE,
    SCORES,
    SHIFT,
    simulated,
    unchecked,
    within_error,
)
from scipy import stats

import consensus
from consensus.cli import main

ENDS = "lower", "upper"
SHORT = {"chains": 1, "warmup": 100, "draws": 300, "seed": 1}


@pytest.fixture(scope="module")
def data():
    return simulated(600)


@pytest.fixture(scope="module")
def centred(data):
    return consensus.fit_normal(data.table, seed=1)


@pytest.fixture(scope="module")
def with_gold(data):
    gold = data.truth[:90]
    return consensus.fit_normal(data.table, gold=gold, group="system", seed=1)


@pytest.fixture(scope="module")
def spoiled(data):
    """Grades from 1 to 5, with a constant, a random and an inverted rater."""
    table = data.table.assign(rating=(data.table["rating"] / 2 - 3).round().clip(1, 5))
    rng = np.random.default_rng(2)
    of = [table["rater"] == rater for rater in RATERS]
    table.loc[of[0], "rating"] = 5
    table.loc[of[1], "rating"] = 6 - table["rating"]
    table.loc[of[5], "rating"] = rng.integers(1, 6, of[5].sum())
    return consensus.fit_normal(table, seed=1)


def error(estimate, truth):
    return np.sqrt(((estimate - truth) ** 2).mean())


def covers(items, truth):
    covered = truth.between(items["lower"], items["upper"]).mean()
    return abs(covered - 0.9) < 4 * np.sqrt(0.9 * 0.1 / len(truth))


def codes(fit):
    return [finding.code for finding in fit.findings]


def test_default_fits_need_no_stan_and_pass_their_checks(centred, with_gold):
    assert centred.settings.method == "gibbs"
    assert (centred.seed, centred.interval) == (1, 0.9)
    assert (codes(centred), codes(with_gold)) == (["no-gold"], [])
    assert "2,400 ratings of 600 items (90 gold, 3 groups)" in repr(with_gold)


def test_raters_are_recovered_with_centred_biases(centred):
    raters = centred.raters.loc[RATERS]
    assert raters["bias"].sum() == pytest.approx(0, abs=1e-9)
    for name, truth in {"bias": BIAS, "scale": SCALE, "noise": NOISE}.items():
        assert within_error(raters[name], raters[f"{name}_sd"], truth)
        assert (raters[f"{name}_sd"] < 0.1).all()
    assert (raters["flag"] == "").all()


def test_truths_are_covered_and_beat_the_plain_mean(data, centred):
    items, truth = centred.items, data.truth + SHIFT
    assert covers(items, truth)
    assert error(items["mean"], truth) < error(items["plain_mean"], truth)
    assert np.allclose(items["plain_mean"], data.table.groupby("item")["rating"].mean())


def test_gold_reveals_the_shift_and_the_shared_error():
    study = simulated(600, shared=1.2)
    fit = consensus.fit_normal(study.table, gold=study.truth[:150], seed=1)
    # What the impressions leave unknown of the truth, whose variance is 4 + 2/3.
    left = (1.2**-2 + 1 / (4 + 2 / 3)) ** -0.5
    found = fit.population.loc[["shift", "mean_scale", "shared_sd"]]
    assert within_error(found["mean"], found["sd"], [SHIFT, 1, left])
    assert (found["sd"] < 0.12).all()
    assert np.allclose(fit.items.query("gold")["upper"], study.truth[:150])
    assert covers(fit.items[150:], study.truth[150:])


@unchecked
@pytest.mark.parametrize(("raters", "each"), [(6, 3), (2, 2), (1, 1), (6, 1)])
def test_intervals_cover_over_many_studies(raters, each):
    held = []
    for seed in range(25):
        study = simulated(180, raters, each, seed=seed)
        options = {"gold": study.truth[:45], "group": "system"} | SHORT
        fit = consensus.fit_normal(study.table, **options)
        items, ranking = fit.items[45:], fit.ranking.loc[SCORES.index]
        scale = fit.raters.loc[RATERS[:raters]]
        held.append(
            [
                study.truth[45:].between(items["lower"], items["upper"]).mean(),
                SCORES.between(ranking["lower"], ranking["upper"]).mean(),
                SCALE[:raters].between(*(scale[f"scale_{e}"] for e in ENDS)).mean(),
            ]
        )
    sd = np.maximum(np.std(held, 0), [0.05, 0.2, 0.2]) / np.sqrt(len(held))
    assert within_error(np.mean(held, 0), sd, 0.9)


def test_groups_are_ranked(with_gold, centred):
    ranking, gap = with_gold.ranking, with_gold.differences.loc[("old", "large")]
    assert list(ranking.index) == ["large", "new", "old"]
    assert within_error(ranking["score"], ranking["sd"], SCORES[ranking.index])
    lead = with_gold.differences.loc[("new", "large")]
    best = stats.norm.cdf(0, lead["mean"], lead["sd"])
    sd = np.sqrt(best * (1 - best) / with_gold.diagnostics.min_ess_bulk)
    assert within_error(ranking["probability_best"], sd, [best, 1 - best, 0])
    assert within_error(gap["mean"], gap["sd"], -2)
    assert gap["probability_higher"] == 0
    with pytest.raises(consensus.InputError, match="two groups"):
        centred.ranking  # noqa: B018


def test_gold_corrects_a_lone_judge_who_favours_a_group():
    study = simulated(3000, 1, 1)
    study.table["rating"] += 2.5 * (study.table["system"] == "old")
    gold = study.truth[:150]
    fit = consensus.fit_normal(study.table, gold=gold, group="system", seed=1)
    ranking = fit.ranking
    assert fit.diagnostics.ok
    assert within_error(ranking["score"], ranking["sd"], SCORES[ranking.index])


def test_useless_raters_are_flagged_and_do_no_harm(data, spoiled):
    assert spoiled.raters["flag"][RATERS].tolist() == [
        *("always one answer", "inverted", "", "", "", "no better than guessing")
    ]
    assert "flagged-raters" in codes(spoiled)
    items, truth = spoiled.items, (data.truth + SHIFT) / 2 - 3
    assert error(items["mean"], truth) < 0.6 * error(items["plain_mean"], truth)


@pytest.mark.parametrize("as_whom", ["twin", RATERS[5]])
def test_a_noisy_rater_is_not_trusted_for_being_repeated(data, centred, as_whom):
    again = data.table[data.table["rater"] == RATERS[5]].assign(rater=as_whom)
    fit = consensus.fit_normal(pd.concat([data.table, again]), seed=1)
    noise = fit.raters.loc[RATERS[5]]
    assert within_error(noise["noise"], noise["noise_sd"], NOISE.iloc[5])
    assert ("copied-raters" in codes(fit)) == (as_whom == "twin")
    assert fit.items["mean"].corr(centred.items["mean"]) > 0.999


def test_a_typo_spoils_nothing(data, centred):
    table = data.table.copy()
    table.loc[7, "rating"] = 999
    fit = consensus.fit_normal(table, seed=1)
    assert fit.findings[0].details == {"items": [1]}
    assert error(fit.items["mean"], centred.items["mean"]) < 0.05


def test_a_typo_in_the_gold_spoils_nothing(data, with_gold):
    gold = data.truth[:90].where(lambda truth: truth.index != 7, 999)
    fit = consensus.fit_normal(data.table, gold=gold, group="system", seed=1)
    assert [(f.code, f.details) for f in fit.findings] == [
        ("wild-gold", {"items": [7]})
    ]
    assert not fit.items["gold"][7]
    assert error(fit.items["mean"][90:], with_gold.items["mean"][90:]) < 0.05


def test_a_rater_with_an_origin_of_their_own_is_corrected():
    table = simulated(100, 4).table
    far = table.assign(rating=table["rating"] + 4000 * (table["rater"] == RATERS[0]))
    near, fit = (consensus.fit_normal(one, seed=1) for one in (table, far))
    assert codes(fit) == ["no-gold"]
    assert error(fit.items["mean"] - 1000, near.items["mean"]) < 0.05


@pytest.mark.parametrize("as_whom", ["twin", RATERS[0]])
def test_ratings_that_never_differ_are_not_taken_for_perfect(as_whom):
    table = simulated(50, 1, 1).table
    twice = pd.concat([table, table.assign(rater=as_whom)])
    assert "no-disagreement" in codes(consensus.fit_normal(twice, seed=1))


@pytest.mark.parametrize("rows", [[[1, 2, 4]], [[1, 2], [3, 5]]])
def test_the_least_of_data_can_be_fitted_and_shown(rows, tmp_path):
    fit = consensus.fit_normal(np.array(rows), seed=1)
    fit.report(tmp_path / "report.html")
    items = fit.items
    assert "nan" not in repr(fit)
    assert items["plain_mean"].between(items["lower"], items["upper"]).all()


def test_doubtful_designs_are_named():
    study = simulated(200, 2, 2)
    table, truth = study.table, study.truth
    turned = table["rating"].where(table["rater"] == RATERS[0], -table["rating"])
    shuffled = np.random.default_rng(1).permutation(table["rating"])
    for code, rating, gold in [
        ("opposed-raters", turned, None),
        ("no-signal", shuffled, truth[:100]),
        ("little-gold", table["rating"], truth[:3]),
        ("selected-gold", table["rating"], truth.nlargest(30)),
    ]:
        fit = consensus.fit_normal(table.assign(rating=rating), gold=gold, seed=1)
        assert code in codes(fit)


def test_ratings_alone_leave_the_shift_at_its_prior(data):
    fit = consensus.fit_normal(data.table[:200], shift_sd=10, seed=1)
    sd = 10 / np.sqrt(4000)
    assert within_error(fit.population.loc["shift", ["mean", "sd"]], sd, [0, 10])
    draws = fit.to_arviz().posterior
    truth, bias = draws["truth"].sel(item=0), draws["bias"].sel(rater=RATERS[0])
    assert np.corrcoef(truth.values.ravel(), bias.values.ravel())[0, 1] < -0.99


@pytest.mark.parametrize(
    ("unit", "gold_unit"), [(1e-6, 1e-6), (1, 100), (1, -0.01), (1e9, 1e-9)]
)
def test_any_units_give_the_same_answer(data, with_gold, unit, gold_unit):
    table = data.table.assign(rating=data.table["rating"] * unit + 273)
    gold = data.truth[:90] * gold_unit
    fit = consensus.fit_normal(table, gold=gold, group="system", seed=1)
    assert fit.diagnostics.ok
    items = with_gold.items[90:]
    gaps = fit.items["mean"][90:] / gold_unit - items["mean"]
    assert (abs(gaps) < items["sd"] / 4).all()


def test_the_draws_go_to_arviz(data, with_gold):
    tree = with_gold.to_arviz()
    assert {"truth", "bias", "scale", "noise", "score", "shift"} <= {*tree.posterior}
    assert tree.log_likelihood["ratings"].sizes["item"] == 600
    items, truth = with_gold.items, tree.posterior["truth"]
    assert np.allclose(truth.std(("chain", "draw")), items["sd"], rtol=0.1, atol=1e-9)
    made = tree.posterior_predictive["ratings"]
    assert made.std().item() == pytest.approx(data.table["rating"].std(), rel=0.1)


@unchecked
def test_an_array_with_gaps_repeats_under_a_seed_on_any_cores():
    table = simulated(20).table.pivot(index="item", columns="rater", values="rating")
    one, two = (
        consensus.fit_normal(table.to_numpy(), seed=1, cores=cores, draws=50)
        for cores in (1, 2)
    )
    assert (one.items["ratings"] == 4).all()
    pd.testing.assert_frame_equal(one.items, two.items)


def test_short_chains_fail_their_checks(data, tmp_path):
    with pytest.warns(consensus.FitWarning, match="checks failed"):
        fit = consensus.fit_normal(data.table, warmup=20, draws=20, seed=1)
    assert "low-ess" in codes(fit)
    fit.report(tmp_path / "report.html")
    assert 'id="verdict" class="failed"' in (tmp_path / "report.html").read_text()


def test_predict_repeats_the_fit_and_says_what_it_ignores(data, with_gold, caplog):
    again = with_gold.predict(data.table, group="system").items
    assert "earlier ratings are not used" in caplog.text
    columns = ["mean", "lower", "upper"]
    assert np.allclose(again[columns][90:], with_gold.items[columns][90:])


def test_predict_covers_new_items_with_a_new_rater_and_no_groups(with_gold, caplog):
    new = simulated(500, each=2, seed=2)
    table = new.table.eval("item = item + 1000").replace({RATERS[3]: "newcomer"})
    items = with_gold.predict(table).items
    assert covers(items.reset_index(), new.truth)
    assert "newcomer" in caplog.text
    assert "earlier ratings" not in caplog.text
    with pytest.raises(consensus.InputError, match="has not seen the group"):
        with_gold.predict(table.assign(system="huge"), group="system")


def test_a_saved_fit_is_the_same_fit(with_gold, tmp_path):
    with_gold.save(tmp_path)
    loaded = consensus.load(tmp_path)
    assert repr(loaded) == repr(with_gold)
    for name in ("items", "raters", "differences"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(with_gold, name))
    file = tmp_path / "fit.npz"
    file.write_bytes(file.read_bytes()[:-200])
    with pytest.raises(consensus.InputError, match="damaged"):
        consensus.load(file)


def test_an_anonymised_report_names_no_rater(data, spoiled, tmp_path):
    wide = data.table.pivot(index="item", columns="rater", values="rating")
    path = tmp_path / "report.html"
    for fit in (consensus.fit_normal(wide, seed=1), spoiled):  # notes, and findings
        fit.report(path)
        assert RATERS[0] in path.read_text()
        fit.report(path, anonymise=True)
        assert "@ex" not in path.read_text()
        assert set(re.findall(r"rater (\d)", path.read_text())) == set("123456")


def test_an_anonymised_report_keeps_an_item_named_like_a_rater(data, tmp_path):
    table = data.table.assign(rater=RATERS.get_indexer(data.table["rater"]))
    table.loc[7, "rating"] = 999
    consensus.fit_normal(table, seed=1).report(tmp_path / "page.html", anonymise=True)
    assert "999, of &#39;1&#39;" in (tmp_path / "page.html").read_text()


def test_the_command_fits_and_predicts(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table = data.table.replace({"old": "<script>"}).assign(prompt="=1+1")
    table.to_csv("scores.csv", index=False)
    fitting = ["fit-normal", "scores.csv", "--out", "fit", "--seed", "1"]
    assert main([*fitting, "--group", "system", "--text", "prompt"]) == 0
    assert pd.read_csv("fit/ranking.csv")["group"][0] == "large"
    assert "<script>" not in (tmp_path / "fit/report.html").read_text()
    assert json.loads((tmp_path / "fit/diagnostics.json").read_text())["ok"]
    assert consensus.load("fit").items["text"][0] == "=1+1"

    assert main(["predict", "fit", "scores.csv", "--out", "new", "--group=system"]) == 0
    old, new = (pd.read_csv(f"{name}/items.csv")["mean"] for name in ("fit", "new"))
    assert np.allclose(old, new)
    assert main(["predict", "fit", "scores.csv", "--out", "fit"]) == 2
    assert main([*fitting, "--positive", "1"]) == 2
    assert "--positive does not apply" in capsys.readouterr().err
    assert main([*fitting, "--draws", "10"]) == 3
    assert not (tmp_path / "fit/ranking.csv").exists()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.assign(rating=3.0), {}, "all the same"),
        (lambda table: table.drop_duplicates("item"), {}, "Each item has one rating"),
        (lambda table: table.eval("rating = rating * 1e160"), {}, "another unit"),
        (lambda table: table.eval("rating = rating * 1e-170"), {}, "another unit"),
        (lambda table: table, {"gold": pd.Series([1, 1e200])}, "another unit"),
        (lambda table: table, {"gold": pd.Series([10] * 5)}, "values are all the same"),
        (lambda table: table, {"shift_sd": -1}, "shift_sd must be"),
        (lambda table: table, {"shift_sd": 1e300}, "shift_sd must be"),
        (lambda table: table, {"interval": 90}, "interval must be"),
        (lambda table: table, {"chains": 0}, "chains must be"),
        (lambda table: table, {"method": "map"}, "cannot be fitted by map"),
    ],
)
def test_bad_input_is_refused(data, change, options, message):
    with pytest.raises(consensus.InputError, match=message):
        consensus.fit_normal(change(data.table), **options)
