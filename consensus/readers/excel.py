"""Workbooks: .xlsx, .xls, .xlsb and .ods."""

import io

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from consensus.errors import InputError
from consensus.readers.columns import as_text
from consensus.wording import listed, quoted


def read_sheet(content: bytes, name: str | None) -> pd.DataFrame:
    """Return the named sheet, or the only one with a table, as a grid of strings."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if name is not None and name not in workbook.sheet_names:
            raise InputError(
                f"--sheet names {quoted(name)}, "
                f"but the sheets are {listed(workbook.sheet_names)}"
            )
        sheets = {
            sheet: _rows(workbook, sheet)
            for sheet in (workbook.sheet_names if name is None else [name])
        }
    except CalamineError:
        raise InputError(
            "not a workbook that can be opened: if it is a zip archive, unpack it; "
            "if it has a password, save it without"
        ) from None
    tables = [sheet for sheet, rows in sheets.items() if _holds_a_table(rows)]
    if len(tables) > 1:
        raise InputError(
            f"the sheets {listed(tables)} each hold a table: choose one with --sheet"
        )
    rows = sheets[tables[0]] if tables else max(sheets.values(), key=len)
    return pd.DataFrame([list(map(as_text, row)) for row in rows], dtype=str)


def _rows(workbook: CalamineWorkbook, name: str) -> list[list]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.to_python(skip_empty_area=False)


def _holds_a_table(rows: list[list]) -> bool:
    return sum(len(row) - row.count("") > 1 for row in rows) > 1
