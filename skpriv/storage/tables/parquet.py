"""Parquet, whose columns already have types."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from skpriv.storage.tables.layout import check_size
from skpriv.table.names import clean_text
from skpriv.table.values import distinct_values, kind_of


def own_attrs(table: pd.DataFrame) -> dict[str, Any]:
    """Return skpriv's metadata alone, as any other could ride along into a release."""
    return {key: value for key, value in table.attrs.items() if str(key).startswith("skpriv_")}


def read_parquet(path: Path) -> pd.DataFrame:
    """Read with nullable integers, so that a dtype never tells whether a value was missing."""
    with path.open("rb") as file:
        try:
            metadata = pq.read_metadata(file)
            check_size(metadata.num_rows, metadata.num_columns)
            table = pd.read_parquet(file, dtype_backend="numpy_nullable")
        except (pa.ArrowException, OSError) as error:
            raise ValueError("It is not a Parquet file, or is empty or damaged.") from error
    attrs = own_attrs(table)
    table = table.reset_index(drop=not all(table.index.names)).rename(columns=_cleaned)
    table = pd.DataFrame({name: _plain(column) for name, column in _items(table)})
    table.attrs = attrs
    return table


def _items(table: pd.DataFrame) -> Any:
    if table.columns.has_duplicates:
        repeated = list(table.columns[table.columns.duplicated()])
        raise ValueError(f"It has several columns named {repeated}. Rename them.")
    return table.items()


def _cleaned(value: Any) -> Any:
    return clean_text(value) if isinstance(value, str) else value


def _plain(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "f":
        return column.astype(getattr(column.dtype, "numpy_dtype", column.dtype))
    if kind_of(column) != "category":
        return column
    # Cleaned as in a CSV file, or else a release in one format would not match rows in the other.
    values = distinct_values(column)[1]
    changes = {v: clean_text(v) or None for v in values if isinstance(v, str)}
    if all(old == new for old, new in changes.items()):
        return column
    cleaned = column.astype(object).map(lambda value: changes.get(value, value), na_action="ignore")
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        categories = dict.fromkeys(filter(None, map(_cleaned, dtype.categories)))
        dtype = pd.CategoricalDtype(list(categories), dtype.ordered)
    return cleaned.astype(dtype)


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    written = table.rename(columns=str)
    for name, column in written.items():
        # A Parquet column has one type.
        if column.dtype == object and pd.api.types.infer_dtype(column) in (
            "mixed",
            "mixed-integer",
        ):
            written[name] = column.map(str, na_action="ignore")
    written.attrs = own_attrs(table)
    written.to_parquet(path, index=False)
