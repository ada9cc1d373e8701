"""Finding the rows that are copies of each other, as against those that are equal by chance.

A copy among the held-out rows rewards a model for learning its twin by heart. But where rows repeat
by chance, as with three yes/no columns, new rows will repeat them too, and keeping equal rows
together would hide whole cases from the training.
"""

from typing import Any

import numpy as np

from mlpcore._base.arrays import Array, is_sparse, pieces

_CACHED_CELLS = 2**16
_JUDGED_CELLS = 2**18  # whether repeats are copies is judged on a sample of about this size
_USUAL = 0.75  # a value as common as this, like a 0 of a one-hot code, says little about its row
_LARGEST_SHARE = 1 / 16  # a row that fills more of the table is a case of its own, and no copy


def copies(table: Any, y: Array) -> Array | None:
    """A number for each row, counting from 0, that its copies share. None if there are no copies.

    `table` is a dense or CSR matrix of numbers. It is read once, in pieces.
    """
    hashes = _sparse_hashes(table) if is_sparse(table) else _dense_hashes(table)
    ordered = np.sort(hashes)
    if (ordered[1:] != ordered[:-1]).all():
        return None
    _, pattern, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    repeats = counts[pattern]
    if not _are_copies(table, y, pattern, repeats):
        return None
    # Beside copies there may be a few rows, such as an empty one, that are simply common.
    common = repeats > min(_LARGEST_SHARE * len(y), 20 * np.median(counts[counts > 1]))
    if common.any():
        pattern[common] = len(counts) + np.arange(common.sum())
        pattern = np.unique(pattern, return_inverse=True)[1]
    return pattern if pattern.max() + 1 < len(y) else None


def _are_copies(table: Any, y: Array, pattern: Array, repeats: Array) -> bool:
    """Whether far more rows repeat than their values explain, and repeat their targets too."""
    from scipy.special import pdtrc

    rows, generator = len(y), np.random.default_rng(0)
    width = table.nnz / rows if is_sparse(table) else table.shape[1]
    size = min(rows, max(500, int(_JUDGED_CELLS / max(width, 8))))
    judged = np.sort(generator.choice(rows, size, replace=False))
    expected = (rows - 1) * _chance_of_each(table[judged], pattern[judged])
    surprising = judged[repeats[judged] - 1 > 2 * expected]
    by_chance = pdtrc(np.floor(2 * expected), expected).sum()
    if len(surprising) <= 2 * by_chance:
        return False

    first, last = np.full(rows, rows), np.zeros(rows, np.intp)
    np.minimum.at(first, pattern, np.arange(rows))
    np.maximum.at(last, pattern, np.arange(rows))
    own = pattern[surprising]
    twins = np.where(first[own] == surprising, last[own], first[own])
    strangers = generator.integers(rows, size=len(surprising))
    return _differing(y[surprising], y[twins]) <= _differing(y[surprising], y[strangers]) / 2


def _chance_of_each(table: Any, pattern: Array) -> Array:
    """The probability of drawing each row, if each column were drawn by itself."""
    count, width = table.shape
    if is_sparse(table):
        entries = table.tocoo()
        row, column, values = entries.row, entries.col, entries.data
    else:
        row, column = np.divmod(np.arange(count * width), width)
        values = np.asarray(table).ravel()
    _, first, value, frequency = np.unique(
        (_bits(values) + np.uint64(1)) * _multipliers(width)[column],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    _, own, own_counts = np.unique(pattern, return_inverse=True, return_counts=True)
    share, is_own = frequency[value] / count, frequency[value] == own_counts[own][row]
    factors = np.where(is_own | (share > _USUAL), 1, share)
    # One value that no other row has may be a category, such as a shop, that new rows will have
    # too. Two such values, or one measurement, do not come again by chance.
    graded = np.bincount(column[first], minlength=width) > 2
    measured = graded[column] & (values > np.floor(values))
    marks = np.bincount(row, is_own * (1 + measured), count)
    return np.where(marks < 2, np.exp(np.bincount(row, np.log(factors), count)), 0)


def _differing(these: Array, those: Array) -> int:
    unequal = (these != those) & ((these == these) | (those == those))  # NaN equals NaN here
    return int(unequal.reshape(len(these), -1).any(axis=1).sum())


def _dense_hashes(table: Array) -> Array:
    multipliers = _multipliers(table.shape[1])
    return np.concatenate(
        [np.einsum("ij,j->i", _bits(rows), multipliers) for _, rows in pieces(table, _CACHED_CELLS)]
    )


def _sparse_hashes(table: Any) -> Array:
    """A 0 adds nothing to a hash, so stored zeros and the order of the entries do not matter."""
    multipliers, hashes = _multipliers(table.shape[1]), []
    step = max(1, _CACHED_CELLS * table.shape[0] // max(table.nnz, 1))
    for first in range(0, table.shape[0], step):
        starts = table.indptr[first : first + step + 1]
        entries = slice(starts[0], starts[-1])
        sums = np.zeros(starts[-1] - starts[0] + 1, np.uint64)
        np.cumsum(_bits(table.data[entries]) * multipliers[table.indices[entries]], out=sums[1:])
        hashes.append(np.diff(sums[starts - starts[0]]))
    return np.concatenate(hashes)


def _bits(values: Array) -> Array:
    """Equal for equal values. Small integers differ only in high bits, so those are copied down."""
    numbers = np.add(values, 0.0, dtype=np.float64)  # −0 becomes 0
    numbers[np.isnan(numbers)] = np.nan
    bits: Array = numbers.view(np.uint64)
    bits ^= bits >> np.uint64(41)
    return bits


def _multipliers(count: int) -> Array:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
