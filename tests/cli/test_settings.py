"""Without a domain, `suggest` tells the settings from the results and the notes."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from run_sheets import OURS, VARIABLES, command_runner, cost, history, printed_rows
from scipy import stats

import graphdist as gd
from graphdist.optimize import design

run = pytest.fixture(command_runner)


def test_notes_numbers_results_and_forecasts_never_become_variables(run):
    runs = history(12)
    runs.insert(0, "Run #", range(1, 13))
    runs.insert(1, "day", pd.date_range("2024-03-01", periods=12))
    runs.insert(2, "Operator", ["Ann", "Bo"] * 6)
    runs.insert(3, "flag", ["redo", *[None] * 10, "odd"])
    runs.insert(7, "val_accuracy", 1 - runs["cost"])
    runs = runs.assign(mass=runs["cost"] * 2 + 1, Notes=["fine", "noisy"] * 6)
    runs.to_csv("runs.csv", index=False)
    for count in (14, 16):
        printed = run("suggest runs.csv -t cost -n 2 -o runs.csv")
        runs = pd.read_csv("runs.csv")
        assert len(runs) == count
        assert set(runs[-2:].dropna(axis=1, how="all")) - {"depth"} == {"model", "rate", *OURS}
        assert "'mass' (" in printed.err
        runs.fillna({"cost": 1, "mass": 3, "val_accuracy": 0.5}).to_csv("runs.csv", index=False)


def test_settings_may_follow_the_result_if_all_do_or_if_they_are_named(run):
    history()[["cost", *VARIABLES]].to_csv("first.csv", index=False)
    assert list(printed_rows(run("suggest first.csv -t cost")))[:3] == VARIABLES
    history()[["model", "cost", "rate"]].to_csv("middle.csv", index=False)
    assert "rate" in printed_rows(run("suggest middle.csv -t cost --columns model --columns rate"))


def test_a_column_that_may_be_a_setting_or_a_result_is_asked_about(run):
    runs = history().assign(mass=np.linspace(2, 9, 14) ** 2)
    runs[[*VARIABLES, "mass", "cost"]].to_csv("before.csv", index=False)
    runs.assign(cost=runs["cost"][:-1]).to_csv("after.csv", index=False)
    for path in ("before.csv", "after.csv"):
        assert "--ignore mass" in run(f"suggest {path} -t cost", 2).err
    assert "mass" not in printed_rows(run("suggest before.csv -t cost --ignore mass"))


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_results_with_neutral_names_are_told_by_how_they_follow_from_the_settings(run, order):
    runs = history(16)[VARIABLES]
    runs = runs.assign(lift=np.sqrt(runs["rate"]), drag=cost(runs) * 3 + runs["rate"])
    runs.assign(cost=cost(runs)).iloc[:, order].to_csv("runs.csv", index=False)
    options = "--ignore drag --ignore lift"
    assert options in run("suggest runs.csv -t cost", 2).err
    assert set(printed_rows(run(f"suggest runs.csv -t cost {options}"))) == {
        *VARIABLES,
        "cost",
        *OURS,
    }


def test_a_setting_may_be_named_like_the_spread_of_another(run):
    runs = history()
    runs.insert(0, "std_rate", [0.1, 0.2] * 7)
    runs.to_csv("runs.csv", index=False)
    assert 0.1 <= printed_rows(run("suggest runs.csv -t cost"))["std_rate"][0] <= 0.2


def test_a_remark_below_the_runs_is_no_run_and_no_level(run):
    Path("runs.csv").write_text(Path("runs.csv").read_text() + "Best so far,,,0.01\n")
    assert "runs.csv:16: the row has only 'Best so far'" in run("suggest runs.csv -t cost", 2).err


@pytest.mark.parametrize("options", ["", "-d domain.json", "--columns model --columns '*t[eh]'"])
def test_rows_that_are_only_numbered_are_no_runs(run, options):
    history().rename(columns=str.title).reindex(range(20)).to_csv("runs.csv", index_label="Run")
    printed = run(f"suggest runs.csv -t cost {options}")
    assert "14 runs finished, 0 failed, 0 pending" in printed.err
    assert "rate" in printed.out.lower()


def test_a_column_that_only_finished_runs_have_is_a_result_unless_a_branch_always_fails(run):
    runs = history()
    runs.insert(1, "lift", runs["cost"][:-1] * 2)
    runs.assign(cost=runs["cost"][:-1]).to_csv("runs.csv", index=False)
    assert "lift" not in printed_rows(run("suggest runs.csv -t cost"))
    history().assign(cost=runs["cost"].where(runs["depth"] > 0, np.inf)).to_csv("runs.csv")
    Path("runs.csv").write_text(Path("runs.csv").read_text().replace("inf", "FAILED"))
    assert "depth" in printed_rows(run("suggest runs.csv -t cost --failed FAILED"))


def test_a_tuners_export_gives_its_settings(run):
    runs = history().rename(columns=lambda name: "value" if name == "cost" else f"params_{name}")
    runs = runs.assign(number=range(14), state="COMPLETE", duration="0 days 00:00:01")
    runs.assign(datetime_start="2024-01-01", datetime_complete="2024-01-01").to_csv("study.csv")
    for option in ("", "-d domain.json"):
        run(f"suggest study.csv -t value {option} -o next{len(option)}.csv")
        new = pd.read_csv(f"next{len(option)}.csv").iloc[-1].dropna()
        assert {"params_model", "params_rate"} <= set(new.index)
        assert not {"model", "number", "state"} & set(new.index)


def by_hand(count=16):
    """Return settings as an engineer chooses them, and a result."""
    grid = itertools.product([150, 175, 200], [10, 20, 45], ["Pd", "Ni"])
    runs = pd.DataFrame(list(grid)[:count], columns=["Temp", "Time", "Catalyst"])
    return runs.assign(cost=runs["Temp"] / 100 + 9 / runs["Time"])


def scatter(count, middle=300):
    """Return what a noisy measurement gives: the quantiles of a bell, in no order."""
    quantiles = stats.norm.ppf((np.arange(count) + 0.5) / count)
    return (middle + middle / 8 * np.random.default_rng(0).permutation(quantiles)).round(1)


def settings_of(run, runs, options=""):
    runs.to_csv("runs.csv", index=False)
    return set(printed_rows(run(f"suggest runs.csv -t cost {options}"))) - {"cost", *OURS}


def refusal(run, runs):
    runs.to_csv("runs.csv", index=False)
    return run("suggest runs.csv -t cost", 2).err


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Accuracy (%)", scatter(16, 80)),
        ("train_time_s", scatter(16)),
        ("val_loss_std", ["OOM", *scatter(15)]),
        ("seed", [1, 2] * 8),
        ("check", ["pass", "FAIL"] * 8),
        ("Bemerkung", [f"foam after {n} min" if n % 4 else "fine" for n in range(16)]),
    ],
)
def test_what_is_plainly_no_setting_is_left_out(run, name, cells):
    runs = by_hand()
    runs.insert(3, name, cells)
    assert settings_of(run, runs) == {"Temp", "Time", "Catalyst"}


@pytest.mark.parametrize(
    ("order", "cells"),
    [
        ("Temp Time Catalyst Ra cost", scatter(16)),
        ("cost Temp Time Catalyst Ra", scatter(16)),
        ("Temp Time Catalyst Ra cost", ["n/m", *scatter(15)]),
        ("Temp Time Catalyst Ra cost", [f"00:{s // 60:02.0f}:{s % 60:02.0f}" for s in scatter(16)]),
        ("secs Temp Time Catalyst cost", scatter(16)),
        ("Temp gpu_mem Time Catalyst cost", ["3.1 GB", "4.7 GB", "6.2 GB", "7.3 GB"] * 4),
        ("Temp Time Catalyst cost Stirring", [200, 400] * 8),
        ("Temp Time Catalyst cost optimizer", ["sgd", "sgd", "adam", "adam"] * 4),
    ],
)
def test_a_column_whose_cells_or_name_belie_its_place_is_asked_about(run, order, cells):
    [name] = set(order.split()) - set(by_hand())
    runs = by_hand().assign(**{name: cells})[order.split()]
    assert f"as with --ignore {name}, name each" in refusal(run, runs)
    assert settings_of(run, runs, f"--ignore {name}") == {"Temp", "Time", "Catalyst"}


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("grad_acc", [1, 2, 4, 8]),
        ("use_focal_loss", [0, 1, 1, 0]),
        ("link", ["logit", "probit", "log", "log"]),
        ("sort_by", ["key", "age", "age", "key"]),
        ("hash_buckets", [64, 256, 1024, 64]),
        ("n_observations", [4, 8, 16, 4]),
        ("Rest time", [16.5, 22, 38, 43.5]),
    ],
)
def test_a_setting_may_share_a_word_with_a_note_or_a_result(run, name, cells):
    runs = by_hand()
    runs.insert(3, name, cells * 4)
    assert name in settings_of(run, runs)


def test_a_time_that_repeats_because_the_clock_is_coarse_is_asked_about(run):
    runs = by_hand()
    runs.insert(3, "secs", [1.2, 1.3, 1.4, 1.6] * 4)
    assert "--ignore secs," in refusal(run, runs)


def test_a_numbered_name_is_a_metric_only_outside_a_series_of_settings(run):
    runs = by_hand().rename(columns={"Temp": "R1", "Time": "R2"})
    runs.insert(3, "f1", scatter(16))
    assert settings_of(run, runs) == {"R1", "R2", "Catalyst"}


def test_a_grid_amid_the_settings_is_not_dropped_for_its_name(run):
    assert "--ignore aux_loss," in refusal(run, by_hand().rename(columns={"Time": "aux_loss"}))


def test_noise_is_told_from_settings_that_were_drawn_at_random(run):
    space = gd.Domain([gd.Real(name, 1, 9) for name in ("Hub", "Bohrung", "Spalt")])
    runs = pd.DataFrame(space.decode(design(space, 80, seed=0)))
    assert settings_of(run, runs.assign(cost=runs["Hub"])) == set(space.names)
    assert "--ignore Kraft," in refusal(run, runs.assign(Kraft=scatter(80), cost=runs["Hub"]))


def test_a_column_that_pending_runs_have_is_a_setting(run):
    runs = by_hand()
    runs.insert(3, "Ra", scatter(16))
    assert "Ra" in settings_of(run, runs.assign(cost=runs["cost"][:-1]))


def with_filler(filler):
    """Return runs in which only a tree has a depth, and all others the filler."""
    runs = pd.DataFrame({"model": ["linear", "tree"] * 8, "rate": [0.1, 0.1, 0.5, 0.5] * 4})
    depths = [2, 4, 5, 6, 7, 9, 11, 12]
    runs["depth"] = [cell for depth in depths for cell in (filler, depth)]
    return runs.assign(cost=scatter(16))


@pytest.mark.parametrize("filler", [0, -1, "-", "none", 3])
def test_filler_cells_give_a_rule_and_new_runs_get_them_too(run, filler):
    with_filler(filler).to_csv("runs.csv", index=False)
    before = Path("runs.csv").read_text().splitlines()
    for model in ("linear", "tree"):
        run(f"suggest runs.csv -t cost -n 2 --where 'model == \"{model}\"' -o runs.csv")
    after = Path("runs.csv").read_text().splitlines()
    depths = [line.split(",")[2] for line in after[-4:]]
    assert depths[:2] == ["EXC" if filler == "-" else str(filler)] * 2
    assert all(2 <= int(depth) <= 12 for depth in depths[2:])
    assert all(map(str.startswith, after, before))


def test_the_turbofans_rules_are_found_behind_its_default_values(run, data):
    runs = pd.read_csv(data / "runs/turbofan.csv").sample(150, random_state=0)
    runs.to_csv("runs.csv", index=False)
    new = printed_rows(run("suggest runs.csv -t objective -n 3 --where 'fan == 0'"))
    [old] = runs.query("fan == 0")[["bypass_ratio", "gear_ratio"]].drop_duplicates().to_numpy()
    assert new[["bypass_ratio", "gear_ratio"]].to_numpy().tolist() == [old.tolist()] * 3


def test_the_baseline_of_runs_that_change_one_thing_at_a_time_is_no_filler(run):
    baseline = {"model": "tree", "dropout": 0, "layers": 2}
    changes = [{}, {"model": "net"}, *({"dropout": d} for d in (0.1, 0.2, 0.5))]
    changes += [*({"layers": n} for n in (1, 3, 4)), {"model": "net", "layers": 3}]
    pd.DataFrame([baseline | c for c in changes]).assign(cost=scatter(9)).to_csv("runs.csv")
    assert "model ==" not in run("suggest runs.csv -t cost").err


@pytest.mark.parametrize("levels", [(-1, 0, 1), (150, 175, 200)])
def test_the_centre_points_of_a_factorial_design_are_no_filler(run, levels):
    low, centre, high = levels
    points = [*itertools.product([low, high], repeat=3), *[(centre,) * 3] * 5]
    pd.DataFrame(points, columns=list("ABC")).assign(cost=scatter(13)).to_csv("runs.csv")
    assert run("suggest runs.csv -t cost").err.count("always") == 3


@pytest.mark.parametrize(("first", "is_filler"), [(32, False), (0, True)])
def test_an_amount_switches_another_setting_off_only_at_zero(run, first, is_filler):
    runs = pd.DataFrame({"width": [first] * 8 + [64] * 4 + [128] * 4})
    runs = runs.assign(decay=[0] * 8 + [0.01, 0.1] * 4, rate=[0.1, 0.2, 0.5, 1] * 4)
    runs.assign(cost=scatter(16)).to_csv("runs.csv", index=False)
    assert ("have decay=0" in run("suggest runs.csv -t cost").err) == is_filler


@pytest.mark.parametrize(("no_kernel", "no_gamma"), [(None, None), (None, 0), ("-", 0)])
def test_a_filler_in_a_nested_branch_outlasts_the_new_runs(run, no_kernel, no_gamma):
    runs = pd.DataFrame({"model": ["svm"] * 12 + ["tree"] * 6, "rate": [0.1, 0.2, 0.5] * 6})
    runs["kernel"] = ["linear"] * 6 + ["rbf"] * 6 + [no_kernel] * 6
    runs["gamma"] = [0] * 6 + [0.1, 0.2, 0.5, 1, 2, 5] + [no_gamma] * 6
    runs.assign(cost=scatter(18)).to_csv("runs.csv", index=False)
    for _ in range(2):
        printed = run("suggest runs.csv -t cost --where 'model == \"tree\"' -o runs.csv")
        assert "kernel == 'rbf'" in printed.err
    assert pd.read_csv("runs.csv")["gamma"][12:].nunique(dropna=False) == 1
