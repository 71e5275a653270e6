"""The one list of how cells are spelt: empty and missing cells, booleans, numbers and times.

Each pattern is text for a full match, in the syntax that `re` and Arrow's RE2 share.
"""

#: Says that a variable does not apply.
EXCLUDED = "EXC"
#: Empty in any column, unless it is a declared level.
EMPTY = ("", EXCLUDED)
#: What programs write for a missing value. Empty, unless it is a level.
MISSING = ("NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "<NA>", "NaT")
#: What a file makes of Python's None. A level among words, and empty in a numeric variable.
NONE = "None"
#: In any letter case.
BOOLEANS = {"true": True, "false": False}
#: What people type for a missing value. Among numbers, these are mistakes and not keywords.
MISSING_MARK = r"(?i:\W*|#.*|n\.?/?a\.?|<na>|null|missing|unknown)"
#: What settings take in place of a number, in lower case. Even once, these are no mistakes.
KEYWORDS = (
    "none", "auto", "default", "scale", "sqrt", "log2", "off", "all", "full", "max", "min", "mle",
    "best", "optimal", "adaptive", "balanced", "unlimited", "mean", "median", "warn", "random",
)  # fmt: skip
SPREADSHEET_ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
#: What R writes for a missing value, without the quotes that it puts around a word.
R_MISSING = "NA"
#: What people type for "the same as above".
DITTO_MARKS = ('"', "''", "\N{DITTO MARK}", "\N{RIGHT DOUBLE QUOTATION MARK}")

MINUS_SIGN = "\N{MINUS SIGN}"
GROUPING_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
CURRENCIES = "$€£¥"


def _numeral(decimal: str, group: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:[{group}{GROUPING_SPACES}][0-9]{{3}})+"
    whole = f"(?:[0-9]+|{grouped})"
    digits = rf"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"
    return f"[-+{MINUS_SIGN}]?(?:{digits}|(?i:inf|infinity))"


#: A number, by its decimal mark. The other mark groups thousands.
NUMERAL = {".": _numeral(".", ","), ",": _numeral(",", ".")}
#: A number whose leading zeros show that it is a code, as in 007.
CODE = r"0[0-9]+"
#: How accountants write a negative number: (2.5) or 2.5-.
ACCOUNTING_NEGATIVE = r"\([0-9]+(?:\.[0-9]+)?\)|[0-9][0-9.,]*-"
_SPACE = f"[ {GROUPING_SPACES}]?"
_FIGURE = f"[.,]?[0-9](?:[0-9.,{GROUPING_SPACES}]*[0-9])?"
_SIGN = f"[-+{MINUS_SIGN}]?"
#: A percentage or a sum of money.
AMOUNT = f"{_SIGN}(?:[{CURRENCIES}]{_SPACE}{_SIGN}{_FIGURE}|{_FIGURE}{_SPACE}[%{CURRENCIES}])"

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_MONTH = "(?i:" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + r"|sept)\.?"
#: What may follow any date.
TIME_AFTER_DATE = r"(?:(?:T|,? )[0-9][0-9]?:[0-9][0-9].*)?"
#: 2024-01-31 or 2024/1/31.
YEAR_FIRST_DATE = r"[0-9]{4}(?:-[0-9][0-9]-[0-9][0-9]|/[0-9][0-9]?/[0-9][0-9]?)"
#: 31.01.2024, which has the day first wherever it is used.
DOTTED_DATE = r"[0-9][0-9]?\.[0-9][0-9]?\.[0-9]{4}"
#: 01/02/2024 or 01-02-2024, which may have the day or the month first.
SLASHED_DATE = r"[0-9][0-9]?(?:/[0-9][0-9]?/|-[0-9][0-9]?-)[0-9]{4}"
#: 31 Jan 2024, 31-Jan-2024 or January 31, 2024.
NAMED_DATE = f"(?:[0-9][0-9]?[ -]{_MONTH}[ -]|{_MONTH} [0-9][0-9]?,? )[0-9]{{4}}"
#: 01/02/24 or 31-Jan-24, which has no century, and may even have the year first.
SHORT_DATE = f"[0-9][0-9]?(?:/[0-9][0-9]?/|[ -]{_MONTH}[ -])[0-9][0-9]"
#: Anything that is meant as a date, whether or not it can be read.
DATE = (
    f"(?:{YEAR_FIRST_DATE}|{DOTTED_DATE}|{SLASHED_DATE}|{NAMED_DATE}|{SHORT_DATE})"
    + TIME_AFTER_DATE
)

#: A duration as pandas or Python prints it, or a time of day with seconds: 2 days 03:00:01.5.
CLOCK_DURATION = r"(?:-?[0-9]+ days?,? \+?)?[0-9]+:[0-5][0-9]:[0-5][0-9](?:\.[0-9]+)?|-?[0-9]+ days"
#: A duration as JSON has it: P2DT3H0M1.5S. Years and months have no fixed length.
ISO_DURATION = r"-?P(?:-?[0-9]+D)?T(?:[0-9]+H)?(?:[0-9]+M)?[0-9]+(?:\.[0-9]+)?S"
#: 09:30. A ratio may look the same, so it counts only if its whole column is times.
TIME_OF_DAY = r"(?:[01][0-9]|2[0-3]):[0-5][0-9]"
