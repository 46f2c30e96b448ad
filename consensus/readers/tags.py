"""Answers that are sets of tags. Each tag is a question, answered yes or no."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import ANONYMOUS, Ratings
from consensus.readers import labels
from consensus.readers.columns import MISSING, Column
from consensus.readers.options import Options
from consensus.readers.parsing import Answers
from consensus.readers.schema import Schema
from consensus.readers.spelling import NOT_AVAILABLE, folded, tags_in
from consensus.readers.table import Table
from consensus.wording import counted, listed, quoted

NO, YES = CLASSES = ("no", "yes")
_NO_TAGS = "[]"


def are_in(values: pd.Index, separator: str | bool | None) -> bool:
    """Whether any answer has several tags. A list that repeats one is of votes."""
    lists = [tags for value in values if len(tags := tags_in(value, separator)) > 1]
    return bool(lists) and bool(separator or all(len({*t}) == len(t) for t in lists))


def with_blanks(schema: Schema, options: Options) -> Schema:
    """Write "no tags" in the empty cells of raters who saw the item and chose none."""
    table, frame, total = schema.table, schema.table.frame.copy(), 0
    empty = options.empty or schema.empty or _meaning_of_empty(schema)
    key = schema.rater if schema.rater not in (None, table.part) else schema.item
    seen = True if key is None else table.encoded(key).codes != MISSING
    for column in schema.answers:
        cells = table.encoded(column)
        took_part = len(cells.values) > 0 or len(schema.answers) == 1
        blank = (cells.codes == MISSING) & seen & took_part
        total += int(blank.sum())
        written = np.array([*cells.values, None], object)[cells.codes]
        frame.isetitem(column, np.where(blank, _NO_TAGS, written))
    if not total:
        return schema
    took = f"Read {counted(total, 'empty answer')} as"
    if empty == "missing":
        note = f"{took} no rating; if the raters chose no tags, give --empty none."
        return replace(schema, table=table.noting(note))
    note = f"{took} no tags; if the raters did not rate, give --empty missing."
    return replace(schema, table=replace(table, frame=frame).noting(note))


def _meaning_of_empty(schema: Schema) -> str:
    """A rater's own row shows that they saw the item; a form lists every item."""
    table, key = schema.table, schema.item
    cells = table.grid(schema.answers)
    is_none = np.array([*(not tags_in(value, None) for value in cells.values), False])
    nones, blanks = is_none[cells.codes].sum(), (cells.codes == MISSING).sum()
    own_rows = schema.layout == "long" and (
        table.part is None or schema.rater != table.part
    )
    # Where raters have another way to say "no tags", an empty cell does not say it.
    if any(map(_is_list, cells.values)) or nones >= (blanks if own_rows else 1):
        return "missing"
    if own_rows:
        return "none"
    # On a form, raters leave the same items empty if those have no tags.
    item = np.arange(len(table.frame)) if key is None else table.encoded(key).codes
    rated = np.isin(item, item[(cells.codes != MISSING).any(axis=1)])
    for row in np.flatnonzero(~rated & (item != MISSING)):
        raise InputError(
            f"every answer for the item in {table.place(row)} is empty: give --empty "
            "none if an empty cell means no tags, or --empty missing if no rating"
        )
    return "missing"


def _is_list(value: object) -> bool:
    return str(value).startswith(("[", "{", "("))


@dataclass(frozen=True)
class Tagged:
    """Who chose which tags for each item."""

    answers: Answers  # One for each time that a rater saw an item.
    names: pd.Index
    tag: np.ndarray  # For each tag of each distinct cell, its place in `names`,
    owner: np.ndarray  # and which distinct cell that is.
    cell: Column  # The cells, of which several may make up one answer,
    answer: np.ndarray  # and which answer that is.

    @classmethod
    def of(cls, answers: Answers, options: Options, declared: list) -> "Tagged":
        """Split the answers, and merge the spellings of each tag."""
        cell = answers.rating.selected(np.unique(answers.rating.codes))
        owner, tag = _split(
            cell, options, declared, answers.place, answers.schema.joined
        )
        tag, _, notes = labels.categorise(tag, declared, from_file=True)
        notes = [note for note in notes if not note.startswith(labels.KEPT)]
        answer = np.arange(len(cell.codes))
        named = list(answers.rater.values[:2]) != [ANONYMOUS]
        if named and len({*owner}) == len(owner):  # Then each tag has its own row.
            pairs = answers.item.codes.astype(np.int64) * len(answers.rater.values)
            pairs += answers.rater.codes
            _, first, answer = np.unique(pairs, return_index=True, return_inverse=True)
            if len(first) < len(answer):
                notes.append("Read a rater's rows for an item as one set of tags.")
                kept = [note for note in answers.notes if "--repeats" not in note]
                answers = replace(answers, notes=kept)
            answers = answers.take(first)
        answers = replace(answers, notes=[*answers.notes, *notes])
        return cls(answers, tag.values, tag.codes, owner, cell, answer)

    def about(self, name: Hashable, known: tuple = ()) -> Answers:
        """Return each rater's yes or no to one tag; others may be `known` already."""
        has = np.zeros(len(self.cell.values), bool)
        place = labels.Names(self.names).find(name)
        has[self.owner[self.tag == place]] = True
        said = np.bincount(self.answer, has[self.cell.codes]) > 0
        rating = Column(said.astype(np.int32), pd.Index(CLASSES))
        every = dict.fromkeys([name, *known, *self.names.tolist()])
        return replace(self.answers, rating=rating, tags=tuple(every))


def one(answers: Answers, options: Options) -> Answers:
    """Return each rater's yes or no to `options.tag`."""
    tagged = Tagged.of(answers, options, [])
    # A fit's new items come with its classes, and may all lack the tag.
    if options.classes is None and labels.Names(tagged.names).find(options.tag) is None:
        others = f", only {listed(tagged.names, 20)}" * bool(len(tagged.names))
        raise InputError(f"no answer has the tag {quoted(options.tag)}{others}")
    return tagged.about(options.tag, options.known_tags)


def truths(
    table: Table,
    column: int,
    item: np.ndarray,
    marked: np.ndarray,
    ratings: Ratings,
    options: Options,
) -> Table:
    """Turn gold tags into a yes or no to `options.tag`.

    `item` is each row's. In a row that is `marked` as gold, an empty cell is no tags.
    """
    cells = table.encoded(column)
    marks = NOT_AVAILABLE | set(map(folded, options.missing))
    given = np.array([*(folded(v) not in marks for v in cells.values), False])
    given = given[cells.codes]
    blank = marked & (cells.codes == MISSING) & (item != MISSING)
    if options.empty != "missing" and all(tags_in(v, None) for v in cells.values):
        given |= blank
        # A list of some items is of gold ones, but a list of all may have gaps.
        if (
            options.empty is None
            and blank.any()
            and len({*item[marked]} - {MISSING}) == len(ratings.items)
        ):
            raise InputError(
                f"{table.place(np.argmax(blank), column)} is empty: give --empty none "
                "if that item has no tags, or leave out the items that are not gold"
            )
    owner, tag = _split(cells, options, [options.tag], table.place, joined=True)
    if known := ratings.tags:  # or a mistyped tag would read as a no
        spellings = marks | set(map(folded, known))
        is_known = np.array([folded(name) in spellings for name in tag.values], bool)
        is_used = np.isin(owner, cells.codes[given & (item != MISSING)])
        for stray in np.flatnonzero(is_used & ~is_known[tag.codes]):
            place = table.place(np.argmax(cells.codes == owner[stray]), column)
            raise InputError(
                f"the gold tag {quoted(tag.values[tag.codes[stray]])} in {place} is "
                f"not among {listed(known, 20)}: correct it, or give it to --missing"
            )
    wanted = labels.Names([options.tag]).codes(tag.values) != MISSING
    has = np.isin(cells.codes, owner[wanted[tag.codes]])
    said = np.where(np.isin(item, item[has]), YES, NO)  # An item's rows are one set.
    frame = table.frame.copy()
    frame.isetitem(column, pd.Series(said, frame.index).where(given).array)
    return replace(table, frame=frame)


def _split(
    cells: Column, options: Options, declared: list, place: Callable, joined: bool
) -> tuple[np.ndarray, Column]:
    """Return the tags of all the distinct cells, and which cell each is from."""
    lists = [tags_in(value, options.multilabel) for value in cells.values]
    owner = np.arange(len(lists)).repeat(list(map(len, lists)))
    tag = Column.of(np.array([name for one in lists for name in one], object))
    alone = set(map(folded, [*tag.values, *declared]))
    sources = owner[np.unique(tag.codes, return_index=True)[1]]
    for name, cell in zip(tag.values, sources, strict=True) if joined else ():
        if not _is_list(cells.values[cell]) and labels.joins(name, alone, declared):
            raise InputError(
                f"{place(np.argmax(cells.codes == cell))} holds {quoted(name)}, which "
                "may be several tags: give what parts them to --multilabel, or list "
                "the tags with --classes"
            )
    return owner, tag
