"""Column names: which ones are the same, which look alike, and how two of one name are kept."""

import re
import unicodedata
from collections.abc import Iterable, Sequence


def normal_form(text: str) -> str:
    """Return the text trimmed, with each accent composed with its letter."""
    return unicodedata.normalize("NFC", text.strip())


def fold(text: str) -> str:
    """Return the text without its differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """Return what 'Learning rate' and 'learning_rate' have in common."""
    return fold(name).replace("_", "").replace(" ", "")


def distinct_names(names: Sequence[str]) -> list[str]:
    """Return the names with each repeat numbered, as pandas does: a second "a" is "a.1"."""
    taken = set(names)
    if len(taken) == len(names):
        return list(names)
    repeats: dict[str, int] = {}
    distinct = []
    for name in names:
        free = name
        if name in repeats:
            while free in taken:
                repeats[name] += 1
                free = f"{name}.{repeats[name]}"
            taken.add(free)
        repeats.setdefault(name, 0)
        distinct.append(free)
    return distinct


def misspelling_of(name: str, candidates: Iterable[str]) -> str | None:
    """Return a candidate that differs from the name by its case or spacing, or by one slip."""
    key = _letters(name)
    digits = re.findall("[0-9]+", key)
    for candidate in candidates:
        other = _letters(candidate)
        if other == key:
            return candidate
        # Short names, and numbered ones such as units_2 and units_3, differ so little on purpose.
        is_long = min(len(key), len(other)) >= 3 and max(len(key), len(other)) >= 4
        if is_long and _one_slip_apart(key, other) and re.findall("[0-9]+", other) == digits:
            return candidate
    return None


def _letters(name: str) -> str:
    return name_key(name).replace("-", "").replace(".", "")


def _one_slip_apart(first: str, second: str) -> bool:
    """Say whether one letter is added, dropped, changed, or swapped with its neighbour."""
    if abs(len(first) - len(second)) > 1:
        return False
    shared = 0
    while first[shared : shared + 1] == second[shared : shared + 1] and shared < len(first):
        shared += 1
    a, b = first[shared:], second[shared:]
    swapped = a[:2] == b[:2][::-1] and a[2:] == b[2:]
    return swapped or a[1:] in (b, b[1:]) or a == b[1:]


def is_version_name(name: str) -> bool:
    """Say whether a column holds versions, among which 3.1 and 3.10 differ."""
    # A word of its own, as in "os_version" or "appVersion", and not in "conversion".
    return re.search("(?:(?<![A-Za-z])(?i:version)|(?<=[a-z])Version)$", name) is not None
