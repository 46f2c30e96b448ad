"""Saving, loading and predicting."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import exact
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import consensus

FORMAT_1 = Path(__file__).parent / "fixtures" / "format-1.npz"
pytestmark = pytest.mark.filterwarnings("ignore::consensus.FitWarning")


def long(*rows):
    return pd.DataFrame(rows, columns=["item", "rater", "rating"])


def assert_same(a, b):
    for name in ("labels", "probabilities", "raters", "prevalence", "confusion"):
        pd.testing.assert_frame_equal(
            getattr(a, name), getattr(b, name), check_index_type=False
        )
    assert (a.model, a.settings, a.diagnostics) == (b.model, b.settings, b.diagnostics)
    assert repr(a) == repr(b)


def test_a_posterior_comes_back_whole(anesthesia_fit, tmp_path):
    anesthesia_fit.save(tmp_path / "any name")
    loaded = consensus.load(tmp_path / "any name")
    assert_same(anesthesia_fit, loaded)
    assert loaded.to_arviz().equals(anesthesia_fit.to_arviz())
    assert [path.name for path in tmp_path.iterdir()] == ["any name"]


@pytest.mark.parametrize("method", ["gibbs", "mle"])
@pytest.mark.parametrize(
    "model", [None, consensus.DawidSkene({"a": np.ones((2, 3))}), "one-coin"]
)
def test_predict_agrees_with_the_fit(awkward, model, method, tmp_path):
    fit = consensus.fit(awkward, model, method=method, draws=500, seed=1)
    fit.save(tmp_path)
    loaded = consensus.load(tmp_path)
    assert_same(fit, loaded)
    pd.testing.assert_frame_equal(
        loaded.predict(awkward).probabilities, fit.probabilities, atol=1e-5
    )


def test_predict_repeats_the_allowance_for_dependence(herd):
    fit = consensus.fit(herd[0], draws=100, seed=1)
    assert fit.dependence.share == 1
    rows = fit.ratings.to_frame()[:50][::-1]
    predicted = fit.predict(rows).probabilities
    np.testing.assert_allclose(predicted, fit.probabilities.loc[predicted.index])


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
        "gap = abs(again - fit.probabilities).max(axis=None);"
        "stan = 'cmdstanpy' in sys.modules;"
        "print(fit.ratings, fit.gold_check.items, gap < 1e-5, stan)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, FORMAT_1], text=True
    )
    described = "160 ratings of 40 items (12 gold, 2 groups) by 4 raters, in 2 classes"
    assert printed.strip() == f"{described} 12 True False"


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
            "fit.json", json.dumps({"format": "consensus-fit", "version": 2})
        )
    with pytest.raises(
        consensus.InputError, match=r"model\.npz is in format 2, from a newer"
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
