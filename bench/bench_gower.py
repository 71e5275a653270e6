"""Gower's distance from a DataFrame to its square matrix, beside the gower-exp package."""

import gower_exp
import numpy as np
import pandas as pd
import pytest

import graphdist as gd

ROWS, NUMBERS, LABELS = 3000, 10, 5


def mixed_frame(gaps):
    rng = np.random.default_rng(0)
    columns = {f"x{i}": rng.normal(size=ROWS) for i in range(NUMBERS)}
    for i in range(LABELS):
        columns[f"c{i}"] = pd.Series(rng.choice(list("abcde"), ROWS), dtype=object)
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < gaps)


@pytest.mark.parametrize("contender", ["graphdist", "gower-exp"])
@pytest.mark.parametrize("gaps", [0, 0.15])
def test_gower(race, gaps, contender):
    frame = mixed_frame(gaps)
    call = {"graphdist": gd.gower, "gower-exp": gower_exp.gower_matrix}[contender]
    job = f"Gower's distance, {ROWS:,} rows of {NUMBERS + LABELS} columns, {gaps:.0%} empty"
    matrix = race(job, contender, lambda: call(frame))
    if not gaps:  # The peer does not skip empty cells, and its result is float32.
        np.testing.assert_allclose(matrix[:50], gd.gower(frame[:50], frame), atol=1e-5)
