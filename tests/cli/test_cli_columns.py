"""Which columns and rows the commands use, and how their cells are spelt on every way in."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import mlpcore
from test_cli_support import QUICK, document, error, flats, ok

MEMORISING = "--layers 32 --activation tanh --direction lbfgs --stop iterations=150 --no-refit"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(rows=200):
    """Inputs that say nothing of the class, by which the rows are sorted."""
    values = np.random.default_rng(0).normal(size=(rows, 6)).round(4)
    return pd.DataFrame(values, columns=list("abcdef")).assign(y=np.repeat(["p", "q"], rows // 2))


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("column1", noise().to_csv()),
        ("column1", noise().to_csv(sep=" ", index_label=False)),
        ("Unnamed: 0", noise().to_csv(index_label="Unnamed: 0")),
        ("Id", noise().rename(lambda row: 3 * row + 7).to_csv(index_label="Id")),
        ("sample", noise().to_csv(index_label="sample")),
    ],
    ids=["pandas", "R", "saved twice", "named", "counting"],
)
def test_row_labels_are_not_an_input(label, text):
    Path("t.csv").write_text(text)
    command = f"train t.csv --target y {QUICK} --no-refit"
    assert f"{label!r} is taken for row labels" in ok(command).out
    assert mlpcore.load("model.safetensors").schema.names == list("abcdef")
    assert document("predict model.safetensors t.csv")["rows"] == 200
    assert document(command, "--types", f"{label}=number")["scores"]["model"]["accuracy"] > 0.9


def test_a_quantity_that_rises_by_one_stays_an_input():
    noise().assign(y=np.arange(200) ** 0.5).to_csv("t.csv", index_label="day")
    assert document(f"train t.csv --target y {QUICK}")["columns"][0]["role"] == "input"


def test_copies_of_a_row_are_held_out_together():
    pd.concat([noise()] * 3).to_csv("t.csv", index=False)
    assert document(f"train t.csv --target y {MEMORISING}")["scores"]["model"]["accuracy"] < 0.7


def test_a_group_is_held_out_whole_and_is_no_input():
    table = pd.concat([noise().assign(customer=np.arange(200))] * 3)
    table["a"] += np.random.default_rng(1).normal(0, 0.01, 600)
    table.to_csv("t.csv", index=False)
    command = f"train t.csv --target y {MEMORISING}"
    assert document(f"{command} --ignore customer")["scores"]["model"]["accuracy"] > 0.9
    assert document(f"{command} --group customer")["scores"]["model"]["accuracy"] < 0.7
    assert mlpcore.load("model.safetensors").schema.names == list("abcdef")


@pytest.mark.parametrize("flags", ["", "--ignore day"])
def test_time_holds_out_the_latest_rows(flags):
    days = pd.date_range("2024-01-01", periods=50).repeat(4)
    table = noise().assign(day=days, y=np.where(days >= "2024-02-10", 100.5, np.arange(200) % 2))
    table.sample(frac=1, random_state=0).to_csv("t.csv", index=False)
    command = f"train t.csv --target y --time day {QUICK} {flags}"
    scores = document(command)["scores"]
    assert (scores["rows"], scores["baseline"]["rmse"]) == (40, pytest.approx(100))
    assert "'day' from 2024-02-10 on" in ok(command).out


def test_several_targets():
    table = noise().drop(columns="y").eval("u = 2 * a + 5").eval("v = 100 * b")
    table.to_csv("t.csv", index=False)
    found = document(f"train t.csv --target v --target u {QUICK} --out m --report page.html")
    assert found["target"] == ["v", "u"]
    assert min(each["r2"] for each in found["scores"]["by_target"].values()) > 0.99
    assert mlpcore.load("m").schema.names == list("abcdef")
    predicted = document("predict m t.csv")["predictions"]
    assert predicted["predicted_u"] == pytest.approx(table["u"].tolist(), abs=0.5)
    assert document("evaluate m t.csv --target u --target v")["model"]["r2"] > 0.99
    assert (
        "held_out_rmse"
        in document("compare t.csv --target v --target u --iterations 3")["methods"][0]
    )


def test_several_targets_that_are_labels():
    table = noise().assign(u=lambda t: t["a"] > 0, v=lambda t: (t["b"] > 0).astype(int))
    table.to_csv("t.csv", index=False)
    ok(f"train t.csv --target u --target v {QUICK} --out m --report page.html")
    assert document("evaluate m t.csv")["by_target"]["v"]["roc_auc"] > 0.99
    columns = document("predict m t.csv --probabilities")["predictions"]
    assert list(columns) == ["predicted_u", "predicted_v", "probability_u", "probability_v"]
    assert "'y' holds text" in error("train t.csv --target u --target y")


def test_the_same_answers_in_python_from_the_same_file():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "work": generator.choice([" Private", " State", " ?"], 90),
            "zip": generator.choice(["02134", "10115", "00501"], 90),
            "size": generator.choice([-999, 1, 2, 3], 90),
        }
    )
    table["y"] = (table["work"] == " State") + 2.5 * (table["zip"] == "02134") + table["size"] % 7
    table.to_csv("t.csv", index=False)
    ok(f"train t.csv --target y --missing -999 {QUICK} --out m")
    by_command = document("predict m t.csv")["predictions"]["predicted_y"]
    assert by_command == pytest.approx(table["y"].tolist(), abs=0.2)
    assert mlpcore.load("m").predict(pd.read_csv("t.csv")).tolist() == by_command


def test_a_model_from_python_brings_its_target_and_a_category_called_na():
    table = pd.DataFrame({"land": ["NA", "DE", "FR", None] * 10, "y": [5.0, 1, 2, 9] * 10})
    model = mlpcore.MLPRegressor((4,), random_state=0).fit(table[["land"]], table["y"])
    mlpcore.save(model, "m")
    table.to_csv("t.csv", index=False)
    assert document("predict m t.csv")["predictions"] == {
        "predicted_y": model.predict(table).tolist()
    }
    assert document("evaluate m t.csv")["model"]["r2"] > 0.99


def test_kept_columns_are_copied_as_written():
    kept = {
        "long": ["123456789012345678", "", "123456789012345679"],
        "code": ["12E3", "1.10", "5"],
        "land": ["NA", "?", "DE"],
        "day": ["01/02/2024", "02/02/2024", ""],
        "zip": ["007", "012", "310"],
        "note": ["=A1", "1", "2"],
    }
    flats().to_csv("t.csv", index=False)
    ok(f"train t.csv --target price {QUICK} --out m")
    flats(3).assign(**kept).to_csv("new.csv", index=False)
    command = "predict m new.csv" + "".join(f" --keep {name}" for name in kept)

    def copied(flags):
        columns = zip(*rows_of(ok(f"{command} {flags}").out), strict=True)
        return {name: cells for name, *cells in columns if name in kept}

    assert copied("--verbatim") == kept
    assert copied("") == kept | {"zip": ["'007", "'012", "310"], "note": ["'=A1", "1", "2"]}
    assert document(command)["predictions"]["long"] == [cell or None for cell in kept["long"]]


def test_a_column_that_was_empty_in_training_has_no_effect():
    flats().assign(note="NA").to_csv("t.csv", index=False)
    flats().assign(note="sunny").to_csv("new.csv", index=False)
    ok(f"train t.csv --target price {QUICK} --out m")
    assert ok("predict m new.csv") == ok("predict m t.csv")


def test_a_class_called_na():
    table = noise().assign(y=lambda t: np.where(t["a"] > 0, "NA", np.where(t["b"] > 0, "EU", "AS")))
    table.loc[0, "y"] = ""
    table.to_csv("t.csv", index=False)
    command = f"train t.csv --target y {QUICK} --out m"
    assert "if 'NA' is a class, train with --types 'y=text'" in ok(command).err
    assert document(f"{command} --types y=text")["dropped_rows"] == 1
    assert mlpcore.load("m").classes_.tolist() == ["AS", "EU", "NA"]
    assert document("evaluate m t.csv")["rows"] == 199


def test_predict_keeps_its_rows_in_step_with_the_file():
    flats()[["Area", "price"]].to_csv("t.csv", index=False)
    ok(f"train t.csv --target price {QUICK} --out m")
    pd.DataFrame({"Area": [50, None, 70]}).to_csv("new.csv", index=False)
    assert document("predict m new.csv")["rows"] == 3
    Path("new.csv").write_text("Area,price\n50,1\n,\n70,2\n,\n")
    assert "no prediction is made for 1 row of empty cells" in ok("predict m new.csv").err
    Path("new.csv").write_text("Area,price\n-,$\n50,1\n70,2\n")
    assert error("predict m new.csv") == error("train new.csv --target price")


def test_one_line_says_which_encoding_was_taken():
    table = flats().assign(town=["Москва", "Казань"] * 50)
    table.to_csv("t.csv", index=False, encoding="cp1251")
    for command in (f"train t.csv --target price {QUICK} --out m", "predict m t.csv"):
        [line] = ok(command).err.splitlines()
        assert "was read as cp1251" in line
    assert ok("predict m t.csv --encoding cp1251").err == ""


def test_the_default_path_is_replaced_only_by_a_model_for_the_same_question():
    path = Path("model.safetensors")
    for name in ("t.csv", "other.csv"):
        flats().to_csv(name, index=False)
    for _ in range(2):
        ok(f"train t.csv --target price {QUICK}")
    before = path.read_bytes()
    assert "a model of 'price'; choose another path with --out" in error(
        "train t.csv --target Area"
    )
    assert "from t.csv" in error("train other.csv --target price")
    flats().drop(columns="zip").to_csv("t.csv", index=False)
    assert "from another table" in error("train t.csv --target price")
    assert path.read_bytes() == before
    safetensors.numpy.save_file({"weight": np.ones(3)}, path)
    assert "other than an mlpcore model" in error("train t.csv --target price")
    ok(f"train t.csv --target price {QUICK} --out {path}")


def test_several_targets_with_gaps():
    table = noise(80)[["a", "b"]].eval("u = 2 * a").eval("v = a - b")
    table.loc[::2, "u"] = table.loc[1::2, "v"] = table.loc[0, "v"] = np.nan  # no row has both
    table.to_csv("t.csv", index=False)
    found = document(f"train t.csv --target u --target v {QUICK} --out m --report page.html")
    assert (found["trained_rows"], found["dropped_rows"]) == (79, 1)
    assert found["scores"]["model"]["r2"] > 0.95
    expected = mlpcore.load("m").predict(table) - table[["u", "v"]]
    assert document("evaluate m t.csv")["model"]["mae"] == pytest.approx(
        expected.abs().mean().mean()
    )
    table.assign(u=np.nan).to_csv("t.csv", index=False)
    assert "no row has a value of 'u'" in error("train t.csv --target u --target v")


def test_codes_that_a_file_stores_as_numbers():
    table = noise(60).assign(zip=["02134", "00501", None] * 20)
    table.to_csv("t.csv", index=False)
    ok(f"train t.csv --target a {QUICK} --holdout 0 --out m")
    table.astype({"zip": float}).astype({"zip": "Int64"}).to_parquet("t.parquet")
    assert document("predict m t.parquet") == document("predict m t.csv")


@pytest.mark.parametrize("name", ["id", "PatientID", "patient_id"])
def test_a_key_with_a_gap_does_not_give_sorted_classes_away(name):
    keys = pd.Series(np.arange(60) ** 2, dtype="Int64").mask(np.arange(60) == 3)
    noise(60).assign(**{name: keys}).to_csv("t.csv", index=False)
    ok(f"train t.csv --target y {QUICK} --holdout 0 --out m")
    assert mlpcore.load("m").schema.names == list("abcdef")
