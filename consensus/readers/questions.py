"""Tell that a table holds several questions, and take the rows of one."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers.columns import MISSING, Column, as_text
from consensus.readers.options import Options
from consensus.readers.schema import Schema
from consensus.readers.spelling import folded
from consensus.readers.table import Table
from consensus.readers.vocabulary import is_bookkeeping
from consensus.wording import listed, quoted

FIT_EACH = "consensus fit-each (fit_each in Python)"
OR_ALL = f", or fit them all with {FIT_EACH}"


class SeveralQuestions(InputError):
    """A refusal that says where the questions are, so that each can be read.

    Either a `column` says which one each row answers, or they have `names` that
    --question takes. `passed` are the columns that could be questions too.
    """

    def __init__(
        self,
        message: str,
        names: Sequence[str] = (),
        passed: Sequence[str] = (),
        column: int | None = None,
    ) -> None:
        super().__init__(message)
        self.names, self.passed, self.column = names, passed, column


def merged(asked: Column) -> Column:
    """Merge names that are spellings of one, under the first."""
    keys = Column.of(asked.values.map(_key)).codes
    return asked.recoded(keys, asked.values[np.unique(keys, return_index=True)[1]])


def are_few(questions: int, items: int) -> bool:
    """Tell questions, which have many items each, from prompts, which have a few."""
    return 1 < questions**2 <= items


def rows_of(table: Table, column: int, rows: np.ndarray, options: Options) -> Table:
    """Take one question's rows, without the column unless it has another job."""
    part = table.take(rows)
    return part if column in options.mentioned(table) else part.without([column])


def chosen(table: Table, options: Options, pattern: str) -> tuple[Table, Options]:
    """Keep the rows of the question that the user named, if a column holds it."""
    for column in table.like(pattern) if options.question is not None else ():
        asked = table.encoded(column)
        found = asked.values.map(_key) == _key(options.question)
        if found.any():
            part = rows_of(table, column, np.append(found, False)[asked.codes], options)
            return part, replace(options, question=None)
    return table, options


def checked(schema: Schema, options: Options, pattern: str) -> Schema:
    """Stop if an item has several questions, or if each question is to be fitted."""
    table = schema.table
    key = schema.rater if schema.layout == "transposed" else schema.item
    size = len(table.frame if key is None else table.encoded(key).values)
    taken = {key, *replace(options, text=None).mentioned(table)}
    taken |= {*schema.answers} if schema.layout in ("long", "votes") else set()
    for column in sorted({*table.like(pattern)} - taken):
        names, title = table.encoded(column).values, table.title(column)
        shared = len(names) > 1 and key is not None and table.varies(column, key)
        is_asked = column != schema.text and 1 < len(names) < size
        if shared or (options.each and is_asked and are_few(len(names), size)):
            raise SeveralQuestions(
                f"column {title} holds the questions {listed(names, 20, whole=True)}: "
                f"choose one with --question{OR_ALL}",
                column=column,
            )
        if is_asked:
            note = f"Read all of {title} as one question; {FIT_EACH} can fit each."
            schema = replace(schema, table=table.noting(note))
    return schema


def in_columns(
    table: Table, free: Collection[int], item: int | None, rater: int | None
) -> tuple[list[int], list[int]]:
    """Sort a long table's spare columns into those that hold answers, and the rest."""
    filled = [i for i in free if len(table.encoded(i).values)]
    asked = [i for i in filled if not is_bookkeeping(table.names[i])]
    for key in (key for key in (item, rater) if key is not None):
        # A fact about the item or the rater is the same in all of their rows.
        facts = [i for i in asked if not table.varies(i, key)]
        if len(facts) < len(asked):
            constant = [i for i in facts if len(table.encoded(i).values) == 1]
            asked = [i for i in asked if i not in facts or i in constant]
    if item is not None and rater is not None:
        pairs = pd.DataFrame({i: table.encoded(i).codes for i in (item, rater)})
        pairs = pairs[(pairs != MISSING).all(axis=1)]
        # Then the rows may be questions, or other items, and one column says which.
        if pairs.duplicated(keep=False).mean() > 0.5 and len(asked) > 1:
            asked *= all(table.repeats(item, rater, i) for i in asked)
    return asked, [i for i in filled if i not in asked]


def unknown(table: Table, wanted: object) -> InputError:
    """Say that --question names no question."""
    problem = f"--question names {quoted(wanted)}"
    if table.matching(wanted):
        return InputError(
            f"{problem}, which is a column: if it holds the answers, name it with "
            f"--rating; if it says which question each row answers, use {FIT_EACH}"
        )
    among = table.titles(table.free(()))
    return InputError(f"{problem}, but that is no question or column among {among}")


def _key(name: object) -> str:
    """Fold a name as an answer is, but keep the questions 1.1 and 1.10 apart."""
    return key if isinstance(key := folded(name), str) else as_text(name).strip()
