"""What threads share. On free-threaded Python they really do run all of this at once."""

import pickle
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mlpcore
from mlpcore import Learner, MLPRegressor, Network, loss_and_gradient, train
from mlpcore._base.parallel import run_jobs
from oracles import exactly

X = np.random.default_rng(0).normal(size=(64, 4))
Y = np.sin(X[:, :1])
THREADS = 6


def together(work, repeats):
    """Every thread must get, every time, what one gets afterwards alone."""
    barrier = threading.Barrier(THREADS)

    def repeat(number):
        barrier.wait()
        return [work(number) for _ in range(repeats)]

    with ThreadPoolExecutor(THREADS) as pool:
        answers = list(pool.map(repeat, range(THREADS)))
    for number, got in enumerate(answers):
        assert_array_equal(got, [work(number)] * repeats)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs Python 3.14t")
def test_the_import_leaves_the_gil_off():
    assert not sys._is_gil_enabled()


def test_one_network_serves_single_rows():
    network = Network([4, 16, 3], "relu", "softmax")
    together(lambda number: network.predict(X[number : number + 1]), 5000)


def test_one_network_is_read_copied_and_differentiated():
    network = Network([4, 8, 1])

    def work(number):
        rows, copy = X[number:], pickle.loads(pickle.dumps(network))
        loss = loss_and_gradient(network, rows, Y[number:])[0]
        return loss, network.input_jacobian(rows).sum(), copy.weights[0].sum()

    together(work, 200)


def test_a_model_just_loaded_serves_every_thread(tmp_path):
    mlpcore.save(MLPRegressor(4, random_state=0).fit(X, Y.ravel()), tmp_path / "model")
    model = mlpcore.load(tmp_path / "model")
    together(lambda number: model.predict(X[number : number + 1].tolist()), 500)


def test_trainings_with_restarts_side_by_side():
    network = Network([4, 3, 1])

    def work(number):
        result = train(network, X, Y, stop=exactly(2), restarts=20, seed=number, threads=3)
        return [run.loss for run in result.runs]

    together(work, 5)


def test_a_shared_learner_refuses_a_step_rather_than_lose_it():
    shared, alone = Learner(Network([4, 32, 1])), Learner(Network([4, 32, 1]))

    def take_steps(_):
        taken = 0
        while taken < 300:
            try:
                shared.step(X, Y)
                taken += 1
            except RuntimeError as error:
                assert "need a lock" in str(error)

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(take_steps, range(THREADS)))
    for _ in range(300 * THREADS):
        alone.step(X, Y)
    assert_array_equal(shared.network.parameters, alone.network.parameters)


def test_each_job_runs_once():
    done = []
    run_jobs(200_000, THREADS, lambda number: done.append(number) is None, lambda: None)
    assert sorted(done) == list(range(200_000))
