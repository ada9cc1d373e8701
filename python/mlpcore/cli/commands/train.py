"""`mlpcore train`: from a table to a scored and saved model."""

import sys
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

from mlpcore._base.arrays import Array
from mlpcore.cli.classes import ClassWeights, Decision, parse_class_weights, usual_positive
from mlpcore.cli.dataset import Dataset
from mlpcore.cli.holdout import hold_out
from mlpcore.cli.options import DataFile, Holdout, Threads
from mlpcore.cli.output import Output, listed
from mlpcore.cli.overview import introduce
from mlpcore.cli.paths import check_outputs
from mlpcore.cli.question import Question, Task
from mlpcore.cli.reading import Reading, headerless_width, numbered_names
from mlpcore.cli.saved import Notes, Saved, column_importances, describe_networks, with_notes
from mlpcore.cli.settings import ModelFlags
from mlpcore.files import save
from mlpcore.predictor import Predictor
from mlpcore.preprocessing.kinds import stored_kind

EXAMPLES = (
    "flats.csv --target price --out flats.safetensors --report flats.html",
    "iris.csv --target species --layers 16 --step adaptive,rate=0.05",
    "sales.xlsx --target units --ignore id --config run.toml",
    "payments.csv --target fraud --time day --threshold 0.1",
)

_DEFAULT_OUT = "model.safetensors"


def train(
    data: DataFile,
    question: Question,
    settings: ModelFlags,
    reading: Reading,
    output: Output,
    decision: Decision,
    class_weight: ClassWeights = None,
    out: Annotated[
        Path | None, Option(show_default=_DEFAULT_OUT, help="Where to save the model.")
    ] = None,
    report: Annotated[Path | None, Option(help="Write an HTML page of scores and plots.")] = None,
    holdout: Holdout = 0.2,
    refit: Annotated[
        bool, Option(help="After scoring, train again on all rows and save that model.")
    ] = True,
    checkpoint: Annotated[
        Path | None, Option(help="Save progress here, and resume from it if it exists.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Train a model on a table, score it on held-out rows, and save it."""
    parameters, model_path = settings.parameters(), out or Path(_DEFAULT_OUT)
    # A checkpoint is tied to its rows, so the second fit needs its own.
    refit_checkpoint = Path(f"{checkpoint}.refit") if checkpoint else None
    checkpoints = {"--checkpoint": checkpoint, "--checkpoint's companion": refit_checkpoint}
    check_outputs({"--out": model_path, "--report": report, **checkpoints}, [data, settings.config])

    dataset = Dataset.read(data, question, reading, parameters.get("loss"))
    classes, positive = _classes(dataset, decision)
    if class_weight:
        parameters["class_weight"] = parse_class_weights(class_weight, classes)
    held, rule = hold_out(dataset, holdout, parameters["random_state"])
    notes = _notes(dataset, reading, positive)
    if out is None:
        _protect_another_model(model_path, dataset, notes)
    facts = introduce(dataset, output)

    from mlpcore.cli.scores import Answers, score

    if report:  # before training, in case a library is missing
        from mlpcore.cli.report import write_report

    def fit(rows: Array | slice, path: Path | None) -> Predictor:
        count = len(dataset.y[rows])
        output.say(f"Training on {count:,} rows, with {len(held) - count:,} held out...")
        run = {"n_jobs": threads, "checkpoint": path, "verbose": sys.stderr.isatty()}
        return decision.applied(dataset.fit(rows, **parameters, **run).to_predictor(), positive)

    model, trained_rows = fit(~held, checkpoint), int((~held).sum())
    scores = scored = None
    coverage = f"The saved model was trained on all {len(held):,} rows."
    if held.any():
        answers, known = (Answers(dataset.y[s], dataset.weights_of(s)) for s in (held, ~held))
        scores = score(model, dataset.X[held], answers, known, dataset.targets, threads, positive)
        scored = scores.show(output)
        if refit:
            model, trained_rows = fit(slice(None), refit_checkpoint), len(held)
            coverage += " The scores are from a first fit without the held-out rows."
        else:
            coverage = f"The saved model saw only the {trained_rows:,} rows not held out."

    notes["trained_rows"], notes["scores"] = trained_rows, scored
    save(with_notes(model, notes), model_path)
    networks = describe_networks(model.networks)
    summary = [
        f"Model: {networks}.",
        model.report["stop_message_"],
        coverage,
        *filter(None, [rule]),
    ]
    for line in (*summary, f"Saved the model to {model_path}."):
        output.say(line)
    if report:
        write_report(report, dataset, model, scores, summary)
        output.say(f"Wrote the report to {report}.")
    output.document(
        **facts,
        scores=scored,
        importances=column_importances(model),
        trained_rows=trained_rows,
        iterations=model.report["n_iter_"],
        stop_reason=model.report["stop_reason_"],
        model=model_path,
        report=report,
    )


def _classes(dataset: Dataset, decision: Decision) -> tuple[list[Any] | None, int]:
    """The classes, if there is one target of them, and the place of the positive one."""
    if dataset.task is not Task.classification or dataset.y.ndim > 1:
        return None, decision.positive_place(None)
    classes, counts = np.unique(dataset.y, return_counts=True)
    labels = classes.tolist()
    return labels, decision.positive_place(labels, usual_positive(classes, counts))


def _notes(dataset: Dataset, reading: Reading, positive: int) -> Notes:
    width = 0 if reading.header else headerless_width(dataset.table)
    return {
        "table": dataset.path.name,
        "target_types": [stored_kind(dataset.table[name]) for name in dataset.targets],
        "positive": positive,
        "file_columns": numbered_names(width) or list(dataset.table.columns),
        "header": not width,
        "missing": reading.marks,
    }


def _protect_another_model(path: Path, dataset: Dataset, notes: Notes) -> None:
    """A path that the user did not choose is replaced only by a model for the same question."""
    if not path.exists():
        return
    try:
        saved = Saved.load(path)
    except ValueError:
        content = "something other than an mlpcore model"
    else:
        table = saved.notes.get("table", notes["table"])  # version 1 files lack it
        same_columns = saved.notes.get("file_columns") == notes["file_columns"]
        if same_columns and (table, saved.targets) == (notes["table"], dataset.targets):
            return
        content = f"a model of {listed(saved.targets)}" if saved.targets else "another model"
        if (table, same_columns) != (notes["table"], True):
            content += f" from {table}" if table != notes["table"] else " from another table"
    raise ValueError(
        f"{path} already holds {content}; choose another path with --out, "
        f"or replace it with --out {path}"
    )
