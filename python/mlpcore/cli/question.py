"""What the user asks of a table: the columns' roles, and the task that the targets pose."""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Annotated, Any

import numpy as np
from typer import Option

from mlpcore._base.arrays import Array
from mlpcore.cli.options import WeightColumn
from mlpcore.cli.output import listed
from mlpcore.cli.reading import Frame
from mlpcore.losses import Huber, Quantile
from mlpcore.preprocessing.cells import spelling
from mlpcore.preprocessing.kinds import stored_kind

# Whole numbers are taken for classes if they have no more values than digits, grades or months
# have, and each comes often enough to be learned.
_FEW_CLASSES = 12
_ROWS_PER_CLASS = 5

_column = partial(Option, metavar="COLUMN")


class Task(StrEnum):
    classification = "classification"
    regression = "regression"


@dataclass(frozen=True)
class Question:
    """What to predict, and from what."""

    target: Annotated[list[str], _column(help="The column to predict. Repeats.")]
    task: Annotated[
        Task | None,
        Option(
            metavar="NAME", help="classification or regression; by default, as the target suggests."
        ),
    ] = None
    ignore: Annotated[list[str] | None, _column(help="A column to leave out. Repeats.")] = None
    weight: WeightColumn = None
    group: Annotated[
        str | None, _column(help="Rows that share its value are held out together, or not at all.")
    ] = None
    time: Annotated[
        str | None, _column(help="Hold out the latest rows by this date or number.")
    ] = None


def choose_task(targets: Frame, asked: Task | None, loss: Any) -> tuple[Task, str]:
    """The task, and the reason for it."""
    for name, cells in targets.items():
        _check_target(repr(name), cells, asked)
    is_for_quantities = isinstance(loss, Huber | Quantile) or loss in ("absolute", "poisson")
    if targets.shape[1] > 1:
        return _task_of_several(targets, asked, is_for_quantities)
    [(name, cells)] = targets.items()
    distinct, target = cells.nunique(), repr(name)
    if asked:
        return asked, "--task says so"
    if stored_kind(cells) != "number":
        if distinct > max(_FEW_CLASSES, len(cells) / 2):
            raise ValueError(
                f"the target {target} is text with {distinct:,} values in {len(cells):,} rows, "
                "like a name or an ID; if they are classes, add --task classification"
            )
        return Task.classification, f"{target} holds {distinct:,} labels"
    if is_for_quantities:
        return Task.regression, "the loss is one for quantities"
    if loss == "cross_entropy":
        return Task.classification, "the loss is one for classes"
    are_few = distinct <= max(2, min(_FEW_CLASSES, len(cells) / _ROWS_PER_CLASS))
    if are_few and _are_whole(cells):
        override = "use --task regression if they are quantities"
        return Task.classification, f"{target} holds only {distinct} whole numbers; {override}"
    return Task.regression, f"{target} holds {distinct:,} different numbers"


def target_values(targets: Frame, task: Task) -> Array:
    """Of shape (rows,) for one target, and otherwise (rows, targets)."""
    if targets.shape[1] > 1:
        values = np.asarray(targets.astype(np.float64))
        return values if task is Task.regression else values.astype(np.int64)
    cells = targets.iloc[:, 0]
    if task is Task.regression:
        return np.asarray(cells.to_numpy(np.float64))
    kind = stored_kind(cells)
    if kind == "number" and not _are_whole(cells):  # the classifier refuses fractions
        kind, cells = "text", cells.astype("category").map(spelling)
    return np.asarray(cells, {"number": np.int64, "boolean": bool, "text": object}[kind])


def _check_target(name: str, cells: Any, asked: Task | None) -> None:
    kind, cells = stored_kind(cells), cells.dropna()
    if kind == "date":
        raise ValueError(f"the target {name} holds dates; give it as a number, such as of days")
    if cells.nunique() < 2:
        raise ValueError(f"the target {name} has only one value, so there is nothing to learn")
    if asked is Task.regression and kind == "text":
        raise ValueError(
            f"--task regression needs numbers, but {name} holds text such as {cells.iloc[0]!r}"
        )


def _task_of_several(
    targets: Frame, asked: Task | None, is_for_quantities: bool
) -> tuple[Task, str]:
    if texts := [name for name, cells in targets.items() if stored_kind(cells) == "text"]:
        raise ValueError(
            f"several targets must be numbers or booleans, but {listed(texts)} holds text; train "
            f"a model for each, or for yes and no add --types {texts[0] + '=boolean'!r}"
        )
    values = np.asarray(targets.astype(np.float64))
    are_flags = (np.isin(values, (0, 1)) | np.isnan(values)).all()
    if asked is Task.classification and not are_flags:
        raise ValueError(
            "several targets can be classes only if each is 0 or 1; train a model for each"
        )
    if asked:
        return asked, "--task says so"
    if are_flags and not is_for_quantities:
        return Task.classification, "each target is a label that a row has or lacks"
    return Task.regression, "the targets are numbers"


def _are_whole(cells: Any) -> bool:
    return bool(((cells % 1 == 0) & (cells.abs() < 2**63)).all())
