"""Tell the columns that number, name or describe their rows, and the numbers that are codes."""

import re

import numpy as np

from graphdist._runtime.arrays import Floats
from graphdist._tables.names import is_version_name
from graphdist.inference.contents import Contents
from graphdist.inference.names import words_of
from graphdist.inference.scales import are_whole

# Below this many cells, honest labels are often all different.
ENOUGH_CELLS = 20
MANY_LEVELS = 100
SENTENCE_WORDS = 6
# Few magnitudes have this many digits in every row.
CODE_DIGITS = 9

# Each pattern is matched against the words of a name, in lower case, with a space between them.
_NUMBER = "(no|nr|num|nbr|number)"
_KEY = re.compile(
    r"|index|idx|unnamed \d+|index level \d+|level 0|row ?(names?|labels?)|(.* )?(id|uuid|guid)"
    r"|id .*|(row|user|run|trial|record|case|subject|patient|customer)id"
)
_ROWS = "(row|run|trial|record|obs|observation|respondent|participant|subject|patient|serial|entry)"
_COUNTED = "(sample|case|order|line|item|seq|sequence|experiment|exp|job|response|s|sl|sr)"
_ROW_NUMBER = re.compile(f"no|nr|sno|{_ROWS}|({_ROWS}|{_COUNTED}) ?({_NUMBER}|idx|index)")
_MAYBE_ROW_NUMBER = re.compile("number|num|sample|case|order|line|seq|sequence|key")
_ENDS_AS_A_NUMBER = re.compile(f".* ({_NUMBER}|idx|index)")
_CODE = re.compile(
    r"(.* )?(code|zip|zipcode|postcode|postal|plz|fips|geoid|pid|parcel|apn|isbn|ean|upc|sku|ssn"
    r"|postleitzahl|pincode|postnummer|cep|zcta|phone|telephone|naics|sub ?class)( ?\d)?"
    r"|(.* )?(account|parcel|phone|serial|flight|invoice|ticket|order|customer|part|policy|badge"
    rf"|licen[cs]e|registration|reference|ref|id) ?{_NUMBER}"
)
_MAYBE_CODE = re.compile(
    r"(.* )?(class|type|category|region|district|county|country|tract|ward|precinct)|state|flight"
)
# With one of these in its name, a column holds an amount of something, as in `lines_of_code`.
_AMOUNTS = frozenset({
    "of", "per", "in", "by", "to", "from", "with", "has", "is", "n", "count", "total", "sum",
    "mean", "avg", "max", "min", "share", "rate", "ratio", "percent", "pct", "size", "length",
    "bytes", "time", "timestamp", "date", "price", "amount", "value", "income", "population",
    "params", "revenue", "sales", "cost", "budget", "profit", "assets", "gdp", "volume", "views",
    "steps", "tokens", "flops", "cycles", "parameters", "memory",
})  # fmt: skip
# Classes of these are bands of a scale, as in `age_category`, and so have an order.
_GRADED = frozenset({
    "age", "weight", "height", "bmi", "speed", "risk", "severity", "priority", "quality", "grade",
    "level", "rank", "rating", "score", "damage", "wind", "storm", "hurricane", "salary", "wealth",
    "education", "social", "passenger", "energy", "efficiency",
})  # fmt: skip
_CALENDAR = frozenset({"year", "month", "week", "day", "hour", "minute", "second"})
# What people vary one step at a time. A plural, as in `layers`, is a count too.
_SWEPT = _AMOUNTS | _GRADED | _CALENDAR | {
    "num", "step", "epoch", "iteration", "iter", "round", "generation", "period", "lag", "depth",
    "width", "degree", "dim", "dimension", "window", "radius", "distance", "position", "dose",
    "temperature", "threshold", "batch", "horizon", "frequency", "alpha", "beta", "gamma",
}  # fmt: skip


def _name_words(name: str) -> str:
    return " ".join(words_of(name.replace("#", " no ")))


def named_as_identifier(name: str) -> bool:
    """Whether the name says that the column holds keys, such as `id`, `idx` or `run_id`."""
    words = _name_words(name)
    return bool(_KEY.fullmatch(words)) and bool(words or not name.strip())


def named_as_code(name: str) -> bool:
    """Whether the name says that the column holds keys or codes, such as `user_id` or `zip`."""
    return named_as_identifier(name) or _matches_code(_CODE, name)


def _matches_code(pattern: re.Pattern[str], name: str) -> bool:
    words = words_of(name)
    if not pattern.fullmatch(_name_words(name)):
        return False
    return _AMOUNTS.isdisjoint(words) and words[0] not in ("num", "number", "no")


def padded_as_codes(contents: Contents) -> bool:
    """Whether numbers have leading zeros, and are not the months or hours of a calendar."""
    words = words_of(contents.name)
    is_calendar = bool(words) and _CALENDAR.issuperset(set(words) - {"of"})
    return not is_calendar and contents.has_leading_zeros()


def holds_versions(contents: Contents) -> bool:
    """Whether numbers are dotted versions, which as magnitudes would put 3.10 below 3.9."""
    return is_version_name(contents.name) and not are_whole(contents.ranked)


def holds_long_codes(contents: Contents) -> bool:
    """Whether many cells are integers too long for a float, as 64-bit seeds and keys are."""
    if contents.word_count < max(ENOUGH_CELLS, len(contents.ranked)):
        return False
    return all(str(word).strip().lstrip("-").isdecimal() for word, _ in contents.words)


def holds_codes(contents: Contents) -> bool:
    """Whether a column's numbers are whole, and labels by their name or by their look."""
    name, ranked = contents.name, contents.ranked
    cells = len(ranked)
    if named_as_code(name):
        is_code = True
    elif _matches_code(_MAYBE_CODE, name) and _GRADED.isdisjoint(words_of(name)):
        repeats = contents.distinct_numbers <= cells / 2
        is_code = cells < ENOUGH_CELLS or repeats or _have_one_length(ranked, least=4)
    else:
        is_code = _look_like_codes(ranked) and _AMOUNTS.isdisjoint(words_of(name))
    return is_code and not contents.has_units and are_whole(ranked)


def _have_one_length(ranked: Floats, *, least: int) -> bool:
    """Whether all numbers have as many digits, and at least `least`."""
    if ranked[0] < 10 ** (least - 1):
        return False
    return len(str(int(ranked[0]))) == len(str(int(ranked[-1])))


def _look_like_codes(ranked: Floats) -> bool:
    """Whether the numbers are long, of one length, and neither round sums nor times."""
    if len(ranked) < ENOUGH_CELLS or not _have_one_length(ranked, least=CODE_DIGITS):
        return False
    # Seconds since 1970, or a finer unit, and dates such as 202401311200, start with 10 to 21.
    may_be_times = ranked[0] >= 1e9 and str(int(ranked[-1]))[:2] <= "21"
    # Sums in hundreds and sizes in powers of two are alike multiples of 4.
    are_round = np.mean(ranked % 4 == 0) >= 0.75
    return not (may_be_times or are_round)


def numbers_the_rows(contents: Contents) -> bool:
    """Whether a column's name and its numbers, all different, are those of a row identifier.

    Each table is judged apart, since two tables may well hold the same rows.
    """
    words = _name_words(contents.name)
    is_sure = named_as_identifier(contents.name) or bool(_ROW_NUMBER.fullmatch(words))
    if not is_sure and not _MAYBE_ROW_NUMBER.fullmatch(words):
        return bool(_ENDS_AS_A_NUMBER.fullmatch(words)) and may_count_rows(contents)
    if contents.is_time or not are_whole(contents.ranked):
        return False
    for numbers in contents.numbers_by_table:
        given = numbers[~np.isnan(numbers)]
        if len(np.unique(given)) < len(given) or len(given) < len(numbers) / 2:
            return False
    # Under a name that an amount could have too, the numbers must be many or lie close together.
    ranked = contents.ranked
    distinct = contents.distinct_numbers
    return is_sure or distinct >= ENOUGH_CELLS or ranked[-1] - ranked[0] < 2 * distinct


def may_count_rows(contents: Contents) -> bool:
    """Whether a long column holds 0 or 1 to n once each: a row number, or else a sweep."""
    ranked = contents.ranked
    if len(ranked) < ENOUGH_CELLS or ranked[0] not in (0, 1):
        return False
    longest = max(map(len, contents.columns))
    if ranked[-1] - ranked[0] != longest - 1 or not are_whole(ranked):
        return False
    return contents.distinct_numbers == longest


def may_be_swept(name: str) -> bool:
    """Whether the name is that of a quantity, or a symbol such as `k` or `x0`."""
    if name == "X":  # What R calls the row labels of a file that it reads back.
        return False
    if re.fullmatch(r"\w_?\d*", name):
        return True
    return any(word in _SWEPT or word.endswith("s") for word in words_of(name))


def why_no_labels(contents: Contents) -> str | None:
    """Return what shows that a column's labels are names or free text, or None."""
    sizes = [sum(count for _, count in tally) for tally in contents.tallies]
    most = max(sizes)
    if not most:
        return None
    pairs = zip(contents.tallies, contents.columns, strict=True)
    all_different = all(len(tally) == len(column) for tally, column in pairs)
    if all_different and named_as_identifier(contents.name):
        return "its name and its values, all different, are those of a row identifier"
    for tally, size in zip(contents.tallies, sizes, strict=True):
        if size < most:
            continue
        distinct = len(tally)
        nearly_all = most >= ENOUGH_CELLS and distinct >= 0.9 * most
        if nearly_all or distinct > max(MANY_LEVELS, most / 2):
            return f"it holds {distinct} different labels in {most} cells, like names or free text"
        if distinct == most > 1:
            words = sum(len(label.split()) for label, _ in tally if type(label) is str)
            if words >= SENTENCE_WORDS * most:
                return "it holds a different sentence in each cell"
    return None
