"""Read the headers of several lines that known tools write, as one row of names."""

from collections.abc import Sequence

from graphdist._tables.exports import OPTUNA, QUALTRICS, SURVEY_MONKEY, find_export, flat_name

Rows = Sequence[Sequence[str]]

#: What SurveyMonkey puts below a question that has one column.
SURVEY_SUBHEADINGS = ("Response", "Open-Ended Response")


def stacked_names(rows: Rows) -> tuple[list[str], int] | None:
    """Return the names and how many of the first rows hold them, or None for any other header."""
    if len(rows) < 2 or len(rows[0]) != len(rows[1]):
        return None
    return _of_qualtrics(rows) or _of_survey_monkey(rows) or _of_optuna(rows)


def _tool(names: Sequence[str]) -> str | None:
    export = find_export(names)
    return None if export is None else export.tool


def _of_qualtrics(rows: Rows) -> tuple[list[str], int] | None:
    """Qualtrics writes short names, then the questions, then in CSV files its own identifiers."""
    names = list(rows[0])
    for count, row in enumerate(rows[1:3], 2):
        if all(cell.startswith('{"ImportId"') for cell in row):
            return names, count
    # An answer has a date here, and the row of questions has words, in the user's language.
    below_start = dict(zip(names, rows[1], strict=True)).get("StartDate", "")
    if below_start and not any(map(str.isdigit, below_start)) and _tool(names) == QUALTRICS:
        return names, 2
    return None


def _of_survey_monkey(rows: Rows) -> tuple[list[str], int] | None:
    """SurveyMonkey writes a question above its first column, and each option on the next line."""
    if rows[1][0].strip() or _tool(rows[0]) != SURVEY_MONKEY:
        return None
    names = []
    question = ""
    for upper, option in zip(rows[0], rows[1], strict=True):
        question = upper or question
        if option and option not in SURVEY_SUBHEADINGS:
            names.append(f"{question} [{option}]")
        else:
            names.append(upper)
    return names, 2


def _of_optuna(rows: Rows) -> tuple[list[str], int] | None:
    """A frame of `trials_dataframe(multi_index=True)` has each setting's name below "params"."""
    pairs = list(zip(rows[0], rows[1], strict=True))
    if "params" not in rows[0] or ("number", "") not in pairs:
        return None
    names = [flat_name(pair) for pair in pairs]
    return (names, 2) if all(rows[0][1:]) and _tool(names) == OPTUNA else None
