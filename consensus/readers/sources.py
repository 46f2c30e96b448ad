"""From a file, several files or sheets, a DataFrame or an array to one `Table`."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from consensus.errors import InputError
from consensus.readers import files, nested
from consensus.readers.header import with_header
from consensus.readers.options import Options
from consensus.readers.questions import FIT_EACH
from consensus.readers.table import FILE, SHEET, Table
from consensus.readers.vocabulary import NAMES, RATER, plain
from consensus.wording import listed, printable

_TABLE = re.compile(r"(?i)(?!readme).*\.([ct]sv|txt|jsonl?|parquet|gz|xls.?|ods)")


@contextmanager
def naming(source: Any) -> Iterator[None]:
    """Begin any complaint about one file or folder with its name."""
    paths = _paths(source)
    name = f"{printable(str(paths[0]))}: " if len(paths) == 1 else ""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}{error}") from None
    except RecursionError:
        raise InputError(f"{name}{nested.TOO_DEEP}") from None


def open_table(source: Any, options: Options, every_sheet: bool = False) -> Table:
    """Return the cells under their header; several files or sheets go end to end."""
    paths, passed = _paths(source), []
    if not paths:
        options.refuse("a table in memory", "sheet")
        return _in_memory(source, options)
    if len(paths) == 1 and paths[0].expanduser().is_dir():
        found = sorted(paths[0].expanduser().glob("[!.~]*"))
        paths = [path for path in found if _TABLE.fullmatch(path.name)]
        passed = [path.name for path in found if path not in paths]
        if not paths:
            raise InputError("the folder holds no tables")
    if len(paths) == 1:
        return _one_file(paths[0], options, every_sheet)
    names = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    if len(set(names)) < len(names):  # As in ann/labels.csv and bob/labels.csv.
        names = [path.resolve().parent.name for path in paths]
    if len(set(names)) < len(names):
        raise InputError(f"two of {listed(paths)} have one name: give each file once")
    tables = {}
    for name, path in zip(names, paths, strict=True):
        with naming(path):
            tables[name] = _one_file(path, options)
    return _stacked(tables, FILE, passed)


def _paths(source: Any) -> list[Path]:
    several = source if isinstance(source, list | tuple) else [source]
    is_path = all(isinstance(path, str | os.PathLike) for path in several)
    return list(map(Path, several)) if is_path else []


def _one_file(path: Path, options: Options, every_sheet: bool = False) -> Table:
    grids = files.load(path, options)
    sheets = {n: g if g.headed else with_header(g, options) for n, g in grids.items()}
    if len(sheets) == 1:
        return sheets.popitem()[1]
    if options.sheet is not None or every_sheet:
        return _stacked(sheets, SHEET, [])
    # Raters' sheets are copies of one form, which has no column for the rater.
    forms = [sheet.words for sheet in sheets.values()]
    form = max(forms, key=forms.count)
    alike = {name: sheet for name, sheet in sheets.items() if sheet.words == form}
    named = (options.rater, options.raters, options.layout) != (None, None, None)
    if len(alike) < 2 or named or set(form) & RATER.names:
        raise InputError(
            f"the sheets {listed(sheets, 20)} each hold a table: choose one with "
            "--sheet, or list those that each hold one rater's answers; if each is a "
            f"question, give --question sheet to {FIT_EACH}"
        )
    return _stacked(alike, SHEET, [name for name in sheets if name not in alike])


def _stacked(tables: dict[str, Table], part: str, passed: list[str]) -> Table:
    """Put tables end to end, matching their columns by name in any letter case."""
    spellings: dict[str, str] = {}
    frames = []
    for name, table in tables.items():
        names = pd.Index([spellings.setdefault(n.casefold(), n) for n in table.names])
        frame = table.frame.set_axis(names, axis=1).loc[:, ~names.duplicated()]
        frames.append(frame.assign(**{part: name}))
    notes = dict.fromkeys(note for table in tables.values() for note in table.notes)
    table = replace(table, frame=pd.concat(frames), notes=tuple(notes))
    return table.noting(f"Passed over {listed(passed)}.") if passed else table


def _in_memory(source: Any, options: Options) -> Table:
    if isinstance(source, pd.DataFrame):
        # An index such as (item, rater) holds columns in all but name.
        names = [n for n in source.index.names if n is not None and n not in source]
        known = NAMES | set(map(plain, options.columns))
        levels = [name for name in names if plain(str(name)) in known]
        frame = source.reset_index(levels) if levels else source
        headed = not isinstance(frame.columns, pd.RangeIndex)
        return Table(nested.flattened(frame), from_file=False, headed=headed)
    if isinstance(source, list | tuple) and source and isinstance(source[0], Mapping):
        return Table(pd.DataFrame(map(nested.flat, source)), from_file=False)
    cells = source if isinstance(source, np.ndarray) else np.array(source, dtype=object)
    if cells.ndim != 2:
        raise InputError("give a path, a DataFrame, or a 2-D array of items by raters")
    return Table(pd.DataFrame(cells), from_file=False, headed=False)
