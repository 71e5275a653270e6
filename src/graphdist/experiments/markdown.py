"""Tables in Markdown."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table, with two decimals for floats."""
    lines = [_line(titles), "|---" * len(titles) + "|", *map(_line, rows)]
    return "\n".join(lines)


def by_instance(title: str, numbers: Sequence[int], errors: Mapping[str, Sequence[float]]) -> str:
    """Return a table of each model's error on each instance, and their geometric mean."""
    rows = [(name, *row, np.prod(row) ** (1 / len(row))) for name, row in errors.items()]
    return table([title, *(f"#{number}" for number in numbers), "Geometric mean"], rows)


def _line(cells: Sequence[object]) -> str:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"| {' | '.join(texts)} |"
