"""Attacks on a sanitizer itself, which run it again and again."""
