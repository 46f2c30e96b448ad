"""The command, as a user runs it."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import consensus
from consensus.cli import COMMANDS, main
from consensus.cli.fitting import MODEL_NAMES
from consensus.models import MODELS
from consensus.resources import DATA

ANESTHESIA = DATA / "anesthesia.csv"
COMMAND = Path(sys.executable).with_name("consensus")


def run(*words):
    return main([str(word) for word in words])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("main") / "results"
    words = [COMMAND, "fit", ANESTHESIA, "--out", folder, "--seed", "1"]
    return folder, subprocess.run(words, capture_output=True, text=True, check=True)


def test_the_main_job(results, anesthesia_fit):
    folder, done = results
    assert "You can use these results" in done.stdout
    assert "by gibbs" in done.stderr
    assert "\r" not in done.stderr  # no progress bar in a pipe
    labels = pd.read_csv(folder / "labels.csv")
    assert list(labels)[:7] == [
        "item",
        "label",
        "probability",
        "p_1",
        "p_2",
        "p_3",
        "p_4",
    ]
    assert list(labels["probability"]) == pytest.approx(
        list(anesthesia_fit.labels["probability"])
    )
    record = json.loads((folder / "diagnostics.json").read_text())
    assert (record["ok"], record["method"], record["modes"]) == (True, "gibbs", 1)
    assert len(pd.read_csv(folder / "confusion.csv")) == 5 * 4 * 4
    assert {"raters.csv", "prevalence.csv", "report.html", "fit.npz"} < set(
        contents(folder)
    )


def test_predict_agrees_and_never_replaces_the_fits_labels(results, tmp_path):
    folder, _ = results
    assert run("predict", folder, ANESTHESIA, "--out", tmp_path) == 0
    tables = [pd.read_csv(place / "labels.csv") for place in (folder, tmp_path)]
    pd.testing.assert_frame_equal(*tables, atol=1e-5)
    assert run("predict", folder, ANESTHESIA, "--out", folder) == 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (None, [], "ratings.csv"),
        ("", [], "empty"),
        ("item,rater,rating\n1,a,x\n2,a,x\n", [], "class"),
        ("item,rater,rating\n1,a,x\n2,a,y\n", ["--rating", "score"], "score"),
        (
            "item,rater,rating\n1,a,x\n2,a,y\n",
            ["--prevalence-prior", "1,0"],
            "positive",
        ),
        (
            "item,rater,rating\n1,a,x\n2,a,y\n",
            ["--confusion-prior", "[[1,2]]"],
            "shape",
        ),
        ("item,rater,rating\n1,a,x\n2,a,y\n", ["--accuracy-prior", "4,2"], "takes no"),
    ],
)
def test_bad_input_gets_one_line_and_harms_nothing(
    results, tmp_path, capsys, text, options, message
):
    folder, before = results[0], contents(results[0])
    if text is not None:
        (tmp_path / "ratings.csv").write_text(text)
    assert run("fit", tmp_path / "ratings.csv", "--out", folder, *options) == 2
    errors = [
        line
        for line in capsys.readouterr().err.splitlines()
        if not line.startswith("Read")
    ]
    assert len(errors) == 1
    assert message in errors[0]
    assert contents(folder) == before


def test_failed_checks_still_write_results(tmp_path, capsys):
    options = ["--model", "pooled", "--method", "gibbs", "--draws", 20, "--seed", 1]
    assert run("fit", ANESTHESIA, "--out", tmp_path, *options) == 3
    assert "FAILED to settle" in capsys.readouterr().out
    assert not consensus.load(tmp_path).diagnostics.ok


def test_simulate_then_fit_with_gold_and_groups_then_compare(tmp_path, capsys):
    design = ["--classes", "=cat,dog", "--groups", 2, "--gold", 20, "--accuracy", 0.9]
    assert run("simulate", "--out", tmp_path, "--seed", 1, *design) == 0
    reading = [
        tmp_path / "ratings.csv",
        "--gold",
        tmp_path / "gold.csv",
        "--group",
        "group",
    ]
    assert (
        run("fit", *reading, "--out", tmp_path, "--method", "gibbs", "--seed", 1) == 0
    )
    assert "(20 gold, 2 groups)" in capsys.readouterr().out
    labels, truth = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("labels", "truth")
    )
    assert set(labels["label"]) == {"'=cat", "dog"}
    assert (labels["label"] == truth["truth"]).mean() > 0.9
    assert len(pd.read_csv(tmp_path / "differences.csv")) == 2
    assert (
        run(
            "compare", *reading, "--models", "one-coin,dawid-skene", "--method", "gibbs"
        )
        == 0
    )
    assert "predicts left-out items best" in capsys.readouterr().out


@pytest.mark.parametrize("method", ["hmc", "gibbs"])
def test_ctrl_c_stops_the_chains(results, method):
    folder, before = results[0], contents(results[0])
    words = [COMMAND, "fit", ANESTHESIA, "--out", folder, "--method", method]
    words += ["--warmup", "100000000", "--cores", "1"]
    with psutil.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Fitting"))
        time.sleep(1.5)
        while method == "hmc" and not process.children():
            time.sleep(0.1)
        children = process.children()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
    assert not any(child.is_running() for child in children)
    assert contents(folder) == before


@pytest.mark.parametrize("command", COMMANDS)
def test_help_loads_no_heavy_library(command):
    script = (
        "import atexit, sys; from consensus.cli import main;"
        "atexit.register(lambda: print({'numpy', 'pandas'} & set(sys.modules)));"
        f"main([{command!r}, '--help'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.startswith("usage:")
    assert printed.endswith("set()\n")


def test_help_names_every_model():
    assert MODEL_NAMES.replace(" or ", ", ").split(", ") == list(MODELS)
