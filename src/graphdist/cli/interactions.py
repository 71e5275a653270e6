"""Find which groups of one table's variables interact with which of another's, in an outcome."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from graphdist._runtime.drawing import PLAIN, short
from graphdist._runtime.extras import needs_extra
from graphdist._runtime.storage import atomic_write
from graphdist._runtime.wording import brief, counted, suggestion
from graphdist._tables.levels import LevelIndex
from graphdist.cli import output, reading
from graphdist.cli.arguments import Labels, whole_number
from graphdist.cli.study_files import StudyFiles, read_study, read_tree
from graphdist.cli.targets import read_targets
from graphdist.cli.wording import citing_lines

if TYPE_CHECKING:
    from graphdist.interactions.estimator import InteractionModel

PLOT_SUFFIXES = (".png", ".pdf", ".svg")
# The estimators check the values. Listing them from there would load scikit-learn for any command.
MODEL_OPTIONS = {
    "family": "auto, normal, lognormal, counts or ordinal: the law of a numeric outcome",
    "compression": "mean or hmfa",
    "solver": "stepwise, omp or lasso",
    "criterion": "ebic, bic or aic",
    "search": "auto, exhaustive, diagonal or greedy",
    "rule": "criterion, error or sparsity",
}
SCALES = {
    "normal": "effects add up to {}",
    "lognormal": "effects add up to the logarithm of {}",
    "counts": "effects add up to the logarithm of the mean of {}, a negative binomial",
    "ordinal": "effects add up to the log odds of a higher {}",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("g", type=Path, metavar="G", help=f"the first view: {reading.TABLE_HELP}")
    add("m", type=Path, metavar="M", help="the second view")
    add("table", type=Path, metavar="SAMPLES", help="the outcome and covariates of each sample")
    add("-t", "--target", required=True, metavar="COLUMN", help="the outcome")
    output.add_option(parser, output.TABLE_SUFFIXES, "print CSV")
    add("--plot", type=Path, metavar="FILE", help="a .png, .pdf or .svg file to draw")

    add = parser.add_argument_group("the study").add_argument
    add(
        "-c",
        "--covariate",
        action="append",
        dest="covariates",
        default=[],
        metavar="COLUMN",
        help="adjust for a column of SAMPLES, or those of a pattern; may be repeated",
    )
    add(
        "--categorical",
        type=Labels,
        action="append",
        dest="labels",
        default=[],
        metavar="COLUMN",
        help="adjust for a column as labels, even if it holds numbers; may be repeated",
    )
    add("--case", metavar="LABEL", help="the class whose log odds are reported")
    add("--id", metavar="COLUMN", help="the samples' names (default: find them, or go by position)")
    for view in "gm":
        add(
            f"--tree-{view}",
            type=Path,
            metavar="FILE",
            help=f"a row for each variable of {view.upper()}, and a column for each rank, "
            "coarsest first (default: cluster the variables)",
        )
    add(
        "--skip-missing",
        action="store_true",
        help="leave out samples that lack the outcome or a covariate, or that a file lacks",
    )

    add = parser.add_argument_group("the model").add_argument
    for name, choices in MODEL_OPTIONS.items():
        add(f"--{name}", metavar="NAME", help=f"{choices} (default: the first)")
    add("--no-robust", action="store_true", help="fit with robust=False")
    count = whole_number(1, 1_000_000)
    add("--resamples", type=count, default=999, metavar="N", help="for p-values (default: 999)")
    add("--subsamples", type=count, metavar="N", help="refit N times, to see what comes back")
    add("--seed", type=whole_number(0, 2**63), default=0, help="for both (default: 0)")
    reading.add_options(parser)
    parser.set_defaults(classify=False)


def run(args: argparse.Namespace) -> int:
    from graphdist.interactions import selection_frequencies, significance

    with needs_extra("files"):
        from graphdist.files.writing import write_table

    inputs = [args.g, args.m, args.table, args.tree_g, args.tree_m]
    kind = output.validate(args.output, output.TABLE_SUFFIXES, inputs)
    output.validate(args.plot, PLOT_SUFFIXES, inputs)
    figure = _figure() if args.plot else None
    study = read_study(args)
    y, case = _outcome(study, args)
    model = _model(study, args, has_classes=case is not None)
    covariates = study.samples[study.covariates] if study.covariates else None
    with citing_lines([args.table], [study.samples]):
        model.fit(study.views, y, covariates)
        measures = {
            "coef": np.array([pair.coef for pair in model.interactions_]),
            "p_value": significance(
                model, study.views, y, n_resamples=args.resamples, random_state=args.seed
            ),
        }
        if args.subsamples:
            stability = selection_frequencies(
                model, study.views, y, n_subsamples=args.subsamples, random_state=args.seed
            )
            measures["stability"] = np.array(list(stability.interactions.values()))
    print(*_summary(model, study, case), sep="\n", file=sys.stderr)
    with output.opened(args.output) as file:
        write_table([_findings(model, measures, case, kind)], file, kind)
    if figure is not None:
        _draw(model, case, figure, args.plot)
    return 0


def _outcome(study: StudyFiles, args: argparse.Namespace) -> tuple[Any, str | None]:
    """Return the outcome's numbers and None, or which samples are cases and their label."""
    column = study.y.factorize()
    codes = np.unique(column.codes).tolist()
    levels = [column.labels[code] for code in codes]
    targets = read_targets(study.samples, study.target, args)
    if len(levels) != 2 and (targets.are_labels or args.case is not None):
        raise ValueError(
            f"{study.target!r} must hold numbers or two classes, but has "
            f"{counted(len(levels), 'label')}: {brief(levels)}. If they have an order, replace "
            "them by 1, 2, 3... To leave one out, use --na-values LABEL --skip-missing."
        )
    if len(levels) != 2 or (args.family and not targets.are_labels and args.case is None):
        return targets.y, None
    if args.family:
        raise ValueError(f"--family is for numbers, but {study.target!r} holds two classes.")
    if args.case is None:
        # As the library sorts them, except that "case" would come before "control".
        names = [str(level).casefold() for level in levels]
        order = names if targets.are_labels else levels
        chosen = names.index("case") if "case" in names else order.index(max(order))
    elif (found := LevelIndex(levels).find(args.case)) is not None:
        chosen = found
    else:
        hint = suggestion(args.case, levels)
        raise ValueError(f"--case is {args.case!r}, but the classes are {brief(levels)}.{hint}")
    return column.codes == codes[chosen], str(levels[chosen])


def _model(study: StudyFiles, args: argparse.Namespace, *, has_classes: bool) -> InteractionModel:
    from graphdist.interactions import InteractionClassifier, InteractionRegressor

    tree_g = read_tree(args.tree_g, study.views[0], args)
    tree_m = read_tree(args.tree_m, study.views[1], args)
    options = {name: getattr(args, name) for name in MODEL_OPTIONS if getattr(args, name)}
    estimator = InteractionClassifier if has_classes else InteractionRegressor
    return estimator(tree_g, tree_m, robust=not args.no_robust, **options)


def _summary(model: InteractionModel, study: StudyFiles, case: str | None) -> list[str]:
    if case is None:
        scale = SCALES[model.family_].format(study.target)
    else:
        scale = f"effects add up to the log odds of {study.target} = {case}"
    lines = [f"{counted(len(study.samples), 'sample')}; {scale}"]
    if study.covariates:
        lines.append(f"Adjusted for: {', '.join(study.covariates)}")
    mains = [f"{effect.group} ({effect.coef:+.3g})" for effect in model.main_effects_]
    lines.append(f"Main effects: {', '.join(mains) or 'none'}")
    if model.heights_ is None:
        return [*lines, "No interaction"]
    found = counted(len(model.interactions_), "interaction")
    return [*lines, f"{found} at heights {model.heights_}"]


def _findings(
    model: InteractionModel, measures: dict[str, Any], case: str | None, kind: str
) -> dict[str, Any]:
    pairs = model.interactions_
    columns = {
        "group_g": _text("group_g", [pair.group_g for pair in pairs], kind),
        "group_m": _text("group_m", [pair.group_m for pair in pairs], kind),
        **measures,
        "variables_g": _text("variables_g", ["; ".join(pair.variables_g) for pair in pairs], kind),
        "variables_m": _text("variables_m", ["; ".join(pair.variables_m) for pair in pairs], kind),
    }
    if case is not None:
        columns["odds_of"] = _text("odds_of", [case] * len(pairs), kind)
    return columns


def _text(name: str, cells: Sequence[str], kind: str) -> Any:
    """Return a column of users' text, which a spreadsheet must not take for formulas."""
    from graphdist.files.writing import level_cells

    levels = list(dict.fromkeys(cells)) or ["none"]  # An empty column still has a type.
    codes = np.array([levels.index(cell) for cell in cells], dtype=np.intp)
    return level_cells(name, levels, kind).take(codes)


def _figure() -> Any:
    with needs_extra("plots"):
        from matplotlib.figure import Figure
    return Figure(figsize=(14, 6), layout="constrained")


def _draw(model: InteractionModel, case: str | None, figure: Any, path: Path) -> None:
    from graphdist.interactions import plot_interactions, plot_lattice

    left, right = figure.subplots(1, 2)
    plot_lattice(model, ax=left)
    plot_interactions(model, ax=right)
    if case is not None and model.interactions_:
        # The classifier was only told which samples are cases, so it knows them as True.
        figure.axes[-1].set_ylabel(f"Log odds of {short(case)}", **PLAIN)
    with atomic_write(path, "wb") as file:
        figure.savefig(file, format=path.suffix.lower()[1:], dpi=110)
