"""Match a file's spellings to the levels of a variable."""

from graphdist.domain import Categorical, Ordinal
from graphdist.files.numerals import MISSING, read_numeral
from graphdist.files.request import level_spelling, normal_form


class LevelMatcher:
    """Maps a cell's text to the level that it spells; to None if it is empty; else to itself."""

    def __init__(self, variable: Ordinal | Categorical, mark: str | None = None) -> None:
        self.index = variable.index
        self.mark = mark
        # The word stays, because pandas would show the level None as an empty cell.
        word = None if "None" in self.index.exact else "None"
        self.levels = [word if level is None else level for level in variable.levels]
        # Where an empty cell is a level, only the word can say that a cell is excluded.
        self.excluded = "EXC" if None in self.index.exact else None
        self.folded: dict[str, list[int]] = {}
        for code, level in enumerate(variable.levels):
            self.folded.setdefault(level_spelling(str(level)), []).append(code)

    def __call__(self, cell: str) -> object:
        text = cell.strip()
        number = read_numeral(text, self.mark)
        # The domain reads numbers as Python spells them, so others must be converted first.
        respelt = number is not None and ("," in text or self.mark == ",")
        for label in (cell, text):
            if label in self.index.exact:
                return label
        if (code := self.index.find(number if respelt else text)) is not None:
            return self.levels[code]
        if len(codes := self.folded.get(level_spelling(text), [])) == 1 and not respelt:
            return self.levels[codes[0]]
        # Programs rewrite the level "3" as 3.0 and "1e-3" as 0.001, but 1.10 may be a version.
        version = "." in text and text.endswith("0") and number is not None and number % 1
        if number is not None and not version and (code := self.index.find(number)) is not None:
            return self.levels[code]
        if text == "EXC" or text in MISSING:
            return self.excluded
        return number if respelt else normal_form(text) or None
