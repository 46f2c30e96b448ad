"""`read` and `read_numeric`: from whatever the user has to ratings."""

import logging
import os
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from consensus.errors import InputError
from consensus.ratings import UNKNOWN, Measurements, Ratings
from consensus.readers import labels, outside, tags
from consensus.readers.columns import Column
from consensus.readers.facts import with_gold, with_gold_from, with_groups, with_text
from consensus.readers.inference import find_ratings
from consensus.readers.labels import categorise
from consensus.readers.options import Options, as_list
from consensus.readers.parsing import Answers
from consensus.readers.questions import OR_ALL
from consensus.readers.sources import naming
from consensus.readers.spelling import number
from consensus.wording import listed, quoted

log = logging.getLogger(__name__)


def read(
    source: str | os.PathLike | pd.DataFrame | ArrayLike | Ratings,
    *,
    gold: str | os.PathLike | pd.DataFrame | pd.Series | Mapping | None = None,
    item: Hashable = None,
    rater: Hashable = None,
    rating: Hashable = None,
    raters: Iterable | Mapping | None = None,
    gold_column: Hashable = None,
    group: Hashable = None,
    text: Hashable = None,
    covariates: Any = None,
    predictions: str | os.PathLike | pd.DataFrame | None = None,
    classes: Iterable | None = None,
    positive: Hashable = None,
    missing: Any = None,
    layout: str | None = None,
    question: str | None = None,
    multilabel: str | bool | None = None,
    tag: Hashable = None,
    empty: str | None = None,
    sheet: str | Iterable[str] | None = None,
    repeats: str | None = None,
    keep_rejected: bool = False,
    ground_truth: str | None = None,
) -> Ratings:
    """Read ratings from a file, DataFrame or array.

    With the usual column names no option is needed. What was read and left out is
    logged, and kept in `Ratings.notes`.

    Parameters
    ----------
    source : path, list of paths, DataFrame, 2-D array or Ratings
        A table, JSON, or a platform's export; or a file for each rater, listed or in a
        folder. An array is items by raters, with NaN or None for no rating.
        `Ratings` take no options but `gold`, `covariates`, `predictions`, `classes`
        and `positive`.
    gold : path, DataFrame, Series or mapping, optional
        Items whose class is known: columns ``item`` and ``truth``, or classes by item.
    item, rater, rating : column names, optional
        The columns of a long table. `item` or `rater` alone names a wide one's rows.
    raters : list or mapping, optional
        A wide table's columns of answers. ``"reader_*"`` matches several. A mapping
        from columns to raters, or ``"a_retest=a"``, makes two columns one rater.
    gold_column, group : column names, optional
        The columns that hold an item's known class, and its group.
    text : column name, optional
        The column that holds an item's text or link, for `Ratings.text`.
    covariates : DataFrame, path or list of column names, optional
        Numeric or categorical facts about items, which may tell their class.
    predictions : DataFrame or path, optional
        A classifier's probabilities, items by classes. Its items need no ratings.
    classes : list, optional
        The true classes, in order. Other answers are kept as further categories.
        By default the classes are the answers given, in natural order.
    positive : optional
        Of two classes, the one that sensitivity is about. Names such as 0 and 1, or
        "no" and "yes", need none.
    missing : list, optional
        Answers that mean no rating, besides an empty cell and NA beside numbers.
    layout : str, optional
        "long", "wide", "transposed", "votes", "counts", "crosstab", "mace", "pyanno",
        or a platform, such as "mturk".
    question, sheet : str, optional
        Which to read, where the file holds several. Several sheets are one rater each.
    multilabel, tag : str, optional
        What parts the tags of an answer (True for lists), and which tag to read, as
        "yes" or "no". `consensus.fit_each` fits every question or tag.
    empty : {"none", "missing"}, optional
        Whether an empty answer among tags means that none applies, or no rating.
    repeats : {"all", "first", "last"}, optional
        Which of a rater's ratings of one item to keep: all, but Zooniverse's first.
    keep_rejected : bool
        Whether to read work that a reviewer rejected.
    ground_truth : {"gold", "rating"}, optional
        How to read the answers that an export marks as ground truth.

    Returns
    -------
    Ratings

    Raises
    ------
    InputError
        If the source is faulty or ambiguous. The message says where, and which
        option settles it.

    Examples
    --------
    >>> read([["cat", "cat", "dog"], ["dog", None, "dog"]])
    5 ratings of 2 items by 3 raters, in 2 classes
    """
    options = Options(**{k: v for k, v in locals().items() if hasattr(Options, k)})
    ratings = read_with(options, source, gold, covariates, predictions)
    return ratings if positive is None else _with_positive(ratings, positive)


def read_with(
    options: Options,
    source: Any,
    gold: Any = None,
    covariates: Any = None,
    predictions: Any = None,
) -> Ratings:
    """Do as `read`, with any of the options that users do not give."""
    if options.classes is not None:
        labels.check_declared(as_list(options.classes))
    if options.tag is not None:
        options.multilabel = options.multilabel or True
    elif options.multilabel:
        raise InputError(f"choose a tag with --tag{OR_ALL}")
    covariates = outside.apart(covariates, options)

    def with_outside(ratings: Ratings) -> Ratings:
        return outside.with_evidence(ratings, covariates, predictions, options)

    if isinstance(source, Ratings):
        _refuse_reading_options(options)
        return amended(source, gold, options, with_outside)
    options.predicted = outside.predicted(predictions, options)
    return _read(source, gold, options, with_outside)


def read_numeric(source: Any, *, gold: Any = None, **options: Any) -> Measurements:
    """Read ratings that are numbers on a continuous scale.

    Parameters
    ----------
    source, gold, **options
        As for `consensus.read`, without `classes`, `positive`, `covariates` and
        `predictions`.

    Returns
    -------
    Measurements
        Without any item or rater that has no ratings.
    """
    for name in options.keys() & {"classes", "positive", "covariates", "predictions"}:
        if options.pop(name) is not None:
            raise InputError(f"--{name} does not apply to continuous ratings")
    return _read(source, gold, Options(**options, numeric=True))


def _read(
    source: Any, gold: Any, options: Options, with_outside: Callable = lambda r: r
) -> Any:
    with naming(source):
        answers = find_ratings(source, options)
        if options.tag is not None:
            answers = tags.one(answers, options)
            options = replace(options, classes=options.classes or tags.CLASSES)
        ratings: Any = (_numeric if options.numeric else categorical)(answers, options)
        ratings = with_columns(ratings, answers, options)
    ratings, unrated = with_gold_from(with_outside(ratings), gold, options)
    ratings = with_notes(ratings, answers, unrated)
    log.info("%s", " ".join(ratings.notes))
    return ratings


def with_columns(ratings: Any, answers: Answers, options: Options) -> Any:
    """Add what the table's other columns say of the items."""
    schema, of_row = answers.schema, answers.item_of_row.codes
    if schema.group is not None:
        ratings = with_groups(ratings, (schema.table, schema.group, of_row))
    if schema.text is not None:
        ratings = with_text(ratings, (schema.table, schema.text, of_row))
    if schema.gold is not None:
        marked = schema.unusable.get("taken as gold", np.zeros(len(of_row), bool))
        facts = schema.table, schema.gold, of_row
        ratings = with_gold(ratings, facts, options, marked)
    if options.covariate_columns:
        names = options.covariate_columns
        columns = [schema.table.find(name, "--covariates") for name in names]
        ratings = outside.with_covariates(ratings, schema.table, columns, of_row)
    return ratings


def with_notes(ratings: Any, answers: Answers, unrated: list[str]) -> Any:
    """Put first in the notes what was read, and what was left out."""
    classes = f" ({listed(ratings.classes)})" if isinstance(ratings, Ratings) else ""
    summary = f"Read {ratings!r}{classes} from {answers.schema}"
    left_out = ", ".join([*answers.left_out, *unrated])
    summary += f"; left out {left_out}." if left_out else "."
    return replace(ratings, notes=(summary, *answers.notes, *ratings.notes))


def categorical(answers: Answers, options: Options) -> Ratings:
    """Turn the answers that were sifted into classes."""
    table, declared = answers.schema.table, as_list(options.classes)
    labels.refuse_too_many(answers, len(answers.rating.values), labels.MOST_SPELLINGS)
    rating, classes, notes = categorise(answers.rating, declared, table.from_file)
    labels.check_categories(answers, rating, classes, declared)
    if not (table.from_file or table.headed or declared) and -1 in classes:
        notes.append("If -1 means no rating, pass missing=[-1].")
    if not declared and labels.are_measurements(classes.tolist()):
        notes.append(f"Read each number as a class; {labels.IF_NUMBERS}.")
    named = {"classes": classes, "categories": rating.values, "notes": notes}
    design: dict[str, Any] = _design(answers) | {"ordered": bool(declared)}
    design["tags"] = answers.tags
    return Ratings.from_codes(rating=rating.codes, **named, **design)


def _numeric(answers: Answers, options: Options) -> Measurements:
    if answers.counts is not None:
        advice = "if the rows are items, give --layout wide and --raters"
        raise InputError(f"pattern counts cannot hold continuous ratings: {advice}")
    values, codes = answers.rating.values, answers.rating.codes
    spelled = values.dtype.kind not in "iuf"
    numbers = np.array([*map(number, values)] if spelled else values, float)[codes]
    for wrong in codes[~np.isfinite(numbers)]:
        raise InputError(
            f"{answers.example(wrong)}, which is not a plain number: "
            "correct it, or give it to --missing"
        )
    unknown = np.full(len(answers.item.values), np.nan)
    return Measurements.from_codes(rating=numbers, gold=unknown, **_design(answers))


def _design(answers: Answers) -> dict[str, Any]:
    item, rater, counts = answers.item, answers.rater, None
    if answers.counts is not None:
        counts = np.zeros(len(item.values), int)
        counts[item.codes] = answers.counts[answers.row]
    codes = {"item": item.codes, "rater": rater.codes, "counts": counts}
    names = {"items": item.values, "raters": rater.values}
    # An index with a name, or that does not count up from the top, holds ids.
    counting = (pd.RangeIndex(len(item.values)) + first for first in (0, 1))
    is_numbered = item.positional and any(map(item.values.equals, counting))
    names["numbered_items"] = is_numbered and not answers.schema.table.frame.index.name
    return codes | names | {"numbered_raters": rater.positional}


def _with_positive(ratings: Ratings, name: Hashable) -> Ratings:
    """Take the name in any spelling that a rating could have."""
    place = labels.Names(ratings.classes).find(name)
    return ratings.with_positive(name if place is None else ratings.classes[place])


def _refuse_reading_options(options: Options) -> None:
    # Keeping all the repeats of ratings that are already read changes nothing.
    repeats = "all" if options.repeats == "all" else None
    defaults = vars(Options(classes=options.classes, repeats=repeats))
    del defaults["known_tags"]
    for name in (name for name in defaults if vars(options)[name] != defaults[name]):
        raise InputError(f"{name}= says how to read a table, but these are Ratings")


def amended(
    ratings: Ratings, gold: Any, options: Options, with_outside: Callable = lambda r: r
) -> Ratings:
    """Give ratings that were already read new classes, or more facts about items."""
    notes: list[str] = []
    if options.classes is not None:
        ratings, notes = _with_classes(ratings, as_list(options.classes))
    ratings, unrated = with_gold_from(with_outside(ratings), gold, options)
    notes += [f"Left out {remark}." for remark in unrated]
    if not notes:
        return ratings
    log.info("%s", " ".join(notes))
    return replace(ratings, notes=(*ratings.notes, *notes))


def _with_classes(ratings: Ratings, declared: list) -> tuple[Ratings, list[str]]:
    answers = Column(ratings.rating, ratings.categories)
    rating, classes, notes = categorise(answers, declared, from_file=False)
    labels.check_size(len(ratings.raters), len(classes), len(rating.values))
    codes = labels.Names(classes).codes(ratings.classes)
    gold = Column(ratings.gold, ratings.classes).recoded(codes, classes).codes
    for lost in ratings.gold[(gold == UNKNOWN) & ratings.is_gold]:
        raise InputError(
            f"the gold {quoted(ratings.classes[lost])} is not one of the classes "
            f"({listed(classes)}): add it to --classes"
        )
    classes, categories = classes.rename("class"), rating.values.rename("rating")
    changed = replace(ratings, classes=classes, categories=categories, positive=UNKNOWN)
    changed = replace(changed, rating=rating.codes, gold=gold, ordered=True)
    if ratings.predictions is not None:
        if sorted(codes) != list(range(len(classes))):
            raise InputError(f"the predictions are of {listed(ratings.classes)}")
        changed = replace(changed, predictions=ratings.predictions[:, codes.argsort()])
    if ratings.positive != UNKNOWN and len(classes) == 2:
        changed = _with_positive(changed, ratings.positive_class)
    return changed, notes
