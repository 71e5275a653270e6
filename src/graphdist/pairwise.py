"""One-line matrices, for which the domain may be left to inference."""

from collections.abc import Sequence
from typing import Any

from graphdist._runtime.results import Distances
from graphdist._tables.cells import Empty
from graphdist._tables.frames import lone_columns
from graphdist._tables.selection import Selection, entries
from graphdist.distance import Distance
from graphdist.domain import Domain

_CALL_OPTIONS = ("out", "dtype", "threads")


def pdist(
    X: Any,
    domain: Domain | None = None,
    *,
    columns: Selection | None = None,
    ignore: Selection = (),
    empty: Empty = "unknown",
    **options: Any,
) -> Distances:
    """Return the distances between the rows of a table, in SciPy's condensed order.

    Parameters
    ----------
    X : table
    domain : Domain, optional
        Inferred from X if omitted.
    columns, ignore : str or list of str, optional
        The columns to infer it from, and those to leave out, by name or by a pattern such as
        ``"params_*"``.
    empty : {"unknown", "excluded"}
        What an empty cell is that no rule explains, as in `infer_domain`.
    **options
        Those of `Distance` (p, weights, theta, normalize) and of its `cdist` (out, dtype, threads).

    Examples
    --------
    >>> import graphdist as gd
    >>> gd.pdist({"kernel": ["linear", "rbf", "rbf"], "gamma": [None, 0.5, 1.0]}, p=1)
    array([2., 2., 1.])
    """
    tables = lone_columns([X]) if domain is None else [X]
    distance, call_options = _prepare(tables, domain, columns, ignore, empty, options)
    return distance.pdist(*tables, **call_options)


def cdist(
    X: Any,
    Y: Any = None,
    domain: Domain | None = None,
    *,
    columns: Selection | None = None,
    ignore: Selection = (),
    empty: Empty = "unknown",
    **options: Any,
) -> Distances:
    """Return the distance from each row of X to each row of Y, or of X if Y is omitted.

    The parameters are those of `pdist`. An omitted domain is inferred from both tables together.

    Examples
    --------
    >>> import graphdist as gd
    >>> gd.cdist({"x": [0.0, 1.0]}, {"x": [4.0]})
    array([[1.  ],
           [0.75]])
    """
    if isinstance(Y, Domain):
        raise TypeError("The second argument is Y. Pass the domain by name: cdist(X, domain=...).")
    given = [X] if Y is None else [X, Y]
    tables = lone_columns(given) if domain is None else given
    distance, call_options = _prepare(tables, domain, columns, ignore, empty, options)
    return distance.cdist(*tables, **call_options)


def _prepare(
    tables: Sequence[Any],
    domain: Domain | None,
    columns: Selection | None,
    ignore: Selection,
    empty: Empty,
    options: dict[str, Any],
) -> tuple[Distance, dict[str, Any]]:
    if domain is None:
        # Imported on first use, which keeps `import graphdist` short.
        from graphdist.inference import infer_domain

        domain = infer_domain(*tables, columns=columns, ignore=ignore, empty=empty)
    elif columns is not None or entries(ignore) or empty != "unknown":
        raise TypeError(
            "columns, ignore and empty guide inference, so they cannot go with a domain."
        )
    call_options = {name: options.pop(name) for name in _CALL_OPTIONS if name in options}
    return Distance(domain, **options), call_options
