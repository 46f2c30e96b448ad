"""Saving, loading and predicting."""

import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import exact
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import consensus

FIXTURES = Path(__file__).parent / "fixtures"
FORMAT_1 = FIXTURES / "format-1.npz"
pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")


def long(*rows):
    return pd.DataFrame(rows, columns=["item", "rater", "rating"])


def assert_same(a, b):
    for name in ("labels", "probabilities", "raters", "prevalence", "confusion"):
        pd.testing.assert_frame_equal(
            getattr(a, name), getattr(b, name), check_index_type=False
        )
    assert (a.model, a.settings, a.diagnostics) == (b.model, b.settings, b.diagnostics)
    assert a.findings == b.findings
    assert repr(a) == repr(b)
    for part in ("mean", "sd", "draws", "starts", "statistics"):
        np.testing.assert_equal(getattr(a.posterior, part), getattr(b.posterior, part))


def test_a_posterior_comes_back_whole(anesthesia_fit, tmp_path):
    anesthesia_fit.save(tmp_path / "any name")
    loaded = consensus.load(tmp_path / "any name")
    assert_same(anesthesia_fit, loaded)
    assert {
        "strength",
        "guess",
        "skill",
        "skill_weight",
    } < loaded.posterior.draws.keys()
    assert loaded.to_arviz().equals(anesthesia_fit.to_arviz())
    assert [path.name for path in tmp_path.iterdir()] == ["any name"]


@pytest.mark.parametrize("method", ["gibbs", "mle"])
@pytest.mark.parametrize(
    "model", [None, consensus.DawidSkene({"a": np.ones((2, 3))}), "one-coin", "mace"]
)
def test_predict_agrees_with_the_fit(awkward, model, method, tmp_path):
    fit = consensus.fit(awkward, model, method=method, draws=500, seed=1)
    fit.save(tmp_path)
    loaded = consensus.load(tmp_path)
    assert_same(fit, loaded)
    pd.testing.assert_frame_equal(
        loaded.predict(awkward).probabilities, fit.probabilities, atol=1e-5
    )


def test_a_saved_fit_predicts_under_its_own_prior(herd, tmp_path, monkeypatch):
    gold = np.where(np.arange(1500) >= 1400, herd[1], -1).astype(np.int32)
    fit = consensus.fit(replace(herd[0], gold=gold), draws=100, seed=1)
    fit.save(tmp_path)
    monkeypatch.delattr("consensus.recalibration.prior.shipped")
    loaded = consensus.load(tmp_path)
    assert_same(fit, loaded)
    predicted = loaded.predict(fit.ratings.to_frame()[:50][::-1]).probabilities
    # Fewer items are averaged over more draws of the coefficients.
    expected = fit.probabilities.loc[predicted.index]
    np.testing.assert_allclose(predicted, expected, atol=0.005)


def test_new_items_and_unseen_raters(awkward):
    fit = consensus.fit(awkward, "dawid-skene", method="map", seed=1)
    predicted = fit.predict(
        long(("x", "b", "YES"), ("x", "new", "yes"), ("y", "new", "yes"))
    )
    confusion = np.array([fit.mean.confusion[1], np.array([[4, 1, 1], [1, 4, 1]]) / 6])
    overall = [4 / 7, 3 / 7] @ fit.mean.prevalence
    expected = softmax(exact.log_joint(predicted.ratings, overall, confusion), axis=1)
    np.testing.assert_allclose(predicted.probabilities, expected, atol=1e-9)


def test_a_population_model_expects_newcomers_to_be_like_the_rest():
    new = long((1, "stranger", 1))
    sure = [
        consensus.fit(made.ratings, "hierarchical", method="gibbs", draws=200, seed=1)
        .predict(new)
        .labels.loc[1, "probability"]
        for accuracy in (0.7, 0.95)
        if (
            made := consensus.simulate(
                500, 20, 2, accuracy=accuracy, prevalence=[0.5] * 2, seed=1
            )
        )
    ]
    np.testing.assert_allclose(sure, [0.7, 0.95], atol=0.03)


def test_unseen_ratings_and_groups_are_refused(awkward):
    fit = consensus.fit(awkward, method="map", seed=1)
    with pytest.raises(consensus.InputError, match="not seen the rating 'maybe'"):
        fit.predict(long((1, "a", "maybe"), (1, "b", "no")))
    with pytest.raises(consensus.InputError, match="not seen the group 'east'"):
        fit.predict(long((1, "a", "no")).assign(site="east"), group="site")


def test_format_1_still_opens_and_needs_no_stan():
    script = (
        "import sys, consensus; fit = consensus.load(sys.argv[1]);"
        "again = fit.predict(fit.ratings).probabilities;"
        "same = (again.idxmax(axis=1) == fit.labels.label).mean();"
        "stan = 'cmdstanpy' in sys.modules;"
        "print(fit.ratings, fit.gold_check.items, same > 0.85, stan)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, FORMAT_1], text=True
    )
    described = "160 ratings of 40 items (12 gold, 2 groups) by 4 raters, in 2 classes"
    assert printed.strip() == f"{described} 12 True False"


@pytest.mark.parametrize("name", ["format-1.npz", "format-1-point.npz"])
def test_format_1_keeps_its_numbers_and_can_report_and_be_saved(name, tmp_path):
    fit = consensus.load(FIXTURES / name)
    with np.load(FIXTURES / name) as stored:
        checks = json.loads(stored["fit.json"])["diagnostics"]
        np.testing.assert_array_equal(fit.probabilities, stored["probabilities"])
        for part in {"mean", "sd", "draws"} & set(stored):
            values, outer = getattr(fit.posterior, part), stored[part].shape[:-1]
            in_order = [values[n] for n in ("prevalence", "accuracy", "confusion")]
            joined = np.concatenate([a.reshape(*outer, -1) for a in in_order], axis=-1)
            np.testing.assert_array_equal(joined, stored[part])
    assert checks.items() <= fit.diagnostics.to_dict().items()
    fit.report(tmp_path / "report.html")
    fit.save(tmp_path)
    assert_same(fit, consensus.load(tmp_path))


def test_format_1_findings_get_their_codes():
    assert exact.codes(consensus.load(FORMAT_1)) == ["split-rhat", "low-ess"]
    point = consensus.load(FIXTURES / "format-1-point.npz")
    assert {"unidentified", "point-estimate"} <= set(exact.codes(point))


def test_saved_rows_with_no_names_still_have_none(tmp_path):
    consensus.fit([[0, 1], [1, 1]], method="map").save(tmp_path)
    assert consensus.load(tmp_path).ratings.numbered_items


def test_predict_passes_over_the_positive_class(awkward):
    fit, table = consensus.fit(awkward, method="map"), awkward.to_frame()
    assert fit.predict(table, positive="yes").labels.equals(fit.predict(table).labels)


def test_columns_with_no_names_are_matched_by_position(tmp_path):
    """A file numbers them from 1, and an array from 0."""
    made = consensus.simulate(60, 3, 2, accuracy=[0.95, 0.6, 0.75], seed=1)
    table, path = made.ratings.rating.reshape(60, 3), tmp_path / "plain.csv"
    np.savetxt(path, table, "%d", ",")
    for fitted, new in [(path, table), (table, path)]:
        consensus.fit(fitted, "dawid-skene", method="map").save(tmp_path)
        fit = consensus.load(tmp_path)
        np.testing.assert_allclose(fit.predict(new).probabilities, fit.probabilities)
    with pytest.raises(consensus.InputError, match="columns have no names"):
        consensus.fit(made.ratings, method="map").predict(table + 1)

    old = consensus.load(FIXTURES / "format-1-point.npz")  # of a file with no header
    again = old.predict(old.ratings.rating.reshape(-1, 2))
    np.testing.assert_allclose(again.probabilities, old.probabilities, atol=1e-9)


@pytest.mark.parametrize("column", ["rater", "rating"])
@pytest.mark.parametrize(
    "names",
    [
        pd.date_range("2020-01-01", periods=3),
        pd.date_range("2020-01-01 10:00", periods=3, freq="1500ms"),
        pd.date_range("2020-03-28", periods=3, tz="Europe/Paris"),
        pd.date_range("2020-01-01", periods=3, tz="+05:30"),
        pd.to_timedelta([1, 2, 3], "D"),
    ],
)
def test_names_that_are_times_match_before_and_after_saving(names, column, tmp_path):
    made = consensus.simulate(50, 3, 3, accuracy=[0.95, 0.6, 0.7], seed=1)
    table = made.ratings.to_frame()
    table[column] = names[table[column] - 1]
    fit = consensus.fit(table, "dawid-skene", method="map")
    fit.save(tmp_path)
    loaded = consensus.load(tmp_path)
    assert loaded.confusion.index.equals(fit.confusion.index)
    for one in (fit, loaded):
        again = one.predict(table).probabilities
        np.testing.assert_allclose(again, fit.probabilities, atol=1e-12)


def test_a_path_that_ends_in_a_slash_is_a_folder(anesthesia_fit, tmp_path):
    anesthesia_fit.save(f"{tmp_path}/new/")
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["fit.npz"]


def test_no_damaged_byte_gives_a_traceback_or_another_fit(tmp_path):
    whole, path = (FIXTURES / "format-1-point.npz").read_bytes(), tmp_path / "fit.npz"
    path.write_bytes(whole)
    sound, refused = consensus.load(path), 0
    for place in [*range(64), *range(whole.index(b"PK\x01\x02"), len(whole))]:
        path.write_bytes(
            whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]
        )
        try:
            loaded = consensus.load(path)
        except consensus.InputError:
            refused += 1
        else:
            np.testing.assert_equal(vars(loaded.posterior), vars(sound.posterior))
    assert refused > 100


def test_damaged_and_newer_files_are_refused_by_name(tmp_path):
    whole, path = FORMAT_1.read_bytes(), tmp_path / "model.npz"
    middle = len(whole) // 2
    flipped = (
        whole[:middle]
        + bytes(b ^ 1 for b in whole[middle : middle + 9])
        + whole[middle + 9 :]
    )
    for content in (whole[:middle], whole[:-1], b"", b"item,rater", flipped):
        path.write_bytes(content)
        with pytest.raises(consensus.InputError, match=r"model\.npz is truncated"):
            consensus.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "fit.json", json.dumps({"format": "consensus-fit", "version": 3})
        )
    with pytest.raises(
        consensus.InputError, match=r"model\.npz is in format 3, from a newer"
    ):
        consensus.load(path)


def test_a_failed_save_leaves_the_old_file(anesthesia_fit, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise OSError("disk full")

    (tmp_path / "fit.npz").write_text("old")
    monkeypatch.setattr(np, "savez", fail)
    with pytest.raises(OSError, match="disk full"):
        anesthesia_fit.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_fit_without_hyperparameters_still_reports(tmp_path):
    """Format 1 kept none, and the report's power-scaling would ask for them."""
    teeth = consensus.datasets.caries()
    fit = consensus.fit(teeth, "hierarchical", method="gibbs", seed=1)
    usual = ("prevalence", "confusion", "accuracy")
    draws = {name: fit.posterior.draws[name] for name in usual}
    old = replace(fit, posterior=replace(fit.posterior, draws=draws))
    with pytest.raises(consensus.InputError, match="Fit again"):
        old.prior_sensitivity  # noqa: B018
    old.report(tmp_path / "report.html")
    assert "dentist_1" in (tmp_path / "report.html").read_text()
