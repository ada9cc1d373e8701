import json
import os
import pickle
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors
import safetensors.numpy
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import mlpcore
from mlpcore import (
    Adaptive,
    FileFormatError,
    MLPClassifier,
    MLPRegressor,
    Momentum,
    Network,
    Stop,
)
from mlpcore._engine import container
from oracles import exactly

# Written by the first release. They must load in every later one, so never write them again.
VERSION_1 = Path(__file__).with_name("version1")
FRAME = pd.DataFrame({"x": np.linspace(1e9, 1e9 + 1, 40), "città": ["007", "é\n", None, "b"] * 10})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_network_comes_back_whole(path, dtype):
    network = Network([3, 5, 4, 2], ["silu", "sigmoid"], "softmax", 1.5, dtype, waves=(2, 2))
    mlpcore.save(network, path)
    for loaded in (mlpcore.load(path), mlpcore.load(str(path)), mlpcore.load(path.read_bytes())):
        assert loaded.layout == network.layout
        assert_array_equal(loaded.parameters, network.parameters)
    assert_array_equal(safetensors.numpy.load_file(path)["0"], network.parameters)


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (MLPClassifier(), np.array(["a", "bb", "=c", "a"] * 10)),
        (
            MLPClassifier((3,), class_weight={-1: 2, 7: 1}, solver=Momentum(), step=Adaptive()),
            np.array([-1, 7] * 20, "int8"),
        ),
        (MLPClassifier(3, stop=Stop(iterations=5)), np.array([[0, 1], [1, 1]] * 20)),
        (MLPClassifier(3), np.array(["2020-01-01", "2021-01-01"] * 20, "datetime64[D]")),
        (MLPRegressor(), np.arange(40.0)),
        (MLPRegressor(3, early_stopping=True), np.arange(80.0).reshape(40, 2)),
    ],
)
def test_an_estimator_comes_back_whole(path, estimator, y):
    mlpcore.save(estimator.fit(FRAME, y), path)
    loaded = pickle.loads(pickle.dumps(mlpcore.load(path)))
    assert_array_equal(loaded.predict(FRAME), estimator.predict(FRAME), strict=True)
    assert loaded.get_params() == estimator.get_params()
    assert loaded.loss_curve_ == estimator.loss_curve_
    assert loaded.feature_names_in_.tolist() == list(FRAME)
    assert type(loaded.to_estimator()) is type(estimator)
    if hasattr(estimator, "classes_"):
        assert_array_equal(loaded.predict_proba(FRAME), estimator.predict_proba(FRAME))


@pytest.mark.parametrize("names", [("price",), ("low", "high")])
def test_the_schema_and_the_targets_names_come_back(path, names):
    y = pd.DataFrame(dict.fromkeys(names, range(40))).squeeze(axis=1)
    model = MLPRegressor(2).fit(FRAME.assign(note=None, id=[f"#{i}" for i in range(40)]), y)
    schema = replace(model.to_predictor().schema, missing=("-999",), placeholders=("-",))
    mlpcore.save(replace(model.to_predictor(), schema=schema), path)
    assert (mlpcore.load(path).schema, mlpcore.load(path).target.names) == (schema, names)


def test_two_million_sparse_columns_come_back(path):
    X = scipy.sparse.eye_array(4, 2**21, format="csr", dtype="float32")
    model = MLPRegressor(1, solver="steepest", stop=Stop(iterations=1)).fit(X, range(4))
    mlpcore.save(model, path)
    assert_array_equal(mlpcore.load(path).predict(X), model.predict(X))


def test_content_too_long_for_a_header_is_a_tensor(path):
    model = MLPRegressor(1).fit([[0], [1]], [0, 1]).to_predictor()
    mlpcore.save(replace(model, notes={"long": "x" * 10**7}), path)
    assert int.from_bytes(path.read_bytes()[:8], "little") < 10**4
    assert len(mlpcore.load(path).notes["long"]) == 10**7


def test_a_version_1_model_of_the_command_line_keeps_its_marks():
    notes = {"cli": {"target": "price", "target_type": "number", "missing": ["-999"]}}
    model = mlpcore.load(rewritten(lambda content, _: content.update(notes=notes)))
    assert (model.target.names, model.schema.missing[:2]) == (("price",), ("-999", "?"))


def test_a_loaded_model_can_be_trained_further(path):
    mlpcore.save(
        MLPRegressor(3, solver="adam", stop=Stop(iterations=4)).fit(FRAME, np.arange(40)), path
    )
    assert len(mlpcore.load(path).to_estimator().partial_fit(FRAME, np.arange(40)).loss_curve_) == 5


def test_a_server_needs_neither_scikit_learn_nor_pandas(path, run_python):
    model = MLPClassifier(random_state=0).fit(FRAME, FRAME["città"] == "007")
    mlpcore.save(model, path)
    script = f"""
        import sys, mlpcore
        model = mlpcore.load({str(path)!r})
        columns = {{"citt\\xe0": ["b"], "x": [None]}}
        print(model.predict([[1e9, "007"]]), model.predict(columns), model.classes_)
        print({{"sklearn", "pandas", "scipy"}} & set(sys.modules))
    """
    assert run_python(script) == "[ True] [False] [False  True]\nset()"


@pytest.mark.parametrize("name", ["network", "classifier", "regressor"])
def test_version_1_models_load(name):
    case = json.loads((VERSION_1 / "expected.json").read_text(encoding="utf-8"))[name]
    model = mlpcore.load(VERSION_1 / f"{name}.safetensors")
    assert_allclose(getattr(model, case["method"])(case["rows"]), case["outputs"], rtol=1e-5)
    if name != "network":
        assert (model.get_params()["random_state"], len(model.loss_curve_)) == (0, model.n_iter_)
        assert model.default_model_ == (model.solver_ == "default") == (len(model.networks) > 1)


def test_a_version_1_checkpoint_resumes(tmp_path):
    path = tmp_path / "checkpoint"
    path.write_bytes((VERSION_1 / "checkpoint.safetensors").read_bytes())
    network = mlpcore.load(VERSION_1 / "network.safetensors")
    seen, data = [], mlpcore.datasets.xor()
    resumed = mlpcore.train(
        network,
        *data,
        direction="lbfgs",
        stop=exactly(6),
        checkpoint=path,
        callback=lambda p: seen.append(p.iteration),
    )
    assert seen == [4, 5, 6]
    assert_allclose(
        resumed.history.loss,
        mlpcore.train(network, *data, direction="lbfgs", stop=exactly(6)).history.loss,
        rtol=1e-6,
    )


def test_a_version_1_checkpoint_of_the_default_model_is_left_alone(path):
    path.write_bytes(saved := (VERSION_1 / "default_checkpoint.safetensors").read_bytes())
    with pytest.raises(ValueError, match=r"default model of mlpcore 0\.1.*left as it is"):
        MLPRegressor(random_state=0, checkpoint=path).fit(
            [[i, i * i % 7] for i in range(10)], range(10)
        )
    assert path.read_bytes() == saved


GOOD = (VERSION_1 / "regressor.safetensors").read_bytes()


@given(st.integers(0, len(GOOD) - 1))
def test_a_truncated_file_is_refused(length):
    with pytest.raises(FileFormatError, match="truncated"):
        mlpcore.load(GOOD[:length])


@given(st.integers(0, len(GOOD) - 1), st.integers(1, 255))
def test_a_damaged_byte_is_refused_or_harmless(place, flip):
    damaged = bytearray(GOOD)
    damaged[place] ^= flip
    try:
        parameters = mlpcore.load(damaged).networks[0].parameters
    except FileFormatError as error:
        assert str(error).startswith("the data")
    else:
        assert_array_equal(parameters, mlpcore.load(GOOD).networks[0].parameters)


def rewritten(change):
    """The good file with its content edited and its checksum made to match."""
    tensors = safetensors.numpy.load(GOOD)
    metadata = json.loads(GOOD[8 : 8 + int.from_bytes(GOOD[:8], "little")])["__metadata__"]
    content = json.loads(metadata["content"])
    change(content, metadata)
    metadata["content"] = json.dumps(content)
    return safetensors.numpy.save(
        tensors, {**metadata, "crc32": container._checksum(metadata["content"], tensors)}
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c, m: m.update(format_version="3"), "version 3, which is newer"),
        (lambda c, m: m.pop("format"), "mlpcore did not write it"),
        (lambda c, m: c["networks"][0]["$network"]["sizes"].__setitem__(1, 10**7), "do not fit"),
        (lambda c, m: c["networks"][0]["$network"]["sizes"].__setitem__(1, 10**12), "too large"),
        (lambda c, m: c["columns"].pop(), "do not fit"),
        (lambda c, m: c["encoding"].update(columns=1), "column that does not exist"),
        (lambda c, m: c.pop("target"), "'target' is missing"),
    ],
)
def test_an_inconsistent_file_is_refused(change, message):
    with pytest.raises(FileFormatError, match=message):
        mlpcore.load(rewritten(change))


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    path.write_bytes(GOOD)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        mlpcore.save(Network([2, 1]), path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (GOOD, [path])


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX links and modes")
def test_saving_keeps_links_and_permissions(path):
    path.touch(0o600)
    (link := path.with_name("link")).symlink_to(path)
    mlpcore.save(Network([2, 1]), link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, mlpcore.load(path).sizes) == (
        True,
        0o600,
        (2, 1),
    )


def test_only_fitted_models_are_saved(path):
    with pytest.raises(ValueError, match="not fitted"):
        mlpcore.save(MLPRegressor(), path)
    with pytest.raises(TypeError, match=r"use its \.network"):
        mlpcore.save(mlpcore.train(Network([1, 1]), [1], [1]), path)
