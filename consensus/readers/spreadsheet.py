"""CSV files that are safe to open in a spreadsheet.

A cell that would run as a formula is written after an apostrophe. So is a cell that
already looks guarded, which lets `restore` undo `neutralise` for every string.
"""

import io
import os
import sys
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from consensus.wording import printable

_FORMULA = r"^'*(\s*[-+=@]|[\t\r])"
_HARMLESS = r"^'*[-+]((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?$"
_CELLS_AT_ONCE = 1_000_000


def neutralise(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before each string that a spreadsheet would run."""
    guarded = pc.binary_replace_slice(cells, 0, 0, "'")
    return pc.if_else(_needs_guard(cells), guarded, cells)


def restore(cells: pa.Array) -> pa.Array:
    """Remove the apostrophes that `neutralise` added."""
    marked = pc.starts_with(cells, "'")
    if not pc.any(marked).as_py():
        return cells
    guarded = pc.and_(marked, _needs_guard(cells))
    return pc.if_else(guarded, pc.utf8_slice_codeunits(cells, 1), cells)


def write_csv(
    frame: pd.DataFrame,
    path_or_stream: str | os.PathLike | TextIO,
    index: bool = True,
    *,
    header: bool = True,
) -> None:
    """Write a table as CSV, with formulas neutralised and floats in full.

    Parameters
    ----------
    frame : DataFrame
        The table. Missing values become empty cells.
    path_or_stream : path or text stream
        Where to write. A file is written in UTF-8.
    index : bool
        Whether the levels of the index come first, as columns.
    header : bool
        Whether to begin with the names of the columns.
    """
    if isinstance(path_or_stream, str | os.PathLike):
        with Path(path_or_stream).open("w", encoding="utf-8", newline="") as stream:
            write_csv(frame, stream, index, header=header)
        return
    levels = range(frame.index.nlevels if index else 0)
    columns = [frame.index.get_level_values(level) for level in levels]
    columns += [pd.Index(column) for _, column in frame.items()]
    if header:
        names = pd.Index([column.name for column in columns], dtype=object)
        path_or_stream.write(",".join(_cells(names).to_pylist()) + "\n")
    step = _CELLS_AT_ONCE // len(columns) + 1
    for start in range(0, len(frame), step):
        cells = [_cells(column[start : start + step]) for column in columns]
        lines = pc.binary_join_element_wise(*cells, ",")
        path_or_stream.write("\n".join(lines.to_pylist()) + "\n")


def print_csv(frame: pd.DataFrame, *, header: bool = True) -> None:
    """Write a table's columns to the standard output, which may be a terminal."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # As our files are, in any locale.
    if sys.stdout.isatty():
        frame = frame.map(lambda cell: printable(str(cell)), na_action="ignore")
    write_csv(frame, sys.stdout, index=False, header=header)


def _needs_guard(cells: pa.Array) -> pa.Array:
    return pc.and_not(
        pc.match_substring_regex(cells, _FORMULA),
        pc.match_substring_regex(cells, _HARMLESS),
    )


def _cells(values: pd.Index) -> pa.Array:
    """Return the values as they stand in the file, quoted where they must be."""
    if values.dtype.kind in "iuf":
        return pa.array(values, from_pandas=True).cast(pa.string()).fill_null("")
    text = pa.array(values.astype(str).where(values.notna(), "")).cast(pa.string())
    text = neutralise(text)
    escaped = pc.replace_substring(text, '"', '""')
    quoted = pc.binary_join_element_wise('"', escaped, '"', "")
    # Semicolons and tabs too: in many locales a spreadsheet splits cells at them.
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), quoted, text)
