"""`partial_fit`: scaling and inputs follow the stream, and what was learned stays."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import r2_score

import mlpcore
from mlpcore import Huber, MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
KINDS = [{}, {"hidden_layer_sizes": 16, "solver": "adam"}]


def next_batch_score(model, X, y, size=32):
    predicted = []
    for first in range(size, len(y), size):
        model.partial_fit(X[first - size : first], y[first - size : first])
        predicted.append(model.predict(X[first : first + size]))
    return r2_score(y[size:], np.concatenate(predicted))


@pytest.mark.parametrize(("unit", "offset", "noise"), [(1, 0, 0), (1e-3, 20, 0), (100, 500, 0.01)])
def test_slowly_changing_sensors(unit, offset, noise, rng):
    t = np.arange(9600)
    X = np.column_stack([np.sin(t / 800), np.cos(t / 1300), rng.normal(size=len(t))])
    y = X[:, 0] * X[:, 1] + X[:, 2] / 2
    read = (X + noise * rng.normal(size=X.shape)) * unit + offset
    assert next_batch_score(MLPRegressor(random_state=0), read, y * unit + offset) > 0.92


def test_one_row_at_a_time_in_any_units(rng):
    X = rng.normal(size=(1500, 3))
    y, X = 1e4 + 50 * (X[:, 0] - X[:, 1]), X * [1, 0.01, 50] + 1000
    model = MLPRegressor(random_state=0)
    for row in range(1000):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    assert model.score(X[1000:], y[1000:]) > 0.95
    assert (len(model.loss_curve_), model.t_, model.n_iter_) == (1000, 1000, 1)


def table(rng, rows, colours, gaps=0.0, spread=1.0):
    x, colour = rng.normal(size=rows), rng.choice(list(colours), rows)
    gap = rng.random(rows) < gaps
    y = 5 + np.where(gap, 3, np.tanh(x)) + 4 * (colour == "c")
    return pd.DataFrame({"x": np.where(gap, np.nan, x * spread), "colour": colour}), y


@pytest.mark.parametrize("settings", [*KINDS, {"standardize": False}])
def test_new_categories_and_gaps_are_learned(settings, rng, tmp_path):
    model = MLPRegressor(random_state=0, **settings).fit(*table(rng, 100, "ab"))
    model.set_params(learning_rate_init=0.01)
    for _ in range(150):
        model.partial_fit(*table(rng, 32, "abc", gaps=0.2))
    X, y = table(rng, 300, "abc", gaps=0.2)
    assert model.score(X, y) > 0.95
    mlpcore.save(model, tmp_path / "model")
    assert_array_equal(mlpcore.load(tmp_path / "model").predict(X), model.predict(X))


@pytest.mark.parametrize(
    "settings", [*KINDS, {"solver": "sgd", "loss": "poisson"}, {"solver": "adam", "loss": Huber(1)}]
)
def test_following_alone_changes_no_prediction(settings, rng):
    model = MLPRegressor(random_state=0, **settings).fit(*table(rng, 100, "ab"))
    X, y = table(rng, 200, "abc", gaps=0.2, spread=30)
    with pytest.warns(mlpcore.UnknownCategoryWarning):
        before = model.predict(X[X["colour"] == "c"]), model.predict(X)
    old = model.to_predictor()
    model.set_params(learning_rate_init=1e-30).partial_fit(X, 20 * y)
    new = model.to_predictor()
    assert len(new.encoding.source) == len(old.encoding.source) + 2
    assert new.target.scale > 5 * old.target.scale
    assert_allclose(model.predict(X), before[1], rtol=1e-4)


@pytest.mark.parametrize("place", [0, 2])
def test_one_wild_cell_does_not_set_the_scale(place, rng):
    X = rng.normal(size=(3200, 2))
    rows = np.column_stack([X, X[:, 0] - X[:, 1]])
    rows[2500, place] = 99999
    model = MLPRegressor(random_state=0)
    for batch in rows.reshape(-1, 32, 3):
        model.partial_fit(batch[:, :2], batch[:, 2])
    assert model.score(X, X[:, 0] - X[:, 1]) > 0.8


@pytest.mark.parametrize("settings", [*KINDS, {"hidden_layer_sizes": 10}])
@pytest.mark.parametrize("constant", [0, 7])
def test_a_constant_target_and_column_may_begin_to_vary(settings, constant, rng):
    X = rng.normal(size=(100, 2))
    model = MLPRegressor(random_state=0, **settings).fit(X * [1, 0], np.full(100, constant))
    for _ in range(400):
        X = rng.normal(size=(32, 2))
        model.partial_fit(X, 10 * X.sum(axis=1))
    assert model.score(X, 10 * X.sum(axis=1)) > 0.9


@pytest.mark.parametrize("values", [[1.0, 200.0], ["yes", "no"]])
def test_a_column_that_was_empty_is_learned(values, rng):
    model = MLPClassifier(16, random_state=0)
    model.partial_fit([{"a": None, "b": 1.0}], [0], classes=[0, 1])
    for _ in range(150):
        y = rng.integers(2, size=16)
        rows = [{"a": values[label], "b": rng.normal()} for label in y]
        model.partial_fit(rows, y)
    assert model.score(rows, y) == 1


def test_ids_do_not_grow_the_network(rng):
    model = MLPRegressor(4)
    for first in range(0, 6000, 500):
        ids = [f"id{n}" for n in range(first, first + 500)]
        model.partial_fit({"id": ids, "x": rng.normal(size=500)}, rng.normal(size=500))
    assert len(model.coefs_[0]) == 1
    assert len(model.to_predictor().schema.columns[0].categories) < 5000


def test_a_sparse_stream_stays_sparse_and_follows_larger_values(rng):
    X = sparse.csr_array((rng.random((3200, 40)) < 0.1) * np.geomspace(1, 1e3, 3200)[:, None])
    model = MLPRegressor(random_state=0)
    assert next_batch_score(model, X, X @ rng.normal(size=40)) > 0.8
    assert model.to_predictor().encoding.keeps_zeros


def test_a_pickled_stream_goes_on_exactly_and_bad_rows_leave_no_trace(rng):
    X = np.cumsum(rng.normal(size=(200, 2)), axis=0)
    model = MLPRegressor(8, random_state=0)
    for row in range(200):
        if row == 77:
            twin = pickle.loads(pickle.dumps(model))
            for rows, y in (([[np.inf, 0]], [1]), ([[1e6, 0]], [np.nan]), ([[1e6, 0]], [[1, 2]])):
                with pytest.raises(ValueError, match=r"infinity|2 columns"):
                    model.partial_fit(np.array(rows), np.array(y))
        for each in [model] if row < 77 else [model, twin]:
            each.partial_fit(X[row : row + 1], X[row, :1] * 2)
    assert_array_equal(twin.predict(X), model.predict(X))
    assert twin.loss_curve_ == model.loss_curve_


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("task", ["values", "outputs", "classes", "weighted", "labels"])
def test_the_short_way_gives_what_the_long_way_does(task, solver, rng):
    X, y = table(rng, 3000, "abc", gaps=0.1)
    kind, y = {
        "values": (MLPRegressor, y),
        "outputs": (MLPRegressor, np.column_stack([y, np.where(y > 8, np.nan, -y)])),
        "classes": (MLPClassifier, np.array(["u", "v", "w"])[y.astype(int) % 3]),
        "weighted": (partial(MLPClassifier, class_weight={True: 3}), y > 8),
        "labels": (MLPClassifier, np.column_stack([y > 5, y > 8]).astype(int)),
    }[task]
    short = kind(8, solver=solver, batch_size=50, random_state=0).fit(X, y)
    long, calls = copy.deepcopy(short).set_params(max_time=1e6), []
    for first, rows in enumerate([1, 1, 1, 7, 7, 70, 1, 1]):
        for model in (short, long):
            stream = model._stream
            weights = np.arange(rows) + first + 1 if task == "weighted" else None
            model.partial_fit(X[first : first + rows], y[first : first + rows], weights)
            calls.append(stream is not None and model._stream is stream)
    assert (sum(calls[::2]), sum(calls[1::2])) == (7, 0)
    assert_array_equal(short.networks_[0].parameters, long.networks_[0].parameters)
    assert_allclose(short.loss_curve_, long.loss_curve_, rtol=1e-2)
    assert (short.t_, short.loss_) == (long.t_, short.loss_curve_[-1])


@pytest.fixture
def streaming(rng):
    X = rng.normal(size=(2000, 3))
    model = MLPRegressor(8, solver="sgd", random_state=0).partial_fit(X, X[:, 0])
    return model.partial_fit(X[:1], X[:1, 0]), X[:5], X[:5, 0]


def test_copies_and_predictors_do_not_change_with_the_stream(streaming):
    model, X, y = streaming
    before, others = (
        model.predict(X),
        [model.to_predictor(), copy.copy(model), copy.deepcopy(model)],
    )
    assert (model.partial_fit(X, y).predict(X) != before).all()
    for other in others:
        assert_array_equal(other.predict(X), before)
    assert_array_equal(others[1].partial_fit(X, y).predict(X), model.predict(X))
    assert not hasattr(clone(model), "networks_")
    assert_array_equal(model.fit(X, y).predict(X), clone(model).fit(X, y).predict(X))


def test_a_stream_obeys_new_parameters_and_reports_divergence(streaming):
    model, X, y = streaming
    before = model.predict(X)
    model.learning_rate_init = 1e-300
    assert_array_equal(model.partial_fit(X, y).partial_fit(X, y).predict(X), before)
    model.set_params(learning_rate_init=30)
    with pytest.raises(ValueError, match="diverged"):
        [model.partial_fit(X, y) for _ in range(100)]


def test_other_threads_may_predict_during_a_stream(rng):
    X = rng.normal(size=(4000, 30))
    model = MLPRegressor(200, random_state=0).partial_fit(X, X[:, 0])
    with ThreadPoolExecutor(1) as pool:
        learning = pool.submit(lambda: [model.partial_fit(X[:200], X[:200, 0]) for _ in range(50)])
        while not learning.done():
            assert np.isfinite(model.predict(X[:1]))
        assert learning.result()[-1].t_ == 14_000


@pytest.mark.parametrize("codes", [["1", "2", "3"], ["101", "205", "900"]])
def test_codes_that_begin_as_digits(codes, rng):
    def batch(names):
        chosen = rng.choice(names, 32)
        y = 3.0 * (chosen == codes[2]) - 2 * (chosen == "A")
        return pd.DataFrame({"code": chosen, "x": rng.normal(size=32)}), y

    model = MLPRegressor(8, random_state=0)
    for _ in range(30):
        model.partial_fit(*batch(codes))
    X, _ = batch(codes)
    still = copy.deepcopy(model).set_params(learning_rate_init=1e-12)
    assert_allclose(
        still.partial_fit(*batch([*codes, "A"])).predict(X), model.predict(X), atol=1e-6
    )
    for _ in range(300):
        model.partial_fit(*batch([*codes, "A"]))
    assert model.score(*batch([*codes, "A"])) > 0.95


def test_a_stray_word_among_quantities_in_text_is_refused():
    model = MLPRegressor(2).partial_fit([{"age": str(age)} for age in range(20, 80)], range(60))
    with pytest.raises(ValueError, match="numbers from 20 to 79, but now has 'old'"):
        model.partial_fit([{"age": "old"}], [1])
