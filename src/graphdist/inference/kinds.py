"""Decide what each column is: a variable, several, none, or something that cannot be read."""

from collections.abc import Collection, Mapping, Sequence

from graphdist._runtime.errors import DomainError, InvalidPointError, Problem
from graphdist._runtime.wording import Message, Option
from graphdist._tables.cells import MAX_NESTING
from graphdist._tables.levels import Level
from graphdist._tables.structure import Fields, Fold, Items, NumberOrWord
from graphdist.domain import Variable
from graphdist.domain.formulas import reference
from graphdist.inference import identifiers
from graphdist.inference.choosing import Choice, refuse_two_spellings
from graphdist.inference.contents import Contents
from graphdist.inference.drafts import Draft
from graphdist.inference.keywords import keywords, refuse_mixed_units
from graphdist.inference.labels import categorical_draft, ordinal_draft
from graphdist.inference.nesting import dict_keys, list_lengths
from graphdist.inference.problems import InferenceWarning, left_out, refusal
from graphdist.inference.scales import numeric_draft, zero_means_off


class Reader:
    """Reads columns one by one, and gathers their variables, folds, warnings and errors."""

    def __init__(self, choice: Choice, declared: Mapping[str, Variable]) -> None:
        self.choice = choice
        self.declared = declared
        self.drafts: list[Draft] = []
        self.folds: list[Fold] = []
        self.left_out: list[InferenceWarning] = []
        self.notices: list[InferenceWarning] = []
        self.errors: list[Problem] = []

    def read_all(
        self, columns: Sequence[Contents], gap_words: Collection[str] = (), depth: int = 0
    ) -> None:
        """Read columns that stand side by side, in a table or in its dicts."""
        # Where NA stands among numbers, whoever wrote the table means it as empty throughout.
        marks = set(gap_words)
        for contents in columns:
            marks |= contents.marks_of_gaps()
        for contents in columns:
            contents.gap_words = marks
            try:
                self._read(contents, depth)
            except (DomainError, InvalidPointError) as error:
                error.column = error.column or contents.name
                self.errors.append(error)

    def _read(self, contents: Contents, depth: int) -> None:
        if contents.name in self.declared:
            self._read_declared(contents, self.declared[contents.name])
        elif not contents.name:
            self.left_out.append(left_out("", "it has no name"))
        elif (ordinal := ordinal_draft(contents)) is not None:
            self.drafts.append(ordinal)
        elif keys := dict_keys(contents):
            self._read_dicts(contents, keys, depth)
        elif (lengths := list_lengths(contents)) is not None:
            self._read_lists(contents, *lengths)
        elif self._is_labels(contents):
            self._read_labels(contents)
        else:
            self._read_numbers(contents)

    def _read_declared(self, contents: Contents, variable: Variable) -> None:
        draft = Draft.of_override(contents, variable)
        words: list[Level] = []
        if not draft.levels and contents.word_count:
            words = keywords(contents, are_settings=self.choice.is_setting(contents.name)) or []
        if draft.arguments.get("log") and len(contents.ranked) and contents.ranked[0] == 0:
            words.append(0)
        if words and len(contents.ranked):
            self._read_keywords(contents, words)
        else:
            self.drafts.append(draft)

    def _is_labels(self, contents: Contents) -> bool:
        """Whether the column holds labels, even if they are numbers."""
        if any(column.categorical for column in contents.columns):
            return True
        if contents.word_count and identifiers.named_as_code(contents.name):
            return True
        if identifiers.holds_long_codes(contents):
            return True
        if not len(contents.ranked):
            return not contents.word_count
        if identifiers.padded_as_codes(contents) or identifiers.holds_versions(contents):
            return True
        return not self.choice.is_setting(contents.name) and identifiers.holds_codes(contents)

    def _may_leave_out(self, contents: Contents) -> bool:
        return not self.choice.asks_for(contents.name)

    def _read_labels(self, contents: Contents) -> None:
        if self._numbers_the_rows(contents):
            return
        if self._may_leave_out(contents) and (reason := identifiers.why_no_labels(contents)):
            self.left_out.append(left_out(contents.name, reason))
            return
        # A null cell of a variable with the level None is that level, unless it is masked.
        none_is_level = self._none_is_a_value(contents) and _only_nones_are_unmasked(contents)
        self.drafts.append(categorical_draft(contents, none_is_level=none_is_level))

    def _numbers_the_rows(self, contents: Contents) -> bool:
        """Leave the column out if it holds row numbers, and say whether it did."""
        if contents.word_count or not len(contents.ranked) or self.choice.is_setting(contents.name):
            return False
        if not self._may_leave_out(contents):
            return False
        if identifiers.numbers_the_rows(contents):
            reason = "its name and its values, all different, are those of a row identifier"
        elif self._leads_and_counts(contents):
            reason = "it comes first and counts up by one, like a row number"
        else:
            return False
        self.left_out.append(left_out(contents.name, reason))
        return True

    def _leads_and_counts(self, contents: Contents) -> bool:
        if not self.choice.leads_others(contents.name) or contents.has_units:
            return False
        return identifiers.may_count_rows(contents) and not identifiers.may_be_swept(contents.name)

    def _none_is_a_value(self, contents: Contents) -> bool:
        """Whether some cell is None in a column that has another way to say that it is empty."""
        for column in contents.columns:
            if column.nones is None or not column.nones.any():
                continue
            if column.mask is not None:
                return True
            # A frame of results has NaN where a setting was not used.
            if self.choice.export and (column.empty() & ~column.nones).any():
                return True
        return False

    def _read_numbers(self, contents: Contents) -> None:
        words: list[Level] | None = []
        if contents.word_count:
            words = keywords(contents, are_settings=self.choice.is_setting(contents.name))
        if words is None or (contents.none_texts and contents.distinct_numbers == 1):
            self._read_labels(contents)
            return
        if self._numbers_the_rows(contents):
            return
        refuse_mixed_units(contents)

        other_gaps = contents.length - len(contents.ranked) - contents.none_texts
        if self._none_is_a_value(contents) or (contents.none_texts and other_gaps):
            words.append(None)
        if zero_means_off(contents, is_setting=self.choice.is_setting(contents.name)):
            words.insert(0, 0)
        if words:
            self._read_keywords(contents, words)
            return

        draft = self._numeric(contents)
        # Someone wrote None there, or left a box unticked, so the value is not unknown.
        draft.gaps_are_excluded = contents.none_texts > 0 or _is_tick_box(contents)
        self.drafts.append(draft)
        if self._may_leave_out(contents) and identifiers.may_count_rows(contents):
            self.notices.append(_counts_up(contents.name))

    def _numeric(self, contents: Contents, *, is_time: bool = False) -> Draft:
        is_setting = self.choice.is_setting(contents.name)
        return numeric_draft(contents, is_setting=is_setting, is_time=is_time)

    def _unfold_whole(self, contents: Contents, fold: Items | NumberOrWord) -> dict[str, Contents]:
        """Return the parts of a fold that needs them all, or none if none is wanted."""
        name = contents.name
        unwanted = [
            part for part in fold.parts if part != name and not self.choice.keeps_part(name, part)
        ]
        if len(unwanted) == len(fold.parts):
            return {}
        if unwanted:
            cause = f"cannot be put together again without its part {unwanted[0]!r}"
            remedy = Message("Give that part no weight, by ", Option("weights", {unwanted[0]: 0}))
            raise refusal(name, cause, remedy=remedy)
        self.folds.append(fold)
        return _split(contents, fold)

    def _part(self, contents: Contents, inferred: Draft) -> Draft:
        """Keep the draft of a part, or its override if there is one."""
        variable = self.declared.get(contents.name)
        draft = inferred if variable is None else Draft.of_override(contents, variable)
        self.drafts.append(draft)
        return draft

    def _read_keywords(self, contents: Contents, words: Sequence[Level]) -> None:
        fold = NumberOrWord(contents.name, words)
        parts = self._unfold_whole(contents, fold)
        chooser, number = fold.parts
        self._part(parts[chooser], categorical_draft(parts[chooser]))
        inferred = self._numeric(parts[number], is_time=contents.is_time)
        draft = self._part(parts[number], inferred)
        if draft.needs_rule:
            draft.when = f"{reference(chooser)} == {fold.kinds[-1]!r}"
            draft.chooser = chooser

    def _read_lists(self, contents: Contents, shortest: int, longest: int) -> None:
        fold = Items(contents.name, longest)
        for count, part in enumerate(self._unfold_whole(contents, fold).values()):
            if part.word_count:
                keywords(part, are_settings=False)  # Refuses an infinite item.
            inferred = self._numeric(part) if len(part.ranked) else categorical_draft(part)
            draft = self._part(part, inferred)
            if count > shortest and draft.needs_rule:
                draft.when = f"{reference(fold.parts[0])} >= {count}"

    def _read_dicts(self, contents: Contents, keys: Sequence[str], depth: int) -> None:
        name = contents.name
        if depth >= MAX_NESTING:
            cause = f"is nested deeper than the limit, {MAX_NESTING} levels"
            raise refusal(name, cause, remedy="Flatten it")
        keys = [key for key in keys if self.choice.keeps_part(name, f"{name}.{key}")]
        if not keys:
            return
        parts = _split(contents, Fields(name, keys))
        if not self.choice.export:
            undeclared = {part: parts[part].columns for part in parts if part not in self.declared}
            refuse_two_spellings(undeclared)
        drafts_before, folds_before = len(self.drafts), len(self.folds)
        self.read_all(list(parts.values()), contents.gap_words, depth + 1)

        # A key may have been left out, and a fold comes before those of its parts.
        read = {draft.name for draft in self.drafts[drafts_before:]}
        read.update(fold.name for fold in self.folds[folds_before:])
        if keys := [key for key in keys if f"{name}.{key}" in read]:
            self.folds.insert(folds_before, Fields(name, keys))


def _is_tick_box(contents: Contents) -> bool:
    ranked = contents.ranked
    return bool(ranked[0] == ranked[-1] == 1) and len(ranked) < contents.length


def _split(contents: Contents, fold: Fold) -> dict[str, Contents]:
    tables = [fold.split(column) for column in contents.columns]
    return {part: Contents(part, [parts[part] for parts in tables]) for part in fold.parts}


def _only_nones_are_unmasked(contents: Contents) -> bool:
    for column in contents.columns:
        unexplained = column.factorize().codes < 0
        for marks in (column.mask, column.nones):
            if marks is not None:
                unexplained &= ~marks
        if unexplained.any():
            return False
    return True


def _counts_up(name: str) -> InferenceWarning:
    fix = Message(
        "If it only numbers the rows, pass ", Option("ignore", [name]), "; if not, name it in ",
        Option("columns"), ".",
    )  # fmt: skip
    cause = f"{name!r} counts up by one and is taken as a variable."
    return InferenceWarning(cause, column=name, fix=fix)
