"""The program as a whole, and the commands that race methods: demo, bench and compare."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mlpcore
from mlpcore import Fixed, Network, Stop
from mlpcore.cli.numpy_baseline import NumpyTrainer
from test_cli_support import QUICK, document, error, flats, ok, run

COMMANDS = ["train", "predict", "evaluate", "info", "export", "compare", "demo", "bench"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flats().to_csv("flats.csv", index=False)


def run_without(modules, command):
    """Run `python -m mlpcore` where these modules cannot be imported."""
    code = f"import runpy, sys; sys.modules.update(dict.fromkeys({modules})); "
    code += "runpy.run_module('mlpcore', run_name='__main__')"
    arguments = [sys.executable, "-c", code, *command.split()]
    return subprocess.run(arguments, capture_output=True, text=True)


def test_version_and_help():
    assert ok("--version").out == f"mlpcore {mlpcore.__version__}\n"
    assert all(command in ok("").out for command in COMMANDS)
    for command in COMMANDS:
        assert f"mlpcore {command}" in ok(f"{command} --help").out.partition("Examples:")[2]
    assert "'train'" in error("trian")
    assert run("train flats.csv").status == 2


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("train --help", ["sklearn", "matplotlib", "pandas", "pyarrow"]),
        ("info m", ["sklearn", "matplotlib", "pandas"]),
        ("predict m flats.csv", ["sklearn", "matplotlib"]),
    ],
)
def test_commands_import_only_what_they_use(command, unneeded):
    ok(f"train flats.csv --target price --ignore id {QUICK} --out m")
    ran = run_without(unneeded, command)
    assert (ran.returncode, ran.stderr) == (0, "")


@pytest.mark.parametrize("module", ["typer", "pandas"])
def test_without_the_extra_one_line_names_it(module):
    ran = run_without([module], "train flats.csv --target price")
    [line] = ran.stderr.splitlines()
    assert ran.returncode == 1
    assert f"{module} is not installed: it comes with mlpcore's 'cli' extra" in line


def test_ctrl_c_ends_without_a_traceback(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(mlpcore.MLPRegressor, "fit", interrupt)
    ran = run("train flats.csv --target price")
    assert (ran.status, ran.err) == (130, "")


def test_demo_reaches_95_percent_with_no_time_at_all():
    found = document("demo --seconds 0")
    rules = {record["rule"]: record for record in found["rules"]}
    assert min(rules[name]["test_accuracy"] for name in ("Adaptive", "Parabolic")) >= 0.95
    assert rules["Fixed"]["loss"] > 10 * rules["Adaptive"]["loss"]
    assert Path("mlpcore-demo.png").read_bytes().startswith(b"\x89PNG")


def test_demo_explains_itself(monkeypatch):
    monkeypatch.setattr("mlpcore.cli.commands.demo._LEAST_ITERATIONS", 5)
    out = ok("demo --seconds 0 --threads 1 --out curves.svg").out
    assert f"Instruction set {mlpcore.show_config()['instruction_set']}, 1 thread." in out
    assert "1/n" in out
    assert "cautious bound, and slow" in out
    assert "<svg" in Path("curves.svg").read_text("utf-8")
    assert "must end in .png" in error("demo --out curves.txt")


def test_bench_checks_the_losses_before_it_gives_times(monkeypatch):
    command = "bench --rows 20 --iterations 5"
    found = document(command)
    assert found["loss_difference"] < 1e-12
    assert [each["implementation"] for each in found["runs"]] == ["mlpcore", "NumPy", "pure Python"]
    assert (found["precision"], found["runs"][2]["threads"]) == ("float64", 1)
    core, _, python = found["runs"]
    ratio = python["ms_per_iteration"] / core["ms_per_iteration"]
    assert python["ratio_to_mlpcore"] == pytest.approx(ratio)
    monkeypatch.setattr(NumpyTrainer, "step", lambda self: 1.0)
    assert "the losses differ" in error(command)


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 1e-4)])
@pytest.mark.parametrize("sizes", [[4, 3], [4, 7, 5, 3]])
def test_the_numpy_baseline_follows_the_core(sizes, dtype, tolerance):
    X, Y = mlpcore.datasets.bundled("iris")
    network = Network(sizes, "sigmoid", "sigmoid", slope=1.5, dtype=dtype)
    result = mlpcore.train(network, X, Y, step=Fixed(0.7), stop=Stop(iterations=20))
    trainer = NumpyTrainer(network, X, Y, 0.7)
    np.testing.assert_allclose([trainer.step() for _ in range(21)], result.history.loss, tolerance)
    assert trainer.weights[0].dtype == dtype
    with pytest.raises(ValueError, match="only sigmoid"):
        NumpyTrainer(Network(sizes), X, Y, 0.7)


def test_compare_races_every_direction():
    found = document("compare flats.csv --target price --ignore id --layers 4 --iterations 50")
    methods = {record["method"]: record for record in found["methods"]}
    assert {"steepest + fixed", "steepest + adaptive", "cg + parabolic", "lm"} < set(methods)
    losses = [record["loss"] for record in methods.values()]
    assert losses == sorted(losses)
    assert losses[-1] < found["starting_loss"]
    assert methods["lbfgs + wolfe"]["held_out_rmse"] < 0.1 * flats()["price"].std()
    assert Path("mlpcore-compare.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("target", ["lift", "zip"])
def test_compare_starts_every_method_from_the_same_weights(target):
    command = f"compare flats.csv --target {target} --ignore id --iterations 20"
    steps = "--step fixed,rate=0.5 --step fixed,rate=0.50 --step fixed,rate=1e-30"
    found = document(f"{command} {steps}")
    first, second, idle = found["methods"]
    assert first["loss"] == second["loss"] < idle["loss"] == found["starting_loss"]
    assert "needs loss='squared'" in error(f"{command} --direction lm")


def test_compare_outlives_divergence_and_unsound_pairs():
    flags = "--direction steepest --direction cg --step fixed,rate=1e6 --holdout 0"
    ran = ok(f"compare flats.csv --target price --ignore id {flags}")
    assert "diverged" in ran.out
    assert "cg + parabolic" in ran.out
    [line] = ran.err.splitlines()
    assert line.startswith("warning: cg does not run with fixed")
