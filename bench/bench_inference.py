"""Inferring a domain, beside the time that pandas takes to read the same table."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from public_data import data_folder
from public_domains import space_domain

from graphdist.inference import infer_domain


def conditional(rng, n):
    """Return five groups of ten columns: a choice, a count, and what they switch on."""
    columns = {}
    for g in range(5):
        choice, count = rng.choice(["adam", "sgd", "asgd", "rms"], n), rng.integers(1, 5, n)
        columns |= {
            f"choice{g}": choice,
            f"count{g}": count,
            f"rate{g}": 10 ** -(5 * rng.random(n)),
        }
        masks = [choice == "adam", np.isin(choice, ["sgd", "rms"]), (choice == "sgd") & (count > 2)]
        masks += [count >= 2, count >= 3, count >= 4, rng.random(n) < 0.9]
        for i, mask in enumerate(masks):
            values = rng.random(n) if i < 3 else rng.integers(8, 512, n)
            columns[f"child{g}_{i}"] = np.where(mask, values, np.nan)
    return pd.DataFrame(columns)


def holed(rng, n):
    """Return short integers, quick to read, half of them with holes that no rule explains."""
    values = rng.integers(0, 10, (n, 50)).astype(float)
    values[:, 25:][rng.random((n, 25)) < 0.3] = np.nan
    return pd.DataFrame(values).astype("Int64").add_prefix("c")


def autoweka(rng, n):
    domain = space_domain(data_folder(), "autoweka")
    return pd.DataFrame(domain.decode(domain.sample(n, seed=rng)))


def sparse(rng, n, columns):
    """Return a choice of model, each with five settings of its own."""
    model = rng.integers(columns // 5, size=n)
    table = {f"x{i}": np.where(model == i // 5, rng.random(n), np.nan) for i in range(columns)}
    return pd.DataFrame({"model": [f"m{each}" for each in model], **table})


JOBS = {
    "100,000 x 50, conditional": (conditional, 100_000, ""),
    "100,000 x 50, cells marked EXC": (conditional, 100_000, "EXC"),
    "100,000 x 50, random holes": (holed, 100_000, ""),
    "100 x 50, conditional": (conditional, 100, ""),
    "2,000 x 786, Auto-WEKA": (autoweka, 2000, ""),
    "5,000 x 400, sparse": (partial(sparse, columns=400), 5000, ""),
    "5,000 x 3,200, sparse": (partial(sparse, columns=3200), 5000, ""),
}


@pytest.fixture(scope="module", params=JOBS)
def job(request):
    make, n, empty = JOBS[request.param]
    text = make(np.random.default_rng(0), n).to_csv(index=False, na_rep=empty)
    return f"infer_domain, {request.param}", text.encode()


def test_read_csv(race, job):
    name, text = job
    race(name, "pd.read_csv", lambda: pd.read_csv(io.BytesIO(text)))


def test_infer_domain(race, job):
    name, text = job
    table = pd.read_csv(io.BytesIO(text))
    domain = race(name, "graphdist", lambda: infer_domain(table))
    assert domain.check(table) == []
