"""What the default model offers besides predictions, and how it keeps all that it has learned."""

import pickle

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import mlpcore
from mlpcore import MLPClassifier, MLPRegressor, Quantile


def shop(rows, seed):
    """A trend, a skewed column, repeated values, a date, many categories and uneven noise."""
    rng = np.random.default_rng(seed)
    store, code = rng.integers(60, size=rows), rng.integers(30, size=rows)
    X = pd.DataFrame(
        {
            "size": rng.uniform(0, 10, rows),
            "skewed": rng.lognormal(0, 3, rows),
            "code": code,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(800, size=rows), "D"),
            "store": [f"s{number}" for number in store],
            "noise": rng.normal(size=rows),
        }
    )
    y = 2 * X["size"] + np.log(X["skewed"]) / 2 + 2 * np.sin(store**2) + np.sin(code**2)
    y += (X["day"].dt.day_of_week > 4) + rng.normal(size=rows) * (0.1 + X["size"] / 6)
    return X, y.to_numpy()


@pytest.fixture(scope="module")
def model():
    return MLPRegressor(random_state=0).fit(*shop(2000, 0))


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_intervals_cover_and_follow_the_noise(model, coverage):
    X, y = shop(3000, 1)
    low, high = model.predict_interval(X, coverage).T
    assert ((low <= y) & (y <= high)).mean() == pytest.approx(coverage + 0.01, abs=0.05)
    width = high - low
    assert width[X["size"] > 8].mean() > 1.8 * width[X["size"] < 2].mean()


def test_intervals_of_several_outputs_and_what_they_refuse():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 2))
    Y = X + rng.normal(size=(50, 2)) * [0.1, 10]
    model = MLPRegressor(random_state=0).fit(X, Y)
    assert model.predict_interval(X).shape == (50, 2, 2)
    first, second = np.ptp(model.predict_interval(X), axis=2).mean(axis=0)
    assert second > 10 * first
    with pytest.raises(ValueError, match=r"50 held-out errors.*the most is 0.96"):
        model.predict_interval(X, 0.99)
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(X, 90)
    for other in (MLPRegressor(3, max_time=1).fit(X, Y), model.partial_fit(X, Y)):
        with pytest.raises(ValueError, match="default model"):
            other.predict_interval(X)


def test_importances(model):
    importances = dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    assert sum(importances.values()) == pytest.approx(1)
    assert importances["size"] > 0.7
    assert (
        min(importances["store"], importances["skewed"]) > 0.02 > 0.002 > importances["noise"] >= 0
    )


def test_a_column_gets_no_importance_from_its_partner_in_a_pair():
    rng = np.random.default_rng(0)
    a, b, idle = rng.integers([[12], [12], [2]], size=(3, 2000))
    X = pd.DataFrame({"a": a, "b": b, "idle": idle}).astype("category")
    model = MLPRegressor(random_state=0).fit(X, rng.normal(size=(12, 12))[a, b] + np.sin(a) * 3)
    assert model.feature_importances_[2] < 0.002


def test_importances_among_many_columns():
    X = np.random.default_rng(0).normal(size=(300, 150))
    model = MLPClassifier(random_state=0).fit(X, X[:, 140] + X[:, 3] > 0)
    assert model.feature_importances_[[3, 140]].sum() > 0.8


def test_the_jacobian_matches_differences(model):
    X = shop(20, 1)[0]
    X.loc[0, "size"] = 25  # where only the trend moves
    jacobian = model.input_jacobian(X)
    assert jacobian.shape == (20, 1, 6)
    assert not jacobian[:, 0, 4].any()
    for place, name in [(0, "size"), (1, "skewed"), (5, "noise")]:
        up, down = (model.predict(X.assign(**{name: X[name] + step})) for step in (1e-7, -1e-7))
        assert jacobian[:, 0, place] == pytest.approx((up - down) / 2e-7, rel=1e-4, abs=1e-5)


def test_all_of_it_is_saved(model, tmp_path):
    predictor, X = model.to_predictor(), shop(50, 1)[0]
    assert predictor.encoding.lookups and predictor.encoding.curves and predictor.trend
    mlpcore.save(model, tmp_path / "model")
    for copy in (mlpcore.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict(X), model.predict(X))
        assert np.array_equal(copy.predict_interval(X), model.predict_interval(X))
        assert np.array_equal(copy.feature_importances_, model.feature_importances_)


def test_further_training_keeps_the_trend(model):
    X, y = shop(500, 1)
    further = pickle.loads(pickle.dumps(model)).partial_fit(X, y)
    assert further.score(X, y) > model.score(X, y) - 0.02
    far = X[:5].assign(size=40)
    assert further.predict(far) == pytest.approx(model.predict(far), rel=0.05)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_same_bits_on_any_threads_and_from_a_checkpoint(tmp_path):
    """With enough rows for a race, which many threads run ahead of."""
    X, y = shop(2600, 0)

    def answers(threads, checkpoint=None):
        with threadpool_limits(threads):
            model = MLPRegressor(random_state=0, max_iter=3, n_jobs=threads, checkpoint=checkpoint)
            model.fit(X, y)
        return np.append(model.predict_interval(X), model.feature_importances_)

    expected = answers(1, tmp_path / "checkpoint")
    assert np.array_equal(answers(12), expected)
    assert np.array_equal(answers(2, tmp_path / "checkpoint"), expected)


def test_effort():
    X, y = shop(150, 0)
    model = MLPRegressor(effort=3, random_state=0).fit(X, y)
    assert any(name.startswith("variant") for name in model.families_)
    usual = MLPRegressor(random_state=0).fit(X, y).families_
    assert all(model.families_[name] >= share / 2 - 1e-9 for name, share in usual.items())
    assert sum(model.families_.values()) == pytest.approx(1)
    assert model.default_model_
    assert model.score(*shop(500, 1)) > 0.8
    for settings in ({"effort": 0}, {"effort": 2, "hidden_layer_sizes": 4}):
        with pytest.raises(ValueError, match="effort"):
            MLPRegressor(**settings).fit(X, y)


def test_a_quantile_on_a_trend():
    X, y = shop(1500, 0)
    model = MLPRegressor(loss=Quantile(0.9), random_state=0).fit(X[:1000], y[:1000])
    assert (y[1000:] < model.predict(X[1000:])).mean() == pytest.approx(0.9, abs=0.06)


def test_a_row_has_the_same_bits_alone_and_among_many(model):
    X, _ = shop(300, 1)
    alone = [model.predict(X[place : place + 1])[0] for place in range(20)]
    assert alone == model.predict(X)[:20].tolist()
