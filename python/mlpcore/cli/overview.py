"""Telling the user how a table was read."""

from typing import Any

from mlpcore.cli.dataset import Dataset
from mlpcore.cli.output import Output, counted, listed, one_or_all, shown
from mlpcore.preprocessing.kinds import stored_kind


def introduce(dataset: Dataset, output: Output) -> dict[str, Any]:
    """Say how the file was read and which task it poses, and return the same for JSON."""
    columns, (rows, width) = describe_columns(dataset), dataset.table.shape
    output.say(f"Read {counted(rows, 'row')} and {width:,} columns from {dataset.path}.")
    output.table(columns)
    for name, reason in dataset.row_labels.items():
        flag = f"{name}={stored_kind(dataset.table[name])}"
        output.say(
            f"{name!r} is taken for row labels and is not an input, since {reason}. "
            f"To use it, add --types {flag!r}."
        )
    output.say(f"Task: {dataset.task}, since {dataset.reason}.")
    return {
        "rows": len(dataset.y),
        "dropped_rows": rows - len(dataset.y),
        "columns": columns,
        "target": one_or_all(dataset.targets),
        "task": dataset.task,
    }


def describe_columns(dataset: Dataset) -> list[dict[str, Any]]:
    return [
        {
            "column": name,
            "role": dataset.roles[name],
            "type": stored_kind(cells),
            "missing": int(cells.isna().sum()),
            "values": _summarise(cells.dropna()),
        }
        for name, cells in dataset.table.items()
    ]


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
