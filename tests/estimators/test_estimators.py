"""The estimators as replacements for scikit-learn's, and as the engine's front."""

import doctest
import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets as sk_datasets
from sklearn import neural_network
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from mlpcore import (
    Adaptive,
    Fixed,
    Huber,
    MLPClassifier,
    MLPRegressor,
    Momentum,
    Quantile,
    Stop,
    datasets,
)

X = np.random.default_rng(0).normal(size=(300, 3)) * [1, 50, 0.01] + [0, 1000, 5]
Z = (X - X.mean(axis=0)) / X.std(axis=0)
VALUES = 40 + 7 * np.tanh(Z[:, 0] + Z[:, 1]) + Z[:, 2]
LABELS = np.digitize(VALUES, [37, 43])
SOLVERS = ["adam", "sgd", "lbfgs", "lm", "cg", "rprop", "steepest", "momentum"]
unconverged = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def expected_failures(estimator):
    reason = "repeating a row changes the quantiles, folds and batches, as weighting it does not"
    names = (
        "check_sample_weight_equivalence_on_dense_data",
        "check_sample_weight_equivalence_on_sparse_data",
    )
    return {} if estimator.step else dict.fromkeys(names, reason)


@unconverged
@parametrize_with_checks(
    [
        MLPClassifier(),
        MLPRegressor(),
        MLPClassifier(8, step=Fixed(0.05)),
        MLPRegressor(8, step=Fixed(0.05)),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@unconverged
@pytest.mark.parametrize(("name", "y"), [("MLPClassifier", LABELS), ("MLPRegressor", VALUES)])
def test_every_parameter_and_attribute_of_scikit_learns_is_here(name, y):
    theirs = getattr(neural_network, name)(max_iter=3, early_stopping=True).fit(X, y)
    ours = {"MLPClassifier": MLPClassifier, "MLPRegressor": MLPRegressor}[name](
        **theirs.get_params()
    ).fit(X, y)
    public = [member for member in dir(theirs) if not member.startswith("_")]
    assert [member for member in public if not hasattr(ours, member)] == []
    assert [c.shape for c in ours.coefs_] == [c.shape for c in theirs.coefs_]
    for same in ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_", "best_loss_"):
        assert getattr(ours, same) == getattr(theirs, same)
    assert set(inspect.signature(theirs.partial_fit).parameters) <= set(
        inspect.signature(ours.partial_fit).parameters
    )


@unconverged
@pytest.mark.parametrize(
    "settings",
    [
        {"solver": "sgd", "learning_rate_init": 0.05},
        {"solver": "sgd", "nesterovs_momentum": False, "momentum": 0.5, "learning_rate_init": 0.05},
        {
            "solver": "sgd",
            "momentum": 0,
            "learning_rate": "invscaling",
            "power_t": 0.2,
            "learning_rate_init": 0.5,
        },
        {
            "solver": "adam",
            "beta_1": 0.7,
            "beta_2": 0.9,
            "epsilon": 1e-12,
            "learning_rate_init": 0.01,
        },
    ],
)
@pytest.mark.parametrize("y", [LABELS, LABELS > 0])
def test_parameters_mean_what_they_do_in_scikit_learn(settings, y):
    settings = {
        "hidden_layer_sizes": (5,),
        "activation": "logistic",
        "alpha": 0.7,
        "batch_size": 60,
        "shuffle": False,
        **settings,
    }
    start = MLPClassifier(
        **{**settings, "learning_rate_init": 1e-300}, standardize=False, max_iter=1, random_state=0
    ).fit(Z, y)
    ours = MLPClassifier(**settings, standardize=False, max_iter=6, random_state=0).fit(Z, y)
    theirs = neural_network.MLPClassifier(**settings, max_iter=6)
    initial = iter(zip(start.coefs_, start.intercepts_, strict=True))
    theirs._init_coef = lambda *sizes: tuple(array.copy() for array in next(initial))
    theirs.fit(Z, y)
    assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-7)
    assert_allclose(ours.predict_proba(Z), theirs.predict_proba(Z), atol=1e-7)


def test_alpha_is_ridges_for_a_linear_model():
    from sklearn.linear_model import Ridge

    ours = MLPRegressor((), solver="lbfgs", alpha=30, tol=1e-10, standardize=False).fit(Z, VALUES)
    assert_allclose(ours.coefs_[0].ravel(), Ridge(30).fit(Z, VALUES).coef_, atol=1e-6)


def test_no_parameter_is_silently_ignored():
    with pytest.warns(UserWarning, match="beta_1=0.5, momentum=0.1: no effect with solver='lbfgs'"):
        MLPClassifier(3, solver="lbfgs", momentum=0.1, beta_1=0.5).fit(X, LABELS)
    with pytest.warns(ConvergenceWarning, match="max_fun=5"):
        assert MLPClassifier(3, solver="lbfgs", max_fun=5).fit(X, LABELS).n_iter_ < 5
    for wrong in (
        {"alpha": -1},
        {"solver": "newton"},
        {"activation": "logit"},
        {"max_iter": 0},
        {"n_jobs": 0},
    ):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            MLPClassifier(**wrong).fit(X, LABELS)


def test_the_adaptive_schedule_lowers_the_rate_before_stopping():
    settings = {"solver": "sgd", "learning_rate_init": 0.01, "tol": 1, "n_iter_no_change": 2}
    assert MLPRegressor(3, **settings).fit(X, VALUES).n_iter_ == 4
    assert MLPRegressor(3, learning_rate="adaptive", **settings).fit(X, VALUES).n_iter_ == 1 + 3 * 7


def test_pipelines_searches_clones_and_pickles():
    grid = {
        "mlpclassifier__hidden_layer_sizes": [(), (6,)],
        "mlpclassifier__step": [None, Adaptive()],
    }
    search = GridSearchCV(
        make_pipeline(StandardScaler(), MLPClassifier(random_state=0)), grid, cv=2
    ).fit(X, LABELS)
    assert search.best_score_ > 0.85
    best = search.best_estimator_
    for copy in (pickle.loads(pickle.dumps(best)), clone(best).fit(X, LABELS)):
        assert_array_equal(copy.predict_proba(X), best.predict_proba(X))


@pytest.mark.parametrize("settings", [{}, {"hidden_layer_sizes": 16}])
def test_running_out_of_max_iter_warns_once(settings):
    inputs, y = datasets.xor()
    with pytest.warns(ConvergenceWarning) as caught:
        model = MLPClassifier(max_iter=3, **settings).fit(inputs, y.ravel())
    assert len(caught) == 1
    assert (model.n_iter_, model.stop_reason_, model.predict(inputs).shape) == (
        3,
        "iterations",
        (4,),
    )
    assert MLPClassifier(random_state=0, **settings).fit(inputs, y.ravel()).score(inputs, y) == 1


def test_divergence_is_an_error_that_names_its_cause():
    with pytest.raises(ValueError, match=r"diverged.*step is too large"):
        MLPRegressor(solver="sgd", learning_rate_init=1e4).fit(X, VALUES)


@pytest.mark.parametrize("solver", SOLVERS)
def test_early_stopping_on_the_users_rows(solver, rng):
    y = VALUES + rng.normal(0, 3, 300)
    model = MLPRegressor(20, solver=solver, random_state=0).fit(
        X[:200], y[:200], X_val=X[200:], y_val=y[200:]
    )
    assert (
        len(model.loss_curve_)
        == len(model.validation_loss_curve_)
        == len(model.validation_scores_)
        == model.n_iter_
    )
    loss = np.mean((model.predict(X[200:]) - y[200:]) ** 2) / (2 * y[:200].var())
    assert loss == pytest.approx(min(model.validation_loss_curve_), rel=1e-9)
    assert model.best_validation_score_ == pytest.approx(model.score(X[200:], y[200:]))
    assert_allclose(model.to_predictor().encoding.center, X[:200].mean(axis=0))


def test_the_default_model_uses_the_users_validation_rows():
    model = MLPRegressor(random_state=0).fit(X, VALUES, X_val=X, y_val=80 - VALUES)
    assert model.score(X, VALUES) < 0.9  # the earliest weights suited those rows best


@unconverged
@pytest.mark.parametrize(
    "settings",
    [
        {"step": Fixed(0.05)},
        {"solver": "adam", "batch_size": 32},
        {"solver": Momentum(), "step": Adaptive()},
    ],
)
def test_warm_starts_continue_exactly(settings):
    whole = MLPRegressor(5, max_iter=10, random_state=0, **settings).fit(X, VALUES)
    halves = MLPRegressor(5, max_iter=5, random_state=0, warm_start=True, **settings).fit(X, VALUES)
    halves = pickle.loads(pickle.dumps(halves)).fit(X, VALUES)
    assert_array_equal(halves.coefs_[0], whole.coefs_[0])
    assert halves.loss_curve_ == whole.loss_curve_
    with pytest.raises(ValueError, match="cannot change"):
        halves.set_params(hidden_layer_sizes=6).fit(X, VALUES)


def test_partial_fit_keeps_its_classes_and_its_model():
    model = MLPClassifier().partial_fit(X[:1], ["b"], classes=["c", "b", "a"])
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match=r"\['z'\]"):
        model.partial_fit(X[:1], ["z"])
    assert_array_equal(model.predict_proba(X), before)
    assert model.classes_.tolist() == ["a", "b", "c"]


def test_partial_fit_does_not_discard_a_fitted_default_model():
    model = MLPRegressor(random_state=0).fit(X, VALUES).partial_fit(X[:20], VALUES[:20])
    assert model.score(X, VALUES) > 0.99


@pytest.mark.parametrize("settings", [{}, {"hidden_layer_sizes": 5}])
@pytest.mark.parametrize(
    ("class_weight", "wanted"), [(None, 0.1), ("balanced", 0.5), ({0: 1, 1: 3}, 0.25)]
)
def test_class_priors(settings, class_weight, wanted):
    model = MLPClassifier(class_weight=class_weight, random_state=0, **settings).fit(
        np.ones((100, 2)), np.arange(100) < 10
    )
    assert model.predict_proba([[1, 1]])[0, 1] == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize(
    "settings",
    [{}, {"hidden_layer_sizes": 100}, {"solver": "lm", "hidden_layer_sizes": 10, "alpha": "auto"}],
)
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e12, 1), (0, 1e-200), (0, 1e200)])
def test_any_scale(settings, offset, unit):
    x = np.linspace(0, 360, 200)[:, None]
    model = MLPRegressor(random_state=0, **settings).fit(
        (x + offset) * unit, (1000 + 10 * x[:, 0] + offset) * unit
    )
    errors = model.predict((x + offset) * unit) / unit - offset - (1000 + 10 * x[:, 0])
    assert np.mean(errors**2) < 0.001 * np.var(10 * x)


@pytest.mark.parametrize("form", [np.ndarray.tolist, np.float32, np.asfortranarray])
@pytest.mark.parametrize(
    "classes",
    [
        np.array([3, 5], "int32"),
        np.array([False, True]),
        np.array([-1, 7]),
        np.array(["no", "yes"]),
    ],
)
def test_the_callers_labels_come_back(form, classes):
    y = classes[(Z[:, 0] > 0) * 1]
    predicted = MLPClassifier(4, random_state=0).fit(form(X), y).predict(form(X))
    assert predicted.dtype == y.dtype
    assert np.mean(predicted == y) > 0.97


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_coefficients_and_derivatives_are_in_the_users_units(loss):
    model = MLPRegressor(6, "tanh", loss=loss, random_state=0).fit(
        X, np.column_stack([VALUES, VALUES**2])
    )
    (W1, W2), (b1, b2) = model.coefs_, model.intercepts_
    outputs = np.tanh(X @ W1 + b1) @ W2 + b2
    assert_allclose(np.exp(outputs) if loss == "poisson" else outputs, model.predict(X), rtol=1e-9)
    columns = [
        (model.predict(X + h) - model.predict(X - h)) / (2 * h.sum())
        for h in 1e-5 * np.diag(X.std(axis=0))
    ]
    assert_allclose(model.input_jacobian(X), np.stack(columns, axis=2), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("settings", [{}, {"hidden_layer_sizes": 2, "solver": "rprop"}])
@pytest.mark.parametrize(
    ("loss", "wanted"), [("absolute", 50), (Quantile(0.8), 80), (Huber(1.0), 50), ("poisson", 99)]
)
def test_losses_are_in_the_users_units(settings, loss, wanted):
    y = np.append(np.arange(100.0), 5049)
    model = MLPRegressor(loss=loss, random_state=0, **settings).fit(np.ones((101, 1)), y)
    assert model.predict([[1]]).item() == pytest.approx(wanted, rel=0.08)


def test_stop_and_restarts_reach_the_engine():
    model = MLPRegressor(3, solver="cg", stop=Stop(loss=0.01), restarts=3, random_state=0).fit(
        X, VALUES
    )
    assert (model.stop_reason_, model.loss_curve_[-2] > 0.01 >= model.loss_) == ("loss", True)


def test_the_default_model(capfd):
    inputs, y = sk_datasets.make_classification(
        3000, 8, n_informative=5, n_classes=3, flip_y=0.2, random_state=0
    )
    model, alone = (
        MLPClassifier(random_state=1, n_jobs=n, verbose=n == 1).fit(inputs[:800], y[:800])
        for n in (3, 1)
    )
    assert "loss" in capfd.readouterr().err
    probabilities = model.predict_proba(inputs[800:])
    assert_array_equal(probabilities, alone.predict_proba(inputs[800:]))
    assert probabilities.max(axis=1).mean() == pytest.approx(
        model.score(inputs[800:], y[800:]), abs=0.05
    )
    assert log_loss(y[800:], probabilities) < 0.75
    assert len(model.networks_) > 1
    with pytest.raises(AttributeError, match="Set hidden_layer_sizes"):
        model.coefs_  # noqa: B018


def test_the_default_model_takes_second_order_networks_where_they_win():
    model = MLPRegressor(random_state=0).fit(X[:250], VALUES[:250])
    assert 1 - model.score(X[250:], VALUES[250:]) < 3e-4
    assert "tanh" in {network.activations[0] for network in model.networks_}


@pytest.mark.parametrize("settings", [{}, {"hidden_layer_sizes": 20}])
def test_several_labels_and_outputs(settings):
    assert MLPClassifier(random_state=0, **settings).fit(X, Z > 0).score(X, Z > 0) > 0.9
    assert MLPRegressor(random_state=0, **settings).fit(X, X).score(X, X) > 0.99


@pytest.mark.parametrize(
    "settings", [{}, {"solver": "adam", "tol": 0, "n_iter_no_change": 10**9, "max_iter": 10**9}]
)
def test_max_time_ends_a_fit_with_a_usable_model(settings):
    model = MLPRegressor(max_time=1e-3, **settings).fit(X, VALUES)
    assert np.isfinite(model.predict(X)).all()
    assert model.stop_reason_ == "seconds"


def test_a_classifier_can_use_levenberg_marquardt():
    assert MLPClassifier(5, solver="lm", random_state=0).fit(X, LABELS).score(X, LABELS) > 0.97


def test_a_network_too_large_to_train_is_refused_before_it_is_made(monkeypatch):
    monkeypatch.setattr("mlpcore._base.machine.available_memory", lambda: 1e9)
    with pytest.raises(MemoryError, match="training 400,120,001 parameters"):
        MLPRegressor((20_000, 20_000)).fit(X, VALUES)


@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_help_covers_every_parameter_and_attribute(kind):
    model = kind(2, random_state=0).fit(pd.DataFrame({"x": range(8)}), [0, 1] * 4)
    headings = re.findall(r"^ *([\w, ]+) : ", kind.__doc__, re.MULTILINE)
    documented = {name for heading in headings for name in heading.split(", ")}
    assert {name for name in vars(model) if not name.startswith("_")} <= documented
    example = doctest.DocTestParser().get_doctest(kind.__doc__, {}, kind.__name__, None, 0)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 3)


@pytest.mark.parametrize("multilabel", [False, True])
def test_balanced_classes_count_the_sample_weights(rng, multilabel):
    X, y = rng.normal(size=(40, 2)), rng.random((40, 2)) < 0.5
    weights = np.where(y[:, 0], 5, 1)
    y = y if multilabel else y[:, 0]
    model = MLPClassifier(2, "tanh", solver="lbfgs", alpha=5, tol=1e-9, class_weight="balanced")
    model.set_params(random_state=0, standardize=False)
    weighted = model.fit(X, y, sample_weight=weights).predict_proba(X)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights, axis=0)).predict_proba(X)
    assert weighted == pytest.approx(repeated, abs=1e-4)


@pytest.mark.parametrize("keys", [("0", "1"), (0, 1)])
@pytest.mark.parametrize("labels", [("0", "1"), (0, 1)])
def test_class_weights_on_labels_that_look_like_numbers(keys, labels):
    model = MLPClassifier(2, class_weight=dict(zip(keys, (1, 4), strict=True)), random_state=0)
    model.fit(np.zeros((20, 1)), list(labels) * 10)
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(0.8, abs=0.01)
    with pytest.raises(ValueError, match=r"class_weight has the keys \['one'\]"):
        model.set_params(class_weight={"one": 2}).fit([[0], [1]], labels)


def test_named_targets_are_matched_by_name(rng):
    X, y = rng.normal(size=(30, 1)), pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"])
    first, second = (
        MLPRegressor(2, random_state=0).partial_fit(X, y).partial_fit(X, y[order]).predict(X)
        for order in (["a", "b"], ["b", "a"])
    )
    assert (first == second).all()
