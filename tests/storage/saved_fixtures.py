"""Save a small fitted sanitizer of each class that has no file yet in the current format's folder.

    python tests/storage/saved_fixtures.py [--replace CLASS ...]

The files stand for those that users have. Replace one only if no release has had its class.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import skpriv
from skpriv import Categorical, Datetime, Hierarchy, Identifier, Numeric, Schema
from skpriv._registry import locations
from skpriv.storage.saved.archive import FORMAT_VERSION

FOLDER = Path(__file__).parent / f"format_{FORMAT_VERSION}"
QUASI_IDENTIFIERS = ["age", "ward", "admitted"]

_SCHEMA = Schema(
    {
        "name": Identifier(),
        "age": Numeric(0, 100, integer=True),
        "ward": Categorical(["east", "north", "west"]),
        "admitted": Datetime("2020-01-01", "2021-01-01", resolution="D"),
        "cost": Numeric(0, 10_000, decimals=2, nullable=True),
        "insured": Categorical([False, True], nullable=True),
        "risk": Categorical(["low", "high"], ordered=True),
    }
)
_SETTINGS = {
    "schema": _SCHEMA,
    "random_state": 0,
    "epsilon": 50.0,
    "n_bins": 8,
    "n_updates": 60,
    "n_timesteps": 10,
    "batch_size": 64,
    "hidden_layer_sizes": (8,),
    "k": 4,
    "quasi_identifiers": QUASI_IDENTIFIERS,
    "hierarchies": {
        "age": Hierarchy.bands([10, 20]),
        "ward": Hierarchy.from_mapping({"east": "side", "west": "side", "north": "end"}),
    },
}


def simulated_table():
    """Return rows made by arithmetic, which no change in a random generator can alter."""
    row = np.arange(240)
    age = 20 + row * 37 % 60
    days = pd.to_timedelta(row * 53 % 360, unit="D")
    return pd.DataFrame(
        {
            "name": [f"patient {i}" for i in row],
            "age": age.astype(np.int16),
            "ward": np.take(["east", "east", "east", "east", "east", "north", "west"], row % 7),
            "admitted": (pd.Timestamp("2020-01-01") + days).tz_localize("Europe/Paris"),
            "cost": np.where(row % 11 == 0, np.nan, (100_000 + row * 7_919 % 200_003) / 100),
            "insured": pd.Series(row % 5 > 0, dtype="boolean").mask(row % 13 == 0),
            "risk": pd.Categorical(np.where(age > 65, "high", "low"), ["low", "high"], True),
        }
    ).astype({"admitted": "datetime64[us, Europe/Paris]"})


def fitted(name):
    sanitizer = getattr(skpriv, name)()
    own = sanitizer.get_params()
    sanitizer.set_params(**{key: value for key, value in _SETTINGS.items() if key in own})
    table = simulated_table()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", skpriv.UtilityWarning)
        return sanitizer.fit(table.drop(columns="risk"), table["risk"])


def classes_released(anonymizer):
    """Return the size of each class in the release of the simulated table, as text."""
    release = anonymizer.transform(simulated_table().drop(columns="risk"))
    labels = release[QUASI_IDENTIFIERS].astype(object).map(str).agg(" | ".join, axis=1)
    return "".join(f"{n} | {label}\n" for label, n in sorted(labels.value_counts().items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replace", nargs="+", default=[], choices=locations(), metavar="CLASS")
    replaced = parser.parse_args().replace
    for name in locations():
        path = FOLDER / f"{name}.skpriv"
        if name in replaced or not path.exists():
            sanitizer = fitted(name)
            skpriv.save(sanitizer, path, force=True)
            if isinstance(sanitizer, skpriv.Anonymizer):
                path.with_suffix(".txt").write_text(classes_released(sanitizer), encoding="utf-8")
            print(f"{path.name}: {path.stat().st_size:,} bytes")
