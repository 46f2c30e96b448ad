import numpy as np
import pandas as pd
import pytest

import consensus
from consensus.cli import main

LONG = "i a x, i b y"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("TASK,Coder,Answer\ni,a,x\ni,b,y", {}, LONG),
        ("label,worker_id,Item ID\nx,a,i\ny,b,i", {}, LONG),
        ("id,task,judge,label\n1,i,a,x\n2,i,b,y", {}, LONG),
        ("question,worker,answer\ni,a,x\ni,b,y", {}, LONG),
        ("item rater rating\ni a x\ni b y", {}, LONG),
        ("p,q,r\ni,a,x\ni,b,y", {"item": "p", "rater": "Q", "rating": "r"}, LONG),
        ("i,a,x\ni,b,y", {"layout": "long"}, LONG),
        ("1,2,3\n1,1,2", {"layout": "long"}, "1 2 3, 1 1 2"),
        ("item,rater,rating,status\ni,a,x,ok\ni,b,y,\ni,c,y,Skipped", {}, LONG),
        ("item,rater,rating,rejected\ni,a,x,0\ni,b,y,0\ni,c,y,1", {}, LONG),
        ("annotation_id,item,rater,rating\n1,i,a,x\n2,i,b,y\n1,i,a,x", {}, LONG),
        ("item,rater,rating\ni,a,x\ni,b,y\ni,a,y", {"repeats": "first"}, LONG),
        ("item,rater,rating\ni,a,y\ni,a,x\ni,b,y\ni,b,", {"repeats": "last"}, LONG),
        (
            "item,rater,criterion,rating\ni,a,tone,x\ni,a,fact,z\ni,b,tone,y",
            {"question": "tone"},
            LONG,
        ),
        ('{"data": [{"id": "i", "a": 1, "b": 1}, {"id": "j", "b": 0}]}', {}, None),
        ("id,a,b\ni,1,1\nj,,0", {}, None),
        ("photo,a,b\ni,1,1\nj,,0", {}, None),
        (",a,b\ni,1,1\nj,,0", {}, None),
        ("id,a,b,c\ni,1,1,\nk,,,\nj,NA,0,\nTotal,1,1,0\nMean:,1,0.5,", {}, None),
        ("id,a,b,age\ni,1,1,40\nj,,0,50", {"raters": ["a", "b"]}, None),
        ("id,p,q\ni,1,1\nj,,0", {"raters": {"p": "a", "q": "b"}}, None),
        ("id,7,8\ni,7,7\nj,,8", {}, "i 7 7, i 8 7, j 8 8"),
        ("pic,1,2\n7,1,2\n8,2,\n9,,1", {}, "7 1 1, 7 2 2, 8 1 2, 9 2 1"),
        (",0,1\n0,0,1\n1,1,\n2,,0", {}, "0 0 0, 0 1 1, 1 0 1, 2 1 0"),
        ("1,2\n1,2\n2,1", {"layout": "wide"}, "1 1 1, 1 2 2, 2 1 2, 2 2 1"),
        ("al,bo\nx,x\n\ufeffal,bo\ny,y", {}, "1 al x, 1 bo x, 2 al y, 2 bo y"),
        ("al,bo\nx,x\nal,bo\ny,y", {}, "1 al x, 1 bo x, 2 al y, 2 bo y"),
        ("y,n\ny,n\nn,y", {}, "1 1 y, 1 2 n, 2 1 y, 2 2 n, 3 1 n, 3 2 y"),
        ("a,b\nx,x\ny,", {}, "1 a x, 1 b x, 2 a y"),
        ("1,2,3\n0,1,1\n1,,", {}, "1 1 0, 1 2 1, 1 3 1, 2 1 1"),
        ("x,x\n\ny,x\n", {}, "1 1 x, 1 2 x, 3 1 y, 3 2 x"),
        ("x,\ny,x\ny,y", {}, "1 1 x, 2 1 y, 2 2 x, 3 1 y, 3 2 y"),
        ("i,x,x\nj,x,y\nk,y,", {}, "i 2 x, i 3 x, j 2 x, j 3 y, k 2 y"),
        ("\n-1,1\n1,", {"layout": "mace"}, "2 1 -1, 2 2 1, 3 1 1"),
        ("0, -1 1,\n\n* None 0\n", {"layout": "pyanno"}, "1 1 0, 1 3 1, 2 3 0"),
        ("0,,1\n1,,\n", {"layout": "pyanno"}, "1 1 0, 1 3 1, 2 1 1"),
        ("a,b,Freq\n0,0,3\n0,1,0\n1,1,2", {}, "1 a 0 3, 1 b 0 3, 3 a 1 2, 3 b 1 2"),
        (
            'a,b,n\n0,0,"1,880"\n1,,2\nTotal,,1882',
            {},
            "1 a 0 1880, 1 b 0 1880, 2 a 1 2",
        ),
    ],
)
def test_layouts(read, rows, text, options, expected):
    assert rows(read(text, **options)) == (expected or "i a 1, i b 1, j b 0")


@pytest.mark.parametrize(
    "array",
    [
        [[1, None, None], [None, None, None], [0, 1, None]],
        np.array([[1, np.nan, np.nan], [np.nan] * 3, [0, 1, np.nan]]),
        np.ma.masked_equal([[1, 9, 9], [9, 9, 9], [0, 1, 9]], 9),
    ],
)
def test_an_array_keeps_its_empty_rows_and_columns(rows, array):
    ratings = consensus.read(array)
    assert rows(ratings) == "0 0 1, 2 0 0, 2 1 1"
    assert ratings.items.tolist() == ratings.raters.tolist() == [0, 1, 2]


def test_a_wide_dataframe_takes_items_from_its_index():
    ratings = consensus.read(pd.DataFrame({10: [0, 1], 2: [1, 1]}, index=["p", "o"]))
    assert (ratings.items.tolist(), ratings.raters.tolist()) == (["p", "o"], [2, 10])


def test_pattern_counts_survive_to_frame():
    caries = consensus.datasets.caries()
    assert consensus.read(caries.to_frame()).to_frame().equals(caries.to_frame())


def test_convert_expands_patterns(saved, capsys):
    assert main(["convert", str(saved("a,b,n\n0,1,2\n0,0,0\n1,,1\n"))]) == 0
    assert capsys.readouterr().out.split() == [
        *("item,rater,rating", "1,a,0", "1,b,1", "2,a,0", "2,b,1", "3,a,1")
    ]


def test_negative_classes_on_the_command_line(saved, capsys):
    path = saved("item,rater,rating\ni,a,-1\ni,b,-9\n")
    assert main(["convert", str(path), "--classes", "-1,1", "--missing", "-9"]) == 0
    assert capsys.readouterr().out == "item,rater,rating\ni,a,-1\n"
