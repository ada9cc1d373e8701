import subprocess
import sys
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mlpcore
from mlpcore import (
    Adam,
    FileFormatError,
    Fixed,
    MLPClassifier,
    MLPRegressor,
    Network,
    train,
)
from mlpcore._engine import checkpoint as checkpoints
from oracles import exactly

NETWORK = Network([1, 8, 1], "tanh")


class Crash(Exception):
    pass


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.checkpoint"


@pytest.fixture
def crash_after(monkeypatch):
    """Saves at every chance, and fails after so many saves."""

    def arrange(saves):
        put, left = checkpoints.Checkpoint.put, iter(range(saves, -(10**9), -1))

        def put_then_crash(*arguments):
            put(*arguments)
            if next(left) == 0:
                raise Crash

        monkeypatch.setattr(checkpoints.Checkpoint, "due", lambda self, key: True)
        monkeypatch.setattr(checkpoints.Checkpoint, "put", put_then_crash)

    return arrange


def test_a_killed_run_resumes_to_the_same_bits(path, sine):
    script = f"""if True:
        import time, numpy as np
        from mlpcore import *
        x = np.linspace(-3, 3, 50)[:, None]
        train(Network([1, 8, 1], "tanh"), x, np.sin(x), direction=Adam(schedule="cosine"),
              batch_size=7, threads=2, stop=Stop(gradient=None, iterations=9000),
              checkpoint={str(path)!r}, callback=lambda p: time.sleep(0.02))
    """
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while process.poll() is None and not (path.exists() and b"run0" in path.read_bytes()):
            time.sleep(0.02)
        process.kill()
    seen, settings = (
        [],
        {"direction": Adam(schedule="cosine"), "batch_size": 7, "stop": exactly(9000)},
    )
    resumed = train(
        NETWORK,
        *sine,
        checkpoint=path,
        threads=1,
        callback=lambda p: seen.append(p.iteration),
        **settings,
    )
    whole = train(NETWORK, *sine, **settings)
    assert 1 < seen[0] < 9000
    assert_array_equal(resumed.network.parameters, whole.network.parameters)
    assert_array_equal(resumed.history, whole.history)


@pytest.mark.parametrize(
    "settings", [{}, {"direction": "lbfgs"}, {"direction": "lm", "l2": "auto"}, {"batch_size": 9}]
)
def test_limits_may_be_raised_between_runs(path, sine, settings):
    settings = {"restarts": 2, "validation": (sine[0], sine[1] / 2), **settings}
    train(NETWORK, *sine, stop=exactly(4), checkpoint=path, **settings)
    whole = train(NETWORK, *sine, stop=exactly(11), **settings)
    for _ in range(2):
        resumed = train(NETWORK, *sine, stop=exactly(11), checkpoint=path, **settings)
        assert resumed.runs == whole.runs
        assert_array_equal(resumed.network.parameters, whole.network.parameters)


def test_other_data_and_settings_are_refused(path, sine):
    x, y = sine
    train(NETWORK, x, y, step=Fixed(0.1), stop=exactly(2), checkpoint=path)
    saved = path.read_bytes()
    with pytest.raises(ValueError, match="other data"):
        train(NETWORK, x, y + 1e-9, step=Fixed(0.1), checkpoint=path)
    with pytest.raises(ValueError, match=r"step.rate was 0.1, and is now 0.2"):
        train(NETWORK, x, y, step=Fixed(0.2), checkpoint=path)
    with pytest.raises(ValueError, match="starting weights"):
        train(Network([1, 8, 1], "tanh", seed=1), x, y, step=Fixed(0.1), checkpoint=path)
    assert path.read_bytes() == saved


def test_another_kind_of_file_is_not_overwritten(path, sine):
    mlpcore.save(NETWORK, path)
    with pytest.raises(FileFormatError, match="not a checkpoint"):
        train(NETWORK, *sine, checkpoint=path)
    assert_array_equal(mlpcore.load(path).parameters, NETWORK.parameters)


@pytest.mark.parametrize(
    ("estimator", "saves"),
    [
        (MLPRegressor(), 2),
        (MLPClassifier(), 2),
        (MLPClassifier(9, early_stopping=True, restarts=1), 5),
        (MLPRegressor(9, solver="sgd", learning_rate="adaptive", tol=0.01), 30),
    ],
)
def test_estimators_resume_to_the_same_bits(path, crash_after, rng, estimator, saves):
    X = rng.normal(size=(80, 3))
    y = X[:, 0] * X[:, 1] > 0
    whole = estimator.set_params(random_state=3).fit(X, y).networks_
    curve = estimator.loss_curve_
    crash_after(saves)
    with pytest.raises(Crash):
        estimator.set_params(checkpoint=path).fit(X, y)
    resumed = estimator.set_params(n_jobs=1).fit(X, y).networks_
    assert estimator.loss_curve_ == curve
    assert_array_equal(
        *(np.concatenate([n.parameters for n in networks]) for networks in (resumed, whole))
    )
    with pytest.raises(ValueError, match="other data"):
        estimator.fit(X, ~y)


def test_a_drawn_seed_is_remembered(path, sine):
    x, y = sine
    first, again = (
        MLPRegressor(5, early_stopping=True, checkpoint=path).fit(x, y).predict(x) for _ in range(2)
    )
    assert_array_equal(first, again)
