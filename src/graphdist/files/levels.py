"""Match a file's spellings to the levels of a variable."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from graphdist.files.formulas import unescape
from graphdist.files.numerals import MISSING, read_numeral
from graphdist.files.request import fold


class LevelMatcher:
    """Maps a cell's text to the level that it spells; to None if it is empty; else to itself."""

    def __init__(self, levels: Sequence[object], mark: str | None = None) -> None:
        self.mark = mark
        # Where an empty cell is a level, only the word can say that a cell is excluded.
        self.excluded = "EXC" if any(level is None or level == "" for level in levels) else None
        self.exact = {str(level): level for level in levels}
        self.exact.update({level: level for level in levels if isinstance(level, str)})
        self.loose: dict[object, list[object]] = defaultdict(list)
        for level in levels:
            self.loose[fold(str(level))].append(level)
            if (number := read_numeral(str(level), ".")) is not None:
                self.loose[number].append(level)
            elif isinstance(level, bool | np.bool_):
                self.loose["bit", int(level)].append(level)

    def __call__(self, cell: str) -> object:
        text = unescape(cell.strip())
        for spelling in (unescape(cell), cell, text):
            if spelling in self.exact:
                return self.exact[spelling]
        if text in ("", "EXC"):
            return self.excluded if text else None
        number = read_numeral(text, self.mark)
        for key in (fold(text), number, ("bit", number)):
            if len(candidates := self.loose.get(key, ())) == 1:
                return candidates[0]
        if text in MISSING:
            return self.excluded
        return text if number is None else number
