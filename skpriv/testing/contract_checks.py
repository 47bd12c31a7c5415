"""Checks of what each method returns."""

from __future__ import annotations

import copy
import pickle
from typing import Any

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from skpriv.base.anonymizer import Anonymizer
from skpriv.base.synthesizer import Synthesizer
from skpriv.compose.sanitized import SanitizedClassifier
from skpriv.exceptions import PrivacyLeakWarning
from skpriv.metrics.scorer import similarity_scorer
from skpriv.preprocessing.table_encoder import TableEncoder
from skpriv.testing.support import (
    configured,
    expect,
    expect_error,
    expect_warning,
    only_for,
    people,
)


def check_sanitize_gives_a_shuffled_table_with_a_fresh_index(sanitizer: Any) -> None:
    table = people()
    release = configured(sanitizer).sanitize(table)
    assert_frame_equal(table, people(), obj="The input, after sanitize,")
    expect(list(release.columns) == list(table.columns), "The columns changed.")
    expect(release.index.equals(pd.RangeIndex(len(release))), "The index is not fresh.")
    places = pd.Index(table["cost"]).get_indexer(release["cost"])
    places = places[places >= 0]
    expect(len(places) < 20 or (np.diff(places) < 0).mean() > 0.2, "The rows kept their order.")


def check_sanitize_returns_features_and_target_together(sanitizer: Any) -> None:
    table = people()
    X, y = configured(sanitizer).sanitize(table.drop(columns="label"), table["label"])
    expect(list(X.columns) == ["group", "age", "cost"], "The features' columns changed.")
    expect(y.name == "label" and X.index.equals(y.index), "y does not go with X.")
    expect(set(y) <= {"no", "yes"}, "y has new classes.")


def check_a_seed_repeats_the_release(sanitizer: Any) -> None:
    before: Any = np.random.get_state()  # noqa: NPY002
    first = configured(sanitizer)
    release = first.fit_transform(people())
    assert_frame_equal(release, first.transform(people()))
    assert_frame_equal(release, configured(sanitizer).fit(people()).transform(people()))
    expect(first.transform_mode_ == "release", "Without y, the mode must be 'release'.")
    after: Any = np.random.get_state()  # noqa: NPY002
    expect((before[1] == after[1]).all() and before[2] == after[2], "NumPy's global state moved.")


@only_for(Synthesizer)
def check_each_sample_is_new(sanitizer: Any) -> None:
    fitted = configured(sanitizer).fit(people())
    twin = copy.deepcopy(fitted)
    first, second = fitted.sample(40), fitted.sample(40)
    expect(first.shape == (40, 4) and not first.equals(second), "Two samples are the same.")
    assert_frame_equal(first, twin.sample(40))
    assert_frame_equal(second, twin.sample(40))


@only_for(Anonymizer)
def check_fit_transform_keeps_order_and_index(sanitizer: Any) -> None:
    table = people()
    release = configured(sanitizer).fit_transform(table)
    expect(release.index.is_monotonic_increasing, "The order changed.")
    expect(release["label"].equals(table["label"][release.index]), "Rows lost their index.")


@only_for(Synthesizer, Anonymizer)
def check_a_supervised_pipeline_predicts_on_real_rows(sanitizer: Any) -> None:
    table = people(200)
    X, y = table.drop(columns="label"), table["label"]
    step = configured(sanitizer)
    pipe = make_pipeline(step, TableEncoder(), DecisionTreeClassifier(random_state=0))
    pipe.fit(X[:150], y[:150])
    expect(step.transform_mode_ == "predict", "After fit_transform(X, y) the mode is 'predict'.")
    prepared = step.transform(X[150:])
    expect(prepared.index.equals(X.index[150:]), "Rows were dropped in mode 'predict'.")
    expect((prepared["cost"] == X["cost"][150:]).mean() > 0.5, "The rows are not the real ones.")
    expect(len(pipe.predict(X[150:])) == 50, "The pipeline does not predict for each row.")
    expect(any("labels" in c for c in step.guarantee_.caveats), "No caveat names the real labels.")
    with expect_warning(PrivacyLeakWarning, "training rows"):
        step.transform(X[:150])
    with expect_error("clone"):
        step.sanitize(X)


def check_scorers_find_the_rows_until_it_is_pickled(sanitizer: Any) -> None:
    table = people()
    X, y = table.drop(columns="label"), table["label"]
    tree = make_pipeline(TableEncoder(), DecisionTreeClassifier(random_state=0))
    model = SanitizedClassifier(configured(sanitizer), tree).fit(X, y)
    score = similarity_scorer(model, X, y)
    expect(0 < score <= 1, f"The similarity is {score}.")
    expect(similarity_scorer(copy.deepcopy(model), X, y) == score, "deepcopy lost the release.")
    loaded = pickle.loads(pickle.dumps(model))
    expect((loaded.predict(X) == model.predict(X)).all(), "The pickled model predicts otherwise.")
    with expect_error("pickled"):
        similarity_scorer(loaded, X, y)


def check_bad_input_is_named(sanitizer: Any) -> None:
    own = sanitizer.get_params(deep=False)
    with expect_error("empty"):
        configured(sanitizer).fit(people()[:0])
    bad: dict[str, tuple[Any, str]] = {
        "transform_mode": ("publish", "transform_mode"),
        "epsilon": (0, "epsilon"),
        "k": (151, "k=151"),
        "quasi_identifiers": (["gruop"], "gruop.*group"),
    }
    for name, (value, pattern) in bad.items():
        if name in own:
            with expect_error(pattern):
                configured(sanitizer, **{name: value}).fit(people())
