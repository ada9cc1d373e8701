"""Dask arrays and frames. Chunks stay on the workers, which get weights and send back sums."""

from __future__ import annotations

import os
import threading
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from mlpcore import _core
from mlpcore._base.arrays import Array, digest, is_dask_frame, numeric, require_equal_rows
from mlpcore._base.chunks import in_whole_rows
from mlpcore._base.extras import needs_extra
from mlpcore._base.machine import thread_count
from mlpcore._engine.examples import (
    Examples,
    checked_weights,
    require_some_weight,
)
from mlpcore._engine.method import Passes
from mlpcore.layout import Layout
from mlpcore.losses import CallerLoss, Criterion
from mlpcore.network import Network

with needs_extra("dask"):
    import dask
    import distributed

if TYPE_CHECKING:
    Chunk = tuple[Array, Array, Array | None]

# Sums are added in groups of this many, so that no one machine receives them all.
_FAN_IN = 16


class _OwnCluster:
    """A cluster of threads in this process, which lasts while any thread's training needs it."""

    def __init__(self) -> None:
        self._lock, self._users, self._stack = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> Any:
        with self._lock:
            if self._users == 0:
                self._client = self._start()
            self._users += 1
        return self._client

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._stack.close()

    def _start(self) -> Any:
        # The core releases the GIL, so threads are as fast as processes and need no __main__ guard.
        cluster = distributed.LocalCluster(
            processes=False,
            n_workers=1,
            threads_per_worker=thread_count(None),
            host="127.0.0.1",
            protocol="tcp://",
            # With no dashboard the scheduler still serves HTTP, by default on the fixed port 8787.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
        self._stack.enter_context(cluster)
        # As the default, it would take on the rest of the program's work, and then drop it.
        client = distributed.Client(cluster, set_as_default=False)
        self._stack.callback(client.close)
        return client


_own_clusters: dict[int, _OwnCluster] = {}  # by process: a forked child has none of the threads


def cluster_client() -> AbstractContextManager[Any]:
    """The user's client, or else one of our own."""
    try:
        return nullcontext(distributed.get_client())
    except ValueError:
        return _own_clusters.setdefault(os.getpid(), _OwnCluster())


def _frames_as_arrays(client: Any, *data: Any) -> list[Any]:
    """Frames are computed together: after a shuffle, each computation orders its rows anew."""
    frames = [each for each in data if is_dask_frame(each)]
    persisted = iter(client.persist(frames) if frames else ())

    def as_array(frame: Any) -> Any:
        return frame.to_dask_array(list(client.compute(frame.map_partitions(len)).result()))

    return [as_array(next(persisted)) if is_dask_frame(each) else each for each in data]


def _prepare_chunk(
    X: Array, Y: Array, weights: Array | None, dtype: str, names: tuple[str, str]
) -> Chunk:
    with np.errstate(over="ignore"):
        X = np.ascontiguousarray(numeric(f"a chunk of {names[0]}", X), dtype)
        Y = np.ascontiguousarray(numeric(f"a chunk of {names[1]}", Y), dtype)
    return X, Y, None if weights is None else checked_weights(weights.ravel(), len(X))


def _chunk_weight(chunk: Chunk) -> float:
    return len(chunk[0]) if chunk[2] is None else float(chunk[2].sum())


def _chunk_gaps(chunk: Chunk) -> int:
    return int(np.isnan(chunk[1]).sum())


def _chunk_digest(chunk: Chunk) -> str:
    return digest(*chunk)


def _chunk_sums(
    chunk: Chunk, network: Network, criterion: Criterion, names: tuple[str, str], wanted: str
) -> Array:
    examples = Examples(
        network.layout, *chunk, names=(f"a chunk of {names[0]}", f"a chunk of {names[1]}")
    )
    objective = examples.objective(network, criterion, Passes(summed=True), _core.Team(1, False))
    if wanted == "gauss_newton":
        return objective.gauss_newton(network._native)
    try:
        value, gradient = objective.evaluate(network._native, 0, wanted == "gradient")
    except _core.BadData:
        examples.explain()
        raise
    return np.concatenate([[value], () if gradient is None else gradient], dtype=np.float64)


class ClusterExamples:
    def __init__(
        self, client: Any, layout: Layout, X: Any, Y: Any, weights: Any, names: tuple[str, str]
    ) -> None:
        self._client, self._names = client, names
        X, Y, weights = _frames_as_arrays(client, X, Y, weights)
        X = in_whole_rows(names[0], X, layout.sizes[0], "input")
        Y = in_whole_rows(names[1], Y, layout.sizes[-1], "output", X.chunks[0])
        self.count = len(X)
        require_equal_rows(names, len(X), len(Y))
        parts = [X.to_delayed().ravel(), Y.to_delayed().ravel(), [None] * X.numblocks[0]]
        if weights is not None:
            weights = in_whole_rows("sample_weight", weights, 1, "row weight", X.chunks[0])
            require_equal_rows((names[0], "sample_weight"), len(X), len(weights))
            parts[2] = weights.to_delayed().ravel()
        # The scheduler remembers how each chunk was made, and makes it again if its worker dies.
        chunks = client.compute(
            [
                dask.delayed(_prepare_chunk)(*part, layout.dtype, names)
                for part in zip(*parts, strict=True)
            ]
        )
        totals = client.gather(client.map(_chunk_weight, chunks))
        self._chunks = [chunk for chunk, total in zip(chunks, totals, strict=True) if total > 0]
        self._gaps = sum(client.gather(client.map(_chunk_gaps, chunks)))
        self._total_weight = sum(totals)
        require_some_weight(self._total_weight)

    def objective(
        self, network: Network, criterion: Criterion | CallerLoss, passes: Passes, team: _core.Team
    ) -> _core.Objective:
        if isinstance(criterion, CallerLoss) or passes.bfloat16:
            raise ValueError("Dask arrays are trained with a built-in loss and at full precision")
        function = _ClusterFunction(
            self, network.layout, criterion, 1 if passes.summed else 1 / self._total_weight
        )
        residuals = (self.count * network.sizes[-1] - self._gaps) * max(
            1, self._total_weight / self.count
        )
        return network._native.python_objective(function, residuals, team)

    def sums(self, network: Network, criterion: Criterion, wanted: str) -> Array:
        """Added in the order of the chunks, so the result does not depend on the workers."""
        client = self._client
        settings = {
            "network": network,
            "criterion": criterion,
            "names": self._names,
            "wanted": wanted,
        }
        if network.parameters.nbytes > 1e5:  # larger than a task should be, so it is sent only once
            settings["network"] = client.submit(
                Network.from_parameters, network.layout, network.parameters, pure=False
            )
        parts = client.map(_chunk_sums, self._chunks, pure=False, **settings)
        while len(parts) > _FAN_IN:
            groups = [parts[first : first + _FAN_IN] for first in range(0, len(parts), _FAN_IN)]
            parts = [client.submit(sum, group, pure=False) for group in groups]
        return np.asarray(sum(client.gather(parts)))

    def explain(self) -> None:
        """The workers explain their own bad data."""

    def digest(self) -> str:
        return digest(np.array(self._client.gather(self._client.map(_chunk_digest, self._chunks))))


class _ClusterFunction:
    def __init__(
        self, examples: ClusterExamples, layout: Layout, criterion: Criterion, scale: float
    ) -> None:
        self._examples, self._layout = examples, layout
        self._criterion, self._scale = criterion, scale

    def _sums(self, weights: Array, wanted: str) -> Array:
        network = Network.from_parameters(self._layout, weights)
        with np.errstate(all="ignore"):  # a trial step may overflow, and the step rule copes
            return self._scale * self._examples.sums(network, self._criterion, wanted)

    def evaluate(self, weights: Array, with_gradient: bool) -> tuple[float, Array]:
        sums = self._sums(weights, "gradient" if with_gradient else "value")
        return sums[0], sums[1:]

    def gauss_newton(self, weights: Array) -> Array:
        return self._sums(weights, "gauss_newton")
