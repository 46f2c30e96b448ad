import pandas as pd
import pytest

import consensus
from consensus import InputError

TABLE = "item,rater,rating,site\n1,a,no,s10\n2,a,yes,s2\n2,b,no,\n3,a,no,s2\n"


@pytest.mark.parametrize(
    "gold",
    [
        {2: "yes", "3": "No", 1: None},
        pd.Series(["yes", "no"], [2, 3]),
        pd.DataFrame({"truth": ["yes", "no"], "item": [2.0, 3.0]}),
        pd.DataFrame({"label": ["yes", "no"]}, ["2", "3"]),
        "item,truth\n2,yes\n3,no\n3,NO\n1,NA\n",
        "Answer key\nphoto;diagnosis\n2;yes\n3;no\n",
        "2,yes\n3,no\n",
        "id,note,gold\n2,easy,yes\n3,,no\n",
        '{"item": 2, "truth": "yes"}\n{"item": 3, "truth": "no"}',
    ],
)
def test_forms_of_gold(read, saved, gold):
    gold = saved(gold, "gold.txt") if isinstance(gold, str) else gold
    assert read(TABLE, gold=gold).gold.tolist() == [-1, 1, 0]


def test_mace_controls_go_by_line(read, saved):
    ratings = read("x,x\ny,x\ny,y\n", gold=saved("\nx\ny\n", "controls"))
    assert ratings.gold.tolist() == [-1, 0, 1]


def test_gold_without_ratings_is_left_out_and_named(read):
    ratings = read(TABLE, gold={1: "no", 9: "yes"})
    assert ratings.gold.tolist() == [0, -1, -1]
    assert "1 gold item with no ratings ('9')" in ratings.notes[0]


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ("item,truth\n1,maybe", r"gold.csv: the gold 'maybe' in row 2.*--classes"),
        ("item,truth\n1,no\n1,yes", r"item '1' has more than one gold class.*row 3"),
        ("item,truth\n001,no", r"no gold item \('001'\) is among"),
        ("item,truth\n,no", "row 2 has a gold answer but no item"),
        ("a,b,c\n1,no,no", "name two of them item and truth"),
        ("truth\nno\nyes", "needs two columns"),
    ],
)
def test_faulty_gold(read, saved, gold, message):
    with pytest.raises(InputError, match=message):
        read(TABLE, gold=saved(gold, "gold.csv"))


def test_groups(read):
    ratings = read(TABLE, group="site")
    assert (ratings.groups.tolist(), ratings.group.tolist()) == (
        ["s2", "s10"],
        [1, 0, 0],
    )


def test_groups_of_pattern_counts(read):
    ratings = read("town,a,b,n\n2,0,0,5\n1,0,0,4\n1,1,1,3\n", group="town")
    assert (ratings.group.tolist(), ratings.counts.tolist()) == ([1, 0, 0], [5, 4, 3])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,b,no,s2", "item '1' has more than one group"),
        ("4,a,no,", "'4' has no group"),
    ],
)
def test_faulty_groups(read, row, message):
    with pytest.raises(InputError, match=message):
        read(TABLE + row, group="site")


def test_gold_that_nobody_filled_in_is_said_to_be_left_out():
    ratings = consensus.simulate(10, 3, 2, seed=1).ratings
    form = pd.DataFrame({"item": ratings.items[:4], "truth": [1, None, None, None]})
    read = consensus.read(ratings, gold=form)
    assert read.n_gold == 1
    assert read.notes[-1] == "Left out 3 gold items with no answer."
