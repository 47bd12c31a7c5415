"""Warnings and errors that callers may want to catch or filter."""


class PrivacyLeakWarning(UserWarning):
    """Something is less private than the caller is likely to believe."""


class UtilityWarning(UserWarning):
    """A release lost something that the caller is likely to need."""


class SchemaWarning(UserWarning):
    """Tables and schema disagree, or a column was not taken at face value."""


class EmptyReleaseError(ValueError):
    """No row is left to release."""
