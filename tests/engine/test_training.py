"""Stopping, restarts and results."""

import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mlpcore import Adam, Adaptive, DivergenceWarning, Fixed, Network, Stop, datasets, train
from oracles import exactly, flat_gradient

XOR = datasets.xor()
NETWORK = Network([2, 4, 1], output="sigmoid")


@pytest.mark.parametrize(("criterion", "curve"), [("loss", "loss"), ("gradient", "gradient_norm")])
def test_thresholds_stop_at_the_exact_iteration(criterion, curve):
    values = getattr(train(NETWORK, *XOR, stop=exactly(200)).history, curve)
    threshold = np.sort(values)[20:22].mean()
    result = train(NETWORK, *XOR, stop=Stop(**{"gradient": None, criterion: threshold}))
    assert (result.reason, result.iterations) == (criterion, np.argmax(values < threshold))
    assert [len(column) for column in result.history] == [result.iterations + 1] * 4
    assert criterion in result.message


@pytest.mark.parametrize(
    ("stop", "reason", "iterations"),
    [
        (Stop(iterations=7), "iterations", 7),
        (Stop(iterations=0), "iterations", 0),
        (Stop(loss=9), "loss", 0),
        (Stop(seconds=0), "seconds", 0),
    ],
)
def test_limits(stop, reason, iterations):
    result = train(NETWORK, *XOR, stop=stop)
    assert (result.reason, result.iterations) == (reason, iterations)


def test_seconds_end_an_endless_run_and_its_restarts():
    result = train(
        NETWORK, *XOR, step=Fixed(), stop=Stop(None, None, None, 0.05), restarts=10**9, threads=1
    )
    assert (result.reason, len(result.runs)) == ("seconds", 1)


def test_a_callback_sees_every_iteration_and_stops_all_runs():
    seen = []
    result = train(NETWORK, *XOR, restarts=3, callback=lambda p: seen.append(p) or p.iteration == 5)
    assert (result.reason, result.iterations, len(result.runs)) == ("callback", 5, 1)
    assert [p.loss for p in seen] == result.history.loss[1:].tolist()
    with pytest.raises(RuntimeError, match="during the callback"):
        seen[0].network  # noqa: B018


def test_a_callback_can_schedule_the_rate():
    result = train(
        NETWORK, *XOR, step=Fixed(1.0), stop=exactly(3), callback=lambda p: p.scale_rate(0.5)
    )
    assert result.history.step.tolist() == [0, 1, 0.5, 0.25]


def test_an_exception_in_a_callback_propagates():
    with pytest.raises(ZeroDivisionError):
        train(NETWORK, *XOR, callback=lambda p: 1 / 0)


def test_the_best_weights_are_not_the_last():
    result = train(NETWORK, *XOR, step=Adaptive(300.0, undo=False), stop=exactly(3))
    assert result.loss == result.history.loss.min() < result.history.loss[-1]
    assert result.loss == flat_gradient(result.network, *XOR)[0]


def test_fixed_takes_a_rate_for_each_layer():
    gradient = flat_gradient(NETWORK, *XOR)[1]
    for rule, rates in [(Fixed(), [1 / 3, 1 / 5]), (Fixed([0.5, 2]), [0.5, 2])]:
        moved = train(NETWORK, *XOR, step=rule, stop=exactly(1)).state.network
        assert_allclose(
            moved.parameters, NETWORK.parameters - np.repeat(rates, [12, 5]) * gradient, atol=1e-15
        )


def test_the_sum_is_the_mean_times_the_rows():
    mean, total = (flat_gradient(NETWORK, *XOR, reduction=name) for name in ("mean", "sum"))
    assert total[0] == 4 * mean[0]
    assert_array_equal(total[1], 4 * mean[1])


def test_restarts_keep_the_best_and_never_repeat():
    result = train(NETWORK, *XOR, stop=exactly(0), restarts=5)
    losses = [run.loss for run in result.runs]
    assert len(set(losses)) == 6
    assert result.loss == min(losses)


def test_the_first_success_wins_on_any_thread_count():
    network, stop = Network([2, 2, 1], "relu", seed=1), Stop(loss=1e-6, iterations=300)
    first, *others = (train(network, *XOR, stop=stop, restarts=60, threads=n) for n in (1, 2, 7))
    assert 1 < len(first.runs) < 61
    assert [run.reason == "loss" for run in first.runs] == [False] * (len(first.runs) - 1) + [True]
    for other in others:
        assert [run.loss for run in other.runs] == [run.loss for run in first.runs]
        assert_array_equal(other.network.parameters, first.network.parameters)


def test_data_that_overflow_are_blamed():
    with pytest.warns(DivergenceWarning, match="data or the weights are too large"):
        result = train(Network([1, 1], dtype="float32"), [[1.0]], [1e30])
    assert (result.reason, result.iterations) == ("diverged", 0)


def test_diverging_batches_return_the_best_weights(sine, tmp_path):
    settings = {"step": Fixed(0.8), "batch_size": 25, "checkpoint": tmp_path / "checkpoint"}
    for _ in range(2):
        with pytest.warns(DivergenceWarning):
            result = train(Network([1, 1]), *sine, **settings)
        assert result.iterations > 3
        assert result.loss < 10 < 1e12 < result.history.loss[-2]


def test_results_pickle_and_networks_and_settings_cannot_change():
    result = pickle.loads(pickle.dumps(train(NETWORK, *XOR, stop=exactly(3))))
    assert_array_equal(
        train(NETWORK, *XOR, stop=exactly(2), resume=result.state).network.parameters,
        train(NETWORK, *XOR, stop=exactly(5)).network.parameters,
    )
    with pytest.raises(ValueError, match="read-only"):
        result.network.weights[0][0, 0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        result.network.parameters.flags.writeable = True
    with pytest.raises(AttributeError):
        result.network.sizes = (1, 1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        Stop().iterations = 3


def test_nothing_is_printed_unless_asked(capfd):
    train(NETWORK, *XOR)
    assert capfd.readouterr() == ("", "")
    train(NETWORK, *XOR, stop=exactly(9), progress=True)
    assert "9/9" in capfd.readouterr().err


def test_initial_weights_suit_the_activation():
    tanh, relu = (Network([400, 200, 1], name) for name in ("tanh", "relu"))
    assert tanh.weights[0].var() == pytest.approx(2 / 600, rel=0.02)
    assert relu.weights[0].var() == pytest.approx(2 / 400, rel=0.02)
    assert tanh.biases[0].all()


def test_datasets():
    assert np.hstack(XOR).tolist() == [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    X, Y = datasets.parity(5)
    assert (len(np.unique(X, axis=0)), Y.sum()) == (32, 16)
    X, Y = datasets.two_spirals()
    assert (X.shape, X[0].tolist(), Y.sum()) == ((194, 2), [0, 1], 97)
    assert datasets.one_hot(["b", "a", "b"]).tolist() == [[0, 1], [1, 0], [0, 1]]
    shapes = [datasets.bundled(name)[1].shape for name in datasets.BUNDLED]
    assert shapes == [(1797, 10), (150, 3), (178, 3), (569, 2), (442, 1)]
    with pytest.raises(ValueError, match=r"labels\[1\] is 7"):
        datasets.one_hot([1, 7], classes=[1, 2])


@pytest.mark.parametrize("direction", ["steepest", "momentum", "adam"])
@pytest.mark.parametrize("batch_size", [None, 50])
def test_fixed_gives_any_direction_a_schedule(sine, direction, batch_size):
    step = Fixed(0.04, "linear", warmup=0.4)
    result = train(
        Network([1, 4, 1]),
        *sine,
        direction=direction,
        step=step,
        batch_size=batch_size,
        stop=exactly(5),
    )
    assert result.history.step[1:] == pytest.approx([0.02, 0.04, 0.04, 0.08 / 3, 0.04 / 3])


def test_adams_schedule_is_that_of_fixed(sine):
    def trained(direction, step):
        settings = {"direction": direction, "step": step, "batch_size": 7, "stop": exactly(9)}
        return train(Network([1, 4, 1]), *sine, **settings).network.parameters

    adam, fixed = Adam(schedule="cosine", warmup=0.3), Fixed(0.01, "cosine", 0.3)
    assert (trained(adam, Fixed(0.01)) == trained("adam", fixed)).all()
    with pytest.raises(ValueError, match="both have a schedule"):
        trained(adam, fixed)


def test_logistic_is_the_sigmoid():
    assert Network([2, 3, 1], "logistic", "logistic").activations == ("sigmoid", "sigmoid")
    assert Network([2, 3, 3, 1], ["tanh", "logistic"]).activations[1] == "sigmoid"
