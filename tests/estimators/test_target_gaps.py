"""NaN among several outputs is a gap."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from mlpcore import MLPRegressor


def with_gaps(rng, rows=400):
    """The gaps depend on the inputs, so filling them in would bend the model."""
    X = rng.uniform(-1, 1, (rows, 3))
    Y = np.column_stack([50 + 10 * X[:, 0], 2 + np.sin(2 * X[:, 1])])
    Y += [0.3, 0.03] * rng.normal(size=Y.shape)
    return X, Y, np.where(rng.random(Y.shape) < 0.4 + 0.3 * X[:, :2], np.nan, Y)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "absolute"},
        {"hidden_layer_sizes": 8},
        {"hidden_layer_sizes": 8, "loss": "poisson"},
        {"solver": "adam", "early_stopping": True, "learning_rate_init": 0.02},
    ],
)
def test_gaps_are_left_out(settings, rng):
    (X, _, gappy), (X_new, Y_new, gappy_new) = with_gaps(rng), with_gaps(rng)
    model = MLPRegressor(random_state=0, **settings).fit(X, gappy)
    assert model.score(X_new, Y_new) > 0.98
    assert model.score(X_new, gappy_new) == pytest.approx(model.score(X_new, Y_new), abs=0.01)
    assert np.isfinite(model.loss_curve_ + (model.validation_scores_ or [])).all()


def test_the_default_models_other_answers_hold_with_gaps(rng):
    (X, _, gappy), (X_new, Y_new, _) = with_gaps(rng, 800), with_gaps(rng, 2000)
    model = MLPRegressor(random_state=0).fit(X, gappy)
    low, high = np.moveaxis(model.predict_interval(X_new), -1, 0)
    assert ((low < Y_new) & (high > Y_new)).mean(axis=0) == pytest.approx(0.9, abs=0.06)
    assert model.feature_importances_[2] < 0.02
    assert model.predict([[3, 0, 0]])[0, 0] == pytest.approx(80, rel=0.05)


def test_a_stream_may_meet_an_output_late(rng):
    model = MLPRegressor(random_state=0)
    for call in range(300):
        X, Y, gappy = with_gaps(rng, 32)
        model.partial_fit(X, gappy * [1, np.nan] if call < 20 else gappy)
    assert model.score(X, Y) > 0.9


def test_frames_with_missing_targets_can_be_cross_validated(rng):
    X, _, gappy = with_gaps(rng)
    Y = pd.DataFrame(gappy, columns=["a", "b"]).astype("Float64")
    assert cross_val_score(MLPRegressor(5, random_state=0), X, Y, cv=2).min() > 0.95


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, np.nan], "NaN"),
        ([[1], [np.nan]], "NaN"),
        ([[1, np.inf], [2, np.nan]], "infinity"),
        ([[1, np.nan], [2, np.nan]], "column 1 of y is NaN in every row"),
    ],
)
def test_other_missing_targets_are_errors(y, message):
    with pytest.raises(ValueError, match=message):
        MLPRegressor().fit([[0], [1]], y)
