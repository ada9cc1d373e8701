"""Every solver on every problem that it supports."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mlpcore import (
    Adam,
    Adaptive,
    DivergenceWarning,
    Fixed,
    Momentum,
    Network,
    Parabolic,
    Quantile,
    Stop,
    TooLargeError,
    Wolfe,
    _core,
    datasets,
    train,
)
from mlpcore._engine.method import Method
from oracles import exactly, flat_gradient

RULES = [Adaptive(), Parabolic(), Wolfe()]
FULL_BATCH = [
    *(
        {"direction": d, "step": rule}
        for d in ("steepest", "momentum", Momentum(nesterov=True))
        for rule in [Fixed(0.1), *RULES]
    ),
    *({"direction": d, "step": rule} for d in ("cg", "lbfgs") for rule in RULES),
    {"direction": "rprop"},
    {"direction": "lm"},
    {"direction": Adam(schedule="cosine"), "step": Fixed(0.05)},
]
BATCHED = [
    {"direction": d, "step": Fixed(0.01), "batch_size": n}
    for d in ("steepest", "momentum", "adam")
    for n in (1, 7)
]
SOLVERS = FULL_BATCH + BATCHED


def label(solver):
    return "-".join(str(getattr(value, "name", value)) for value in solver.values())


def problem(loss):
    X = np.random.default_rng(1).normal(size=(60, 2))
    smooth = np.tanh(X @ [[1.0], [-0.5]])
    return {
        "squared": (X, np.hstack([smooth, 1 - smooth]), "identity", "squared"),
        "softmax": (
            X,
            datasets.one_hot(np.digitize(smooth.ravel(), [-0.4, 0.4])),
            "softmax",
            "cross_entropy",
        ),
        "labels": (X, X > 0, "sigmoid", "cross_entropy"),
        "poisson": (X, np.exp(1 + smooth), "exp", "poisson"),
    }.get(loss, (X, 1 + smooth, "identity", loss))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("solver", SOLVERS, ids=label)
@pytest.mark.parametrize(
    "kind", ["squared", "softmax", "labels", "poisson", "huber", "absolute", "quantile"]
)
def test_every_solver_learns_every_loss(solver, kind, dtype):
    X, Y, output, loss = problem(kind)
    network = Network([2, 6, Y.shape[1]], "tanh", output, dtype=dtype)
    if solver["direction"] == "lm" and loss != "squared":
        with pytest.raises(ValueError, match="'lm' needs loss='squared'"):
            train(network, X, Y, loss=loss, **solver)
        return
    result = train(network, X, Y, loss=loss, stop=Stop(iterations=300), **solver)
    assert result.loss < result.history.loss[0] / 5
    assert result.loss == flat_gradient(result.network, X, Y, loss=loss)[0]


@pytest.mark.parametrize("solver", [*SOLVERS, {"direction": "lm", "l2": "auto"}], ids=label)
def test_resuming_is_bit_identical(solver, sine):
    network = Network([1, 7, 1], "tanh", dtype="float32")
    whole = train(network, *sine, stop=exactly(14), seed=5, **solver)
    first = train(
        network, *sine, stop=exactly(14), seed=5, callback=lambda p: p.iteration == 6, **solver
    )
    for _ in range(2):  # a state can be used again
        rest = train(network, *sine, stop=exactly(8), resume=first.state, **solver)
        assert_array_equal(rest.state.network.parameters, whole.state.network.parameters)
        assert_array_equal(rest.network.parameters, whole.network.parameters)
        assert_array_equal(rest.history.loss[1:], whole.history.loss[7:])


@pytest.mark.parametrize("solver", SOLVERS, ids=label)
def test_validation_gives_the_best_weights_and_patience_is_exact(solver, sine):
    x, y = sine
    validation = (x, y / 2)  # training passes it on the way
    stop = Stop(iterations=3000, patience=6)
    result = train(
        Network([1, 7, 1], "tanh", seed=1), x, y, validation=validation, stop=stop, **solver
    )
    curve = result.history.validation_loss
    assert (result.reason, result.iterations) == ("patience", curve.argmin() + 6)
    assert flat_gradient(result.network, *validation)[0] == curve.min()


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("solver", [*FULL_BATCH, {"direction": "lm", "l2": "auto"}], ids=label)
def test_weights_are_repeated_and_dropped_rows(solver, reduction):
    X, Y, *_ = problem("squared")
    counts = np.arange(60) % 4
    settings = {"l2": 0.01, "stop": exactly(3), "reduction": reduction, **solver}
    if reduction == "sum" and solver.get("step") == Fixed(0.1):
        settings["step"] = Fixed(0.001)
    network = Network([2, 4, 2], "tanh")
    weighted = train(network, X, Y, sample_weight=counts, **settings)
    repeated = train(network, X.repeat(counts, axis=0), Y.repeat(counts, axis=0), **settings)
    assert_allclose(weighted.state.network.parameters, repeated.state.network.parameters, atol=1e-8)


class Function:
    """Two parameters, given to the core's own directions and step rules."""

    def __init__(self, value_and_gradient):
        self.evaluate = lambda w, with_gradient: value_and_gradient(*w)

    def minimise(self, direction, step, iterations):
        network = Network.from_arrays([[[-1.2]]], [[1.0]])
        method = Method.checked(network.layout, direction, step, "squared", "mean", 0, None)
        objective = network._native.python_objective(self, 1, _core.Team(1, False))
        trainer = objective.trainer(
            None, network._native, method.for_core(network.layout, 0, 0), {}, {}
        )
        trainer.start(True)
        trainer.advance(iterations, 1e9, -1, 1e-9, iterations)
        return trainer


@pytest.mark.parametrize("direction", ["cg", "lbfgs"])
@pytest.mark.parametrize("step", [Parabolic(), Wolfe(), Wolfe(curvature=0.1)])
def test_rosenbrock(direction, step):
    function = Function(
        lambda x, y: (
            100 * (y - x * x) ** 2 + (1 - x) ** 2,
            [-400 * x * (y - x * x) - 2 * (1 - x), 200 * (y - x * x)],
        )
    )
    assert_allclose(
        function.minimise(direction, step, 1000).best_network().parameters(), [1, 1], atol=1e-6
    )


@pytest.mark.parametrize("first", [1e-9, 1e-3, 1.0, 1e6])
def test_parabolic_lands_on_a_quadratics_minimum(first):
    trainer = Function(lambda x, y: (x * x + 5 * y * y, [2 * x, 10 * y])).minimise(
        "steepest", Parabolic(first), 1
    )
    g = np.array([-2.4, 10])
    assert trainer.history()[2, 1] == pytest.approx(g @ g / (g @ ([2, 10] * g)), rel=1e-11)


@pytest.mark.parametrize("step", [Parabolic(), Wolfe()])
def test_a_search_that_finds_nothing_stalls(step):
    trainer = Function(lambda x, y: (x * x + y * y, [-x, -y])).minimise("steepest", step, 5)
    assert trainer.advance(1, 1e9, -1, -1, 9) == 1
    assert trainer.best_network().parameters().tolist() == [-1.2, 1]


@pytest.mark.parametrize("direction", ["steepest", "momentum", "cg", "lbfgs"])
def test_parabolic_never_raises_the_loss_and_reports_a_stall(direction):
    X, Y, *_ = problem("squared")
    result = train(
        Network([2, 2, 2], "relu", dtype="float32"),
        X,
        Y,
        direction=direction,
        step=Parabolic(),
        stop=exactly(10**5),
    )
    assert (np.diff(result.history.loss) < 0).all()
    assert result.reason == "stalled"


@pytest.mark.parametrize(("direction", "most"), [("lbfgs", 1.3), ("steepest", 3.5)])
def test_evaluations_in_an_iteration(direction, most):
    counts = []
    network = Network([64, 16, 10], "tanh", "softmax")
    train(
        network,
        *datasets.bundled("digits"),
        direction=direction,
        loss="cross_entropy",
        l2=1e-3,
        stop=exactly(80),
        callback=lambda progress: counts.append(progress.evaluations),
    )
    assert counts[-1] / len(counts) < most


@pytest.mark.parametrize(
    ("step", "iterations"), [(Fixed(), 200_000), (Adaptive(), 1000), (Parabolic(), 500)]
)
def test_each_rule_solves_xor(step, iterations):
    X, Y = datasets.xor()
    result = train(
        Network([2, 4, 1], output="sigmoid"),
        X,
        Y,
        step=step,
        stop=Stop(1e-3, iterations=iterations),
    )
    assert result.reason == "loss"
    assert_array_equal(result.network.predict(X).round(), Y)


@pytest.mark.parametrize(
    ("data", "sizes"), [(datasets.two_spirals(), [2, 16, 16, 1]), (datasets.parity(8), [8, 16, 1])]
)
def test_hard_classics_are_learned_exactly(data, sizes):
    X, Y = data
    # Below this loss, no single row can be wrong by ½.
    stop = Stop(loss=0.12 / len(X), iterations=300)
    result = train(Network(sizes, "tanh"), X, Y, direction="lm", stop=stop, restarts=20)
    assert_array_equal(result.network.predict(X).round(), Y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"direction": "cg", "step": Fixed()}, "'cg' cannot use the Fixed"),
        ({"direction": "lbfgs", "step": Fixed(1)}, "'lbfgs' cannot use the Fixed"),
        ({"direction": "adam", "step": Parabolic()}, "'adam' cannot use the Parabolic"),
        ({"direction": "lm", "step": Wolfe()}, "'lm' cannot use the Wolfe"),
        ({"direction": "rprop", "step": Adaptive()}, "'rprop' cannot use the Adaptive"),
        ({"direction": "rprop", "batch_size": 2}, "'rprop' needs all rows"),
        ({"step": Parabolic(), "batch_size": 2}, "Parabolic.*batch_size=2"),
        ({"l2": "auto"}, "needs direction 'lm'"),
        ({"direction": Adam(schedule="linear"), "stop": Stop(iterations=None)}, "schedule"),
    ],
)
def test_unsound_pairs_are_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        train(Network([2, 1]), *datasets.xor(), **settings)


def test_momentum_matches_numpy(sine):
    for nesterov in (False, True):
        network = Network([1, 4, 1], "tanh")
        w, v = network.parameters.copy(), 0
        for _ in range(10):
            g = flat_gradient(Network.from_parameters(network.layout, w), *sine)[1]
            v = 0.8 * v - g
            w += 0.05 * (0.8 * v - g if nesterov else v)
        result = train(
            network, *sine, direction=Momentum(0.8, nesterov), step=Fixed(0.05), stop=exactly(10)
        )
        assert_allclose(result.state.network.parameters, w, atol=1e-13)


@pytest.mark.parametrize("rows", [1, 2, 7, 100, 1009])
def test_an_epoch_visits_each_row_once_in_a_seeded_order(rows):
    # Only row i moves weight i, and the bias makes the result depend on the order.
    network = Network.from_arrays([np.zeros((rows, 1))], [[0.0]])

    def epoch(seed):
        far = np.full(rows, 1e6)
        settings = {
            "loss": "absolute",
            "step": Fixed(1.0),
            "batch_size": 1,
            "stop": exactly(1),
            "seed": seed,
        }
        assert_array_equal(train(network, np.eye(rows), far, **settings).network.weights[0], 1)
        return train(
            network, np.eye(rows), far, **{**settings, "loss": "squared", "step": Fixed(0.01)}
        ).network.parameters

    assert_array_equal(epoch(1), epoch(1))
    assert rows < 7 or (epoch(1) != epoch(2)).any()


def test_lm_fits_a_sine_untuned(sine):
    assert (
        2
        * train(Network([1, 10, 1], "tanh"), *sine, direction="lm", stop=Stop(iterations=200)).loss
        < 1e-6
    )


def test_lm_refuses_what_memory_cannot_hold(rng):
    with pytest.raises(TooLargeError, match=r"needs [\d,.]+ GB.*'lbfgs'"):
        train(Network([2000, 300, 1]), rng.normal(size=(10, 2000)), np.ones(10), direction="lm")


def test_lm_survives_a_singular_system():
    X, Y = datasets.xor()
    result = train(
        Network([3, 4, 1], "tanh"), X[:, [0, 1, 1]], Y, direction="lm", stop=exactly(200)
    )
    assert result.loss < 1e-12
    assert np.isfinite(result.state.network.parameters).all()


@pytest.mark.parametrize("width", [2, 70, 1100])
def test_an_lm_step_solves_the_damped_normal_equations(rng, width):
    network, X, y = Network([width, 1]), rng.normal(size=(300, width)), rng.normal(size=300)
    result = train(network, X, y, direction="lm", l2=0.1, validation=(X, y), stop=exactly(1))
    J = np.column_stack([X, np.ones(300)])
    A = J.T @ J / 300 + np.diag([0.1] * width + [0]) + result.history.step[1] * np.eye(width + 1)
    step = np.linalg.solve(A, -flat_gradient(network, X, y, l2=0.1)[1])
    assert_allclose(result.network.parameters - network.parameters, step, atol=1e-10)


@pytest.fixture
def noisy(rng):
    X = rng.normal(size=(700, 6))
    return X, np.sin(X[:, 0] * X[:, 1]) + rng.normal(0, 0.5, 700)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_lm_refines_its_steps_unless_rows_are_held_out(noisy, dtype):
    network, settings = Network([6, 20, 1], "tanh", dtype=dtype), {"direction": "lm", "l2": 1e-4}
    refined = train(network, *noisy, stop=exactly(6), **settings)
    plain = train(network, *noisy, validation=noisy, stop=exactly(12), **settings)
    assert (np.diff(refined.history.loss) < 0).all()
    assert refined.loss < plain.history.loss[-1]
    loss, gradient = flat_gradient(refined.network, *noisy, l2=1e-4)
    assert refined.loss == loss
    assert refined.history.gradient_norm[-1] == pytest.approx(np.linalg.norm(gradient), rel=1e-5)


@pytest.mark.parametrize("outputs", [1, 3])
def test_lm_in_float32_takes_the_step_of_float64(rng, outputs):
    X, Y = rng.normal(size=(5003, 5)), rng.normal(size=(5003, outputs))
    Y[::7, 1:] = np.nan
    single = Network([5, 24, 9, outputs], "tanh", dtype="float32")
    double = Network.from_parameters(Network(single.sizes, "tanh").layout, single.parameters)
    settings = {"l2": "auto", "sample_weight": rng.uniform(0, 2, 5003), "stop": exactly(1)}
    rough, exact = (train(net, X, Y, direction="lm", **settings) for net in (single, double))
    assert_allclose(rough.state.network.parameters, exact.state.network.parameters, atol=1e-4)
    assert rough.l2 == pytest.approx(exact.l2, rel=1e-3)


def test_lm_in_float32_resolves_what_float32_sums_cannot(rng):
    a, b = rng.normal(size=(2, 500))
    X = np.column_stack([a, a + 1e-4 * b])  # JᵀJ's condition number is 4e8
    result = train(Network([2, 1], dtype="float32"), X, 1e-3 * b, direction="lm", stop=exactly(12))
    assert_allclose(result.network.weights[0].ravel(), [-10, 10], rtol=1e-3)


def test_lm_in_float32_goes_on_when_its_sums_overflow(rng):
    x = rng.normal(size=100)
    start = Network.from_arrays([np.zeros((1, 1), "float32")], [np.zeros(1, "float32")])
    result = train(start, 1e20 * x, 1e-3 * x, direction="lm", stop=exactly(5))
    assert result.network.weights[0].item() == pytest.approx(1e-23, rel=1e-3, abs=0)


def test_the_automatic_penalty_is_the_evidence_fixed_point(rng):
    X = rng.normal(size=(200, 70))
    y = X @ rng.normal(size=70) * 0.1 + rng.normal(size=200)
    X, y = X - X.mean(axis=0), y - y.mean()
    result = train(Network([70, 1]), X, y, direction="lm", l2="auto", stop=Stop(gradient=1e-13))
    w, eigenvalues = result.network.weights[0].ravel(), np.linalg.eigvalsh(X.T @ X / 200)
    gamma = (eigenvalues / (eigenvalues + result.l2)).sum()
    assert result.l2 == pytest.approx(
        ((X @ w - y) ** 2).mean() / (199 - gamma) * gamma / (w @ w), rel=1e-3
    )


def test_the_automatic_penalty_generalises_better(sine):
    def median_error(l2):
        errors = []
        for seed in range(10):
            rng = np.random.default_rng(seed)
            x = rng.uniform(-3, 3, 30)
            y = np.sin(x) + rng.normal(0, 0.2, 30)
            result = train(
                Network([1, 30, 1], "tanh", seed=seed),
                x,
                y,
                direction="lm",
                l2=l2,
                stop=Stop(iterations=100),
            )
            errors.append(flat_gradient(result.network, *sine)[0])
        return np.median(errors)

    assert median_error("auto") < min(0.02, median_error(0) / 2)


def test_cg_matches_least_squares(rng):
    X = rng.normal(size=(40, 2))
    result = train(Network([2, 1]), X, X @ [2, -3] + 1, direction="cg")
    assert_allclose(result.network.parameters, [2, -3, 1], atol=1e-8, rtol=0)


def test_a_huge_first_step(sine):
    network = Network([1, 10, 1], "tanh")
    with pytest.warns(DivergenceWarning, match="step is too large"):
        result = train(network, *sine, step=Fixed(1e6))
    assert result.reason == "diverged"
    assert_array_equal(result.network.parameters, network.parameters)
    for step in (Adaptive(1e6), Parabolic(1e6)):
        assert train(network, *sine, step=step).loss < 0.01


@pytest.mark.parametrize(
    ("loss", "wanted"), [("absolute", 1), ("squared", 20.8), ("huber", 1.25), (Quantile(0.9), 100)]
)
def test_each_loss_finds_its_own_centre(loss, wanted):
    result = train(Network([1, 1]), np.ones(5), [1, 1, 1, 1, 100], loss=loss, direction="rprop")
    assert result.network.predict([[1]]).item() == pytest.approx(wanted, abs=0.01)


def test_cross_entropy_is_exact_for_huge_logits():
    network = Network.from_arrays([[[2000.0, -2000.0]]], [[0.0, 0.0]], output="softmax")
    loss, gradient = flat_gradient(network, [[1]], [[0, 1]], loss="cross_entropy")
    assert loss == 4000
    assert_allclose(gradient, [1, -1, 1, -1])
