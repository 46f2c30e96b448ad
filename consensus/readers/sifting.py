"""Decide which answers are ratings, and account for all the others."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import ANONYMOUS, UNKNOWN, positions
from consensus.readers import labels
from consensus.readers.columns import MISSING, Column
from consensus.readers.options import Options, as_list
from consensus.readers.parsing import Answers
from consensus.readers.questions import FIT_EACH
from consensus.readers.schema import Schema
from consensus.readers.spelling import ABSTENTIONS, folded
from consensus.wording import counted, listed, unrated


def sift(answers: Answers, options: Options) -> Answers:
    """Leave out unusable, missing and unwanted repeated answers."""
    schema, item, rater = answers.schema, answers.item, answers.rater
    rating, declared = answers.rating, as_list(options.classes)
    # Blank rows and footers were never answers, so they are not counted.
    keep = (rater.codes != MISSING) | (rating.codes != MISSING)
    left_out, notes = [], list(schema.table.notes)

    def leave_out(reason: str, mask: np.ndarray) -> None:
        if number := int(np.count_nonzero(mask & keep)):
            left_out.append(f"{number:,} {reason}")
            keep[mask] = False

    def in_use(
        column: Column, noun: str, stay: bool = False, also: Collection = ()
    ) -> np.ndarray:
        stay = (stay or column.positional) and not options.numeric
        used = column.take(keep).frequencies() > 0
        if len(also) and not used.all():
            places = positions(also, column.values)
            used[places[places != UNKNOWN]] = True
        if len(idle := column.values[~used]) and stay:
            notes.append(f"Kept {unrated(idle, noun)} in place.")
        elif len(idle):
            left_out.append(unrated(idle, noun))
        return np.flatnonzero(used | stay)

    pairs = item.codes.astype(np.int64) * len(rater.values) + rater.codes
    if schema.record is not None:
        leave_out("exported twice", _copies(answers, schema.record, pairs))
    for reason, rows in schema.unusable.items():
        leave_out(reason, rows[answers.row])
    if answers.counts is not None:
        leave_out("in patterns counted 0 times", answers.counts[answers.row] == 0)
    if not (options.numeric or options.multilabel):
        known = declared + options.missing
        rating = labels.single(rating, keep, known, answers.place, schema.joined)
    leave_out("empty", rating.codes == MISSING)
    marked = labels.marks_of_missing(rating.values, options.missing, declared)
    marks = rating.values[marked]
    leave_out(f"marked {listed(marks)}", np.append(marked, False)[rating.codes])
    if not keep.any():
        reasons = f" (left out: {', '.join(left_out)})" if left_out else ""
        raise InputError(f"{schema} holds no ratings{reasons}")
    for role, column in (("item", item), ("rater", rater)):
        for answer in np.flatnonzero((column.codes == MISSING) & keep):
            place = answers.place(answer)
            raise InputError(f"{place} has a rating but no {role}: fill it in")

    if list(rater.values[:2]) == [ANONYMOUS]:
        if options.repeats not in (None, "all"):
            options.refuse("anonymous raters", "repeats")
    elif (which := options.repeats or schema.repeats) != "all":
        leave_out("repeated", _again(pairs, keep, schema, which))
    elif repeats := int(np.sum(np.diff(np.sort(pairs[keep])) == 0)):
        spare = len(schema.table.names) > len(schema.answers) + 2
        notes.append(
            f"Kept {counted(repeats, 'repeat')} of an item by the same rater; "
            "to keep only one, give --repeats first or --repeats last."
            + f" If they answer different questions, use {FIT_EACH}."
            * spare
        )

    # An item on which every labelling rule abstains still needs a label.
    ruled = schema.layout == "wide" and any(folded(m) in ABSTENTIONS for m in marks)
    rated = in_use(item, "item", ruled and schema.count is None, options.predicted)
    item = item.selected(rated).typed(schema.table.from_file)
    rater = rater.selected(in_use(rater, "rater")).typed(schema.table.from_file)
    if (alike := rater.values.astype(str).str.lower().duplicated(keep=False)).any():
        notes.append(f"Kept the raters {listed(rater.values[alike])} apart.")
    item, rater, rating = (c.take(keep) for c in (item, rater.ordered(), rating))
    cells = item, rater, rating, answers.row[keep], answers.column[keep]
    of_row = answers.item_of_row.selected(rated)
    return Answers(*cells, schema, of_row, answers.counts, left_out, notes)


def _copies(answers: Answers, record: int, pairs: np.ndarray) -> np.ndarray:
    """Mark the rows that repeat an earlier one under the same record id."""
    table = answers.schema.table
    rows = pd.DataFrame({"id": table.encoded(record).codes, "pair": pairs})
    again = rows.duplicated().to_numpy() & (rows["id"].to_numpy() != MISSING)
    same = rows.assign(rating=answers.rating.codes).duplicated().to_numpy()
    for row in np.flatnonzero(again & ~same):
        raise InputError(
            f"{table.place(row, record)} repeats the id of an earlier row "
            "with another answer: keep the right one"
        )
    return again


def _again(
    pairs: np.ndarray, keep: np.ndarray, schema: Schema, which: str
) -> np.ndarray:
    """Mark all but the first, or the last, of each rater's ratings of an item."""
    order = np.flatnonzero(keep)
    if schema.time is not None:  # An export may list the newest first.
        dates = schema.table.cells(schema.time).iloc[order].astype(str)
        dates = dates.str.removesuffix(" UTC")
        time = pd.to_datetime(dates, format="ISO8601", utc=True, errors="coerce")
        if time.isna().any() and schema.record is not None:
            ids = schema.table.cells(schema.record).iloc[order]
            time = pd.to_numeric(ids, errors="coerce")
        order = order[np.argsort(time.rank().to_numpy(), kind="stable")]
    repeated = np.zeros(len(pairs), bool)
    repeated[order] = pd.Index(pairs[order]).duplicated(keep=which)
    return repeated
