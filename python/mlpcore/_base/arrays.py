"""Callers' arrays, checked and handed to the core without a copy wherever it can read them."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mlpcore import _core

Array: TypeAlias = NDArray[Any]

# Training copies data of another type or order into the core's own, up to this many numbers
# (256 MB in float64). Larger data are converted as they are read, so that memory stays bounded.
COPY_LIMIT = 2**25


def is_dask(data: Any) -> bool:
    """A Dask array, DataFrame or Series."""
    return type(data) is not np.ndarray and (
        is_dask_frame(data) or (hasattr(data, "map_blocks") and hasattr(data, "dask"))
    )


def is_dask_frame(data: Any) -> bool:
    return hasattr(type(data), "to_dask_array")


def is_sparse(data: Any) -> bool:
    return hasattr(data, "tocsr")


def numeric(name: str, data: Any) -> Array:
    """`data` as an array of real numbers, of any shape."""
    if is_dask(data):
        data = data.compute()  # NumPy's own conversion would drop a mask
    if isinstance(data, np.ndarray) and type(data) is not np.ndarray and np.ma.is_masked(data):
        raise ValueError(f"{name} has masked values: fill or drop them first")
    try:
        array = np.asarray(data)
        if array.dtype.kind == "O" and array.ndim > 0:
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "fiub":
        found = repr(data) if array.ndim == 0 else f"values of type {array.dtype}"
        raise TypeError(f"{name} must hold real numbers, got {found}")
    return array


def require_shape(name: str, shape: tuple[int, ...], width: int, role: str) -> None:
    """A flat array counts as one column."""
    if shape[:1] == (0,):
        raise ValueError(f"{name} has no rows: its shape is {shape}")
    if shape[1:] != (width,) and (len(shape), width) != (1, 1):
        hint = ""
        if len(shape) == 1:
            hint = (
                "; for class labels, use mlpcore.datasets.one_hot"
                if role == "output" and name != "output_gradient"
                else "; write one row as [row]"
            )
        raise ValueError(
            f"{name} must have shape (rows, {width}), a column for each {role} of the network, "
            f"got {shape}{hint}"
        )


def require_equal_rows(names: tuple[str, str], inputs: int, targets: int) -> None:
    if inputs != targets:
        raise ValueError(f"{names[0]} has {inputs} rows, but {names[1]} has {targets}")


def pieces(array: Array, cells: int = 2**19) -> Iterator[tuple[int, Array]]:
    """Runs of rows of about so many cells, each with the number of its first row."""
    step = max(1, cells // max(1, math.prod(array.shape[1:])))
    return ((first, array[first : first + step]) for first in range(0, len(array), step))


def require_within(
    name: str,
    array: Array,
    dtype: np.dtype[Any],
    lowest: float = -math.inf,
    highest: float = math.inf,
    why: str = "",
    gaps: bool = False,
) -> None:
    """Raise for the first value that is not finite in `dtype`, or is out of range.

    With `gaps`, NaN is allowed.
    """
    for first, piece in pieces(array):
        with np.errstate(all="ignore"):
            cast = piece.astype(dtype, copy=False)
            good = np.isfinite(cast) & (cast >= lowest) & (cast <= highest)
        if gaps:
            good |= np.isnan(cast)
        if good.all():
            continue
        place = np.unravel_index(np.argmin(good), good.shape)
        cell = f"{name}[{', '.join(map(str, (first + place[0], *place[1:])))}] is {piece[place]}"
        if not np.isfinite(piece[place]):
            banned = "infinity" if gaps else "NaN or infinity"
            raise ValueError(f"{name} must not hold {banned}, but {cell}")
        if not np.isfinite(cast[place]):
            raise ValueError(f"{cell}, which is too large for {dtype}")
        raise ValueError(f"{cell}, {why}")


def _is_ready(array: Array, width: int, dtype: np.dtype[Any]) -> bool:
    """The usual case, which skips checks that take longer than a small network does."""
    fits = array.shape[1:] == (width,) and len(array) > 0
    return fits and array.dtype is dtype and array.flags.c_contiguous


class Matrix:
    """Rows of numbers for a network: a dense or sparse array, or rows the core already has."""

    __slots__ = ("array", "dtype", "name", "rows")

    def __init__(
        self,
        name: str,
        data: Any,
        width: int,
        role: str,
        dtype: np.dtype[Any],
        reused: bool = False,
    ) -> None:
        self.name, self.dtype = name, dtype
        self.array: Any = None
        self.rows: _core.Rows
        if type(data) is np.ndarray and _is_ready(data, width, dtype):
            self.array, self.rows = data, _core.Rows(data, None)
        elif type(data) is _core.Rows:
            self.rows = data
        elif is_sparse(data):
            require_shape(name, data.shape, width, role)
            self.array = csr = data.reshape(-1, width).tocsr()
            require_within(f"{name}.data", numeric(name, csr.data), dtype)
            self.rows = _core.Rows.sparse(csr.indptr, csr.indices, csr.data, width)
        else:
            array = numeric(name, data)
            require_shape(name, array.shape, width, role)
            self.array = array = array if array.ndim == 2 else array[:, None]
            slow = array.dtype != dtype or not array.flags.c_contiguous
            if reused and slow and array.size <= COPY_LIMIT and not isinstance(data, np.memmap):
                with np.errstate(over="ignore"):
                    array = np.ascontiguousarray(array, dtype)
            self.rows = _core.Rows(array, None)

    def explain(
        self,
        lowest: float = -math.inf,
        highest: float = math.inf,
        why: str = "",
        gaps: bool = False,
    ) -> None:
        """Raise for the value that the core refused, if it is here.

        The core checks rows as it reads them, so good data never pay for a pass of their own.
        """
        if isinstance(self.array, np.ndarray):
            require_within(self.name, self.array, self.dtype, lowest, highest, why, gaps)


def digest(*arrays: Any) -> str:
    """A hash of the shapes, types and values of dense or sparse arrays."""
    import hashlib

    state = hashlib.sha256()
    for array in arrays:
        if array is None:
            parts = []
        else:
            parts = [array.indptr, array.indices, array.data] if is_sparse(array) else [array]
        state.update(repr([(part.shape, part.dtype.str) for part in parts]).encode())
        for part in parts:
            for _, piece in pieces(part):
                state.update(piece.tobytes())
    return state.hexdigest()
