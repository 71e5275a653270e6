"""Tables in Markdown."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a table, with two decimals for floats."""
    rule = "|---" * len(titles) + "|"
    lines = [_line(titles), rule, *map(_line, rows)]
    return "\n".join(lines)


def by_instance(title: str, numbers: Sequence[int], errors: Mapping[str, Sequence[float]]) -> str:
    """Return a table of each model's error on each instance, and their geometric mean."""
    rows = []
    for name, row in errors.items():
        geometric_mean = np.prod(row) ** (1 / len(row))
        rows.append((name, *row, geometric_mean))
    return table([title, *(f"#{number}" for number in numbers), "Geometric mean"], rows)


def _line(cells: Sequence[object]) -> str:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"| {' | '.join(texts)} |"
