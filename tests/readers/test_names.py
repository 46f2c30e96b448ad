"""Ids and classes: their types, order and spellings."""

import numpy as np
import pandas as pd
import pytest

import consensus


def frame(ratings, **columns):
    table = {"item": range(len(ratings)), "rater": "a", "rating": ratings}
    return pd.DataFrame(table | columns)


def same(index, names):
    return [(type(n), n) for n in index.tolist()] == [(type(n), n) for n in names]


@pytest.mark.parametrize(
    ("answers", "classes"),
    [
        (["10", "2", "-1", "-2"], [-2, -1, 2, 10]),
        (["1", "0.5", "1.0", "0,5", "0.5"], ["0.5", "1"]),
        (["1.0", "1", "0", "NA", "nan", "#DIV/0!"], [0, 1]),
        (["01", "02"], ["01", "02"]),
        (["TRUE", "FALSE", "true", "NA"], ["FALSE", "TRUE"]),
        (["None", "NA", "EU"], ["EU", "NA", "None"]),
        (["yes", " Yes ", "Yes", "YES.", "no"], ["no", "Yes"]),
        (["c10", "c2", "3"], ["3", "c2", "c10"]),
        (['["cat"]', "['dog']", "[]", "cat"], ["cat", "dog"]),
        (["Yes, surely", "+", "+/-"], ["+", "+/-", "Yes, surely"]),
    ],
)
def test_classes_from_a_file(read, answers, classes):
    assert same(read(frame(answers).to_csv(index=False)).classes, classes)


@pytest.mark.parametrize(
    ("answers", "classes"),
    [
        ([1.0, np.nan, 0.0], [0, 1]),
        (pd.array([1, None, 0]), [0, 1]),
        ([True, None, False], [False, True]),
        (["1", "0"], ["0", "1"]),
        ([1.5, 0.5], [0.5, 1.5]),
        ([1, "1", 0.0, "NA", " "], [0, 1]),
        ([2, "unsure", 1], [1, 2, "unsure"]),
        ([["b"], ["a"], []], ["a", "b"]),
    ],
)
def test_classes_from_a_dataframe_keep_their_type(answers, classes):
    assert same(consensus.read(frame(answers)).classes, classes)


@pytest.mark.parametrize(
    ("ids", "items"),
    [
        (["7", "3", "-1"], [7, 3, -1]),
        (["7.0", "3.0", "7"], [7, 3]),
        (["007", "7", " 7"], ["007", "7"]),
        (["1.10", "1.1", "1.0"], ["1.10", "1.1", "1.0"]),
        (["1" * 30, "NA", "a"], ["1" * 30, "NA", "a"]),
        (["\u00e9", "e\u0301", "E"], ["\u00e9", "E"]),
    ],
)
def test_items_from_a_file(read, ids, items):
    assert same(read(frame([0, 1, 1], item=ids).to_csv(index=False)).items, items)


def test_raters_are_in_natural_order():
    ratings = consensus.read(frame([0, 1, 1], rater=["r10", "R3", "r2"]))
    assert ratings.raters.tolist() == ["r2", "R3", "r10"]
    assert ratings.rater.tolist() == [2, 1, 0]


def test_merged_spellings_are_noted():
    assert "Read 'YES' as 'yes'." in consensus.read(frame(["yes", "YES", "no"])).notes


def test_declared_classes_keep_cases_apart():
    ratings = consensus.read(frame(["a", "A", "B"]), classes=["A", "a", "b"])
    assert ratings.rating.tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("answers", "categories"),
    [
        (["no"], ["yes", "no", "maybe"]),
        (["unsure", "NO"], ["yes", "no", "maybe", "unsure"]),
        (["red", "blue"], ["blue", "red"]),
    ],
)
def test_answers_outside_the_classes(answers, categories):
    ratings = consensus.read(frame(answers), classes=["yes", "no", "maybe"])
    assert ratings.classes.tolist() == ["yes", "no", "maybe"]
    assert ratings.categories.tolist() == categories
    assert ratings.to_frame()["rating"].tolist() == [a.lower() for a in answers]


def test_missing_matches_any_spelling():
    ratings = consensus.read(frame(["-99.0", "Skip", "0", "1"]), missing=[-99, "skip"])
    assert ratings.items.tolist() == [2, 3]


def test_ratings_can_be_given_classes_and_gold(rows):
    ratings = consensus.read(frame(["a", "b", "?"]), gold={0: "a"})
    assert consensus.read(ratings) is ratings
    changed = consensus.read(ratings, classes=["b", "a"], gold={1: "b"})
    assert changed.categories.tolist() == ["b", "a", "?"]
    assert changed.gold.tolist() == [1, 0, -1]
    assert rows(changed) == rows(ratings)
    with pytest.raises(consensus.InputError, match="gold 'a' is not one of"):
        consensus.read(ratings, classes=["b", "c"])
    with pytest.raises(consensus.InputError, match="repeats= says how to read"):
        consensus.read(ratings, repeats="last")
