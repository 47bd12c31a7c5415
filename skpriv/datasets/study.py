"""The three public tables of "Synthetic Data: Revisiting the Privacy-Utility Trade-off"."""

from __future__ import annotations

import io
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.request import urlopen

import pandas as pd
from sklearn.datasets import fetch_openml

from skpriv.preprocessing.outlier_capper import OutlierCapper
from skpriv.table.names import find_columns
from skpriv.table.schema import Schema
from skpriv.table.specs import Categorical, Numeric

Source = str | PathLike[str]

_TEXAS_URL = (
    "https://raw.githubusercontent.com/spring-epfl/synthetic_data_release/master/data/texas"
)
_TEXAS_CODES = (
    "DISCHARGE",
    "TYPE_OF_ADMISSION",
    "PAT_STATE",
    "PAT_STATUS",
    "SEX_CODE",
    "RACE",
    "ETHNICITY",
    "ADMIT_WEEKDAY",
    "PAT_AGE",
    "RISK_MORTALITY",
    "ILLNESS_SEVERITY",
)
_ADULT_COLUMNS = [
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "education-num",
    "marital-status",
    "occupation",
    "relationship",
    "race",
    "sex",
    "capital-gain",
    "capital-loss",
    "hours-per-week",
    "native-country",
    "income",
]
_CREDIT_CARD_URL = (
    "https://www.kaggle.com/api/v1/datasets/download/sakshigoyal7/credit-card-customers"
)
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table with the roles of its columns.

    Attributes
    ----------
    frame : DataFrame
        Every column, the target too.
    target : str
    quasi_identifiers : list of str
    schema : Schema or None
        The published domain, where there is one.
    """

    frame: pd.DataFrame
    target: str
    quasi_identifiers: list[str]
    schema: Schema | None = None

    def __post_init__(self) -> None:
        (target,) = find_columns([self.target], self.frame.columns, "column")
        known = find_columns(self.quasi_identifiers, self.frame.columns, "column")
        object.__setattr__(self, "target", target)
        object.__setattr__(self, "quasi_identifiers", known)

    @property
    def X(self) -> pd.DataFrame:
        return self.frame.drop(columns=self.target)

    @property
    def y(self) -> pd.Series:
        return self.frame[self.target]


def _read(source: Source) -> io.BytesIO:
    if str(source).startswith(("http://", "https://")):
        with urlopen(str(source), timeout=_TIMEOUT_SECONDS) as response:
            return io.BytesIO(response.read())
    return io.BytesIO(Path(source).read_bytes())


def _capped(table: pd.DataFrame, cap: bool) -> pd.DataFrame:
    return OutlierCapper(0.95).fit_transform(table) if cap else table


def load_texas(
    path: Source | None = None, *, domain: Source | None = None, cap: bool = True
) -> Dataset:
    """Load the Texas hospital discharges, as prepared by Stadler, Oprisanu and Troncoso.

    Parameters
    ----------
    path : path or URL, optional
        The CSV file. By default it is fetched, with its domain, from their repository.
    domain : path or URL, optional
        The JSON file of its published domain, which becomes ``schema``.
    cap : bool, default=True
        Whether to cap numbers at the 95th percentile of all rows, as the study does.
    """
    if path is None:
        path, domain = f"{_TEXAS_URL}.csv", domain or f"{_TEXAS_URL}.json"
    table = pd.read_csv(_read(path), dtype=dict.fromkeys(_TEXAS_CODES, str))
    schema = None
    if domain is not None:
        schema = Schema({c["name"]: _texas_spec(c) for c in json.load(_read(domain))["columns"]})
    quasi_identifiers = ["PAT_STATE", "SEX_CODE", "RACE", "ETHNICITY", "PAT_AGE"]
    return Dataset(_capped(table, cap), "RISK_MORTALITY", quasi_identifiers, schema)


def _texas_spec(column: dict[str, Any]) -> Categorical | Numeric:
    if "i2s" in column:
        return Categorical(column["i2s"], ordered=column["type"] == "Ordinal")
    if column["type"] == "Integer":
        return Numeric(column["min"], column["max"], integer=True)
    return Numeric(column["min"], column["max"], decimals=2)


def load_adult(path: Source | None = None, *, cap: bool = True) -> Dataset:
    """Load the complete rows of Becker and Kohavi's Adult census table.

    Parameters
    ----------
    path : path or URL, optional
        A CSV file with a header, in which "?" or nothing means missing. By default the table is
        fetched from OpenML.
    cap : bool, default=True
        As for `load_texas`.
    """
    if path is None:
        table = fetch_openml("adult", version=2).frame.set_axis(_ADULT_COLUMNS, axis=1)
        table = table.astype(dict.fromkeys(table.select_dtypes("category"), object))
    else:
        table = pd.read_csv(_read(path), skipinitialspace=True, na_values="?")
    table = table[find_columns(_ADULT_COLUMNS, table.columns, "column")].dropna(ignore_index=True)
    table.columns = list(_ADULT_COLUMNS)
    # The test half of the original ends each label with a full stop.
    table["income"] = table["income"].str.removesuffix(".")
    quasi_identifiers = ["age", "race", "sex", "marital-status", "native-country"]
    return Dataset(_capped(table, cap), "income", quasi_identifiers)


def load_credit_card(path: Source | None = None, *, trim: bool = True) -> Dataset:
    """Load Kaggle's "Credit Card customers", without its identifier and its two model outputs.

    Parameters
    ----------
    path : path or URL, optional
        The CSV file. By default it is fetched from Kaggle.
    trim : bool, default=True
        Whether to drop the rows with a number outside the 1st to 99th percentiles, as the study
        does.
    """
    compression = "zip" if path is None or str(path).endswith(".zip") else None
    table = pd.read_csv(_read(path or _CREDIT_CARD_URL), compression=compression)
    table = table.loc[:, ~table.columns.str.match("CLIENTNUM|Naive_Bayes")]
    if trim:
        numbers = table.select_dtypes("number")
        is_inside = numbers.ge(numbers.quantile(0.01)) & numbers.le(numbers.quantile(0.99))
        table = table[is_inside.all(axis=1)].reset_index(drop=True)
    quasi_identifiers = ["Gender", "Marital_Status", "Dependent_count", "Total_Relationship_Count"]
    return Dataset(table, "Attrition_Flag", quasi_identifiers)
