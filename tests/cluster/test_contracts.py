"""What holds for all of graphdist.cluster: conventions, threads, Ctrl-C, progress and memory."""

import io
import sys

import numpy as np
import pytest
from cluster_tables import hard_table
from numpy.testing import assert_array_equal
from processes import linux_only, run_python
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

import graphdist as gd
from graphdist import cluster
from graphdist._runtime import progress
from graphdist.cluster import HDBSCAN, KMedoids

JOBS = {
    "medoids": lambda d, X, **kw: KMedoids(6, metric=d, random_state=0, **kw).fit(X).labels_,
    "density": lambda d, X, **kw: HDBSCAN(metric=d, **kw).fit(X).probabilities_,
    "linkage": cluster.single_linkage,
    "farthest": lambda d, X, **kw: cluster.farthest_points(d, X, 9, **kw),
    "silhouettes": lambda d, X, **kw: cluster.silhouette_samples(d, X, np.arange(len(X)) % 3, **kw),
}
each_job = pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)


@pytest.mark.parametrize("model", [KMedoids(3), HDBSCAN()], ids=repr)
def test_scikit_learns_estimator_checks(model):
    results = check_estimator(model, on_fail=None, on_skip=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("model", [KMedoids(2, ignore="id"), HDBSCAN(3, ignore="id")], ids=repr)
def test_a_fit_infers_its_domain_and_survives_a_file(model, tmp_path):
    table = {"id": [5, 1, 7, 3, 2, 8], "kind": list("aaabbb"), "size": [1, 2, 4, 6, 8, 9]}
    model.fit(table).save(tmp_path / "model")
    loaded = cluster.load(tmp_path / "model")
    assert list(loaded.metric_.domain.names) == ["kind", "size"]
    assert loaded.labels_.tolist() == [0, 0, 0, 1, 1, 1]
    assert vars(loaded).keys() == vars(model).keys()
    if isinstance(model, KMedoids):
        assert_array_equal(loaded.predict(table), model.labels_)


def test_models_load_reads_a_clustering_before_the_package_is_imported(tmp_path):
    KMedoids(2).fit({"x": [1, 2, 8, 9]}).save(tmp_path / "model")
    labels = run_python(f"""
        import sys
        from graphdist import models
        assert "graphdist.cluster" not in sys.modules
        print(*models.load({str(tmp_path / "model")!r}).predict({{"x": [7, 0]}}))
    """)
    assert labels == ["1", "0"]


@each_job
def test_an_empty_table_is_refused(job):
    distance, points = hard_table("mixed", 20)
    with pytest.raises(gd.InvalidPointError, match="X has 0 rows"):
        job(distance, points[:0])


def test_a_function_needs_a_distance():
    distance, points = hard_table("mixed", 20)
    with pytest.raises(TypeError, match="must be a Distance, not Domain"):
        cluster.single_linkage(distance.domain, points)


@each_job
@pytest.mark.parametrize("kind", ["mixed", "labels"])
def test_threads_change_nothing(job, kind):
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="openmp"):
            results.append(job(*hard_table(kind, 2500)))
    assert_array_equal(*results)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@each_job
def test_a_bar_shows_when_asked_or_for_long_work_on_a_terminal(job, monkeypatch):
    def shown(stream, **options):
        monkeypatch.setattr(sys, "stderr", stream)
        job(*hard_table("mixed", 20), **options)
        return "/s]" in stream.getvalue()

    assert shown(io.StringIO(), progress=True)
    monkeypatch.setattr(progress, "_LONG_WORK_SECONDS", 1000)
    assert not shown(Terminal())
    monkeypatch.setattr(progress, "_LONG_WORK_SECONDS", 0)
    assert shown(Terminal())
    assert not shown(Terminal(), progress=False)
    assert not shown(io.StringIO())


@linux_only
def test_memory_stays_small_and_ctrl_c_stops_each_job():
    extra, *stopped = run_python("""
        import signal
        from graphdist import cluster
        def jobs(distance, points):
            yield lambda: cluster.KMedoids(10, metric=distance).fit(points)
            yield lambda: cluster.HDBSCAN(metric=distance).fit(points)
            yield lambda: cluster.silhouette_score(distance, points, np.arange(len(points)) % 2)
            yield lambda: cluster.farthest_points(distance, points, len(points))

        points, before = distance.domain.sample(5000, seed=0), peak_bytes()
        for job in jobs(distance, points):
            job()
        print(peak_bytes() - before)

        # Each would take minutes, and is killed if it outlives Ctrl-C by seconds of CPU time.
        wide = gd.Distance(gd.Domain([gd.Real(f"x{i}", 0, 1) for i in range(60)]), p=2.5)
        signal.signal(signal.SIGVTALRM, signal.default_int_handler)
        for job in jobs(wide, wide.domain.sample(30_000, seed=0)):
            try:
                signal.setitimer(signal.ITIMER_PROF, 10)
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
                job()
            except KeyboardInterrupt:
                print("stopped")
    """)
    assert int(extra) < 30e6  # The matrix would take 200 MB.
    assert stopped == ["stopped"] * 4
