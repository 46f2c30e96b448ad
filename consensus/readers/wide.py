"""Wide tables: one row for each item, and one column for each rater."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers.answers import Answers
from consensus.readers.columns import MISSING, Column, identifiers
from consensus.readers.long import given_columns
from consensus.readers.options import PYANNO_MISSING, Options, as_list
from consensus.readers.spelling import NOT_AVAILABLE, folded
from consensus.readers.table import Table
from consensus.readers.vocabulary import ITEM, is_covariate, is_notes, is_unnamed
from consensus.readers.wording import listed, quoted

_NAME_THE_COLUMNS = (
    "name the rater columns with --raters, "
    "or those of a long table with --item, --rater and --rating"
)


def extract(
    table: Table, options: Options, numeric: bool = False, count: int | None = None
) -> Answers:
    """Take an answer from each filled cell of the rater columns.

    `numeric` says that the ratings are measurements, which need not recur, and
    `count` is the column of a table of pattern counts that holds them.
    """
    options.refuse("a wide table", "rater", "rating", "question")
    table = _without_totals(table)
    given = given_columns(table, options)
    taken = {*given.values(), count} - {None}
    named = _named_raters(table, options.raters, taken)
    item = given.get("item")
    if item is None:
        item = _id_column(table, options, {*taken, *named}, numeric)
    raters = named or {
        column: name
        for column, name in enumerate(table.frame.columns)
        if column not in (*taken, item) and (column or not is_unnamed(str(name)))
    }
    if not raters:
        raise InputError(f"no rater columns among {listed(table.names)}")

    columns = np.array(sorted(raters))
    cells = table.frame.iloc[:, columns].to_numpy()
    filled = pd.notna(cells)
    if cells.dtype == object:
        filled[filled] = cells[filled] != ""
    row, place = np.nonzero(filled)
    names = pd.Index([raters[column] for column in columns], tupleize_cols=False)
    rater = identifiers(names, from_file=False)
    answers = Answers(
        table,
        f"a wide table ({'' if table.headed else 'no header, '}"
        f"{'items by row' if item is None else f'item {table.title(item)}'})",
        item=_by_row(table, row) if item is None else table.encoded(item),
        rater=replace(rater.take(place), positional=not table.headed),
        rating=identifiers(cells[filled], table.from_file),
        row=row,
        column=columns[place],
        gold=given.get("gold-column"),
        group=given.get("group"),
    )
    if table.from_file and not table.headed and options.layout != "mace":
        _refuse_pyanno_marks(answers, options)
    if _may_hold_other_columns(table, options) or named:
        if not named:
            _refuse_odd_names(table, list(raters))
        if not numeric:
            _refuse_odd_answers(answers, options, count is not None)
    return answers


def _may_hold_other_columns(table: Table, options: Options) -> bool:
    """Tell a sheet from an array, or from a layout in which all columns are raters."""
    plain_array = not table.from_file and not table.headed
    return not plain_array and options.layout not in ("mace", "pyanno")


def _without_totals(table: Table) -> Table:
    if table.from_file and table.headed:
        first = table.cells(0).tail(5).astype(str).str.strip(" :").str.lower()
        first = first[first != ""].tail(1)
        if first.isin(["total", "totals", "sum"]).any():
            note = f"Passed over the totals in {table.row_noun} {first.index[0]}."
            frame = table.frame.drop(first.index)
            return replace(table, frame=frame, notes=(*table.notes, note))
    return table


def _named_raters(table: Table, raters: Any, taken: set) -> dict[int, Any]:
    """Map the columns that --raters names to their raters."""
    if isinstance(raters, Mapping):
        pairs = list(raters.items())
    else:
        pairs = [
            name.rsplit("=", 1)
            if isinstance(name, str) and "=" in name and not table.matching(name)
            else (name, None)
            for name in as_list(raters)
        ]
    found = {}
    for name, rater in pairs:
        columns = table.matching(name) or [
            column
            for column, own in enumerate(table.names)
            if fnmatchcase(own, str(name)) and column not in taken
        ]
        for column in columns or [table.find(name, "raters")]:
            if column in taken:
                raise InputError(
                    f"--raters names {quoted(name)}, a column that has another purpose"
                )
            if rater is not None or column not in found:
                found[column] = table.frame.columns[column] if rater is None else rater
    return found


def _id_column(table: Table, options: Options, taken: set, numeric: bool) -> int | None:
    if candidates := table.candidates(ITEM, taken):
        return table.only(candidates, ITEM)
    if 0 in taken or not _may_hold_other_columns(table, options):
        return None
    if is_unnamed(table.names[0]):
        return 0
    if not table.from_file and not isinstance(table.frame.index, pd.RangeIndex):
        return None
    first = table.encoded(0)
    if len(first.values) < 2 or first.frequencies().max() > 1:
        return None
    if options.raters is not None:
        return 0
    keys = [folded(value) for value in first.values[:1000]]
    in_sequence = keys in (list(range(len(keys))), list(range(1, len(keys) + 1)))
    words = all(isinstance(key, str) for key in keys)
    others = pd.Series(table.frame.iloc[:1000, 1:].to_numpy().ravel()).astype(str)
    answers = {folded(value) for value in others.unique()}
    shared = sum(key in answers for key in keys)
    if words if numeric else shared * 2 < len(keys):
        return 0
    if in_sequence and len(keys) > 2:
        raise InputError(
            f"column {table.title(0)} could number the items or hold ratings: "
            "name it with --item, or all the rater columns with --raters"
        )
    return None


def _by_row(table: Table, answered: np.ndarray) -> Column:
    """Name items after the caller's index, or number a file's rows from 1."""
    if not table.from_file:
        index = table.frame.index.to_flat_index()
        return replace(identifiers(index, from_file=False), positional=True)
    codes = np.arange(len(table.frame), dtype=np.int32)
    used = answered.max(initial=-1) + 1
    codes[used:] = MISSING
    return Column(codes, pd.RangeIndex(1, used + 1), positional=True)


def _refuse_pyanno_marks(answers: Answers, options: Options) -> None:
    settled = {folded(value) for value in options.missing + as_list(options.classes)}
    marks = {folded(mark) for mark in PYANNO_MISSING} - NOT_AVAILABLE - settled
    for position, value in enumerate(answers.rating.values):
        if folded(value) in marks:
            raise InputError(
                f"{answers.place_of(position)} holds {quoted(value)}, which in a table "
                "with no header may mean no rating: give --layout pyanno if it does, "
                "--layout mace if it is a class"
            )


def _refuse_odd_names(table: Table, columns: list[int]) -> None:
    names = pd.Index([table.names[column] for column in columns])
    for name in names[names.duplicated()]:
        raise InputError(
            f"several columns are named {quoted(name)}: rename them, "
            "or list the raters with --raters if those columns are one rater"
        )
    odd = [
        column
        for column, name in zip(columns, names, strict=True)
        if (not name or is_covariate(name) or is_notes(name))
        and len(table.encoded(column).values)
    ]
    if odd:
        raise InputError(
            f"column {', '.join(map(table.title, odd[:8]))} does not look like a "
            f"rater: {_NAME_THE_COLUMNS}"
        )


def _refuse_odd_answers(answers: Answers, options: Options, patterns: bool) -> None:
    """Stop at a column whose answers are unlike those of all the others."""
    table, rating = answers.table, answers.rating
    keys = pd.Index([folded(value) for value in rating.values], dtype=object)
    rating = rating.renamed(keys.where(~keys.isin(NOT_AVAILABLE)))
    cells = pd.DataFrame({"column": answers.column, "answer": rating.codes})
    uses = cells[rating.codes != MISSING].drop_duplicates()
    declared = [folded(value) for value in options.missing + as_list(options.classes)]
    alone = ~uses["answer"].duplicated(keep=False)
    alone &= ~rating.values.isin(declared)[uses["answer"]]
    tally = alone.groupby(uses["column"]).agg(["sum", "size"])
    if len(tally) < 2:
        return
    sizes = np.bincount(answers.column)
    for column, own, distinct in tally[tally["sum"] * 2 > tally["size"]].itertuples():
        if options.raters is not None:
            odd = own == distinct and is_notes(table.names[column])
        else:
            # One of a crowd may well give a rare answer or two, and no others.
            sparse = len(tally) > 10 and sizes[column] < 3
            odd = own > 5 or (own == distinct and not sparse)
        if odd:
            example = uses.index[alone & (uses["column"] == column)][0]
            value = answers.rating.values[answers.rating.codes[example]]
            advice = "leave it out of --raters" if options.raters else _NAME_THE_COLUMNS
            raise InputError(
                f"{answers.place(example)} holds {quoted(value)}; that column's "
                f"answers are unlike the other raters': {advice}"
            )
    if options.raters is None and options.layout is None and not patterns:
        _refuse_long_table(table, list(tally.index))


def _refuse_long_table(table: Table, columns: list[int]) -> None:
    """Stop if the first two columns pair up as items and raters do, once each."""
    if columns != [0, 1, 2] or len(table.frame) < 6:
        return
    pairs = table.frame.iloc[:, :2].astype(str)
    first, second = pairs.iloc[:, 0], pairs.iloc[:, 1]
    crossed = not (pairs.duplicated().any() or first.is_unique or second.is_unique)
    grouped = any((c != c.shift()).sum() == c.nunique() for c in (first, second))
    if crossed and grouped and (first == second).mean() <= 0.5:
        raise InputError(
            f"the columns {listed(table.names)} could be three raters, or item, rater "
            "and rating: give --layout wide, or --item, --rater and --rating"
        )
