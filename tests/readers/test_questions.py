"""Several questions in one source, and answers that are sets of tags."""

import json
from pathlib import Path

import pandas as pd
import pytest

import consensus
from consensus import InputError
from consensus.readers.each import read_each

EXAMPLES = Path(__file__).parent / "examples"
WORK = [("i", "a", "x", "u"), ("i", "b", "y", "v"), ("j", "a", "y", "v")]
WORK += [("j", "b", "y", "u")]
EXPECTED = {"p": "i a x, i b y, j a y, j b y", "q": "i a u, i b v, j a v, j b u"}
COLUMNS = pd.DataFrame(WORK, columns=["item", "rater", "p", "q"])
LONG = COLUMNS.melt(["item", "rater"], var_name="criterion", value_name="rating")
WIDE = LONG.pivot(index=["item", "criterion"], columns="rater", values="rating")
GRID = COLUMNS.pivot(index="item", columns="rater")
BY_ITEM = {item: rows.drop(columns="item") for item, rows in COLUMNS.groupby("item")}


def csv(frame):
    return frame.to_csv(index=False)


def per_item(make):
    return json.dumps([{"id": item} | make(rows) for item, rows in BY_ITEM.items()])


def studio(rows, **more):
    def result(row):
        said = {q: row[q] if isinstance(row[q], list) else [row[q]] for q in row}
        del said["rater"]
        return [{"from_name": q, "value": {"choices": c}} for q, c in said.items() if c]

    work = rows.to_dict("records")
    work = [{"completed_by": row["rater"], "result": result(row)} for row in work]
    return {"data": {"text": "so"}, "annotations": work}


def argilla(rows):
    return {f"{q}.responses": [*rows[q]] for q in "pq"} | {
        f"{q}.responses.users": [*rows["rater"]] for q in "pq"
    }


def tasks(row):
    return json.dumps([{"task": q, "value": row[q]} for q in "pq"])


def renamed(*names):
    return COLUMNS.set_axis(names, axis=1)


@pytest.fixture
def each(saved):
    return lambda content, **options: read_each(
        saved(content) if isinstance(content, str) else content, **options
    )


SOURCES = {
    "long": (csv(LONG), {}),
    "long, in memory": (LONG, {"question": "criterion"}),
    "long, odd name": (csv(LONG).replace("criterion", "kind"), {"question": "kind"}),
    "long, spellings": (csv(LONG).replace("j,b,p", "j,b, P."), {}),
    "long, listed": (csv(LONG) + "i,a,r,x\n", {"question": ["p", "q"]}),
    "long, odd rating": (csv(LONG).replace("rating", "value"), {}),
    "wide": (WIDE.to_csv(), {}),
    "wide, odd item": (WIDE.to_csv().replace("item", "sample"), {}),
    "columns": (csv(COLUMNS.assign(notes=list("klmn"), system=list("sstt"))), {}),
    "columns, listed": (csv(COLUMNS.assign(label=list("klmn"))), {"rating": [*"pq"]}),
    "grid": (
        GRID.set_axis([f"{r}_{q}" for q, r in GRID], axis=1).to_csv(),
        {"question": ["p", "q"]},
    ),
    "json fields": (
        json.dumps(
            [{"id": i, "judge": r, "marks": {"p": p, "q": q}} for i, r, p, q in WORK]
        ),
        {},
    ),
    "json records": (
        per_item(lambda r: {"label": "y", "work": r.to_dict("records")}),
        {},
    ),
    "json lists": (
        per_item(lambda r: {"raters": [*r["rater"]], "p": [*r["p"]], "q": [*r["q"]]}),
        {"rating": ["p", "q"]},
    ),
    "json long": (
        per_item(
            lambda r: {
                "work": r.melt("rater", None, "aspect", "score").to_dict("records")
            }
        ),
        {},
    ),
    "label studio": (per_item(studio), {}),
    "label studio, flat": (
        csv(
            renamed("id", "annotator", "p", "q").assign(
                annotation_id=range(4), lead_time=1
            )
        ),
        {},
    ),
    "argilla": (per_item(argilla), {}),
    "mturk": (csv(renamed("HITId", "WorkerId", "Answer.p", "Answer.q")), {}),
    "crowdflower": (csv(renamed("_unit_id", "_worker_id", "p", "q")), {}),
}


@pytest.mark.parametrize(("content", "options"), SOURCES.values(), ids=SOURCES)
def test_each_way_of_holding_questions(each, rows, content, options):
    found = each(content, **options)
    assert {name: rows(one) for name, one in found.ratings.items()} == EXPECTED
    assert not found.skipped


@pytest.mark.parametrize("name", [n for n in SOURCES if not SOURCES[n][1]])
def test_read_points_to_fit_each(read, name):
    with pytest.raises(InputError, match="fit-each"):
        read(SOURCES[name][0])


@pytest.mark.parametrize("name", ["long", "wide", "columns", "grid", "json records"])
def test_read_takes_one_question(read, rows, name):
    assert rows(read(SOURCES[name][0], question="q")) == EXPECTED["q"]


@pytest.mark.parametrize("name", ["label_studio.json", "zooniverse.csv"])
def test_exports_give_what_read_gives(name):
    found = read_each(EXAMPLES / name)
    assert len(found.ratings) + len(found.skipped) > 1
    for question, ratings in found.ratings.items():
        alone = consensus.read(EXAMPLES / name, question=question)
        assert ratings.to_frame().equals(alone.to_frame())
        assert ratings.gold.tolist() == alone.gold.tolist()


def test_a_survey_that_loops_over_items(each, read, rows):
    text = "StartDate,Finished,ResponseId,1_Q1,1_Q2,2_Q1,2_Q2\n"
    text += "d,1,a,x,u,y,v\nd,1,b,y,v,y,u"
    assert rows(each(text).ratings["Q2"]) == "1 a u, 2 a v, 1 b v, 2 b u"
    with pytest.raises(InputError, match=r"'Q1', 'Q2'.*fit-each"):
        read(text)


def test_a_sheet_for_each_question(tmp_path, rows):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for question in "pq":
            GRID[question].to_excel(book, sheet_name=question)
    found = read_each(path, question="sheet").ratings
    assert {name: rows(one) for name, one in found.items()} == EXPECTED


APART = LONG.assign(item=LONG["item"] + LONG["criterion"])


def test_each_items_question_from_another_table(each, saved, rows):
    about = APART[["item", "criterion"]].drop_duplicates()
    odd = about.set_axis(["item", "finding"], axis=1).assign(study=range(4))
    by_item = about.set_index("item")["criterion"]
    for source in (saved(csv(odd), "about.csv"), about, by_item, dict(by_item)):
        text = csv(APART.drop(columns="criterion"))
        found = each(text, question=source, gold={"ip": "x", "jq": "u"}).ratings
        assert rows(found["q"]) == "iq a u, iq b v, jq a v, jq b u"
        assert [found[q].gold.tolist() for q in "pq"] == [[0, -1], [-1, 0]]
    with pytest.raises(InputError, match="item 'jq' has no question"):
        each(text, question=by_item[:3])


@pytest.mark.parametrize("group", [None, "site"])
def test_shared_tables_give_each_question_only_its_own_items(each, group):
    table = APART.assign(rating=list("xyyyxyyx"), site="north")
    items = pd.Index(["jq", "iq", "jp", "ip", "new"], name="item")
    chances = pd.DataFrame({"x": [0.1, 0.2, 0.3, 0.4, 0.5]}, items).eval("y = 1 - x")
    ages = pd.DataFrame({"age": range(5)}, items)
    found = each(table, predictions=chances, covariates=ages, group=group).ratings
    assert [list(one.items) for one in found.values()] == [["ip", "jp"], ["iq", "jq"]]
    assert found["q"].predictions[:, 0].tolist() == [0.2, 0.1]
    assert found["q"].covariates["age"].tolist() == [1, 0]
    own = each(table, predictions={"p": chances[2:]}).ratings["p"]
    assert list(own.items) == ["ip", "jp", "new"]


def test_a_questions_own_predictions_keep_its_rows_with_no_rating(each):
    chances = pd.DataFrame({"x": 0.5, "y": 0.5}, ["i", "new"])
    text = csv(COLUMNS.assign(site="north")) + "new,,,,south\n"
    found = each(text, predictions={"p": chances}, group="site").ratings
    assert [list(one.groups) for one in found.values()] == [
        ["north", "south"],
        ["north"],
    ]


def test_questions_that_share_no_item_are_pooled_with_a_note(read):
    assert "fit-each" in " ".join(read(csv(APART)).notes)
    assert len(read(csv(APART), group="criterion").groups) == 2
    prompts = csv(COLUMNS.rename(columns={"p": "rating"}).assign(question=list("sstt")))
    assert read(prompts).n_ratings == 4


@pytest.mark.parametrize(
    "gold",
    [
        "item,question,truth\ni,p,y\nj,Q,u",
        "item,criterion,label\ni,p,y\nj,q,u\nj,r,z",
        "id,p,q\ni,y,\nj,,u",
        "pic,gold_p,gold_q\ni,y,\nj,,u",
        pd.DataFrame({"p": {"i": "y"}, "q": {"j": "u"}}),
        {"p": {"i": "y"}, "q": {"j": "u"}},
        pd.Series({("i", "p"): "y", ("j", "q"): "u"}).rename_axis(["item", "question"]),
    ],
)
def test_gold_by_question(each, saved, gold):
    found = each(LONG, gold=saved(gold) if isinstance(gold, str) else gold).ratings
    assert [found[q].gold.tolist() for q in "pq"] == [[1, -1], [-1, 0]]


def test_gold_in_columns_and_groups(each):
    long = LONG.assign(truth=["y", *[None] * 6, "u"], system=list("sstt") * 2)
    columns = COLUMNS.assign(p_key=["y", *[None] * 3], q_key=[*[None] * 3, "u"])
    columns = columns.assign(system=list("sstt"))
    for table, name in ((long, "truth"), (columns, "*_key")):
        found = each(table, gold_column=name, group="system").ratings
        assert [one.gold.tolist() for one in found.values()] == [[1, -1], [-1, 0]]
        assert list(found["q"].groups) == ["s", "t"]


def test_classes_and_positive_by_question(each):
    found = each(LONG, classes={"q": ["v", "u", "w"]}, positive="x").ratings
    assert [list(found[q].classes) for q in "pq"] == [["x", "y"], ["v", "u", "w"]]
    assert found["p"].positive_class == "x"


def test_what_cannot_be_fitted_is_named(each):
    found = each(COLUMNS.assign(same="z", system=list("sstt")))
    assert list(found.ratings) == ["p", "q"]
    assert "every rating is 'z'" in found.skipped["same"]
    assert "'system'" in found.notes[0]


def test_ids_are_of_one_type_in_all_questions(each):
    found = each("item,rater,aspect,rating\n1,7,p,x\n1,8,p,y\n1,7,q,x\n1,b,q,y").ratings
    assert [list(one.raters) for one in found.values()] == [["7", "8"], ["7", "b"]]


KINDS = csv(LONG.assign(other=list("klmnnmlk"))).replace("criterion", "kind")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("item,rater,rating\ni,a,x\ni,b,y", {}, "only one question"),
        ("item,rater,rating\ni,a,x;y\ni,b,y", {}, "--multilabel"),
        (KINDS, {}, "only one question"),
        (KINDS.replace("rating", "value"), {}, "--question"),
        (csv(LONG), {"question": "kind"}, "no question or column among .*'criterion'"),
        (csv(LONG) + "k,a,,x", {}, "row 10, column 'criterion' has no question"),
        (csv(LONG), {"gold": {"i": "x"}}, "does not say which question"),
        (csv(LONG), {"gold": {"p": {"i": "u"}}}, "for 'p', the gold 'u'"),
        (csv(LONG), {"classes": {"r": [1, 2]}}, "'r' is not among the questions"),
        (csv(COLUMNS.assign(key="x")), {"gold_column": "key"}, "its own column"),
        (csv(COLUMNS), {"gold_column": "key_*"}, "fits no question"),
        ("item,rater,tags\ni,a,x|y\ni,b,y", {"multilabel": ";"}, r"'x\|y', which may"),
        (
            "item,rater,aspect,rating\n" + "".join(f"i,a,{n},x\n" for n in range(1001)),
            {},
            "1,001 questions or tags, over the limit of 1,000",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusal(each, content, options, message):
    with pytest.raises(InputError, match=message):
        each(content, **options)


SETS = [["cat", "dog"], ["cat"], [], ["dog"]]
LISTS = COLUMNS[["item", "rater"]].assign(tags=SETS)
JOINED = LISTS.assign(tags=["cat; dog", "Cat", None, "dog"])
TAGS = {
    "cat": "i a yes, i b yes, j a no, j b no",
    "dog": "i a yes, i b no, j a no, j b yes",
}
SEMICOLON = {"multilabel": ";"}


def tagged(make):
    rows = LISTS.groupby("item")
    return json.dumps([{"id": i} | make(own.drop(columns="item")) for i, own in rows])


TAG_SOURCES = {
    "text": (csv(JOINED), SEMICOLON),
    "text, in memory": (JOINED.rename(columns={"tags": "rating"}), SEMICOLON),
    "text, named": (csv(JOINED), SEMICOLON | {"question": "tags"}),
    "none": (csv(JOINED.fillna("None")) + "k,a,\n", SEMICOLON),
    "lists": (LISTS, {}),
    "lists, as text": (csv(LISTS), {}),
    "lists, with null": (
        LISTS.to_json(orient="records")[:-1] + ',{"item": "k", "rater": "a"}]',
        {},
    ),
    "sets": (LISTS.assign(tags=list(map(set, SETS))), SEMICOLON),
    "tuples": (LISTS.assign(tags=list(map(tuple, SETS))), {}),
    "a row a tag": (csv(LISTS.explode("tags")), SEMICOLON),
    "wide": ("id,a,b\ni,cat;dog,cat\nj,none,dog\nk,,", SEMICOLON),
    "wide, empty": ("id,a,b\ni,cat;dog,cat\nj,,dog", SEMICOLON | {"empty": "none"}),
    "records": (tagged(lambda rows: {"work": rows.to_dict("records")}), {}),
    "label studio": (tagged(studio), {}),
    "label studio, named": (tagged(studio), SEMICOLON | {"question": "tags"}),
    "mturk": (
        "HITId,WorkerId,Answer.t.cat,Answer.t.dog\n"
        "i,a,true,true\ni,b,true,false\nj,a,false,false\nj,b,false,true",
        {},
    ),
}


@pytest.mark.parametrize(("content", "options"), TAG_SOURCES.values(), ids=TAG_SOURCES)
def test_each_way_of_holding_tags(each, rows, content, options):
    found = each(content, **options).ratings
    assert {name: rows(one) for name, one in found.items()} == TAGS


@pytest.mark.parametrize("name", ["text", "lists, as text", "wide", "label studio"])
def test_read_refuses_tags_but_takes_one(read, rows, name):
    content, options = TAG_SOURCES[name]
    with pytest.raises(InputError, match=r"--multilabel.*fit-each"):
        read(content)
    rating = "tags" if "tags\n" in content else None
    assert rows(read(content, tag="dog", rating=rating, **options)) == TAGS["dog"]


@pytest.mark.parametrize("names", [("Q1.1", "Q1.2"), ("Rate the tone.", "Is it safe?")])
def test_a_gold_column_for_each_question_whose_name_has_dots(each, names):
    gold = {f"gold_{name}": said for name, said in zip(names, "xv", strict=True)}
    table = renamed("item", "rater", *names).assign(**gold)
    found = each(table, gold_column="gold_*").ratings
    assert [one.gold.tolist() for one in found.values()] == [[0, 0], [1, 1]]


def test_an_empty_cell_of_a_sheet_is_no_rating_unless_all_agree(each, rows):
    cat = each("id,a,b\ni,cat;dog,cat\nj,,dog", **SEMICOLON).ratings["cat"]
    assert rows(cat) == "i a yes, i b yes, j b no"
    assert "--empty none" in " ".join(cat.notes)
    with pytest.raises(InputError, match=r"row 3 is empty.*--empty none"):
        each("id,a,b\ni,cat;dog,cat\nj,,", **SEMICOLON)


def test_one_raters_none_does_not_unsay_the_empty_answers_of_others(each):
    text = csv(JOINED) + "k,a,none\nk,b,\n"
    assert each(text, **SEMICOLON).ratings["cat"].n_ratings == 6
    assert each(text, empty="missing", **SEMICOLON).ratings["cat"].n_ratings == 4


def test_tags_beside_a_question_with_one_answer(each, rows):
    found = each(LISTS.assign(p=COLUMNS["p"]), gold={"tags": {"i": ["dog"]}}).ratings
    assert list(found) == ["tags:cat", "tags:dog", "p"]
    assert rows(found["p"]) == EXPECTED["p"]
    assert [one.gold[0] for one in found.values()] == [0, 1, -1]


@pytest.mark.parametrize(
    "gold",
    [
        "item,truth\ni,cat;dog\nj,",
        "item,tags\ni,cat\ni,dog\nj,none",
        "item,cat,dog\ni,1,1\nj,0,0",
        "item,tag,truth\ni,cat,yes\ni,dog,true\nj,cat,no\nj,dog,0",
        {"i": ["cat", "dog"], "j": []},
    ],
)
def test_gold_tags(each, saved, gold):
    gold = saved(gold, "gold.csv") if isinstance(gold, str) else gold
    found = each(csv(JOINED) + "k,a,cat\n", gold=gold, **SEMICOLON).ratings
    assert [one.gold.tolist() for one in found.values()] == [[1, 0, -1]] * 2


def test_an_empty_cell_of_gold_is_no_truth_in_a_column_and_doubtful_in_a_full_list(
    each,
):
    table = JOINED.assign(truth=["dog", "dog", None, None])
    found = each(table, gold_column="truth", **SEMICOLON).ratings
    assert [one.gold.tolist() for one in found.values()] == [[0, -1], [1, -1]]
    with pytest.raises(InputError, match="--empty none"):
        each(JOINED, gold={"i": "dog", "j": None}, **SEMICOLON)


def test_a_gold_tag_that_nobody_chose_is_refused(each, read):
    gold, message = {"i": "Cat;dgo", "k": "emu"}, "gold tag 'dgo'.* is not among '"
    with pytest.raises(InputError, match=message):
        each(JOINED, gold=gold, **SEMICOLON)
    with pytest.raises(InputError, match=message):
        read(csv(JOINED), gold=gold, tag="dog", rating="tags", **SEMICOLON)
    with pytest.raises(InputError, match=message):
        each(JOINED.assign(truth="dgo"), gold_column="truth", **SEMICOLON)
    for way_out in ({"missing": "dgo"}, {"classes": ["cat", "dog", "dgo"]}):
        found = each(JOINED, gold=gold, **way_out, **SEMICOLON).ratings
        assert [one.gold.tolist() for one in found.values()] == [[1, -1], [0, -1]]


def test_rare_and_listed_tags(each):
    text = csv(JOINED) + "k,a,owl\n"
    assert each(text, **SEMICOLON).skipped == {"owl": "it was used only once"}
    found = each(text, classes=["dog", "emu"], **SEMICOLON)
    assert (list(found.ratings), list(found.skipped)) == (["dog"], ["emu"])
    assert "not classes" not in " ".join(found.ratings["dog"].notes)


def test_a_tag_that_nobody_chose_is_refused(read):
    with pytest.raises(InputError, match="no answer has the tag 'dgo', only 'cat'"):
        read(csv(JOINED), tag="dgo", rating="tags", **SEMICOLON)


@pytest.mark.parametrize("answer", ["", "none", "cat"])
def test_new_items_need_not_have_the_tag(read, rows, answer):
    text = f"item,rater,rating\nk,a,{answer}\nk,b,{answer}"
    new = read(text, tag="dog", classes=["no", "yes"], **SEMICOLON)
    assert rows(new) == "k a no, k b no"


@pytest.mark.parametrize("size", [30, 300])
@pytest.mark.parametrize("shape", ["long", "wide"])
def test_measurements_point_to_fit_normal(size, shape):
    table = pd.DataFrame({"item": range(size), "a": 0.1, "b": 0.4})
    table[["a", "b"]] = table[["a", "b"]].add(table["item"], axis=0)
    if shape == "long":
        table = table.melt("item", var_name="rater", value_name="rating")
    with pytest.raises(InputError, match="fit-normal"):
        consensus.read(table)
