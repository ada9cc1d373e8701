"""`mlpcore evaluate`: score a saved model on a table that has the answers."""

from typing import Annotated

import numpy as np
from typer import Option

from mlpcore.cli.options import DataFile, ModelFile, Threads
from mlpcore.cli.output import Output, counted
from mlpcore.cli.reading import Reading, refuse_infinity, rows_with_targets
from mlpcore.cli.saved import Saved
from mlpcore.predictor import Predictor

EXAMPLES = ("flats.safetensors test.csv", "from-python.safetensors test.csv --target price --json")


def evaluate(
    model: ModelFile,
    data: DataFile,
    reading: Reading,
    output: Output,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            show_default="as in training",
            help="The column of answers. Repeats, for a model with several outputs.",
        ),
    ] = None,
    threads: Threads = None,
) -> None:
    """Score a saved model on a table, beside a trivial baseline."""
    saved = Saved.load(model)
    if not target and "target" not in saved.notes:
        raise ValueError(f"{model} does not record its target's name; give it with --target")
    names, outputs = target or [saved.notes["target"]], saved.networks[0].sizes[-1]
    # One column for a bare network's several outputs holds the number of the right output.
    has_classes = saved.task == "classification" or (not saved.task and len(names) == 1 < outputs)
    if len(set(names)) != (needed := 1 if has_classes else outputs):
        raise ValueError(f"{model} needs {counted(needed, '--target column')}, got {names}")

    from mlpcore.cli.new_rows import read_new_rows
    from mlpcore.cli.scores import score, score_classes, score_values

    types = dict.fromkeys(names, _target_type(saved))
    X, answers = read_new_rows(data, saved, reading, types, "--target")
    refuse_infinity(data, answers)
    present = rows_with_targets(data, answers)
    X, y = X[present], answers[present].to_numpy(None if has_classes else np.float64)
    if isinstance(saved.model, Predictor):
        scores = score(saved.model, X, y, y, threads)
    else:
        values = saved.model.predict(X.to_numpy(), threads)
        if has_classes:
            shares = values.clip(np.finfo(values.dtype).tiny)
            scores = score_classes(np.arange(outputs), shares / shares.sum(1)[:, None], y, y)
        else:
            scores = score_values(values, y, y)
    output.document(**scores.show(output), dropped_rows=len(answers) - len(y))


def _target_type(saved: Saved) -> str:
    if "target_type" in saved.notes:
        return saved.notes["target_type"]
    if not isinstance(saved.model, Predictor) or saved.task != "classification":
        return "number"
    kinds = {"b": "boolean", "O": "text", "U": "text", "M": "date"}
    return kinds.get(saved.model.classes_.dtype.kind, "number")
