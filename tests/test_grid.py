"""One table gives one answer: every kind of column, in every container, through every entry."""

import datetime as dt
from collections import namedtuple
from functools import cache

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import graphdist as gd
import graphdist.dask
from graphdist import cluster, models, optimize, plots
from graphdist.cli import main
from graphdist.domain import Fields, Items, NumberOrWord
from graphdist.interactions import Hierarchy, InteractionRegressor

nan = np.nan
DAY = 86400
GRADES = ["poor", "fair", "good", "top"]
COPIES = 3


def days(*counts):
    return [None if n is None else dt.datetime(1970, 1, 1) + dt.timedelta(days=n) for n in counts]


# Each kind: its cells, its variables, and their coordinates, worked out by hand.
KINDS = {
    "real": ([0.5, None, -1.25, 3.0], [gd.Real("real", -2, 3)], [[0.5, nan, -1.25, 3]]),
    "whole": (
        pd.array([3, 10**12, None, -4], "Int64"),
        [gd.Integer("whole", -4, 10**12)],
        [[3, 1e12, nan, -4]],
    ),
    "flag": (
        pd.array([True, False, None, True], "boolean"),
        [gd.Categorical("flag", [False, True])],
        [[1, 0, nan, 1]],
    ),
    "word": (["b", "a", "b", None], [gd.Categorical("word", ["a", "b"])], [[1, 0, 1, nan]]),
    "code": (
        ["007", "120", "007", "045"],
        [gd.Categorical("code", ["007", "045", "120"])],
        [[0, 2, 0, 1]],
    ),
    "spelt": (["1.5", "NA", "4.5", "2"], [gd.Real("spelt", 1, 5)], [[1.5, nan, 4.5, 2]]),
    "share": (["12%", "50%", None, "7.5%"], [gd.Real("share", 0, 1)], [[0.12, 0.5, nan, 0.075]]),
    "stamp": (
        pd.to_datetime(days(1.5, None, 4, 0.25)),
        [gd.Real("stamp", 0, 4 * DAY)],
        [[1.5 * DAY, nan, 4 * DAY, DAY / 4]],
    ),
    "slashed": (
        ["1970/01/02", "1970/01/05", None, "1970/01/01"],
        [gd.Real("slashed", 0, 4 * DAY)],
        [[DAY, 4 * DAY, nan, 0]],
    ),
    "zoned": (
        pd.to_datetime(days(1, 2, None, 3), utc=True).tz_convert("Asia/Kolkata"),
        [gd.Real("zoned", 0, 4 * DAY)],
        [[DAY, 2 * DAY, nan, 3 * DAY]],
    ),
    "took": (
        pd.to_timedelta([1.5, 90, None, 100_000], unit="s"),
        [gd.Real("took", 0, 1e5)],
        [[1.5, 90, nan, 1e5]],
    ),
    "clock": (
        [dt.time(8), dt.time(9, 30), dt.time(12), None],
        [gd.Real("clock", 0, DAY)],
        [[8 * 3600, 9.5 * 3600, 12 * 3600, nan]],
    ),
    "grade": (
        pd.Categorical(["top", "poor", None, "fair"], GRADES, ordered=True),
        [gd.Ordinal("grade", GRADES)],
        [[3, 0, nan, 1]],
    ),
    "group": (
        pd.Categorical([10, 20, 70, None]),
        [gd.Categorical("group", [10, 20, 70])],
        [[0, 1, 2, nan]],
    ),
    "sizes": (
        [[64, 32], [8], None, [16, 16]],
        [gd.Integer(f"sizes.{part}", 1, 64) for part in ("length", 0, 1)],
        [[2, 1, nan, 2], [64, 8, nan, 16], [32, nan, nan, 16]],
    ),
    "net": (
        [{"drop": 0.25}, {"drop": 0.5}, {"drop": 0.125}, None],
        [gd.Real("net.drop", 0, 1)],
        [[0.25, 0.5, 0.125, nan]],
    ),
    "gamma": (
        ["scale", "0.5", "0.25", "scale"],
        [gd.Categorical("gamma.kind", ["scale", "number"]), gd.Real("gamma", 0, 1)],
        [[0, 1, 1, 0], [nan, 0.5, 0.25, nan]],
    ),
}
FOLDS = [Items("sizes", 2), Fields("net", ["drop"]), NumberOrWord("gamma", ["scale"])]
FRAME = pd.DataFrame({name: cells for name, (cells, _, _) in KINDS.items()})
FRAME = pd.concat([FRAME] * COPIES, ignore_index=True)
DOMAIN = gd.Domain(
    [variable for _, variables, _ in KINDS.values() for variable in variables],
    strict=False,
    folds=FOLDS,
)
COORDINATES = np.tile([row for _, _, rows in KINDS.values() for row in rows], COPIES).T
POINTS = DOMAIN.from_coordinates(COORDINATES)
DISTANCE = gd.Distance(DOMAIN)
TARGETS = np.tile([1.0, 4, 2, 8], COPIES) + np.arange(len(FRAME)) / 10


def objects(frame):
    return frame.astype(object).where(frame.notna(), None)


def masked(frame):
    filled = objects(frame).where(frame.notna(), -999)
    return np.ma.array(filled.to_numpy(), mask=frame.isna().to_numpy())


def named_tuples(frame):
    backwards = objects(frame).iloc[:, ::-1]
    return list(map(namedtuple("Run", backwards.columns)._make, backwards.to_numpy()))


def polars(frame):
    table = pl.from_arrow(pa.table(frame))
    return table.cast({"grade": pl.Enum(GRADES)}) if "grade" in frame else table


CONTAINERS = {
    "pandas": lambda frame: frame,
    "pandas, reordered": lambda frame: frame.iloc[:, ::-1].set_axis(frame.index[::-1]),
    "pandas, Arrow-backed": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "dict of Series": lambda frame: dict(frame.items()),
    "Arrow": pa.table,
    "Arrow, in chunks": lambda frame: pa.concat_tables([pa.table(frame)[:5], pa.table(frame)[5:]]),
    "polars": polars,
    "pandas, objects": objects,
    "dict of lists": lambda frame: objects(frame).to_dict("list"),
    "dicts": lambda frame: objects(frame).to_dict("records"),
    "dicts without gaps": lambda frame: [row.dropna().to_dict() for _, row in frame.iterrows()],
    "named tuples": named_tuples,
    "structured array": lambda frame: objects(frame).to_records(index=False),
    "dict of masked arrays": lambda frame: dict(zip(frame, masked(frame).T, strict=True)),
    "array": lambda frame: objects(frame).to_numpy(),
    "masked array": masked,
    "lists": lambda frame: objects(frame).to_numpy().tolist(),
}


def to_workbook(frame, path):
    """A workbook has no zones, and pandas writes a duration as its days, in a number's format."""
    changes = {"zoned": str, "took": str}
    spelt = {k: frame[k].map(v, na_action="ignore") for k, v in changes.items() if k in frame}
    frame.assign(**spelt).to_excel(path, index=False)


FORMATS = {
    "pandas.csv": lambda frame, path: frame.to_csv(path, index=False),
    "indexed.csv": lambda frame, path: frame.to_csv(path, na_rep="NA"),
    "pandas.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "pandas.xlsx": to_workbook,
    "pandas.parquet": lambda frame, path: frame.to_parquet(path),
    "arrow.parquet": lambda frame, path: pq.write_table(pa.table(frame), path),
    "pandas.jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}
SOURCES = [*CONTAINERS, *FORMATS]
BY_POSITION = ["array", "masked array", "lists"]
#: The sources that can say that a column is ordered, and that its numbers are categories.
ORDERED = [*list(CONTAINERS)[:7], "pandas.parquet", "arrow.parquet"]
CATEGORIES_OF_NUMBERS = [source for source in ORDERED if source != "polars"]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Return table(source, columns, domain): the frame in a container, or read from a file."""

    @cache
    def make(source, columns=tuple(FRAME), domain=DOMAIN):
        frame = FRAME[list(columns)]
        if source in CONTAINERS:
            return CONTAINERS[source](frame)
        path = tmp_path_factory.mktemp("grid") / source
        FORMATS[source](frame, path)
        return gd.read_table(path, domain)

    return make


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_points(table, source):
    coordinates = DOMAIN.encode(table(source)).coordinates
    for name, found, expected in zip(DOMAIN.names, coordinates.T, COORDINATES.T, strict=True):
        assert_array_equal(found, expected, err_msg=name)


@pytest.mark.parametrize("source", FORMATS)
def test_a_file_gives_the_same_points_without_the_domain_to_guide_the_reader(table, source):
    assert_array_equal(DOMAIN.encode(table(source, domain=None)).coordinates, COORDINATES)


@pytest.mark.parametrize("source", [source for source in SOURCES if source not in BY_POSITION])
def test_every_source_gives_the_same_inferred_domain(table, source):
    lost = {"grade": ORDERED, "group": CATEGORIES_OF_NUMBERS}
    columns = tuple(name for name in FRAME if source in lost.get(name, SOURCES))
    expected = gd.infer_domain(FRAME[list(columns)])
    given = table(source, columns, None)
    inferred = gd.infer_domain(given)
    assert set(inferred.variables) == set(expected.variables)
    assert set(inferred.names) == {name for kept in columns for name in DOMAIN.variables_of(kept)}
    assert_allclose(gd.pdist(given), gd.pdist(FRAME, expected), rtol=1e-14)


@pytest.mark.parametrize("source", SOURCES)
def test_the_distance_and_the_index(table, source):
    given, matrix = table(source), DISTANCE.cdist(POINTS)
    assert_array_equal(DISTANCE.cdist(given, POINTS[:5]), matrix[:, :5])
    assert_array_equal(DISTANCE.cdist(POINTS[:5], given), matrix[:, :5].T)
    assert_allclose(gd.reference.cdist(DISTANCE, given), matrix, rtol=1e-12)
    distances, _ = gd.NeighborIndex(DISTANCE, given).query(given, 5)
    assert_array_equal(distances, np.sort(matrix)[:, :5])


MODELS = {
    "idw": lambda: models.IDWRegressor(DOMAIN, tune=False),
    "knn": lambda: models.KNeighborsRegressor(DOMAIN, n_neighbors=4, tune=False),
    "classifier": lambda: models.KNeighborsClassifier(DOMAIN, n_neighbors=4, tune=False),
    "gp": lambda: models.GaussianProcessRegressor(DOMAIN, tune=False),
    "parts": lambda: models.PerSubproblem(models.IDWRegressor(DOMAIN, tune=False)),
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("model", MODELS)
def test_each_model(table, source, model):
    targets = TARGETS > 3 if model == "classifier" else TARGETS
    fitted = MODELS[model]().fit(POINTS, targets)
    expected = fitted.predict(POINTS)
    assert_array_equal(fitted.predict(table(source)), expected)
    refitted = MODELS[model]().fit(table(source), targets).predict(POINTS)
    # Before 2.0.2, NumPy's exp and log round otherwise if their output lies next to their input.
    if model == "gp" and np.lib.NumpyVersion(np.__version__) < "2.0.2":
        np.testing.assert_allclose(refitted, expected, rtol=1e-13)
    else:
        assert_array_equal(refitted, expected)


@pytest.mark.parametrize("source", SOURCES)
def test_the_transformer(table, source):
    expected = models.KNeighborsTransformer(DOMAIN).fit_transform(POINTS).toarray()
    step = models.KNeighborsTransformer(DOMAIN).fit(table(source))
    assert_array_equal(step.transform(table(source)).toarray(), expected)


@pytest.mark.parametrize("source", SOURCES)
def test_inference_without_the_rows_of_weight_0(table, source):
    weights = np.arange(len(POINTS)) >= 4  # One copy of the rows, so nothing is lost.
    model = models.IDWRegressor(power=2, tune=False)
    expected = model.fit(table(source), TARGETS).metric_.domain
    assert model.fit(table(source), TARGETS, weights).metric_.domain == expected


def judged(given):
    model = MODELS["idw"]().fit(POINTS, TARGETS)
    ax = plots.parity(model, given, TARGETS[::-1], ax=Figure().subplots())
    return models.importances(model, given, n_trials=1), ax.get_title()


@pytest.fixture(scope="module")
def judged_points():
    return judged(POINTS)


@pytest.mark.parametrize("source", SOURCES)
def test_importances_and_parity(table, source, judged_points):
    assert judged(table(source)) == judged_points


@pytest.mark.parametrize("source", SOURCES)
def test_designs(table, source):
    found, expected = (
        optimize.design(DOMAIN, 3, existing=given, seed=0) for given in (table(source), POINTS)
    )
    assert_array_equal(found.coordinates, expected.coordinates)


@pytest.mark.parametrize("source", SOURCES)
def test_clustering(table, source):
    def results(given):
        medoids = cluster.KMedoids(3, metric=DOMAIN, random_state=0).fit(given)
        return (
            medoids.medoid_indices_,
            medoids.predict(given),
            cluster.HDBSCAN(2, metric=DOMAIN).fit_predict(given),
            cluster.single_linkage(DISTANCE, given),
            cluster.silhouette_samples(DISTANCE, given, TARGETS > 3),
            cluster.farthest_points(DISTANCE, given, 3),
        )

    for found, expected in zip(results(table(source)), results(POINTS), strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("source", SOURCES)
def test_the_optimizer(table, source):
    optimizer = gd.optimize.Optimizer(DOMAIN)
    optimizer.add_pending(table(source))
    optimizer.cancel(table(source))
    optimizer.add_pending(POINTS[:3])
    assert len(optimizer.predict(table(source)).success) == len(POINTS)
    optimizer.tell(table(source), TARGETS)
    assert optimizer.pending == []
    assert_array_equal(optimizer.result.points.coordinates, COORDINATES)


@pytest.mark.parametrize("source", SOURCES)
def test_the_plots(table, source):
    def drawn(given):
        left, right = Figure().subplots(1, 2)
        plots.heatmap(DISTANCE, given, ax=left)
        plots.map2d(DISTANCE, given, ax=right)
        return left.images[0].get_array(), right.collections[0].get_offsets()

    for found, expected in zip(drawn(table(source)), drawn(POINTS), strict=True):
        assert_array_equal(found, expected)


@pytest.mark.parametrize("source", SOURCES)
def test_dask(table, source):
    given = table(source)
    if isinstance(given, pd.DataFrame):
        given = dd.from_pandas(given.reset_index(drop=True), npartitions=3)
    with dask.config.set(scheduler="synchronous"):
        assert_array_equal(gd.dask.cdist(DISTANCE, given).compute(), DISTANCE.cdist(POINTS))


@pytest.mark.parametrize("source", SOURCES)
def test_interactions(table, source):
    """It takes numbers without gaps, so each view is two filled rows of the frame, repeated."""
    columns = ("real", "whole", "spelt", "share", "stamp", "took")
    filled = np.flatnonzero(FRAME[list(columns)].notna().all(axis=1) & (FRAME.spelt != "NA"))
    expected = COORDINATES[np.ix_(filled, [DOMAIN.names.index(name) for name in columns])]
    found = rows_of(table(source, columns, None), filled)
    assert fitted_main_effects(found, columns) == fitted_main_effects(expected, columns)


@pytest.mark.parametrize("source", SOURCES)
def test_covariates(table, source):
    """Numbers adjust a model alike, and their gaps are seen, whatever holds them."""
    columns = ("real", "whole")
    expected = COORDINATES[:, [DOMAIN.names.index(name) for name in columns]]
    views = np.random.default_rng(0).normal(size=(2, len(FRAME), 2))
    model = InteractionRegressor(*map(Hierarchy.from_data, views), family="normal")
    filled = np.flatnonzero(~np.isnan(expected).any(axis=1))
    predictions = []
    for given in table(source, columns, None), expected:
        with pytest.raises(ValueError, match="is missing in"):
            model.fit(tuple(views), TARGETS, given)
        model.fit(tuple(views[:, filled]), np.asarray(TARGETS)[filled], rows_of(given, filled))
        predictions.append(model.predict(tuple(views), given)[filled])
    assert predictions[0] == pytest.approx(predictions[1])


def rows_of(given, rows):
    if isinstance(given, dict):
        return {name: rows_of(cells, rows) for name, cells in given.items()}
    if isinstance(given, list):
        return [given[row] for row in rows]
    if isinstance(given, pd.DataFrame | pd.Series):
        return given.iloc[rows]
    return given.take(rows) if isinstance(given, pa.Table) else given[rows]


def fitted_main_effects(view, columns):
    other = np.random.default_rng(0).normal(size=(2 * COPIES, 2))
    tree = Hierarchy.from_taxonomy(pd.DataFrame({"half": list("aaabbb")}, index=columns))
    model = InteractionRegressor(tree, Hierarchy.from_data(other))
    return model.fit((view, other), TARGETS[: len(other)]).predict((view, other)).tolist()


@pytest.mark.parametrize("source", FORMATS)
def test_the_command_line(source, tmp_path):
    path, domain, output = tmp_path / source, tmp_path / "domain.json", tmp_path / "matrix.npy"
    FORMATS[source](FRAME, path)
    DOMAIN.save(domain)
    assert main(["matrix", str(path), "-d", str(domain), "-o", str(output)]) == 0
    assert_array_equal(np.load(output), DISTANCE.cdist(POINTS))
    assert main(["matrix", str(path), "-o", str(output)]) == 0
    assert_array_equal(np.load(output), gd.cdist(gd.read_table(path)))
