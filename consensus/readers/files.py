"""From a path to cells or records, by what the file holds rather than its name."""

import codecs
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
from consensus.readers.excel import read_sheet
from consensus.readers.table import Table

_GZIP, _PARQUET, _EXCEL = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(\[\s*[\[{\]]|\{\s*["}])')
_SPACE = re.compile(r"\s*")


def load(path: Path, sheet: str | None = None, tokens: bool = False) -> Table | list:
    """Read a file's cells, with any header still among them, or its JSON records.

    With `tokens`, spaces and commas both separate cells, as in pyAnno's files.
    """
    content = _content(path)
    if not content.lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16 + b" \t\r\n"):
        raise InputError("the file is empty")
    if content.startswith(_EXCEL):
        return _grid(read_sheet(content, sheet))
    if sheet is not None:
        raise InputError("--sheet applies only to a workbook")
    if content.startswith(_PARQUET):
        return _parquet(content)
    text, notes = _decode(content)
    if _JSON.match(text) or {".json", ".jsonl"} & set(path.suffixes):
        return _records(text)
    return _grid(split_tokens(text) if tokens else split_cells(text), notes)


def tabulate(records: list) -> Table:
    """Lay out JSON records as rows; a nested field is named like ``meta.worker``."""
    if len(records) == 1 and isinstance(records[0], dict):
        records = _inner_records(records[0])
    if all(isinstance(record, list) for record in records):
        return _grid(pd.DataFrame(records, dtype=str).fillna(""))
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise InputError(f"record {number} is not a JSON object")
        for name, value in record.items():
            # Label Studio's several choices must not pass for a field of their own.
            if isinstance(value, dict) and "choices" in value:
                record[name] = value["choices"]
    if len(records) == 1 and all(
        isinstance(v, dict | list) for v in records[0].values()
    ):
        raise InputError(
            "the JSON is one nested object: save it as an array of records, "
            "or as JSON Lines"
        )
    frame = pd.json_normalize(records)
    frame.index += 1
    return Table(frame, from_file=True, row_noun="record")


def _inner_records(record: dict) -> list:
    """Open a wrapper such as ``{"data": [...]}``."""
    lists = [
        value
        for value in record.values()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    return lists[0] if len(lists) == 1 else [record]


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
        raise InputError(
            "holds bytes that are not text, nor is it Excel or Parquet: "
            "save it as CSV in UTF-8"
        )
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
    return Table(frame, from_file=True)


def _records(text: str) -> list:
    """Read an array of records, or one record after another as in JSON Lines."""
    # Numbers stay text, as in a CSV file, so that a long id keeps all its digits.
    decoder = json.JSONDecoder(
        parse_int=str, parse_float=str, parse_constant=lambda _: None
    )
    values, position = [], 0
    try:
        while (space := _SPACE.match(text, position)) and space.end() < len(text):
            value, position = decoder.raw_decode(text, space.end())
            values.append(value)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}"
        ) from None
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values
