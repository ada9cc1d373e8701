"""What `solver="auto"` gives a plain network, and several outputs against scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.metrics import log_loss

from mlpcore import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def smooth(rng, rows):
    X = rng.uniform(-1, 1, (rows, 4))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + np.exp(-(X[:, 3] ** 2))


def test_the_automatic_solver_goes_by_size_and_loss(rng):
    X, y = smooth(rng, 300)
    small = MLPRegressor(10).fit(X, y)
    assert (small.solver_, small.validation_loss_curve_) == ("lm", None)
    assert small.alpha_ > 0
    for model in (
        MLPClassifier(10).fit(X[:40], y[:40] > 1),
        MLPClassifier(10, solver="auto", early_stopping=False).fit(X, y > 1),
    ):
        assert (model.solver_, model.validation_loss_curve_) == ("lbfgs", None)
    rounds = MLPClassifier(10, random_state=0).fit(X, y > 1)
    curves = rounds.loss_curve_, rounds.validation_loss_curve_, rounds.validation_scores_
    assert [len(curve) for curve in curves] == [rounds.n_iter_] * 3


@pytest.mark.parametrize(("rows", "columns"), [(6500, 5), (6500, 12), (1500, 8)])
def test_rare_noisy_positives_beat_a_constant(rows, columns, rng):
    X = rng.normal(size=(rows + 20_000, columns))
    y = rng.random(len(X)) < 1 / (1 + np.exp(4.4 - 0.8 * X[:, 0] - 0.5 * X[:, 1]))
    model = MLPClassifier(64, random_state=0).fit(X[:rows], y[:rows])
    constant = np.full(20_000, y[:rows].mean())
    assert log_loss(y[rows:], model.predict_proba(X[rows:])) < log_loss(y[rows:], constant)
    assert model.stop_reason_ == "patience"


@pytest.mark.parametrize("sizes", [(32, 32), (64, 64)])
def test_no_cliff_where_the_solver_changes(sizes, rng):
    (X, y), (X_new, y_new) = smooth(rng, 1000), smooth(rng, 1000)
    model = MLPRegressor(sizes, random_state=0).fit(X, y)
    assert np.sqrt(np.mean((model.predict(X_new) - y_new) ** 2)) < 0.005


def test_a_large_network_does_not_learn_noise(rng):
    X = rng.normal(size=(2500, 10))
    y = X[:, 0] + rng.normal(size=2500)
    assert MLPRegressor((48, 48), random_state=0).fit(X[:500], y[:500]).score(X, X[:, 0]) > 0.8


def test_rounds_share_max_iter_and_go_on_from_a_checkpoint(rng, tmp_path):
    X, y = smooth(rng, 300)
    whole = MLPClassifier(8, random_state=0).fit(X, y > 1)
    model = MLPClassifier(8, random_state=0, checkpoint=tmp_path / "run")
    for limit in (5, whole.n_iter_ - 5):
        model.set_params(max_iter=limit).fit(X, y > 1)
        assert (model.n_iter_, model.stop_reason_) == (limit, "iterations")
    model.set_params(max_iter=None).fit(X, y > 1)
    assert_array_equal(model.predict_proba(X), whole.predict_proba(X))


@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "adam", "epsilon": 1e-14, "learning_rate_init": 0.01},
        {"solver": "sgd", "learning_rate_init": 0.01, "alpha": 0.5},
        {"solver": "sgd", "learning_rate_init": 0.01, "alpha": 0.5, "batch_size": 50},
    ],
)
def test_ten_outputs_are_as_in_scikit_learn(settings, rng):
    X = rng.normal(size=(200, 4))
    Y = np.tanh(X @ rng.normal(size=(4, 10)))
    settings = {"hidden_layer_sizes": (12,), "shuffle": False, "max_iter": 1000, **settings}
    ours = MLPRegressor(**settings, standardize=False, random_state=0)
    start = ours.set_params(learning_rate_init=1e-300).fit(X, Y)
    initial = iter(zip(start.coefs_, start.intercepts_, strict=True))
    theirs = neural_network.MLPRegressor(**settings)
    theirs._init_coef = lambda *sizes: tuple(array.copy() for array in next(initial))
    theirs.fit(X, Y)
    ours.set_params(**settings).fit(X, Y)
    assert ours.n_iter_ == theirs.n_iter_ < 1000
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-3)
    assert ours.loss_ == pytest.approx(theirs.loss_, rel=1e-3)


@pytest.mark.parametrize("activation", ["logistic", "relu"])
def test_first_weights_have_scikit_learns_range(activation, rng):
    settings = {"hidden_layer_sizes": (200,), "activation": activation, "max_iter": 1}
    settings |= {"learning_rate_init": 1e-300, "random_state": 0}
    X, y = smooth(rng, 10)
    ours = MLPRegressor(**settings, standardize=False).fit(X, y)
    theirs = neural_network.MLPRegressor(**settings).fit(X, y)
    for mine, wanted in zip(
        ours.coefs_ + ours.intercepts_[:1], theirs.coefs_ + theirs.intercepts_[:1], strict=True
    ):
        assert abs(mine).max() == pytest.approx(abs(wanted).max(), rel=0.05)


@pytest.mark.parametrize("activation", ["gelu", "elu"])
def test_smooth_rectifiers(activation, rng):
    X, y = smooth(rng, 300)
    model = MLPRegressor(8, activation, random_state=0).fit(X, y)
    assert model.networks_[0].activations[0] == activation
    assert model.score(*smooth(rng, 300)) > 0.97


def test_precision(rng):
    X, y = smooth(rng, 600)
    settings = {"hidden_layer_sizes": (64, 64), "max_iter": 30, "random_state": 0}
    for solver in (None, "adam"):
        rough, exact = (
            MLPRegressor(**settings, solver=solver, precision=precision).fit(X, y)
            for precision in ("bfloat16", "float32")
        )
        assert rough.networks_[0].dtype == exact.networks_[0].dtype == np.float32
        assert rough.score(X, y) == pytest.approx(exact.score(X, y), abs=0.02)
    assert rough.partial_fit(X, y).partial_fit(X[:9], y[:9]).score(X, y) > 0.8
    wide = MLPRegressor(3, precision="float64").fit(X.astype(np.float32), y)
    assert wide.networks_[0].dtype == np.float64
    for wrong in ({"precision": "half"}, {"precision": "bfloat16", "solver": "lm"}):
        with pytest.raises(ValueError, match="precision"):
            MLPRegressor(3, **wrong).fit(X, y)


def test_the_validation_score_of_labels_is_that_of_predict(rng):
    X = rng.normal(size=(60, 2))
    y = np.eye(3, dtype=int)[rng.integers(3, size=60)]  # one label to a row, but still not classes
    model = MLPClassifier(4, solver="adam", max_iter=3, random_state=0).fit(X, y, X_val=X, y_val=y)
    assert model.best_validation_score_ == model.score(X, y)


@pytest.mark.parametrize("sizes", [None, 4])
def test_a_function_as_the_loss_is_refused_by_name(sizes, rng):
    model = MLPRegressor(sizes, loss=lambda outputs, targets: (outputs, targets))
    with pytest.raises(TypeError, match=r"a function works only with mlpcore\.train"):
        model.fit(*smooth(rng, 30))


def test_no_cliff_on_few_rows(rng):
    X = rng.uniform(-1, 1, (1200, 4))
    y = np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1]) + X[:, 2] * X[:, 3]
    model = MLPRegressor((64, 64), random_state=0).fit(X[:200], y[:200])
    assert model.networks_[0].sizes == (4, 64, 64, 1)
    assert np.sqrt(np.mean((model.predict(X[200:]) - y[200:]) ** 2)) < 0.03


@pytest.mark.parametrize("rows", [1, 3])
def test_dates_are_refused_where_training_had_numbers(rows):
    model = MLPRegressor(2).fit({"day": np.arange(20200101, 20200111)}, np.arange(10))
    with pytest.raises(TypeError, match="'day' must hold numbers: it holds dates"):
        model.predict({"day": np.arange(rows).astype("M8[D]")})
