"""Arrays in every form that callers have them, and mistakes."""

import contextlib
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

from mlpcore import (
    Adam,
    Adaptive,
    Fixed,
    Network,
    Parabolic,
    Stop,
    TooLargeError,
    _core,
    datasets,
    loss_and_gradient,
    train,
)
from mlpcore._engine.method import Passes
from oracles import exactly, flat_gradient

X, Y = datasets.xor()
NETWORK = Network([2, 3, 1], output="sigmoid")


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


FORMS = [
    np.ndarray.tolist,
    np.asfortranarray,
    read_only,
    misaligned,
    scipy.sparse.coo_array,
    lambda a: a.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    *(
        lambda a, dtype=dtype: a.astype(dtype)
        for dtype in ["i1", ">i4", "u8", "f2", ">f2", "f4", ">f8", "g", "O"]
    ),
]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_array_gives_the_same_bits(rng, form):
    network, X, Y = (
        Network([11, 5, 2]),
        rng.integers(0, 9, (37, 11)) * 1.0,
        rng.integers(0, 9, (37, 2)) * 1.0,
    )
    assert_array_equal(network.predict(form(X)), network.predict(X))
    assert_array_equal(flat_gradient(network, form(X), form(Y))[1], flat_gradient(network, X, Y)[1])
    assert (
        train(network, form(X), form(Y), stop=exactly(2)).loss
        == train(network, X, Y, stop=exactly(2)).loss
    )


def test_every_half_precision_number_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)]
    assert_array_equal(Network.from_arrays([[[1.0]]], [[0.0]]).predict(values).ravel(), values)


# On this noise, plain lm magnifies a change in the last bit to 0.1 in three iterations.
@pytest.mark.parametrize(
    "settings", [{}, {"direction": "adam", "batch_size": 64}, {"direction": "lm", "l2": "auto"}]
)
def test_sparse_rows_match_dense_ones(settings, rng):
    X, Y = (
        scipy.sparse.random(500, 200, density=0.01, random_state=0, format="csr"),
        rng.normal(size=(500, 2)),
    )
    sparse, dense = (
        train(Network([200, 3, 2], "tanh"), form, Y, stop=exactly(3), **settings)
        for form in (X, X.toarray())
    )
    assert_allclose(sparse.network.predict(X), dense.network.predict(X.toarray()), atol=1e-9)


def test_flat_targets_are_one_column():
    assert loss_and_gradient(NETWORK, X, Y.ravel())[0] == loss_and_gradient(NETWORK, X, Y)[0]


def test_arrays_are_neither_changed_nor_copied(rng):
    X, Y = rng.normal(size=(100_000, 8)), rng.normal(size=(100_000, 2))
    before = X.copy(), Y.copy()
    tracemalloc.start()
    train(Network([8, 4, 2]), X, Y, stop=exactly(2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100_000
    assert_array_equal(np.hstack([X, Y]), np.hstack(before))


@pytest.mark.parametrize("dtype", ["float16", "float32", ">f8"])
def test_a_memmap_is_read_in_place(tmp_path, rng, dtype):
    X = np.memmap(tmp_path / "X", dtype, "w+", shape=(100_000, 8))
    X[:], y = rng.normal(size=X.shape), rng.normal(size=100_000)
    settings = {"direction": "adam", "batch_size": 500, "stop": exactly(1)}
    tracemalloc.start()
    result = train(Network([8, 4, 1]), X, y, **settings)
    outputs = result.network.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < outputs.nbytes + 100_000
    assert_array_equal(
        outputs, train(Network([8, 4, 1]), np.array(X, float), y, **settings).network.predict(X)
    )


def with_cell(array, value):
    array = array.copy()
    array[2, 0] = value
    return array


MISTAKES = [
    (
        lambda: train(NETWORK, X[:, :1], Y),
        ValueError,
        r"X must have shape \(rows, 2\).*got \(4, 1\)",
    ),
    (lambda: train(NETWORK, X, Y[:3]), ValueError, "X has 4 rows, but Y has 3"),
    (lambda: train(NETWORK, X[:0], Y[:0]), ValueError, "X has no rows"),
    (lambda: train(NETWORK, with_cell(X, np.nan), Y), ValueError, r"X\[2, 0\] is nan"),
    (lambda: train(NETWORK, X, with_cell(Y, np.inf), restarts=3), ValueError, r"Y\[2, 0\] is inf"),
    (
        lambda: train(NETWORK, X, with_cell(Y, 1.5)),
        ValueError,
        r"Y\[2, 0\] is 1.5, outside.*'sigmoid'",
    ),
    (
        lambda: train(NETWORK, X, Y, validation=(with_cell(X, np.nan), Y)),
        ValueError,
        r"validation\[0\]\[2, 0\]",
    ),
    (lambda: train(Network([2, 2], output="softmax"), X, X), ValueError, r"Y\[0\] adds up to 0"),
    (lambda: train(Network([2, 3]), X, [0, 1, 2, 1]), ValueError, "one_hot"),
    (lambda: train(NETWORK, [[0, 1], [1]], Y), ValueError, "X is not a rectangular"),
    (lambda: train(NETWORK, X.astype(str), Y), TypeError, "X must hold real numbers"),
    (lambda: train(NETWORK, X + 0j, Y), TypeError, "complex"),
    (lambda: train(NETWORK, None, Y), TypeError, "got None"),
    (lambda: train(NETWORK, np.ma.masked_equal(X, 1), Y), ValueError, "masked"),
    (lambda: train(X, X, Y), TypeError, "network must be a Network"),
    (
        lambda: train(NETWORK, X, Y, direction="lbgfs"),
        ValueError,
        "got 'lbgfs'; did you mean 'lbfgs'",
    ),
    (lambda: train(NETWORK, X, Y, loss="poisson"), ValueError, "output='exp'"),
    (lambda: train(NETWORK, X, Y, step=0.1), TypeError, "step must be a rule"),
    (lambda: train(NETWORK, X, Y, step=Fixed([1, 2, 3])), ValueError, "each of 2 layers"),
    (
        lambda: train(NETWORK, X, Y, sample_weight=[1, -1, 1, 1]),
        ValueError,
        r"sample_weight\[1\] is -1",
    ),
    (lambda: train(NETWORK, X, Y, sample_weight=[0] * 4), ValueError, "zero for every row"),
    (lambda: train(NETWORK, X, Y, threads=0), ValueError, "threads must be at least 1, got 0"),
    (lambda: train(NETWORK, X, Y, stop=Stop(patience=3)), ValueError, "needs validation"),
    (
        lambda: train(NETWORK, X, Y, direction="cg", resume=train(NETWORK, X, Y).state),
        ValueError,
        "state of steepest",
    ),
    (lambda: NETWORK.predict(with_cell(X, np.inf)), ValueError, r"X\[2, 0\] is inf"),
    (lambda: NETWORK.predict(X[0]), ValueError, r"\[row\]"),
    (
        lambda: Network([2, 1], dtype="float32").predict(X * 1e300),
        ValueError,
        "too large for float32",
    ),
    (lambda: Fixed(-0.1), ValueError, "rate must be above 0, got -0.1"),
    (lambda: Parabolic(float("nan")), ValueError, "rate must be finite"),
    (lambda: Adaptive(decrease=1.5), ValueError, "decrease must be below 1"),
    (lambda: Adam(schedule="warm"), ValueError, "schedule"),
    (lambda: Stop(iterations=1.5), TypeError, "iterations must be an integer, got 1.5"),
    (lambda: Network([2]), ValueError, "sizes"),
    (lambda: Network([2, 0, 1]), ValueError, r"sizes\[1\] must be at least 1"),
    (lambda: Network([2, 1], "softmax"), ValueError, "activation"),
    (lambda: Network([2, 1], dtype="int32"), ValueError, "dtype.*int32"),
    (lambda: Network([2, 10**12, 1]), TooLargeError, "limits are"),
    (lambda: Network([2**63, 2**63]), TooLargeError, "limits are"),
    (lambda: Network([1, 10**4]).predict(np.broadcast_to(1.0, (10**12, 1))), TooLargeError, "GB"),
    (
        lambda: Network.from_arrays([np.ones((2, 3))], [np.ones(2)]),
        ValueError,
        r"biases\[0\] must have shape \(3,\)",
    ),
    (lambda: Network.from_arrays([[[np.nan]]], [[0]]), ValueError, r"weights\[0\]\[0, 0\] is nan"),
]


@pytest.mark.parametrize(("call", "error", "message"), MISTAKES, ids=[case[2] for case in MISTAKES])
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@st.composite
def hostile_arrays(draw):
    dtype = draw(st.sampled_from(["f8", "f8", "f4", ">f4", "f2", "i8", "?", "c8", "U1"]))
    shape = draw(
        st.sampled_from(
            [(4, 2), (4, 2), (9, 2), (4, 1), (4,), (13,), (0, 2), (4, 0), (), (2, 2, 2)]
        )
    )
    array = draw(hnp.arrays(dtype, shape))
    views = [
        array,
        array.T.copy().T,
        np.flip(array),
        misaligned(array),
        np.broadcast_to(array.flat[:1].reshape([min(1, n) for n in shape]), shape),
    ]
    return np.asarray(draw(st.sampled_from(views)))


@pytest.mark.filterwarnings("ignore::mlpcore.DivergenceWarning")
@given(
    hostile_arrays(),
    hostile_arrays(),
    st.sampled_from(["steepest", "lbfgs", "lm", "adam", "rprop"]),
)
def test_hostile_arrays_give_a_result_or_a_named_error(X, Y, direction):
    try:
        assert len(NETWORK.predict(X)) == len(NETWORK.input_jacobian(X)) == len(X)
        result = train(Network([2, 3, 1]), X, Y, direction=direction, stop=exactly(3))
        assert np.isfinite(result.network.parameters).all()
    except (ValueError, TypeError) as error:
        assert str(error).startswith(("X", "Y"))


indices = hnp.arrays(np.int64, st.integers(0, 5), elements=st.integers(-1, 5))


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning", "ignore::RuntimeWarning")
@given(hostile_arrays(), hostile_arrays(), indices, indices, st.integers(-2, 3) | st.just(2**62))
def test_the_bindings_refuse_what_would_crash_them(a, b, i, j, n):
    model, team = NETWORK._native, _core.Team(2, True)
    criterion, good = ("squared", 0, -9, 9, False), [_core.Rows(array, None) for array in (X, Y)]
    objective = model.objective((*good, None, 1), criterion, Passes(), team)
    method = _core.Method("lbfgs", {"memory": 2}, "parabolic", {"rate": 1}, [], 0, 0, False, 0)

    def advance(trainer):
        trainer.start(True)
        trainer.advance(3, 1, 0, 0, n)

    calls = [
        lambda: model.predict_small(
            a, _core.Encoding(n, i, j, b, b, b, 1, [([(n, 1, b)], j, a)], [(n, b, b)]), n
        ),
        lambda: model.layer_outputs(_core.Rows(a, None).take(i), True, False, min(n, 9)),
        lambda: model.input_jacobian(_core.Rows.sparse(i, j, j * 1.0, n), 1),
        lambda: _core.Rows(a, _core.Encoding(2, i, i % 3, i, i, i, 3, [], [])).to_array(True, 2),
        lambda: _core.network64(
            n,
            [("scales", [0], [], ""), ("waves", [0], [n, n], ""), ("dense", [1, 2], [n], "tanh")],
            1,
            0,
            a,
        ),
        lambda: _core.network32(
            n, [("dense", [k], [size], "tanh") for k, size in enumerate(i)], 1, 0, None
        ),
        lambda: model.objective(
            (_core.Rows(a, None), good[1], b, 1), criterion, Passes(), team
        ).evaluate(model, 0, True),
        lambda: advance(
            objective.trainer(None, model, method, {"pairs": n, "iteration": n}, {"best": a})
        ),
        lambda: advance(objective.trainer(None, model, method, {"pairs": n, "since_best": n}, {})),
    ]
    for call in calls:
        with contextlib.suppress(ValueError, TypeError):
            call()
    assert objective.evaluate(model, 0, False)[0] == loss_and_gradient(NETWORK, X, Y)[0]
