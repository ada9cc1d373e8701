"""`mlpcore evaluate`: score a saved model on a table that has the answers."""

from typing import Annotated

import numpy as np
from typer import Option

from mlpcore.cli.classes import Decision
from mlpcore.cli.options import DataFile, ModelFile, Threads, WeightColumn
from mlpcore.cli.output import Output, counted
from mlpcore.cli.reading import (
    Reading,
    marks_as_text,
    refuse_infinity,
    row_weights,
    rows_with_targets,
)
from mlpcore.cli.saved import Saved
from mlpcore.predictor import Predictor

EXAMPLES = ("flats.safetensors test.csv", "from-python.safetensors test.csv --target price --json")


def evaluate(
    model: ModelFile,
    data: DataFile,
    reading: Reading,
    output: Output,
    decision: Decision,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            show_default="as in training",
            help="The column of answers. Repeats, for a model with several outputs.",
        ),
    ] = None,
    weight: WeightColumn = None,
    threads: Threads = None,
) -> None:
    """Score a saved model on a table, beside a trivial baseline."""
    saved, positive = Saved.load(model).deciding(decision)
    if not (names := target or saved.targets):
        raise ValueError(f"{model} does not record its target's name; give it with --target")
    if sorted(names) == sorted(saved.targets):
        names = saved.targets
    outputs = saved.networks[0].sizes[-1]
    # One column for a bare network's several outputs holds the number of the right output.
    has_classes = saved.task == "classification" or (not saved.task and len(names) == 1 < outputs)
    if len(set(names)) != (needed := 1 if has_classes else outputs):
        raise ValueError(f"{model} needs {counted(needed, '--target column')}, got {names}")

    from mlpcore.cli.new_rows import read_new_rows
    from mlpcore.cli.scores import Answers, score, score_classes, score_values

    if weight in names:
        raise ValueError(f"{weight!r} cannot be both the target and the weight")
    types = dict(zip(names, _target_types(saved, len(names)), strict=True))
    weighing = {weight: "number"} if weight else {}
    X, file, found = read_new_rows(
        data, saved, reading, types | weighing, "--target or --weight" if weight else "--target"
    )
    targets = file.frame[found[: len(names)]].copy()
    if isinstance(saved.model, Predictor) and has_classes and types[names[0]] == "text":
        classes = set(saved.model.classes_.tolist())  # of which one may be called NA
        targets[found[0]] = marks_as_text(file, found[0], classes.__contains__)
    refuse_infinity(data, targets)
    present = rows_with_targets(data, targets, file, saved.task != "multilabel")
    X, y = X[present], (targets if has_classes else targets.astype(np.float64))[present].to_numpy()
    y = y[:, 0] if len(names) == 1 else y
    answers = Answers(y, row_weights(data, file.frame[found[-1]][present]) if weight else None)
    if isinstance(saved.model, Predictor):
        scores = score(saved.model, X, answers, answers, names, threads, positive)
    else:
        values = saved.model.predict(X.to_numpy(), threads)
        if has_classes:
            shares = values.clip(np.finfo(values.dtype).tiny)
            shares /= shares.sum(1)[:, None]
            scores = score_classes(np.arange(outputs), shares, answers, answers)
        else:
            scores = score_values(values, answers, answers, names)
    output.document(**scores.show(output), dropped_rows=len(targets) - len(y))


def _target_types(saved: Saved, count: int) -> list[str]:
    if "target_types" in saved.notes:
        return saved.notes["target_types"]
    if not isinstance(saved.model, Predictor) or saved.task != "classification":
        return ["number"] * count
    kinds = {"b": "boolean", "O": "text", "U": "text", "M": "date"}
    return [kinds.get(saved.model.classes_.dtype.kind, "number")]
