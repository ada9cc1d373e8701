"""Backward, the caller's loss, gaps, dropout and bfloat16."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import mlpcore
from mlpcore import Fixed, Learner, Network, _core, loss_and_gradient, train
from oracles import exactly, finite_differences, flat_gradient, forward


def squared(outputs, targets):
    error = outputs - targets
    return (error**2).sum(axis=1) / 2, error


def last(*arguments, **settings):
    return train(*arguments, **settings).state.network.parameters


@pytest.mark.parametrize("rows", [1, 430])
@pytest.mark.parametrize(
    ("activation", "output", "waves"),
    [("relu", "identity", None), ("gelu", "softmax", None), ("tanh", "sigmoid", (2, 3))],
)
def test_backward_matches_finite_differences(rng, activation, output, waves, rows):
    network = Network([4, 7, 5, 3], activation, output, waves=waves)
    X, G = rng.normal(size=(rows, 4)), rng.normal(size=(rows, 3))
    weights, biases, by_inputs = result = network.backward(X, G)
    wanted = finite_differences(lambda net: (forward(net, X)[-1] * G).sum(), network)
    assert_allclose(result.parameters, wanted, atol=1e-6)
    assert_allclose(by_inputs, np.einsum("ro,roi->ri", G, network.input_jacobian(X)), atol=1e-12)
    shaped = Network.from_parameters(network.layout, result.parameters)
    for got, part in zip(weights + biases, shaped.weights + shaped.biases, strict=True):
        assert_array_equal(got, part)
    assert_allclose(network.backward(scipy.sparse.csr_array(X), G)[2], by_inputs, atol=1e-12)


def test_backward_names_what_is_wrong():
    network, X = Network([2, 3, 2]), np.ones((3, 2))
    with pytest.raises(ValueError, match="X has 3 rows, but output_gradient has 2"):
        network.backward(X, X[:2])
    with pytest.raises(ValueError, match=r"output_gradient\[0, 0\] is nan"):
        network.backward(X, X * np.nan)
    with pytest.raises(ValueError, match=r"X\[0, 0\] is inf"):
        network.backward(X * np.inf, X)


@pytest.mark.parametrize(
    "method",
    [
        *({"step": step} for step in ("fixed", "adaptive", "parabolic", "wolfe")),
        *({"direction": name} for name in ("momentum", "cg", "lbfgs", "rprop", "adam")),
        {"direction": "adam", "batch_size": 130, "dropout": 0.2},
        {"reduction": "sum", "l2": 0.1},
    ],
    ids=str,
)
def test_a_python_loss_trains_as_the_built_in_one_does(rng, method):
    network = Network([5, 9, 3], "tanh", "softmax")
    X, Y = rng.normal(size=(700, 5)), rng.dirichlet([1, 1, 1], 700)
    settings = {"sample_weight": rng.integers(0, 3, 700), "validation": (X[:9], Y[:9]), **method}
    ours, theirs = (
        train(network, X, Y, loss=loss, stop=exactly(4), **settings)
        for loss in ("squared", squared)
    )
    assert_allclose(theirs.history, ours.history, rtol=1e-7)
    assert_allclose(theirs.network.parameters, ours.network.parameters, atol=1e-8)


def test_a_python_loss_gets_large_blocks_and_the_same_bits_on_any_threads(rng):
    network, X, y = Network([6, 90, 1], "relu"), rng.normal(size=(20011, 6)), rng.normal(size=20011)
    sizes = []

    def counted(outputs, targets):
        sizes.append(len(outputs))
        return squared(outputs, targets)

    one, three = (flat_gradient(network, X, y, loss=counted, threads=n) for n in (1, 3))
    assert 2000 < min(sizes) <= max(sizes) < len(X)
    assert one[0] == three[0] == pytest.approx(flat_gradient(network, X, y)[0])
    assert_array_equal(one[1], three[1])
    assert_allclose(one[1], flat_gradient(network, X, y)[1], atol=1e-12)


@pytest.mark.parametrize("method", [{"direction": "lbfgs"}, {"step": "adaptive"}])
def test_a_python_loss_may_have_targets_of_its_own_shape(rng, method):
    def gaussian(outputs, y):
        z = (y[:, 0] - outputs[:, 0]) / np.exp(outputs[:, 1])
        return z**2 / 2 + outputs[:, 1], np.c_[-z / np.exp(outputs[:, 1]), 1 - z**2]

    y = rng.normal(3, 0.1, 500)  # its loss is below zero
    result = train(Network([1, 2]), np.zeros(500), y, loss=gaussian, **method)
    assert_allclose(result.network.predict([0])[0], [y.mean(), np.log(y.std())], atol=1e-5)


@pytest.mark.parametrize(
    ("loss", "error", "message"),
    [
        (lambda y, t: y, TypeError, "must return a pair"),
        (lambda y, t: (0.0, y), ValueError, r"a loss for each row, of shape \(4,\), got \(\)"),
        (lambda y, t: (y[:, 0], y.T), ValueError, r"outputs' shape \(4, 2\), got \(2, 4\)"),
        (lambda y, t: 1 / 0, ZeroDivisionError, "division"),
        (lambda y, t: t.fill(0), ValueError, "read-only"),
    ],
)
def test_a_faulty_python_loss_is_reported(loss, error, message):
    with pytest.raises(error, match=message):
        train(Network([2, 2]), np.ones((4, 2)), np.ones((4, 2)), loss=loss)


def test_a_python_loss_cannot_hide_nan_or_use_lm():
    network, X = Network([2, 2]), np.ones((4, 2))
    with pytest.warns(mlpcore.DivergenceWarning, match="loss function gave"):
        train(network, X, X, loss=lambda y, t: (y[:, 0], y * np.nan))
    with pytest.raises(ValueError, match="needs loss='squared'"):
        train(network, X, X, loss=squared, direction="lm")


@pytest.mark.parametrize("rows", [1, 50])
@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "quantile", "poisson"])
def test_a_nan_target_is_left_out(rng, loss, rows):
    network = Network([3, 6, 2], "tanh", "softplus")
    X, Y = rng.normal(size=(rows, 3)), rng.random((rows, 2))
    Y[::3, 0] = Y[1::4, 1] = np.nan

    def objective(net):
        total = 0
        for j in np.flatnonzero(~np.isnan(Y).all(axis=0)):
            (W1, W2), (b1, b2), known = net.weights, net.biases, ~np.isnan(Y[:, j])
            one = Network.from_arrays([W1, W2[:, [j]]], [b1, b2[[j]]], "tanh", "softplus")
            total += loss_and_gradient(one, X[known], Y[known, j], loss, reduction="sum")[0]
        return total / rows

    value, gradient = flat_gradient(network, X, Y, loss=loss)
    assert value == pytest.approx(objective(network))
    assert_allclose(gradient, finite_differences(objective, network), atol=1e-7)


def test_lm_leaves_gaps_out_of_its_curvature(rng):
    X = rng.normal(size=(300, 3))
    Y = X @ (W := rng.normal(size=(3, 2)))
    Y[30:, 0] = np.nan
    result = train(Network([3, 2]), X, Y, direction="lm", stop=mlpcore.Stop(iterations=4))
    assert_allclose(result.network.weights[0], W, atol=1e-6)


@pytest.mark.parametrize(
    ("outputs", "output", "loss"),
    [(1, "identity", "squared"), (2, "softmax", "squared"), (2, "sigmoid", "cross_entropy")],
)
def test_any_other_nan_target_is_an_error(outputs, output, loss):
    with pytest.raises(ValueError, match=r"Y\[0, 0\] is nan"):
        train(Network([1, outputs], output=output), [1], np.full((1, outputs), np.nan), loss=loss)


def test_a_bad_target_is_found_among_gaps():
    with pytest.raises(ValueError, match=r"must not hold infinity, but Y\[0, 1\] is inf"):
        train(Network([1, 2]), [1], [[np.nan, np.inf]])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_dropout_clears_its_share_independently_and_keeps_the_mean(dtype):
    # Each output is one hidden unit, whose value is 1.
    arrays = [np.zeros((1, 80)), np.eye(80)], [np.ones(80), np.zeros(80)]
    network = Network.from_arrays(*([a.astype(dtype) for a in part] for part in arrays), "relu")
    seen = []

    def watch(outputs, targets):
        seen.append(outputs)
        return outputs[:, 0], 0 * outputs

    learner = Learner(network, loss=watch, dropout=0.25)
    for _ in range(2):
        learner.step(np.zeros(2000), np.zeros(2000))
    first, second = np.split(np.vstack(seen), 2)
    assert_allclose(np.unique(first), [0, 4 / 3], rtol=1e-6)
    assert abs(first.mean(axis=0) - 1).max() < 0.06
    between_units = np.corrcoef(np.hstack([first, second]).T) - np.eye(160)
    assert abs(between_units).max() < 0.11
    assert abs(np.corrcoef(first[:-1].ravel(), first[1:].ravel())[0, 1]) < 0.01
    assert (learner.predict([0]) == 1).all()


@pytest.mark.parametrize(("activation", "width"), [("relu", 70), ("tanh", 6)])
def test_the_gradient_under_dropout_is_that_of_its_loss(rng, activation, width):
    network = Network([3, width, width, 2], activation)
    X, Y = rng.normal(size=(200, 3)), rng.normal(size=(200, 2))

    def step(parameters):
        start = Network.from_parameters(network.layout, parameters)
        learner = Learner(start, "steepest", Fixed(1.0), dropout=0.3)
        return learner.step(X, Y), parameters - learner.network.parameters

    w, line = network.parameters, 1e-8 * rng.normal(size=network.parameters.size)
    assert (step(w + line)[0] - step(w - line)[0]) / 2 == pytest.approx(step(w)[1] @ line, 1e-5)


def test_dropout_gives_the_same_bits_on_any_threads_and_after_a_resume(rng):
    network, X, Y = Network([9, 300, 2], "relu"), rng.normal(size=(900, 9)), rng.random((900, 2))
    settings = {"direction": "adam", "batch_size": 410, "dropout": 0.1}
    whole = last(network, X, Y, stop=exactly(2), threads=1, **settings)
    half = train(network, X, Y, stop=exactly(1), threads=5, **settings).state
    assert_array_equal(last(network, X, Y, stop=exactly(1), resume=half, **settings), whole)
    with pytest.raises(ValueError, match="needs a batch_size"):
        train(network, X, Y, dropout=0.1)


def rounded(values):
    """To the nearest bfloat16, if the CPU has that."""
    if not _core.has_bfloat16():
        return np.float64(values)
    bits = np.float32(values).view(np.uint32)
    return np.float64(((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32))


@pytest.mark.parametrize("rows", [1, 17, 64, 451])
@pytest.mark.parametrize("sizes", [[131, 96, 64], [48, 301, 80]])
def test_bfloat16_rounds_the_operands_and_nothing_else(rng, sizes, rows):
    network = Network(sizes, "relu", dtype="float32")
    X, Y = (np.float32(rng.normal(size=(rows, n))) for n in (sizes[0], sizes[-1]))
    (W1, W2), (b1, b2) = map(rounded, network.weights), map(rounded, network.biases)
    hidden = rounded(np.maximum(rounded(X) @ W1 + b1, 0))
    outputs = network.predict(X, precision="bfloat16")
    # A sum that falls near a tie may round either way.
    assert np.median(abs(outputs - (hidden @ W2 + b2))) < 2e-6
    assert_allclose(outputs, hidden @ W2 + b2, atol=5e-3)
    assert_array_equal(network.predict(np.asfortranarray(X)[-1:], 1, "bfloat16"), outputs[-1:])

    delta = rounded((outputs - Y) * np.float32(1 / rows))
    carried = rounded(delta @ W2.T * (hidden > 0))
    once = {"step": Fixed(1.0), "stop": exactly(1), "precision": "bfloat16"}
    moved = last(network, X, Y, threads=1, **once)
    assert_array_equal(last(network, X, Y, threads=7, **once), moved)
    gradients = network.layout.split(network.parameters - moved)[0]
    for got, wanted in zip(gradients, [rounded(X).T @ carried, hidden.T @ delta], strict=True):
        assert np.median(abs(got - wanted)) < 2e-6
        assert_allclose(got, wanted, atol=0.01 * abs(wanted).max())


def test_bfloat16_says_what_it_cannot_take(capsys):
    X, single = np.ones((2, 60)), Network([60, 60], dtype="float32")
    with pytest.raises(ValueError, match="needs a network with dtype='float32', got 'float64'"):
        Network([60, 60]).predict(X, precision="bfloat16")
    with pytest.raises(ValueError, match="precision must be one of"):
        single.predict(X, precision="float16")
    with pytest.raises(ValueError, match="'lm' needs exact products"):
        train(single, X, X, direction="lm", precision="bfloat16")
    with pytest.raises(ValueError, match=r"X\[0, 0\] is nan"):
        single.predict(X * np.nan, precision="bfloat16")
    assert (mlpcore.show_config()["bfloat16"] == "native") == _core.has_bfloat16()
