"""Part a table into its questions, wherever `read` would ask which one to take."""

import re
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from consensus.errors import InputError
from consensus.ratings import positions
from consensus.readers import outside, questions, tags
from consensus.readers.columns import MISSING
from consensus.readers.facts import cells_by_item
from consensus.readers.formats import recognise
from consensus.readers.formats.declaration import Format
from consensus.readers.inference import find_schema
from consensus.readers.options import Options, as_list
from consensus.readers.parsing import Answers
from consensus.readers.questions import SeveralQuestions
from consensus.readers.schema import Schema
from consensus.readers.sources import naming, open_table
from consensus.readers.table import Table
from consensus.readers.vocabulary import QUESTION
from consensus.wording import listed, quoted

MOST_QUESTIONS = 1000


class Part(NamedTuple):
    """One question of a table. It has a name for each way the table was parted."""

    path: tuple
    schema: Schema
    options: Options


def refuse_too_many(number: int, advice: str) -> None:
    """Stop at more questions than anyone asks."""
    if number > MOST_QUESTIONS:
        raise InputError(
            f"there are {number:,} questions or tags, over the limit of "
            f"{MOST_QUESTIONS:,}: {advice}"
        )


def name_of(path: tuple) -> Hashable:
    """Name a question, such as "tone", or a tag of one, such as "topic:sport"."""
    return path[0] if len(path) == 1 else ":".join(map(str, path))


@contextmanager
def about(name: Hashable) -> Iterator[None]:
    """Begin any complaint about one of several questions with its name."""
    try:
        yield
    except InputError as error:
        start = f"for {quoted(name)}, " * (name != "")
        raise InputError(f"{start}{error}") from None


def split(source: Any, question: Any, options: Options) -> tuple[list[Part], list[str]]:
    """Open a source and find its questions; also say what was passed over."""
    table = open_table(source, options, every_sheet=str(question) == "sheet")
    gold = str(options.gold_column) if "*" in str(options.gold_column) else None
    options = replace(options, each=True)
    if gold:
        options.gold_column = None
    splitter = _Splitter(recognise(table, options), gold)
    if is_list_like(options.rating):
        if is_list_like(question):
            raise InputError("list the questions with --question or --rating, not both")
        names = {name: name for name in as_list(options.rating)}
        parts = list(splitter.asked(table, options, "rating", names, question))
    elif is_list_like(question):
        names = {name: name for name in question}
        parts = list(splitter.asked(table, options, "question", names))
    else:
        parts = list(splitter.parts(table, options, question))

    columns = {tuple(s.table.names[i] for i in s.answers) for _, s, _ in parts}
    if options.gold_column is not None and len(columns) > 1:
        raise InputError(
            "each question needs its own column of gold: in --gold-column, write * "
            "for the question's name, as in 'gold_*'"
        )
    if gold and all(part.options.gold_column is None for part in parts):
        raise InputError(f"--gold-column {quoted(gold)} fits no question's column")
    note = (
        f"Passed over {listed(splitter.passed)}; if any of those is a question, list "
        "all the questions with --question."
    )
    return parts, [note] if splitter.passed else []


def by_item(answers: Answers, source: Any, options: Options) -> dict[tuple, Answers]:
    """Part the answers by a table that gives each item's question."""
    source = pd.Series(source) if isinstance(source, Mapping) else source
    items = answers.item.values
    with naming(source):
        table, names, columns = outside.by_item(source, options, "question")
        sizes = {i: len(table.encoded(i).values) for i in columns}
        few = [i for i in columns if questions.are_few(sizes[i], len(names.values))]
        found = [i for i in table.like(QUESTION) if i in columns] or few or columns
        if len(found) != 1:
            raise InputError("it needs a column of items, and one named 'question'")
        item = np.append(positions(names.values, items), MISSING)[names.codes]
        asked = cells_by_item(items, (table, found[0], item), "question")
        asked = questions.merged(asked)
        refuse_too_many(len(asked.values), f"does {table.title(found[0])} name them?")
    parts = {}
    for code, name in enumerate(asked.values.tolist()):
        own = np.flatnonzero(asked.codes == code)
        part = answers.take(asked.codes[answers.item.codes] == code)
        parts[name,] = replace(
            part,
            item=part.item.selected(own),
            item_of_row=part.item_of_row.selected(own),
            rater=part.rater.selected(np.unique(part.rater.codes)),
        )
    return parts


@dataclass
class _Splitter:
    """Finds the parts, and gathers the names of the columns that it passes over.

    `gold` is a name for the columns of gold, in which * stands for the question.
    """

    known: Format
    gold: str | None = None
    passed: dict[str, None] = field(default_factory=dict)

    def parts(
        self, table: Table, options: Options, named: Any = None, flat: bool = False
    ) -> Iterator[Part]:
        """Yield every question; `named` is a column of them, or else one of them."""
        try:
            if not flat:
                table, options = self.known.unpack(table, options)
                flat = True
            if named is None:
                options = self._with_gold(table, options)
                yield Part((), find_schema(table, options, self.known), options)
            else:
                yield from self._named(table, options, named)
        except SeveralQuestions as several:
            if several.column is not None:
                yield from self._by_rows(table, options, several.column)
                return
            names = [name for name in several.names if not self._is_gold(name)]
            if not names:
                raise InputError(str(several)) from None
            if found := Table.of_names(names).matching(named):
                names, named = [names[i] for i in found], None
            self.passed |= dict.fromkeys(
                n for n in several.passed if not self._is_gold(n)
            )
            asked = dict(zip(_shortened(names), names, strict=True))
            yield from self.asked(table, options, "question", asked, named, flat)

    def asked(
        self,
        table: Table,
        options: Options,
        option: str,
        names: dict,
        named: Any = None,
        flat: bool = False,
    ) -> Iterator[Part]:
        """Yield what `read` finds with each of some values of an option."""
        if not names:
            raise InputError(f"--{option} lists no question")
        refuse_too_many(len(names), "list some with --question")
        for name, value in names.items():
            one = replace(options, **{option: value})
            for part in self.parts(table, one, named, flat):
                outer = (name,) if len(names) > 1 or not part.path else ()
                yield part._replace(path=(*outer, *part.path))

    def _named(self, table: Table, options: Options, name: Any) -> Iterator[Part]:
        found = table.matching(name)
        if table.part is not None and f"<{name}>" == table.names[table.part]:
            found = found or [table.part]
        if len(found) == 1 and not self._answers(table, found[0], options):
            return self._by_rows(table, options, found[0])
        return self.asked(table, options, "question", {name: name}, flat=True)

    def _answers(self, table: Table, column: int, options: Options) -> bool:
        """Whether a column plainly holds answers, rather than questions."""
        if column in table.like(self.known.answers):
            shown = self.known.answers == ".*" and table.like(*self.known.item)
            return not shown or table.varies(column, shown[0])
        return tags.are_in(table.encoded(column).values, options.multilabel)

    def _by_rows(self, table: Table, options: Options, column: int) -> Iterator[Part]:
        asked = questions.merged(table.encoded(column)).typed(table.from_file)
        refuse_too_many(len(asked.values), f"does {table.title(column)} name them?")
        order = np.argsort(asked.codes, kind="stable")
        ends = np.bincount(asked.codes + 1).cumsum()
        blank, *rows = np.split(order, ends[:-1])
        cells = table.take(blank).grid(table.free(())).codes
        # An item that nobody has rated may have a row, with nothing but its id.
        for row in blank[(cells != MISSING).sum(axis=1) > 1]:
            raise InputError(f"{table.place(row, column)} has no question: fill it in")
        for name, own in zip(asked.values.tolist(), rows, strict=True):
            one = questions.rows_of(table, column, own, options)
            with about(name):
                parts = list(self.parts(one, options, flat=True))
            for part in parts:
                inner = part.path if len(parts) > 1 else ()
                yield part._replace(path=(name, *inner))

    def _is_gold(self, name: str) -> bool:
        pattern = re.escape(self.gold or "").replace(r"\*", ".*")
        return bool(self.gold and re.fullmatch(rf"(?i)(.*\.)?{pattern}", name))

    def _with_gold(self, table: Table, options: Options) -> Options:
        if self.gold is None:
            return options
        asked = options.rating if options.question is None else options.question
        # Its name may hold dots, or lie in fields that the gold's lacks: Answer.tone.
        parts = str(asked).split(".")
        names = (self.gold.replace("*", ".".join(parts[n:])) for n in range(len(parts)))
        return replace(options, gold_column=next(filter(table.matching, names), None))


def _shortened(names: list[str]) -> list[str]:
    """Drop the fields that all the names lie in, such as "Answer."."""
    outer, _, inner = zip(*(name.partition(".") for name in names), strict=True)
    alike = len(set(outer)) == 1 and all(name[:1].isalpha() for name in inner)
    return _shortened(list(inner)) if alike else names
