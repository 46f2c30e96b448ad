"""The schema of a table with a column for each rater, item or class."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers import vocabulary
from consensus.readers.formats.declaration import Format
from consensus.readers.options import Options, as_list
from consensus.readers.schema import Schema
from consensus.readers.spelling import folded, number
from consensus.readers.table import Table
from consensus.readers.vocabulary import COUNTS, ITEM, RESPONDENT, TOTALS, plain
from consensus.wording import listed, quoted

_FOOTER_ROWS = 10
_BY_ITEM = ("item", "gold_column", "group", "text")  # Options for rows that are items.
_TITLES = {
    "wide": "a wide table",
    "counts": "pattern counts",
    "transposed": "a table with a row for each rater",
    "votes": "vote counts",
}


def schema(table: Table, options: Options, known: Format, layout: str) -> Schema:
    """Find the column that names the rows, and take the others for answers."""
    title = known.title if known.layout else _TITLES[layout]
    key = "rater" if layout == "transposed" else "item"
    foreign = _BY_ITEM if key == "rater" else ("rater",)
    options.refuse(title, "rating", "question", *foreign)
    table = _without_totals(table)
    roles = options.roles(table)
    for column in table.like(*known.rater):
        roles.setdefault(key, column)
    if layout == "counts":
        named = table.candidates(COUNTS, options.mentioned(table))
        roles["count"] = (named or table.free(()))[-1]
    answers, table = _named(table, options.raters, set(roles.values()))
    if key not in roles:
        roles[key] = _id_column(table, options, {*roles.values(), *answers}, layout)
    if roles[key] is None and (text := roles.get("text")) is not None:
        is_id = text in table.candidates(ITEM, ()) and not table.repeats(text)
        roles[key] = text if is_id else None
    if not answers:
        free = table.free([*roles.values(), *table.like(known.own)])
        free = [i for i in free if i or not vocabulary.is_unnamed(table.names[0])]
        spare = [i for i in free if _is_spare(table, i, layout)]
        answers = {i: table.frame.columns[i] for i in free if i not in spare}
        if spare:
            table = table.noting(f"Passed over the column {table.titles(spare)}.")
    if not answers:
        raise InputError(f"no columns of answers among {table.titles(table.free(()))}")
    if layout == "counts" and roles[key] is not None and table.repeats(roles[key]):
        raise InputError(f"column {table.title(roles[key])} names two patterns alike")
    roles["unusable"] = known.marks(table, (), options) if known.layout else {}
    layout = "wide" if layout == "counts" else layout
    return Schema.of(table, title, layout, answers, joined=layout != "votes", **roles)


def crosstab(table: Table, options: Options) -> Schema:
    """Lay out two raters' cross-table as pattern counts."""
    title = "a cross-table"
    options.refuse(title, "rater", "rating", "raters", *_BY_ITEM)
    frame = table.frame.replace("", None).dropna(how="all")
    if table.headed and (table.from_file or not set(frame.index) & set(frame)):
        # A rater's name may stand alone in a column before the classes.
        first = int(frame.iloc[:, :2].count().argmax())
        frame = frame.iloc[:, first + 1 :].set_axis(frame.iloc[:, first])
    elif not table.headed and len(frame) == len(frame.columns):
        frame = frame.set_axis(frame.columns)
    if not {*map(folded, frame.index)} & {*map(folded, frame.columns)}:
        raise InputError(f"{title} needs the same classes along its top and side")
    cells = {
        f"{row!r} by {column!r}": (row, column, 0 if pd.isna(count) else count)
        for row, counts in frame.iterrows()
        for column, count in counts.items()
        if not {plain(str(row)), plain(str(column))} & (TOTALS | {"all"})
    }
    places = list(cells) if table.from_file else range(1, len(cells) + 1)
    patterns = pd.DataFrame([*cells.values()], places, ["rows", "columns", "count"])
    table = replace(table, frame=patterns, headed=True, row_noun="cell")
    return Schema(table, title, "wide", {0: "rows", 1: "columns"}, count=2)


def _is_spare(table: Table, column: int, layout: str) -> bool:
    """Whether a column plainly holds no answers in this layout."""
    if layout == "votes" and table.headed:
        values = table.encoded(column).values[:1000]
        words = len(values) > 0 and all(number(value) is None for value in values)
        return words or table.words[column] in TOTALS
    return (
        layout == "transposed"
        and table.words[column] in RESPONDENT.other | vocabulary.FORM
    )


def _without_totals(table: Table) -> Table:
    """Drop the sums and means that a spreadsheet has below its last item."""
    first = table.cells(0).tail(_FOOTER_ROWS * (table.from_file and table.headed))
    words = pd.Index([plain(str(name)) for name in first])
    in_footer = np.minimum.accumulate(words.isin(TOTALS - {"n"} | {""})[::-1])[::-1]
    if len(totals := np.flatnonzero(in_footer & (words != ""))):
        rows = np.delete(np.arange(len(table.frame)), totals - len(first))
        return table.take(rows).noting(f"Passed over {listed(first.iloc[totals])}.")
    return table


def _named(table: Table, raters: Any, taken: set) -> tuple[dict[int, Any], Table]:
    """Map the columns that --raters names to the names that they stand for."""
    found, derived = {}, set[int]()
    for entry in as_list(raters):
        name, rater = entry, raters[entry] if isinstance(raters, Mapping) else None
        if "=" in str(entry) and not table.matching(entry):  # As in "a_retest=a".
            name, rater = map(str.strip, entry.rsplit("=", 1))
        pattern = str(name).casefold()
        names = {i: table.names[i] for i in table.free(taken)}
        fitting = [i for i in names if fnmatchcase(names[i].casefold(), pattern)]
        # What the pattern spells out is wanted, even if it is "final_*".
        odd = {i for i in fitting if vocabulary.is_derived(names[i], besides=pattern)}
        fitting, derived = [i for i in fitting if i not in odd], derived | odd
        for column in table.matching(name) or fitting or [table.find(name, "--raters")]:
            if column in taken:
                raise InputError(f"--raters names {quoted(name)}, which has a role")
            if rater is not None or column not in found:
                found[column] = table.frame.columns[column] if rater is None else rater
    if passed := table.titles(sorted(derived - set(found))):
        table = table.noting(f"Passed over {passed}: name them in full to read them.")
    return found, table


def _id_column(table: Table, options: Options, taken: set, layout: str) -> int | None:
    role = RESPONDENT if layout == "transposed" else ITEM
    found, free = table.candidates(role, taken), table.free(taken)
    if role is RESPONDENT:  # A form may ask for a name and an address, or get neither.
        found = [i for i in found if len(table.encoded(i).values) > 1][:1]
    if found:
        column = table.only(found, role)
        if table.words[column] not in role.usual and table.repeats(column):
            raise InputError(
                f"column {table.title(column)} repeats values, so it may not name the "
                f"{role.option}s: name the column that does with --{role.option}"
            )
        return column
    if 0 in free and vocabulary.is_unnamed(table.names[0]):
        return 0
    indexed = not (table.from_file or isinstance(table.frame.index, pd.RangeIndex))
    if indexed or options.all_columns_answer(table):
        return None
    for column in free if layout == "votes" else ():
        rows = table.encoded(-1).frequencies().sum()
        if len(table.encoded(column).values) >= rows and _is_spare(
            table, column, layout
        ):
            return column
    if 0 in taken or len(table.encoded(0).values) < 2 or table.repeats(0):
        return None
    numeric = options.numeric or layout == "votes"
    return 0 if options.raters or _holds_ids(table, role.option, numeric) else None


def _holds_ids(table: Table, role: str, beside_numbers: bool) -> bool:
    """Whether a first column of distinct values holds ids rather than answers."""
    keys = [folded(value) for value in table.encoded(0).values[:1000]]
    in_sequence = keys in (list(range(len(keys))), list(range(1, len(keys) + 1)))
    if beside_numbers:  # Which are as new as any ids are.
        words = all(isinstance(key, str) for key in keys)
        sure, doubt = words or (in_sequence and len(keys) > 5), False
    else:
        others = pd.Series(table.frame.iloc[:1000, 1:].to_numpy().ravel()).dropna()
        shared = len({*map(folded, others.astype(str).unique())} & {*keys})
        doubt = shared * 2 < len(keys)
        sure = doubt and (shared == 0 or in_sequence or len(keys) > 10)
    if not sure and (doubt or (in_sequence and len(keys) > 2)):
        raise InputError(
            f"column {table.title(0)} could number the {role}s or hold answers: "
            f"name it with --{role}, or all the columns of answers with --raters"
        )
    return sure
