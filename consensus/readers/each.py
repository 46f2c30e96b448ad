"""`read_each`: from one source to the ratings of each of its questions or tags."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import Ratings, positions
from consensus.readers import formats, labels, outside, questions, reading, tags, truths
from consensus.readers.columns import MISSING
from consensus.readers.facts import cells_by_item, with_gold_from
from consensus.readers.inference import find_answers
from consensus.readers.options import Options, as_list
from consensus.readers.parsing import MOST_VOTES, Answers
from consensus.readers.sifting import sift
from consensus.readers.sources import naming, open_table
from consensus.readers.splitting import Part, Splitter, refuse_too_many
from consensus.readers.vocabulary import QUESTION
from consensus.wording import counted, listed, quoted

log = logging.getLogger(__name__)

MOST_NOTES = 20
_ONE_QUESTION = (
    "it holds only one question that can be found, which fit takes: name the column of "
    "questions, or list the columns of answers, with --question; or give what parts "
    "the tags of an answer to --multilabel"
)


@dataclass
class Questions:
    """The ratings of each question, and why any others have none."""

    ratings: dict[Hashable, Ratings] = field(default_factory=dict)
    skipped: dict[Hashable, str] = field(default_factory=dict)
    tags: list[Hashable] = field(default_factory=list)  # The questions that are tags.
    notes: list[str] = field(default_factory=list)  # On the source as a whole.


@dataclass(frozen=True)
class _Question:
    answers: Answers
    options: Options
    source: Hashable  # The question that a tag is of; any other's own name.


def read_each(
    source: Any,
    *,
    question: Any = None,
    gold: Any = None,
    classes: Any = None,
    positive: Any = None,
    covariates: Any = None,
    predictions: Any = None,
    **given: Any,
) -> Questions:
    """Read every question or tag of a source; `consensus.fit_each` has the options."""
    if isinstance(source, Ratings):
        raise InputError("Ratings are of one question: give the file or the table.")
    options, found = Options(**given), Questions()
    options.refuse("all the tags at once; list some with --classes", "tag")
    outside.evidence(covariates, None, options)  # for the names of any columns
    if not isinstance(classes, Mapping):
        options.classes = None if classes is None else as_list(classes)
    with naming(source):
        asked = dict(_questions(source, question, classes, options, found))
    tables = _gold(gold, asked, question, options, found)
    for name, one in asked.items():
        try:
            ratings = reading.categorical(one.answers, one.options)
        except InputError as error:
            found.skipped[name] = str(error)
            continue
        own = (
            _of(predictions, name) if isinstance(predictions, Mapping) else predictions
        )
        with naming(source, f"for {quoted(name)}, "):
            ratings = reading.with_columns(ratings, one.answers, one.options)
        table, how = tables.get(name, (None, one.options))
        with naming(gold, f"for {quoted(name)}, "):
            ratings = outside.evidence(covariates, own, one.options)(ratings)
            ratings, unrated = with_gold_from(ratings, table, how)
        found.ratings[name] = reading.with_notes(ratings, one.answers, unrated)
    for option in (classes, positive, predictions):
        if isinstance(option, Mapping):
            _check_names(
                option, [*asked, *found.skipped, *(q.source for q in asked.values())]
            )
    found.ratings = _alike(_with_positive(found.ratings, positive))
    log.info("%s", "\n".join(shared_notes(found.ratings)))
    return found


def _questions(
    source: Any, question: Any, classes: Any, options: Options, found: Questions
) -> Iterator[tuple[Hashable, _Question]]:
    """Yield the answers to each question; one that has none is skipped."""
    by_item = isinstance(question, Mapping) or outside.is_table(question)
    parts = _parts(source, None if by_item else question, options, found)
    for path, schema, own in parts:
        cells = schema.table.grid(schema.answers).values
        has_tags = tags.are_in(cells, own.multilabel) or (
            own.multilabel and len(parts) == 1
        )
        if not (path or has_tags or by_item):
            raise InputError(_ONE_QUESTION + labels.other_commands(cells))
        own = replace(own, multilabel=(own.multilabel or True) if has_tags else None)
        if isinstance(classes, Mapping):
            own = replace(own, classes=_of(classes, _name(path)))
        answers = find_answers(schema, own)
        try:
            answers = sift(answers, own)
        except InputError as error:
            if len(parts) == 1:
                raise
            found.skipped[_name(path)] = str(error)
            continue
        split = _by_item(answers, question, own) if by_item else {(): answers}
        for inner, one in split.items():
            name = _name((*path, *inner))
            if has_tags:
                prefix = (name,) if len(parts) > 1 or by_item else ()
                yield from _tags(_Question(one, own, name), prefix, found)
            else:
                mine = (
                    _of(classes, name) if isinstance(classes, Mapping) else own.classes
                )
                if mine is not None:
                    labels.check_declared(mine := as_list(mine))
                yield name, _Question(one, replace(own, classes=mine), name)


def _parts(
    source: Any, question: Any, options: Options, found: Questions
) -> list[Part]:
    pattern = options.gold_column if "*" in str(options.gold_column) else None
    listing = {"question": question, "rating": options.rating}
    lists = {n: as_list(v) for n, v in listing.items() if pd.api.types.is_list_like(v)}
    if len(lists) > 1:
        raise InputError("list the questions with --question or --rating, not both")
    named = None if "question" in lists else question
    options = replace(
        options,
        **dict.fromkeys(lists),
        gold_column=None if pattern else options.gold_column,
    )
    table = open_table(source, options, every_sheet=named == "sheet")
    splitter = Splitter(formats.recognise(table, options), pattern and str(pattern))
    split = splitter.parts(table, options, named)
    for option, names in lists.items():
        split = splitter.asked(table, options, option, {n: n for n in names}, named)
    parts = list(split)
    if splitter.passed:
        found.notes.append(
            f"Passed over {listed(splitter.passed)}; if any of those is a question, "
            "list all the questions with --question."
        )
    columns = {tuple(s.table.names[i] for i in s.answers) for _, s, _ in parts}
    if options.gold_column is not None and len(columns) > 1:
        raise InputError(
            "each question needs its own column of gold: in --gold-column, write * "
            "for the question's name, as in 'gold_*'"
        )
    if pattern and all(part.options.gold_column is None for part in parts):
        raise InputError(f"--gold-column {quoted(pattern)} fits no question's column")
    return parts


def _by_item(answers: Answers, source: Any, options: Options) -> dict[tuple, Answers]:
    """Part the answers by a table that gives each item's question."""
    source = pd.Series(source) if isinstance(source, Mapping) else source
    items = answers.item.values
    with naming(source):
        table, names, columns = outside.by_item(source, options, "question")
        sizes = {i: len(table.encoded(i).values) for i in columns}
        few = [i for i in columns if questions.are_few(sizes[i], len(names.values))]
        usual = [i for i in table.like(QUESTION) if i in columns]
        column, *others = usual or few or columns or [None]
        if column is None or others:
            raise InputError("it needs a column of items, and one named 'question'")
        item = np.append(positions(names.values, items), MISSING)[names.codes]
        asked = questions.merged(
            cells_by_item(items, (table, column, item), "question")
        )
        refuse_too_many(len(asked.values), f"does {table.title(column)} name them?")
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


def _tags(
    whole: _Question, prefix: tuple, found: Questions
) -> Iterator[tuple[Hashable, _Question]]:
    """Yield each tag as a question of its own."""
    declared = as_list(whole.options.classes)
    tagged = tags.Tagged.of(whole.answers, whole.options, declared)
    names, advice = declared or tagged.names.tolist(), "list some with --classes"
    refuse_too_many(len(names) + len(found.tags), advice)
    if (size := len(names) * len(tagged.answers.row)) > MOST_VOTES:
        limit = f"over the limit of {MOST_VOTES:,}"
        raise InputError(f"the tags make {size:,} ratings, {limit}: {advice}")
    for tag in names:
        name, answers = _name((*prefix, tag)), tagged.about(tag)
        found.tags.append(name)
        if (uses := int(answers.rating.codes.sum())) < 2:
            found.skipped[name] = (
                f"the tag was {'used only once' if uses else 'never used'}"
            )
            continue
        options = replace(whole.options, tag=tag, classes=tags.CLASSES)
        yield name, _Question(answers, options, whole.source)


def _gold(
    gold: Any, asked: dict, column: Any, options: Options, found: Questions
) -> dict[Hashable, tuple]:
    """Return each question's table of gold, and the options with which to read it."""
    if gold is None or not asked:
        return {}
    items = {one.source: one.answers.item.values for one in asked.values()}
    names = list(dict.fromkeys([*asked, *items, *found.skipped]))
    with naming(gold):
        table = truths.open_gold(gold, next(iter(items.values())))
        column = column if isinstance(column, str) else None
        tables, notes = truths.by_question(table, names, column, options)
        if not tables:
            tables, notes = truths.by_item(table, items, options)
    found.notes += notes
    shares = {}
    for name, one in asked.items():
        if one.options.tag is not None and name in tables:
            verdicts = truths.yes_or_no(tables[name], options)
            shares[name] = verdicts, replace(one.options, tag=None)
        elif one.source in tables:
            shares[name] = tables[one.source], one.options
    return shares


def _with_positive(ratings: dict, positive: Any) -> dict:
    """Call a class positive: each question's own, or the one wherever it is of two."""
    if positive is None:
        return ratings
    if not isinstance(positive, Mapping):
        pairs = {n: r.classes for n, r in ratings.items() if len(r.classes) == 2}
        having = [n for n in pairs if labels.Names(pairs[n]).find(positive) is not None]
        positive = dict.fromkeys(having or ratings, positive)
    return {n: reading.read(r, positive=_of(positive, n)) for n, r in ratings.items()}


def _alike(ratings: dict) -> dict:
    """Keep ids as text in every question, unless they are integers in all."""
    for axis in ("items", "raters"):
        names = {name: getattr(one, axis) for name, one in ratings.items()}
        if len({own.dtype.kind for own in names.values()}) > 1:
            ratings = {
                n: replace(r, **{axis: names[n].astype(str)})
                for n, r in ratings.items()
            }
    return ratings


def _name(path: tuple) -> Hashable:
    return path[0] if len(path) == 1 else ":".join(map(str, path))


def _of(by_question: Mapping, name: Hashable) -> Any:
    return {str(key): value for key, value in by_question.items()}.get(str(name))


def _check_names(by_question: Mapping, names: list) -> None:
    for name in {*map(str, by_question)} - {*map(str, names)}:
        raise InputError(f"{quoted(name)} is not among the questions {listed(names)}")


def shared_notes(read: Mapping[Hashable, Ratings]) -> list[str]:
    """Give each note once, with the questions that it is about unless that is all."""
    about = defaultdict(list)
    for name, ratings in read.items():
        for note in ratings.notes:
            about[note].append(name)
    lines = [
        note if len(names) == len(read) else f"{listed(names, 3)}: {note}"
        for note, names in about.items()
    ]
    if len(lines) > MOST_NOTES:
        more = counted(len(lines) - MOST_NOTES, "more note")
        lines[MOST_NOTES:] = [f"The questions' own fits have {more}."]
    return lines
