"""The generator, its measures, its command, and the statistical promises."""

import numpy as np
import pytest

from graphdist.interactions import InteractionRegressor, Recovery, recovery, simulate
from graphdist.interactions.__main__ import main


def table(capsys, command):
    main(command.split())
    lines = [line for line in capsys.readouterr().out.splitlines() if line.startswith("| ")]
    return [line.strip("| ").split(" | ") for line in lines[1:]]


def test_the_generator_has_the_stated_structure():
    data = simulate(20_000, 0.75, heights=(3, 2), random_state=0)
    G, M = np.hsplit(data.X, 2)
    assert data.tree_g.n_groups == data.tree_m.n_groups == (1, 3, 7, 16, 50)
    shared_ancestors = (data.tree_g.codes[:, :, None] == data.tree_g.codes[:, None]).sum(axis=0)
    assert np.abs(np.corrcoef(G.T) - 0.2 * shared_ancestors).max() < 0.04
    theta = np.eye(16)[data.tree_g.codes[3]].T @ data.coef @ np.eye(7)[data.tree_m.codes[2]]
    assert np.count_nonzero(theta) == 11
    assert np.abs(np.abs(theta[theta != 0]) - 1).max() <= 0.5
    assert np.std(data.y - ((G @ data.coef) * M).sum(axis=1)) == pytest.approx(0.75, rel=0.02)


def test_recovery_by_hand():
    class Fitted:
        heights_ = (1, 2)
        coef_ = np.array([[1, 1, 1, 1, 0]])

    class Truth:
        heights = (1, 3)
        coef = np.array([[0, 0, 0, 2, 2]])

    assert recovery(Fitted, Truth) == Recovery(hamming=1, fdp=0.75, recall=0.5)
    Fitted.heights_, Fitted.coef_ = None, np.zeros((1, 5))
    assert recovery(Fitted, Truth) == Recovery(hamming=2, fdp=0, recall=0)


def test_few_samples_with_main_effects_raise_few_false_alarms():
    # The extended BIC alone finds an interaction in most of these.
    sets = [simulate(30, 0.75, heights=None, main_effects=True, random_state=s) for s in range(20)]
    models = [InteractionRegressor(d.tree_g, d.tree_m).fit(d.X, d.y) for d in sets]
    assert sum(model.heights_ is not None for model in models) <= 2


def test_the_command_prints_both_tables(capsys):
    cell, overall, _, alarms = table(capsys, "--runs 2 --samples 100 --sigmas 0.25")
    assert cell[:4] == ["100", "0.25", "1.000", "0.000"]
    assert overall[2:] == cell[2:]
    assert alarms == ["100", "0.000", "0.000", "0.000"]
    with pytest.raises(SystemExit):
        main(["--runs", "0"])


@pytest.mark.slow
def test_recovery_rates(capsys):
    rows = table(capsys, "--table recovery --runs 198 --seed 2718")
    easy = np.array(rows[6:8], dtype=float).mean(axis=0)
    assert float(rows[-1][2]) >= 0.78
    assert easy[2] >= 0.96
    assert easy[4] <= 0.03


@pytest.mark.slow
def test_false_alarm_rates(capsys):
    rows = table(capsys, "--table false-alarms --runs 200 --samples 30 50 100 300 --seed 2718")
    assert np.array(rows, dtype=float)[:, 1:].max() <= 0.05


def test_other_outcomes_come_from_the_same_sum():
    plain, binary, counts, skewed = (
        simulate(3000, 0.25, heights=(1, 1), outcome=outcome, prevalence=0.1, random_state=0).y
        for outcome in ("numeric", "binary", "counts", "skewed")
    )
    assert np.log(skewed) == pytest.approx(plain)
    assert counts.mean() == pytest.approx(skewed.mean(), rel=0.05)
    assert binary.mean() == pytest.approx(0.1, abs=0.015)
    assert plain[binary == 1].mean() > plain.mean() + 0.1


def test_the_command_simulates_a_confounded_binary_study(capsys):
    flags = "--outcome binary --confounder --significance --criterion bic --no-robust"
    [alarms] = table(capsys, f"--table false-alarms --runs 1 --samples 100 {flags}")
    assert alarms == ["100", "0.000", "0.000", "0.000"]
    data = simulate(400, 0.25, heights=None, confounder=True, random_state=0)
    model = InteractionRegressor(data.tree_g, data.tree_m, max_terms=2)
    assert model.fit(data.X, data.y).interactions_
    assert not model.fit(data.X, data.y, data.covariates).interactions_
