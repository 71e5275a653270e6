"""Model files: a loaded model is the saved one, and a bad file is named as such."""

import datetime as dt
import enum
import json
import math
import pickle
import zipfile
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import graphdist as gd
from graphdist import models
from graphdist.datasets import load_mlp_runs
from graphdist.models import (
    MADS,
    GaussianProcessClassifier,
    GaussianProcessRegressor,
    IDWRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    PerSubproblem,
)

RUNS = load_mlp_runs()
FRAME = pd.DataFrame(RUNS.table)
X, QUERIES, Y = FRAME[:80], FRAME[80:120], RUNS.accuracy[:80]
LINE = {"x": [0.0, 1.0, 2.0, 3.0]}
STORED = Path(__file__).parents[1] / "stored"


class Grade(enum.Enum):
    POOR = 1
    GOOD = 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.model"


def reloaded(model, path):
    model.save(path)
    return models.load(path)


def rewritten(path, change):
    """Change the document of a model file, and keep the archive sound."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = change(members["model.json"].decode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("weights", [None, np.arange(80) % 4], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (IDWRegressor(), Y),
        (GaussianProcessRegressor(), Y),
        (GaussianProcessRegressor(noise=0.01), np.column_stack([Y, -Y])),
        (GaussianProcessClassifier(), np.digitize(Y, [0.5, 0.9])),
        (KNeighborsRegressor(), Y),
        (KNeighborsRegressor(gd.Distance(RUNS.domain, p=math.inf), tune=False), Y),
        (KNeighborsClassifier(), Y > 0.8),
        (KNeighborsClassifier(n_neighbors=3, tune=False), Y > 0.8),
        (PerSubproblem(IDWRegressor(tune=False)), Y),
        (PerSubproblem(KNeighborsClassifier(tune=False)), Y > 0.8),
        (PerSubproblem(GaussianProcessRegressor()), Y),
        (PerSubproblem(GaussianProcessClassifier(tune=False)), np.digitize(Y, [0.5, 0.9])),
        (IDWRegressor(), {"score": Y, "odds": Y / (1.01 - Y)}),
        (PerSubproblem(KNeighborsRegressor(tune=False)), np.column_stack([Y, -Y])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_loaded_model_gives_the_same_bits(path, model, y, weights):
    model = clone(model).fit(X, y, weights)
    loaded = reloaded(model, path)
    assert type(loaded) is type(model)
    assert vars(loaded).keys() == vars(model).keys()
    assert_array_equal(loaded.feature_names_in_, list(X))
    assert_array_equal(loaded.leave_one_out(), model.leave_one_out(), strict=True)
    for method in ("predict", "predict_proba", "kneighbors"):
        if hasattr(model, method):
            expected = getattr(model, method)(QUERIES)
            assert_array_equal(getattr(loaded, method)(QUERIES), expected, strict=True)


def test_files_of_version_1_still_load():
    """Each model was fitted to x = 0, 4, 8 and 10, with weights of 1, 1, 3 and 0 if it can be."""
    names = ("idw", "subproblems", "classifier", "transformer")
    idw, parts, classifier, step = (models.load(STORED / f"{name}-v1.model") for name in names)
    query = {"x": [2.0]}
    # The cost is 1, 2 and 6, and the mass ten times that. The weights make all three says equal.
    assert idw.target_names_ == ["cost", "mass"]
    assert idw.predict(query)[0] == pytest.approx([3, 30])
    assert parts.leave_one_out().tolist() == [2, 1, 2, 6]
    assert classifier.predict({"x": [0.5, 9.0]}).tolist() == ["low", "high"]
    assert classifier.predict_proba(query)[0] == pytest.approx([0.3, 0.7], abs=1e-6)
    assert step.transform(query).toarray()[0] == pytest.approx([0.2, 0.2, 0, 0])
    with pytest.raises(gd.InvalidPointError, match="predicts from 'x'"):
        idw.predict({"x": [None, None]})


def test_gaussian_files_of_version_1_still_predict_what_they_did():
    """Both were fitted to a flap's angles of 0, 2, ..., 40, and to three runs without a flap.

    The regressor's y is about expit((angle - 20) / 3), or 0.3 without a flap. The classifier's is
    "low" below 13, "high" above 27, and otherwise "middle".
    """
    regressor = models.load(STORED / "gaussian-regressor-v1.model")
    classifier = models.load(STORED / "gaussian-classifier-v1.model")
    queries = {"flap": ["slotted", "slotted", "none"], "angle": [5, 31, None]}
    assert regressor.warped_
    mean, std = regressor.predict(queries, return_std=True)
    assert mean == pytest.approx([0.00704342, 0.972073, 0.311201], rel=1e-4)
    assert std == pytest.approx([0.0089629, 0.0115154, 0.0382821], rel=1e-4)
    assert classifier.predict(queries).tolist() == ["low", "high", "middle"]
    chances = classifier.predict_proba(queries).max(axis=1)
    assert chances == pytest.approx([0.992371, 0.980442, 0.988828], rel=1e-5)


def test_a_transformer_is_saved_too(path):
    step = KNeighborsTransformer(n_neighbors=3).fit(X)
    loaded = reloaded(step, path)
    assert vars(loaded).keys() == vars(step).keys()
    assert_array_equal(loaded.transform(QUERIES).toarray(), step.transform(QUERIES).toarray())


def test_parameters_are_kept_and_fit_the_same_model_again(path):
    inner = IDWRegressor(power=2.5).set_params(metric__p=1, metric__theta=math.inf)
    overrides = [({"layers": 1}, KNeighborsRegressor(n_neighbors=np.int64(2)))]
    model = PerSubproblem(inner, overrides=overrides, columns=X.columns, empty="excluded")
    loaded = reloaded(model.fit(X, Y), path)
    assert loaded.estimator.get_params() == inner.get_params()
    assert (loaded.columns, loaded.empty) == (list(X), "excluded")
    assert repr(loaded.overrides) == repr(overrides)
    assert_array_equal(clone(loaded).fit(X, Y).predict(QUERIES), model.predict(QUERIES))


def test_a_tuner_keeps_its_validation_rows(path):
    pytest.importorskip("PyNomad")
    tuner = MADS(10, validation=(QUERIES, pd.Series(RUNS.accuracy[80:120])), seed=3)
    model = IDWRegressor(tune=tuner).fit(X, Y)
    assert clone(reloaded(model, path)).fit(X, Y).metric_ == model.metric_


def test_a_tuner_of_ones_own_is_left_out_and_missed_at_the_next_fit(path):
    class Manhattan:
        def tune(self, estimator, distance, points, y):
            return distance.replace(p=1), {}

    model = IDWRegressor(tune=Manhattan()).fit(X, Y)
    loaded = reloaded(reloaded(model, path), path)
    assert_array_equal(loaded.predict(QUERIES), model.predict(QUERIES))
    with pytest.raises(ValueError, match="tuned by a Manhattan"):
        loaded.fit(X, Y)


@pytest.mark.parametrize(
    "labels",
    [
        ["é\ud800", "b"],
        [1, True],
        [1, "1"],
        [2**70, 0.5 + 1j],
        [(1, "a"), (1, (math.inf,))],
        [b"\xff", frozenset({1})],
        [{"a": [1]}, {"a": [2]}],
        [Grade.POOR, Grade.GOOD],
        [dt.date(2020, 1, 1), dt.datetime(2021, 1, 1, 5, tzinfo=dt.UTC)],
        [dt.timedelta(1), dt.time(3)],
        [Decimal(1), Fraction(2)],
        [np.float32(1), "a"],
        np.array([1, 2], np.uint8),
        np.array(["a", "b"], np.dtypes.StringDType()) if hasattr(np, "strings") else ["a", "b"],
        np.array(["2020", "2021"], "M8[D]"),
        pd.Series(pd.cut([1, 9], 2)),
        pd.Series(pd.date_range("2020", periods=2, tz="Europe/Paris")),
        pd.Series(pd.period_range("2020", periods=2, freq="Q")),
    ],
    ids=range(18),
)
def test_classes_of_every_type_come_back(path, labels):
    model = KNeighborsClassifier().fit({"x": [10.0, 20.0]}, labels)
    classes = reloaded(model, path).classes_
    assert classes.dtype == model.classes_.dtype
    assert [(type(label), label) for label in classes] == [(type(c), c) for c in model.classes_]


def test_a_loaded_model_reads_queries_as_the_saved_one_did(path):
    square = gd.Domain([gd.Real("a", 0, 1), gd.Categorical("b", ["p"])], strict=False)
    table = {"b": ["unseen", "p"], "a": [0.5, 0.5]}
    loaded = reloaded(IDWRegressor(square).fit(table, [10, 20]), path)
    assert loaded.predict([["unseen", 0.5], ["p", 0.5]]).tolist() == [10, 20]
    unnamed = reloaded(IDWRegressor().fit(np.eye(2), [10, 20]), path)
    assert not hasattr(unnamed, "feature_names_in_")


def test_a_loaded_model_refuses_queries_that_lack_what_it_predicts_from(path):
    log = X.assign(loss=1 - Y + np.random.default_rng(0).normal(0, 0.01, 80))
    with pytest.raises(gd.InvalidPointError, match="predicts from 'loss'"):
        reloaded(IDWRegressor().fit(log, Y), path).predict(QUERIES.assign(loss=np.nan))


def test_several_targets_share_their_rows_in_the_file(path):
    table = np.random.default_rng(0).random((2000, 20))
    IDWRegressor(power=2, tune=False).fit(table, table[:, :3] + 1).save(path)
    assert path.stat().st_size < 1.6 * table.nbytes


def test_what_cannot_be_saved_leaves_the_earlier_file(path):
    class Mine(IDWRegressor):
        pass

    IDWRegressor().fit(LINE, [1, 2, 4, 8]).save(path)
    before = path.read_bytes()
    with pytest.raises(NotFittedError):
        IDWRegressor().save(path)
    with pytest.raises(ValueError, match="your own class Mine"):
        Mine().fit(LINE, [1, 2, 4, 8]).save(path)
    with pytest.raises(ValueError, match="holds no code"):
        KNeighborsClassifier().fit(LINE, [min, min, max, max]).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_damage_is_refused_wherever_it_changes_the_model(path):
    model = IDWRegressor(power=1).fit(LINE, [1, 2, 4, 8])
    model.save(path)
    sound = path.read_bytes()
    for length in range(4, len(sound), 53):
        path.write_bytes(sound[:length])
        with pytest.raises(ValueError, match=r"saved\.model: .*cut short or damaged"):
            models.load(path)
    messages = []
    for position in range(0, len(sound), 7):
        damaged = bytearray(sound)
        damaged[position] ^= 0x11
        path.write_bytes(damaged)
        try:
            loaded = models.load(path)
        except ValueError as error:
            messages.append(str(error))
        else:  # A date, or another field that nothing reads.
            assert_array_equal(loaded.leave_one_out(), model.leave_one_out())
    assert all(message.startswith(str(path)) for message in messages)
    assert len(messages) > len(sound) / 7 / 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "version 2, which is newer.*Upgrade"),
        ("graphdist.model", "other.model", "not a model file"),
        ('"IDWRegressor"', '"Popen"', "'Popen', which this graphdist does not have"),
        ('"IDWRegressor"', '"__main__.main"', "which this graphdist does not have"),
        ('"IDWRegressor"', '"cluster.Spectral"', "which this graphdist does not have"),
        ("[4, 1]", "[2, 2]", "damaged"),
        ('"<f8"', '"|O"', "damaged"),
        ('"own"', '"other"', "damaged"),
    ],
)
def test_a_document_that_is_not_ours_is_refused(path, old, new, message):
    IDWRegressor().fit(LINE, [1, 2, 4, 8]).save(path)
    rewritten(path, lambda text: text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        models.load(path)


def test_a_label_imports_nothing(path):
    KNeighborsClassifier().fit(LINE, [*Grade, *Grade]).save(path)
    rewritten(path, lambda text: text.replace(json.dumps(Grade.__module__), '"this"'))
    with pytest.raises(ValueError, match=r"Grade.GOOD of the module this.*Import"):
        models.load(path)


def test_other_files_are_told_from_models_both_ways(path):
    model = IDWRegressor().fit(LINE, [1, 2, 4, 8])
    for other in (model.metric_, model.metric_.domain):
        kind = type(other)
        other.save(path)
        with pytest.raises(ValueError, match=rf"not of a model.*{kind.__name__}\.load"):
            models.load(path)
        model.save(path)
        with pytest.raises(ValueError, match=r"file of a model.*models\.load"):
            kind.load(path)
    for content, message in ((b"", "empty"), (pickle.dumps(model), "not a model file")):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            models.load(path)
    with pytest.raises(FileNotFoundError):
        models.load(path.with_name("absent"))
