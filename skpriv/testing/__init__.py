"""Checks that every sanitizer passes, third-party ones too."""

from skpriv.testing.runner import check_sanitizer, parametrize_with_sanitizer_checks
from skpriv.testing.sklearn_checks import expected_failed_checks

__all__ = ["check_sanitizer", "expected_failed_checks", "parametrize_with_sanitizer_checks"]
