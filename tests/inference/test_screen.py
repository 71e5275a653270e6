"""The index of levels saves work in a wide table, and changes no answer."""

import numpy as np
import pytest

from graphdist.inference.evidence import Evidence
from graphdist.inference.screen import Screen, probes


@pytest.mark.parametrize("trim", [0, 5])
def test_the_index_changes_no_answer_and_leaves_few_parents_to_fit(trim, monkeypatch):
    values = np.random.default_rng(0).integers(0, 4, (100, 1200)).astype(float)
    values[3, ::50] = np.nan
    columns = [Evidence(f"c{at}", row, "integer") for at, row in enumerate(values)]
    wanted = values[7] == 2
    wanted[:3] = True
    arguments = np.arange(100), probes(wanted, 256), probes(~wanted, 64), trim
    expected = Screen(columns, values, searches=1).passes(*arguments)

    fitted = []
    fit = Screen._fitted

    def spy(screen, parents, *rest):
        fitted.extend(parents.tolist())
        return fit(screen, parents, *rest)

    monkeypatch.setattr(Screen, "_fitted", spy)
    assert (Screen(columns, values, searches=100).passes(*arguments) == expected).all()
    assert 3 in fitted
    assert set(fitted) <= {3, 7}
