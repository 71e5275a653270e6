"""Distances between training runs, the runs nearest to the best one and why, and the speed."""

import timeit

import numpy as np

import graphdist as gd

runs = gd.datasets.load_mlp_runs()
distance = gd.Distance(runs.domain)
print(f"{len(runs.points)} runs of small neural networks, over this domain:\n\n{runs.domain}\n")

print("Distances between the first five:")
print(distance.cdist(runs.points[:5]).round(2))

best = int(runs.accuracy.argmax())
print(f"\nThe best run is number {best}, with accuracy {runs.accuracy[best]:.3f}:")
for name, value in runs.domain.reduce(runs.points[best]).items():
    print(f"  {name} = {value:.3g}" if isinstance(value, float) else f"  {name} = {value}")

print("\nIts nearest runs, and the largest terms of each distance:")
gaps, rows = gd.NeighborIndex(distance, runs.points).query(k=5)
for gap, row in zip(gaps[best], rows[best], strict=True):
    terms = distance.explain(runs.points[best], runs.points[row])
    largest = sorted(terms, key=terms.get, reverse=True)[:3]
    why = ", ".join(f"{name} {terms[name]:.2f}" for name in largest)
    print(f"  run {row:3}: distance {gap:.2f}, accuracy {runs.accuracy[row]:.3f} ({why})")

points = runs.domain.sample(3000, seed=0)
ours = min(timeit.repeat(lambda: distance.cdist(points), number=1, repeat=10))
plain = min(timeit.repeat(lambda: gd.reference.cdist(distance, points), number=1, repeat=3))
error = np.abs(distance.cdist(points) - gd.reference.cdist(distance, points)).max()
print(f"\nA 3000 x 3000 matrix: {ours * 1e3:.1f} ms, against {plain * 1e3:.0f} ms in pure NumPy.")
print(f"That is {plain / ours:.0f} times as fast, and the largest difference is {error:.0e}.\n")
gd.show_config()
