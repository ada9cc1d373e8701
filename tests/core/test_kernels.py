"""Everything that depends on the instruction set. test_instruction_sets.py runs it on each."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mlpcore import (
    Adam,
    Adaptive,
    Fixed,
    Huber,
    Network,
    Parabolic,
    Quantile,
    _core,
    loss_and_gradient,
    reference,
    train,
)
from mlpcore._engine.method import Passes
from mlpcore.layout import ACTIVATION_RANGES
from oracles import ACTIVATIONS, exactly, finite_differences, flat_gradient, forward

seeds = st.integers(0, 2**32)
classical = st.sampled_from(sorted(reference.ACTIVATIONS))


def test_the_oracle_knows_every_activation():
    assert set(ACTIVATIONS) == set(ACTIVATION_RANGES)


def test_one_update_worked_by_hand():
    # y = σ(2·1 − 2) = ½ against a target of 1, so δ = −½·¼ and the rate is 1/2.
    network = Network.from_arrays([[[2.0]]], [[-2.0]], output="sigmoid")
    result = train(network, [[1.0]], [1.0], step=Fixed(), stop=exactly(1))
    assert result.history.loss[0] == 0.125
    assert result.network.parameters.tolist() == [2.0625, -1.9375]


def assert_backpropagates(network, values, Y, slope):
    """`values` are the inputs and each layer's outputs, and `slope` gives f′ from them."""
    tolerance = 60 * float(np.finfo(Y.dtype).eps)
    values = [layer.astype(float) for layer in values]
    loss, weights, biases = loss_and_gradient(network, values[0], Y)
    error = values[-1] - Y
    assert loss == pytest.approx((error**2).sum() / (2 * len(Y)), rel=tolerance, abs=tolerance)
    delta = error / len(Y)
    for r in reversed(range(len(weights))):
        assert_allclose(weights[r], values[r].T @ delta, atol=5 * tolerance, rtol=tolerance)
        assert_allclose(biases[r], delta.sum(axis=0), atol=5 * tolerance, rtol=tolerance)
        delta = delta @ network.weights[r].T * slope(values[r])


@given(
    st.lists(st.integers(1, 70), min_size=2, max_size=5),
    st.integers(1, 450),
    st.sampled_from(["float32", "float64"]),
    seeds,
)
def test_any_shape_matches_numpy(sizes, rows, dtype, seed):
    rng = np.random.default_rng(seed)
    network = Network(sizes, "tanh", dtype=dtype, seed=seed)
    X, Y = (rng.normal(size=(rows, width)).astype(dtype) for width in (sizes[0], sizes[-1]))
    values, tolerance = [X, *forward(network, X)], 60 * float(np.finfo(dtype).eps)
    for got, wanted in zip(network.layer_outputs(X), values[1:], strict=True):
        assert_allclose(got, wanted, atol=tolerance, rtol=0)
    assert_backpropagates(network, values, Y, lambda y: 1 - y**2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("output", "width"), [("identity", 5), ("softmax", 5), ("softmax", 600)])
def test_wide_layers_match_numpy_and_rows_do_not_affect_each_other(rng, dtype, output, width):
    network = Network([601, 128, 300, width], ["relu", "tanh"], output, dtype=dtype)
    X = rng.normal(size=(40, 601)).astype(dtype)
    outputs = network.predict(X)
    assert_allclose(outputs, forward(network, X)[-1], atol=100 * np.finfo(dtype).eps, rtol=0)
    for rows in (1, 2, 3, 9):
        assert_array_equal(network.predict(X[:rows]), outputs[:rows])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("inputs", "units"), [(128, 4), (135, 11), (136, 63), (1000, 23), (150, 31)]
)
def test_rows_read_in_place_match_rows_that_are_copied(rng, dtype, inputs, units):
    network = Network([inputs, units, 2], "relu", dtype=dtype)
    X = rng.normal(size=(402, inputs)).astype(dtype)[::-2]
    outputs = network.predict(X)
    assert_allclose(outputs, forward(network, X)[-1], atol=100 * np.finfo(dtype).eps, rtol=0)
    assert_array_equal(outputs, network.predict(np.asfortranarray(X)))
    X[7] = np.finfo(dtype).max  # it overflows, but it is allowed
    assert_array_equal(network.predict(X)[8:], outputs[8:])
    for bad in (np.nan, np.inf, -np.inf):
        X[200, -1] = bad
        with pytest.raises(ValueError, match=rf"X\[200, {inputs - 1}\]"):
            network.predict(X)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("inputs", "units"), [(128, 16), (193, 31), (300, 63)])
def test_a_gradient_read_in_place_is_right_however_the_rows_lie(rng, dtype, inputs, units):
    network = Network([inputs, units, 2], "tanh", dtype=dtype)
    X, Y = rng.normal(size=(603, inputs)).astype(dtype), rng.random((603, 2)).astype(dtype)
    assert_backpropagates(network, [X, *forward(network, X)], Y, lambda y: 1 - y**2)
    for method in ({"step": Fixed(0.1)}, {"direction": "adam", "batch_size": 250}):
        direct, converted = (
            train(network, rows, Y, stop=exactly(3), **method).network.parameters
            for rows in (X, _core.Rows(np.asfortranarray(X), None))
        )
        assert_array_equal(direct, converted)


@pytest.mark.parametrize("waves", [None, (3, 2)])
def test_rows_kept_from_pass_to_pass_give_the_bits_of_fresh_ones(rng, waves):
    network, rows = Network([5, 40, 3], "tanh", waves=waves), 5003
    X, Y, weights = rng.normal(size=(rows, 5)), rng.normal(size=(rows, 3)), rng.random(rows)
    result = train(network, X, Y, sample_weight=weights, step=Fixed(0.5), stop=exactly(4))
    for _ in range(4):
        gradient = flat_gradient(network, X, Y, sample_weight=weights)[1]
        network = Network.from_parameters(network.layout, network.parameters - 0.5 * gradient)
    assert_array_equal(result.state.network.parameters, network.parameters)


@settings(max_examples=25)
@given(
    st.lists(st.integers(60, 300), min_size=3, max_size=4),
    st.integers(30, 300),
    st.floats(0, 1),
    st.sampled_from(["float32", "float64"]),
    seeds,
)
def test_skipping_zeros_changes_nothing(sizes, rows, zeros, dtype, seed):
    rng = np.random.default_rng(seed)
    network = Network(sizes, "relu", dtype=dtype, seed=seed)
    X, Y = (rng.normal(size=(rows, width)).astype(dtype) for width in (sizes[0], sizes[-1]))
    X[rng.random(X.shape) < zeros] = 0
    values = [X, *network.layer_outputs(X)]
    assert_array_equal([network.predict(row[None])[0] for row in X], values[-1])
    assert_backpropagates(network, values, Y, lambda y: y > 0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("rows", "activation", "output", "form"),
    [
        (1, "relu", "identity", np.asarray),
        (3, "tanh", "softmax", np.asarray),
        (70, "relu", "softmax", np.asarray),
        (70, "relu", "identity", scipy.sparse.csr_array),
        (200, "tanh", "identity", np.asarray),
    ],
)
def test_threads_that_share_a_wide_layer_give_the_same_bits(
    rng, dtype, rows, activation, output, form
):
    network = Network([700, 1100, 301, 37], activation, output, dtype=dtype)
    X = form(rng.normal(size=(rows, 700)) * (rng.random((rows, 700)) < 0.02))
    Y = rng.dirichlet(np.ones(37), rows)
    once = {"step": Fixed(0.1), "stop": exactly(1)}
    alone, *others = (
        (network.predict(X, n), train(network, X, Y, threads=n, **once).state.network.parameters)
        for n in (1, 2, 7)
    )
    for other in others:
        for got, wanted in zip(other, alone, strict=True):
            assert_array_equal(got, wanted)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", sorted(set(ACTIVATIONS) - {"softmax"}))
def test_activations_are_accurate_from_tiny_to_saturated(name, dtype):
    sizes = np.logspace(-20, 1.9, 400)
    v = np.concatenate([-sizes, [0], sizes]).astype(dtype)[:, None]
    network = Network.from_arrays([np.ones((1, 1), dtype)], [np.zeros(1, dtype)], output=name)
    wanted = ACTIVATIONS[name](v.astype(np.float64), 1)
    # Rounding v itself moves eᵛ by |v| epsilons, and GELU's tail by v².
    info, moved = np.finfo(dtype), v**2 * (v < 0) + 16 if name == "gelu" else abs(v)
    allowed = info.eps * ((4 + 2 * moved) * abs(wanted) + (name == "sine"))
    if name == "gelu":  # from -3 down, xsimd's erfc has 7 to 11 digits
        allowed += 1e-7 * abs(wanted) * (v < -2.9) + 1e3 * info.tiny
    assert (abs(network.predict(v) - wanted) <= allowed).all()


@pytest.mark.parametrize("name", sorted(ACTIVATIONS))
def test_no_activation_hides_nan(name):
    layout = Network([1, 2], output=name).layout
    assert np.isnan(Network.from_parameters(layout, [np.nan, 0, 0, 0]).predict([[1.0]])[0, 0])


LOSS_VALUES = {
    "squared": lambda y, t: (y - t) ** 2 / 2,
    "absolute": lambda y, t: abs(y - t),
    Huber(0.2): lambda y, t: np.where(abs(y - t) < 0.2, (y - t) ** 2 / 2, 0.2 * (abs(y - t) - 0.1)),
    Quantile(0.8): lambda y, t: np.maximum(0.8 * (t - y), 0.2 * (y - t)),
}
CASES = [
    (name, loss, value) for name in sorted(ACTIVATIONS) for loss, value in LOSS_VALUES.items()
] + [
    ("softmax", "cross_entropy", lambda y, t: -t * np.log(y)),
    ("sigmoid", "cross_entropy", lambda y, t: -t * np.log(y) - (1 - t) * np.log(1 - y)),
    ("exp", "poisson", lambda y, t: t * np.log(t / y) - t + y),
    ("softplus", "poisson", lambda y, t: t * np.log(t / y) - t + y),
]


@pytest.mark.parametrize("rows", [1, 19])
@pytest.mark.parametrize(("name", "loss", "value"), CASES)
def test_gradients_match_finite_differences(rng, name, loss, value, rows):
    network = Network([3, 5, 3], "tanh" if name == "softmax" else name, name, slope=1.7)
    X, Y = rng.uniform(-0.7, 0.7, (rows, 3)), rng.dirichlet([2, 2, 2], rows)
    weights = rng.uniform(0, 2, rows)

    def objective(net):
        penalty = 0.15 * sum((W**2).sum() for W in net.weights)
        return np.average(value(forward(net, X)[-1], Y).sum(axis=1), weights=weights) + penalty

    got, gradient = flat_gradient(network, X, Y, loss=loss, l2=0.3, sample_weight=weights)
    assert got == pytest.approx(objective(network), rel=1e-12)
    assert_allclose(gradient, finite_differences(objective, network), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("waves", [(0, 0), (2, 3), (4, 1)])
def test_the_waves_learn_by_their_gradient(rng, waves):
    network = Network([4, 6, 2], "silu", waves=waves)
    X, Y = rng.normal(size=(21, 4)), rng.normal(size=(21, 2))
    gradient = finite_differences(lambda net: ((forward(net, X)[-1] - Y) ** 2).sum() / 42, network)
    moved = train(network, X, Y, step=Fixed(0.01), stop=exactly(1)).state.network
    assert_allclose((network.parameters - moved.parameters) / 0.01, gradient, atol=1e-8)
    result = loss_and_gradient(network, X, Y)
    assert_allclose(result.parameters, gradient, atol=1e-8)
    wanted = Network.from_parameters(network.layout, gradient)
    for got, part in zip(
        [*result[1], *result[2], *result.wave_parameters],
        [*wanted.weights, *wanted.biases, *wanted.wave_parameters],
        strict=True,
    ):
        assert_allclose(got, part, atol=1e-8)


@pytest.mark.parametrize(
    ("output", "waves"), [("identity", None), ("softmax", None), ("sigmoid", (2, 2))]
)
def test_input_jacobian_matches_finite_differences(rng, output, waves):
    network, X = (
        Network([4, 9, 7, 3], ["tanh", "silu"], output, waves=waves),
        rng.normal(size=(230, 4)),
    )
    columns = [(network.predict(X + h) - network.predict(X - h)) / 2e-6 for h in 1e-6 * np.eye(4)]
    assert_allclose(network.input_jacobian(X), np.stack(columns, axis=2), atol=1e-8)


@pytest.mark.parametrize("width", [9, 130])
def test_input_jacobian_through_relu_matches_numpy(rng, width):
    network, X = Network([4, width, width, 3], "relu"), rng.normal(size=(50, 4))
    first, second, _ = (layer[:, None] > 0 for layer in forward(network, X))
    W1, W2, W3 = network.weights
    assert_allclose(network.input_jacobian(X), (W3.T * second) @ W2.T * first @ W1.T, atol=1e-12)


@pytest.mark.parametrize(("sizes", "output"), [([3, 4, 1], "identity"), ([9, 11, 5, 3], "softmax")])
def test_the_gauss_newton_matrix_is_the_jacobians_square(rng, sizes, output):
    network, rows = Network(sizes, "tanh", output), 700
    X, weights = rng.normal(size=(rows, sizes[0])), rng.uniform(0, 2, rows)
    J = finite_differences(
        lambda net: (net.predict(X) * np.sqrt(weights)[:, None]).ravel(), network
    )
    rows = [_core.Rows(array, None) for array in (X, network.predict(X))]
    objective = network._native.objective(
        (*rows, weights, 1), ("squared", 0, -9, 9, False), Passes(summed=True), _core.Team(2, True)
    )
    assert_allclose(np.triu(objective.gauss_newton(network._native)), np.triu(J @ J.T), atol=1e-6)


@settings(max_examples=15)
@given(
    st.lists(st.integers(1, 11), min_size=2, max_size=4),
    st.integers(1, 21),
    classical,
    st.sampled_from(["sigmoid", "tanh"]),
    st.sampled_from([Fixed(), Fixed(0.2), Adaptive(), Adaptive(0.05, 1.01, 0.5, 1.03, undo=False)]),
    seeds,
)
def test_trajectories_match_the_reference(sizes, rows, activation, output, step, seed):
    rng = np.random.default_rng(seed)
    network = Network(sizes, activation, output, slope=1.3, seed=seed)
    X, Y = rng.uniform(-1, 1, (rows, sizes[0])), rng.random((rows, sizes[-1]))
    result = train(network, X, Y, step=step, stop=exactly(50))
    last, losses = reference.train(
        reference.Network.like(network), X.tolist(), Y.tolist(), step, 50
    )
    assert_allclose(result.history.loss, losses, rtol=0, atol=1e-9)
    for got, wanted in zip(
        reference.Network.like(result.state.network).layers, last.layers, strict=True
    ):
        assert_allclose(got, wanted, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "step",
    [Adaptive(40.0), Adaptive(40.0, undo=False), Parabolic(), Parabolic(1e5), Parabolic(1e-6)],
)
def test_rejections_and_searches_match_the_reference(rng, step):
    network, X, Y = (
        Network([3, 5, 2], "tanh", "sigmoid"),
        rng.normal(size=(13, 3)),
        rng.random((13, 2)),
    )
    history = train(network, X, Y, step=step, stop=exactly(12)).history
    losses = reference.train(reference.Network.like(network), X.tolist(), Y.tolist(), step, 12)[1]
    assert (np.diff(history.step[1:]) < 0).any()
    assert_allclose(history.loss, losses, rtol=1e-7)


@pytest.mark.parametrize("batch_size", [None, 23])
@pytest.mark.parametrize("schedule", ["constant", "linear", "cosine"])
def test_adam_matches_numpy_step_for_step(rng, schedule, batch_size):
    network, X, Y = Network([5, 7, 2], "tanh"), rng.normal(size=(23, 5)), rng.normal(size=(23, 2))
    seen = []
    train(
        network,
        X,
        Y,
        direction=Adam(0.8, 0.95, 1e-6, 0.1, schedule, 0.2),
        step=Fixed(0.01),
        batch_size=batch_size,
        stop=exactly(20),
        callback=lambda progress: seen.append(progress.network.parameters),
    )
    w, m, v, decays = network.parameters.copy(), 0, 0, np.zeros(network.parameters.size)
    for view in network.layout.split(decays)[0]:
        view[:] = 0.1
    assert len(seen) == 20
    for t, got in enumerate(seen, 1):
        g = flat_gradient(Network.from_parameters(network.layout, w), X, Y)[1]
        m, v = 0.8 * m + 0.2 * g, 0.95 * v + 0.05 * g * g
        fallen = (t - 5) / 16
        falling = 1 - fallen if schedule == "linear" else (1 + np.cos(np.pi * fallen)) / 2
        rate = 0.01 * (1 if schedule == "constant" else t / 4 if t <= 4 else falling)
        w = w - rate * (m / (1 - 0.8**t) / (np.sqrt(v / (1 - 0.95**t)) + 1e-6) + decays * w)
        assert_allclose(got, w, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("output", "loss"), [("tanh", "squared"), ("softmax", "squared"), ("softmax", "cross_entropy")]
)
def test_a_step_on_one_row_is_that_on_the_row_twice(rng, output, loss):
    network = Network([13, 37, 9, 21], ["relu", "silu"], output)
    X, Y = rng.normal(size=(1, 13)), rng.dirichlet(np.ones(21), 1)
    once, twice = (
        train(network, X.repeat(n, 0), Y.repeat(n, 0), loss=loss, step=Fixed(0.1), stop=exactly(5))
        for n in (1, 2)
    )
    assert_allclose(once.state.network.parameters, twice.state.network.parameters, atol=1e-14)


def test_batches_of_one_row_heed_its_weight(rng):
    network, X, Y = Network([3, 5, 11], "tanh"), rng.normal(size=(2, 3)), rng.normal(size=(2, 11))
    settings = {"batch_size": 1, "stop": exactly(4)}
    both = train(network, X, Y, sample_weight=[0, 1], step=Fixed(0.05), **settings)
    second = train(network, X[1:], Y[1:], step=Fixed(0.1), **settings)
    assert_allclose(both.network.parameters, second.network.parameters, atol=1e-14)


def test_rprop_matches_numpy(rng):
    network, X, Y = Network([5, 7, 2], "tanh"), rng.normal(size=(23, 5)), rng.normal(size=(23, 2))
    w, lengths, before = network.parameters.copy(), 0.01, 0
    for _ in range(25):
        signs = np.sign(flat_gradient(Network.from_parameters(network.layout, w), X, Y)[1])
        lengths = lengths * np.select([signs * before > 0, signs * before < 0], [1.2, 0.5], 1)
        before = np.where(signs * before < 0, 0, signs)
        w -= before * lengths
    assert_allclose(
        train(network, X, Y, direction="rprop", stop=exactly(25)).state.network.parameters,
        w,
        atol=1e-12,
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "method",
    [
        {},
        {"direction": "lm"},
        {"direction": "lm", "l2": "auto"},
        {"direction": "adam", "batch_size": 700},
    ],
)
def test_any_thread_count_gives_the_same_bits(rng, dtype, method):
    network, X, Y = (
        Network([9, 21, 2], "tanh", dtype=dtype),
        rng.normal(size=(2111, 9)),
        rng.normal(size=(2111, 2)),
    )
    first, *others = (
        train(network, X, Y, threads=n, stop=exactly(3), **method) for n in (1, 2, 3, 8)
    )
    for other in others:
        assert_array_equal(other.state.network.parameters, first.state.network.parameters)
        assert_array_equal(other.history.loss, first.history.loss)
