"""`mlpcore train`: reading, the task, settings, scores and the report."""

import io
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mlpcore
from mlpcore import Adaptive, Fixed, Huber, Momentum, Parabolic, Stop
from mlpcore.cli import main
from mlpcore.cli.settings import ModelFlags
from mlpcore.directions import DIRECTIONS
from mlpcore.steps import STEP_RULES
from test_cli_support import QUICK, document, error, flats, ok, pictures

PRICE = "train flats.csv --target price --ignore id"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flats().to_csv("flats.csv", index=False)


def weights(path="model.safetensors"):
    return mlpcore.load(path).networks[0].parameters.tolist()


def test_says_how_it_read_each_column_and_beats_the_baseline():
    found = document(f"{PRICE} {QUICK}")
    assert [(c["column"], c["role"], c["type"]) for c in found["columns"]] == [
        ("id", "ignored", "text"),
        ("Area", "input", "number"),
        ("zip", "input", "text"),
        ("price", "target", "number"),
        ("lift", "input", "boolean"),
        ("sold", "input", "date"),
    ]
    assert (found["task"], found["scores"]["rows"]) == ("regression", 20)
    assert found["scores"]["model"]["r2"] > 0.99
    assert found["scores"]["baseline"]["r2"] <= 0
    assert mlpcore.load("model.safetensors").schema.columns[1].categories == ("007", "012", "310")


def test_the_default_is_the_default_model():
    found = document(f"{PRICE} --no-refit")
    assert mlpcore.load("model.safetensors").report["default_model_"]
    assert found["scores"]["model"]["r2"] > 0.9


def test_says_which_rows_the_saved_model_saw():
    assert "trained on all 100 rows. The scores are from a first" in ok(f"{PRICE} {QUICK}").out
    refitted = weights()
    assert "only the 80 rows not held out" in ok(f"{PRICE} {QUICK} --no-refit").out
    assert weights() != refitted
    assert document(f"{PRICE} {QUICK} --holdout 0")["scores"] is None
    assert weights() == refitted


def test_the_seed_matters_and_the_threads_do_not():
    for name, flags in {"a": "--threads 1", "b": "--threads 2 --seed 0", "c": "--seed 1"}.items():
        ok(f"{PRICE} {QUICK} --holdout 0 --out {name} {flags}")
    assert weights("a") == weights("b") != weights("c")


def test_rows_without_a_target_are_dropped_aloud():
    table = flats()
    table.loc[[3, 4, 50], "price"] = np.nan
    table.to_csv("flats.csv", index=False)
    assert "dropped 3 of 100 rows, which have no 'price'" in ok(f"{PRICE} {QUICK}").err
    found = document(f"{PRICE} {QUICK}")
    assert (found["rows"], found["dropped_rows"], found["trained_rows"]) == (97, 3, 97)


@pytest.mark.parametrize(
    ("values", "flags", "classes"),
    [
        (["b", "a"], "", ["a", "b"]),
        ([True, False], "", [False, True]),
        ([-1, 1, 2], "", [-1, 1, 2]),
        ([0.5, 1.0], "--task classification", ["0.5", "1"]),
        ([0.5, 1.0], "", None),
        ([1, 2, 3], "--task regression", None),
        ([1, 2, 3], "--loss poisson", None),
        (range(30), "", None),
    ],
)
def test_the_task(values, flags, classes):
    flats().assign(price=np.resize(list(values), 100)).to_csv("flats.csv", index=False)
    task = "classification" if classes else "regression"
    assert f"Task: {task}, since" in ok(f"{PRICE} {QUICK} --no-refit {flags}").out
    assert document("info model.safetensors")["classes"] == classes


def test_a_class_of_one_row_stays_in_training():
    flats().assign(price=["a"] * 69 + ["b"] * 30 + ["c"]).to_csv("flats.csv", index=False)
    scores = document(f"{PRICE} {QUICK} --no-refit")["scores"]
    assert mlpcore.load("model.safetensors").classes_.tolist() == ["a", "b", "c"]
    expected = -(14 * np.log(55 / 80) + 6 * np.log(24 / 80)) / 20
    assert scores["baseline"] == pytest.approx(
        {"accuracy": 0.7, "balanced_accuracy": 0.5, "log_loss": expected}
    )


def test_too_few_rows_to_hold_out():
    flats(4).to_csv("flats.csv", index=False)
    assert "too few to hold any out" in ok(f"{PRICE} {QUICK}").err


def test_reading_flags_reach_the_reader():
    rows = "".join(f"{n}|{n},250|0{n}/02/2024|ж|{n * 1.5}\n".replace(".", ",") for n in range(1, 9))
    text = f"a|b|c|d|e\n{rows}9|-9|09/02/2024|ж|7\nTotal|1|||1\n"
    Path("odd.txt").write_bytes(text.encode("cp1251"))
    flags = "--delimiter | --decimal , --encoding cp1251 --skip-rows 1 --no-header --day-first"
    flags += " --totals --missing -9 --types column1=text"
    columns = document(f"train odd.txt --target column5 {QUICK} {flags}")["columns"]
    assert [(c["type"], c["missing"], c["values"]) for c in columns[1:4]] == [
        ("number", 1, "1.25 to 8.25, mean 4.750"),
        ("date", 0, "2024-02-01 to 2024-02-09"),
        ("text", 0, "1 different: 'ж'"),
    ]
    assert columns[0]["type"] == "text"
    with pd.ExcelWriter("book.xlsx") as book:
        flats(20).to_excel(book, sheet_name="Old", index=False)
        flats(30).to_excel(book, sheet_name="New", index=False)
    for sheet in ("New", "2"):
        assert (
            document(f"train book.xlsx --target price {QUICK} --sheet {sheet} --out m")["rows"]
            == 30
        )


CONFIG = """
layers = [5, 3]
activation = "tanh"
restarts = 1
alpha = 0.01
loss = { name = "huber", delta = 50 }
direction = { name = "momentum", beta = 0.5 }
step = { name = "adaptive", rate = 0.05, undo = false }
stop = { iterations = 7, gradient = "none" }
"""


def test_flags_override_the_config_key_by_key():
    Path("run.toml").write_text(CONFIG)
    ok(f"{PRICE} --config run.toml --layers 6,2 --step increase=1.1 --stop loss=1e-9")
    model = mlpcore.load("model.safetensors")
    expected = {
        "hidden_layer_sizes": (6, 2),
        "activation": "tanh",
        "restarts": 1,
        "alpha": 0.01,
        "loss": Huber(50),
        "solver": Momentum(0.5),
        "step": Adaptive(0.05, increase=1.1, undo=False),
        "stop": Stop(loss=1e-9, gradient=None, iterations=7),
    }
    assert {name: model.settings[name] for name in expected} == expected
    assert (model.networks[0].sizes[1:], model.report["n_iter_"]) == ((6, 2, 1), 7)
    assert ModelFlags(Path("run.toml"), step=["parabolic"]).parameters()["step"] == Parabolic()


def test_flags_take_lists():
    ok(f"{PRICE} --layers 3 --step fixed,rate=[0.1,0.2] --batch-size 16 --stop iterations=2")
    settings = mlpcore.load("model.safetensors").settings
    assert (settings["step"], settings["batch_size"]) == (Fixed([0.1, 0.2]), 16)
    assert ModelFlags(activation="relu,tanh").parameters()["activation"] == ["relu", "tanh"]


@pytest.mark.parametrize("kind", [*DIRECTIONS.values(), *STEP_RULES.values()])
def test_every_python_field_is_a_setting(kind):
    text = ",".join([kind.name, *(f"{field.name}={field.default}" for field in fields(kind))])
    flag = "direction" if kind.name in DIRECTIONS else "step"
    assert kind() in ModelFlags(**{flag: [text]}).parameters().values()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("layer = [3]", "run.toml has no setting 'layer'; did you mean 'layers'?"),
        ("[stop]\npatiense = 3", "did you mean 'patience'?"),
        ("[step]\nname = 'adaptive'\nincrese = 2", "did you mean 'increase'?"),
        ("direction = 'lbgfs'", "did you mean 'lbfgs'?"),
        ("[step]\nrate = 2", "step needs a name"),
        ("restarts = 'two'", "restarts must be an integer"),
        ("stop = 3", "stop must be a [stop] table"),
        ("layers = [", "run.toml is not valid TOML"),
    ],
)
def test_a_bad_config(config, message):
    Path("run.toml").write_text(config)
    assert message in error(f"{PRICE} --config run.toml")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target aera", "no column 'aera' for --target; did you mean 'Area'?"),
        ("--ignore zpi", "did you mean 'zip'?"),
        ("--types zipp=text", "no column 'zipp' for --types"),
        ("--types zip", "NAME=TYPE"),
        ("--ignore price", "both the target and ignored"),
        ("--target sold", "holds dates"),
        ("--target zip --task regression", "needs numbers"),
        ("--task guess", "--task"),
        ("--holdout 20", "below 1"),
        ("--holdout 0.999", "too few to train on"),
        ("--threads 0", "--threads"),
        ("--seed -1", "seed must be at least 0"),
        ("--layers 4,x", "layers must be an integer"),
        ("--layers 1000000000000", "too large"),
        ("--step adaptive,rate=-1", "adaptive: rate must be above 0"),
        ("--stop 100", "--stop expected KEY=VALUE"),
        ("--direction lm --step fixed", "cannot use the Fixed step rule"),
        ("--step fixed,rate=1e9", "diverged"),
        ("--config absent.toml", "absent.toml: "),
        ("--out absent/m.safetensors", "cannot be written"),
        ("--out .", "is a folder"),
        ("--out ./flats.csv", "would overwrite an input file"),
        ("--report model.safetensors", "would overwrite the --out file"),
        ("--layer 3", "--layers"),
    ],
)
def test_a_mistake_gives_one_line_and_loses_nothing(flags, message):
    Path("model.safetensors").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in error(f"{PRICE} --out model.safetensors {flags}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_tables_that_pose_no_problem():
    assert "absent.csv" in error("train absent.csv --target price")
    assert "like a name or an ID" in error("train flats.csv --target id")
    flats().assign(price=1).to_csv("flats.csv", index=False)
    assert "only one value" in error(PRICE)
    flats().assign(Area=[1.5] * 99 + [np.inf]).to_csv("flats.csv", index=False)
    assert "'Area' has inf in data row 100" in error(PRICE)


def test_a_checkpoint_resumes_both_fits():
    command = f"{PRICE} --layers 4 --step adaptive"
    ok(f"{command} --stop iterations=40 --out whole")
    ok(f"{command} --stop iterations=15 --checkpoint run")
    assert "other settings" in error(f"{command} --seed 0 --alpha 1 --checkpoint run")
    ok(f"{command} --stop iterations=40 --checkpoint run")
    assert weights() == weights("whole")
    assert Path("run.refit").exists()
    assert mlpcore.load("model.safetensors").settings["checkpoint"] is None


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    assert main(f"{PRICE} {QUICK}".split()) == 0
    assert "Training: 100%" in terminal.getvalue()


def test_a_warning_takes_one_line():
    [line] = ok(f"{PRICE} --layers 4 --max-iter 2").err.splitlines()
    assert line.startswith("warning: Stopped after 2 iterations")


def test_the_report_is_self_contained():
    scores = document(f"{PRICE} {QUICK} --report page.html")["scores"]
    page = Path("page.html").read_text("utf-8")
    assert f"{scores['baseline']['rmse']:.1f}" in page
    assert not re.search(r'<script|<link|href=|src="(?!data:)', page)
    _, residuals, training = pictures(page)
    assert "Residuals" in residuals
    assert "iteration" in training


def test_users_text_is_never_markup():
    name, labels = "<script>[/b]\x1b[2J", ["$\\x{$", "<b>[red]&", "猫"]
    flats().assign(**{name: np.resize(labels, 100)}).to_csv("flats.csv", index=False)
    out = ok(f"train flats.csv --ignore id {QUICK} --report page.html --target", name).out
    assert "<script>[/b] [2J" in out
    assert "'<b>[red]&'" in out
    assert "\x1b" not in out
    page = Path("page.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<b>", page)
    assert all(label in pictures(page)[0] for label in labels)
