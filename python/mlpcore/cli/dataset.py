"""A user's table, divided into inputs and targets, with the task that they pose."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlpcore
from mlpcore._base.arrays import Array
from mlpcore.cli.output import listed
from mlpcore.cli.question import Question, Task, choose_task, target_values
from mlpcore.cli.reading import (
    Frame,
    Reading,
    find_columns,
    marks_as_text,
    refuse_infinity,
    report_guesses,
    require_values,
    row_weights,
    rows_with_targets,
)
from mlpcore.cli.row_labels import find_row_labels
from mlpcore.preprocessing.kinds import stored_kind


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that have their targets. `table` is the file as it was read."""

    path: Path
    table: Frame
    roles: dict[str, str]  # of each column: input, target, ignored, weight, group or row label
    row_labels: dict[str, str]  # the reason for each
    X: Frame
    y: Array
    weights: Array | None
    groups: Array | None  # a number for each row
    times: Any  # the column of --time, or None
    task: Task
    reason: str

    @classmethod
    def read(cls, path: Path, question: Question, reading: Reading, loss: Any = None) -> Dataset:
        from mlpcore.tables import match_columns

        if question.group and question.time:
            raise ValueError("--group and --time choose the held-out rows in two ways; give one")
        file = reading.read(path, _types(question))
        report_guesses(file)
        require_values(path, file, [*question.target, *filter(None, [question.time])])
        table, roles = file.frame, _given_roles(path, file.frame, question)
        targets = [name for name, role in roles.items() if role == "target"]
        typed = match_columns(reading.given_types(), table.columns).values()
        for name in targets:
            if name in typed and stored_kind(table[name]) == "text":
                table[name] = marks_as_text(file, name, lambda mark: mark not in reading.marks)
        takes_gaps = len(targets) > 1 and (
            choose_task(table[targets], question.task, loss)[0] is Task.regression
        )
        rows = table.loc[rows_with_targets(path, table[targets], file, takes_gaps)]

        inputs = [name for name in table if name not in roles]
        refuse_infinity(path, rows[inputs + targets])
        task, reason = choose_task(rows[targets], question.task, loss)
        y = target_values(rows[targets], task)
        classes = y if task is Task.classification else None
        found = find_row_labels(rows[inputs], file.row_labels, classes)
        labels = {name: why for name, why in found.items() if name not in typed}
        if not (inputs := [name for name in inputs if name not in labels]):
            besides = f" but the row labels {listed(list(labels))}" if labels else ""
            raise ValueError(f"{path} has no column to predict {listed(targets)} from{besides}")
        roles |= dict.fromkeys(labels, "row label") | dict.fromkeys(inputs, "input")

        def column(name: str, flag: str) -> Any:
            return rows[find_columns(path, table, [name], flag)[0]]

        weight, group, time = question.weight, question.group, question.time
        # As categories, codes such as 007 are not taken for numbers.
        texts = {name: "category" for name in inputs if stored_kind(rows[name]) == "text"}
        return cls(
            path,
            table,
            roles,
            labels,
            rows[inputs].astype(texts),
            y,
            row_weights(path, column(weight, "--weight")) if weight else None,
            _numbered_groups(column(group, "--group")) if group else None,
            _checked_times(path, column(time, "--time")) if time else None,
            task,
            reason,
        )

    @property
    def targets(self) -> list[str]:
        return [name for name, role in self.roles.items() if role == "target"]

    def weights_of(self, rows: Array | slice) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def fit(self, rows: Array | slice, **parameters: Any) -> Any:
        """An estimator fitted on these rows."""
        import pandas as pd

        kind = mlpcore.MLPClassifier if self.task is Task.classification else mlpcore.MLPRegressor
        y, names = self.y[rows], self.targets
        named = pd.Series(y, name=names[0]) if y.ndim == 1 else pd.DataFrame(y, columns=names)
        groups = None if self.groups is None else self.groups[rows]
        return kind(**parameters).fit(
            self.X.iloc[rows], named, self.weights_of(rows), groups=groups
        )


def _types(question: Question) -> dict[str, str]:
    """Columns whose values do not matter are read as text, in which no cell is a fault."""
    from mlpcore.tables import match_columns

    unread = [*(question.ignore or []), *filter(None, [question.group])]
    timing = match_columns(filter(None, [question.time]), unread).values()
    types = {name: "text" for name in unread if name not in timing}
    return types | dict.fromkeys(filter(None, [question.weight]), "number")


def _given_roles(path: Path, table: Frame, question: Question) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, flag, names in (
        ("target", "--target", question.target),
        ("weight", "--weight", [question.weight]),
        ("group", "--group", [question.group]),
        ("ignored", "--ignore", question.ignore or []),
    ):
        for name in find_columns(path, table, filter(None, names), flag):
            earlier = roles.setdefault(name, role)
            if earlier != role and (earlier == "target" or role != "ignored"):
                both = "ignored" if role == "ignored" else f"the {role}"
                raise ValueError(f"{name!r} cannot be both the {earlier} and {both}")
    return roles


def _numbered_groups(cells: Any) -> Array:
    """A row without a group is a group by itself."""
    codes, distinct = cells.factorize()
    gaps = codes < 0
    if len(distinct) + gaps.sum() < 2:
        raise ValueError(f"--group {cells.name!r} has only one value, so no rows can be held out")
    codes[gaps] = range(len(distinct), len(distinct) + gaps.sum())
    numbers: Array = codes
    return numbers


def _checked_times(path: Path, cells: Any) -> Any:
    if (kind := stored_kind(cells)) not in ("date", "number"):
        raise ValueError(
            f"--time needs dates or numbers, but {cells.name!r} is {kind}; "
            f"for months such as 2024-01, add --types {cells.name + '=date'!r}"
        )
    if cells.isna().any():
        row = cells.isna().idxmax() + 1
        raise ValueError(f"{path}: --time {cells.name!r} is missing in data row {row}")
    return cells
