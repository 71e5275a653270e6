"""Match a file's spellings to the levels of a variable."""

from collections.abc import Sequence

from graphdist._tables import spellings
from graphdist._tables.levels import Level, LevelIndex
from graphdist._tables.names import fold, normal_form
from graphdist.files.numerals import read_numeral


def _loosely(text: str) -> str:
    """Return what 'Adam', 'ADAM' and 'adam.' have in common."""
    return fold(text).removesuffix(".")


class LevelMatcher:
    """Maps a cell's text to the level that it spells; to None if it is empty; else to itself."""

    def __init__(self, levels: Sequence[Level], mark: str | None = None) -> None:
        self.index = LevelIndex(levels)
        self.mark = mark
        # The word stays, because pandas would show the level None as an empty cell.
        none = None if spellings.NONE in self.index.exact else spellings.NONE
        self.levels = [none if level is None else level for level in levels]
        #: Where an empty cell is a level, only the word can say that a cell is excluded.
        self.excluded = spellings.EXCLUDED if None in self.index.exact else None
        self._loose_codes: dict[str, list[int]] = {}
        for code, level in enumerate(levels):
            self._loose_codes.setdefault(_loosely(str(level)), []).append(code)

    def __call__(self, cell: str) -> object:
        text = cell.strip()
        for label in (cell, text):
            if label in self.index.exact:
                return label

        number = read_numeral(text, self.mark)
        # The domain reads numbers as Python spells them, so others must be converted first.
        is_respelt = number is not None and ("," in text or self.mark == ",")
        code = self.index.find(number if is_respelt else text)
        if code is None and not is_respelt:
            alike = self._loose_codes.get(_loosely(text), [])
            code = alike[0] if len(alike) == 1 else None
        if code is None and number is not None:
            # Programs rewrite the level "3" as 3.0 and "1e-3" as 0.001, but 1.10 may be a version.
            is_version = "." in text and text.endswith("0") and number % 1 != 0
            code = None if is_version else self.index.find(number)

        if code is not None:
            return self.levels[code]
        if text == spellings.EXCLUDED or text in spellings.MISSING:
            return self.excluded
        if is_respelt:
            return number
        return normal_form(text) or None
