"""Least squares on a changing set of product columns, without ever building the design.

Candidate ``g * n_right + m`` is the column ``left[:, g] * right[:, m]``. The inner products of a
vector q with every candidate are one matrix product, ``left' diag(q) right``. Adding or dropping a
term changes the fitted space by one unit vector q, so that one product updates all that a solver
knows of the candidates.

The products only rank the candidates. Whatever is reported (coefficients, residuals, penalties)
comes from the few active columns, in double precision, so large designs are ranked in single
precision at twice the speed. Two candidates that tie to about five digits may then swap places.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphdist._runtime.arrays import Floats

Scores = NDArray[np.floating[Any]]

SINGLE_PRECISION_FROM = 50_000  # candidates
COLLINEAR = 1e-10  # A column with less than this share of its squared norm left adds nothing.


def _suits_single(columns: Floats) -> bool:
    """Say whether the columns are moderate in size and near enough to centred."""
    squares = np.einsum("ij,ij->j", columns, columns) / len(columns)
    moderate = (squares > 1e-10) & (squares < 1e10) & (columns.mean(axis=0) ** 2 < 0.9 * squares)
    return bool((moderate | (squares == 0)).all())


class ProductDesign:
    """The columns ``left[:, g] * right[:, m]``, for every g and m."""

    def __init__(self, left: Floats, right: Floats) -> None:
        self.left, self.right = left, right
        self.size = left.shape[1] * right.shape[1]
        single = self.size >= SINGLE_PRECISION_FROM and _suits_single(left) and _suits_single(right)
        self.dtype: type[np.floating[Any]] = np.float32 if single else np.float64
        self.resolution = 2e-4 if single else COLLINEAR
        self._left = left.astype(self.dtype, copy=False)
        self._right = right.astype(self.dtype, copy=False)

    def column(self, index: int) -> Floats:
        g, m = divmod(index, self.right.shape[1])
        return self.left[:, g] * self.right[:, m]

    def squared_norms(self) -> Scores:
        norms: Scores = np.square(self._left).T @ np.square(self._right)
        return norms.ravel()

    def inner_products(self, vector: Floats) -> Scores:
        weights = vector.astype(self.dtype, copy=False)[:, None]
        left, right = self._left, self._right
        narrow_left = left.shape[1] < right.shape[1]
        products: Scores = (left * weights).T @ right if narrow_left else left.T @ (right * weights)
        return products.ravel()


class Projection:
    """The least-squares fit of y on columns that come and go.

    The rows of ``basis`` are orthonormal and span the columns; ``dual @ basis`` is the columns'
    pseudo-inverse. ``dual`` need not stay triangular, so one reflection drops any column.
    """

    def __init__(self, y: Floats, capacity: int) -> None:
        self.size = 0
        self.residual = y.copy()
        self._basis = np.empty((capacity, len(y)))
        self._dual = np.zeros((capacity, capacity))
        self._coordinates = np.empty(capacity)

    @property
    def basis(self) -> Floats:
        return self._basis[: self.size]

    @property
    def dual(self) -> Floats:
        return self._dual[: self.size, : self.size]

    def coef(self) -> Floats:
        return self.dual @ self._coordinates[: self.size]

    def append(self, column: Floats) -> tuple[Floats, float] | None:
        """Return the direction gained and y's coordinate on it; None for a redundant column."""
        s, basis = self.size, self.basis
        along = basis @ column
        rest = column - along @ basis
        whole, left = float(column @ column), float(rest @ rest)
        if left < 0.01 * whole:  # Cancellation has cost digits; a second pass restores them.
            again = basis @ rest
            rest -= again @ basis
            along += again
            left = float(rest @ rest)
        if left <= COLLINEAR * whole:
            return None
        inverse = 1 / math.sqrt(left)
        rest *= inverse
        coordinate = float(rest @ self.residual)
        self._dual[:s, s] = (self.dual @ along) * -inverse
        self._dual[s, :s] = 0
        self._dual[s, s] = inverse
        self._basis[s], self._coordinates[s] = rest, coordinate
        self.residual -= coordinate * rest
        self.size += 1
        return rest, coordinate

    def delete(self, position: int) -> tuple[Floats, float]:
        """Return the direction lost and y's coordinate on it."""
        basis, dual, coordinates = self.basis, self.dual, self._coordinates[: self.size]
        # Reflect the one direction that only this column reaches onto the last axis.
        normal = dual[position] / math.sqrt(dual[position] @ dual[position])
        normal[-1] += math.copysign(1, normal[-1])
        twice = normal * (2 / (normal @ normal))
        basis -= twice[:, None] * (normal @ basis)
        dual -= (dual @ normal)[:, None] * twice
        coordinates -= twice * (normal @ coordinates)
        dual[position:-1] = dual[position + 1 :]
        self.size -= 1
        direction, coordinate = basis[-1].copy(), float(coordinates[-1])
        self.residual += coordinate * direction
        return direction, coordinate


def project(columns: Floats, y: Floats) -> tuple[Projection, list[bool]]:
    """Return the fit of y on some columns, and which of them added to the earlier ones."""
    fit = Projection(y, columns.shape[1])
    return fit, [fit.append(column) is not None for column in columns.T]


class ActiveSet:
    """A fit on fixed columns and chosen candidates, with every candidate's pull on its residual."""

    def __init__(self, design: ProductDesign, y: Floats, fixed: Floats, max_terms: int) -> None:
        self.design = design
        self.terms: list[int] = []
        self.fit = Projection(y, fixed.shape[1] + max_terms + 1)
        #: Each candidate's squared norm outside the fitted space. Only stepwise keeps it current.
        self.norms = design.squared_norms()
        self.floor = self.norms * design.resolution + np.finfo(design.dtype).tiny
        for column in fixed.T:
            if (gained := self.fit.append(column)) is not None:
                self.norms -= np.square(design.inner_products(gained[0]))
        self.n_fixed = self.fit.size
        self.rss = float(self.fit.residual @ self.fit.residual)
        self._refresh()

    def add(self, index: int) -> tuple[Floats, Scores] | None:
        """Return the direction gained and its inner products; None for a redundant candidate."""
        gained = self.fit.append(self.design.column(index))
        if gained is None:
            return None
        self.terms.append(index)
        return self._shift(gained[0], -gained[1])

    def drop(self, position: int) -> tuple[Floats, Scores]:
        """Return the direction lost and its inner products."""
        del self.terms[position]
        return self._shift(*self.fit.delete(self.n_fixed + position))

    def _shift(self, direction: Floats, amount: float) -> tuple[Floats, Scores]:
        products = self.design.inner_products(direction)
        self.rss = float(self.fit.residual @ self.fit.residual)
        if self.rss < 1e-3 * self._rss_at_refresh:  # Old rounding would swamp a small residual.
            self._refresh()
        else:
            self.correlations += amount * products
        return direction, products

    def _refresh(self) -> None:
        self.correlations: Scores = self.design.inner_products(self.fit.residual)
        self._rss_at_refresh: float = self.rss
