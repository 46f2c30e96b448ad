"""The column that holds each item's text or link."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import consensus

HERE = Path(__file__).parent
LONG = "item,rater,rating,response\ni,a,x,\ni,b,y,so\nj,a,y,\ni,c,y,other"
WORK = [{"worker": "a", "label": "x"}, {"worker": "b", "label": "y"}]


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        (LONG, "response", {"i": "so", "j": ""}),
        ("url,rater,rating\nu,a,x\nu,b,y", "url", {"u": "u"}),
        ("id,url,rater,rating\n1,u,a,x\n2,u,b,y", "url", {"u": "u"}),
        ("id,answer,a,b\ni,so,x,y\nj,7,y,x", "answer", {"i": "so", "j": "7"}),
        ("id,a,b,notes\ni,x,y,so\nj,y,x,", "notes", {"i": "so", "j": ""}),
        (
            "image,a,b\np.png,x,y\nq.png,y,x",
            "image",
            {n: n for n in ("p.png", "q.png")},
        ),
        ("question,a,b\nwhy,x,y\nwhy,y,x", "question", {1: "why", 2: "why"}),
        (
            json.dumps([{"key": "k", "say": "so", "work": WORK}, {"key": "m"}]),
            "say",
            {"k": "so"},
        ),
        (
            json.dumps([{"id": 1, "chat": ["a", "a"], "votes": ["x", "y", "x"]}]),
            "chat",
            {1: '["a", "a"]'},
        ),
    ],
)
def test_text_by_item(read, content, column, expected):
    ratings = read(content, text=column)
    assert dict(zip(ratings.items, ratings.text, strict=True)) == expected
    assert list(ratings.classes) == ["x", "y"]


@pytest.mark.parametrize(
    ("name", "question", "column", "first"),
    [
        ("examples/label_studio.json", "sentiment", "text", "Synthetic review 101"),
        ("examples/label_studio_flat.csv", "sentiment", "text", "Synthetic review 101"),
        ("examples/zooniverse.csv", "10:T0", "filename", "9001.jpg"),
        ("examples/mturk_batch.csv", None, "item_id", None),
        ("cases/argilla.jsonl", None, "text", "a leaf"),
        ("cases/prodigy-binary.jsonl", None, "text", "leaf 101"),
    ],
)
def test_exports(name, question, column, first):
    without = consensus.read(HERE / name, question=question)
    ratings = consensus.read(HERE / name, question=question, text=column)
    assert without.text is None and ratings.to_frame().equals(without.to_frame())
    assert ratings.text[0] == (first or without.items[0])


def test_text_follows_its_items(read):
    predictions = pd.DataFrame({"x": 0.5, "y": 0.5}, ["i", "new"])
    ratings = read(LONG, text="response", predictions=predictions)
    assert list(ratings.text) == ["so", "", ""]
    assert list(ratings.take(np.array([1, 0, 0])).text) == ["", "so", "so"]
    table = pd.DataFrame({"a": np.arange(400) % 2, "b": 1, "say": range(400)})
    sample = consensus.read(table, text="say").sample(200)
    assert len(sample.items) < 400 and list(sample.text) == list(map(str, sample.items))
