"""Workers on one study run different points, in whatever order their steps come."""

import multiprocessing
import sys
from collections import Counter

import optuna
import pytest
from optuna.trial import TrialState
from optuna_studies import new_study, open_storage, points_of, small, work

from graphdist.optimize import OptunaSampler


def worker_on(study, seed):
    """Return the study as another process has it."""
    sampler = OptunaSampler(seed=seed)
    return optuna.load_study(study_name=study.study_name, storage=study._storage, sampler=sampler)


@pytest.mark.parametrize("seed", range(4))
def test_a_trial_that_has_yet_to_choose_is_left_the_last_point_of_its_branch(seed):
    def objective(trial):
        if trial.suggest_categorical("kind", "ab") == "a":
            return trial.suggest_int("m", 0, 1)
        return 5 + trial.suggest_int("n", 0, 20)

    study = new_study(seed)
    for params in [{"kind": "a", "m": 1}, *({"kind": "b", "n": n} for n in range(0, 20, 2))]:
        study.enqueue_trial(params)
    study.optimize(objective, n_trials=11)
    study.enqueue_trial({"kind": "a"})
    study.ask().suggest_categorical("kind", "ab")
    assert worker_on(study, seed).ask().suggest_categorical("kind", "ab") == "b"


@pytest.mark.parametrize("seed", range(4))
def test_two_workers_that_plan_at_the_same_moment_do_not_meet_on_a_bound(seed, monkeypatch):
    def objective(trial):
        return trial.suggest_float("x", 0, 1)

    study = new_study(seed)
    for tenths in range(2, 11):
        study.enqueue_trial({"x": tenths / 10})
    study.optimize(objective, n_trials=9)

    def write_after_another_trial(*arguments):
        monkeypatch.undo()
        objective(worker_on(study, seed).ask())
        study._storage.set_trial_system_attr(*arguments)

    trial = study.ask()
    monkeypatch.setattr(study._storage, "set_trial_system_attr", write_after_another_trial)
    objective(trial)
    assert len(set(points_of(study))) == 11


# Of two workers, one can always tell where the other may go. So these hold in any order of steps.
def test_threads_run_different_points():
    study = new_study()
    study.optimize(small, n_trials=20, n_jobs=2)
    assert len(set(points_of(study))) == 20


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["study.db", "study.log"])
def test_processes_with_one_seed_share_a_database_or_a_journal(tmp_path, name):
    # A fork spares each worker the imports, which take longer than its trials.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    path, start = str(tmp_path / name), context.Barrier(3, timeout=60)
    workers = [context.Process(target=work, args=(path, start), daemon=True) for _ in range(2)]
    for worker in workers:
        worker.start()
    study = optuna.create_study(study_name="shared", storage=open_storage(path))
    start.wait()
    for worker in workers:
        worker.join(120)
    assert Counter(trial.state for trial in study.trials) == {TrialState.COMPLETE: 20}
    assert len(set(points_of(study))) == 20
