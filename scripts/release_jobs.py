"""What check_release.py runs on an installed graphdist: the main job, and one for each extra.

A job imports only what its extra is meant to bring, and writes into the current folder.
"""

import importlib
import resource
import statistics
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

import numpy as np

import graphdist as gd

MOST_IMPORT_RATIO = 1.5
RUNS = gd.datasets.load_mlp_runs()
DISTANCE = gd.Distance(RUNS.domain)
POINTS, ACCURACY = RUNS.points[:60], RUNS.accuracy[:60]
LINE = gd.Domain([gd.Real("x", 0, 1)])


def graphdist(arguments):
    command = Path(sys.executable).with_name("graphdist")
    done = subprocess.run([command, *arguments.split()], capture_output=True, text=True)
    assert done.returncode == 0, f"graphdist {arguments}\n{done.stderr}"
    return done.stdout


def main():
    """From a table to a domain, a matrix and the nearest runs."""
    assert Path(gd.__file__).is_relative_to(sys.prefix)
    assert gd.__version__ == metadata.version("graphdist")
    assert gd.__version__ in graphdist("--version")
    assert Path(gd.get_include(), "graphdist.h").is_file()

    gd.Distance(gd.infer_domain(RUNS.table)).save("distance.json")
    distance = gd.Distance.load("distance.json")
    matrix = distance.cdist(RUNS.table)
    assert np.allclose(matrix, gd.reference.cdist(distance, RUNS.table))
    gaps, _ = gd.NeighborIndex(distance, RUNS.table).query(k=3)
    assert np.array_equal(gaps, np.sort(matrix)[:, 1:4])
    print(f"graphdist {gd.__version__} runs on Python {sys.version.split()[0]}")


def no_gil():
    assert sysconfig.get_config_var("Py_GIL_DISABLED")
    from graphdist._kernels import INSTRUCTION_SETS

    package = Path(gd.__file__).parent
    paths = sorted(package.rglob("*.so"))
    assert paths
    for path in paths:
        stem = path.name.partition(".")[0]
        if stem.startswith("avx") and stem not in INSTRUCTION_SETS:
            continue
        importlib.import_module(".".join([*path.parent.relative_to(package.parent).parts, stem]))
        assert not sys._is_gil_enabled(), f"{path} turned the GIL on"
    main()
    assert not sys._is_gil_enabled()


def cpu_seconds(code):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    # The threads of BLAS spin once they have started, which would add to NumPy's time.
    subprocess.run([sys.executable, "-I", "-c", code], env={"OMP_NUM_THREADS": "1"}, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def import_ratio(code):
    return statistics.median(cpu_seconds(code) / cpu_seconds("import numpy") for _ in range(21))


def import_time():
    alone = import_ratio("import graphdist")
    with_engine = import_ratio("from graphdist import Distance")
    print(f"CPU time over NumPy's: {alone:.2f}, or {with_engine:.2f} with the engine loaded")
    assert alone <= MOST_IMPORT_RATIO


def sparse():
    assert gd.NeighborIndex(DISTANCE, POINTS).graph(k=3).shape == (60, 60)


def progress():
    assert len(list(DISTANCE.blocks(POINTS, progress=True))) == 1


def models():
    for model in (gd.models.KNeighborsRegressor(), gd.models.GaussianProcessRegressor()):
        model.fit(POINTS, ACCURACY).save("saved.model")
        assert gd.models.importances(gd.models.load("saved.model"), POINTS)


def nomad():
    gd.models.KNeighborsRegressor(tune=gd.models.MADS(20)).fit(POINTS, ACCURACY)


def cluster():
    labels = gd.cluster.KMedoids(3).fit(POINTS).labels_
    assert gd.cluster.silhouette_score(DISTANCE, POINTS, labels) > 0
    assert len(gd.cluster.HDBSCAN().fit(POINTS).labels_) == 60


def optimize():
    assert len(gd.optimize.design(RUNS.domain, 12)) == 12
    result = gd.optimize.minimize(lambda point: point["x"], LINE, 14, seed=0, workers=2)
    assert result.value < 0.1


def two_views():
    random = np.random.default_rng(0)
    G, M = random.normal(size=(2, 100, 4))
    return G, M, G[:, 0] * M[:, 3] + 0.2 * random.normal(size=100)


def interactions():
    G, M, y = two_views()
    tree = gd.interactions.Hierarchy.from_labels([["a", "a", "b", "b"]])
    model = gd.interactions.InteractionRegressor(tree, tree).fit(np.hstack([G, M]), y)
    assert model.interactions_


def plots():
    gd.plots.role_graph(RUNS.domain)
    gd.plots.heatmap(DISTANCE, POINTS)
    gd.plots.explain(DISTANCE, POINTS[0], POINTS[1])
    gd.plots.weights(DISTANCE)
    gd.plots.importances({"depth": 0.25, "rate": 0.75})
    gd.plots.map2d(DISTANCE, POINTS).figure.savefig("map.png")


def files():
    RUNS.domain.save("domain.json")
    for suffix in ("csv", "xlsx", "parquet", "jsonl"):
        graphdist(f"sample domain.json -n 30 -o points.{suffix}")
        assert len(gd.read_table(f"points.{suffix}")) == 30


def cli():
    """Every command, with workbooks and pictures where it has them."""
    G, M, y = two_views()
    tables = {"g": (G, "a,b,c,d"), "m": (M, "e,f,g,h"), "samples": (y, "y")}
    for name, (values, header) in tables.items():
        numbered = np.column_stack([np.arange(100), values])
        formats = ["s%d", *["%f"] * (numbered.shape[1] - 1)]
        np.savetxt(f"{name}.csv", numbered, formats, ",", header=f"id,{header}", comments="")
    graphdist("infer g.csv --ignore id -o domain.json")
    graphdist("check g.csv --domain domain.json")
    graphdist("sample domain.json -n 5 -o sample.xlsx")
    graphdist("matrix g.csv --domain domain.json -o matrix.npy")
    graphdist("neighbors g.csv --domain domain.json -k 2")
    graphdist("cluster g.csv --domain domain.json -o clustered.xlsx")
    graphdist("predict g.csv --ignore id --target d --save-model g.model")
    graphdist("design domain.json -n 4 -t cost -o runs.xlsx")
    graphdist("design domain.json -n 4 -t cost -o runs.csv")
    graphdist("suggest runs.xlsx -t cost -o runs.xlsx")
    graphdist("interactions g.csv m.csv samples.csv --target y --plot study.png")


def configspace():
    from ConfigSpace import ConfigurationSpace

    assert len(gd.from_configspace(ConfigurationSpace({"degree": (2, 5)}))) == 1


def optuna():
    from optuna import create_study, logging

    logging.set_verbosity(logging.WARNING)
    study = create_study(sampler=gd.optimize.OptunaSampler(seed=0))
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=14)
    assert len(gd.from_optuna(study).encode(gd.optuna_trials(study))) == 14


def smt():
    from smt.design_space import DesignSpace, FloatVariable

    assert len(gd.from_smt(DesignSpace([FloatVariable(2, 12)]))) == 1


def dask():
    gd.dask.cdist(DISTANCE, POINTS, chunks=30).to_zarr("matrix.zarr")
    gaps, _ = gd.dask.nearest(DISTANCE, POINTS, POINTS, k=1)
    assert not gaps.compute().any()


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")]()
