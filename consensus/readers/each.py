"""`read_each`: from one source to the ratings of each of its questions or tags."""

import logging
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from consensus.errors import InputError
from consensus.ratings import Ratings
from consensus.readers import labels, outside, reading, splitting, tags, truths
from consensus.readers.facts import with_gold_from
from consensus.readers.inference import find_answers
from consensus.readers.options import Options, as_list
from consensus.readers.parsing import MOST_VOTES, Answers
from consensus.readers.sifting import sift
from consensus.readers.sources import naming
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
    options.refuse("fitting each tag: list some with --classes", "tag")
    covariates = outside.apart(covariates, options)
    is_shared = not isinstance(predictions, Mapping)
    predicted = {
        name: outside.predicted(own, options)
        for name, own in ({} if is_shared else predictions).items()
    }
    with naming(source):
        asked = dict(_questions(source, question, classes, predicted, options, found))
    names = list(
        dict.fromkeys([*asked, *(q.source for q in asked.values()), *found.skipped])
    )
    for option in (classes, positive, predictions):
        for name in option if isinstance(option, Mapping) else ():
            if str(name) not in map(str, names):
                raise InputError(
                    f"{quoted(name)} is not among the questions {listed(names)}"
                )
    gold_of = {}
    if gold is not None and asked:
        gold_of = _gold(gold, asked, names, question, found)

    for name, one in asked.items():
        try:
            ratings = reading.categorical(one.answers, one.options)
        except InputError as error:
            found.skipped[name] = str(error)
            continue
        with naming(source), splitting.about(name):
            ratings = reading.with_columns(ratings, one.answers, one.options)
        with splitting.about(name):
            evidence = covariates, _of(predictions, name), one.options
            ratings = outside.with_evidence(ratings, *evidence, shared=is_shared)
        with naming(gold), splitting.about(name):
            ratings, unrated = with_gold_from(
                ratings, *gold_of.get(name, (None, options))
            )
        found.ratings[name] = reading.with_notes(ratings, one.answers, unrated)
    found.ratings = _alike(_with_positive(found.ratings, positive))
    for note in shared_notes(found.ratings):
        log.info("%s", note)
    return found


def _questions(
    source: Any,
    question: Any,
    classes: Any,
    predicted: dict,
    options: Options,
    found: Questions,
) -> Iterator[tuple[Hashable, _Question]]:
    """Yield the answers to each question; one that has none is skipped."""
    by_item = isinstance(question, Mapping) or outside.is_table(question)
    parts, found.notes = splitting.split(source, None if by_item else question, options)
    for path, schema, own in parts:
        cells, name = schema.table.grid(schema.answers).values, splitting.name_of(path)
        has_tags = bool(own.multilabel) and len(parts) == 1
        has_tags = has_tags or tags.are_in(cells, own.multilabel)
        if not (path or has_tags or by_item):
            raise InputError(_ONE_QUESTION + labels.other_commands(cells))
        own = replace(
            own,
            multilabel=has_tags and (own.multilabel or True),
            classes=_of(classes, name),
            predicted=_of(predicted, name, ()),
        )
        with splitting.about(name):
            answers = find_answers(schema, own)
        try:
            answers = sift(answers, own)
        except InputError as error:
            if len(parts) == 1:
                raise
            found.skipped[name] = str(error)
            continue
        inner = splitting.by_item(answers, question, own) if by_item else {(): answers}
        for rest, part in inner.items():
            name = splitting.name_of(path + rest)
            one = _Question(part, replace(own, classes=_of(classes, name)), name)
            if has_tags:
                prefix = (name,) if len(parts) > 1 or by_item else ()
                yield from _tags(one, prefix, found)
                continue
            if one.options.classes is not None:
                labels.check_declared(as_list(one.options.classes))
            yield name, one


def _tags(
    whole: _Question, prefix: tuple, found: Questions
) -> Iterator[tuple[Hashable, _Question]]:
    """Yield each tag as a question of its own."""
    declared = as_list(whole.options.classes)
    tagged = tags.Tagged.of(whole.answers, whole.options, declared)
    if not len(tagged.tag):
        raise InputError("no answer has a tag")
    names, advice = declared or tagged.names.tolist(), "list some with --classes"
    splitting.refuse_too_many(len(names) + len(found.tags), advice)
    if (size := len(names) * len(tagged.answers.row)) > MOST_VOTES:
        limit = f"over the limit of {MOST_VOTES:,}"
        raise InputError(f"the tags make {size:,} ratings, {limit}: {advice}")
    for tag in names:
        name, answers = splitting.name_of((*prefix, tag)), tagged.about(tag)
        found.tags.append(name)
        if (uses := int(answers.rating.codes.sum())) < 2:
            found.skipped[name] = f"it was {'used only once' if uses else 'never used'}"
            continue
        options = replace(whole.options, tag=tag, classes=tags.CLASSES)
        yield name, _Question(answers, options, whole.source)


def _gold(
    gold: Any, asked: dict, names: list, column: Any, found: Questions
) -> dict[Hashable, tuple]:
    """Return each question's table of gold, and the options with which to read it."""
    options = next(iter(asked.values())).options
    items = {one.source: one.answers.item.values for one in asked.values()}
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
    called = {}
    for name, one in ratings.items():
        with splitting.about(name):
            called[name] = reading.read(one, positive=_of(positive, name))
    return called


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


def _of(option: Any, name: Hashable, otherwise: Any = None) -> Any:
    """Return an option that may be the same for all questions, or a mapping by them."""
    if not isinstance(option, Mapping):
        return option
    return {str(key): value for key, value in option.items()}.get(str(name), otherwise)


def shared_notes(read: Mapping[Hashable, Ratings]) -> list[str]:
    """Give each note once, with the questions that it is about."""
    about = defaultdict(list)
    for name, ratings in read.items():
        for note in ratings.notes:
            about[note].append(name)
    each = "For each question: " * (len(read) > 1)
    lines = [
        f"{listed(names, 3)}: {note}" if len(names) < len(read) else f"{each}{note}"
        for note, names in about.items()
    ]
    if len(lines) > MOST_NOTES:
        more = counted(len(lines) - MOST_NOTES, "more note")
        lines[MOST_NOTES:] = [f"The questions' own fits have {more}."]
    return lines
