"""Draw the pictures of docs/images: of all pages, or of those named.

A picture that follows a block of code is the first figure which that code draws. Those of the
paper's experiments come from `python -m graphdist.experiments`.
"""

import io
import sys
from contextlib import chdir
from tempfile import TemporaryDirectory

import manual
import matplotlib.pyplot as plt
from PIL import Image

import graphdist as gd
from graphdist import plots

FOLDER = manual.ROOT / "docs" / "images"
LARGEST_BYTES = 80_000


def save(figure, path):
    """Write the figure with a palette of colours, which makes the file several times smaller."""
    figure.savefig(drawing := io.BytesIO(), format="png", dpi=100)
    image = Image.open(drawing).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        path, optimize=True
    )
    if (size := path.stat().st_size) >= LARGEST_BYTES:
        raise SystemExit(f"{path} has {size:,} bytes; the limit is {LARGEST_BYTES:,}.")
    print(f"{path.name}: {size:,} bytes")


def draw_page(page):
    with TemporaryDirectory() as folder, chdir(folder):
        for block, _ in manual.run(page):
            if block.picture and plt.get_fignums():
                save(plt.figure(plt.get_fignums()[0]), block.picture)
            plt.close("all")


def overview():
    runs = gd.datasets.load_mlp_runs()
    figure, (left, right) = plt.subplots(
        1, 2, figsize=(11, 4), width_ratios=(6, 5), layout="constrained"
    )
    plots.role_graph(runs.domain, ax=left).set_title("Which variables decide which")
    plots.heatmap(gd.Distance(runs.domain), runs.table, max_rows=120, ax=right)
    right.set_title("Distances between 120 runs")
    figure.get_layout_engine().set(wspace=0.08)
    return figure


def one_variable():
    """Draw the terms of `momentum` between the three runs of the page of concepts."""
    blue, orange = "#0072b2", "#d55e00"
    figure, ax = plt.subplots(figsize=(5.6, 2.9), layout="constrained")
    ax.plot([0, 1], [0, 0], color="0.6", marker="|", markersize=12)
    ax.plot([0.2, 0.8], [0, 0], color=blue, linewidth=3, marker="o", markersize=10)
    ax.plot([0.2, 0.5, 0.8], [0, 1, 0], color=orange, linestyle="--", zorder=1)
    ax.plot(0.5, 1, color=orange, marker="o", markersize=10)
    for x, y, words, color in [
        (0.5, 1.17, "c: adam, so momentum is excluded", orange),
        (0.28, 0.55, "theta", orange),
        (0.72, 0.55, "theta", orange),
        (0.5, 0.11, "0.6", blue),
        (0.2, -0.19, "a: sgd, 0.2", blue),
        (0.8, -0.19, "b: sgd, 0.8", blue),
        (0, -0.19, "0", "0.4"),
        (1, -0.19, "1", "0.4"),
        (0.5, -0.42, "the range of momentum", "0.4"),
    ]:
        ax.text(x, y, words, color=color, ha="center", va="center", fontsize=11)
    ax.set(xlim=(-0.05, 1.05), ylim=(-0.52, 1.3))
    ax.set_axis_off()
    return figure


def main():
    plt.switch_backend("agg")
    save(overview(), FOLDER / "overview.png")
    save(one_variable(), FOLDER / "concepts.png")
    plt.close("all")
    for page in manual.chosen_pages(sys.argv[1:]):
        if any(block.picture for block in manual.blocks_of(page)):
            draw_page(page)


if __name__ == "__main__":
    main()
