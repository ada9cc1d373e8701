"""`mlpcore compare`: race directions and step rules on a table, from one starting point."""

import math
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from mlpcore._base.arrays import Array
from mlpcore._base.machine import thread_count
from mlpcore._engine.method import Method
from mlpcore.cli.dataset import Dataset
from mlpcore.cli.holdout import hold_out
from mlpcore.cli.options import DataFile, Holdout, PlotFile, Threads
from mlpcore.cli.output import Output, warn
from mlpcore.cli.overview import introduce
from mlpcore.cli.question import Question, Task
from mlpcore.cli.reading import Frame, Reading
from mlpcore.cli.saved import describe_networks
from mlpcore.cli.settings import ModelFlags, parse_setting, table_flag
from mlpcore.directions import DIRECTIONS, Direction, Steepest
from mlpcore.errors import DivergenceWarning
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import Target
from mlpcore.preprocessing.kinds import fit_schema
from mlpcore.preprocessing.scaling import standard_encoding
from mlpcore.steps import Adaptive, Fixed, Parabolic, StepRule
from mlpcore.stopping import Stop
from mlpcore.training import train

EXAMPLES = (
    "flats.csv --target price",
    "iris.csv --target species --step adaptive --step adaptive,increase=1.2",
    "iris.csv --target species --direction cg --direction lbfgs --out race.svg",
)

_LM_PARAMETERS = 1000  # with more, it would spend its time on a handful of iterations

Entrants = dict[str, tuple[Direction, StepRule | None]]


def compare(
    data: DataFile,
    question: Question,
    reading: Reading,
    output: Output,
    direction: Annotated[list[str] | None, table_flag("direction", "momentum,beta=0.8")] = None,
    step: Annotated[list[str] | None, table_flag("step", "fixed,rate=0.5")] = None,
    layers: Annotated[str, Option(help="Hidden layer sizes, as in 64,32.")] = "16",
    activation: Annotated[str, Option(help="Of the hidden layers.")] = "tanh",
    squared: Annotated[
        bool, Option("--squared", help="Use the squared loss for classes too, as lm needs.")
    ] = False,
    iterations: Annotated[int, Option(min=1, help="The limit for each method.")] = 200,
    seconds: Annotated[float, Option(min=0, help="The time limit for each method.")] = 10,
    out: PlotFile = Path("mlpcore-compare.png"),
    holdout: Holdout = 0.2,
    seed: Annotated[int, Option(help="For the weights and the held-out rows.")] = 0,
    threads: Threads = None,
) -> None:
    """Race step rules and directions on a table, all from the same weights."""
    parameters = ModelFlags(layers=layers, activation=activation, seed=seed).parameters()
    stop, chosen = Stop(iterations=iterations, seconds=seconds), _chosen(direction, step)

    from mlpcore.cli.pictures import check_picture_path, save_loss_curves
    from mlpcore.cli.scores import Answers, score

    check_picture_path(out, data)
    dataset = Dataset.read(data, question, reading)
    held = hold_out(dataset, holdout, seed).rows
    rows, known = dataset.X[~held], dataset.y[~held]
    weights, answers = dataset.weights_of(~held), Answers(dataset.y[held], dataset.weights_of(held))
    classifies = dataset.task is Task.classification
    start = _untrained(rows, known, classifies, parameters)
    [network] = start.networks
    X = start.encoding.rows(start.schema.table(rows)).to_array(False, thread_count(threads))
    Y = start.target.encode(known if classifies else known.reshape(len(known), -1))
    loss = "cross_entropy" if classifies and not squared else "squared"
    metric = "accuracy" if classifies else "rmse"
    entrants = chosen or _all(loss == "squared" and len(network.parameters) <= _LM_PARAMETERS)
    for way, rule in entrants.values():  # so that the last is not refused after the others ran
        Method.checked(network.layout, way, rule, loss, "mean", 0.0, None)

    facts = introduce(dataset, output)
    output.say(f"Racing on {len(known):,} rows, from {describe_networks([network])}...")
    results, records = {}, []
    for label, (way, rule) in entrants.items():
        began = time.perf_counter()
        with warnings.catch_warnings(action="ignore", category=DivergenceWarning):  # in the table
            result = results[label] = train(
                network,
                X,
                Y,
                sample_weight=weights,
                direction=way,
                step=rule,
                loss=loss,
                stop=stop,
                threads=threads,
            )
        elapsed, value = time.perf_counter() - began, math.nan
        if held.any():
            model = replace(start, networks=(result.network,))
            scores = score(
                model, dataset.X[held], answers, Answers(known), dataset.targets, threads
            )
            value = scores.model[metric]
        records.append(
            {
                "method": label,
                "loss": result.loss,
                f"held_out_{metric}": value,
                "iterations": result.iterations,
                "seconds": elapsed,
                "stopped_by": result.reason,
            }
        )
    records.sort(key=lambda record: results[str(record["method"])].loss)
    output.table(records)
    save_loss_curves(results, f"Training loss for {', '.join(dataset.targets)}", out)
    output.say(f"Saved the loss curves to {out}.")
    starting_loss = next(iter(results.values())).history.loss[0]
    output.document(**facts, starting_loss=starting_loss, methods=records, plot=out)


def _chosen(directions: list[str] | None, steps: list[str] | None) -> Entrants:
    """Each direction with each of the rules that it can use, or else with its own."""
    if not (directions or steps):
        return {}
    rules = {text: parse_setting("step", text) for text in steps or ()}
    ways = {text: parse_setting("direction", text) for text in directions or [Steepest.name]}
    entrants: Entrants = {}
    for text, way in ways.items():
        usable = {label: rule for label, rule in rules.items() if rule.name in way.rules}
        if unusable := [label for label in rules if label not in usable]:
            warn(f"{text} does not run with {' or '.join(unusable)}, as {way.why_not}")
        entrants |= {f"{text} + {label}": (way, rule) for label, rule in usable.items()}
        if not usable:
            entrants[_label(text, way)] = (way, None)
    return entrants


def _all(with_lm: bool) -> Entrants:
    rules = (Fixed(), Adaptive(), Parabolic())
    entrants: Entrants = {f"steepest + {rule.name}": (Steepest(), rule) for rule in rules}
    ways = [kind() for name, kind in DIRECTIONS.items() if name != "lm" or with_lm]
    return entrants | {_label(way.name, way): (way, None) for way in ways}


def _label(text: str, way: Direction) -> str:
    return f"{text} + {way.default_step.name}" if way.rules else text


def _untrained(X: Frame, y: Array, classifies: bool, parameters: dict[str, Any]) -> Predictor:
    """A plain network's preprocessing, and random weights to start from."""
    schema = fit_schema(X)
    encoding = standard_encoding(schema, schema.table(X), None, True)
    if classifies:
        target = Target.of_labels(y).with_one_output_for_two_classes()
    else:
        values = y.reshape(len(y), -1)
        target = Target.of_values(values.shape[1]).standardized(values, None, "squared")
    sizes = [len(encoding.source), *parameters["hidden_layer_sizes"], target.outputs]
    output, _ = target.output_and_loss(None)
    network = Network(sizes, parameters["activation"], output, seed=parameters["random_state"])
    return Predictor(schema, encoding, (network,), (1.0,), target)
