"""Read and write tables: CSV, Parquet and Excel, as people save them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from skpriv._utils.files import Location, atomic_path
from skpriv._utils.validation import check_choice, check_integer
from skpriv.storage.tables.column_types import Conventions, typed_table
from skpriv.storage.tables.delimited import read_csv, write_csv
from skpriv.storage.tables.excel import check_fits_excel, read_excel, write_excel
from skpriv.storage.tables.parquet import read_parquet, write_parquet
from skpriv.storage.tables.text import TextColumn
from skpriv.table.frames import as_frame
from skpriv.table.names import find_columns, match_names
from skpriv.table.schema import Schema, as_schema
from skpriv.table.specs import Categorical
from skpriv.table.values import kind_of

MAX_FILE_BYTES = 2_000_000_000

_FORMATS = {
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "excel",
}


def is_table(path: Location) -> bool:
    return Path(path).suffix.lower() in _FORMATS


def format_of(path: Location) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _FORMATS:
        raise ValueError(
            f"{path}: a table's name must end in one of {', '.join(_FORMATS)}. "
            "Save it in one of these formats."
        )
    return _FORMATS[suffix]


def check_writable(path: Location, n_rows: int = 0) -> None:
    """Refuse, before any work is done, a table that `write_table` would."""
    if format_of(path) == "excel":
        check_fits_excel(n_rows)


def read_table(
    path: Location,
    *,
    schema: Any = None,
    text: Iterable[Hashable] = (),
    like: pd.DataFrame | None = None,
    generalised: bool = False,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
    row_by_row: bool = False,
) -> pd.DataFrame:
    """Read a CSV, Parquet or Excel file, keeping codes such as 007 and "NA" as they are.

    A title, empty rows and padding are skipped. What can be read in two ways, such as 01/02/2024,
    is refused with its row and the parameter that settles it, spelled as on the command line.

    Parameters
    ----------
    path : path
        Its suffix gives the format: .csv, .tsv, .txt, .parquet, .pq or .xlsx.
    schema : Schema, optional
        Sets the dtypes of its columns, and the spelling of their names. Give the sanitizer's:
        differential privacy takes dtypes as public, so they must not depend on the values.
    text : list of column names, optional
        Columns to keep as text, whatever they look like.
    like : DataFrame, optional
        A table that this one will be compared with. Names take its spelling, and its text
        columns are text here too.
    generalised : bool, default=False
        Whether this is a release, whose numbers and dates may have become bands.
    encoding : str, default="utf-8"
        Of a CSV file. It is never guessed.
    separator : str, optional
        By default the one of ``, ; |`` and tab that splits the rows most evenly.
    decimal : {".", ","}, optional
        By default the one that the file's numbers allow.
    date_format : str, optional
        Such as ``"%d/%m/%Y"``.
    sheet : str, optional
        Needed if a workbook has several with content.
    header_row : int, optional
        Counted from 1. By default the first row that fills most columns.
    row_by_row : bool, default=False
        Whether to keep every record, even an empty one, and to refuse a header, separator,
        number or date that only other rows would settle. Differential privacy needs this, as one
        row must not change how the others are read, or how many there are.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "visits.csv")
    ...     _ = path.write_text("zip;country;cost\\n01067;DE;12,5\\n10005;NA;8\\n")
    ...     read_table(path)
         zip country  cost
    0  01067      DE  12.5
    1  10005      NA   8.0
    """
    path, declared, kind = Path(path), as_schema(schema), format_of(path)
    check_choice("decimal", decimal, (None, ".", ","))
    if header_row is not None:
        check_integer("header_row", header_row)
    spellings = [*declared, *([] if like is None else like.columns)]
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"It is larger than {MAX_FILE_BYTES:,} bytes, which is the limit.")
        if kind == "parquet":
            table = read_parquet(path)
            table = table.rename(columns=_respelling(spellings, table.columns))
        else:
            true_numbers: set[str] = set()
            if kind == "csv":
                grid, separator = read_csv(
                    path, encoding, separator, header_row, row_by_row=row_by_row, declared=declared
                )
            else:
                grid, true_numbers = read_excel(
                    path,
                    sheet,
                    header_row,
                    decimal or ".",
                    row_by_row=row_by_row,
                    declared=declared,
                )
                separator = None
            names = _respelling(spellings, grid.columns)
            columns = [TextColumn.of(names[n], grid.columns.pop(n), grid.rows) for n in names]
            kinds = _with_text(declared, list(names.values()), text, like)
            conventions = Conventions(
                decimal, date_format, separator, {names[name] for name in true_numbers}, row_by_row
            )
            table = typed_table(columns, kinds, conventions, generalised=generalised)
        return as_frame(_without_unused_masks(table, declared))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _respelling(wanted: Iterable[Hashable], names: Iterable[Hashable]) -> dict[Any, Hashable]:
    changes = {old: new for new, old in match_names(wanted, names).items()}
    return {name: changes.get(name, name) for name in names}


def _with_text(
    schema: Schema, names: list[Hashable], text: Iterable[Hashable], like: pd.DataFrame | None
) -> Schema:
    asked = [text] if isinstance(text, str) else list(text)
    found = match_names(asked, names)
    # Of several files that are read alike, only the first must have every column.
    if like is None:
        find_columns([found.get(name, name) for name in asked], names, "text column")
    alike = [] if like is None else [name for name in text_columns(like) if name not in schema]
    return Schema({**schema, **dict.fromkeys([*found.values(), *alike], Categorical())})


def text_columns(table: pd.DataFrame) -> list[Hashable]:
    return [n for n, c in table.items() if kind_of(c) == "category" and c.dtype.kind != "b"]


def _without_unused_masks(table: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """Give plain NumPy dtypes to whole numbers and flags that are neither missing nor declared."""
    for name, column in table.items():
        if column.dtype.kind in "iub" and name not in schema and not column.hasnans:
            table[name] = column.astype(getattr(column.dtype, "numpy_dtype", column.dtype))
    return table


def write_table(table: Any, path: Location, *, private: bool = False) -> None:
    """Write a table so that `read_table` gives its values back. The index is left out.

    The file appears whole or not at all. Text is never a formula: Excel gets text cells, and in
    CSV an apostrophe goes before text that starts with ``=``, ``+``, ``-`` or ``@``.

    Parameters
    ----------
    table : DataFrame
    path : path
        Its suffix gives the format. CSV is UTF-8, with commas (tabs for .tsv) and decimal points.
    private : bool, default=False
        Whether only the file's owner may read it.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_table(pd.DataFrame({"note": ["=1+1", "007"]}), f"{folder}/notes.xlsx")
    ...     read_table(f"{folder}/notes.xlsx")["note"].tolist()
    ['=1+1', '007']
    """
    frame, kind = as_frame(table, allow_empty=True), format_of(path)
    with atomic_path(path, private=private) as draft:
        if kind == "csv":
            write_csv(frame, draft, "\t" if Path(path).suffix.lower() == ".tsv" else ",")
        elif kind == "excel":
            write_excel(frame, draft)
        else:
            write_parquet(frame, draft)
