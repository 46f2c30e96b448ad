"""An update is a fit of old and new ratings together."""

import numpy as np
import pandas as pd
import pytest

import consensus
from consensus.cli import main
from consensus.readers.merging import extended

COLUMNS = ["item", "rater", "rating"]


def long(*rows, **more):
    return pd.DataFrame([list(row) for row in rows], columns=COLUMNS).assign(**more)


def records(ratings):
    return sorted("".join(map(str, row)) for row in ratings.to_frame().to_numpy())


OLD = consensus.read(long("1ay", "1bn", "2ay", "2ay"))


@pytest.fixture(scope="module")
def weeks():
    """All the ratings, and the fit of the first week's."""
    made = consensus.simulate(600, 20, 3, ratings_per_item=5, accuracy=0.75, seed=1)
    table = made.ratings.to_frame().sample(frac=1, random_state=1)
    first = table[:1800].query("item <= 550 and rater <= 18")
    return table, first, consensus.fit(first, method="gibbs", seed=1)


@pytest.mark.parametrize("model", [None, "dawid-skene"])
def test_an_update_agrees_with_a_fit_of_everything(weeks, model):
    table, first, _ = weeks
    options = {"model": model, "method": "gibbs", "seed": 1}
    updated = consensus.fit(first, **options).update(table.drop(first.index[:900]))
    whole = consensus.fit(table, **options)
    assert updated.ratings.n_ratings == len(table)
    assert updated.diagnostics.ok
    # Each mean is of 400 effective draws or more.
    for name, key in [("prevalence", "mean"), ("raters", "accuracy")]:
        ours, theirs = getattr(updated, name), getattr(whole, name)
        assert ((ours[key] - theirs[key]).abs() < 4.5 * theirs["sd"] / 200**0.5).all()
    assert (updated.probabilities - whole.probabilities).abs().mean().max() < 0.005


def test_an_update_starts_from_the_hyperparameters_that_were_drawn(weeks):
    table, _, fit = weeks
    starts, drawn = fit.update(table).posterior.starts, fit.posterior.pooled()
    assert np.isin(starts["strength"], drawn["strength"]).all()
    assert np.isin(starts["skill"][:, :18], drawn["skill"]).all()
    assert len(set(starts["strength"])) > 1


def test_an_update_says_what_changed(weeks):
    table, _, fit = weeks
    idle = pd.DataFrame({"item": range(1, 601), "rater": 3, "rating": 1})
    updated = fit.update(pd.concat([table.query("rater != 3"), idle]))
    changes, before = updated.changes, fit.labels["label"]
    differs = before != updated.labels["label"][before.index]
    assert set(changes.labels.index) == set(before.index[differs]) != set()
    assert changes.raters.loc[3, "accuracy"] < changes.raters.loc[3, "accuracy_before"]
    assert set(changes.new_raters) == {19, 20}
    assert f"label of {differs.sum()} items" in " ".join(repr(updated).split())
    assert fit.changes is None
    assert updated.update(gold={1: 1}).earlier.earlier is None


def test_predict_says_when_it_ignores_earlier_ratings(weeks, caplog):
    table, first, fit = weeks
    fit.predict(table)
    fit.predict(table.query("item > 550"))
    assert "update" not in caplog.text
    fit.predict(table.drop(first.index))
    assert "fit.update" in caplog.text


def test_the_command_renews_the_folder(weeks, tmp_path, capsys):
    table, first, _ = weeks
    first.to_csv(old := tmp_path / "old.csv", index=False)
    table.to_csv(new := tmp_path / "new.csv", index=False)
    out = str(tmp_path / "out")
    assert main(["fit", str(old), "--out", out, "--method", "map"]) == 0
    assert main(["update", out, str(tmp_path / "absent.csv")]) == 2
    assert consensus.load(out).ratings.n_ratings == len(first)
    assert main(["update", out, str(new)]) == 0
    assert len(pd.read_csv(f"{out}/changed_labels.csv")) > 0
    assert "What did the update change" in (tmp_path / "out/report.html").read_text()
    assert main(["update", out, str(new)]) == 0
    assert "the label of 0 items" in capsys.readouterr().out
    assert consensus.load(out).ratings.n_ratings == len(table)


def test_an_anonymised_report_stays_so(weeks, tmp_path):
    table = weeks[1].assign(rater=weeks[1]["rater"].map("{}@example.org".format))
    table.to_csv(path := tmp_path / "ratings.csv", index=False)
    words = [str(path), "--out", str(tmp_path), "--method", "map", "--anonymise"]
    assert main(["fit", *words]) == main(["update", str(tmp_path), str(path)]) == 0
    assert "example.org" not in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("new", "repeats", "expected"),
    [
        (["1ay", "2ay", "3cn"], None, "1ay 1bn 2ay 2ay 3cn"),
        (["2ay", "2ay", "2ay"], None, "1ay 1bn 2ay 2ay 2ay"),
        (["1aY", "1bN"], None, "1ay 1bn 2ay 2ay"),
        (["1an"], None, "1an 1ay 1bn 2ay 2ay"),
        (["1an", "2bn"], "last", "1an 1bn 2ay 2ay 2bn"),
        (["1an", "2bn"], "first", "1ay 1bn 2ay 2ay 2bn"),
    ],
)
def test_a_record_counts_once(new, repeats, expected):
    assert records(extended(OLD, long(*new), repeats=repeats)) == expected.split()


def test_a_new_answer_is_what_a_fit_of_everything_would_make_it():
    assert list(extended(OLD, long("3am")).classes) == ["m", "n", "y"]
    declared = extended(consensus.read(OLD, classes=["y", "n"]), long("3am"))
    assert (list(declared.classes), list(declared.categories)) == ([*"yn"], [*"ynm"])


def test_unnamed_rows_are_new_items_unless_they_repeat_the_table():
    rows = np.random.default_rng(1).integers(2, size=(60, 3))
    old, whole = consensus.read(rows[:30]), records(consensus.read(rows))
    assert records(extended(old, rows[30:])) == records(extended(old, rows)) == whole
    rows[0, 0] ^= 1
    with pytest.raises(consensus.InputError, match="no names"):
        extended(old, rows)


def test_unnamed_rows_are_matched_however_they_were_numbered(tmp_path):
    rows = np.random.default_rng(1).integers(2, size=(60, 3))
    table = pd.DataFrame(rows, columns=[*"abc"])
    table[:30].to_csv(path := tmp_path / "old.csv", index=False)
    both = extended(consensus.read(path), table)
    assert both.items.tolist() == list(range(1, 61))
    np.testing.assert_array_equal(both.votes(), consensus.read(table).votes())
    some = consensus.read(table.sample(20, random_state=1))
    assert records(extended(some, table)) == records(consensus.read(table))


def test_unnamed_rows_by_other_raters_could_be_any_items():
    rows = np.random.default_rng(1).integers(2, size=(30, 3))
    old = consensus.read(pd.DataFrame(rows, columns=[*"abc"]))
    with pytest.raises(consensus.InputError, match="no names"):
        extended(old, pd.DataFrame(1 - rows, columns=[*"def"]))


def test_anonymous_votes_are_added_or_replaced_only_when_told():
    def votes(cats, dogs):
        table = pd.DataFrame({"item": ["a"], "cat": cats, "dog": dogs})
        return consensus.read(table, layout="votes")

    old, new = votes(2, 1), votes(3, 1)
    with pytest.raises(consensus.InputError, match="--repeats all"):
        extended(old, new)
    assert extended(old, old).votes().tolist() == [[2, 1]]
    assert extended(old, new, repeats="all").votes().tolist() == [[5, 2]]
    assert extended(old, new, repeats="last").votes().tolist() == [[3, 1]]


def test_what_is_known_of_items_carries_over():
    options = {"group": "site", "text": "words", "covariates": ["age", "sex"]}
    first = long("1ay", "2an", site="p", words=["one", ""], age=[30, 40], sex=[*"mx"])
    second = long(
        "2by", "3bn", site=[*"pq"], words=["two", "3"], age=[40, 50], sex=[*"xf"]
    )
    old = consensus.read(first, gold={"1": "y"}, **options)
    both = extended(old, second, gold={"2": "n"}, **options)
    assert both.classes[both.gold[:2]].tolist() == ["y", "n"]
    assert both.groups[both.group].tolist() == ["p", "p", "q"]
    assert both.text.tolist() == ["one", "two", "3"]
    assert both.covariates.to_dict("list") == {"age": [30, 40, 50], "sex": [*"mxf"]}
    assert extended(old, long("1by")).groups.tolist() == ["p"]
    with pytest.raises(consensus.InputError, match="has no group"):
        extended(old, long("3by"))
    with pytest.raises(consensus.InputError, match="another group"):
        extended(old, long("1by", site="q"), group="site")
    with pytest.raises(consensus.InputError, match="more than one gold"):
        extended(old, None, gold={"1": "n"})


@pytest.mark.parametrize("new", [None, long(("3", "a", "cat"))])
def test_gold_is_read_with_the_reading_options(new):
    options = {"multilabel": ";", "tag": "dog", "missing": "skip"}
    old = consensus.read(long(("1", "a", "cat;dog"), ("2", "a", "cat")), **options)
    both = extended(old, new, gold={"1": "dog;cat", "2": "skip"}, **options)
    assert both.gold[:2].tolist() == [1, -1]


def test_predictions_carry_over():
    def predicted(item, chance):
        return pd.DataFrame({"n": 1 - chance, "y": chance}, [item])

    old = consensus.read(OLD, predictions=predicted("1", 0.75))
    both = extended(old, long("3ay"), predictions=predicted("3", 0.5))
    np.testing.assert_array_equal(both.predictions[:, 1], [0.75, np.nan, 0.5])


@pytest.mark.parametrize("is_read", [False, True])
def test_with_predictions_an_answer_that_is_no_class_keeps_its_spelling(is_read):
    def options(item):
        return {"predictions": pd.DataFrame({"n": 0.5, "y": 0.5}, [item])}

    old = consensus.read(long("1ay", "1bn", "2au"), classes="n,y", **options("1"))
    new, reading = long("3aU", "3by"), options("3")
    if is_read:
        new, reading = consensus.read(new, classes="n,y", **reading), {}
    assert records(extended(old, new, **reading)) == ["1ay", "1bn", "2au", "3au", "3by"]
    fit = consensus.fit(old, "dawid-skene", method="map")
    assert records(fit.predict(new, **reading).ratings) == ["3au", "3by"]


def test_a_record_counts_once_when_the_classes_are_spelled_anew():
    both = extended(OLD, long("1ay", "1bn", "3an"), classes=["Y", "N"])
    assert records(both) == ["1aY", "1bN", "2aY", "2aY", "3aN"]


def test_anonymous_votes_and_named_raters_are_not_mixed():
    votes = consensus.read(long("3ay", "3bn", "3cy"), rater="anonymous")
    for old, new in [(OLD, votes), (votes, OLD)]:
        with pytest.raises(consensus.InputError, match="--rater anonymous"):
            extended(old, new)
    assert extended(votes, OLD.to_frame(), rater="anonymous").n_ratings == 7


def test_a_saved_fit_of_a_tag_knows_its_tags(tmp_path):
    reading = {"multilabel": ";", "tag": "dog"}
    old = long((1, "a", "cat;dog"), (1, "b", "dog"), (2, "a", "cat"))
    consensus.fit(old, method="map", **reading).save(tmp_path)
    fit, new = consensus.load(tmp_path), long((3, "a", "owl"), truth="cat")
    both = extended(fit.ratings, new, gold_column="truth", gold={2: "owl"}, **reading)
    assert both.gold.tolist() == [-1, 0, 0]
    for use in (fit.predict, fit.update):
        with pytest.raises(consensus.InputError, match="tag 'dog', not 'dgo'"):
            use(new, tag="dgo")
    with pytest.raises(consensus.InputError, match="gold tag 'dgo'"):
        fit.update(gold={1: "dgo"}, **reading)


def test_an_update_with_no_seed_records_the_one_that_it_drew():
    fit = consensus.fit(OLD, method="map").update(gold={1: "y"}, seed=None)
    assert isinstance(fit.settings.seed, int)


def test_pattern_counts_and_nothing_at_all_are_refused():
    caries = consensus.read(consensus.datasets.caries())
    for source in (caries, None):
        with pytest.raises(consensus.InputError):
            extended(caries, source)
