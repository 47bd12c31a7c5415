"""Excel workbooks, as rows of text."""

from __future__ import annotations

import datetime
import math
import re
import zipfile
from collections.abc import Collection, Hashable, Iterator
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from skpriv.storage.tables.layout import N_SAMPLED_ROWS, Grid, Row, find_table, note
from skpriv.table.names import match_names

MAX_EXCEL_ROWS = 1_048_575
MAX_UNPACKED_BYTES = 2_000_000_000

_MAX_CELL_LENGTH = 32_767
_MAX_EXACT_INTEGER = 10**15
_FIRST_DATE = datetime.datetime(1900, 3, 1)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def read_excel(
    path: Path,
    sheet: str | None,
    header_row: int | None,
    decimal: str,
    *,
    row_by_row: bool,
    declared: Collection[Hashable],
) -> tuple[Grid, set[str]]:
    """Return the table, and the columns with true fractions, which are written with `decimal`."""
    import openpyxl

    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise ValueError(f"It unpacks to over {MAX_UNPACKED_BYTES:,} bytes, the limit.")
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                fractions: set[int] = set()
                rows = _rows(_choose_sheet(book, sheet), decimal, fractions)
                grid = find_table(
                    rows, header_row, may_be_short=True, row_by_row=row_by_row, declared=declared
                )
        # XML parsers raise subclasses of SyntaxError.
        except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
            raise ValueError(
                "It is not an Excel workbook, or is empty, damaged or protected by a password."
            ) from error
    return grid, {name for name in grid.columns if grid.places[name] in fractions}


def _choose_sheet(book: Any, wanted: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        # Some programs state a wrong size, which would cut the table short.
        sheet.reset_dimensions()
    if wanted is not None and (found := match_names([wanted], sheets)):
        return sheets[found[wanted]]
    widths = {title: _width(s) for title, s in sheets.items() if s.sheet_state == "visible"}
    filled = [title for title, width in widths.items() if width]
    if len(filled) < 2:
        return sheets[filled[0]] if filled else book.worksheets[0]
    tables = [title for title in filled if widths[title] > 1]
    if wanted is not None or len(tables) != 1:
        lacking = "" if wanted is None else f", but no {wanted!r}"
        raise ValueError(f"It has the sheets {filled}{lacking}. Choose one with --sheet.")
    note(f"Of the sheets {filled}, {tables[0]!r} was read, as it alone has several columns.")
    return sheets[tables[0]]


def n_filled_sheets(path: Path) -> int:
    """Count the sheets with any value, hidden ones too, in a workbook that has been read."""
    import openpyxl

    with path.open("rb") as file, closing(openpyxl.load_workbook(file, read_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()
        return sum(
            any(value is not None for row in sheet.values for value in row)
            for sheet in book.worksheets
        )


def _width(sheet: Any) -> int:
    rows = sheet.iter_rows(max_row=N_SAMPLED_ROWS, values_only=True)
    return max((sum(value is not None for value in row) for row in rows), default=0)


def _rows(sheet: Any, decimal: str, fractions: set[int]) -> Iterator[Row]:
    for number, cells in enumerate(sheet.iter_rows(), 1):
        texts = []
        for place, cell in enumerate(cells):
            value = cell.value
            if isinstance(value, float) and not value.is_integer():
                fractions.add(place)
                texts.append(repr(value).replace(".", decimal))
            elif isinstance(value, int | float) and not isinstance(value, bool):
                # A format such as 00000 is how Excel shows a code's leading zeros.
                is_padded = not cell.number_format.strip("0")
                texts.append(str(int(value)).zfill(len(cell.number_format) if is_padded else 0))
            elif isinstance(value, datetime.timedelta):
                texts.append(str(pd.Timedelta(value)))
            else:
                texts.append("" if value is None else str(value).removesuffix(" 00:00:00"))
        yield number, texts


def check_fits_excel(n_rows: int) -> None:
    if n_rows > MAX_EXCEL_ROWS:
        raise ValueError(
            f"Excel holds {MAX_EXCEL_ROWS:,} rows, and the table has {n_rows:,}. "
            "Write .csv or .parquet."
        )


def write_excel(table: pd.DataFrame, path: Path) -> None:
    """Write one sheet, in which text is never a formula and no value is rounded."""
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    check_fits_excel(len(table))
    columns = [[str(name), *column.tolist()] for name, column in table.items()]
    for name, *values in columns:
        texts = {value for value in (name, *values) if isinstance(value, str)}
        if any(len(text) > _MAX_CELL_LENGTH or _CONTROL_CHARACTER.search(text) for text in texts):
            raise ValueError(
                f"Column {name!r} has a control character or over {_MAX_CELL_LENGTH:,} characters "
                "in a cell, which Excel cannot hold. Write .csv or .parquet."
            )
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("table")

    def typed(text: str, data_type: str) -> Any:
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = data_type
        return cell

    def cell_of(value: Any) -> Any:
        if pd.isna(value):
            return None
        if isinstance(value, float | Decimal) and math.isfinite(value):
            # Left to itself openpyxl writes 16 digits, and a copied number would no longer match.
            return typed(str(value), "n")
        if isinstance(value, int) and abs(value) < _MAX_EXACT_INTEGER:
            return value
        if isinstance(value, datetime.datetime):
            value = value.replace(tzinfo=None)
            if value >= _FIRST_DATE and not value.microsecond:
                return value if value.time() != datetime.time() else value.date()
        elif isinstance(value, datetime.date) and value >= _FIRST_DATE.date():
            return value
        return typed(str(value), "s")

    for row in zip(*columns, strict=True):
        sheet.append([cell_of(value) for value in row])
    book.save(path)
