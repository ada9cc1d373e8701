import os

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mlpcore import Adaptive, Network, loss_and_gradient, train
from oracles import exactly

NETWORK = Network([4, 6, 2], "tanh")
X = np.random.default_rng(0).normal(size=(900, 4))
Y = np.sin(X[:, :2] + X[:, 2:])


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "host": "127.0.0.1",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def test_a_local_cluster_serves_by_default(run_python):
    script = """
        import dask.array as da, mlpcore
        X, Y = mlpcore.datasets.xor()
        network, stop = mlpcore.Network([2, 1]), mlpcore.Stop(iterations=2)
        losses = [mlpcore.train(network, x, Y, stop=stop).loss for x in (X, da.from_array(X, 2))]
        print(abs(losses[0] - losses[1]) < 1e-12)
    """
    assert run_python(script) == "True"


def test_threads_share_the_local_cluster_and_nobody_else_does(run_python):
    script = """
        import sys, threading, warnings
        sys.stderr = sys.stdout
        from concurrent.futures import ThreadPoolExecutor
        import dask.array as da, distributed, mlpcore, psutil
        X, Y = mlpcore.datasets.xor()
        started, both, finished = threading.Event(), threading.Event(), threading.Event()

        def fit(callback):
            stop = mlpcore.Stop(iterations=3)
            network = mlpcore.Network([2, 3, 1])
            return mlpcore.train(network, da.from_array(X, 2), Y, stop=stop, callback=callback).loss

        with ThreadPoolExecutor(2) as pool:
            first = pool.submit(fit, lambda _: started.set() or not both.wait(60))
            started.wait(60)
            own = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
            print({ip for ip, _ in own}, 8787 in {port for _, port in own})
            try:
                print(distributed.get_client())
            except ValueError:
                pass
            second = pool.submit(fit, lambda _: both.set() or not finished.wait(60))
            loss = first.result()
            finished.set()
            print(second.result() == loss == fit(None))
    """
    assert run_python(script) == "{'127.0.0.1'} False\nTrue"


@pytest.mark.parametrize(
    "settings",
    [
        {"step": Adaptive()},
        {"direction": "lm", "stop": exactly(8)},  # each has several steps, and rounding grows
        {"direction": "lm", "l2": "auto"},
        *({"direction": d} for d in ("steepest", "momentum", "cg", "lbfgs", "rprop", "adam")),
    ],
)
def test_the_loss_matches_a_local_run(client, settings):
    settings = {"l2": 1e-3, "sample_weight": np.arange(900) % 3, "stop": exactly(20), **settings}
    remote = train(NETWORK, da.from_array(X, (500, 3)), da.from_array(Y, 170), **settings)
    assert_allclose(
        remote.history.loss, train(NETWORK, X, Y, **settings).history.loss, rtol=0, atol=1e-9
    )


def test_many_uneven_chunks_validation_and_a_checkpoint(client, tmp_path):
    chunks = da.from_array(X, ((0, 300, *[30] * 20), 4))
    local = train(NETWORK, X, Y, validation=(X, -Y), stop=exactly(2))
    for iterations in (1, 2):
        remote = train(
            NETWORK,
            chunks,
            Y,
            validation=(da.from_array(X), -Y),
            stop=exactly(iterations),
            checkpoint=tmp_path / "c",
        )
    assert_allclose(remote.history, local.history, atol=1e-9)
    assert_array_equal(NETWORK.predict(chunks).compute(), NETWORK.predict(X))


def test_mistakes_are_named(client):
    with pytest.raises(ValueError, match="chunk of X must not hold NaN"):
        train(NETWORK, da.from_array(np.where(X > 3, np.nan, X), 300), Y)
    with pytest.raises(ValueError, match="batch_size=5"):
        train(NETWORK, da.from_array(X), Y, batch_size=5)
    with pytest.raises(ValueError, match="900 rows, but Y has 5"):
        train(NETWORK, da.from_array(X), Y[:5])


@pytest.mark.parametrize("place", ["X", "Y", "sample_weight"])
def test_masked_chunks_are_refused(client, place):
    data = {
        "X": da.from_array(X, (300, 2)),
        "Y": da.from_array(Y, 200),
        "sample_weight": da.arange(900),
    }
    data[place] = da.ma.masked_greater(data[place], 0.9)
    for function in (train, loss_and_gradient):
        with pytest.raises(ValueError, match=f"{place} has masked values"):
            function(NETWORK, **data)


def test_chunks_must_be_real_numbers_in_plain_sight(client):
    with pytest.raises(ValueError, match="X has masked values"):
        NETWORK.predict(da.ma.masked_greater(da.from_array(X, 300), 1)).compute()
    with pytest.raises(TypeError, match="chunk of X must hold real numbers"):
        train(NETWORK, da.from_array(X + 1j, 300), Y)


def test_frames_stay_on_the_workers(client):
    caller = os.getpid()

    def partition(first):
        assert os.getpid() != caller
        return pd.DataFrame(np.c_[X, Y, abs(X[:, 0])][first : first + 300], columns=list("abcdyzw"))

    meta = pd.DataFrame(columns=list("abcdyzw"), dtype=float)
    frame = dd.from_map(partition, [0, 300, 600], meta=meta)
    local = train(NETWORK, X, Y, sample_weight=abs(X[:, 0]), stop=exactly(2))
    assert_array_equal(NETWORK.predict(frame[list("abcd")]).compute(), NETWORK.predict(X))
    for rows in (frame, frame.shuffle("a", npartitions=4)):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(dd.DataFrame, "compute", None)
            remote = train(
                NETWORK, rows[list("abcd")], rows[["y", "z"]], sample_weight=rows.w, stop=exactly(2)
            )
        assert_allclose(remote.history.loss, local.history.loss, rtol=1e-12)


def test_a_killed_worker_does_not_change_the_result(client):
    import psutil

    data, settings = (
        (da.from_array(X, 150), da.from_array(Y, 150)),
        {"direction": "lbfgs", "stop": exactly(8)},
    )
    unbroken = train(NETWORK, *data, **settings)

    def kill_the_busiest(progress):
        if progress.iteration == 3:
            holdings = client.has_what()
            busiest = max(holdings, key=lambda address: len(holdings[address]))
            psutil.Process(
                next(n.pid for n in client.cluster.workers.values() if n.worker_address == busiest)
            ).kill()

    broken = train(NETWORK, *data, callback=kill_the_busiest, **settings)
    assert_array_equal(broken.network.parameters, unbroken.network.parameters)
