"""The default model on tables that are easy to get badly wrong."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse
from sklearn.metrics import log_loss

from mlpcore import MLPClassifier, MLPRegressor
from mlpcore.estimators._default.features import Features


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def regressor(X, y, **options):
    return MLPRegressor(random_state=0).fit(X, y, **options)


def new_rows_score(X, y, training):
    return regressor(X[:training], y[:training]).score(X[training:], y[training:])


def with_noise_columns(rng, *columns):
    return np.column_stack([*columns, rng.normal(size=(len(columns[0]), 3))])


def test_a_line_through_heavy_tails(rng):
    X = rng.lognormal(0, 2, (3000, 2))
    y = (2 * X[:, 0] + X[:, 1]) * rng.normal(1, 0.05, 3000)
    assert new_rows_score(X, y, 2000) >= 0.98


@pytest.mark.parametrize("function", [lambda x: 2 * x, lambda x: np.sin(x / 10)])
def test_a_range_far_from_most_rows(rng, function):
    x = np.where(rng.random(2500) < 0.8, rng.normal(0, 0.1, 2500), rng.uniform(20, 100, 2500))
    assert new_rows_score(with_noise_columns(rng, x), function(x), 2000) >= 0.95


def test_every_decade_of_a_skewed_column(rng):
    x = 10 ** rng.uniform(-6, 6, 1500)
    assert new_rows_score(with_noise_columns(rng, x), np.sin(np.log10(x)), 1000) >= 0.95


def test_a_trend_goes_on(rng):
    x = rng.uniform(0, 10, (500, 1))
    model = regressor(x, 2 * x[:, 0] + 1 + rng.normal(0, 0.1, 500))
    assert model.predict([[20], [50], [-30]]) == pytest.approx([41, 101, -59], rel=0.05)


def test_a_trend_goes_on_beside_a_curve(rng):
    X = rng.uniform(0, 10, (800, 2))
    model = regressor(X, X[:, 0] + 5 * np.sin(X[:, 1]))
    assert model.predict([[40, np.pi / 2]]) == pytest.approx([45], rel=0.1)


def test_a_wild_cell_in_a_new_row(rng):
    X = rng.uniform(0.1, 1, (800, 4))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    predicted = regressor(X, y).predict(0.5 * (1 + 999 * np.eye(4)))
    assert (abs(predicted - y.mean()) < 1.5 * np.ptp(y)).all()


def test_a_wild_cell_in_training(rng):
    flag = rng.integers(2, size=2000).astype(float)
    X, y = with_noise_columns(rng, flag), flag + rng.normal(0, 0.01, 2000)
    X[7, 0] = 99999
    assert new_rows_score(X, y, 1500) >= 0.98


def test_a_column_of_very_different_sizes(rng):
    X = rng.normal(size=(100, 2)) * [1, 1e-200]
    X[:3, 1] = 1e300
    assert regressor(X, X[:, 0]).score(X, X[:, 0]) > 0.99


def test_a_thousand_stores(rng):
    levels, names = rng.normal(size=1000), np.array([f"store {n}" for n in range(1000)])
    stores = rng.permutation(np.arange(1000).repeat(10))
    model = regressor(pd.DataFrame({"store": names[stores]}), levels[stores])
    assert model.score(pd.DataFrame({"store": names}), levels) >= 0.97
    unknown = model.predict(pd.DataFrame({"store": ["new", *names[:9]]}))[0]
    assert abs(unknown) < 0.5


def test_two_columns_of_categories_that_matter_only_together(rng):
    a, b = rng.integers(30, size=(2, 7000))
    X = pd.DataFrame({"a": a, "b": b}).astype("category")
    assert new_rows_score(X, rng.normal(size=(30, 30))[a, b], 6000) >= 0.9


def test_categories_leak_no_target(rng):
    X = pd.DataFrame(rng.integers([40, 300, 700], size=(3000, 3))).astype("category")
    y = rng.integers(2, size=3000)
    model = MLPClassifier(random_state=0).fit(X[:2000], y[:2000])
    assert min(model.validation_loss_curve_) > 0.67
    assert log_loss(y[2000:], model.predict_proba(X[2000:])) < 0.7


def test_pairs_of_noise_say_nothing_of_held_out_rows(rng, monkeypatch):
    """One real pair lets in many lucky ones, which would predict the rows that chose them."""
    cells, noise = rng.integers(10, size=(2000, 14)), rng.normal(size=2000)
    y = noise + 0.6 * rng.normal(size=(10, 10))[cells[:, 0], cells[:, 1]]
    made, make = [], Features.of
    monkeypatch.setattr(Features, "of", lambda *given: made.append(make(*given)) or made[0])
    MLPRegressor(max_time=0.01, random_state=0).fit(pd.DataFrame(cells).astype("category"), y)

    [features], guesses = made, np.zeros(2000)
    for fold in features.folds:
        lucky = [
            place
            for place in fold.best_inputs(features.dense, features.dense)
            if (each := features.inputs[place]).place == 0 and len(set(each.columns) - {0, 1}) == 2
        ]
        guesses[fold.held_out.chosen] = fold.held_out.values()[:, lucky].mean(axis=1)
    assert np.corrcoef(guesses, noise)[0, 1] < 2 / np.sqrt(2000)


@pytest.mark.parametrize("rows_a_day", [1, 3])
def test_the_calendar_of_next_year(rng, rows_a_day):
    days = pd.date_range("2015-01-01", "2021-12-31").repeat(rows_a_day)
    y = np.array([0, 1, 1, 0.5, 2, 4, 3])[days.day_of_week] + 2 * np.sin(days.day_of_year / 58.1)
    y = np.asarray(y) + rng.normal(0, 0.2, len(days))
    assert new_rows_score(pd.DataFrame({"day": days}), y, (days.year < 2021).sum()) >= 0.9


def test_the_time_of_day(rng):
    times = pd.date_range("2024-01-01", periods=1500, freq="50min")
    y = np.asarray((times.hour >= 8) & (times.hour < 18) & (times.day_of_week < 5), float)
    assert new_rows_score(pd.DataFrame({"time": times}), y, 1200) >= 0.9


def test_few_of_many_columns_matter(rng):
    X = rng.normal(size=(600, 1000))
    assert new_rows_score(X, X[:, 5] + X[:, 500] ** 2 - X[:, 999], 300) >= 0.7


@pytest.mark.parametrize(("rows", "columns"), [(1000, 1100), (3000, 4000)])
def test_a_year_among_sparse_columns(rng, rows, columns):
    year = rng.integers(1990, 2025, rows + 300)
    rest = sparse.random(len(year), columns, 5 / columns, "csr", random_state=0)
    X = sparse.hstack([year[:, None], rest], "csr")
    assert new_rows_score(X, year + rng.normal(0, 1, len(year)), rows) >= 0.95


@pytest.mark.parametrize("columns", [10_000, 1_000_000])
def test_sparse_cost_follows_the_entries(rng, columns):
    places = rng.integers(2, columns, (2200, 20))
    places[:, 0] = y = rng.integers(2, size=2200)
    X = sparse.csr_matrix((np.ones(44_000), places.ravel(), range(0, 44_001, 20)), (2200, columns))
    tracemalloc.start()
    model = MLPClassifier(random_state=0).fit(X[:2000], y[:2000])
    score, peak = model.score(X[2000:], y[2000:]), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.95
    assert peak < 300e6
    assert max(network.sizes[0] for network in model.networks_) <= 10_000


def test_many_rare_sparse_columns_add_up(rng):
    X = sparse.random(4500, 1500, 0.01, "csr", random_state=0)
    assert new_rows_score(X, X @ rng.normal(size=1500), 4000) >= 0.8


def noisy_labels(rng, X):
    return X[:, 0] - X[:, 1] / 2 + rng.logistic(size=len(X)) > 0


def test_repeated_rows(rng):
    X = rng.normal(size=(3300, 10))
    y = noisy_labels(rng, X)

    def loss(times):
        model = MLPClassifier(random_state=0).fit(X[:300].repeat(times, 0), y[:300].repeat(times))
        return log_loss(y[300:], model.predict_proba(X[300:]))

    assert loss(3) < loss(1) + 0.03


def test_rows_that_repeat_by_chance(rng):
    X = rng.integers(2, size=(1500, 3))
    assert new_rows_score(X, X.sum(axis=1) % 2 + rng.normal(0, 0.1, 1500), 1000) >= 0.94


def test_groups_of_nearly_equal_rows(rng):
    X = rng.normal(size=(3300, 10))
    y, customer = noisy_labels(rng, X), np.arange(300).repeat(8)
    rows = X[customer] + rng.normal(0, 0.01, (2400, 10))
    model = MLPClassifier(random_state=0).fit(rows, y[customer], groups=customer)
    assert log_loss(y[300:], model.predict_proba(X[300:])) <= 0.62


def test_an_optimiser_finds_the_lowest_point(rng):
    lowest, size = np.array([420, 22]), np.array([200, 40])
    X = [300, 10] + size * rng.random((500, 2))
    model = regressor(X, (((X - lowest) / size) ** 2).sum(axis=1))
    for start in X[:5]:
        found = optimize.minimize(lambda x: model.predict(x[None])[0], start, tol=1e-8)
        assert (abs(found.x - lowest) < 0.02 * size).all()
    assert model.predict(X.astype("float32")) == pytest.approx(model.predict(X), abs=1e-5)


def test_free_text(rng):
    X = pd.DataFrame({"note": [f"said {n} things" for n in range(100)], "x": rng.normal(size=100)})
    with pytest.raises(ValueError, match=r"nothing to learn from.*'note'"):
        regressor(X[["note"]], X["x"])
    with pytest.warns(UserWarning, match=r"Unused input.*'note'"):
        assert regressor(X, X["x"]).score(X[:50], X["x"][:50]) > 0.99
