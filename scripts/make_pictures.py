"""Draw the pictures of docs/images from the bundled training runs."""

import io
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

import graphdist as gd
from graphdist import plots
from graphdist.cluster import KMedoids
from graphdist.datasets import load_mlp_runs
from graphdist.models import GaussianProcessRegressor, IDWRegressor
from graphdist.optimize import minimize

FOLDER = Path(__file__).parents[1] / "docs" / "images"
LARGEST_BYTES = 80_000


def save(ax, name):
    """Write the figure with a palette of colours, which makes the file several times smaller."""
    ax.figure.savefig(drawing := io.BytesIO(), format="png", dpi=100)
    path = FOLDER / f"{name}.png"
    image = Image.open(drawing).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        path, optimize=True
    )
    if (size := path.stat().st_size) >= LARGEST_BYTES:
        raise SystemExit(f"{path} has {size:,} bytes; the limit is {LARGEST_BYTES:,}.")
    print(f"{path.name}: {size:,} bytes")


def bowl(point):
    return None if point["y"] < -3 else (point["x"] - 1) ** 2 + point["y"] ** 2


def main():
    plt.switch_backend("agg")
    FOLDER.mkdir(exist_ok=True)
    runs = load_mlp_runs()
    distance = gd.Distance(runs.domain)
    model = IDWRegressor(runs.domain).fit(runs.points, runs.accuracy)

    save(plots.role_graph(runs.domain), "role-graph")
    save(plots.heatmap(distance, runs.table, max_rows=150), "heatmap")
    save(plots.map2d(distance, runs.table, runs.accuracy, label="accuracy"), "map")
    clusters = KMedoids(4, metric=distance, random_state=0).fit(runs.points)
    save(plots.map2d(distance, runs.table, clusters=clusters), "clusters")
    save(plots.explain(distance, runs.points[0], runs.points[1]), "explain")
    save(plots.weights(model), "weights")
    process = GaussianProcessRegressor().fit(runs.points[:300], runs.accuracy[:300])
    save(plots.parity(process), "parity")
    save(plots.importances(process, runs.points[:300]), "importances")
    result = minimize(bowl, [gd.Real("x", -5, 5), gd.Real("y", -5, 5)], 25, seed=0)
    save(plots.convergence(result), "convergence")

    figure, (left, right) = plt.subplots(
        1, 2, figsize=(11, 4), width_ratios=(6, 5), layout="constrained"
    )
    plots.role_graph(runs.domain, ax=left).set_title("Which variables decide which")
    plots.heatmap(distance, runs.table, max_rows=120, ax=right).set_title(
        "Distances between 120 runs"
    )
    figure.get_layout_engine().set(wspace=0.08)
    save(right, "overview")


if __name__ == "__main__":
    main()
