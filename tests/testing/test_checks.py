import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from skpriv import (
    BayNet,
    IndHist,
    NHSSanitizer,
    OutlierCapper,
    PrivBayes,
    SanitizedClassifier,
    SanitizedRegressor,
    Synthesizer,
    Unsanitized,
)
from skpriv.testing import (
    check_sanitizer,
    expected_failed_checks,
    parametrize_with_sanitizer_checks,
)


@parametrize_with_sanitizer_checks(
    [Unsanitized(), NHSSanitizer(), IndHist(), BayNet(degree=2, binning="quantile"), PrivBayes()]
)
def test_the_contract(sanitizer, check):
    check(sanitizer)


@pytest.mark.filterwarnings("ignore::skpriv.PrivacyLeakWarning", "ignore::skpriv.UtilityWarning")
@parametrize_with_checks(
    [
        Unsanitized(),
        NHSSanitizer(k=2, quasi_identifiers=[0]),
        IndHist(),
        BayNet(),
        PrivBayes(),
        OutlierCapper(),
        SanitizedClassifier(Unsanitized(random_state=0), LogisticRegression()),
        SanitizedRegressor(Unsanitized(random_state=0), Ridge()),
    ],
    expected_failed_checks=expected_failed_checks,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


class Bootstrap(Synthesizer):
    """Passes off real rows as new ones."""

    def __init__(self, schema=None, transform_mode="auto", random_state=None):
        self.schema = schema
        self.transform_mode = transform_mode
        self.random_state = random_state

    def _fit(self, data, rng):
        self._rows = data.columns

    def _sample(self, n_rows, rng):
        rows = rng.integers(len(self._rows[0]), size=n_rows)
        return [column[rows] for column in self._rows]


class GloballySeeded(IndHist):
    def _fit(self, data, rng):
        np.random.random()  # noqa: NPY002
        super()._fit(data, rng)


@pytest.mark.parametrize(
    ("sanitizer", "message"), [(Bootstrap(), "pickle holds"), (GloballySeeded(), "global state")]
)
def test_a_faulty_third_party_sanitizer_is_caught(sanitizer, message):
    with pytest.raises(AssertionError, match=message):
        check_sanitizer(sanitizer)
