"""Exported models, run in ONNX Runtime and as compiled C, against `predict`."""

import ctypes
import json
import locale
import re
import shutil
import subprocess
import sys
import warnings
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import mlpcore
from mlpcore import MLPClassifier, MLPRegressor, Network, Predictor, export_c, export_onnx, load
from mlpcore.cli import main
from mlpcore.export.activations import ACTIVATIONS
from mlpcore.export.onnx import model as onnx_model
from mlpcore.files import as_model
from mlpcore.layout import ACTIVATION_RANGES
from mlpcore.preprocessing import Column, Encoding, FeatureKind, Schema, Target
from mlpcore.preprocessing.derived import KEY_CODES, Curve, Key, Lookup

COMPILERS = [c for c in ("gcc", "clang") if shutil.which(c)] or list(filter(shutil.which, ["cc"]))
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
DTYPES = ["float32", "float64"]
AWKWARD = [
    "*/ x /*",
    'a"b',
    "end\\",
    "??/",
    "two\nlines",
    "größe 猫",
    "%s $name ${x}",
    "é1",
    "y" * 5000,
]


def compile_c(*arguments, compilers=COMPILERS):
    """The last compiler's output stays."""
    if not compilers:
        pytest.skip("there is no C compiler")
    for compiler in compilers:
        command = [compiler, *STRICT, *map(str, arguments), "-lm"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[:2000]


def c_library(model, folder):
    export_c(model, source := folder / "model.c")
    # A large file has more numbers but no other code, so one compiler is enough.
    compilers = COMPILERS[-1:] if source.stat().st_size > 10**6 else COMPILERS
    compile_c("-shared", "-fPIC", source, "-o", folder / "model.so", compilers=compilers)
    return ctypes.CDLL(str(folder / "model.so"))


def c_call(function, result, *arguments):
    function.restype = result
    return function(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))


def c_rows(function, rows, width, dtype):
    outputs = np.full((len(rows), width), 99, dtype)
    for row, output in zip(np.ascontiguousarray(rows), outputs, strict=True):
        c_call(function, None, row.ctypes, output.ctypes)
    return outputs


def run_c(model, X, folder):
    """Gives what `predict` would and, for a classifier, `predict_proba`."""
    library, model = c_library(model, folder), as_model(model)
    if isinstance(model, Network):
        return [c_rows(library.model_predict, X, model.sizes[-1], model.dtype)]
    rows = np.empty(X.shape)
    for place, column in enumerate(model.schema.columns):
        name = c_call(library.model_column, ctypes.c_char_p, place).decode()
        if column.kind == "text":
            texts = [None if pd.isna(text) else text.encode() for text in X[name]]
            rows[:, place] = [
                c_call(library.model_category, ctypes.c_double, place, t) for t in texts
            ]
        else:
            rows[:, place] = X[name]
    target = model.target
    if target.task == "regression":
        values = c_rows(library.model_predict, rows, len(target.scale), float)
        return [values.ravel() if target.flat else values]
    width = len(target.classes)
    probabilities = c_rows(library.model_predict_proba, rows, width, float)
    if target.task == "multilabel":
        return [c_rows(library.model_predict, rows, width, np.intc), probabilities]
    labels = {str(label).encode(): label for label in target.classes}
    indices = [c_call(library.model_predict, ctypes.c_long, row.ctypes) for row in rows]
    texts = [c_call(library.model_label, ctypes.c_char_p, index) for index in indices]
    return [np.array([labels[text] for text in texts]), probabilities]


def onnx_session(model, folder):
    path = folder / "model.onnx"
    export_onnx(model, path)
    onnx.checker.check_model(path, full_check=True)
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def run_onnx(model, X, folder):
    session = onnx_session(model, folder)
    if isinstance(model, Network):
        feed = {"X": X}
    else:
        inputs = json.loads(session.get_modelmeta().custom_metadata_map["inputs"])
        feed = {
            name: X[names].to_numpy(float) if name == "X" else X[names].fillna("").to_numpy(object)
            for name, names in inputs.items()
        }
    outputs = session.run(None, feed)
    for rows in (0, 1):
        few = session.run(None, {name: cells[:rows] for name, cells in feed.items()})
        assert [part.shape for part in few] == [part[:rows].shape for part in outputs]
    return outputs


@pytest.fixture(params=[run_onnx, run_c], ids=["onnx", "c"])
def check(request, tmp_path):
    def check(model, X, tolerance=1e-5):
        outputs, expected = request.param(model, X, tmp_path), model.predict(X)
        if not isinstance(model, Network) and as_model(model).target.classes is not None:
            labels = outputs.pop(0)
            assert labels.tolist() == expected.tolist()
            expected = model.predict_proba(X)
        (values,) = outputs
        assert values.shape == expected.shape
        assert np.isfinite(values).all()
        assert (abs(values - expected) <= tolerance * abs(expected).max(axis=0)).all()

    return check


def random_network(*arguments, seed=0, **options):
    """With weights large enough to reach the curved parts of the activations."""
    layout = Network(*arguments, **options).layout
    parameters = np.random.default_rng(seed).normal(0, 0.6, layout.parameter_count)
    return Network.from_parameters(layout, parameters.astype(layout.dtype))


def random_rows(network):
    return np.random.default_rng(1).normal(size=(40, network.sizes[0])).astype(network.dtype)


def table(rows, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "town": random.choice(["Ayr", "Bath", "Cork", None], rows),
            "offset": 1e9 + random.normal(size=rows),
            "gappy": np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows)),
            "size": random.choice(["small", "large"], rows),
            "flag": random.random(rows) < 0.5,
            "constant": 4.0,
        }
    )
    return X, (X["offset"] - 1e9 + X["gappy"].fillna(1) * (X["town"] == "Ayr")).to_numpy()


def new_rows():
    X, _ = table(60, seed=1)
    X.loc[0, "town"], X.loc[1, "town"], X.loc[2, "size"] = "unseen", "", None
    X.loc[3, "offset"], X.loc[4, "constant"] = np.nan, 5.0
    return X


TASKS = {
    "regression": (MLPRegressor, {}, lambda s: 100 * s + 7),
    "two targets": (MLPRegressor, {}, lambda s: np.c_[s, 1e-3 * s**2]),
    "poisson": (MLPRegressor, {"loss": "poisson"}, lambda s: np.round(np.exp(s / 2))),
    "binary": (MLPClassifier, {}, lambda s: np.where(s > 0, "yes", "no")),
    "three classes": (MLPClassifier, {}, lambda s: 10 * np.digitize(s, [-0.5, 0.5]) - 3),
    "multilabel": (MLPClassifier, {}, lambda s: np.c_[s > 0, s > 1, abs(s) < 1].astype(int)),
}


@cache
def fitted(task, plain):
    kind, settings, targets = TASKS[task]
    X, signal = table(120, seed=0)
    layers = {"hidden_layer_sizes": (7,)} if plain else {}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return kind(max_iter=3, random_state=0, **settings, **layers).fit(X, targets(signal))


def predictor(columns, classes, networks=None, squash=0.0):
    """One input for each column's number, each category, and each column's missing cells."""
    features = []
    for place, column in enumerate(columns):
        features.append((place, FeatureKind.MISSING, 0))
        features += [(place, FeatureKind.CATEGORY, c) for c in range(len(column.categories))]
        features += [(place, FeatureKind.NUMBER, 1)] * (column.kind != "text")
    source, kind, center = np.array(features).T.copy()
    count, outputs = len(features), len(classes)
    scale, fill = np.full(count, 0.5), np.full(count, 2.0)
    encoding = Encoding(len(columns), source, kind, center.astype(float), scale, fill, squash)
    output = "softmax" if outputs > 1 else "sigmoid"
    networks = networks or {random_network([count, 5, outputs], "tanh", output): 1.0}
    target = Target("classification", classes, np.zeros(outputs), np.ones(outputs), False)
    schema = Schema(tuple(columns), True)
    return Predictor(schema, encoding, tuple(networks), tuple(networks.values()), target)


def test_every_activation_has_its_spellings():
    assert ACTIVATIONS.keys() == ACTIVATION_RANGES.keys()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("activation", ACTIVATION_RANGES)
def test_activation(check, activation, dtype):
    hidden = "tanh" if activation in ("softmax", "exp") else activation
    network = random_network([3, 6, 4], hidden, activation, slope=1.7, dtype=dtype)
    check(network, random_rows(network), 1e-5 if dtype == "float32" else 1e-12)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("output", ["sigmoid", "silu", "softplus", "exp", "softmax"])
def test_large_sums_do_not_overflow(check, output, dtype):
    network = Network.from_arrays([np.array([[1, -1]], dtype)], [np.zeros(2, dtype)], output=output)
    check(network, np.array([[-1e4], [-100], [0], [100], [1e4]], dtype))


@pytest.mark.parametrize(
    ("waves", "dtype"),
    [((2, 3), "float32"), ((4, 1), "float64"), ((0, 2), "float32"), ((2, 0), "float64")],
)
def test_waves(check, waves, dtype):
    network = random_network([4, 5, 12, 2], ["silu", "relu"], dtype=dtype, waves=waves)
    check(network, random_rows(network))


@pytest.mark.parametrize("plain", [True, False], ids=["plain", "default"])
@pytest.mark.parametrize("task", TASKS)
def test_estimator(check, task, plain):
    check(fitted(task, plain), new_rows())


def test_loaded_predictor(check, tmp_path):
    mlpcore.save(fitted("binary", True), tmp_path / "model.safetensors")
    check(mlpcore.load(tmp_path / "model.safetensors"), new_rows())


def test_regression_of_one_column_that_is_not_flat(check):
    model = fitted("regression", True).to_predictor()
    check(replace(model, target=replace(model.target, flat=False)), new_rows())


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_units_beyond_float32(check, unit):
    X = pd.DataFrame({"a": np.linspace(5, 6, 30) * unit})
    model = MLPRegressor(hidden_layer_sizes=(4,), max_iter=3, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        check(model.fit(X, 3 * X["a"]), X)


def test_unlike_members_and_squashed_outliers(check):
    networks = {
        random_network([4, 9, 3], "relu", "softmax", dtype="float32", waves=(2, 2)): 0.5,
        random_network([4, 3, 6, 3], ["softsign", "sigmoid"], "softmax", slope=3): 0.3,
        random_network([4, 3], output="softmax", dtype="float32"): 0.2,
    }
    model = predictor([Column("a"), Column("b")], np.arange(3), networks, squash=3.0)
    check(model, pd.DataFrame({"a": [0, 1e300, -1e300, np.nan, 9], "b": [1, -40, 1e12, 2, np.nan]}))


@pytest.mark.parametrize(
    "classes",
    [[False, True], [-1.0, 2.0], np.array([3, 200], np.uint8), [2**62, 2**62 + 1], ["only"]],
    ids=["bool", "float", "uint8", "large", "one class"],
)
def test_labels_keep_their_values(check, classes):
    check(predictor([Column("a")], np.array(classes)), pd.DataFrame({"a": np.arange(-9.0, 9)}))


def test_a_threshold_moves_the_labels(check):
    network = Network.from_arrays([np.zeros((2, 2))], [[0.0, -1.0]], output="softmax")
    model = predictor([Column("a")], np.array([3, 7]), {network: 1.0})
    eager, X = (
        replace(model, target=replace(model.target, threshold=0.2)),
        pd.DataFrame({"a": [0.0]}),
    )
    assert (model.predict(X), eager.predict(X)) == (3, 7)
    check(eager, X)


def test_one_class_is_certain_even_where_its_sigmoid_vanishes(check):
    network = Network.from_arrays([np.zeros((2, 1))], [[-1e4]], output="sigmoid")
    check(predictor([Column("a")], np.array([7]), {network: 1.0}), pd.DataFrame({"a": [0.0]}))


def test_users_text_stays_text(check):
    columns = [Column(name, "text", tuple(AWKWARD)) for name in AWKWARD]
    X = pd.DataFrame({name: np.roll([*AWKWARD, "new", ""], i) for i, name in enumerate(AWKWARD)})
    check(predictor(columns, np.array(AWKWARD)), X)


def test_a_cell_means_what_it_does_in_predict(check):
    columns = [
        Column("job", "text", ("02134", "New York", "Private", "Zürich")),
        Column("flag", "text", ("False", "True")),
        Column("veneer", "text", ("None", "Stone"), gap="None"),
        Column("version 1", "text", (" a", " b", "a")),
        Column("x"),
        Column("day", "date"),
    ]
    model = predictor(columns, np.arange(2))
    model = replace(model, schema=replace(model.schema, missing=("-999", "?")))
    cells = [
        ["  Private   ", "true", " a", -999, -999],
        ["Private\t", "0", "a", 1, 2],
        [" New\u00a0York", "1.0", "b", -998, 3],
        ["Zu\u0308rich\u3000", "FALSE", "a ", np.nan, 4],
        ["02134", " ?", "-999", 0, 5],
        ["2134", "  ", "", -999, 6],
        ["Priv", "True ", "?", 2, 7],
    ]
    X = pd.DataFrame(cells, columns=["job", "flag", "version 1", "x", "day"])
    X.insert(2, "veneer", ["Stone", None, "", " None", "?", " ", "new"])
    check(model, X)
    check(model, X[5:6])


def test_text_column_without_categories(check):
    model = predictor([Column("id", "text")], np.arange(2))
    check(model, pd.DataFrame({"id": ["a", None, "b"]}))


def test_float32_network_is_plain_gemm_and_activations(tmp_path):
    network = Network([3, 5, 4, 2], ["relu", "sigmoid"], dtype="float32")
    session = onnx_session(network, tmp_path)
    model = onnx.load(tmp_path / "model.onnx")
    assert [n.op_type for n in model.graph.node] == ["Gemm", "Relu", "Gemm", "Sigmoid", "Gemm"]
    assert [(o.domain, o.version) for o in model.opset_import] == [("", 13)]
    assert model.ir_version == 7
    assert [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()] == [
        ("X", "tensor(float)", ["rows", 3]),
        ("Y", "tensor(float)", ["rows", 2]),
    ]


def test_onnx_metadata(tmp_path):
    session = onnx_session(fitted("binary", True), tmp_path)
    metadata = session.get_modelmeta().custom_metadata_map
    assert {key: json.loads(value) for key, value in metadata.items()} == {
        "columns": ["town", "offset", "gappy", "size", "flag", "constant"],
        "inputs": {"X": ["offset", "gappy", "flag", "constant"], "text": ["town", "size"]},
        "classes": ["no", "yes"],
    }
    assert [output.name for output in session.get_outputs()] == ["label", "probabilities"]


def test_onnx_gives_dates_as_iso_text(tmp_path):
    model = predictor([Column("a")], np.array(["2024-01-31", "2025-06-01"], "datetime64[D]"))
    X = pd.DataFrame({"a": np.arange(-9.0, 9)})
    assert run_onnx(model, X, tmp_path)[0].tolist() == model.predict(X).astype(str).tolist()


def test_onnx_refuses_what_it_cannot_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(onnx_model, "MAX_BYTES", 23)
    with pytest.raises(mlpcore.TooLargeError, match="take 24 bytes"):
        export_onnx(Network([2, 1]), tmp_path / "model.onnx")


@pytest.mark.parametrize("dtype", DTYPES)
def test_c_keeps_every_digit(tmp_path, dtype):
    limits = np.finfo(dtype)
    ends = [limits.max, limits.smallest_normal, 1 + limits.eps, 0]
    weights = np.array([[*np.random.default_rng(0).normal(size=200), *ends]], dtype)
    network = Network.from_arrays([weights], [np.zeros_like(weights[0])])
    assert np.array_equal(run_c(network, np.ones((1, 1), dtype), tmp_path)[0], weights)


def test_c_spells_parameters_that_are_not_finite(tmp_path):
    biases = [np.inf, -np.inf, np.nan]
    network = Network.from_parameters(Network([1, 3]).layout, [0, 0, 0, *biases])
    np.testing.assert_array_equal(run_c(network, np.ones((1, 1)), tmp_path)[0], [biases])


def test_c_lookups_at_their_edges(tmp_path):
    columns = [Column("n"), Column("t", "text", ("a\0b", "b"))]
    library = c_library(predictor(columns, np.array(["x", "y"])), tmp_path)
    cells = [
        (1, b"b"),
        (1, b"a"),
        (1, b"a\xc0\x80b"),
        (1, b" \t"),
        (0, b"b"),
        (2, b"b"),
        (-1, b"b"),
    ]
    codes = [c_call(library.model_category, ctypes.c_double, *cell) for cell in cells]
    np.testing.assert_array_equal(codes, [1, -1, 0, np.nan, -1, -1, -1])
    labels = [c_call(library.model_label, ctypes.c_char_p, index) for index in range(-1, 3)]
    assert labels == [None, b"x", b"y", None]


def test_two_c_models_in_one_optimised_program(tmp_path):
    line = Network.from_arrays([[[2.0], [3.0]]], [[1.0]])
    export_c(line, tmp_path / "line.c", name="line")
    export_c(fitted("binary", True), tmp_path / "vote.c", name="vote")
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "line.c"\n#define VOTE_DECLARATIONS_ONLY\n#include "vote.c"\n'
        "int main(void) {\n"
        "    double row[LINE_COLUMNS] = {10, 100}, y[LINE_OUTPUTS];\n"
        "    line_predict(row, y);\n"
        '    printf("%g %d %s", y[0], VOTE_COLUMNS, vote_label(1));\n'
        "}\n"
    )
    compile_c("-O2", tmp_path / "main.c", tmp_path / "vote.c", "-o", tmp_path / "main")
    assert subprocess.check_output(tmp_path / "main", text=True) == "321 6 yes"


def test_c_header_comment_gives_the_interface(tmp_path):
    export_c(fitted("binary", True), tmp_path / "model.c")
    comment, code = (tmp_path / "model.c").read_text().split("*/", 1)
    declared = re.findall(r"^\w.*\);$", code, re.MULTILINE)
    assert len(declared) == 5
    assert all(declaration in comment for declaration in declared)
    assert 'row[3]  "size": a code from model_category' in comment


@pytest.mark.skipif(not shutil.which("localedef"), reason="a German locale cannot be made")
def test_c_is_the_same_under_a_german_locale(tmp_path, monkeypatch):
    model = fitted("binary", True)
    export_c(model, tmp_path / "plain.c")
    make = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]
    if subprocess.run(make, capture_output=True).returncode:
        pytest.skip("the sources of the German locale are not installed")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE")
        assert locale.str(0.5) == "0,5"
        export_c(model, tmp_path / "german.c")
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    assert (tmp_path / "german.c").read_bytes() == (tmp_path / "plain.c").read_bytes()


@pytest.mark.parametrize("name", ["", "2fast", "my-model", "größe", "_hidden", "a\n", None])
def test_bad_name_leaves_the_old_file(tmp_path, name):
    (path := tmp_path / "model.c").write_text("old")
    with pytest.raises(ValueError if name is not None else TypeError, match=r"^name "):
        export_c(Network([1, 1]), path, name=name)
    assert path.read_text() == "old"


@pytest.mark.parametrize("export", [export_c, export_onnx])
def test_only_fitted_models_are_exported(tmp_path, export):
    with pytest.raises(NotFittedError):
        export(MLPRegressor(), tmp_path / "model")
    with pytest.raises(TypeError, match="must be a Network or a fitted"):
        export("model.safetensors", tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_without_onnx(tmp_path):
    script = (
        "import sys; sys.modules['onnx'] = None; import mlpcore; net = mlpcore.Network([1, 1]);"
        "mlpcore.export_c(net, 'model.c'); mlpcore.export_onnx(net, 'model.onnx')"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"onnx is not installed: it comes with mlpcore's 'onnx' extra" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.c"]


def test_look_ups_curves_and_a_trend(check, tmp_path):
    generator = np.random.default_rng(0)
    town, week, size = Key(0), Key(1, 7.0, np.arange(1.0, 7)), Key(1, 0.0, np.array([-3.0, 0, 4]))
    lookups = tuple(
        Lookup(keys, np.array(codes), generator.normal(size=(len(codes) + 1, 2)).astype("float32"))
        for keys, codes in [
            ((town,), [0, 3]),
            ((week,), range(1, 8)),
            ((town, size), [1, 2 * KEY_CODES, 2 * KEY_CODES + 3, 3 * KEY_CODES + 4]),
        ]
    )
    curves = (
        Curve(1, np.array([-5.0, -1, 0, 4, 8]), np.array([0.0, 2, 3, -1, 5])),
        Curve(1, np.array([0.0, 1]), np.array([0.0, 9])),
    )
    kinds = np.array([FeatureKind.NUMBER] * 7 + [FeatureKind.UNSQUASHED])
    ones = np.ones(8)
    model = Predictor(
        Schema((Column("town", "text", ("a", "b")), Column("x")), True),
        Encoding(2, np.arange(2, 10), kinds, ones, ones, 2 * ones, 3.0, lookups, curves),
        (random_network([8, 5, 1], "tanh"),),
        (1.0,),
        Target.of_values(1),
        trend=random_network([8, 1]),
    )
    cells = [*np.arange(-9, 10, 0.5), np.nan, 1e300]
    X = pd.DataFrame([(t, x) for t in ("a", "b", "c", None) for x in cells], columns=["town", "x"])
    mlpcore.save(model, tmp_path / "model")
    loaded = mlpcore.load(tmp_path / "model")
    assert np.array_equal(loaded.predict(X), model.predict(X))
    check(loaded, X, 1e-12)


@pytest.mark.parametrize("flags", ["--layers 4", ""], ids=["plain", "default"])
def test_a_model_of_the_command_line_answers_alike_by_every_way_in(check, flags, tmp_path, rng):
    jobs = {" Private": 0, " State  ": 10, " None": 20, " ?": 30}
    zips, ages = {"02134": 0, "10001": 5}, {"20": 0, "40": 1, "-999": 50}
    lines = [
        f"{job},{code},{age},{jobs[job] + zips[code] + ages[age] + rng.random()}\n"
        for job, code, age in product(jobs, zips, ages)
    ]
    data, saved, answers = (tmp_path / name for name in ("pay.csv", "model", "answers.csv"))
    data.write_text("job,zip,age,pay\n" + "".join(lines))
    options = ["--target", "pay", "--missing", "-999", "--holdout", "0", *flags.split()]
    assert main(["train", str(data), "--out", str(saved), *options]) == 0
    assert main(["predict", str(saved), str(data), "--out", str(answers)]) == 0
    model, expected = load(saved), pd.read_csv(answers).iloc[:, -1]
    assert np.corrcoef(expected, pd.read_csv(data)["pay"])[0, 1] > 0.95
    for read in (pd.read_csv, pl.read_csv, pyarrow.csv.read_csv):
        assert model.predict(read(data)) == pytest.approx(expected, abs=1e-4)
    check(model, pd.read_csv(data, dtype={"zip": str})[["job", "zip", "age"]])


def test_a_default_model_with_every_kind_of_input(check):
    model = mlpcore.load(Path(__file__).parents[1] / "version2" / "regressor.safetensors")
    generator = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "size": generator.uniform(-20, 30, 200),
            "skewed": generator.lognormal(0, 4, 200),
            "code": generator.uniform(-1, 10, 200),
            "day": generator.uniform(1.55e9, 1.65e9, 200),
            "store": [f"s{number}" for number in generator.integers(33, size=200)],
            "colour": generator.choice(["007", "é"], 200),
        }
    )
    check(model, X.mask(generator.random(X.shape) < 0.1))
