"""Checks that no private row gets out, and that a guarantee says what is so."""

from __future__ import annotations

import pickle
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from skpriv.base.anonymizer import Anonymizer
from skpriv.base.private import PrivateSynthesizer
from skpriv.base.synthesizer import Synthesizer
from skpriv.exceptions import PrivacyLeakWarning, SchemaWarning, UtilityWarning
from skpriv.table.cells import ANY
from skpriv.table.schema import Schema
from skpriv.table.specs import Categorical
from skpriv.testing.support import SCHEMA, configured, expect, expect_warning, only_for, people


def _share_found(costs: pd.Series, stored: bytes) -> float:
    """Return the share of `costs` that `stored` holds, as amounts or cents, in any float form."""
    forms = [
        values.astype(dtype)
        for values in (costs.to_numpy(), np.rint(costs.to_numpy() * 100))
        for dtype in ("<f8", ">f8", "<f4")
    ]
    found = [any(form[i : i + 1].tobytes() in stored for form in forms) for i in range(len(costs))]
    return float(np.mean(found))


def check_its_pickle_holds_no_rows(sanitizer: Any) -> None:
    table = people()
    expect(_share_found(table["cost"], pickle.dumps(table)) == 1, "The check itself is blind.")
    fitted = configured(sanitizer)
    fitted.sanitize(table)
    # Bounds and a few quantiles are real values, unless they are paid for.
    share = _share_found(table["cost"], pickle.dumps(fitted))
    expect(share < 0.1, f"The pickle holds {share:.0%} of a column's real values.")


@only_for(Synthesizer)
def check_it_gives_out_no_raw_row(sanitizer: Any) -> None:
    table, fitted = people(), configured(sanitizer)
    releases = [fitted.fit_transform(table), fitted.transform(table), fitted.sample(150)]
    X, y = table.drop(columns="label"), table["label"]
    releases += [fitted.fit(X, y).transform(X), fitted.fit_transform(X, y)]
    # A release may be clipped to the lowest and highest value.
    inner = table.sort_values("cost")[1:-1]
    for release in releases:
        n_copied = len(release.merge(inner, on=["group", "age", "cost"]))
        expect(n_copied == 0, f"{n_copied} real rows were given out.")


@only_for(Synthesizer)
def check_two_loads_of_an_unseeded_model_differ(sanitizer: Any) -> None:
    stored = pickle.dumps(configured(sanitizer, random_state=None).fit(people()))
    first, second = (pickle.loads(stored).sample(30) for _ in range(2))
    expect(not first.equals(second), "The pickle holds the state of a random generator.")


@only_for(Synthesizer, Anonymizer)
def check_identifiers_are_not_copied(sanitizer: Any) -> None:
    table = people().assign(name=[f"patient {i}" for i in range(150)])
    table["account_id"] = np.random.default_rng(0).permutation(150) + 700_000_000
    fitted = configured(sanitizer)
    with expect_warning(SchemaWarning, "'name', 'account_id'"):
        release = fitted.sanitize(table)
    for name in ("name", "account_id"):
        expect(not set(release.get(name, [])) & set(table[name]), f"{name} was copied.")
    expect(b"patient 7" not in pickle.dumps(fitted), "The pickle holds an identifier.")


@only_for(Synthesizer)
def check_rare_categories_stay_out(sanitizer: Any) -> None:
    table = people()
    table["group"] = pd.Categorical(["secret"] * 4 + table["group"].tolist()[4:])
    fitted = configured(sanitizer, schema=Schema.infer(table), min_category_count=5)
    with expect_warning(UtilityWarning, "['group'] have categories"):
        release = fitted.sanitize(table)
    expect(b"secret" not in pickle.dumps((fitted, release)), "A rare category got out.")


@only_for(PrivateSynthesizer)
def check_the_guarantee_holds_only_when_it_should(sanitizer: Any) -> None:
    fitted = configured(sanitizer, schema=SCHEMA, random_state=None).fit(people())
    guarantee = fitted.guarantee_
    expect(guarantee.holds, f"With a public schema and no seed: {guarantee}")
    spent = sum(line.epsilon for line in guarantee.spend)
    expect(0 < spent <= guarantee.epsilon * (1 + 1e-6), f"It spent {spent}: {guarantee}")
    expect(guarantee.epsilon <= fitted.epsilon, "It claims more than it was allowed.")
    seeded = configured(sanitizer, schema=SCHEMA).fit(people())
    expect(not seeded.guarantee_.holds, "A seed must void the guarantee.")
    with expect_warning(PrivacyLeakWarning, "cost"):
        fitted.set_params(schema=Schema.infer(people())).fit(people())
    expect("nominal epsilon" in str(fitted.guarantee_), "An inferred schema is not public.")


@only_for(PrivateSynthesizer)
def check_nothing_outside_the_schema_gets_out(sanitizer: Any) -> None:
    table = people()
    table.loc[table.index[0], ["group", "cost"]] = ["secret", 7_654_321.125]
    table.loc[table.index[1], "cost"] = np.nan
    table["group"] = table["group"].astype("category")
    unused = Categorical(["secret"], from_data=True)
    fitted = configured(sanitizer, schema=Schema({**SCHEMA, "dropped": unused}))
    release = fitted.sanitize(table)
    expect(b"secret" not in pickle.dumps((fitted, release)), "An undeclared category got out.")
    expect(release["cost"].between(0, 100_000).all(), "An outlier or a missing value got out.")
    expect(release["cost"].round(2).equals(release["cost"]), "One row changed the precision.")


@only_for(Anonymizer)
def check_k_holds_when_recounted(sanitizer: Any) -> None:
    table = people(300)
    table["group"] = table["group"].mask(np.arange(300) % 7 == 0)
    table["ward"] = pd.Categorical(["secret", *np.resize(["east", "west"], 299)])
    quasi = ["group", "age", "ward"]
    fitted = configured(sanitizer, quasi_identifiers=quasi, k=3)
    release = fitted.sanitize(table)
    sizes = Counter(map(str, release[quasi].to_numpy().tolist()))
    expect(min(sizes.values()) >= 3, "Fewer than k rows share their quasi-identifiers.")
    del sizes[str([ANY] * len(quasi))]
    smallest = min(sizes.values(), default=len(release))
    expect(smallest == fitted.guarantee_.k, f"k is {smallest}: {fitted.guarantee_}")
    listed = getattr(release["ward"].dtype, "categories", [])
    expect(set(listed) <= set(release["ward"]), "The dtype lists a suppressed value.")
