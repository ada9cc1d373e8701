"""Dask arrays and frames as chunks of whole rows."""

from typing import Any, cast

import numpy as np

from mlpcore._base.arrays import Array, is_dask, is_dask_frame, numeric, require_shape
from mlpcore._base.extras import needs_extra

with needs_extra("dask"):
    import dask.array


def in_whole_rows(name: str, array: Any, width: int, role: str, chunks: Any = None) -> Any:
    if is_dask_frame(array):
        array = array.to_dask_array(lengths=True)
    elif not is_dask(array):
        array = dask.array.from_array(numeric(name, array))
    if np.isnan(array.shape).any():
        array = array[...].copy().compute_chunk_sizes()
    require_shape(name, array.shape, width, role)
    array = array if array.ndim == 2 else array[:, None]
    if chunks and sum(chunks) == len(array):
        return array.rechunk({0: chunks, 1: -1})
    return array.rechunk({1: -1})


def _predict_chunk(chunk: Array, network: Any, precision: str | None) -> Any:
    if len(chunk) == 0:
        return np.empty((0, network.sizes[-1]), network.dtype)
    return network.predict(chunk, threads=1, precision=precision)


def predict_lazily(network: Any, X: Any, precision: str | None) -> Array:
    X = in_whole_rows("X", X, network.sizes[0], "input")
    chunks, meta = (X.chunks[0], network.sizes[-1:]), np.empty((0, 0), network.dtype)
    return cast(
        Array,
        X.map_blocks(_predict_chunk, dask.delayed(network), precision, chunks=chunks, meta=meta),
    )
