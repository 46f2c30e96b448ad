"""Old ratings and new ones as one set, in which no record counts twice."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import UNKNOWN, Ratings, positions
from consensus.readers import labels
from consensus.readers.columns import Column, as_text
from consensus.readers.options import Options
from consensus.readers.reading import amended, read, read_with
from consensus.readers.spelling import folded, number
from consensus.wording import counted, listed, quoted

log = logging.getLogger(__name__)

NEARLY_ALIKE = 0.05  # the share of differing cells below which two tables may be one
_EVIDENCE = {"covariates", "predictions"}


def extended(
    old: Ratings,
    source: Any,
    *,
    gold: Any = None,
    classes: Any = None,
    positive: Any = None,
    repeats: str | None = None,
    **reading: Any,
) -> Ratings:
    """Add the ratings of a source, and any gold. The options are those of `read`."""
    evidence = reading.keys() & _EVIDENCE
    if source is None and (evidence or gold is None):
        raise InputError("An update needs new ratings, or else gold items alone.")
    options = Options(
        repeats=repeats, **{n: reading[n] for n in reading.keys() - evidence}
    )
    _refuse_another_tag(old, options.tag)
    old = read(old, classes=classes)
    if source is not None:
        if repeats and not old.anonymous:
            reading["repeats"] = repeats
        old = _joined(old, read_alike(old, source, reading), repeats)
    return read(amended(old, gold, options), positive=positive)


def read_alike(old: Ratings, source: Any, reading: dict[str, Any]) -> Ratings:
    """Read more ratings, with any class or answer that `old` has spelled as there."""
    names = dict.fromkeys([*old.classes, *old.categories])
    own = source.predictions if isinstance(source, Ratings) else None
    if own is not None or reading.get("predictions") is not None:
        names = dict.fromkeys(old.classes)  # they need a column for each name
    facts = {n: reading[n] for n in reading.keys() & {"gold", *_EVIDENCE}}
    rest = {n: reading[n] for n in reading.keys() - {*facts, "positive"}}
    options = Options(classes=list(names), known_tags=old.tags, **rest)
    new = read_with(options, source, **facts)
    _refuse_another_tag(old, *new.tags[:1])
    places = map(labels.Names(old.categories).find, new.categories)
    spelled = [
        name if place is None else old.categories[place]
        for name, place in zip(new.categories, places, strict=True)
    ]
    return replace(new, categories=pd.Index(spelled, name="rating"))


def _refuse_another_tag(old: Ratings, tag: Any = None) -> None:
    if old.tags and tag is not None and folded(tag) != folded(old.tags[0]):
        raise InputError(
            f"The fit is of the tag {quoted(old.tags[0])}, not {quoted(tag)}."
        )


def left_behind(old: Ratings, new: Ratings) -> pd.Index:
    """Name the new items of which some earlier rating is not among the new ratings."""
    items, place = _union(old.items, new.items)
    if new.numbered_items or place.min() >= len(old.items):
        return new.items[:0]
    old, new = _aligned(old.only(np.isin(old.item, place)), new, items, place)
    return old.items[np.unique(old.item[~_among(old, new)])]


def _joined(old: Ratings, new: Ratings, repeats: str | None) -> Ratings:
    if old.is_counted or new.is_counted:
        raise InputError(
            "Pattern counts name no items, so old and new cannot be told apart. "
            "Add the counts up, and fit that table."
        )
    if old.anonymous != new.anonymous:  # or a crowd would pass for one person's repeats
        raise InputError(
            "Anonymous votes cannot be fitted with those of named raters. Name the "
            "raters of both, or read both with --rater anonymous."
        )
    notes = [*new.notes]
    if new.numbered_items:
        if (first := _first_number(old, new)) is None:
            numbers = pd.to_numeric(pd.Series(old.items), errors="coerce")
            first = int(numbers.fillna(0).max()) + 1
            notes.append(f"The rows have no names, so are new items, from {first} on.")
        new = _numbered_from(first, new)
    items, place = _union(old.items, new.items)
    facts = _facts(old, new, items, place)
    earlier, later = _aligned(old, new, items, place)
    earlier, added = _without_doubles(earlier, later, repeats)
    both = replace(earlier.with_more(added.item, added.rater, added.rating), **facts)

    notes.append(
        f"Added {counted(added.n_ratings, 'rating')}, "
        f"{counted(len(both.items) - len(old.items), 'item')} and "
        f"{counted(len(both.raters) - len(old.raters), 'rater')}."
    )
    if again := later.n_ratings - added.n_ratings:
        notes.append(f"Left out {counted(again, 'rating')} that the fit already had.")
    if not old.anonymous and (second := _shares_a_place(added, earlier).sum()):
        notes.append(
            f"In {counted(second, 'rating')}, a rater answers an item again. Both "
            "answers count; if the new one is a correction, give --repeats last."
        )
    if len(unseen := both.categories[len(old.categories) :]):
        if not old.ordered and old.categories.equals(old.classes):
            both = _with_every_answer_a_class(both)
        kind = "a class" if unseen[0] in both.classes else "an answer, but not a class"
        notes.append(f"The fit had not seen {listed(unseen)}, which is now {kind}.")
    labels.check_size(*both.shape[1:])
    log.info("%s", " ".join(notes[len(new.notes) :]))
    tags = tuple(dict.fromkeys(old.tags + new.tags))
    return replace(both, tags=tags, notes=(*old.notes, *notes))


def _first_number(old: Ratings, new: Ratings) -> int | None:
    """If unnamed rows are the old table with more in it, say where they count from."""
    if len(new.items) < len(old.items):
        return None
    is_doubtful = False
    for first in (0, 1):  # as arrays count, and as files do
        again = _numbered_from(first, new)
        earlier, later = _aligned(old, again, *_union(old.items, again.items))
        if not (lacking := ~_among(earlier, later)).any():
            return first
        if np.isin(earlier.item, later.item).any():
            shared = _shares_a_place(earlier, later)
            is_doubtful |= (shared & lacking).sum() <= NEARLY_ALIKE * shared.sum()
    if is_doubtful:
        raise InputError(
            "These rows have no names, and could be new items or the old ones: they "
            "neither repeat the old table nor clearly differ from it. Name the items, "
            "or fit all the ratings afresh."
        )
    return None


def _numbered_from(first: int, ratings: Ratings) -> Ratings:
    items = pd.RangeIndex(first, first + len(ratings.items), name="item")
    return replace(ratings, items=items)


def _without_doubles(
    old: Ratings, new: Ratings, repeats: str | None
) -> tuple[Ratings, Ratings]:
    """Return what to keep of each. Both are coded alike."""
    if repeats == "first":
        return old, new.only(~_shares_a_place(new, old))
    if repeats == "last":
        old = old.only(~_shares_a_place(old, new) | _among(old, new))
    elif old.anonymous:  # so an equal record may be another person's
        if repeats == "all":
            return old, new
        for one, other in [(old, new), (new, old)]:
            for item in one.item[_shares_a_place(one, other) & ~_among(one, other)]:
                raise InputError(
                    f"Item {quoted(old.items[item])} has votes already, and no names "
                    "show whether these are further ones. Give --repeats all to add "
                    "them, or --repeats last if they are the new totals."
                )
    return old, new.only(~_among(new, old))


def _aligned(
    old: Ratings, new: Ratings, items: pd.Index, place: np.ndarray
) -> tuple[Ratings, Ratings]:
    """Code both alike, given the `_union` of their items. Facts do not follow."""
    named = new.raters
    if old.numbered_raters and new.numbered_raters:  # files count from 1, arrays from 0
        named = pd.RangeIndex(len(named)) + old.raters[0]
    raters, seat = _union(old.raters, named)
    given, rating = np.unique(new.rating, return_inverse=True)
    categories, code = _union(old.categories, new.categories[given])
    counts = np.ones(len(items), np.int64)
    old = replace(old, items=items, raters=raters, categories=categories, counts=counts)
    codes = place[new.item], seat[new.rater], code[rating]
    return old, old.only(np.arange(0)).with_more(*codes)


def _union(old: pd.Index, new: pd.Index) -> tuple[pd.Index, np.ndarray]:
    """Return the old names and then the others, with the new ones' places there."""
    places = positions(new, old)
    if not (unseen := places == UNKNOWN).any():
        return old, places
    places[unseen] = len(old) + np.arange(unseen.sum())
    return (old.append(new[unseen]) if len(old) else new).rename(old.name), places


def _places(ratings: Ratings) -> np.ndarray:
    return ratings.item.astype(np.int64) * len(ratings.raters) + ratings.rater


def _shares_a_place(these: Ratings, others: Ratings) -> np.ndarray:
    """Mark the ratings whose rater has rated their item among the others too."""
    return pd.Index(_places(these)).isin(_places(others))


def _among(these: Ratings, others: Ratings) -> np.ndarray:
    """Mark the ratings that the others have too; each of those matches only one."""
    own, theirs = (
        pd.Series(_places(r) * len(r.categories) + r.rating) for r in (these, others)
    )
    matches = theirs.value_counts(sort=False).reindex(own, fill_value=0)
    return own.groupby(own, sort=False).cumcount().to_numpy() < matches.to_numpy()


def _facts(
    old: Ratings, new: Ratings, items: pd.Index, place: np.ndarray
) -> dict[str, Any]:
    """Return the fields that say what is known of each item, old or new."""
    groups, codes = _union(old.groups, new.groups)
    if len(new.groups):
        new = replace(new, group=codes[new.group])
    gold = np.append(positions(new.classes, old.classes), UNKNOWN)[new.gold]
    for item in new.items[new.is_gold & (gold == UNKNOWN)]:
        raise InputError(f"The gold of {quoted(item)} is not in {listed(old.classes)}.")

    _refuse_words_for_numbers(old.covariates, new.covariates)
    before, after = _known(old), _known(replace(new, gold=gold))
    tables = {}
    for fact in before | after:
        earlier = before.get(fact, pd.DataFrame())
        later = after[fact].set_axis(place) if fact in after else pd.DataFrame()
        table = later.combine_first(earlier).reindex(
            index=range(len(items)), columns=earlier.columns.union(later.columns, False)
        )
        if fact in ("gold class", "group"):
            differs = earlier.notna() & (earlier != table.reindex_like(earlier))
            for item in items[earlier.index[differs.any(axis=1)]]:
                raise InputError(f"Item {quoted(item)} had another {fact} before.")
        if fact in ("group", "covariates"):
            for item in items[table.isna().any(axis=1)]:
                raise InputError(
                    f"Item {quoted(item)} has no {fact}, though others do. Read old "
                    f"and new alike: both with --{fact}, or neither."
                )
        tables[fact] = table
    return _fields(tables) | {"groups": groups}


def _refuse_words_for_numbers(
    old: pd.DataFrame | None, new: pd.DataFrame | None
) -> None:
    """Stop at a word that would make a level of each of a covariate's old values."""
    if old is None or new is None:
        return
    for name in old.select_dtypes("number").columns.intersection(new.columns):
        if words := [value for value in new[name].unique() if number(value) is None]:
            raise InputError(
                f"{quoted(name)} was numbers, but now has {listed(words, 3)}."
            )


def _known(ratings: Ratings) -> dict[str, pd.DataFrame]:
    """Return each kind of fact that there is, by item, with gaps where it lacks."""
    text, covariates = ratings.text, ratings.covariates
    facts = {
        "gold class": np.where(ratings.is_gold, ratings.gold, np.nan),
        "group": ratings.group if len(ratings.groups) else None,
        "text": text if text is None else text.where(text != "").to_numpy(object),
        "covariates": covariates if covariates is None else covariates.astype(object),
        "predictions": ratings.predictions,
    }
    return {
        fact: pd.DataFrame(values).reset_index(drop=True)
        for fact, values in facts.items()
        if values is not None
    }


def _fields(tables: dict[str, pd.DataFrame]) -> dict[str, Any]:
    """Undo `_known`."""
    gold = tables["gold class"][0].fillna(UNKNOWN).to_numpy(np.int32)
    fields: dict[str, Any] = {"gold": gold, "group": np.zeros_like(gold)}
    if "group" in tables:
        fields["group"] = tables["group"][0].to_numpy(np.int32)
    if "text" in tables:
        fields["text"] = pd.Index(tables["text"][0].fillna(""), dtype=str, name="text")
    if "predictions" in tables:
        fields["predictions"] = tables["predictions"].to_numpy(float)
    if "covariates" in tables:
        fields["covariates"] = table = tables["covariates"].infer_objects()
        for name in table.select_dtypes(exclude="number"):
            levels = Column.of(table[name].map(as_text)).ordered()
            table[name] = pd.Categorical.from_codes(levels.codes, levels.values)
    return fields


def _with_every_answer_a_class(ratings: Ratings) -> Ratings:
    every = Column(np.arange(0), ratings.categories).ordered().values
    return replace(read(ratings, classes=list(every)), ordered=False)
