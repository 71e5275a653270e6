"""Spell new cells as the column above them does, so that the sheet stays of one kind."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from graphdist._tables import spellings

_FIGURE = re.compile(r"[-+]?[.,]?[0-9](?:[0-9.,]*[0-9])?")


def spelt_like(texts: Collection[str], cells: Sequence[Any], mark: str) -> list[Any]:
    """Return numbers as percentages, sums of money or durations, if that is what `texts` are."""
    filled = [text for text in texts if text not in (*spellings.EMPTY, *spellings.MISSING)]
    times = f"{spellings.CLOCK_DURATION}|{spellings.TIME_OF_DAY}"
    are_times = bool(filled) and all(re.fullmatch(times, text) for text in filled)
    model = min((text for text in filled if re.fullmatch(spellings.AMOUNT, text)), default=None)

    def spelt(cell: Any) -> Any:
        if type(cell) not in (int, float):
            return cell
        if are_times and cell >= 0:
            minutes, seconds = divmod(cell, 60)
            fraction = f"{seconds:012.9f}".rstrip("0").removesuffix(".")
            return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{fraction}"
        if model is None:
            return cell
        figure = f"{cell * 100 if '%' in model else cell:.12f}".rstrip("0").removesuffix(".")
        return _FIGURE.sub(figure.replace(".", mark), model.lstrip("-+"), count=1)

    return list(map(spelt, cells))
