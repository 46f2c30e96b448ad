"""JSON with a list of ratings for each item, and a file or sheet for each rater."""

import json

import pandas as pd
import pytest

import consensus
from consensus import InputError
from consensus.cli import main

NAMED = "i a x, i b y, j a y, j b y"
UNNAMED = NAMED.replace(" a ", " anonymous ").replace(" b ", " anonymous ")
ANSWERS = {"i": {"a": "x", "b": "y"}, "j": {"a": "y", "b": "y"}}


def records(answers, rater="worker", rating="label"):
    return [{rater: name, rating: answer} for name, answer in answers.items()]


def each(make):
    return [{"id": item} | make(answers) for item, answers in ANSWERS.items()]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (each(lambda a: {"labels": [*a.values()]}), {}, UNNAMED),
        (each(lambda a: {"labels": [*a.values()], "label": "y"}), {}, UNNAMED),
        (each(lambda a: {"tags": [*a.values()]}), {"rating": "tags"}, UNNAMED),
        (each(lambda a: {"labels": [*a.values()], "workers": [*a]}), {}, NAMED),
        (
            each(lambda a: {"votes": {"label": [*a.values()], "worker_id": [*a]}}),
            {},
            NAMED,
        ),
        (
            each(lambda a: {"p": [*a.values()], "q": [*a]}),
            {"rating": "p", "rater": "q"},
            NAMED,
        ),
        (each(lambda a: {"annotations": records(a)}), {}, NAMED),
        (
            each(lambda a: {"label": "y", "annotators": records(a, "annotator_id")}),
            {},
            NAMED,
        ),
        (each(lambda a: {"a": {"b": [{"c": records(a)}]}}), {}, NAMED),
        (each(lambda a: {"work": [{"label": v} for v in a.values()]}), {}, UNNAMED),
        (
            each(lambda a: {"work": records(a, "by", "said")}),
            {"rating": "said", "rater": "by"},
            NAMED,
        ),
        (
            each(
                lambda a: {
                    "work": [{"user": {"id": k}, "answer": [v]} for k, v in a.items()]
                }
            ),
            {"rater": "user.id"},
            NAMED,
        ),
        (each(lambda a: {"labels": a}), {"rating": "labels"}, NAMED),
        ({"version": 1, "data": each(lambda a: {"work": records(a)})}, {}, NAMED),
        ({item: records(a) for item, a in ANSWERS.items()}, {}, NAMED),
        ({item: [*a.values()] for item, a in ANSWERS.items()}, {}, UNNAMED),
        ({item: {"work": records(a)} for item, a in ANSWERS.items()}, {}, NAMED),
        (ANSWERS, {"layout": "wide"}, NAMED),
        (
            [{"claims": each(lambda a: {"work": records(a)})}, {"claims": []}],
            {},
            NAMED,
        ),
    ],
)
def test_lists_of_ratings(read, rows, content, options, expected):
    assert rows(read(json.dumps(content), **options)) == expected


def test_lists_in_a_dataframe_a_csv_or_parquet(tmp_path, read, rows):
    frame = pd.DataFrame(each(lambda a: {"work": records(a)}))
    frame.to_parquet(tmp_path / "r.parquet")
    assert rows(consensus.read(frame)) == rows(read(frame.to_csv(index=False))) == NAMED
    assert rows(consensus.read(tmp_path / "r.parquet")) == NAMED


def test_a_list_for_each_rater(read, rows):
    work = [
        {"rater": r, "work": [{"item": i, "label": a[r]} for i, a in ANSWERS.items()]}
        for r in "ab"
    ]
    assert rows(read(json.dumps(work))) == "i a x, j a y, i b y, j b y"


def test_an_id_that_would_merge_lists_is_refused(read):
    claims = [{"text": t, "work": records(a)} for t, a in ANSWERS.items()]
    text = json.dumps([{"doc": "d", "claims": claims}, {"doc": "e", "claims": []}])
    with pytest.raises(InputError, match=r"'claims\.text'.* with --item"):
        read(text, item="doc")
    assert read(text, item="claims.text").items.tolist() == ["i", "j"]


def test_a_field_that_could_be_the_rater_is_asked_about(read, rows):
    text = json.dumps(each(lambda a: {"work": records(a, "by")}))
    with pytest.raises(InputError, match=r"'work\.by' could be the rater"):
        read(text)
    assert rows(read(text, rater="work.by")) == NAMED
    assert rows(read(text, rater="anonymous")) == UNNAMED


def test_lists_of_different_lengths_are_not_paired(read):
    text = json.dumps(each(lambda a: {"labels": [*a.values()], "workers": [*a, "c"]}))
    with pytest.raises(InputError, match="differ in length"):
        read(text)


def test_lists_that_never_repeat_need_naming(read):
    text = json.dumps([{"id": i, "labels": ["x", "y"]} for i in range(3)])
    with pytest.raises(InputError, match="--rating"):
        read(text)
    assert read(text, rating="labels").n_ratings == 6


@pytest.mark.parametrize("level", ['{"a": ', '[{"a": '])
@pytest.mark.parametrize("depth", [300, 2000])
def test_deep_nesting_is_refused(read, level, depth):
    close = {'{"a": ': "}", '[{"a": ': "}]"}[level]
    with pytest.raises(InputError, match="more than 100 levels"):
        read(f'[{{"id": 1, "labels": {level * depth}1{close * depth}}}]')


BY_RATER = "i a x, j a y, i b y, j b y"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("id,label\ni,x\nj,y", "ID;Label\ni;y\nj;y"),
        ("pic,kind\ni,x\nj,y", "pic,kind\ni,y\nj,y"),
        ("id,text,kind\ni,s,x\nj,t,y", "id,text,kind\ni,s,y\nj,t,y"),
        ("id,kind,notes\ni,x,hm\nj,y,", "id,kind,notes\ni,y,\nj,y,ok"),
        ("item,user,label\ni,1,x\nj,1,y", "item,user,label\ni,1,y\nj,1,y"),
    ],
)
def test_a_file_for_each_rater(saved, rows, tmp_path, first, second):
    paths = saved(first, "a.csv"), saved(second, "b.csv")
    saved("About these files", "README.txt")
    assert rows(consensus.read(paths)) == rows(consensus.read(tmp_path)) == BY_RATER


def test_files_with_no_ids_go_by_line(saved, rows):
    paths = [saved("x\ny\ny\nx", "a.txt"), saved("y\ny\ny\nx", "b.txt")]
    assert rows(consensus.read(paths)).startswith("1 a x, 2 a y, 3 a y, 4 a x, 1 b y")
    with pytest.raises(InputError, match="differ in length"):
        consensus.read([*paths, saved("y\ny\nx\nx\nx", "c.txt")])


def test_files_that_name_their_raters_are_joined(saved, capsys):
    head = "item,rater,rating\n"
    paths = saved(head + "i,a,x\ni,b,y", "may.csv"), saved(head + "j,a,y", "june.csv")
    assert main(["convert", *map(str, paths)]) == 0
    assert capsys.readouterr().out == head + "i,a,x\ni,b,y\nj,a,y\n"


def test_a_file_of_gold_is_not_taken_for_a_rater(saved, tmp_path):
    for name in ("a", "b", "gold"):
        saved("id,label\ni,x\nj,y", f"{name}.csv")
    with pytest.raises(InputError, match="'gold' does not look like a rater"):
        consensus.read(tmp_path)


def test_a_sheet_for_each_rater(tmp_path, rows):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"code": ["x", "y"], "meaning": "?"}).to_excel(
            book, sheet_name="key"
        )
        for name, labels in (("a", ["x", "y"]), ("b", ["y", "y"])):
            table = pd.DataFrame({"id": ["i", "j"], "label": labels})
            table.to_excel(book, sheet_name=name, index=False)
    assert rows(consensus.read(path)) == BY_RATER
    assert rows(consensus.read(path, sheet=["a", "b"])) == BY_RATER


def test_sheets_of_wide_tables_are_not_taken_for_raters(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        for name, labels in (("round 1", ["x", "y"]), ("round 2", ["y", "y"])):
            table = pd.DataFrame({"id": ["i", "j"], "a": labels, "b": labels})
            table.to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match="--sheet"):
        consensus.read(path)


def test_an_id_that_several_records_share_is_asked_about(read):
    work = [{"id": "d", "text": t, "work": records(a)} for t, a in ANSWERS.items()]
    with pytest.raises(InputError, match=r"'id', 'text', .* with --item"):
        read(json.dumps(work))
    assert len(read(json.dumps(work), item="text").items) == 2
    assert len(read(json.dumps(work), item="id").items) == 1


def test_lists_beside_a_long_table_are_ignored(read, rows):
    chat = [{"role": "user", "content": "hi"}, {"role": "model", "content": "hello"}]
    work = [{"item": "i", "judge": r, "won": v, "chat": chat} for r, v in ("ax", "by")]
    with pytest.raises(InputError, match="no rating column among 'won'"):
        read(json.dumps(work))
    assert rows(read(json.dumps(work), rating="won")) == "i a x, i b y"


def test_a_frames_column_of_objects_reads_as_the_same_records_do():
    labels = [{"ann": "a", "bob": "b"}, {"ann": "a"}, None, {"bob": "b", "cy": "b"}]
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "labels": labels})
    ours = consensus.read(frame, rating="labels").to_frame()
    assert ours.to_numpy().tolist() == [
        [1, "ann", "a"],
        [1, "bob", "b"],
        [2, "ann", "a"],
        [4, "bob", "b"],
        [4, "cy", "b"],
    ]
