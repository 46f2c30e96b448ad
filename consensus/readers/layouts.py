"""Open a source, tell its layout, and hand it to the module that knows that layout."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers import counts, files, label_studio, long, mturk, wide
from consensus.readers.answers import Answers
from consensus.readers.header import with_header
from consensus.readers.options import Options
from consensus.readers.table import Table
from consensus.readers.vocabulary import NAMES, plain


@contextmanager
def naming(source: Any) -> Iterator[None]:
    """Begin any complaint about a file with its name."""
    try:
        yield
    except InputError as error:
        if isinstance(source, str | os.PathLike):
            raise InputError(f"{os.fspath(source)}: {error}") from None
        raise


def extract(source: Any, options: Options, numeric: bool = False) -> Answers:
    """Find the answers in a file, DataFrame or array."""
    if isinstance(source, str | os.PathLike):
        content = files.load(Path(source), options.sheet, options.layout == "pyanno")
        if isinstance(content, list):
            if label_studio.recognises_tasks(content, options):
                return label_studio.extract_tasks(content, options)
            content = files.tabulate(content)
        table = content if content.headed else with_header(content, options)
    else:
        options.refuse("a table in memory", "sheet")
        table = _in_memory(source, options)
    if table.frame.empty:
        raise InputError("the table is empty: it holds no ratings")
    match options.layout or _layout(table, options):
        case "long":
            return long.extract(table, options)
        case "long counts":
            return counts.extract_long(table, options)
        case "counts":
            return counts.extract(table, options, numeric)
        case "label-studio":
            return label_studio.extract(table, options)
        case "mturk":
            return mturk.extract(table, options)
        case _:
            return wide.extract(table, options, numeric)


def _layout(table: Table, options: Options) -> str:
    if options.raters is None:
        if mturk.recognises(table):
            return "mturk"
        if label_studio.recognises(table):
            return "label-studio"
        if table.names == ["item", "rater", "rating", "count"]:
            return "long counts"
        if (options.rater, options.rating) != (None, None):
            return "long"
        if long.recognises(table, options):
            return "long"
    return "counts" if counts.count_columns(table, options) else "wide"


def _in_memory(source: Any, options: Options) -> Table:
    if isinstance(source, pd.DataFrame):
        # An index such as (item, rater) holds columns in all but name.
        levels = [
            name
            for name in source.index.names
            if name is not None
            and name not in source.columns
            and (plain(str(name)) in NAMES or str(name) in options.columns)
        ]
        frame = source.reset_index(levels) if levels else source
        headed = not isinstance(frame.columns, pd.RangeIndex)
        return Table(frame, from_file=False, headed=headed)
    if isinstance(source, list | tuple) and source and isinstance(source[0], Mapping):
        return Table(pd.DataFrame(source), from_file=False)
    cells = source if isinstance(source, np.ndarray) else np.array(source, dtype=object)
    if cells.ndim != 2:
        raise InputError(
            "ratings must be a path, a DataFrame, or a 2-D array of items by raters "
            f"with rows of one length; this {type(source).__name__} is not"
        )
    return Table(pd.DataFrame(cells), from_file=False, headed=False)
