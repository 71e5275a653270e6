"""What a column's name says about it."""

import re
from functools import lru_cache


@lru_cache(maxsize=4096)
def words_of(text: str) -> tuple[str, ...]:
    """Return the words of a name in lower case, whether it is snake_case or camelCase."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return tuple(re.findall(r"[^\W_]+", spaced.casefold()))


def shared_start(name: str, other: str) -> int:
    """Count the words with which both names begin, as `svc:degree` and `svc:kernel` do."""
    shared = 0
    for own_word, other_word in zip(words_of(name), words_of(other), strict=False):
        if own_word != other_word:
            break
        shared += 1
    return shared
