import numpy as np
import pytest

from consensus import InputError
from consensus.readers import read_numeric


@pytest.mark.parametrize(
    "text",
    [
        "item,rater,score\np,1,1.5\np,2,-2\nq,1,NA\nq,2,1e-03\n",
        "id;1;2\np;1,5;-2\nq;;0,001\n",
    ],
)
def test_layouts_and_gold(saved, text):
    ratings = read_numeric(saved(text), gold=saved("item,truth\nq,0.25", "g.csv"))
    rows = ratings.to_frame().to_numpy().tolist()
    assert rows == [["p", 1, 1.5], ["p", 2, -2], ["q", 2, 0.001]]
    np.testing.assert_array_equal(ratings.gold, [np.nan, 0.25])


def test_a_file_with_no_header_keeps_its_first_row(saved):
    ratings = read_numeric(saved("1.5,2.25\n3.5,4.75\n"))
    assert ratings.rating.tolist() == [1.5, 2.25, 3.5, 4.75]


def test_there_is_no_limit_on_distinct_values():
    array = np.random.default_rng(1).normal(size=(2000, 3))
    ratings = read_numeric(array)
    assert np.array_equal(ratings.rating, array.ravel())
    assert ratings.n_gold == 0


@pytest.mark.parametrize("cell", ["high", "inf", '"1,234"'])
def test_what_is_not_a_number_is_refused(saved, cell):
    with pytest.raises(
        InputError, match=r"row 3, column 'rating' .* not a plain number"
    ):
        read_numeric(saved(f"item,rater,rating\n1,a,0.5\n1,b,{cell}\n"))


def test_items_may_have_groups(saved):
    text = "item,rater,rating,system\np,a,0.5,new\np,b,1.5,new\nq,a,2.5,old\n"
    ratings = read_numeric(saved(text), group="system")
    assert ratings.groups[ratings.group].tolist() == ["new", "old"]
