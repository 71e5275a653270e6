"""Random role graphs for property tests."""

import random

import numpy as np

from graphdist.domain import Categorical, Domain, Integer, Ordinal, Real
from graphdist.domain.formulas import reference

LEVEL_POOLS = (["a", "b", "c", "d", "e", "f"], [1, 2, 4, 8, 16, 32], [None, "1", 1, True, 2.5, "x"])


def random_domain(
    seed,
    *,
    n_variables=None,
    types=(Real, Integer, Ordinal, Categorical),
    conditional=0.6,
    formula_bounds=0.35,
    log=0.25,
    optional=0.12,
    allowed=0.25,
    matrices=0.35,
    strict=True,
    imputed=False,
):
    """Return a bounded domain that can be sampled, with its variables in shuffled order.

    `n_variables` is from 2 to 12 by default. The options from `conditional` to `matrices` are
    the chance that a variable has that feature; 0 turns it off.
    """
    rng = random.Random(seed)
    variables = []
    for i in range(n_variables or rng.randint(2, 12)):
        kind = rng.choice(types)
        name = f"v{i}" if rng.random() < 0.85 else f"step {i}:choice"
        options = {"optional": rng.random() < optional}
        if variables and rng.random() < conditional:
            shared = [v.when for v in variables if v.when]
            reuse = shared and rng.random() < 0.3
            options["when"] = rng.choice(shared) if reuse else _condition(rng, variables)
        if kind in (Real, Integer):
            options["log"] = rng.random() < log
            low = rng.randint(1, 4) if options["log"] else rng.randint(-5, 5)
            high = low + rng.randint(1, 7)
            if kind is Real:
                low, high = low / 4, high * 1.5 + 10
                options["closed"] = rng.choice(["both", "both", "left", "right", "neither"])
            if variables and rng.random() < formula_bounds:
                high = f"{high} + {_extra(rng, variables)}"
                if not options["log"] and rng.random() < 0.4:
                    low = f"{low} - {_extra(rng, variables)}"
            variables.append(kind(name, low, high, **options))
            continue
        levels = rng.choice(LEVEL_POOLS)[: rng.randint(1, 6) if rng.random() < 0.3 else 3]
        if variables and len(levels) > 1 and rng.random() < allowed:
            options["allowed"] = {rng.choice(levels): _condition(rng, variables)}
        if kind is Categorical and rng.random() < matrices:
            spots = np.array([[rng.random(), rng.random()] for _ in levels])
            options["distances"] = np.linalg.norm(spots[:, None] - spots, axis=2)
        variables.append(kind(name, levels, **options))
    rng.shuffle(variables)
    return Domain(variables, strict=strict, imputed=imputed)


def _condition(rng, variables):
    first = _test(rng, rng.choice(variables))
    if rng.random() < 0.6:
        return first
    return f"{first} {rng.choice(['and', 'or', 'or not'])} {_test(rng, rng.choice(variables))}"


def _test(rng, parent):
    name = reference(parent.name)
    if rng.random() < 0.1:
        return f"included({name})"
    if isinstance(parent, Real | Integer):
        low = 0 if isinstance(parent.low, str) else parent.low
        step = rng.randint(1, 2) * (4 if isinstance(parent, Real) else 1)
        return f"{name} {rng.choice(['<', '<=', '>', '>=', '!='])} {low + step}"
    if rng.random() < 0.3:
        some = rng.sample(parent.levels, (len(parent.levels) + 1) // 2)
        return f"{name} {rng.choice(['in', 'not in'])} {some}"
    symbols = ["==", "!=", "<=", ">="] if isinstance(parent, Ordinal) else ["==", "!="]
    return f"{name} {rng.choice(symbols)} {rng.choice(parent.levels)!r}"


def _extra(rng, variables):
    """Return a formula that is always defined, small and not negative."""
    numeric = [reference(v.name) for v in variables if isinstance(v, Real | Integer)]
    if not numeric or rng.random() < 0.4:
        return f"({rng.randint(1, 5)} if {_condition(rng, variables)} else 0)"
    a, b = rng.choice(numeric), rng.choice(numeric)
    return rng.choice(
        [
            f"abs(sum({a}, {b})) / 2",
            f"max(0, {a} - {b})",
            f"min(6, abs({a} * {b}))",
            f"sum({a} % 3)",
        ]
    )
