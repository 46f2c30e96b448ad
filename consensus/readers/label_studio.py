"""Label Studio's exports: JSON tasks, and the flat CSV, TSV or JSON-MIN."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers import long
from consensus.readers.answers import Answers
from consensus.readers.options import Options
from consensus.readers.table import Table
from consensus.readers.vocabulary import is_notes, squeezed
from consensus.wording import listed, quoted

_LAYOUT = "a Label Studio export"
_FLAT_COLUMNS = {"annotation_id", "annotator", "id", "lead_time"}
_BOOKKEEPING = _FLAT_COLUMNS | {"created_at", "updated_at", "agreement", "history"}
_ANSWER_TYPES = ("choices", "rating", "number", "taxonomy")


def recognises_tasks(records: list, options: Options) -> bool:
    """Whether JSON records are tasks with their annotations inside."""
    return any(
        isinstance(task, dict)
        and ("annotations" in task or "completions" in task)
        and ("data" in task or options.layout == "label-studio")
        for task in records[:100]
    )


def recognises(table: Table) -> bool:
    """Whether a table is the flat export."""
    return set(map(squeezed, table.names)) >= set(map(squeezed, _FLAT_COLUMNS))


def extract_tasks(tasks: list, options: Options) -> Answers:
    """Read the JSON export. --item, --group and --gold-column name fields of data."""
    try:
        work = [(task, done) for task in tasks for done in _annotations(task)]
        asked = {name: None for _, done in work for name, _ in _results(done)}
        question = _choose(list(asked), options)
        frame = pd.DataFrame([_row(*pair, question) for pair in work], dtype=object)
        unusable = {
            "skipped": np.array([_is_skipped(done) for _, done in work]),
            "rejected": np.array([_is_rejected(done) for _, done in work]),
        }
        gold = np.array([bool(done.get("ground_truth")) for _, done in work])
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            "the records are not laid out as Label Studio's tasks are"
        ) from None
    frame.index = pd.Index(frame["id"])
    unusable["taken as gold"] = gold
    if options.gold_column is None and gold.any():
        sound = gold & ~unusable["skipped"] & ~unusable["rejected"]
        frame["ground_truth"] = frame[question].where(sound)
        options = replace(options, gold_column="ground_truth")
    table = Table(frame, from_file=True, row_noun="task")
    return _extract(table, options, question, unusable)


def extract(table: Table, options: Options) -> Answers:
    """Read the flat export, which marks neither gold nor rejected work."""
    table = table.respelled(_BOOKKEEPING)
    if not {"id", "annotator"} <= set(table.names):
        raise InputError(f"{_LAYOUT} has the columns 'id' and 'annotator'")
    question = options.question or options.rating
    if question is None:
        # A task's own data is the same in all its rows, so what varies is an answer.
        task = table.encoded(table.find("id", "item"))
        fields = [
            (name, column)
            for column, name in enumerate(table.names)
            if name not in _BOOKKEEPING and not is_notes(name)
        ]
        asked = [n for n, i in fields if long.varies_within(task, table.encoded(i))]
        question = _choose(asked or [name for name, _ in fields], options)
    table.find(question, "question")
    return _extract(table, options, str(question), {})


def _extract(
    table: Table, options: Options, question: str, unusable: dict[str, np.ndarray]
) -> Answers:
    options = replace(
        options,
        item=options.item or "id",
        rater=options.rater or "annotator",
        rating=question,
    )
    answers = long.extract(table, options, _LAYOUT, unusable)
    if options.repeats == "all":
        return answers
    # The flat export lists the newest annotation first.
    created = table.frame.get("created_at", pd.Series(index=table.frame.index))
    time = pd.to_datetime(created, format="ISO8601", utc=True, errors="coerce")
    if time[answers.rater.codes >= 0].isna().any():
        ids = table.cells(table.find("annotation_id", "repeats"))
        time = pd.to_numeric(ids, errors="coerce")
    return replace(answers, time=time.rank().to_numpy())


def _choose(questions: list[str], options: Options) -> str:
    wanted = options.question or options.rating
    if wanted in questions or (wanted is None and len(questions) == 1):
        return str(wanted or questions[0])
    if not questions:
        raise InputError("no annotation holds a choice, a rating or a number")
    problem = (
        "there are several questions"
        if wanted is None
        else f"no choice, rating or number answers {quoted(wanted)}"
    )
    raise InputError(f"{problem}: choose from {listed(questions)} with --question")


def _annotations(task: dict) -> list[dict]:
    """List a task's annotations, or a blank one, so that the task is reported."""
    return task.get("annotations") or task.get("completions") or [{}]


def _results(annotation: dict) -> Iterator[tuple[str, list]]:
    """Yield each question that an annotation answers, with the labels given."""
    for result in annotation.get("result") or []:
        value = result.get("value") or {}
        for kind in (kind for kind in _ANSWER_TYPES if kind in value):
            labels = value[kind] if isinstance(value[kind], list) else [value[kind]]
            if kind == "taxonomy":
                labels = [" > ".join(path) for path in labels]
            yield result["from_name"], labels


def _row(task: dict, annotation: dict, question: str) -> dict[str, Any]:
    rater = annotation.get("completed_by")
    if isinstance(rater, dict):
        rater = rater.get("email") or rater["id"]
    answers = [labels for name, labels in _results(annotation) if name == question]
    labels = [label for answer in answers for label in answer]
    own = {
        "id": task["id"],
        "annotation_id": annotation.get("id"),
        "annotator": rater,
        "created_at": annotation.get("created_at"),
        question: labels[0] if len(labels) == 1 else labels or None,
    }
    data = task.get("data") or {}
    return own | {f"data.{key}" if key in own else key: data[key] for key in data}


def _is_skipped(annotation: dict) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _is_rejected(annotation: dict) -> bool:
    """Whether the latest review turned an annotation down."""
    reviews = annotation.get("reviews") or []
    in_order = sorted(reviews, key=lambda review: review.get("created_at") or "")
    return bool(in_order) and in_order[-1].get("accepted") is False
