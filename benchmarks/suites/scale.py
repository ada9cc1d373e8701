"""Memory-mapped and Dask arrays of millions of rows, on a 16-64-32-1 network."""

import json
import os
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from typing import Any
from unittest.mock import patch

import numpy as np

import mlpcore
from harness import Report, duration, times

NETWORK = mlpcore.Network([16, 64, 32, 1], "tanh", dtype="float32")

# In a process of its own, so that nothing else has used its memory.
_ON_MEMMAP = """
import json, sys, time, numpy as np, mlpcore
data = np.memmap(sys.argv[1], "float16", "r").reshape(-1, 17)[: int(sys.argv[2])]
marks = []
def mark(progress):
    status = dict(line.split(":") for line in open("/proc/self/status"))
    marks.append((time.perf_counter(), int(status["RssAnon"].split()[0]) / 1024))
network = mlpcore.Network([16, 64, 32, 1], "tanh", dtype="float32")
mlpcore.train(network, data[:, :16], data[:, 16], direction="adam",
              batch_size=json.loads(sys.argv[3]), stop=mlpcore.Stop(iterations=4), callback=mark)
print(np.diff(marks, axis=0)[:, 0].min(), np.max(marks, axis=0)[1])
"""


def memmaps(report: Report) -> None:
    with (
        tempfile.NamedTemporaryFile() as file,
        report.table(
            "float16 memmap", "Rows", "An iteration", "Private memory", "Growth in time"
        ) as row,
    ):
        for seed in range(10):
            file.write(
                np.random.default_rng(seed)
                .standard_normal((10**6, 17), "float32")
                .astype("float16")
                .tobytes()
            )
        file.flush()
        for batch in (None, 512):
            before = None
            for rows in (10**5, 10**6, 10**7):
                seconds, memory = map(
                    float,
                    subprocess.check_output(
                        [sys.executable, "-c", _ON_MEMMAP, file.name, str(rows), json.dumps(batch)]
                    ).split(),
                )
                name = f"batches of {batch}" if batch else "full batch"
                growth = times(seconds / before) if before else ""
                row(name, f"{rows:,}", duration(seconds), f"{memory:.0f} MB", growth)
                if before:
                    report.at_most(f"Growth in time to {rows:,} rows, {name}", seconds / before, 11)
                before = seconds


def iteration(X: Any, Y: Any) -> tuple[float, float]:
    """The median time, and the final loss."""
    marks: list[float] = []
    result = mlpcore.train(
        NETWORK,
        X,
        Y,
        step=mlpcore.Fixed(0.01),
        stop=mlpcore.Stop(iterations=8),
        threads=2,
        callback=lambda _: marks.append(time.perf_counter()),
    )
    return float(np.median(np.diff(marks))), result.loss


def cluster(report: Report) -> None:
    import dask.array
    import distributed

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    # The cluster sets thread limits in our environment, which would slow the later suites' peers.
    with (
        patch.dict(os.environ),
        distributed.LocalCluster(**options) as workers,
        distributed.Client(workers),
    ):
        X = (
            dask.array.random.default_rng(0)
            .standard_normal((5_000_000, 16), chunks=(625_000, 16))
            .astype("float32")
            .persist()
        )
        Y = dask.array.sin(X[:, :1])
        remote, remote_loss = iteration(X, Y)
        overhead = iteration(X[:800].rechunk(100), Y[:800])[0]
        X, Y = X.compute(), Y.compute()
    local, local_loss = iteration(X, Y)
    np.testing.assert_allclose(remote_loss, local_loss, rtol=1e-4)
    report.say(
        "On two single-thread Dask workers and 5 million rows in 8 chunks, an iteration takes "
        f"{duration(remote)}, {times(remote / local)} the local two-thread time. With 8 tiny "
        f"chunks it takes {duration(overhead)}."
    )
    report.at_most("Dask over the local time", remote / local, 1.3)


def run(report: Report, options: Namespace) -> None:
    memmaps(report)
    cluster(report)
