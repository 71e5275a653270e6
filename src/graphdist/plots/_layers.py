"""Lay a role graph out in layers, folding what does not fit."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from statistics import fmean

from graphdist._runtime.drawing import short
from graphdist.domain import Domain, Role


@dataclass(eq=False)
class Box:
    """A variable, or with no role a count of folded ones. Rows count downwards."""

    label: str
    role: Role | None
    layer: int
    parents: list["Box"] = field(default_factory=list)
    row: float = 0.0


def lay_out(domain: Domain, root: str | None, max_boxes: int) -> list[Box]:
    """Return boxes placed as a tree, in which each variable hangs from its deepest parent."""
    parents = _parents_first(domain, root)
    layer: dict[str, int] = {}
    holder: dict[str, str | None] = {}
    for name, own in parents.items():
        holder[name] = max(own, key=layer.__getitem__, default=None)
        layer[name] = 1 + max(map(layer.__getitem__, own), default=-1)
    shown, folded = _fold(holder, max_boxes)

    roles = domain.roles
    boxes = {
        name: Box(_label(name, holder[name]), roles[name], layer[name])
        for name in domain.names
        if name in shown
    }
    below: dict[Box | None, list[Box]] = defaultdict(list)
    for name, box in boxes.items():
        box.parents = [boxes[parent] for parent in parents[name] if parent in shown]
        owner = holder[name]
        below[None if owner is None else boxes[owner]].append(box)
    for owner, count in folded.items():
        label = f"+ {count:,} more"
        if owner is None:
            below[None].append(Box(label, None, 0))
        else:
            above = boxes[owner]
            below[above].append(Box(label, None, above.layer + 1, [above]))
    _assign_rows(below)
    placed = [box for group in below.values() for box in group]
    crowd = Counter(box.layer for box in placed)
    for box in placed:
        if len(box.parents) > 1 and crowd[box.layer] == 1:  # It has the room to face them all.
            box.row = fmean(parent.row for parent in box.parents)
    return placed


def _parents_first(domain: Domain, root: str | None) -> dict[str, list[str]]:
    """Return the parents of each variable, or of the root and its descendants among themselves."""
    graph = {name: domain.parents(name) for name in domain.names}
    kept: dict[str, list[str]] = {} if root is None else {domain[root].name: []}
    for name in TopologicalSorter(graph).static_order():
        own = [parent for parent in graph[name] if parent in kept]
        if own or root is None:
            kept[name] = own
    return kept


def _fold(holder: dict[str, str | None], max_boxes: int) -> tuple[set[str], dict[str | None, int]]:
    """Return the variables with the largest subtrees, and how many others each one stands for."""
    if len(holder) <= max_boxes:
        return set(holder), {}
    size: dict[str | None, int] = defaultdict(int)
    for name in reversed(holder):
        size[name] += 1
        size[holder[name]] += size[name]
    shown: set[str] = set()
    folded: dict[str | None, int] = {None: len(holder)}
    for name in sorted(holder, key=lambda name: -size[name]):
        if len(shown) + len(folded) + 2 > max_boxes:
            break
        shown.add(name)
        folded[holder[name]] -= size[name]
        folded[name] = size[name] - 1
        folded = {owner: count for owner, count in folded.items() if count}
    return shown, folded


def _label(name: str, parent: str | None) -> str:
    """Return a name without a path such as "model:svm:" that its parent's box already shows."""
    ends = [mark.end() for mark in re.finditer(r"[:./]", name[:-1])]
    shared = [end for end in ends if (parent or "").startswith(name[:end])]
    if shared:
        name = "…" + name[shared[-1] :]
    return short(name, 40)


def _assign_rows(below: dict[Box | None, list[Box]]) -> None:
    """Give each leaf the next row, centre parents on their children, and put loners last."""
    loners = [box for box in below[None] if box not in below and box.role in (Role.NEUTRAL, None)]
    stack = [(box, False) for box in reversed(below[None]) if box not in loners]
    row, layers = 0.0, 1
    while stack:
        box, children_placed = stack.pop()
        layers = max(layers, box.layer + 1)
        if box not in below:
            box.row, row = row, row + 1
        elif children_placed:
            box.row = (below[box][0].row + below[box][-1].row) / 2
        else:
            stack += [(box, True), *((child, False) for child in reversed(below[box]))]
    # Loners fill a grid: under the tree and as wide as it, or else in columns of about 15.
    if row:
        across, top = layers, row + 0.5
    else:
        across, top = 1 + len(loners) // 15, 0.0
    for at, box in enumerate(loners):
        box.layer = at % across
        box.row = top + at // across
