import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from mlpcore import Adam, Fixed, Learner, Momentum, Network, Parabolic, train
from oracles import exactly

NETWORK = Network([4, 70, 9, 2], "relu", dtype="float32")


def rows(rng, count):
    return np.float32(rng.normal(size=(count, 4))), np.float32(rng.normal(size=(count, 2)))


@pytest.mark.parametrize(
    "method",
    [
        {"direction": Adam(weight_decay=0.1), "l2": 0.01},
        {"direction": Momentum(nesterov=True), "step": Fixed(0.01), "loss": "huber"},
        {"direction": "steepest", "step": Fixed([1e-4, 2e-4, 3e-4]), "reduction": "sum"},
    ],
)
def test_steps_on_changing_rows_match_train_bit_for_bit(rng, method):
    learner, state = Learner(NETWORK, **method), None
    forms = [np.asarray, np.float64, np.asfortranarray, np.ndarray.tolist, scipy.sparse.csr_array]
    for i, count in enumerate([32, 32, 1, 1, 700, 5, 700, 32, 1, 32]):
        (X, Y), weights = rows(rng, count), 1 + rng.random(count) if i % 3 == 2 else None
        X = forms[i % len(forms)](X)
        result = train(
            NETWORK, X, Y, sample_weight=weights, stop=exactly(1), resume=state, **method
        )
        state = result.state
        assert learner.step(X, Y, sample_weight=weights) == pytest.approx(result.history.loss[0])
        assert_array_equal(learner.network.parameters, state.network.parameters)
        assert_array_equal(learner.predict(X), state.network.predict(X))


def test_an_array_that_is_refilled_is_read_again(rng):
    (X, Y), (other_X, other_Y) = rows(rng, 8), rows(rng, 8)
    reused, fresh = Learner(NETWORK), Learner(NETWORK)
    assert reused.step(X, Y) == fresh.step(X, Y)
    X[:], Y[:] = other_X, other_Y
    assert reused.step(X, Y) == fresh.step(other_X, other_Y)


@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("output", ["identity", "softmax"])
def test_the_callers_derivative_or_function_takes_the_same_step(rng, output, count):
    def squared(outputs, targets):
        return ((outputs - targets) ** 2).sum(axis=1) / 2, outputs - targets

    network = Network([4, 9, 2], "tanh", output)
    X, Y = rng.normal(size=(count, 4)), rng.dirichlet([1, 1], count)
    own, given, function = (
        Learner(network, "momentum", loss=loss) for loss in ("squared", "squared", squared)
    )
    for _ in range(3):
        assert function.step(X, Y) == pytest.approx(own.step(X, Y))
        assert np.isnan(given.step(X, output_gradient=given.predict(X) - Y))
    assert_allclose(given.network.parameters, own.network.parameters, atol=1e-14)
    assert_allclose(function.network.parameters, own.network.parameters, atol=1e-14)


def test_a_python_loss_and_given_derivatives_can_take_turns(rng):
    def squared(outputs, targets):
        return ((outputs - targets) ** 2).sum(axis=1) / 2, outputs - targets

    network = Network([4, 9, 2], "tanh")
    own, mixed = (Learner(network, "momentum", loss=loss) for loss in ("squared", squared))
    for given, count in [(False, 5), (True, 2), (False, 100), (True, 100)]:
        X, Y = rows(rng, count)
        own.step(X, Y)
        mixed.step(X, output_gradient=mixed.predict(X) - Y) if given else mixed.step(X, Y)
        assert_allclose(mixed.network.parameters, own.network.parameters, atol=1e-14)


def test_it_goes_on_alike_from_a_pickle_a_copy_or_its_state(rng):
    X, Y = rows(rng, 20)
    learner = Learner(NETWORK, dropout=0.2, seed=5)
    learner.step(X, Y)
    learner.scale_rate(3)
    before = learner.network
    others = [
        pickle.loads(pickle.dumps(learner)),
        copy.copy(learner),
        Learner(NETWORK, dropout=0.2, resume=learner.state),
    ]
    for each in [learner, *others]:
        each.step(X, Y)
        assert_array_equal(each.network.parameters, learner.network.parameters)
    assert abs(learner.network.parameters - before.parameters).max() == pytest.approx(3e-3, 0.01)


def test_train_and_a_learner_hand_over_to_each_other(rng):
    X, Y = rows(rng, 20)
    learner = Learner(NETWORK, resume=train(NETWORK, X, Y, direction="adam", stop=exactly(2)).state)
    learner.step(X, Y)
    end = train(NETWORK, X, Y, direction="adam", stop=exactly(2), resume=learner.state)
    whole = train(NETWORK, X, Y, direction="adam", stop=exactly(5))
    assert_array_equal(end.state.network.parameters, whole.state.network.parameters)


def test_bad_input_is_named_and_changes_nothing(rng):
    X, Y = rows(rng, 300)
    learner, bad = Learner(NETWORK), X.copy()
    bad[299, 1] = np.nan
    for arguments, keywords, error, message in [
        ((bad, Y), {}, ValueError, r"X\[299, 1\] is nan"),
        ((X, Y[:5]), {}, ValueError, "X has 300 rows, but Y has 5"),
        ((X[:0], Y[:0]), {}, ValueError, "X has no rows"),
        ((X, Y[:, 0]), {}, ValueError, r"Y must have shape \(rows, 2\)"),
        ((X,), {}, TypeError, "either Y or output_gradient"),
        ((X,), {"output_gradient": bad[:, :2]}, ValueError, r"output_gradient\[299, 1\] is nan"),
        ((X * 1e30, Y), {}, FloatingPointError, "no step was taken"),
        ((X * 1e30,), {"output_gradient": Y * 1e30}, FloatingPointError, "no step was taken"),
    ]:
        with pytest.raises(error, match=message):
            learner.step(*arguments, **keywords)
    fresh = Learner(NETWORK)
    assert learner.step(X, Y) == fresh.step(X, Y)
    assert_array_equal(learner.network.parameters, fresh.network.parameters)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"direction": "lbfgs"}, "rows change from step to step"),
        ({"direction": "steepest", "step": Parabolic()}, "rows change from step to step"),
        ({"step": Fixed(0.1, "cosine")}, "use scale_rate"),
    ],
)
def test_methods_that_need_fixed_rows_or_an_end_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Learner(NETWORK, **settings)


def test_a_step_inside_a_step_is_refused(rng):
    learner = Learner(NETWORK, loss=lambda outputs, targets: learner.step(*rows(rng, 2)))
    with pytest.raises(RuntimeError, match="in the middle of a step"):
        learner.step(*rows(rng, 2))
