"""Statistics of columns in which NaN marks a gap. A column of nothing but gaps gives 0."""

import numpy as np

from mlpcore._base.arrays import Array


def mean(values: Array, weights: Array | None = None) -> Array:
    gaps = np.isnan(values)
    if not gaps.any():
        return np.asarray(np.average(values, 0, weights))
    share = np.average(~gaps, 0, weights)
    return np.asarray(np.average(np.where(gaps, 0, values), 0, weights) / np.where(share, share, 1))


def variance(values: Array, weights: Array | None = None) -> Array:
    return mean((values - mean(values, weights)) ** 2, weights)


def filled(values: Array) -> Array:
    """With each column's mean in its gaps."""
    gaps = np.isnan(values)
    return np.where(gaps, mean(values).astype(values.dtype), values) if gaps.any() else values
