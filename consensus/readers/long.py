"""Long tables: one row for each rating."""

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers.answers import Answers
from consensus.readers.columns import MISSING, Column
from consensus.readers.options import Options
from consensus.readers.table import Table
from consensus.readers.vocabulary import ITEM, QUESTION, RATER, RATING, RECORD
from consensus.wording import listed, quoted

_IF_WIDE = ", or, if each rater has a column, list those with --raters"
_STATUSES = {
    "skipped": ["skipped", "cancelled", "canceled", "discarded", "expired"],
    "in draft": ["draft"],
    "rejected": ["rejected"],
}


def recognises(table: Table, options: Options) -> bool:
    """Whether a column is named for the rater or the rating, as no wide table's is."""
    taken = set(given_columns(table, options).values())
    return bool(table.candidates(RATER, taken) or table.candidates(RATING, taken))


def given_columns(table: Table, options: Options) -> dict[str, int]:
    """Find the columns that the options name, each for one purpose."""
    found: dict[str, int] = {}
    for option in ("item", "rater", "rating", "gold-column", "group"):
        name = getattr(options, option.replace("-", "_"))
        if name is None:
            continue
        column = table.find(name, option)
        for other in (other for other in found if found[other] == column):
            raise InputError(f"--{other} and --{option} both name {quoted(name)}")
        found[option] = column
    return found


def extract(
    table: Table,
    options: Options,
    layout: str = "a long table",
    unusable: dict[str, np.ndarray] | None = None,
) -> Answers:
    """Take an answer from each row.

    An export passes its own name, and masks of the rows that it marks as unusable.
    """
    options.refuse(layout, "raters")
    columns = _columns(table, options)
    if unusable is None:
        table = _one_question(table, columns, options.question)
        unusable = _by_status(table, set(columns.values()))
    if options.keep_rejected:
        unusable = {why: rows for why, rows in unusable.items() if why != "rejected"}
    item, rater = table.encoded(columns["item"]), table.encoded(columns["rater"])
    rating = table.encoded(columns["rating"])
    for record in set(table.named(RECORD)) - set(columns.values()):
        if table.names[record].casefold().endswith("id"):
            copies = _copies(table, record, item, rater, rating)
            unusable = {"exported twice": copies, **unusable}
    roles = (f"{r} {table.title(columns[r])}" for r in ("item", "rater", "rating"))
    return Answers(
        table,
        f"{layout} ({', '.join(roles)})",
        item,
        rater,
        rating,
        row=np.arange(len(table.frame), dtype=np.int32),
        column=np.broadcast_to(columns["rating"], len(table.frame)),
        unusable=unusable,
        gold=columns.get("gold-column"),
        group=columns.get("group"),
    )


def varies_within(item: Column, other: Column) -> bool:
    """Whether any item has rows that differ in another column."""
    one = np.empty(len(item.values) + 1, np.int32)
    one[item.codes] = other.codes
    return bool(((one[item.codes] != other.codes) & (item.codes != MISSING)).any())


def _columns(table: Table, options: Options) -> dict[str, int]:
    columns = given_columns(table, options)
    if not table.headed and len(table.names) == 3 and not columns:
        return {"item": 0, "rater": 1, "rating": 2}
    for role in (RATER, RATING, ITEM):
        if role.option not in columns:
            taken = set(columns.values())
            if role is ITEM:
                taken |= _row_numbers(table, taken)
            found = table.candidates(role, taken)
            hint = "" if found or role is not RATER else _IF_WIDE
            columns[role.option] = table.only(found, role, hint)
    return columns


def _row_numbers(table: Table, taken: set[int]) -> set[int]:
    """Find an ``id`` that numbers the rows, while some other column is the item."""
    if len(table.names) - len(taken) < 2 or len(table.frame) < 2:
        return set()
    ids = table.named(frozenset(["id"]))
    return {i for i in ids if table.encoded(i).frequencies().max(initial=0) == 1}


def _one_question(table: Table, columns: dict[str, int], question: str | None) -> Table:
    for column in sorted(set(table.named(QUESTION)) - set(columns.values())):
        asked = table.encoded(column)
        names = list(asked.values.astype(str))
        if question is not None and str(question) in names:
            return table.take(asked.codes == names.index(str(question)))
        if len(names) > 1 and varies_within(table.encoded(columns["item"]), asked):
            raise InputError(
                f"column {table.title(column)} holds the questions {listed(names)}: "
                "choose one with --question"
            )
    if question is not None:
        raise InputError(
            f"--question names {quoted(question)}, but no 'question' column holds it: "
            "if it is a column itself, name it with --rating"
        )
    return table


def _by_status(table: Table, taken: set[int]) -> dict[str, np.ndarray]:
    """Mark rows by a ``status`` column, or by a flag such as ``was_cancelled``."""
    unusable: dict[str, np.ndarray] = {}
    for column, word in enumerate(table.words):
        for reason, marks in _STATUSES.items():
            if column in taken or word.removeprefix("was") not in ("status", *marks):
                continue
            cells = table.encoded(column)
            meant = marks if word == "status" else ["true", "yes", "1"]
            codes = np.flatnonzero(cells.values.astype(str).str.lower().isin(meant))
            unusable[reason] = np.isin(cells.codes, codes) | unusable.get(reason, False)
    return unusable


def _copies(
    table: Table, record: int, item: Column, rater: Column, rating: Column
) -> np.ndarray:
    """Mark the rows that repeat an earlier one under the same record id."""
    ids = table.encoded(record).codes
    rows = pd.DataFrame({"id": ids, "item": item.codes, "rater": rater.codes})
    again = rows.duplicated().to_numpy() & (ids != MISSING)
    if again.any():
        changed = again & ~rows.assign(rating=rating.codes).duplicated().to_numpy()
        for row in np.flatnonzero(changed):
            raise InputError(
                f"{table.place(row, record)} repeats the id "
                f"{quoted(table.cells(record).iloc[row])} with another answer: "
                "keep the right one"
            )
    return again
