"""The commands that use a saved model: predict, evaluate, info and export."""

import csv
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import mlpcore
from mlpcore import MLPClassifier, MLPRegressor, Network, Stop, datasets
from mlpcore.cli.spreadsheet import write_csv
from test_cli_support import QUICK, document, error, flats, ok


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flats().to_csv("flats.csv", index=False)


@pytest.fixture
def expected():
    """Trains the model `m`, and gives its predictions for the flats."""
    ok(f"train flats.csv --target price --ignore id {QUICK} --holdout 0 --out m")
    return mlpcore.load("m").predict(flats())


def predictions(table, flags="", **layout):
    table.to_csv("new.csv", index=False, **layout)
    return document(f"predict m new.csv {flags}")["predictions"]


def test_one_row_out_for_each_row_in(expected):
    assert document("predict m flats.csv --out p.csv --keep ID --keep sold")["rows"] == 100
    written = pd.read_csv("p.csv")
    assert list(written) == ["id", "sold", "predicted_price"]
    assert written.iloc[99, :2].tolist() == ["F99", "2024-04-09"]
    assert written["predicted_price"].tolist() == pytest.approx(expected, rel=1e-12)
    assert written["predicted_price"].min() < 0
    assert ok("predict m flats.csv --keep id --keep sold").out == Path("p.csv").read_text()
    ok("predict m flats.csv --out p.parquet")
    assert pd.read_parquet("p.parquet")["predicted_price"].tolist() == expected.tolist()


def test_columns_are_matched_by_name_and_keep_their_types(expected):
    table = flats().iloc[:, ::-1].assign(price=[1.0] * 99 + ["to come"], note="x")
    chosen = (table["zip"] == "310").to_numpy()  # by themselves, these would be numbers
    table = table[chosen | (table.index == 99)].rename(columns=lambda name: f" {name.upper()} ")
    found = predictions(table, sep=";", decimal=",")["predicted_price"]
    assert found[: chosen.sum()] == pytest.approx(expected[chosen])
    assert predictions(flats()[:1])["predicted_price"] == pytest.approx(expected[:1])


def test_empty_columns_and_new_categories(expected):
    flats(3).assign(Area=np.nan, lift=None, zip=["007", "7", "7"]).to_csv("new.csv", index=False)
    ran = ok("predict m new.csv")
    assert np.isfinite(pd.read_csv(io.StringIO(ran.out))["predicted_price"]).sum() == 3
    assert "'zip' has categories that the model does not know in 2 rows: '7'" in ran.err
    assert "values of 'Area', 'lift' are missing in 3 rows, first in data row 1" in ran.err


def test_only_the_marks_of_missing_values_are_remembered():
    table = flats()
    table.loc[:9, "Area"] = -999
    table.to_csv("flats.csv", index=False, sep=";", decimal=",")
    flags = "--missing -999 --decimal , --delimiter ;"
    ok(f"train flats.csv --target price --ignore id {QUICK} --out m {flags}")
    wanted = mlpcore.load("m").predict(table.replace({"Area": {-999: np.nan}}))
    assert predictions(table)["predicted_price"] == wanted.tolist()
    assert ok("predict m new.csv").err == ""


def test_a_model_from_a_file_without_a_header():
    table = flats()
    table.to_csv("flats.csv", index=False, header=False)
    ok(f"train flats.csv --target column4 --ignore column1 {QUICK} --out m")
    whole = predictions(table, header=False)["predicted_column4"]
    assert whole == pytest.approx(table["price"].tolist(), abs=30)
    for absent in (["price"], ["price", "id"]):
        assert predictions(table.drop(columns=absent), header=False)["predicted_column4"] == whole
    assert "too few columns to hold 'column4'" in error("evaluate m new.csv")
    assert document("evaluate m flats.csv")["model"]["r2"] > 0.99

    table[["Area", "zip"]].to_csv("new.csv", index=False, header=False)
    assert "has 2 columns and no header, but the model needs 4 or 5 or 6" in error(
        "predict m new.csv"
    )
    table.drop(columns="price").assign(end="").to_csv("new.csv", index=False, header=False)
    assert "its last column is empty" in error("predict m new.csv")


def test_a_named_model_goes_by_position_only_when_told(expected):
    found = predictions(flats().drop(columns="price"), "--no-header", header=False)
    assert found["predicted_price"] == expected.tolist()
    assert "add --no-header" in error("predict m new.csv")


def test_probabilities_and_labels():
    ok(f"train flats.csv --target zip --ignore id {QUICK} --out m")
    found = pd.DataFrame(predictions(flats(), "--probabilities"))
    assert list(found)[1:] == ["probability_007", "probability_012", "probability_310"]
    assert (
        found.iloc[:, 1:].to_numpy().tolist() == mlpcore.load("m").predict_proba(flats()).tolist()
    )
    assert ((found["predicted_zip"] == "007") == (flats()["zip"] == "007")).all()
    assert '"\'007"' in ok("predict m flats.csv").out
    assert "'" not in ok("predict m flats.csv --verbatim").out


def test_text_stays_text_in_a_spreadsheet():
    risky = ["=A1", "+A1", "-A1", "@A1", " =A1", "\t1", "=1\n+1", "007", "1e5", "1-2", "1.10"]
    risky += ["3/4", "Mar-1", "TRUE", "1234567890123456789"]
    safe = ["cat", "a=b", 'say "no", twice', "-1", "12", "0.5", "3rd", "Köln"]
    texts, file = [*risky, *safe, None], io.BytesIO()
    write_csv(pa.table({"=name": texts, "value": [-1.5] * len(texts)}), file, verbatim=False)
    header, *rows = csv.reader(io.StringIO(file.getvalue().decode()))
    assert header == ["'=name", "value"]
    assert rows == [[text, "-1.5"] for text in [*(f"'{text}" for text in risky), *safe, ""]]


def test_evaluate_gives_the_metrics_by_their_definitions(expected):
    table = flats()
    table.loc[0, "price"] = np.nan
    table.to_csv("new.csv", index=False)
    found, truth = document("evaluate m new.csv"), table["price"][1:]
    errors = truth - expected[1:]
    mean_square = (errors**2).mean()
    assert (found["rows"], found["dropped_rows"]) == (99, 1)
    assert found["model"] == pytest.approx(
        {"rmse": mean_square**0.5, "mae": abs(errors).mean(), "r2": 1 - mean_square / np.var(truth)}
    )
    assert found["baseline"]["rmse"] == pytest.approx(np.std(truth))
    flats(1).to_csv("new.csv", index=False)
    assert document("evaluate m new.csv")["model"]["r2"] is None


def test_a_class_that_the_model_never_saw_is_an_error():
    table = flats().assign(size=np.where(flats()["Area"] > 90, "01", "02"))
    table.to_csv("flats.csv", index=False)
    ok(f"train flats.csv --target size --ignore id {QUICK} --out m")
    table.loc[:9, "size"] = "1"
    table.to_csv("new.csv", index=False)
    assert "not trained on the classes '1'" in ok("evaluate m new.csv").err
    scores = document("evaluate m new.csv")["model"]
    assert (scores["accuracy"], scores["balanced_accuracy"]) == pytest.approx((0.9, 2 / 3))


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("named", [True, False])
def test_an_estimator_saved_from_python(named, header):
    X, Y = datasets.bundled("iris")
    table, y = pd.DataFrame(X, columns=list("abcd")), Y.argmax(1)
    model = MLPClassifier((4,), random_state=0).fit(table if named else X, y)
    mlpcore.save(model, "m")
    flags, target = ("", "y") if header else ("--no-header", "column5")
    assert predictions(table, flags, header=header) == {"prediction": model.predict(X).tolist()}
    table.assign(y=y).to_csv("new.csv", index=False, header=header)
    assert "--target" in error("evaluate m new.csv")
    found = document(f"evaluate m new.csv --target {target} {flags}")
    assert found["model"]["accuracy"] == model.score(X, y)


@pytest.mark.parametrize(("kind", "metric"), [(MLPRegressor, "r2"), (MLPClassifier, "accuracy")])
def test_several_outputs(kind, metric):
    X, Y = datasets.bundled("iris")
    model = kind((4,), solver="lbfgs", stop=Stop(iterations=30), random_state=0).fit(X, Y)
    mlpcore.save(model, "m")
    table = pd.DataFrame(np.hstack([X, Y]), columns=list("abcdxyz"))
    found = predictions(table, "--keep x --keep y --keep z")
    assert found["prediction_3"] == model.predict(X)[:, 2].tolist()
    assert "needs 3 --target columns" in error("evaluate m new.csv --target x")
    scores = document("evaluate m new.csv --target x --target y --target z")
    assert scores["model"][metric] == pytest.approx(model.score(X, Y))


def test_a_bare_network():
    X, Y = datasets.bundled("iris")
    network = mlpcore.train(Network([4, 3, 3]), X, Y, stop=Stop(iterations=50)).network
    mlpcore.save(network, "m")
    table, outputs = pd.DataFrame(X, columns=list("abcd")), network.predict(X)
    assert predictions(table, header=False)["output_2"] == outputs[:, 1].tolist()
    table.assign(y=Y.argmax(1)).to_csv("new.csv", index=False)
    accuracy = document("evaluate m new.csv --target y")["model"]["accuracy"]
    assert accuracy == (outputs.argmax(1) == Y.argmax(1)).mean()
    assert "takes 4 columns in order, but new.csv has 5" in error("predict m new.csv")
    table.loc[2, "b"] = np.nan
    table.to_csv("new.csv", index=False)
    assert "missing in 1 row, first in data row 3" in error("predict m new.csv")
    assert "one network, 4-3-3 sigmoid, with 27 parameters" in ok("info m").out


def test_a_model_that_the_first_release_trained():
    model = str(Path(__file__).parents[1] / "version1" / "command.safetensors")
    Path("new.csv").write_text("size,zip,sold\n3,001,false\n-9,000,true\n25,000,true\n")
    found = document("predict --probabilities", model, "new.csv")["predictions"]
    assert found["predicted_sold"] == [False, True, True]
    assert found["probability_True"][1] == pytest.approx(0.6005984)
    assert document("evaluate", model, "new.csv")["model"]["accuracy"] == 1


def test_info(expected):
    found = document("info m")
    assert (found["task"], found["target"], found["trained_rows"]) == ("regression", "price", 100)
    assert (found["networks"][0]["sizes"], found["parameters"]) == ([6, 4, 1], 33)
    assert found["settings"]["solver"] == {"name": "lbfgs", "memory": 20}
    assert "effort" not in found["settings"]
    assert "'007', '012', '310'" in ok("info m").out


def test_export():
    flats()[["Area", "price"]].to_csv("flats.csv", index=False)
    ok(f"train flats.csv --target price {QUICK} --out m")
    model, areas = mlpcore.load("m"), np.array([[40.0], [120.0]])
    assert document("export m --out m.onnx")["format"] == "onnx"
    session = pytest.importorskip("onnxruntime").InferenceSession("m.onnx")
    [entry] = session.get_inputs()
    typed = areas.astype(np.float64 if "double" in entry.type else np.float32)
    exported = session.run(None, {entry.name: typed.reshape(-1, *entry.shape[1:])})[0]
    assert exported.ravel() == pytest.approx(model.predict(areas), rel=1e-4)
    ok("export m --out m.c")
    exported = Path("m.c").read_text()
    mlpcore.export_c(model, "m.c")
    assert exported == Path("m.c").read_text()


def test_export_names_its_own_extra(expected, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("mlpcore.export")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delattr(mlpcore, "export", raising=False)
    monkeypatch.setitem(sys.modules, "onnx", None)
    assert "'onnx' extra" in error("export m --out m.onnx")


def test_mistakes(expected):
    Path("cut").write_bytes(Path("m").read_bytes()[:200])
    Path("p.csv").write_text("old")
    flats().rename(columns={"Area": "Aera"}).to_csv("renamed.csv", index=False)
    flats().assign(Area="big").to_csv("words.csv", index=False)
    for command, message in {
        "predict absent flats.csv": "absent: ",
        "predict flats.csv m": "not an mlpcore file",
        "info cut": "cut is truncated",
        "predict m renamed.csv --out p.csv": "no column 'Area' for the model; did you mean 'Aera'?",
        "predict m words.csv --out p.csv": "is not a number",
        "predict m flats.csv --types zip=number": "cannot change 'zip'",
        "predict m flats.csv --probabilities": "needs a classifier",
        "predict m flats.csv --keep name": "no column 'name' for --keep",
        "predict m flats.csv --out flats.csv": "would overwrite an input",
        "predict m flats.csv --out m": "would overwrite an input",
        "predict m flats.csv --out p.xlsx": "written as CSV",
        "export m --out m.txt": "must end in .onnx or .c",
    }.items():
        assert message in error(command)
    assert Path("p.csv").read_text() == "old"
