"""Share out a table of gold among several questions."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import positions
from consensus.readers import facts, tags
from consensus.readers.options import Options
from consensus.readers.spelling import folded
from consensus.readers.table import Table
from consensus.readers.vocabulary import ITEM, QUESTION
from consensus.wording import listed, unrated

_SAYS_GOLD = re.compile(r"(?i)^(gold|true|truth)[_ .]|[_ .](gold|truth)$")
_VERDICTS = {1.0: tags.YES, "true": tags.YES, 0.0: tags.NO, "false": tags.NO}


def open_gold(source: Any, items: pd.Index) -> Table:
    """Return gold as a table, with an index of items and questions as columns."""
    values = list(source.values()) if isinstance(source, Mapping) else []
    if values and all(isinstance(value, Mapping | pd.Series) for value in values):
        source = pd.DataFrame(
            {n: pd.Series(v, dtype=object) for n, v in source.items()}
        )
    if isinstance(source, pd.Series | pd.DataFrame) and source.index.nlevels > 1:
        source = pd.DataFrame(source.rename("truth") if source.ndim == 1 else source)
        source = source.reset_index()
    return facts.open_gold(source, items)


def by_question(
    table: Table, names: list[Hashable], column: Hashable, options: Options
) -> tuple[dict[Hashable, Table], list[str]]:
    """Give each question its rows or its column; also say what was passed over.

    There are no tables if the gold names none of the questions.
    """
    known = Table.of_names([str(name) for name in names])

    def matched(heads: Any) -> dict[int, Hashable]:
        found = (
            known.matching(h) or known.matching(_SAYS_GOLD.sub("", str(h)))
            for h in heads
        )
        return {i: names[one[0]] for i, one in enumerate(found) if len(one) == 1}

    items = table.matching(options.item) or table.candidates(ITEM, ())
    items = items or [0] * table.from_file
    if len(table.free(items[:1])) > 1:
        for asking in (*table.matching(column), *table.like(f"{QUESTION}|tag|label")):
            asked = table.encoded(asking)
            if found := matched(asked.values):
                owner = pd.Series(found, dtype=object).reindex(asked.codes).to_numpy()
                rest = table.without([asking])
                tables = {name: rest.take(owner == name) for name in found.values()}
                return tables, _passed(asked.values.delete(list(found)))
    found = {i: name for i, name in matched(table.names).items() if i not in items[:1]}
    tables = {n: table.without(table.free([*items[:1], i])) for i, n in found.items()}
    others = [table.names[i] for i in table.free([*items[:1], *found])]
    return tables, _passed(others if tables else [])


def by_item(
    table: Table, items: dict[Hashable, pd.Index], options: Options
) -> tuple[dict[Hashable, Table], list[str]]:
    """Give each question the rows of its items, which must be no other's."""
    if len(items) == 1:
        return dict.fromkeys(items, table), []
    every = pd.Index(np.concatenate([own.astype(str) for own in items.values()]))
    if every.has_duplicates:
        raise InputError(
            "the gold does not say which question it answers: give it the columns "
            f"item, question and truth, or a column for each of {listed(items)}"
        )
    (table, _, found), absent = facts.find_gold(table, every, options)
    tables = {
        name: table.take(np.isin(found, positions(own, every)))
        for name, own in items.items()
    }
    return tables, [f"Left out {unrated(absent, 'gold item')}."] if len(absent) else []


def yes_or_no(table: Table, options: Options) -> Table:
    """Spell the 1 and 0, or true and false, of one tag's gold as its classes."""
    frame, truth = table.frame.copy(), facts.gold_columns(table, options)[1]
    said = table.cells(truth).astype(object)
    frame.isetitem(truth, said.map(lambda cell: _VERDICTS.get(folded(cell), cell)))
    return replace(table, frame=frame)


def _passed(names: Any) -> list[str]:
    return [f"Passed over the gold for {listed(names)}."] if len(names) else []
