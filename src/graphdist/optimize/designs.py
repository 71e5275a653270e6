"""Space-filling designs: share the points between the architectures, then spread them."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from graphdist._runtime.arguments import as_count
from graphdist._runtime.arrays import Floats, Indices
from graphdist._runtime.errors import DomainError, Problem
from graphdist._runtime.wording import brief, counted, suggestion
from graphdist.domain import Domain, Points
from graphdist.domain.sampling import Where, where_test
from graphdist.optimize._design import spacing
from graphdist.optimize._design.groups import ranks_within
from graphdist.optimize._design.placing import Taken, place
from graphdist.optimize._design.sharing import Listing, share_by_dealing
from graphdist.optimize._design.space import Space
from graphdist.optimize._design.walking import find_architectures, find_leftovers
from graphdist.optimize._intake import Intake
from graphdist.optimize._spaces import as_domain

#: The most cells, points times variables, of one design. Each takes some 100 bytes on the way.
MAX_CELLS = 50_000_000
#: With more architectures than this to a point, levels are balanced instead, unless they are few.
_ARCHITECTURES_PER_POINT = 4
_FEW_ARCHITECTURES = 64
_MAX_ROUNDS = 32
#: A point that chance did not find is the best of this many.
_LEFTOVERS_PER_POINT = 8


class SpaceUsedUpError(Problem, ValueError):
    """Fewer new points are left in a finite space than were asked for."""


def design(
    domain: Any,
    n: int,
    *,
    existing: Any = None,
    cover: str | Iterable[str] | None = None,
    where: Where = None,
    seed: int | np.random.Generator | None = None,
) -> Points:
    """Return `n` new points that cover every architecture, and are far apart.

    An architecture is a combination of the `cover` variables. Each gets as many points as the
    next, or all that it has. With far more architectures than points, each variable's levels are
    balanced instead. The numbers form a Latin hypercube, overall and within each architecture.

    Parameters
    ----------
    domain : Domain
        Or a list of variables, or a space of ConfigSpace or SMT.
    n : int
    existing : table, optional
        Points that there are already, as `Optimizer.tell` takes them. The new ones fill what
        those leave, and repeat none.
    cover : str or list of str, optional
        The variables whose combinations all occur, as far as `n` allows. By default, categories
        and the variables that decide others. A wide number counts by the ranges that rules test.
    where : str or dict, optional
        A formula that every new point satisfies, or values by name to hold fixed.
    seed : int or Generator, optional

    Raises
    ------
    SpaceUsedUpError
        If fewer than `n` points are left.

    Examples
    --------
    >>> import graphdist as gd
    >>> domain = gd.Domain([
    ...     gd.Categorical("model", ["linear", "tree", "net"]),
    ...     gd.Integer("depth", 1, 20, when="model == 'tree'"),
    ...     gd.Real("rate", 1e-4, 1, log=True, when="model == 'net'"),
    ... ])
    >>> sorted(domain.decode(design(domain, 5, seed=0))["model"])
    ['linear', 'net', 'net', 'tree', 'tree']
    """
    domain = as_domain(domain)
    count = as_count(n, "n", least=0, most=MAX_CELLS // len(domain))
    old = None if existing is None else Intake(domain).points(existing)
    random = np.random.default_rng(seed)
    points = spread(
        domain, count, existing=old, cover=cover, where=where, random=random, top_first=False
    )
    if len(points) < count:
        space = "The domain" if where is None else f"Where {brief(where)}, the domain"
        left = f"only {counted(len(points), 'point')}" if len(points) else "no point"
        besides = " besides the existing ones" if old is not None and len(old) else ""
        raise SpaceUsedUpError(
            f"{space} has {left}{besides}, but the design asks for {count:,}.",
            value=len(points),
            fix=f"Ask for at most {len(points):,}." if len(points) else "",
        )
    return points


def spread(
    domain: Domain,
    count: int,
    *,
    existing: Points | None = None,
    cover: str | Iterable[str] | None = None,
    where: Where = None,
    random: np.random.Generator,
    top_first: bool = True,
) -> Points:
    """Return `count` new points, or fewer if no more are left.

    With `top_first`, the levels of the top choices get equal shares, however many architectures
    each has. That suits a search, and is quick. Without it, the architectures do.
    """
    columns = _columns(domain, cover)
    with np.errstate(all="ignore"):
        if where is None or isinstance(where, str):
            space = _space(domain, where, columns)
        else:
            space = Space(domain, where_test(domain._reader, where), columns)
        old = np.empty((len(domain), 0)) if existing is None else existing._values()
        values = _new_points(space, count, Taken.of(space, old), top_first, random)
        if values.shape[1] > 1:
            # By turns, so that a plan that is cut short covers what it can.
            values = values[:, random.permutation(values.shape[1])]
            turns = ranks_within(space.architectures(values, space.cover))
            values = values[:, turns.argsort(kind="stable")]
        return space.points(values)


@lru_cache(maxsize=16)
def _space(domain: Domain, where: str | None, cover: frozenset[int] | None) -> Space:
    return Space(domain, where_test(domain._reader, where), cover)


def _columns(domain: Domain, cover: str | Iterable[str] | None) -> frozenset[int] | None:
    if cover is None:
        return None
    if not isinstance(cover, Iterable):
        raise TypeError(f"cover must be a list of names, not {brief(cover)}.")
    names: list[str] = []
    for name in [cover] if isinstance(cover, str) else cover:
        if name not in domain.names and name not in domain.columns:
            raise DomainError(
                f"cover names {brief(name)}, which is not a variable.",
                fix=suggestion(name, domain.names).strip(),
            )
        names += [name] if name in domain.names else domain.variables_of(name)
    return frozenset(map(domain._graph.position, names))


def _new_points(
    space: Space, count: int, taken: Taken, top_first: bool, random: np.random.Generator
) -> Floats:
    start = len(taken.keys)
    listing = None if top_first or not count else _listing(space, start + count, random)
    factors = space.factors if listing is None else space.cover
    full = np.empty(0, np.uint64)
    for _ in range(_MAX_ROUNDS):
        missing = start + count - len(taken.keys)
        if not missing:
            break
        if listing is None:
            skeletons = share_by_dealing(space, missing, taken.narrowed, full, random)
        else:
            skeletons = listing.share(missing, taken.narrowed, full)
        if not skeletons.shape[1]:
            break
        values, is_placed = place(space, skeletons, taken, random)
        taken = taken.plus(space, values[:, is_placed])
        if not is_placed.all():
            stuck = skeletons[:, ~is_placed]
            keys, first, wanted = np.unique(
                space.architectures(stuck, factors), return_index=True, return_counts=True
            )
            values, got, _ = _leftovers(space, stuck[:, first], factors, wanted, taken, random)
            taken = taken.plus(space, values)
            full = np.append(full, keys[got < wanted])

    if missing := start + count - len(taken.keys):
        anything = np.empty((len(space.variables), 1))
        values, got, is_certain = _leftovers(
            space, anything, [], np.array([missing]), taken, random
        )
        if got[0] < missing and not is_certain:
            causes = "" if space.where is None else "`where`, "
            raise DomainError(
                f"Only {count - missing + got[0]:,} of {counted(count, 'new point')} could be "
                f"found: {causes}the forbidden formulas, or bounds that leave a variable no value, "
                "rule out nearly the whole domain.",
                fix="State an equation between numbers as a bound, with low equal to high.",
            )
        taken = taken.plus(space, values)
    return taken.values[:, start:]


def _listing(space: Space, total: int, random: np.random.Generator) -> Listing | None:
    most = max(_ARCHITECTURES_PER_POINT * total, _FEW_ARCHITECTURES)
    # Later rules may yet close many branches, so the search goes some way past the limit.
    witnesses = find_architectures(space, most + 1_024, random)
    if witnesses is None or not witnesses.shape[1]:
        return None
    listing = Listing(space, witnesses, random)
    return listing if len(listing.keys) <= most else None


def _leftovers(
    space: Space,
    models: Floats,
    factors: list[int],
    wanted: Indices,
    taken: Taken,
    random: np.random.Generator,
) -> tuple[Floats, Indices, bool]:
    """Return new points like some models, how many each got, and whether it can get no more."""
    found = find_leftovers(
        space, models, factors, _LEFTOVERS_PER_POINT * wanted, taken.keys, random
    )
    # Each point has candidates of its own, so no two can take the same.
    firsts = np.cumsum(wanted) - wanted
    owners = firsts[found.models] + ranks_within(found.models) % wanted[found.models]
    best = spacing.farthest(space, found.values, owners, taken.values)
    got = np.bincount(found.models[best], minlength=len(wanted))
    return found.values[:, best], got, found.is_certain
