"""Which character separates the cells of a text file."""

from __future__ import annotations

import csv
from collections import Counter


def likeliest_separator(lines: list[str], *, preferring: str | None = None) -> str:
    """Choose the one that splits the most rows alike. `csv.Sniffer` is misled by a title.

    A tie goes to the earliest in `preferring`, if that is given, or else to the most columns.
    """

    def regularity(separator: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        try:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            widths.update(len(cells) for cells in reader if "".join(cells).strip())
        except csv.Error:
            return 0, 0
        width = max(widths, key=lambda width: width * widths[width], default=1)
        return (widths[width], 0 if preferring else width) if width > 1 else (0, 0)

    return max(preferring or ",;\t|", key=regularity)
