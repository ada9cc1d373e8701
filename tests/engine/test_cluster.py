import dask.array as da
import distributed
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mlpcore import Adaptive, Network, train
from oracles import exactly

NETWORK = Network([4, 6, 2], "tanh")
X = np.random.default_rng(0).normal(size=(900, 4))
Y = np.sin(X[:, :2] + X[:, 2:])


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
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


@pytest.mark.parametrize(
    "settings",
    [
        {"step": Adaptive()},
        {"direction": "lm", "l2": "auto"},
        *({"direction": d} for d in ("steepest", "momentum", "cg", "lbfgs", "rprop", "lm", "adam")),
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
