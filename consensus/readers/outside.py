"""Evidence about items from outside the ratings: covariates, and a classifier's."""

import os
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.ratings import UNKNOWN, Ratings, positions
from consensus.readers import files, header, labels
from consensus.readers.columns import MISSING, Column, as_text, identifiers
from consensus.readers.facts import cells_by_item
from consensus.readers.options import Options, as_list
from consensus.readers.sources import naming
from consensus.readers.spelling import NOT_AVAILABLE, folded, number
from consensus.readers.table import Table
from consensus.readers.vocabulary import ITEM
from consensus.wording import listed, quoted

MOST_LEVELS = 200
ROUNDING = 0.05  # by which a row of probabilities may miss 1
_OWN_ITEMS = (
    "Each question took the predictions of its own items. To label items that nobody "
    "rated, give each question its own predictions, or fit it by itself."
)


def is_table(source: Any) -> bool:
    """Tell a table of its own from the names of some of the ratings' columns."""
    if isinstance(source, str):  # Path.is_file raises if there are many names.
        return os.path.isfile(os.path.expanduser(source))  # noqa: PTH111, PTH113
    return isinstance(source, pd.DataFrame | pd.Series | os.PathLike)


def apart(covariates: Any, options: Options) -> Any:
    """Return covariates that are a table; if they name columns, tell the options."""
    if covariates is None or is_table(covariates):
        return covariates
    options.covariate_columns = as_list(covariates)
    return None


def predicted(predictions: Any, options: Options) -> Collection:
    """Name the items of any predictions, whose rows are read even with no ratings."""
    if predictions is None:
        return ()
    with naming(predictions):
        return by_item(predictions, options, "predictions")[1].values


def with_evidence(
    ratings: Ratings,
    covariates: Any,
    predictions: Any,
    options: Options,
    *,
    shared: bool = False,
) -> Ratings:
    """Add any tables of covariates and of predictions; see `with_predictions`."""
    if predictions is not None:
        with naming(predictions):
            ratings = with_predictions(ratings, predictions, options, shared=shared)
    if covariates is not None:
        with naming(covariates):
            ratings = with_covariates_from(ratings, covariates, options)
    return ratings


def with_covariates(
    ratings: Ratings, table: Table, columns: list[int], item: np.ndarray
) -> Ratings:
    """Add columns of numbers, or else of levels. `item` is each row's, or `MISSING`."""
    covariates = {}
    for column in columns:
        cells = cells_by_item(ratings.items, (table, column, item), "value")
        blank = [folded(value) in NOT_AVAILABLE for value in cells.values]
        numbers = np.array([*map(_number, cells.values)], float)
        is_numeric = (np.isfinite(numbers) | blank).all()
        has_levels = isinstance(table.cells(column).dtype, pd.CategoricalDtype)
        if is_numeric and not has_levels:
            for name in ratings.items[np.isnan(numbers[cells.codes])]:
                raise InputError(f"item {quoted(name)} has no {table.title(column)}")
            covariates[table.names[column]] = numbers[cells.codes]
        elif not has_levels and labels.are_measurements(cells.values.tolist()):
            raise InputError(
                f"column {table.title(column)} holds numbers, but also words such as "
                f"{listed(cells.values[np.isnan(numbers)], 3)}: correct those or, if "
                "the numbers are names of levels, put a letter before each"
            )
        elif len(cells.values) > MOST_LEVELS:
            raise InputError(
                f"column {table.title(column)} has {len(cells.values):,} levels, "
                f"over the limit of {MOST_LEVELS}: merge some, or leave it out"
            )
        else:
            names = [*map(as_text, cells.values)]
            covariates[table.names[column]] = pd.Categorical.from_codes(
                cells.codes, names
            )
    return replace(ratings, covariates=pd.DataFrame(covariates))


def with_covariates_from(ratings: Ratings, source: Any, options: Options) -> Ratings:
    """Add every column of a table by item."""
    table, names, columns = by_item(source, options, "covariates")
    item = np.append(_found(names.values, ratings, "covariates"), MISSING)[names.codes]
    return with_covariates(ratings, table, columns, item)


def with_predictions(
    ratings: Ratings, source: Any, options: Options, *, shared: bool
) -> Ratings:
    """Add a classifier's probabilities, and any items that only it has seen.

    A table that is `shared` by several questions adds none: they may be another's.
    """
    table, names, columns = by_item(source, options, "predictions")
    classes = labels.Names(ratings.classes)
    heads = [table.names[column] for column in columns]
    found = classes.codes(heads)
    if sorted(found) != list(range(len(ratings.classes))):
        found = classes.codes(head.partition("_")[2] for head in heads)  # as in p_cat
    if sorted(found) != list(range(len(ratings.classes))):
        raise InputError(
            f"the predictions need a column for each class ({listed(ratings.classes)}) "
            f"and no others, but have {listed(heads)}: rename them, or give --classes"
        )
    values = np.column_stack([_numbers(table, columns[k]) for k in np.argsort(found)])
    given = (names.codes != MISSING) & ~np.isnan(values).all(1)
    is_sound = (values >= 0).all(1) & (abs(values.sum(1) - 1) <= ROUNDING)
    for row in np.flatnonzero(given & ~is_sound):
        raise InputError(f"{table.place(row)} is not probabilities that sum to 1")
    named = names.values[names.codes[given]]
    for name in named[named.duplicated()]:
        raise InputError(f"item {quoted(name)} has more than one prediction")
    unrated = named[_found(named, ratings, "predictions") == UNKNOWN]
    if not shared:
        ratings = _with_unrated(ratings, unrated)
    elif len(unrated):
        ratings = replace(ratings, notes=(*ratings.notes, _OWN_ITEMS))
    predictions = np.full((len(ratings.items), len(columns)), np.nan)
    item = positions(named, ratings.items)
    predictions[item[item != UNKNOWN]] = values[given][item != UNKNOWN]
    return replace(ratings, predictions=predictions)


def _with_unrated(ratings: Ratings, names: pd.Index) -> Ratings:
    if not len(names):
        return ratings
    if len(ratings.groups) or ratings.covariates is not None:
        raise InputError(
            f"{listed(names, 3)} have predictions but no ratings, and so no group or "
            "covariates: give them rows with empty ratings, or leave them out"
        )
    more, text = len(names), ratings.text
    return replace(
        ratings,
        items=ratings.items.append(names).rename("item"),
        gold=np.pad(ratings.gold, (0, more), constant_values=UNKNOWN),
        group=np.pad(ratings.group, (0, more)),
        counts=np.pad(ratings.counts, (0, more), constant_values=1),
        text=None if text is None else text.append(pd.Index([""] * more, name="text")),
    )


def by_item(
    source: Any, options: Options, noun: str
) -> tuple[Table, Column, list[int]]:
    """Open a table; return it, each row's item, and its other columns."""
    if isinstance(source, pd.DataFrame | pd.Series):
        table = Table(pd.DataFrame(source), from_file=False)
    elif isinstance(source, str | os.PathLike):
        table = files.load_one(Path(source))
        table = table if table.headed else header.first_row_header(table)
    else:
        raise InputError(f"{noun} must be a DataFrame by item, or a file")
    found = table.matching(options.item) or table.candidates(ITEM, ())
    if table.from_file or (found and table.frame.index.name is None):
        item = (found or [0])[0]
        names = table.encoded(item).typed(table.from_file)
        return table, names, table.free([item])
    return table, identifiers(table.frame.index, from_file=False), table.free(())


def _found(names: pd.Index, ratings: Ratings, noun: str) -> np.ndarray:
    if ((found := positions(names, ratings.items)) == UNKNOWN).all():
        raise InputError(
            f"no item of the {noun} ({listed(names, 3)}) is among the items rated "
            f"({listed(ratings.items, 3)}): the ids must be written alike"
        )
    return found


def _numbers(table: Table, column: int) -> np.ndarray:
    if table.cells(column).dtype.kind in "iuf":
        return table.cells(column).to_numpy(float, na_value=np.nan)
    cells = table.encoded(column)
    return np.array([*map(_number, cells.values), None], float)[cells.codes]


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, bool | np.bool_) else number(value)
