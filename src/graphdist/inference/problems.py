"""What inference says about a column that it leaves out, or cannot read."""

from collections.abc import Sequence

from graphdist._runtime.errors import DomainError, Problem
from graphdist._runtime.wording import Message, Option, Part

_MOST_EXPLAINED = 10


class InferenceWarning(Problem, UserWarning):
    """Columns were left out of an inferred domain, or one could be read in two ways."""


def left_out(name: str, reason: str) -> InferenceWarning:
    """Return the warning for a column that is no variable."""
    fix = Message(
        "To confirm, pass ", Option("ignore", [name]), "; to keep it, name it in ",
        Option("columns"), ".",
    )  # fmt: skip
    return InferenceWarning(f"{name!r} is left out: {reason}.", column=name, fix=fix)


def refusal(name: str, *cause: Part, remedy: Part, value: object = None) -> DomainError:
    """Return the error for a column that is a variable, but cannot be read."""
    fix = Message(remedy, ", or leave it out with ", Option("ignore", [name]), ".")
    return DomainError(f"{name!r} ", *cause, ".", column=name, value=value, fix=fix)


def together(errors: Sequence[Problem]) -> DomainError:
    """Return one error that names every column which cannot be read."""
    first = errors[0]
    if len(errors) == 1:
        return DomainError(first.cause, column=first.column, value=first.value, fix=first.fix)
    lines: list[Part] = [error.message for error in errors[:_MOST_EXPLAINED]]
    if more := [repr(error.column) for error in errors[_MOST_EXPLAINED:]]:
        lines.append(f"These cannot be read either: {', '.join(more)}.")
    names = [error.column for error in errors]
    fix = Message("To leave them all out, pass ", Option("ignore", names), ".")
    cause = Message.joined("\n", lines)
    return DomainError(cause, "\n", column=first.column, value=first.value, fix=fix)
