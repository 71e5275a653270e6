"""Cluster the bundled training runs."""

import numpy as np
from kmedoids import kmedoids

import graphdist as gd

runs = gd.datasets.load_mlp_runs()
medoids, labels = kmedoids(gd.Distance(runs.domain), runs.points, initial=range(5))
print("medoids:", *medoids)
print("sizes:", *np.bincount(labels))
