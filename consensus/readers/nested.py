"""Lists inside a table's cells, as JSON has them: give each of their entries a row."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import ANONYMOUS
from consensus.readers.doubts import refuse_votes
from consensus.readers.options import Options
from consensus.readers.questions import FIT_EACH, SeveralQuestions
from consensus.readers.spelling import literal, number
from consensus.readers.table import Table
from consensus.readers.vocabulary import (
    ITEM,
    QUESTION,
    RATER,
    RATING,
    is_bookkeeping,
    singular,
    tokens,
)

MOST_LEVELS = 100
TOO_DEEP = f"the records are nested more than {MOST_LEVELS} levels deep"
_SAMPLE = 500
_LISTED = RATER.names | RATING.names
_BESIDE = RATER.names | {"status"}  # What a list beside one of ratings says of each.
# For each field, the lists that it lies in, from the outermost.
Paths = dict[str, tuple[str, ...]]


def flat(record: Mapping, prefix: str = "", level: int = 1) -> dict:
    """Name the fields of nested objects like ``meta.worker``."""
    if level > MOST_LEVELS:
        raise InputError(TOO_DEEP)
    fields: dict = {}
    for key, value in record.items():
        name = f"{prefix}{key}" if prefix else key
        # Label Studio's several choices must not pass for a field of their own.
        nests = isinstance(value, dict) and value and "choices" not in value
        fields |= flat(value, f"{name}.", level + 1) if nests else {name: value}
    return fields


def flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """Give each field of a column of objects a column of its own, as `flat` does."""
    first = frame.iloc[:_SAMPLE, (frame.dtypes == np.dtype(object)).to_numpy()]
    nests = {name for name, cells in first.items() if dict in map(type, cells.tolist())}
    if not nests:
        return frame
    parts = [
        pd.DataFrame(
            [flat({name: cell}) for cell in cells], frame.index, dtype=object
        ).dropna(how="all", axis=1)
        if name in nests
        else cells
        for name, cells in frame.items()
    ]
    return pd.concat(parts, axis=1)


def entries(cell: Any, name: str = "") -> list:
    """Return the list that a cell holds or spells, or an empty one."""
    if isinstance(cell, str) and cell.startswith("["):
        cell = literal(cell)
    elif isinstance(cell, str) and name.endswith("s") and singular(name) in _LISTED:
        cell = cell.split(",")  # As in "annotators": "ann,bob".
    return list(cell) if isinstance(cell, list | tuple | np.ndarray) else []


def spread(table: Table, *lists: str) -> Table:
    """Give a row to each entry of the first list, and of any others as long."""
    frame = table.frame.set_axis(table.names, axis=1)
    # An empty list keeps its row, so that its item is reported.
    cells = {name: [entries(c, name) or [None] for c in frame[name]] for name in lists}
    sizes = list(map(len, cells[lists[0]]))
    parallel = [name for name in cells if list(map(len, cells[name])) == sizes]
    inner: dict = {}
    for name in parallel:
        records = [flat({name: entry}) for found in cells[name] for entry in found]
        fields = pd.DataFrame(records, dtype=object).dropna(how="all", axis=1)
        if table.from_file:
            fields = fields.map(lambda v: json.dumps(v) if isinstance(v, bool) else v)
        inner |= {field: values.to_numpy() for field, values in fields.items()}
    for name in set(lists) - set(parallel) if lists[0] in inner else ():
        raise InputError(f"the lists in {lists[0]!r} and {name!r} differ in length")
    rows = frame.drop(columns=parallel).iloc[np.arange(len(frame)).repeat(sizes)]
    return replace(table, frame=rows.assign(**inner), inner=table.inner | set(inner))


def unpack(table: Table, options: Options) -> tuple[Table, Options]:
    """If the ratings are in lists, make a long table of them and name its columns."""
    if options.raters or options.layout not in (None, "long", "votes"):
        return table, options
    sample = table.frame.set_axis(table.names, axis=1).head(_SAMPLE)
    text = [i for i in table.matching(options.text) if table.names[i] == options.text]
    raters = table.matching(options.rater) or table.candidates(RATER, text)
    sizes = [len(entries(c, table.names[i])) for i in raters for c in sample.iloc[:, i]]
    rated = max(sizes, default=2) < 2  # Whether each row has one rater.
    # An object for each item, such as {"ann": "cat"}, is a wide table already.
    prefix = f"{options.rating}."
    keyed = {n: n.removeprefix(prefix) for n in table.names if n.startswith(prefix)}
    if len(keyed) > 1 and not rated:
        return table, replace(options, rating=None, raters=keyed)
    sample = sample.drop(columns=sample.columns[text])
    asked = [options.rater] if options.multilabel else [options.rating, options.rater]
    paths = _paths(sample, (), [] if table.part else asked)
    if rated:  # Then a plain list holds several labels.
        paths = {name: () if at == (name,) else at for name, at in paths.items()}
    if not (found := _ratings(paths, options, rated)):
        return table, options
    rating = found[0]
    if paths[rating] == (rating,):
        column = table.cells(table.names.index(rating))
        lists = (dict(enumerate(entries(cell, rating))) for cell in column)
        if options.layout == "votes":
            classes = {f"{rating}.{k}": c.array for k, c in pd.DataFrame(lists).items()}
            places = {name: place for place, name in enumerate(classes)}
            return table.assign(classes), replace(options, rating=None, raters=places)
        cells = pd.DataFrame(islice(lists, _SAMPLE)).map(number).to_numpy(float)
        if options.layout is None and not np.isnan(cells).any():
            refuse_votes(cells, "if they do, or --layout long if they are ratings")
    for name in paths[rating]:
        # Numbering the lists gives an id to items that have no other.
        table = table.assign({f"{name}#": np.arange(len(table.frame)) + 1})
        beside = [n for n in table.names if n in paths.get(n, ())]
        beside = [n for n in beside if singular(n) in _BESIDE or n == options.rater]
        table = spread(table, name, *beside)
    numbers = [table.names.index(f"{name}#") for name in paths[rating]]
    options = replace(options, rating=None if found[1:] else rating, layout="long")
    options = _with_roles(table, options, numbers, rating)
    if len(found) == 1:
        return table, options
    # The fields are columns now, to choose among; a verdict outside the lists is none.
    outer = set(table.free(options.mentioned(table)))
    outer = {i for i in outer if table.names[i] not in table.inner}
    verdicts = [i for i in outer if table.words[i] in RATING.names]
    return table.without(verdicts), options


def _paths(fields: pd.DataFrame, above: tuple[str, ...], asked: list) -> Paths:
    """Find the fields within a sample of each column's cells."""
    if len(above) > MOST_LEVELS:
        raise InputError(TOO_DEEP)
    paths: Paths = {}
    for name, cells in fields.head(_SAMPLE).items():
        lists = [found for cell in cells.tolist() if (found := entries(cell, name))]
        records = [flat({name: e}) for one in lists for e in one if type(e) is dict]
        # Several raters repeat an answer, which one rater's several labels never do.
        votes = any(len(set(map(str, one))) < len(one) for one in lists)
        named = bool(lists) and (singular(name) in _BESIDE or name in asked)
        if records := [record for record in records if name not in record]:
            paths |= _paths(pd.DataFrame(records, dtype=object), (*above, name), asked)
        else:
            paths[name] = (*above, name) if votes or named else above
    return paths


def _ratings(paths: Paths, options: Options, rated: bool) -> list[str]:
    """Choose the field of ratings in a list, or all that could be in one's records."""
    fields = Table.of_names(sorted(paths, key=lambda name: not paths[name]))
    inner = [i for i, name in enumerate(fields.names) if paths[name]]
    inner = [i for i in inner if fields.words[i] not in _BESIDE]
    among = sorted({*fields.matching(options.rating or options.question)} & {*inner})
    outside = options.rating is not None or (rated and fields.candidates(RATING, inner))
    # A list of records stands for the one field of theirs that is named as a rating.
    found = fields.candidates(RATING, fields.free(among or inner)) or among
    found = found or [i for i in inner if tokens(fields.names[i]) & RATING.names]
    if not inner or (outside and not among) or (rated and not found):
        return []
    try:
        return [fields.names[fields.only(found, RATING)]]
    except InputError as error:
        names = [fields.names[i] for i in inner if not is_bookkeeping(fields.names[i])]
        names = [n for n in names if not Table.of_names([n]).matching(options.rater)]
        if among or options.question is not None:
            raise
        if len(names) > 1 and len({paths[name] for name in names}) == 1:
            return names
        advice = f"; if each is a question, use {FIT_EACH}" * (len(names) > 1)
        raise SeveralQuestions(f"{error}{advice}", names) from None


def _with_roles(
    table: Table, options: Options, numbers: list[int], rating: str
) -> Options:
    """Name the rater and the item, if each innermost list holds one item's ratings."""
    record, owner = numbers[0], numbers[-1]
    said = options.mentioned(table)
    inside = [i for i in table.free(numbers) if table.varies(i, owner)]
    raters = table.matching(options.rater) or table.candidates(RATER, said)
    items = table.matching(options.item) or table.candidates(ITEM, said)
    by_rater = raters and not {*raters} & {*inside}
    if by_rater or any(i in inside and table.repeats(i) for i in items):
        return options  # Each list is one rater's work.
    if not raters and options.rater is None:
        # Names that recur, but never within a list, could be those of raters.
        found = [i for i in inside if table.repeats(i) and not table.repeats(i, owner)]
        if found := [i for i in found if i not in said]:
            raise InputError(
                f"any of the fields {table.titles(found)} could be the rater: "
                f"name it with --rater, or give --rater {ANONYMOUS} if none is"
            )
        options = replace(options, rater=ANONYMOUS)
    keys = [i for i in table.free([*inside, *numbers]) if not table.varies(owner, i)]
    rated = table.encoded(table.names.index(rating)).codes >= 0
    keys = [i for i in keys if (table.encoded(i).codes[rated] >= 0).all()]
    items = [i for i in items if i not in inside]
    if not set(table.like(QUESTION)) - set(items) and items and not {*items} & {*keys}:
        # Two records of one id may be one item, but two lists in a record are not.
        if table.varies(owner, record) == (options.item is not None):
            among = [*keys, owner] if options.item else [*items, *keys, owner]
            raise InputError(
                f"{table.titles(items)} is the same for several lists of ratings: "
                f"choose among {table.titles(among)} with --item"
            )
        items = []
    items = [i for i in items if i in keys] or items
    ids = [i for i in keys if "id" in tokens(table.names[i])]
    found = items or ids or [i for i in keys if i not in said] or keys or [owner]
    return replace(options, item=options.item or table.names[table.only(found, ITEM)])
