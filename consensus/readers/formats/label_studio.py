"""Label Studio's exports: JSON tasks, and the flat CSV, TSV or JSON-MIN."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers.formats.declaration import TRUE, Format, Unpacked
from consensus.readers.nested import entries
from consensus.readers.options import Options
from consensus.readers.spelling import ANSWER_KEYS, choices
from consensus.readers.table import Table

_WORK = "annotations|completions"


def _unpack(table: Table, options: Options) -> Unpacked:
    """Give each annotation a row, beside the fields of its task's data."""
    lists = [entries(cell) or [{}] for cell in table.cells(table.like(_WORK)[0])]
    work = [done for found in lists for done in found]
    try:
        answers, facts = list(map(_answers, work)), list(map(_facts, work))
    except (AttributeError, KeyError, TypeError):
        raise InputError("not Label Studio's tasks: try --layout long") from None
    table.find("id", "--layout label-studio")
    table = table.take(np.arange(len(lists)).repeat(list(map(len, lists))))
    table = table.without(table.free(table.like(r"id|data\..*"))).beside(facts)
    table = table.beside(answers)
    if options.ground_truth or _plainly_gold(table.frame):
        return table, options
    return table.noting(
        "Read the annotations marked as ground truth as ratings, since importing marks "
        "them so; --ground-truth gold takes them as gold."
    ), replace(options, ground_truth="rating")


def _plainly_gold(work: pd.DataFrame) -> bool:
    """Whether someone chose the marks: one a task, and not all of a rater's work."""
    ids = ["id", "annotation_id", "annotator"]
    work = work.astype(dict.fromkeys(ids, str)).drop_duplicates(ids)
    marked = work[true := work["ground_truth"].astype(bool)]
    also_rate = marked["annotator"].isin(work["annotator"][~true]).all()
    few = also_rate or len(marked) * 2 <= work["id"].nunique()
    return few and marked["id"].is_unique and not marked["imported"].any()


def _answers(annotation: dict) -> dict[str, list]:
    """Return the labels that an annotation gives, by question."""
    answers: dict[str, list] = {}
    for result in annotation.get("result") or []:
        if set(value := result.get("value") or {}) & set(ANSWER_KEYS):
            answers.setdefault(str(result["from_name"]), []).extend(choices(value))
    return answers


def _facts(annotation: dict) -> dict[str, Any]:
    rater, reviews = annotation.get("completed_by"), annotation.get("reviews") or []
    reviews = sorted(reviews, key=lambda review: review.get("created_at") or "")
    if isinstance(rater, dict):
        rater = rater.get("email") or rater["id"]
    return {
        "annotation_id": annotation.get("id"),
        "annotator": rater,
        "created_at": annotation.get("created_at"),
        "skipped": bool(annotation.get("was_cancelled") or annotation.get("skipped")),
        "rejected": bool(reviews) and reviews[-1].get("accepted") is False,
        "ground_truth": bool(annotation.get("ground_truth")),
        "imported": annotation.get("import_id") is not None,
    }


FLAT = Format(
    "label-studio",
    "a Label Studio export",
    signature=("annotation_id", "annotator", "id", "lead_time|updated_at"),
    item=("id",),
    rater=("annotator",),
    answers=".*",
    own="annotation_id|lead_time|(created|updated)_at|agreement|history",
    record="annotation_id",
    time="created_at",
    empty="none",  # An annotation leaves out a question with no choice made.
)
TASKS = replace(
    FLAT,
    signature=(_WORK, r"data(\..*)?"),
    answers=r"(?!data\.).+",
    own="id|annotat(or|ion_id)|created_at|skipped|rejected|ground_truth|imported",
    unusable=(("skipped", "skipped", TRUE), ("rejected", "rejected", TRUE)),
    truth="ground_truth",
    unpack=_unpack,
)
