"""From a path to cells or records, by what the file holds rather than its name."""

import gzip
import io
import json
import re
import zlib
from pathlib import Path

import pandas as pd
import pyarrow as pa

from consensus.errors import InputError
from consensus.readers.delimited import split_cells, split_tokens
from consensus.readers.excel import read_sheets
from consensus.readers.nested import flat, flattened
from consensus.readers.options import Options
from consensus.readers.table import Table
from consensus.readers.vocabulary import COUNTS, NAMES, RATING, plain, singular
from consensus.wording import listed

_GZIP, _PARQUET, _EXCEL = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(\[\s*[\[{\]]|\{\s*["}])')
# Numbers stay text, as in a CSV file, so that a long id keeps all its digits.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str)
_FILLED = re.compile(r"\S")


def load_one(path: Path) -> Table:
    """Open a file that should hold one table."""
    table, *others = (sheets := load(path, Options())).values()
    if others:
        raise InputError(f"the sheets {listed(sheets)} each hold a table: keep one")
    return table


def load(path: Path, options: Options) -> dict[str, Table]:
    """Read a file's tables by sheet, with any header still among the cells."""
    content = _content(path)
    if not content.lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n"):  # Byte-order marks too.
        raise InputError("the file is empty")
    if content.startswith(_EXCEL):
        sheets = read_sheets(content, options.sheet)
        return {name: _grid(cells) for name, cells in sheets.items()}
    if options.sheet is not None:
        raise InputError("--sheet applies only to a workbook")
    if content.startswith(_PARQUET):
        return {"": _parquet(content)}
    text, notes = _decode(content)
    if _JSON.match(text) or {".json", ".jsonl"} & set(path.suffixes):
        return {"": _tabulate(_records(text), options)}
    split = split_tokens if options.layout == "pyanno" else split_cells
    return {"": _grid(split(text), notes)}


def _tabulate(records: list, options: Options) -> Table:
    """Lay out JSON records as rows."""
    if len(records) == 1 and isinstance(records[0], dict):
        records = _inner_records(records[0], options)
    if all(isinstance(record, list) for record in records):
        cells = pd.DataFrame(map(dict, map(enumerate, records)), dtype=object)
        return _grid(cells.fillna("").astype(str))
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"record {number} is not a JSON object")
    frame = pd.DataFrame(map(flat, records), pd.RangeIndex(1, len(records) + 1))
    return Table(frame, from_file=True, row_noun="record")


def _inner_records(whole: dict, options: Options) -> list:
    """Open a wrapper such as ``{"data": [...]}``, or records that are keyed by id."""
    fields, values = flat(whole), list(whole.values())
    lists = [name for name, value in fields.items() if isinstance(value, list)]
    of_records = [name for name in lists if dict in map(type, fields[name])]
    if len(of_records) == 1:  # But one item with its ratings is a record itself.
        rated = singular(of_records[0]) in RATING.names | {"completion"}
        return [whole] if rated and "id" in whole else fields[of_records[0]]
    if len(values) < 2 or not all(isinstance(value, dict | list) for value in values):
        only = values[0] if len(values) == 1 else None
        return _inner_records(only, options) if isinstance(only, dict) else [whole]
    if set(map(plain, whole)) & (NAMES - COUNTS.usual):  # As pandas saves columns.
        columns = {key: pd.Series(cells, dtype=object) for key, cells in whole.items()}
        return pd.DataFrame(columns).to_dict("records")
    records = [v if isinstance(v, dict) else {"ratings": v} for v in values]
    keys = {key for record in records for key in record}
    named = any(singular(key) in NAMES for key in keys) or options.columns
    if not (lists or named or options.layout):
        raise InputError(
            "the JSON is one nested object: give --layout wide if its outer keys are "
            "items, or --layout transposed if they are raters"
        )
    own = "key" if "id" in keys else "id"
    return [{own: key} | record for key, record in zip(whole, records, strict=True)]


def _content(path: Path) -> bytes:
    try:
        content = path.expanduser().read_bytes()
        return gzip.decompress(content) if content.startswith(_GZIP) else content
    except FileNotFoundError:
        raise InputError("no such file") from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError("the gzip file is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def _decode(content: bytes) -> tuple[str, tuple[str, ...]]:
    from bs4.dammit import UnicodeDammit  # Slow to import, and only text needs it.

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text or decoded.contains_replacement_characters:
        raise InputError("not text, nor Excel or Parquet: save it as CSV in UTF-8")
    text = text.replace("\N{BYTE ORDER MARK}", "")  # Joined files have several.
    return text, () if "utf" in encoding else (f"Read the text as {encoding}.",)


def _grid(cells: pd.DataFrame, notes: tuple[str, ...] = ()) -> Table:
    cells.index += 1
    return Table(cells, from_file=True, headed=False, notes=notes)


def _parquet(content: bytes) -> Table:
    try:
        frame = pd.read_parquet(io.BytesIO(content))
    except (pa.ArrowException, OSError):
        raise InputError("the Parquet file is damaged or cut short") from None
    if any(frame.index.names) or frame.index.dtype.kind != "i":
        frame = frame.reset_index(allow_duplicates=True)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    return Table(flattened(frame), from_file=True)


def _records(text: str) -> list:
    """Read an array of records, or one record after another as in JSON Lines."""
    values, position = [], 0
    try:
        while start := _FILLED.search(text, position):
            value, position = _DECODER.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{place} is not valid JSON: {error.msg}") from None
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values
