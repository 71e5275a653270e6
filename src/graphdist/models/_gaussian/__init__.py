"""The parts of the Gaussian process: Euclidean layout, kernels, likelihood and its search."""
