"""Recognise the export of a tuner, a tracker or a survey by its names, and tell which to keep.

A table is known by the bookkeeping that the tool writes beside the settings. Each such column is
some evidence, and a signature asks for more than an ordinary table has by chance, yet for less
than a whole export has, since people delete columns.
"""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

Name = TypeVar("Name", bound=Hashable)

OPTUNA = "Optuna"
QUALTRICS = "Qualtrics"
SURVEY_MONKEY = "SurveyMonkey"
GOOGLE_FORMS = "Google Forms"


@dataclass(frozen=True)
class Export(Generic[Name]):
    """The tool that wrote a table, and the columns to keep, in the table's order.

    If `separated` is false, the tool names settings and metrics alike, and `settings` has both:
    only its bookkeeping is left out.
    """

    tool: str
    settings: tuple[Name, ...]
    separated: bool

    @property
    def is_survey(self) -> bool:
        """Whether people filled it in. They skip questions, while a tuner omits only the unused."""
        return self.tool in (QUALTRICS, SURVEY_MONKEY, GOOGLE_FORMS)


@dataclass(frozen=True)
class _Bookkeeping:
    """Names or patterns of the columns that a tool writes for itself."""

    tool: str
    telling: tuple[str, ...]  # Rare elsewhere: two points each.
    common: tuple[str, ...]  # Ordinary tables have them too: one point each.
    other: tuple[str, ...] = ()  # No evidence.
    signs: tuple[str, ...] = ()  # One point each, but these are data and stay.


@dataclass(frozen=True)
class _Signature:
    """One form of a tool's export. With no `prefix` and no `nested`, settings bear no mark."""

    bookkeeping: _Bookkeeping
    points: int
    prefix: str | None = None  # What the name of each setting starts with.
    nested: str | None = None  # The column that holds all settings as a dict.
    points_if_alone: int | None = None  # What is enough if the table has no foreign column.


# optuna/study/_dataframe.py
_OPTUNA = _Bookkeeping(
    OPTUNA,
    telling=(
        "datetime_start", "datetime_complete", "user_attrs_*", "system_attrs_*",
        "distributions_*", "intermediate_values_*",
    ),
    common=("number", "value", "value_*", "values_*", "duration", "state", "trial_id"),
    other=("last_step",),
)  # fmt: skip

# sklearn/model_selection/_search.py and _search_successive_halving.py
_SCIKIT_LEARN = _Bookkeeping(
    "scikit-learn",
    telling=(
        "mean_fit_time", "std_fit_time", "mean_score_time", "std_score_time",
        "split[0-9]*_test_*", "rank_test_*", "n_resources",
    ),
    common=("mean_test_*", "std_test_*", "mean_train_*", "std_train_*"),
    other=("params", "iter", "split[0-9]*_train_*"),
)  # fmt: skip

# search_runs, in mlflow/tracking/fluent.py
_MLFLOW = _Bookkeeping(
    "MLflow",
    telling=("artifact_uri", "tags.mlflow.*"),
    common=("run_id", "experiment_id", "status", "start_time", "end_time", "metrics.*"),
    other=("tags.*",),
)

# runInfosToCsv, in mlflow/server/js. Parameters, metrics and tags follow, all without a prefix.
_MLFLOW_PAGE = _Bookkeeping(
    "MLflow",
    telling=("Run ID", "Source Type", "Source Name"),
    common=("Start Time", "Duration", "User", "Status"),
    other=("Name",),
)

# ray/tune/result.py, and get_auto_filled_metrics in ray/tune/trainable/trainable.py
_RAY_TUNE = _Bookkeeping(
    "Ray Tune",
    telling=(
        "training_iteration", "time_this_iter_s", "time_total_s", "time_since_restore",
        "iterations_since_restore", "timesteps_since_restore", "checkpoint_dir_name",
        "experiment_tag",
    ),
    common=("trial_id", "node_ip", "logdir"),
    other=(
        "done", "date", "timestamp", "pid", "hostname", "experiment_id", "should_checkpoint",
        "timesteps_total", "episodes_total", "warmup_time",
    ),
)  # fmt: skip

# The frame that the guide to the public API builds, as it is or through json_normalize.
_WANDB = _Bookkeeping(
    "Weights & Biases",
    telling=("summary", "summary._runtime", "summary._step", "summary._timestamp"),
    common=("summary.*",),
    other=("name", "id", "state", "tags", "sweep", "group", "created_at", "url"),
)

# The table of runs, as the web page saves it. Settings and metrics follow, without a prefix.
_WANDB_PAGE = _Bookkeeping(
    "Weights & Biases",
    telling=("Runtime", "Sweep", "_wandb*", "_runtime", "_step", "_timestamp"),
    common=("State", "Notes", "User", "Tags", "Created"),
    other=(
        "Name", "ID", "Agent", "Group", "Job Type", "Updated", "End Time", "Hostname",
        "Description", "Commit", "GitHub", "GPU Count", "GPU Type", "name", "id",
    ),
)  # fmt: skip

_QUALTRICS = _Bookkeeping(
    QUALTRICS,
    telling=(
        "ResponseId", "RecordedDate", "Duration (in seconds)", "DistributionChannel",
        "UserLanguage",
    ),
    common=("StartDate", "EndDate", "IPAddress", "Progress", "Finished"),
    other=(
        "Status", "RecipientLastName", "RecipientFirstName", "RecipientEmail", "ExternalReference",
        "LocationLatitude", "LocationLongitude",
    ),
)  # fmt: skip

_SURVEY_MONKEY = _Bookkeeping(
    SURVEY_MONKEY,
    telling=("Collector ID", "CollectorID"),
    common=("Respondent ID", "RespondentID", "Start Date", "End Date", "StartDate", "EndDate"),
    other=("IP Address", "Email Address", "First Name", "Last Name", "LastName", "Custom Data*"),
)

# A form adds only the time of the answer, and an address if asked to. Its names are questions.
_GOOGLE_FORMS = _Bookkeeping(
    GOOGLE_FORMS,
    telling=("Timestamp",),
    common=(),
    other=("Email Address", "Username"),
    signs=("* *[?]*",),
)

# The first that fits is taken, so those that tell settings from metrics come first.
_SIGNATURES = (
    _Signature(_OPTUNA, points=3, prefix="params_", points_if_alone=2),
    _Signature(_SCIKIT_LEARN, points=2, prefix="param_", points_if_alone=1),
    _Signature(_SCIKIT_LEARN, points=4, nested="params"),
    _Signature(_MLFLOW, points=3, prefix="params.", points_if_alone=2),
    _Signature(_RAY_TUNE, points=2, prefix="config/"),
    _Signature(_RAY_TUNE, points=4, prefix="config."),
    _Signature(_RAY_TUNE, points=4, nested="config"),
    _Signature(_WANDB, points=4, prefix="config.", points_if_alone=2),
    _Signature(_WANDB, points=4, nested="config", points_if_alone=2),
    _Signature(_MLFLOW, points=7),
    _Signature(_MLFLOW_PAGE, points=6),
    _Signature(_RAY_TUNE, points=6),
    _Signature(_WANDB_PAGE, points=6),
    _Signature(_QUALTRICS, points=6),
    _Signature(_SURVEY_MONKEY, points=3),
    _Signature(_GOOGLE_FORMS, points=3),
)

PREFIXES = tuple(dict.fromkeys(form.prefix for form in _SIGNATURES if form.prefix))
"""What the tools put before the name of a setting."""

NESTED = tuple(dict.fromkeys(form.nested for form in _SIGNATURES if form.nested))
"""The columns in which the tools keep all settings as one dict."""

# What the row labels of a saved DataFrame are called when it is read again.
_ROW_LABELS = ("", "Unnamed: [0-9]*", "index", "__index_level_0__")
_TWO_LEVELS = re.compile(r"\('(\w+)', '?(.*?)'?\)")


def find_export(names: Iterable[Name]) -> Export[Name] | None:
    """Return what tool wrote a table with these column names, or None for an ordinary table.

    >>> find_export(["number", "value", "params_rate", "state"])
    Export(tool='Optuna', settings=('params_rate',), separated=True)
    >>> find_export(["param_x", "state", "income"]) is None
    True
    """
    flat = {name: flat_name(name) for name in names}
    texts = list(flat.values())
    for signature in _SIGNATURES:
        settings = _settings(signature, texts)
        if settings:
            kept = tuple(name for name, text in flat.items() if text in settings)
            separated = bool(signature.prefix or signature.nested)
            return Export(signature.bookkeeping.tool, kept, separated)
    return None


def flat_name(name: Hashable) -> str:
    """Return a name of two levels as Optuna flattens it: ``("params", "x")`` is ``params_x``.

    Arrow and Parquet keep such a name as the text of the tuple.
    """
    if isinstance(name, tuple):
        levels = [str(level) for level in name]
    elif match := _TWO_LEVELS.fullmatch(str(name)):
        levels = list(match.groups())
    else:
        return str(name)
    return "_".join(level for level in levels if level)


def _settings(signature: _Signature, names: Sequence[str]) -> set[str]:
    """Return the names to keep, or none if the table does not have this signature."""
    bookkeeping = signature.bookkeeping
    if signature.prefix:
        marked = {name for name in names if name.startswith(signature.prefix)}
    else:
        marked = {name for name in names if name == signature.nested}
    separated = bool(signature.prefix or signature.nested)
    if separated and not marked:
        return set()

    points = 2 * _count_present(bookkeeping.telling, names)
    points += _count_present(bookkeeping.common + bookkeeping.signs, names)
    if points == 0:
        return set()

    known = bookkeeping.telling + bookkeeping.common + bookkeeping.other + _ROW_LABELS
    foreign = {name for name in names if name not in marked and not _matches(name, known)}
    if points >= signature.points:
        return marked if separated else foreign
    if foreign or signature.points_if_alone is None:
        return set()
    # Several names with one prefix are some evidence too.
    if len(marked) > 1:
        points += 1
    return marked if points >= signature.points_if_alone else set()


def _count_present(patterns: Iterable[str], names: Sequence[str]) -> int:
    count = 0
    for pattern in patterns:
        if "*" in pattern:
            count += any(fnmatchcase(name, pattern) for name in names)
        else:
            count += pattern in names
    return count


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
