"""The skpriv command."""
