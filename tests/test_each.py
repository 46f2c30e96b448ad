"""`fit_each`, its tables, its report and its command, on simulated ratings."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import consensus
from consensus import Finding, FitWarning, InputError, Severity
from consensus.cli import main

HOSTILE = "../<script>=x"
CLASSES = {"safe": ["fail", "pass"], "tone": [1, 2, 3], HOSTILE: ["no", "yes"]}
SKILL = {"ann@example.org": 0.95, "bob@example.org": 0.85, "cy@example.org": 0.75}
ITEMS = 200
QUICK = {"method": "gibbs", "chains": 2, "cores": 1, "seed": 3}


@pytest.fixture(scope="module")
def simulated():
    """Each question's ratings, with one that all answer alike; and the truths."""
    rng, parts, truths = np.random.default_rng(0), [], {}
    for question, classes in CLASSES.items():
        truth = truths[question] = rng.choice(classes, ITEMS)
        for rater, skill in SKILL.items():
            said = np.where(
                rng.random(ITEMS) < skill, truth, rng.choice(classes, ITEMS)
            )
            part = {"item": range(ITEMS), "rater": rater, "rating": said.astype(object)}
            parts.append(pd.DataFrame(part).assign(criterion=question))
    table = pd.concat([*parts, parts[0].assign(criterion="dull", rating="same")])
    return table.assign(system=np.where(table["item"] % 2, "new", "old")), truths


@pytest.fixture(scope="module")
def fits(simulated):
    table, truths = simulated
    gold = {"safe": dict(enumerate(truths["safe"][:20]))}
    with pytest.warns(FitWarning, match="Could not fit 'dull'"):
        return consensus.fit_each(table, group="system", gold=gold, **QUICK)


def test_each_fit_is_what_fit_gives(simulated, fits):
    alone = consensus.fit(simulated[0], question="tone", group="system", **QUICK)
    assert list(fits) == list(CLASSES) and isinstance(fits["tone"], consensus.Fit)
    pd.testing.assert_frame_equal(fits["tone"].probabilities, alone.probabilities)
    pd.testing.assert_frame_equal(
        fits.prevalence.loc["tone"], alone.prevalence, check_index_type=False
    )


def test_one_drawn_seed_serves_all(simulated):
    fits = consensus.fit_each(simulated[0], question=["safe", "tone"], method="map")
    assert len({fit.settings.seed for fit in fits.values()}) == 1


def test_joint_tables(simulated, fits):
    for question, truth in simulated[1].items():
        assert (fits.labels.loc[question, "label"] == truth).mean() > 0.9
    assert fits.labels.index.names == ["question", "item"]
    assert fits.labels["gold"].dtype == bool and fits.labels["gold"].sum() == 20
    assert fits.probabilities.sum(axis=1).to_numpy() == pytest.approx(1)
    assert fits.probabilities.loc["safe"][2].isna().all()
    assert fits.differences.index.names == ["question", "group", "versus", "class"]
    assert list(fits.ranking.index.unique("question")) == ["safe", "tone", HOSTILE]
    plan = fits.plan(gold=iter([0, 20]), ratings=[0])
    assert plan.loc["tone"].equals(fits["tone"].plan(gold=[0, 20], ratings=[0]))
    assert fits.joined("next_to_rate", 2).shape[0] == 2 * len(fits)
    with pytest.raises(InputError, match="no effects"):
        fits.joined("effects")


@pytest.mark.parametrize("classes", [[False, True], ["1", "unsure"]])
def test_classes_that_could_be_confused_are_joined_as_text(simulated, classes):
    table = simulated[0].query("criterion == 'safe'").drop(columns="criterion")
    passed = (table.pop("rating") == "pass").astype(int)
    table = table.assign(p=passed, q=passed.map(dict(enumerate(classes))))
    fits = consensus.fit_each(table, rating=["p", "q"], method="map")
    spelled = list(map(str, classes))
    assert list(fits.probabilities) == list(dict.fromkeys(["0", "1", *spelled]))
    assert list(fits.probabilities.loc["q"].dropna(axis=1)) == spelled
    assert list(fits.prevalence.loc["q"].index) == spelled
    assert list(fits.joined("confusion").loc["p"].index.unique("rating")) == ["0", "1"]


def test_raters_across_questions(fits):
    accuracy = fits.by_rater()
    assert (list(accuracy.index), list(accuracy)) == (list(SKILL), list(CLASSES))
    assert accuracy.mean(axis=1).is_monotonic_decreasing
    assert fits.by_rater("sensitivity")["tone"].isna().all()


def test_a_question_that_cannot_be_fitted_is_named(fits):
    assert "dull" not in fits and "every rating is 'same'" in fits.skipped["dull"]
    assert ("dull", "not-fitted") in fits.findings.index
    assert "Not fitted: 'dull'" in repr(fits)
    assert "<script>" not in fits._repr_html_()


def test_a_model_that_suits_only_some_questions(simulated):
    model = consensus.DawidSkene(prevalence_prior=[1, 1, 1])
    with pytest.warns(FitWarning, match="'safe'"):
        assert list(consensus.fit_each(simulated[0], model, method="map")) == ["tone"]
    with pytest.raises(InputError, match="no method 'best'"):
        consensus.fit_each(simulated[0], method="best")


def page(fits, tmp_path, **options):
    fits.report(tmp_path / "report.html", **options)
    return (tmp_path / "report.html").read_text("utf-8")


def test_report(fits, tmp_path):
    html = page(fits, tmp_path)
    order = re.findall(r'<section id="(\w+)"', html)
    assert order[:5] == ["verdict", "questions", "classes", "raters", "unsure"]
    assert "<script" not in html and "&lt;script&gt;" in html
    assert all(word in html for word in (*SKILL, "dull", "old"))


def test_reports_go_to_the_home_folder_as_saved_fits_do(fits, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    fits.report("~/all.html")
    fits["safe"].report("~/one.html")
    assert {path.name for path in tmp_path.glob("*.html")} == {"all.html", "one.html"}


def test_anonymised_report_names_no_rater(fits, tmp_path):
    def blaming(fit):
        found = Finding(
            "odd", Severity.CAUTION, "See 'bob@example.org'.", '["cy@example.org"]'
        )
        return replace(fit, diagnostics=replace(fit.diagnostics, findings=[found]))

    blamed = replace(fits, fits={name: blaming(fit) for name, fit in fits.items()})
    html = page(blamed, tmp_path, anonymise=True)
    assert "example.org" not in html
    assert "See rater 2." in html and "<bdi>rater 3</bdi>" in html


@pytest.fixture(scope="module")
def tagged():
    """Answers such as "cat;dog", and each item's true tags."""
    rng, names = np.random.default_rng(1), np.array(["cat", "dog", "owl"])
    truth = rng.random((ITEMS, 3)) < [0.5, 0.3, 0.15]
    rows = [
        (item, rater, ";".join(names[truth[item] ^ (rng.random(3) < 0.05)]))
        for item, rater in product(range(ITEMS), "abc")
    ]
    table = pd.DataFrame(rows, columns=["item", "rater", "tags"])
    return table, [set(names[row]) for row in truth]


def test_tags_are_recovered(tagged):
    table, truth = tagged
    fits = consensus.fit_each(table, multilabel=";", method="map")
    # Two of three raters slip on a tag 0.7% of the time, so on 2% of the sets.
    assert (fits.tags == pd.Series(truth)).mean() > 0.98 - 3 * np.sqrt(0.02 / ITEMS)
    assert fits["owl"].ratings.n_ratings == len(table)


def test_command(simulated, tmp_path, capsys):
    table, out = simulated[0], tmp_path / "out"
    table.to_csv(path := tmp_path / "ratings.csv", index=False)
    words = ["fit-each", str(path), "--out", str(out), "--method", "map"]
    assert main([*words, "--group", "system", "--question", "criterion"]) == 0
    assert "Not fitted: 'dull'" in capsys.readouterr().out
    questions = pd.read_csv(out / "questions.csv", index_col="question")
    assert questions["not_fitted"].notna().tolist() == [False] * 3 + [True]
    assert questions.loc[HOSTILE, "folder"] == "questions/script-x"
    labels = pd.read_csv(out / "labels.csv", index_col=["question", "item"], dtype=str)
    saved = consensus.load(out / "questions/tone")
    assert labels.loc["tone", "label"].tolist() == list(map(str, saved.labels["label"]))
    assert (out / "differences.csv").exists()

    assert main([*words, "--question", "safe,tone"]) == 0  # and the rest is stale
    assert sorted(p.name for p in (out / "questions").iterdir()) == ["safe", "tone"]
    assert not (out / "differences.csv").exists()


def test_no_other_command_writes_over_the_questions(
    simulated, tmp_path, monkeypatch, capsys
):
    def refusal(line):
        assert main(line.split()) == 2
        return capsys.readouterr().err

    monkeypatch.chdir(tmp_path)
    simulated[0].to_csv("all.csv", index=False)
    assert main(["fit-each", "all.csv", "--out", "out", "--method", "map"]) == 0
    tone = "out/questions/tone all.csv --question tone"
    fits = [f"{command} all.csv --question tone" for command in ("fit", "fit-normal")]
    for line in (*fits, f"predict {tone}", f"update {tone}"):
        assert "would be lost" in refusal(f"{line} --out out")
    for line in ("plan out", "predict out all.csv --out new", "update out all.csv"):
        assert "such as out/questions/safe" in refusal(line)
    assert "one of several questions" in refusal(f"update {tone}")
    assert main(f"update {tone} --out tone".split()) == 0


def test_lists_of_questions_as_they_are_typed(simulated, tmp_path):
    table = simulated[0].query("criterion == 'safe'").drop(columns="criterion")
    safe, tone, age = (word * 70 for word in ("safe", "tone", "ages"))  # no file's name
    said = table.pop("rating")
    table = table.assign(**{safe: said, tone: said, age: table["item"] % 5})
    table.to_csv(path := tmp_path / "ratings.csv", index=False)
    words = ["fit-each", str(path), "--out", str(tmp_path / "out"), "--method", "map"]
    assert main([*words, "--question", f"{safe},{tone},", "--covariates", age]) == 0
    assert list(pd.read_csv(tmp_path / "out/questions.csv")["question"]) == [safe, tone]
    with pytest.raises(InputError, match="lists no question"):
        consensus.fit_each(table, question=[])
    with pytest.raises(InputError, match="for 'tone', --positive"):
        consensus.fit_each(simulated[0], positive={"tone": 1})


def test_command_on_tags_and_predicting_one(tagged, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tagged[0].to_csv("tags.csv", index=False)
    reading = ["tags.csv", "--rating", "tags", "--multilabel", ";"]
    assert main(["fit-each", *reading, "--out", "out", "--method", "map"]) == 0
    saved = "out/questions/dog"
    assert main(["predict", saved, *reading, "--tag", "dog", "--out", "new"]) == 0
    has_dog = pd.read_csv("out/tags.csv")["tags"].str.contains('"dog"')
    assert (
        has_dog.tolist() == (pd.read_csv("new/labels.csv")["label"] == "yes").tolist()
    )


@pytest.mark.parametrize("saved", ["out/questions/dog", "out/questions/dog/fit.npz"])
def test_an_update_of_an_anonymised_question_stays_so(
    tagged, saved, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    table = tagged[0][:90]
    table.assign(rater=table["rater"] + "@example.org").to_csv("t.csv", index=False)
    reading = "t.csv --rating tags --multilabel ;"
    assert main(f"fit-each {reading} --out out --method map --anonymise".split()) == 0
    assert main(f"update {saved} {reading} --tag dog --out dog".split()) == 0
    assert "example.org" not in (tmp_path / "dog/report.html").read_text("utf-8")


def test_folders_are_safe_and_distinct(fits):
    names = ["A b", "a/B", "..", "CON", "", "é" * 300]
    folders = replace(fits, fits=dict.fromkeys(names)).folders.values()
    expected = ["a-b", "a-b-2", "question", "con-2", "question-2", "é" * 50]
    assert list(folders) == [f"questions/{name}" for name in expected]
