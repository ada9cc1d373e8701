"""The statistics of columns, and the encoding that a plain network gets from them."""

from typing import Any, NamedTuple

import numpy as np

from mlpcore._base.arrays import Array, is_sparse, pieces
from mlpcore.preprocessing.columns import FEW_CATEGORIES
from mlpcore.preprocessing.encoding import Encoding, FeatureKind
from mlpcore.preprocessing.schema import Schema

_CACHED_CELLS = 2**16  # half a megabyte of float64, so that a piece stays in the L2 cache
_MOST_CATEGORIES = 256  # of one column, since each is an input of the networks


class Extent(NamedTuple):
    """The range of each column, which is 0 to 0 for one without values."""

    lowest: Array
    highest: Array
    has_missing: Array
    empty: Array

    @classmethod
    def of(cls, table: Array) -> "Extent":
        lowest = highest = np.full(table.shape[1], np.nan)
        missing = np.zeros(table.shape[1], dtype=bool)
        for _, rows in pieces(table, _CACHED_CELLS):
            piece = np.asfortranarray(rows) if rows.shape[1] < 64 else rows  # short rows are slow
            lowest = np.fmin(lowest, np.fmin.reduce(piece), dtype=np.float64)
            highest = np.fmax(highest, np.fmax.reduce(piece), dtype=np.float64)
            missing |= np.isnan(piece).any(axis=0)
        empty = np.isnan(lowest)
        return cls(np.where(empty, 0, lowest), np.where(empty, 0, highest), missing, empty)

    @property
    def size(self) -> Array:
        return np.asarray(np.maximum(abs(self.lowest), abs(self.highest)))

    @property
    def varies(self) -> Array:
        """Whether a column's values differ by more than rounding."""
        half_range, size = self.highest / 2 - self.lowest / 2, self.size
        ends = np.clip([self.lowest, self.highest], -1e30, 1e30)
        # Whole numbers are exact, so timestamps may differ in their last digit alone.
        exact = (ends % 1 == 0).all(axis=0) & (size < 2**53)
        # Values that were float32 once show it in their digits, whatever their type is now.
        single = ((ends.astype(np.float32) == ends) & (ends * 1024 % 1 != 0)).any(axis=0)
        # A few units in the last place; or, near 1, the six digits that a subtraction can lose.
        rounding = np.maximum(np.where(single, 3e-7, 1e-15) * size, 1e-10 * np.minimum(size, 1))
        # What a subtraction leaves of zero has only a few bits, unlike values in tiny units.
        residue = (size < 1e-12) & (np.frexp(ends)[0] * 1024 % 1 == 0).all(axis=0)
        return np.asarray(~residue & (half_range > np.where(exact, 0, rounding) + 1e-300))


def mean_and_deviation(table: Array, extent: Extent, weights: Array | None) -> tuple[Array, Array]:
    """The deviation of a constant column is 0."""
    # In these units the squares can neither overflow nor vanish.
    middle = extent.lowest / 2 + extent.highest / 2
    unit = np.where(extent.varies, extent.highest / 2 - extent.lowest / 2, 1)
    has_missing = extent.has_missing.any()

    def average(about: Array, squared: bool) -> Array:
        """By hand, since StandardScaler gives NaN after a piece in which a column is empty."""
        total, count = np.zeros(table.shape[1]), np.zeros(table.shape[1])
        for first, piece in pieces(table, _CACHED_CELLS):
            values = piece.astype(np.float64)
            values -= about
            values /= unit
            if squared:
                values *= values
            shares = np.ones(len(piece)) if weights is None else weights[first : first + len(piece)]
            count += shares.sum()
            if has_missing:
                count -= np.einsum("i,ij->j", shares, np.isnan(values))
                values = np.nan_to_num(values)
            total += np.einsum("i,ij->j", shares, values)
        return np.asarray(total / np.where(count > 0, count, 1))

    mean = middle + average(middle, squared=False) * unit
    deviation = np.sqrt(average(mean, squared=True)) * unit * extent.varies
    return mean, deviation


def standard_encoding(
    schema: Schema, table: Any, weights: Array | None, standardize: bool
) -> Encoding:
    """For a plain network: every number column, in order and linearly."""
    if is_sparse(table):
        return _sparse_encoding(schema, table, standardize)
    extent = finite_extent(schema, table)
    mean, deviation = mean_and_deviation(table, extent, weights)
    if not standardize:
        return _assemble(schema, table, extent, np.zeros_like(mean), 1.0 - extent.empty, mean)
    scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
    return _assemble(schema, table, extent, mean, scale, mean)


def finite_extent(schema: Schema, table: Array) -> Extent:
    extent = Extent.of(table)
    if not (extent.size < 1e307).all():
        schema.explain(table)
    return extent


def largest_sizes(schema: Schema, csr: Any) -> Array:
    largest = np.zeros(csr.shape[1])
    np.fmax.at(largest, csr.indices, abs(csr.data.astype(np.float64)))
    if np.isinf(largest).any():
        schema.explain(csr)
    return largest


def _sparse_encoding(schema: Schema, table: Any, standardize: bool) -> Encoding:
    """Centring would fill in the zeros, so each column is only divided by its largest size."""
    width, largest = table.shape[1], largest_sizes(schema, table)
    scale = np.divide(1, largest, out=np.ones(width), where=standardize & (largest > 1e-300))
    kind, center, fill = np.zeros(width, np.int64), np.zeros(width), np.zeros(width)
    return Encoding(width, np.arange(width), kind, center, scale, fill, 0.0)


def _common_codes(codes: Array, categories: int) -> list[int]:
    """The categories that get an input. The others count as unseen."""
    if categories <= FEW_CATEGORIES:
        return list(range(categories))
    counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=categories)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
    return sorted(commonest[counts[commonest] > 1].tolist())


def _assemble(
    schema: Schema, table: Array, extent: Extent, center: Array, scale: Array, fill: Array
) -> Encoding:
    """The numbers, then each column's categories and its flag for a missing cell."""
    features = [
        (place, FeatureKind.NUMBER, center[place], scale[place], fill[place])
        for place, column in enumerate(schema.columns)
        if column.kind != "text"
    ]
    for place, column in enumerate(schema.columns):
        features += [
            (place, FeatureKind.CATEGORY, code, 1, 0)
            for code in _common_codes(table[:, place], len(column.categories))
        ]
        if extent.has_missing[place] and not extent.empty[place]:
            features.append((place, FeatureKind.MISSING, 0, 1, 0))
    # A network needs an input, even if it is always 0.
    fields = np.array(features or [(0, FeatureKind.NUMBER, 0, 0, 0)], np.float64).T.copy()
    (source, kind), (center, scale, fill) = fields[:2].astype(np.int64), fields[2:]
    return Encoding(len(schema.columns), source, kind, center, scale, fill, 0.0)
