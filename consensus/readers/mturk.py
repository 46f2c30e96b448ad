"""Batch results from Amazon Mechanical Turk."""

import json
import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers import long
from consensus.readers.answers import Answers
from consensus.readers.options import Options
from consensus.readers.table import Table
from consensus.readers.vocabulary import ITEM, is_notes, plain
from consensus.wording import listed, quoted

_OWN_COLUMNS = ("HITId", "AssignmentId", "WorkerId", "AssignmentStatus", "Reject")
_PACKED = "Answer.taskAnswers"
_PREFIX = re.compile(r"^(answer|input)\.", re.IGNORECASE)


def recognises(table: Table) -> bool:
    """Whether a table has a batch's own columns."""
    answered = any(name.title().startswith("Answer.") for name in table.names)
    return answered and {"hit", "worker"} <= set(table.words)


def extract(table: Table, options: Options) -> Answers:
    """Take an answer from each assignment."""
    table = table.respelled([*_OWN_COLUMNS, _PACKED])
    names = [_PREFIX.sub(lambda match: match[0].title(), name) for name in table.names]
    frame = table.frame.set_axis(names, axis=1)
    frame = frame.loc[:, ~frame.columns.duplicated()]
    if _PACKED in frame:
        frame = _unpack(frame, table)
    table = replace(table, frame=_join_radio_buttons(frame))
    status, mark = _text(frame, "AssignmentStatus"), _text(frame, "Reject")
    rejected = ((status.str.lower() == "rejected") | (mark != "")).to_numpy()
    rating = options.rating
    if rating is None or rating == _PACKED:
        rating = _question(table.frame, options.question)
    options = replace(
        options,
        item=options.item or _item(table),
        rater=options.rater or "WorkerId",
        rating=rating,
    )
    return long.extract(table, options, "an MTurk batch", {"rejected": rejected})


def _text(frame: pd.DataFrame, name: str) -> pd.Series:
    """Return a column as text, empty where it is absent or holds MTurk's ``{}``."""
    cells = frame.get(name, pd.Series("", frame.index))
    return cells.astype(str).fillna("").str.strip().replace("{}", "")


def _unpack(frame: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Spread the JSON of a crowd form over a column for each of its fields."""
    forms = []
    for row, cell in enumerate(_text(frame, _PACKED)):
        try:
            (form,) = json.loads(cell or "[]", parse_int=str, parse_float=str) or [{}]
            forms.append(dict(form))
        except (ValueError, TypeError):
            raise InputError(
                f"{table.place(row)}, column {_PACKED!r} is not a JSON list of one form"
            ) from None
    fields = pd.json_normalize(forms).add_prefix("Answer.").set_axis(frame.index)
    return frame.drop(columns=_PACKED).assign(**fields)


def _join_radio_buttons(frame: pd.DataFrame) -> pd.DataFrame:
    """Add ``Answer.q`` where ``Answer.q.yes`` and ``Answer.q.no`` are true or false."""
    groups: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for name in frame.columns:
        if name.startswith("Answer.") and name.count(".") > 1:
            cells = _text(frame, name).str.lower()
            if cells.isin(["true", "false", ""]).all() and (cells != "").any():
                _, question, option = name.split(".", 2)
                groups[f"Answer.{question}"][option] = (cells == "true").to_numpy()
    joined = {}
    for question, buttons in groups.items():
        if len(buttons) > 1 and question not in frame:
            options, pressed = np.array(list(buttons)), np.array([*buttons.values()])
            joined[question] = [json.dumps(options[on].tolist()) for on in pressed.T]
    return frame.assign(**joined)


def _question(frame: pd.DataFrame, wanted: str | None) -> str:
    columns = [name for name in frame.columns if name.startswith("Answer.")]
    questions = [
        name
        for name in columns
        if ".".join(name.split(".")[:2]) not in set(columns) - {name}
        and (_text(frame, name) != "").any()
    ]
    if wanted is None:
        found = [name for name in questions if not is_notes(name)]
    else:
        full = f"Answer.{wanted.removeprefix('Answer.')}"
        found = [name for name in columns if name == full] or [
            name for name in questions if name.startswith(f"{full}.")
        ]
    if len(found) == 1:
        return found[0]
    if not questions:
        raise InputError("no 'Answer.' column holds an answer")
    problem = "no one column is the answer" if wanted else "there are several questions"
    problem += f" to {quoted(wanted)}" if wanted else ""
    raise InputError(f"{problem}: choose from {listed(questions)} with --question")


def _item(table: Table) -> str:
    """Prefer the requester's own id, since an item published again is a new HIT."""
    ids = [
        column
        for column, name in enumerate(table.names)
        if name.startswith("Input.")
        and name.casefold().endswith("id")
        and plain(name.removeprefix("Input.")) in ITEM.usual | ITEM.other
    ]
    return table.names[table.only(ids, ITEM)] if ids else "HITId"
