"""CSV and its relatives, as rows of text."""

from __future__ import annotations

import csv
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.compute as pc

from skpriv._utils.separators import likeliest_separator
from skpriv.storage.tables.layout import N_SAMPLED_ROWS, Grid, Row, find_table

# Text that already starts with apostrophes gets one more, so that reading can undo it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_ESCAPED = f"^'({_FORMULA.pattern})"
_HARMLESS = re.compile(r"[-+]?[\d.]*")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*')


def read_csv(
    path: Path,
    encoding: str,
    separator: str | None,
    header_row: int | None,
    *,
    row_by_row: bool,
    declared: Collection[Hashable],
) -> tuple[Grid, str]:
    """Return the table, and the separator that it has."""
    if separator is not None and len(separator) != 1:
        raise ValueError(f"The separator must be one character, not {separator!r}.")
    try:
        with path.open(encoding=encoding, newline="") as file:
            head = list(islice(file, N_SAMPLED_ROWS)) or [""]
            head[0] = head[0].removeprefix("\ufeff")
            if (mark := BOM_UTF8.decode(encoding, "ignore")) and head[0].startswith(mark):
                raise ValueError(f"It is marked as UTF-8, not {encoding}. Leave out --encoding.")
            if head[0].count("\0") > len(head[0]) / 4:
                raise UnicodeError
            if stated := _SEPARATOR_LINE.fullmatch(head[0]):
                separator, head[0] = separator or stated[1], "\n"
            separator = separator or _separator(head[(header_row or 1) - 1 :], row_by_row)
            rows = _rows(chain(head, file), separator)
            grid = find_table(
                rows, header_row, may_be_short=False, row_by_row=row_by_row, declared=declared
            )
            return _unescaped(grid), separator
    except UnicodeError:
        raise ValueError(
            f"It is not {encoding} text. Give its encoding, such as --encoding cp1252 (Excel on "
            "Windows) or --encoding utf-16."
        ) from None
    except LookupError as error:
        raise ValueError(f"The encoding {encoding!r} is unknown.") from error


def _separator(lines: list[str], row_by_row: bool) -> str:
    found = likeliest_separator(lines)
    header = list(islice(filter(str.strip, lines), 1))
    if row_by_row and found != likeliest_separator(header):
        raise ValueError(
            f"The separator seems to be {found!r}, but the first row does not say so. Give "
            "--separator or, below a title, --header-row."
        )
    return found


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    # Unless strict, a quote that is never closed swallows the rest of the file.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    end = 0
    try:
        for cells in reader:
            yield end + 1, cells
            end = reader.line_num
    except csv.Error as error:
        raise ValueError(f"Row {end + 1} has a stray quote or too long a cell ({error}).") from None


def _escaped(value: Any) -> Any:
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _HARMLESS.fullmatch(value)
    return f"'{value}" if is_formula else value


def _unescaped(grid: Grid) -> Grid:
    columns = {}
    for name, cells in grid.columns.items():
        if pc.any(pc.starts_with(cells, "'")).as_py():
            cells = pc.replace_substring_regex(cells, _ESCAPED, r"\1")
        columns[re.sub(_ESCAPED, r"\1", name)] = cells
    return replace(grid, columns=columns)


def write_csv(table: pd.DataFrame, path: Path, separator: str) -> None:
    """Write UTF-8, with an apostrophe before text that a spreadsheet would run as a formula."""
    table = table.rename(columns=_escaped)
    texts = [str(name) for name in table.columns]
    for name, column in table.items():
        if column.dtype.kind not in "iufbmM":
            values = [value for value in column.dropna().unique() if isinstance(value, str)]
            texts += values
            if any(_escaped(value) != value for value in values):
                table[name] = column.astype(object).map(_escaped)
    everything = "".join(texts)
    table.to_csv(
        path,
        sep=separator,
        index=False,
        lineterminator="\n",
        # Without the mark Excel garbles accents.
        encoding="utf-8" if everything.isascii() else "utf-8-sig",
        # Another reader may take these for the end of a cell, and what follows for a formula.
        quoting=csv.QUOTE_NONNUMERIC if re.search(r"[;\t\r|]", everything) else csv.QUOTE_MINIMAL,
    )
