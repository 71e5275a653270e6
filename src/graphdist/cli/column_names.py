"""What the name of a column in a sheet of runs says about its part in them."""

import enum
import re
from collections.abc import Iterable

from graphdist.inference.names import words_of


class Hint(enum.Enum):
    """What a name suggests."""

    NOTE = enum.auto()
    RUN_NUMBER = enum.auto()
    #: A seed or a replicate, which changes a result by chance alone.
    REPEAT = enum.auto()
    RESULT = enum.auto()
    #: How long a run took, or was given.
    TIME = enum.auto()
    #: What else a run used up, or how far it came.
    EXPENSE = enum.auto()
    MAYBE_RESULT = enum.auto()
    #: What one can choose, and never measures.
    SETTING = enum.auto()
    #: What is set more often than measured.
    MAYBE_SETTING = enum.auto()
    NOTHING = enum.auto()


# Each pattern is matched against the words of a name, in lower case, with a space between them.
_NOTE = (
    r"(.* )?(notes?|comments?|remarks?|description|status|date|timestamp)( .*)?"
    r"|(?!n |num )(.* )?observations?|((.*ed|run|done|made|set) )?by"
    r"|who|operator|technician|author|owner|user|initials|done|(run|trial|job) name|name"
    r"|host( ?name)?|(commit|sha|hash)( (id|sha|hash|message|msg|\d+))?|git( .*)?"
    r"|(.* )?url|tags?|reason|why"
    r"|(log|out|output|results?|save|run) ?(file|dir|path|folder)|verdict|outcome|conclusion"
)
_RUN_NUMBER = r"(run|trial|exp|experiment|test|row|std)( ?(no|nr|number|order))?|no|nr|"
_REPEAT = r"(.* )?seed|random state|replicate|rep|repeat|repetition"
# Units, statistics and splits, which may follow a name.
_AFTER = (
    r"( (\d+|m?s|secs?|seconds|mins?|minutes|h|hrs?|hours|[kmg]i?b|pct|percent|db|mean|avg|std|sd"
    r"|train|val|valid|test|top ?\d|macro|micro))*"
)
_RESULT = (
    r"(?!(base|min|max|target|initial|use|with|grad acc)\b)(.* )?"
    r"(accuracy|acc|loss|logloss|error|score|rmse|mse|mae|mape|auc|auroc|f1|r2|recall|bleu|rouge"
    r"|perplexity|ppl|iou|miou|yield|result|objective|runtime|run time|wall ?(time|clock)"
    rf"|(fit|train|training|eval|inference|cpu|gpu|solve|solver) time|latency){_AFTER}"
    r"|(measured|observed|elapsed)( .*)?"
)
_SETTING = (
    r"(.* )?(lr|learning rate|dropout|momentum|decay|wd|l1|l2|penalty|regulari[sz]ation|warmup"
    r"|smoothing|mixup|cutmix|clip|subsample|colsample|optimi[sz]er|activation|scheduler|kernel|solver|criterion"
    r"|(batch|hidden|embedding|window|step) (size|dim)|layers|heads|estimators|neighbou?rs|leaves"
    r"|max depth|max iter|min samples|min child|(loss|class) weight|tol|setpoint)( .*)?"
    r"|bs|epochs|(n|num) (?!param|iter|fail|err|defect).*|x ?\d+|use .*|grad acc.*"
)
_PROCESS_TIME = (
    r"(.* )?(dwell|hold|soak|cur|exposure|incubation|mix|dry|bak|anneal|etch|sinter)(e|ing)? time"
    r"( .*)?"
)
_TIME = r"(.* )?(time|duration|secs?|seconds|minutes|hours|hrs)( .*)?"
_EXPENSE = (
    r"(.* )?(mem|memory|v?ram|[mg]?flops|fps|params|parameters|[kmg]i?b)( .*)?"
    r"|iter(ation)?s|(best|last|stop|stopped) (epoch|iter.*|step)"
)
_MAYBE_RESULT = (
    r"(.* )?(cost|price|profit|mass|purity|conversion|selectivity|efficiency|throughput|thrust"
    r"|drag|lift|stress|strain|strength|deflection|displacement|residual|roughness|hardness"
    r"|porosity|precision|reward|return|metric|err)( \w+)?"
    r"|(val|valid|validation|eval|best|final|peak|avg|mean|actual|outlet) .*|.* (std|sd|peak)"
)
_MAYBE_SETTING = (
    r"(.* )?(rate|ratio|share|fraction|factor|size|depth|width|height|length|thickness|diameter"
    r"|span|chord|sweep|taper|twist|radius|angle|pitch|gap|count|speed|rpm|feed|temp|temperature|pressure|voltage|dose|ph|conc"
    r"|concentration|alpha|beta|gamma|lambda|eta|eps|epsilon|degree|units|trees|threshold)( .*)?"
    r"|[a-z]( ?\d+)?"
)
# The first that fits is taken.
_PATTERNS = {
    Hint.NOTE: _NOTE,
    Hint.RUN_NUMBER: _RUN_NUMBER,
    Hint.REPEAT: _REPEAT,
    Hint.RESULT: _RESULT,
    Hint.SETTING: _SETTING,
    Hint.EXPENSE: _EXPENSE,
    Hint.TIME: rf"(?!{_PROCESS_TIME}$){_TIME}",
    Hint.MAYBE_RESULT: _MAYBE_RESULT,
    Hint.MAYBE_SETTING: f"{_MAYBE_SETTING}|{_PROCESS_TIME}",
}


def hint_of(name: str) -> Hint:
    """Return what a column's name suggests."""
    words = " ".join(words_of(name))
    fitting = (hint for hint, pattern in _PATTERNS.items() if re.fullmatch(pattern, words))
    return next(fitting, Hint.NOTHING)


def series_among(names: Iterable[str]) -> list[set[str]]:
    """Return the sets of names such as R1, R2 and R3, which differ only in a number."""
    by_letter: dict[str, set[str]] = {}
    for name in names:
        if found := re.fullmatch(r"([A-Za-z])[ _]?\d+", name):
            by_letter.setdefault(found[1], set()).add(name)
    return [series for series in by_letter.values() if len(series) > 1]
