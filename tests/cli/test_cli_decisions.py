"""Answers to act on: a rare class, weights, thresholds, intervals and importances."""

from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn import metrics

import mlpcore
from test_cli_support import document, error, ok, pictures

FRAUD = "train t.csv --target y --layers 2 --alpha 1 --direction lbfgs --stop iterations=40 --out m"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """About 4% of the rows are 'fraud', which sorts before 'ok'."""
    monkeypatch.chdir(tmp_path)
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(1500, 2)).round(4), columns=["a", "b"])
    is_fraud = generator.random(1500) < 1 / (1 + np.exp(4 - 1.3 * table["a"]))
    table["y"] = np.where(is_fraud, "fraud", "ok")
    table.to_csv("t.csv", index=False)
    return table


def test_a_useful_model_of_a_rare_class_shows_as_useful(table):
    scores = document(FRAUD)["scores"]
    assert scores["model"]["accuracy"] == pytest.approx(scores["baseline"]["accuracy"], abs=0.01)
    assert (scores["positive"], scores["baseline"]["roc_auc"]) == ("fraud", 0.5)
    assert scores["model"]["roc_auc"] > 0.7

    truth, chances = table["y"] == "fraud", mlpcore.load("m").predict_proba(table)[:, 0]
    found = document("evaluate m t.csv")
    assert found["model"]["roc_auc"] == metrics.roc_auc_score(truth, chances)
    assert found["model"]["average_precision"] == metrics.average_precision_score(truth, chances)
    assert found["baseline"]["average_precision"] == pytest.approx(truth.mean())
    assert document("evaluate m t.csv --positive OK")["model"]["recall"] > 0.99
    table[~truth].to_csv("t.csv", index=False)
    assert document("evaluate m t.csv")["model"]["roc_auc"] is None


def test_a_threshold_holds_on_every_way_in(table):
    assert document(f"{FRAUD} --threshold 0.05")["scores"]["model"]["recall"] > 0.4
    model = mlpcore.load("m")
    chances = model.predict_proba(table)[:, 0]
    wanted = np.where(chances > 0.05, "fraud", "ok").tolist()
    assert document("predict m t.csv")["predictions"]["predicted_y"] == wanted
    assert model.predict(table).tolist() == wanted
    ok("export m --out m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    assert session.run(None, {"X": table[["a", "b"]].to_numpy()})[0].tolist() == wanted
    assert document("info m")["threshold"] == {"class": "fraud", "above": 0.05}

    labels = document("predict m t.csv --threshold 0.2")["predictions"]["predicted_y"]
    assert labels == np.where(chances > 0.2, "fraud", "ok").tolist()
    recall = document("evaluate m t.csv --threshold 0.2")["model"]["recall"]
    assert recall == (chances[table["y"] == "fraud"] > 0.2).mean()


@pytest.mark.parametrize("weights", ["balanced", "fraud=25"])
def test_class_weights_find_more_of_the_rare_class(weights):
    assert document(FRAUD)["scores"]["model"]["recall"] < 0.2
    assert document(f"{FRAUD} --class-weight {weights}")["scores"]["model"]["recall"] > 0.5


def test_row_weights_count_in_training_and_in_the_scores(table):
    counts = table.index % 2
    table = table.assign(w=counts, y=np.where(counts, table["a"], 50 - table["a"]))
    table.to_csv("t.csv", index=False)
    assert document(f"{FRAUD} --weight w")["scores"]["model"]["r2"] > 0.99
    assert mlpcore.load("m").schema.names == ["a", "b"]
    assert document("evaluate m t.csv --weight w")["model"]["r2"] > 0.99
    assert document("evaluate m t.csv")["model"]["r2"] < 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("y --threshold 1", "above 0 and below 1"),
        ("y --positive yes", "the classes are 'fraud', 'ok'"),
        ("a --threshold 0.3", "--threshold needs one target with two classes"),
        ("a --class-weight balanced", "needs one target with classes"),
        ("y --class-weight fraud", "LABEL=WEIGHT"),
        ("y --class-weight fraud=-1", "above 0"),
        ("y --class-weight spam=2", "names 'spam'"),
        ("y --weight a", "needs a weight of 0 or more"),
        ("y --weight y", "is not a number"),
        ("a --weight a", "both the target and the weight"),
        ("a --time y", "needs dates or numbers"),
        ("y --time a --group b", "give one"),
        ("y --group c", "no column 'c' for --group"),
        ("y --effort 0", "effort must be at least 1"),
        ("y --effort 2 --layers 3", "effort"),
    ],
)
def test_what_a_flag_cannot_take(flags, message):
    assert message in error(f"train t.csv --target {flags}")


def test_the_report_of_a_rare_class():
    ok(f"{FRAUD} --stop patience=5 --report page.html")
    page = Path("page.html").read_text("utf-8")
    assert "<td>ROC AUC</td>" in page
    _, roc, precision, calibration, training = pictures(page)
    assert "false positive rate" in roc
    assert "threshold 0.5" in precision
    assert "mean predicted probability" in calibration
    best = np.argmin(mlpcore.load("m").validation_loss_curve_) + 1
    assert f"weights kept, at {best}" in training


def test_effort_and_importances(table):
    table[:200].assign(y=lambda t: 3 * t["b"]).to_csv("t.csv", index=False)
    found = document("train t.csv --target y --holdout 0 --effort 2 --out m --report page.html")
    assert mlpcore.load("m").settings["effort"] == 2
    assert found["importances"]["b"] > 0.9
    assert "share of importance" in pictures(Path("page.html").read_text("utf-8"))[0]


def test_predict_writes_the_models_intervals(table):
    table["y"] = 3 * table["a"] + np.random.default_rng(1).normal(size=1500)
    table[:400].to_csv("t.csv", index=False)
    table[400:].to_csv("new.csv", index=False)
    ok("train t.csv --target y --holdout 0 --out m")
    found = pd.DataFrame(document("predict m new.csv --interval 0.9 --keep y")["predictions"])
    assert list(found) == ["y", "predicted_y", "lower_y", "upper_y"]
    bounds = mlpcore.load("m").predict_interval(table[400:], 0.9)
    assert found[["lower_y", "upper_y"]].to_numpy().tolist() == bounds.tolist()
    ok(FRAUD)
    assert "needs a regression by the default model" in error("predict m new.csv --interval 0.9")
