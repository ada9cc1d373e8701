"""Files of format version 2. They must load in every later release, so never write them again."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import mlpcore
from oracles import exactly

FOLDER = Path(__file__).with_name("version2")
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("name", "method"),
    [(name, method) for name in EXPECTED for method in EXPECTED[name]["answers"]],
)
def test_models_answer_as_they_did(name, method):
    answer = getattr(mlpcore.load(FOLDER / f"{name}.safetensors"), method)(EXPECTED[name]["rows"])
    if answer.dtype.kind == "f":
        assert_allclose(answer, EXPECTED[name]["answers"][method], rtol=1e-5, atol=1e-12)
    else:
        assert answer.tolist() == EXPECTED[name]["answers"][method]


def test_a_default_model_is_whole():
    model = mlpcore.load(FOLDER / "regressor.safetensors")
    assert (model.target.names, model.get_params()["effort"], model.widens) == (("price",), 1, True)
    assert model.feature_names_in_[model.feature_importances_.argmax()] == "size"
    assert {len(lookup.keys) for lookup in model.encoding.lookups} == {1, 2}


def test_a_checkpoint_resumes(tmp_path):
    path = tmp_path / "checkpoint"
    path.write_bytes((FOLDER / "checkpoint.safetensors").read_bytes())
    problem, seen = (mlpcore.load(FOLDER / "network.safetensors"), *mlpcore.datasets.xor()), []
    settings = {"direction": "adam", "batch_size": 2, "dropout": 0.1, "stop": exactly(6)}
    resumed = mlpcore.train(
        *problem, **settings, checkpoint=path, callback=lambda p: seen.append(p.iteration)
    )
    assert seen == [4, 5, 6]
    assert_allclose(resumed.history.loss, mlpcore.train(*problem, **settings).history.loss, 1e-6)
