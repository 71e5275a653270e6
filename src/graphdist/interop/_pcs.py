"""Parse a PCS file, in either syntax, into ConfigSpace's serialised form.

ConfigSpace's own PCS readers are no longer maintained. They skip lines without a bracket and
ignore the end of a line that they half understand, so a typo changes the space unseen. Here every
line matches in full or is an error.
"""

import re
from typing import Any

from graphdist._runtime.wording import brief
from graphdist.domain import DomainError

# U+FFFD stands for a byte that is not UTF-8, which only a comment may hold.
_WORD = r"[^\s,{}\[\]|\ufffd]+"
_NAME = r"[^\s,{}\[\]|=\ufffd]+"
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_SET = rf"\{{\s*(?P<values>{_WORD}(?:\s*,\s*{_WORD})*)\s*\}}"

_CHOICE = re.compile(
    rf"(?P<name>{_NAME})(?:\s+(?P<type>categorical|ordinal))?\s*{_SET}\s*\[\s*{_WORD}\s*\]"
)
_RANGE = re.compile(
    rf"(?P<name>{_NAME})(?:\s+(?P<type>real|integer))?"
    rf"\s*\[\s*(?P<lower>{_NUMBER})\s*,\s*(?P<upper>{_NUMBER})\s*\]"
    rf"\s*\[\s*{_NUMBER}\s*\]\s*(?P<flags>log|il|li|i|l|)"
)
_CONDITION = re.compile(rf"(?P<child>{_NAME})\s*\|(?P<rule>.*)")
_MEMBERSHIP = re.compile(rf"(?P<parent>{_NAME})\s+in\s*{_SET}")
# A name may hold < or >, but then a space must part it from the sign.
_COMPARISON = re.compile(
    rf"(?P<parent>{_NAME}(?=\s)|[^\s<>=]+?)\s*(?P<sign>==|!=|<|>)\s*(?P<value>(?!=){_WORD})"
)
_ASSIGNMENT = re.compile(rf"(?P<name>{_NAME})(?<![<>!])\s*=\s*(?P<value>{_NAME})")

_COMPARISONS = {"==": "EQ", "!=": "NEQ", "<": "LT", ">": "GT"}
_HEADINGS = {"conditionals:", "forbidden:"}  # ParamILS files have them; they carry no meaning.


def parse_pcs(text: str) -> dict[str, Any]:
    """Return the hyperparameters, conditions and forbidden clauses, each with its line number."""
    space: dict[str, Any] = {"hyperparameters": [], "conditions": [], "forbiddens": []}
    for number, raw in enumerate(text.split("\n"), start=1):
        line = raw.partition("#")[0].replace('"', "").replace("'", "").strip()
        if not line or line.lower() in _HEADINGS:
            continue
        try:
            section, item = _clause(line)
        except DomainError as error:
            raise DomainError(f"line {number}: cannot read {brief(line)}: {error}") from None
        space[section].append({**item, "line": number})
    return space


def _clause(line: str) -> tuple[str, dict[str, Any]]:
    if line.startswith("{"):
        return "forbiddens", _forbidden(line)
    if match := _CONDITION.fullmatch(line):
        # && binds tighter than ||, and the format has no parentheses.
        alternatives = [
            {"type": "AND", "conditions": [_test(part.strip()) for part in parts.split("&&")]}
            for parts in match["rule"].split("||")
        ]
        return "conditions", {"type": "OR", "child": match["child"], "conditions": alternatives}
    return "hyperparameters", _hyperparameter(line)


def _hyperparameter(line: str) -> dict[str, Any]:
    if match := _CHOICE.fullmatch(line):
        kind = match["type"] or "categorical"
        key = "sequence" if kind == "ordinal" else "choices"
        return {"type": kind, "name": match["name"], key: _values(match)}
    match = _RANGE.fullmatch(line)
    if match is None or (match["type"] == "real" and "i" in match["flags"]):
        raise DomainError(
            "expected a parameter such as 'x real [1, 9] [2] log', 'x [1, 9] [2]il' or "
            "'x {a, b} [a]', a condition or a forbidden clause. A comment starts with '#'."
        )
    whole = match["type"] == "integer" or "i" in match["flags"]
    return {
        "type": "uniform_int" if whole else "uniform_float",
        "name": match["name"],
        "lower": match["lower"],
        "upper": match["upper"],
        "log": "l" in match["flags"],
    }


def _test(text: str) -> dict[str, Any]:
    if match := _MEMBERSHIP.fullmatch(text):
        return {"type": "IN", "parent": match["parent"], "values": _values(match)}
    if match := _COMPARISON.fullmatch(text):
        kind = _COMPARISONS[match["sign"]]
        return {"type": kind, "parent": match["parent"], "value": match["value"]}
    raise DomainError("expected 'parent in {a, b}' or a comparison with ==, !=, < or >.")


def _forbidden(line: str) -> dict[str, Any]:
    if not line.endswith("}"):
        raise DomainError("expected a forbidden clause such as '{x=a, y=b}'.")
    body = line[1:-1].strip()
    matches = [_ASSIGNMENT.fullmatch(part.strip()) for part in body.removesuffix(",").split(",")]
    if not all(matches):
        return {"expression": body}
    clauses = [{"type": "EQUALS", **match.groupdict()} for match in matches if match]
    return {"type": "AND", "clauses": clauses}


def _values(match: re.Match[str]) -> list[str]:
    return [value.strip() for value in match["values"].split(",")]
