"""Judge the words in a column that holds numbers: keywords, labels or mistakes."""

import math
import re
from collections.abc import Sequence

import numpy as np

from graphdist._runtime.errors import DomainError
from graphdist._runtime.wording import Message, Option, Part, brief
from graphdist._tables import spellings
from graphdist._tables.cells import MAX_MAGNITUDE, parse_number
from graphdist._tables.columns import plain_numbers
from graphdist._tables.levels import Level, as_level
from graphdist._tables.names import misspelling_of
from graphdist._tables.times import are_other_than_seconds
from graphdist.inference.contents import Contents, Tally, is_boolean
from graphdist.inference.labels import level_order
from graphdist.inference.problems import refusal

# With more different words than this, a column is no number with a few special values.
MOST_KEYWORDS = 10

_AS_LABELS = Message("declare it as Ordinal or Categorical in ", Option("overrides"))


def keywords(contents: Contents, *, are_settings: bool) -> list[Level] | None:
    """Return the keywords that stand beside a column's numbers, or None if it holds labels.

    A word that looks like a mistake is an error. Settings that a program wrote hold no mistakes.
    """
    words = contents.words
    _refuse_ambiguous(contents)
    if words and not are_settings and all(_is_extreme(word) for word, _ in words):
        raise _stray(contents, words, "Empty such cells or drop their rows")
    if _holds_labels(contents):
        return None
    if len(words) > MOST_KEYWORDS:
        doubtful = words
    elif are_settings:
        doubtful = []
    else:
        doubtful = [(word, count) for word, count in words if _is_doubtful(word, count, contents)]
    if doubtful:
        raise _stray(contents, doubtful, "Correct or empty such cells")
    return sorted((word for word, _ in words), key=level_order)


def _holds_labels(contents: Contents) -> bool:
    words, ranked = contents.words, contents.ranked
    distinct = contents.distinct_numbers
    if distinct <= 1:
        return True
    if all(_is_usual_keyword(word) for word, _ in words):
        # One table may hold as 0 and 1 what another holds as False and True.
        are_flags = distinct == 2 and (ranked[0], ranked[-1]) == (0, 1)
        return are_flags and any(is_boolean(word) for word, _ in words)
    if any(type(word) is tuple for word, _ in words):
        return True
    if len(words) > MOST_KEYWORDS:
        return contents.word_count >= len(ranked) / 10
    mostly_words = len(words) > distinct and contents.word_count >= len(ranked)
    return mostly_words and not all(_is_mark(word) for word, _ in words)


def _is_usual_keyword(word: Level) -> bool:
    return is_boolean(word) or str(word).strip().lower() in spellings.KEYWORDS


def _is_mark(word: Level) -> bool:
    return re.fullmatch(spellings.MISSING_MARK, str(word).strip()) is not None


def _is_extreme(word: Level) -> bool:
    """Whether the word is a number after all: infinite, or too large to hold."""
    return parse_number(str(word)) is not None


def _is_doubtful(word: Level, count: int, contents: Contents) -> bool:
    if _is_usual_keyword(word):
        return False
    text = str(word).strip()
    if _is_mark(word) or _is_extreme(word) or re.fullmatch(spellings.DATE, text):
        return True
    # A slip of the hand does not repeat, is no phrase, and is rare beside the numbers.
    is_phrase = len(re.findall(r"[^\W\d]{2,}", text)) > 1
    if count > 1 or is_phrase or contents.word_count >= len(contents.ranked):
        return False
    # Where a few numbers recur as options, a whole word is one more, unless it misspells another.
    are_options = contents.distinct_numbers <= min(MOST_KEYWORDS, len(contents.ranked) / 10)
    others = [str(other) for other, _ in contents.words if other != word]
    is_new_word = text.isalpha() and len(text) > 2 and not misspelling_of(text, others)
    return not (are_options and is_new_word)


def _refuse_ambiguous(contents: Contents) -> None:
    """Refuse dates and numbers with two readings: as labels they would lose their order."""
    ambiguous = contents.ambiguous
    other_words = len(contents.words) - len(ambiguous)
    if ambiguous and len(ambiguous) + contents.distinct_numbers > other_words:
        row, cell = contents.first_of(ambiguous)
        raise refusal(
            contents.name, "is ambiguous: ", row, f" is {brief(cell)}, which {ambiguous[cell]}",
            remedy=Message("Convert the column, ", _AS_LABELS), value=cell,
        )  # fmt: skip


def _stray(contents: Contents, strays: Tally, remedy: Part) -> DomainError:
    """Return the error that blames the first of the odd cells."""
    row, cell = contents.first_of([word for word, _ in strays])
    cause = f" is {brief(cell)}"
    if type(cell) is int:
        cause += ", too large to be held exactly"
    if type(cell) is float and math.isfinite(cell):
        cause += f", beyond {MAX_MAGNITUDE}"
    if others := sum(count for _, count in strays) - 1:
        cause += f" (and {others} more)"
    held = "dates" if "datetime" in contents.units else "numbers"
    return refusal(
        contents.name, f"holds {held}, but ", row, cause,
        remedy=Message(remedy, ", ", _AS_LABELS), value=cell,
    )  # fmt: skip


def refuse_mixed_units(contents: Contents) -> None:
    """Refuse numbers that cannot be compared, such as dates and prices, and blame the rarer."""
    if not contents.has_units:
        return
    units = dict(contents.units)
    currencies = [unit for unit in units if unit and unit in spellings.CURRENCIES]
    in_text = {unit for labels in contents.labelled for unit in labels.quantities.units.values()}
    # A sum may lack its sign, and a table that was decoded holds its times as plain seconds.
    may_be_seconds = not in_text or not _has_plain_labels(contents)
    if _has_dates_in_another_unit(contents):
        units.setdefault(None, 0)  # Zeros are not counted, and among dates they are fillers.
    elif currencies or may_be_seconds:
        units.pop(None, None)
    if len(units) < 2:
        return
    rarest, *_, commonest = sorted(units, key=lambda unit: (units[unit], str(unit)))
    cause: list[Part] = [f"mixes {_unit_name(commonest)} with {_unit_name(rarest)}"]
    cell = None
    if odd := _cells_in(contents, rarest):
        row, cell = contents.first_of(odd)
        cause += [": ", row, f" is {brief(cell)}"]
    raise refusal(contents.name, *cause, remedy="Correct or empty the odd cells", value=cell)


def _has_dates_in_another_unit(contents: Contents) -> bool:
    """Whether numbers stand beside dates, and are neither among them nor likely as seconds."""
    if "datetime" not in contents.units:
        return False
    numbers = np.concatenate(contents.numbers_by_table)
    plain = np.concatenate([plain_numbers(column) for column in contents.columns])
    dates = numbers[np.isnan(plain) & np.isfinite(numbers)]
    if not len(dates):
        return False
    is_apart = (plain < dates.min()) | (plain > dates.max())
    return bool((is_apart & are_other_than_seconds(plain)).any())


def _has_plain_labels(contents: Contents) -> bool:
    return bool(_cells_in(contents, None))


def _cells_in(contents: Contents, unit: str | None) -> Sequence[Level]:
    """Return the labels that are numbers in this unit."""
    return [
        as_level(labels.labels[code])
        for labels in contents.labelled
        for code, number in enumerate(labels.numbers.tolist())
        if labels.counts[code] and math.isfinite(number) and number != 0
        if labels.quantities.units.get(code, labels.column.unit) == unit
    ]


def _unit_name(unit: str | None) -> str:
    names = {None: "numbers", "datetime": "dates", "timedelta": "durations", "%": "percentages"}
    return names.get(unit, f"sums in {unit}")
