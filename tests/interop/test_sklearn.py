import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import mlpcore
from mlpcore import from_sklearn

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X = np.random.default_rng(0).normal(1, 2, size=(60, 3))
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def regressor(layers=(5, 4), **settings):
    return neural_network.MLPRegressor(
        hidden_layer_sizes=layers, max_iter=5, random_state=0, **settings
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize(
    ("settings", "y"),
    [
        ({"activation": "logistic", "solver": "lbfgs"}, X[:, 0]),
        ({"activation": "tanh", "solver": "sgd"}, X[:, :2]),
        ({"activation": "identity", "early_stopping": True}, X[:, 0]),
        ({"loss": "poisson"}, abs(X[:, 0])),
        ({"layers": ()}, X[:, 0]),
    ],
)
def test_a_regressor_predicts_the_same(settings, y, dtype, tolerance):
    rows = X.astype(dtype)
    theirs = regressor(**settings).fit(rows, y.astype(dtype))
    ours = from_sklearn(theirs)
    assert (type(ours), ours.networks_[0].dtype) == (mlpcore.MLPRegressor, theirs.coefs_[0].dtype)
    for given in (rows, rows[:1], scipy.sparse.csr_array(rows)):
        assert_allclose(ours.predict(given), theirs.predict(given), tolerance, tolerance)
    assert_array_equal(ours.coefs_[0], theirs.coefs_[0])


@pytest.mark.parametrize(
    "y",
    [
        np.where(X[:, 0] > 1, "yes", "no"),
        X[:, 0] > 1,
        np.array([7, -1, 3])[X.argmax(1)],
        pd.Series(["x", "y", "z"] * 20, dtype=object),
        (X[:, :2] > 1).astype(int),
    ],
    ids=["two", "booleans", "three", "objects", "multilabel"],
)
def test_a_classifier_predicts_the_same_by_name_and_once_saved(y, tmp_path):
    theirs = neural_network.MLPClassifier(5, max_iter=5, random_state=0).fit(FRAME, y)
    ours = from_sklearn(theirs)
    mlpcore.save(ours, tmp_path / "model")
    for model in (ours, mlpcore.load(tmp_path / "model")):
        assert_array_equal(model.classes_, theirs.classes_)
        assert_array_equal(model.predict(FRAME[["c", "a", "b"]]), theirs.predict(FRAME))
        assert_allclose(model.predict_proba(FRAME), theirs.predict_proba(FRAME), atol=1e-12)


@pytest.mark.parametrize("solver", ["adam", "sgd", "lbfgs"])
def test_training_goes_on_from_their_weights(solver):
    y = X[:, 0] - X[:, 1]
    theirs = regressor(solver=solver, alpha=0.01).set_params(max_iter=60).fit(X, y)
    before, curve = theirs.predict(X), list(getattr(theirs, "loss_curve_", []))
    ours = from_sklearn(theirs)
    assert (ours.solver, ours.alpha, ours.n_iter_) == (solver, 0.01, theirs.n_iter_)
    if solver != "lbfgs":
        assert_allclose(ours.partial_fit(X, y).predict(X), before, atol=0.5)
    assert ours.set_params(warm_start=True).fit(X, y).score(X, y) > theirs.score(X, y)
    assert_array_equal(theirs.predict(X), before)
    assert getattr(theirs, "loss_curve_", []) == curve


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_gap_is_refused_as_it_is_there(form):
    with pytest.raises(ValueError, match="X has NaN, but"):
        from_sklearn(regressor().fit(X, X[:, 0])).predict(form(np.array([[1, np.nan, 2]])))


def test_other_models_are_refused():
    class Doubled(neural_network.MLPRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    with pytest.raises(NotFittedError):
        from_sklearn(regressor())
    with pytest.raises(TypeError, match="Pipeline; convert its last step"):
        from_sklearn(make_pipeline(regressor()))
    with pytest.raises(TypeError, match=r"got mlpcore\..*MLPRegressor"):
        from_sklearn(mlpcore.MLPRegressor())
    with pytest.raises(TypeError, match="a predict of its own"):
        from_sklearn(Doubled())
