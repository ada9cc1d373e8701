"""Held-out rows: copies and groups stay on one side, and chance repeats do not."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mlpcore import MLPClassifier
from mlpcore.preprocessing.copies import copies
from mlpcore.preprocessing.splits import Splitter

DISTINCT = {
    "real": lambda rng: rng.normal(size=(300, 10)),
    "one real": lambda rng: rng.normal(size=(300, 1)),
    "float32": lambda rng: rng.normal(size=(300, 2)).astype(np.float32),
    "gaps": lambda rng: np.where(rng.random((300, 8)) < 0.1, np.nan, rng.normal(size=(300, 8))),
    "digits": lambda rng: rng.integers(10, size=(300, 5)),
    "yes/no": lambda rng: rng.integers(2, size=(300, 11)),
    "large integers": lambda rng: rng.integers(10**9, size=(300, 2)),
    "sparse": lambda rng: sparse.csr_array(rng.random((300, 500)) < 0.02),
}


def stores(rng):
    return rng.integers(200, size=(1500, 1))


BY_CHANCE = {
    "3 yes/no": lambda rng: rng.integers(2, size=(1500, 3)),
    "10 yes/no": lambda rng: rng.integers(2, size=(1500, 10)),
    "rounded": lambda rng: rng.normal(size=(1500, 2)).round(1),
    "stores": stores,
    "stores and their regions": lambda rng: stores(rng) // [1, 10],
    "scaled one-hot": lambda rng: StandardScaler().fit_transform(stores(rng) == np.arange(200)),
    "sparse one-hot": lambda rng: sparse.csr_array(stores(rng) == np.arange(200)),
}


@pytest.mark.parametrize("times", [2, 3, 10])
@pytest.mark.parametrize("kind", DISTINCT)
def test_copies_are_tied(kind, times):
    rng = np.random.default_rng(0)
    X, y = DISTINCT[kind](rng), rng.integers(2, size=300)
    assert copies(X, y) is None
    source = rng.permutation(np.repeat(np.arange(300), times))
    ties = copies(X[source], y[source])
    assert len(set(zip(source, ties, strict=True))) == 300
    assert len(set(ties)) > 270


@pytest.mark.parametrize("kind", BY_CHANCE)
def test_chance_repeats_are_not_tied_even_if_they_settle_the_target(kind):
    rng = np.random.default_rng(0)
    X = BY_CHANCE[kind](rng)
    assert copies(X, X @ rng.normal(size=X.shape[1]) > 0) is None


def test_repeated_measurements_with_their_own_noise_are_not_copies():
    rng = np.random.default_rng(0)
    assert copies(np.repeat(rng.normal(size=(50, 4)), 5, axis=0), rng.normal(size=(250, 1))) is None


def test_oversampled_rows_are_tied_in_a_mapped_file_but_a_common_row_is_not(tmp_path):
    rng = np.random.default_rng(0)
    X = np.memmap(tmp_path / "X", np.float32, "w+", shape=(40_000, 4))
    X[:30_000] = rng.normal(size=(30_000, 4))
    X[30_000:35_000] = np.tile(X[:100], (50, 1))
    ties = copies(X, np.zeros(40_000))
    assert (ties[30_000:35_000] == np.tile(ties[:100], 50)).all()
    assert len(set(ties)) == 35_000


def test_parts_keep_groups_whole_and_are_alike_in_size_and_classes():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(400), rng.geometric(0.15, 400))
    y = np.where(groups < 10, "rare", "usual").astype(object)
    splitter = Splitter.of(rng.normal(size=(len(y), 2)), y, True, groups)
    part, held = splitter.parts(5, 0), splitter.held_out(0.2, 0)
    assert len(set(zip(groups, part, held, strict=True))) == 400
    assert np.allclose(np.bincount(part) / len(y), 0.2, atol=0.03)
    assert abs(held.mean() - 0.2) < 0.03
    assert [len(set(groups[(part == n) & (y == "rare")])) for n in range(5)] == [2] * 5
    assert len(set(groups[held & (y == "rare")])) == 2
    assert (held != splitter.held_out(0.2, 1)).any()


def test_a_copy_joins_two_groups():
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[99] = X[0]
    ties = Splitter.of(X, np.zeros(100), False, np.arange(100) // 2).ties
    assert ties[1] == ties[98]
    assert len(set(ties)) == 49


@pytest.mark.parametrize("share", [0.1, 0.5, 0.95])
def test_every_class_keeps_a_training_row(share):
    classes = np.array([0] * 20 + [1, 2, 2, 3])
    held = Splitter(24, None, classes).held_out(share, 0)
    assert held.any()
    assert set(classes[~held]) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([1, 2], "a label for each row"),
        ([7] * 30, "only one group"),
        ([None] + ["a"] * 29, "missing"),
        (np.r_[np.nan, 1:30], "missing"),
        (pd.array([None] + ["a"] * 29, "string"), "missing"),
    ],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        MLPClassifier().fit(np.arange(30.0)[:, None], np.arange(30) % 2, groups=groups)


def noisy(rng, rows):
    X = rng.normal(size=(rows, 10))
    return X, rng.random(rows) < 1 / (1 + np.exp(-X[:, 0] - 0.5 * X[:, 1]))


@pytest.mark.parametrize("settings", [{}, {"solver": "lbfgs", "early_stopping": True}])
def test_copies_and_groups_do_not_make_a_model_overconfident(settings):
    rng = np.random.default_rng(0)
    (X, y), (X_new, y_new) = noisy(rng, 300), noisy(rng, 3000)

    def loss(X, y, **more):
        model = MLPClassifier(random_state=0, **settings).fit(X, y, **more)
        return log_loss(y_new, model.predict_proba(X_new))

    alone, source = loss(X, y), np.repeat(np.arange(300), 3)
    assert loss(X[source], y[source]) < alone + 0.03
    nearly = X[source] + 0.01 * rng.normal(size=(900, 10))
    assert loss(nearly, y[source], groups=source) < alone + 0.03


def test_groups_reach_the_model_through_pipelines_and_searches():
    X, y = noisy(np.random.default_rng(0), 60)
    groups = [f"c{row // 5}" for row in range(60)]
    model = MLPClassifier(4, early_stopping=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), model)
    ungrouped = pipeline.fit(X, y).predict_proba(X)
    grouped = pipeline.fit(X, y, mlpclassifier__groups=groups).predict_proba(X)
    assert (grouped != ungrouped).any()
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(groups=True)
        search = GridSearchCV(pipeline, {}, cv=GroupKFold(2)).fit(X, y, groups=groups)
    assert (search.predict_proba(X) == grouped).all()
