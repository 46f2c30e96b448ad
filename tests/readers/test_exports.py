"""The other shapes that Label Studio's and MTurk's exports take."""

import json

import pandas as pd
import pytest

from consensus import InputError


def task(number, *answers, key="annotations"):
    annotations = [
        {
            "id": 10 * number + i,
            "completed_by": {"id": i, "email": f"r{i}@example.org"},
            "result": [
                {"from_name": "why", "value": {"text": ["because"]}},
                {"from_name": "q", "value": value},
            ],
        }
        for i, value in enumerate(answers)
    ]
    return {"id": number, "data": {"image": f"{number}.png"}, key: annotations}


def flat(*answers):
    return json.dumps(
        [
            {"id": 1, "annotator": i, "annotation_id": i, "lead_time": 1.5, "q": answer}
            for i, answer in enumerate(answers)
        ]
    )


def batch(**answers):
    fixed = {"HITId": "h", "WorkerId": ["v", "w"], "AssignmentStatus": "Submitted"}
    table = pd.DataFrame(answers).add_prefix("Answer.").assign(**fixed)
    return table.to_csv(index=False)


@pytest.mark.parametrize("key", ["annotations", "completions"])
def test_one_task_with_stars_and_a_comment(read, rows, key):
    text = json.dumps(task(1, {"rating": 4}, {"rating": 2}, key=key))
    assert rows(read(text)) == "1 r0@example.org 4, 1 r1@example.org 2"


def test_json_min_with_stars(read, rows):
    assert rows(read(flat([{"rating": 4}], [{"rating": 2}]))) == "1 0 4, 1 1 2"


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([task(1, {"choices": ["a"]}, {"choices": ["a", "b"]})]),
        flat("a", "b", {"choices": ["a", "b"]}),
        batch(q=["a", "a|b"]),
        batch(**{"q.a": ["true", "true"], "q.b": ["false", "true"]}),
    ],
)
def test_several_choices_are_refused(read, text):
    with pytest.raises(InputError, match=r"(task|record|row) \d, .* several labels"):
        read(text)


def test_mturk_radio_buttons_packed_as_json(read, rows):
    forms = [[{"q": {"yes": yes, "no": not yes}, "comments": "Hi"}] for yes in (1, 0)]
    forms = [json.dumps(form).replace(": 1", ": true") for form in forms]
    text = batch(taskAnswers=[form.replace(": 0", ": false") for form in forms])
    assert rows(read(text)) == "h v yes, h w no"


def test_mturk_questions_are_listed_and_chosen(read, rows):
    text = batch(**{"tone.label": ["a", "b"], "topic": ["c", "d"]})
    with pytest.raises(InputError, match=r"'Answer.tone.label', 'Answer.topic' with"):
        read(text)
    assert rows(read(text, question="tone")) == "h v a, h w b"


def test_mturk_header_in_capitals(read, rows):
    assert rows(read(batch(q=["a", "b"]).upper())) == "H V A, H W B"
