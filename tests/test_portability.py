"""What the docs and pyproject.toml say of other software."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

import mlpcore
from mlpcore import MLPRegressor, Network, loss_and_gradient, train
from oracles import exactly

ROOT = Path(__file__).parents[1]
MATLAB = dict(
    re.findall(
        r"^\| `(train\w+|\w+net\(10\))` \| `(.+)` \|$",
        (ROOT / "docs/estimators.md").read_text("utf-8"),
        re.MULTILINE,
    )
)
NAMES = {name: getattr(mlpcore, name) for name in mlpcore.__all__}
X = np.linspace(-1, 1, 80)[:, None]


def onnx_runtime():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = map(Requirement, project["optional-dependencies"]["test"])
    return next(each for each in wanted if each.name == "onnxruntime")


@pytest.mark.parametrize(
    ("system", "machine", "python", "has_a_wheel"),
    [
        ("darwin", "x86_64", "3.14", False),
        ("darwin", "x86_64", "3.13", True),
        ("darwin", "arm64", "3.14", True),
        ("linux", "x86_64", "3.14", True),
    ],
)
def test_onnx_runtime_is_asked_for_where_it_has_a_wheel(system, machine, python, has_a_wheel):
    where = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    assert onnx_runtime().marker.evaluate(where) == has_a_wheel


def test_the_docs_state_the_oldest_onnx_runtime():
    [floor] = onnx_runtime().specifier
    assert f"ONNX Runtime {floor.version} or later" in (ROOT / "docs/export.md").read_text("utf-8")


@pytest.mark.parametrize("name", MATLAB)
def test_each_row_of_the_matlab_table_learns(name):
    code = MATLAB[name] if "net" in name else f"MLPRegressor(10, 'tanh', {MATLAB[name]})"
    model = eval(code, dict(NAMES)).set_params(random_state=0)
    y = np.sin(2 * X[:, 0]) if isinstance(model, MLPRegressor) else X[:, 0] > 0
    assert model.fit(X, y).score(X, y) > 0.9
    assert model.networks_[0].activations[0] == "tanh"


def test_traingda_has_matlabs_first_step_and_its_bound():
    rule = eval(f"dict({MATLAB['traingda']})", dict(NAMES))["step"]
    network, y = Network([1, 1]), 3 * X[:, 0]
    errors = network.predict(X)[:, 0] - y
    mse_gradient = [2 * np.mean(errors * X[:, 0]), 2 * np.mean(errors)]
    moved = train(network, X, y, step=rule, stop=exactly(1)).network
    assert moved.parameters == pytest.approx(network.parameters - 0.01 * np.array(mse_gradient))

    # At a rate of 2 + d, the error of a lone bias grows by the factor 1 + d.
    zeros, start = np.zeros_like(X), Network.from_arrays([[[0.0]]], [[1.0]])
    for growth, kept in ((1.039, 1.039), (1.041, 1)):
        step = mlpcore.Adaptive(1 + growth**0.5, rule.tolerance)
        last = train(start, zeros, zeros, step=step, stop=exactly(1)).state.network
        assert 2 * loss_and_gradient(last, zeros, zeros)[0] == pytest.approx(kept)
