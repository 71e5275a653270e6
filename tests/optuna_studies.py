"""Objectives, and ways to run them, that the tests of the Optuna sampler share."""

import optuna

from graphdist.optimize import OptunaSampler

optuna.logging.set_verbosity(optuna.logging.WARNING)


def new_study(seed=0, **options):
    return optuna.create_study(sampler=OptunaSampler(seed=seed), **options)


def studied(objective, trials, seed=0, **options):
    study = new_study(seed, **options)
    study.optimize(objective, n_trials=trials, catch=[ArithmeticError])
    return study


def points_of(study):
    return [tuple(sorted(trial.params.items())) for trial in study.trials]


def values_of(study, name, start=0):
    return [trial.params[name] for trial in study.trials[start:] if name in trial.params]


def bowl(trial):
    return (trial.suggest_float("x", -1, 1) - 0.3) ** 2 + trial.suggest_float("y", -1, 1) ** 2


def learners(trial):
    """The least value is 0, with a polynomial kernel of degree 3 and a cost of 0.7."""
    learner = trial.suggest_categorical("learner", ["linear", "tree", "svm", "forest", "dummy"])
    if learner == "svm":
        loss = (trial.suggest_float("cost", 0, 1) - 0.7) ** 2
        if trial.suggest_categorical("kernel", ["rbf", "sigmoid", "poly"]) == "poly":
            return loss + 0.02 * abs(trial.suggest_int("degree", 2, 5) - 3)
        return loss + 0.2
    if learner in ("tree", "forest"):
        return 0.6 + 1 / trial.suggest_int("depth", 1, 30, log=True)
    if learner == "linear":
        return 0.8 + trial.suggest_float("penalty", 1e-4, 1, log=True)
    return 2.0


#: 1 + 5 + (1 + 2 + 3 + 4) * 2
SMALL_SIZE = 26


def small(trial):
    kind = trial.suggest_categorical("kind", ["plain", "stepped", "nested"])
    if kind == "stepped":
        return 1 + trial.suggest_float("rate", 0.1, 0.5, step=0.1)
    if kind == "nested":
        outer = trial.suggest_int("outer", 1, 4)
        inner = trial.suggest_int("inner", 1, outer)
        return outer - inner / 2 + trial.suggest_categorical("flag", [False, True]) / 8
    return 5.0


def open_storage(path):
    if path.endswith(".db"):
        # On a busy machine, a worker may hold the lock for longer than SQLite's five seconds.
        patient = {"connect_args": {"timeout": 120}}
        return optuna.storages.RDBStorage(f"sqlite:///{path}", engine_kwargs=patient)
    return optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(path))


def work(path, start):
    """Run some trials of a shared study, once it exists and the other workers are ready."""
    start.wait()
    storage = open_storage(path)
    study = optuna.load_study(study_name="shared", storage=storage, sampler=OptunaSampler(seed=0))
    study.optimize(small, n_trials=10)


def unfinished_study():
    """Return a study whose best complete trial has 4, beside a pruned one that shows 1.

    After the failed and the running trial come three that have not been given both x and y.
    """
    study = optuna.create_study()

    def started(x, names="xy"):
        study.enqueue_trial({"x": x, "y": 0.5})
        trial = study.ask()
        for name in names:
            trial.suggest_float(name, 0, 1)
        return trial

    study.tell(started(0.1), 5)
    study.tell(started(0.2), 4)
    pruned = started(0.3)
    pruned.report(1, step=0)
    study.tell(pruned, state=optuna.trial.TrialState.PRUNED)
    study.tell(started(0.4), state=optuna.trial.TrialState.FAIL)
    started(0.5)
    study.tell(started(0.6, "x"), state=optuna.trial.TrialState.FAIL)
    started(0.7, "x")
    study.enqueue_trial({"x": 0.8, "y": 0.5})
    return study
