"""Reasons to doubt that a wide table's columns are raters and its cells ratings."""

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers.answers import Answers
from consensus.readers.labels import MOST_SPELLINGS
from consensus.readers.options import PYANNO_MISSING, Options, as_list
from consensus.readers.spelling import NOT_AVAILABLE, folded, number
from consensus.readers.table import Table
from consensus.readers.vocabulary import is_covariate, is_notes
from consensus.wording import listed, quoted

_SAMPLE_ROWS = 1000
_NAME_THE_COLUMNS = (
    "name the rater columns with --raters and any ids with --item, "
    "or the columns of a long table with --item, --rater and --rating"
)


def refuse_pyanno_marks(answers: Answers, options: Options) -> None:
    """Stop at -1, None or *, which pyAnno's files use for no rating."""
    settled = {folded(value) for value in options.missing + as_list(options.classes)}
    marks = {folded(mark) for mark in PYANNO_MISSING} - NOT_AVAILABLE - settled
    for position, value in enumerate(answers.rating.values):
        if folded(value) in marks:
            raise InputError(
                f"{answers.place_of(position)} holds {quoted(value)}, which in a table "
                "with no header may mean no rating: give --layout pyanno if it does, "
                "--layout mace if it is a class"
            )


def refuse_odd_names(table: Table, columns: list[int]) -> None:
    """Stop at columns that share a name, or are named as notes or covariates are."""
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


def refuse_odd_answers(answers: Answers, options: Options) -> None:
    """Stop at a column whose answers are unlike those of all the others."""
    table, rating = answers.table, answers.rating
    if len(rating.values) > MOST_SPELLINGS:  # Refused later, and much faster.
        return
    keys = pd.Index([folded(value) for value in rating.values], dtype=object)
    rating = rating.renamed(keys.where(~keys.isin(NOT_AVAILABLE)))
    width = len(rating.values) + 1
    column, answer = np.divmod(
        pd.unique(answers.column * width + rating.codes + 1), width
    )
    uses = pd.DataFrame({"column": column, "answer": answer - 1})[answer > 0]
    declared = [folded(value) for value in options.missing + as_list(options.classes)]
    alone = ~uses["answer"].duplicated(keep=False)
    alone &= ~rating.values.isin(declared)[uses["answer"]]
    tally = alone.groupby(uses["column"]).agg(["sum", "size"])
    if len(tally) < 2:
        return
    sizes = np.bincount(answers.column).tolist()
    for column, own, distinct in tally[tally["sum"] * 2 > tally["size"]].itertuples():
        unlike = uses["answer"][alone & (uses["column"] == column)].iloc[0]
        example = np.argmax(rating.codes == unlike)
        value = answers.rating.values[answers.rating.codes[example]]
        if options.raters is not None:
            telling = is_notes(table.names[column]) or len(str(value).split()) > 2
        else:
            # One of a crowd may well give a rare answer or two, and no others.
            telling = len(table.frame) > 1 and (len(tally) <= 10 or sizes[column] > 2)
        if own > 5 or (own == distinct and telling):
            advice = "leave it out of --raters" if options.raters else _NAME_THE_COLUMNS
            raise InputError(
                f"{answers.place(example)} holds {quoted(value)}; that column's "
                f"answers are unlike the other raters': {advice}"
            )


def refuse_long_table(table: Table, columns: list[int]) -> None:
    """Stop if the first two columns pair up as items and raters do, once each."""
    if not len(columns) == len(table.names) == 3 or len(table.frame) < 6:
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


def refuse_vote_counts(answers: Answers) -> None:
    """Stop if every row adds up to the same, as votes for each class do."""
    if len(answers.rating.values) > MOST_SPELLINGS or not len(answers.row):
        return
    numbers = np.array([*map(number, answers.rating.values), 0], float)
    sample = slice(np.searchsorted(answers.row, answers.row[0] + _SAMPLE_ROWS))
    _, rows = np.unique(answers.row[sample], return_inverse=True)
    totals = np.bincount(rows, numbers[answers.rating.codes[sample]])
    if len(totals) < 8:
        return
    if numbers[:-1].min(initial=1) == 0 and np.ptp(totals) < 1e-6 < totals[0]:
        raise InputError(
            f"every row adds up to {totals[0]:g}, as if the columns counted votes for "
            "each class, which does not say who gave them: if the columns are "
            "raters, give --layout wide"
        )
