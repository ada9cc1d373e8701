"""A user's table, divided into inputs and a target, with the task that they pose."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import mlpcore
from mlpcore._base.arrays import Array
from mlpcore.cli.output import Output, counted, listed, shown, warn
from mlpcore.cli.reading import (
    Frame,
    Reading,
    find_columns,
    refuse_infinity,
    rows_with_targets,
)
from mlpcore.losses import Huber, Quantile
from mlpcore.preprocessing.cells import spelling
from mlpcore.preprocessing.kinds import stored_kind

# Whole numbers are taken for classes if they have few values, each of which comes often.
_FEW_CLASSES = 12
_ROWS_PER_CLASS = 5


class Task(StrEnum):
    classification = "classification"
    regression = "regression"


@dataclass(frozen=True)
class Question:
    """What to predict, and from what."""

    target: Annotated[str, Option(metavar="COLUMN", help="The column to predict.")]
    task: Annotated[
        Task | None,
        Option(
            metavar="NAME", help="classification or regression; by default, as the target suggests."
        ),
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to leave out. Repeats.")
    ] = None


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that have a target. `table` is the file as it was read."""

    path: Path
    table: Frame
    target: str
    X: Frame
    y: Array
    task: Task
    reason: str

    @classmethod
    def read(cls, path: Path, question: Question, reading: Reading, loss: Any = None) -> "Dataset":
        unwanted = question.ignore or []
        table = reading.read(path, dict.fromkeys(unwanted, "text"))  # as text, no cell is a fault
        [target] = find_columns(path, table, [question.target], "--target")
        ignored = find_columns(path, table, unwanted, "--ignore")
        if target in ignored:
            raise ValueError(f"{target!r} cannot be both the target and ignored")
        rows = table.loc[rows_with_targets(path, table[[target]])].drop(columns=ignored)
        if rows.shape[1] < 2:
            raise ValueError(f"{path} has no column to predict {target!r} from")
        refuse_infinity(path, rows)

        cells = rows.pop(target)
        task, reason = _choose_task(cells, question.task, loss)
        # As categories, codes such as 007 are not taken for numbers.
        X = rows.astype({name: "category" for name in rows if stored_kind(rows[name]) == "text"})
        y = _labels(cells) if task is Task.classification else cells.to_numpy(np.float64)
        return cls(path, table, target, X, y, task, reason)

    def estimator(self, **parameters: Any) -> Any:
        classifies = self.task is Task.classification
        return (mlpcore.MLPClassifier if classifies else mlpcore.MLPRegressor)(**parameters)

    def held_out(self, share: float, seed: int) -> Array:
        """Mark about this share of the rows at random, and of each class if there are classes."""
        from pandas import Series

        rows = Series(np.arange(len(self.y)))
        groups = rows.groupby(self.y) if self.task is Task.classification else rows
        held = np.zeros(len(rows), dtype=bool)
        held[groups.sample(frac=share, random_state=seed)] = True
        if (~held).sum() < 2:
            raise ValueError(f"--holdout {share:g} of {len(rows)} rows leaves too few to train on")
        if share and held.sum() < 2:
            warn(f"{len(rows):,} rows are too few to hold any out, so there are no scores")
            held[:] = False
        return held

    def columns(self) -> list[dict[str, Any]]:
        """How each of the file's columns was read."""
        roles = dict.fromkeys(self.X.columns, "input") | {self.target: "target"}
        return [
            {
                "column": name,
                "role": roles.get(name, "ignored"),
                "type": stored_kind(cells),
                "missing": int(cells.isna().sum()),
                "values": _summarise(cells.dropna()),
            }
            for name, cells in self.table.items()
        ]

    def introduce(self, output: Output) -> dict[str, Any]:
        """Say how the file was read and which task it poses, and return the same for JSON."""
        columns, (rows, width) = self.columns(), self.table.shape
        output.say(f"Read {counted(rows, 'row')} and {width:,} columns from {self.path}.")
        output.table(columns)
        output.say(f"Task: {self.task}, since {self.reason}.")
        return {
            "rows": len(self.y),
            "dropped_rows": rows - len(self.y),
            "columns": columns,
            "target": self.target,
            "task": self.task,
        }


def _choose_task(cells: Any, asked: Task | None, loss: Any) -> tuple[Task, str]:
    kind, distinct, target = stored_kind(cells), cells.nunique(), repr(cells.name)
    if kind == "date":
        raise ValueError(f"the target {target} holds dates; give it as a number, such as of days")
    if distinct < 2:
        raise ValueError(f"the target {target} has only one value, so there is nothing to learn")
    if asked is Task.regression and kind == "text":
        raise ValueError(
            f"--task regression needs numbers, but {target} holds text such as {cells.iloc[0]!r}"
        )
    if asked:
        return asked, "--task says so"
    if kind != "number":
        if distinct > max(_FEW_CLASSES, len(cells) / 2):
            raise ValueError(
                f"the target {target} is text with {distinct:,} values in {len(cells):,} rows, "
                "like a name or an ID; if they are classes, add --task classification"
            )
        return Task.classification, f"{target} holds {distinct:,} labels"
    if isinstance(loss, Huber | Quantile) or loss in ("absolute", "poisson"):
        return Task.regression, "the loss is one for quantities"
    if loss == "cross_entropy":
        return Task.classification, "the loss is one for classes"
    are_few = distinct <= max(2, min(_FEW_CLASSES, len(cells) / _ROWS_PER_CLASS))
    if are_few and _are_whole(cells):
        override = "use --task regression if they are quantities"
        return Task.classification, f"{target} holds only {distinct} whole numbers; {override}"
    return Task.regression, f"{target} holds {distinct:,} different numbers"


def _are_whole(cells: Any) -> bool:
    return bool(((cells % 1 == 0) & (cells.abs() < 2**63)).all())


def _labels(cells: Any) -> Array:
    kind = stored_kind(cells)
    if kind == "number" and not _are_whole(cells):  # the classifier refuses fractions
        kind, cells = "text", cells.astype("category").map(spelling)
    return np.asarray(cells, {"number": np.int64, "boolean": bool, "text": object}[kind])


def _summarise(cells: Any) -> str:
    kind = stored_kind(cells)
    if cells.empty:
        return "none"
    if kind == "text":
        ranked = cells.value_counts().index
        commonest = listed([text[:20] for text in ranked[:3]])
        return f"{len(ranked):,} different: {commonest}{', ...' if len(ranked) > 3 else ''}"
    if kind == "boolean":
        return f"{cells.mean():.0%} true"
    if kind == "date":
        return f"{cells.min():%Y-%m-%d} to {cells.max():%Y-%m-%d}"
    return f"{cells.min():.6g} to {cells.max():.6g}, mean {shown(float(cells.mean()))}"
