"""Reading a table for a saved model: its columns, with the types that they had in training."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mlpcore.cli.output import counted, listed, warn
from mlpcore.cli.reading import (
    Frame,
    Reading,
    find_columns,
    headerless_width,
    marks_as_text,
    numbered_names,
    refuse_infinity,
    report_guesses,
)
from mlpcore.cli.saved import Saved
from mlpcore.network import Network
from mlpcore.predictor import Predictor
from mlpcore.preprocessing import Column, FeatureKind
from mlpcore.preprocessing.cells import spelling
from mlpcore.preprocessing.kinds import stored_kind
from mlpcore.tables import match_columns
from mlpcore.tables.cells import MISSING
from mlpcore.tables.reader import TableFile


class NewRows(NamedTuple):
    X: Frame  # under the model's names
    file: TableFile
    extras: list[str]  # the file's names for the further columns


def read_new_rows(
    path: Path, saved: Saved, reading: Reading, extras: Mapping[str, str], asker: str
) -> NewRows:
    """Read the model's inputs, and the further columns that `asker` wants, with these types."""
    reading = _as_in_training(reading, saved)
    names = _names_in_file(path, saved, reading, extras, asker)
    trained_as = match_columns(extras, names) if saved.schema.named else {}
    further = {
        names[trained_as[name]] if name in trained_as else name: kind
        for name, kind in extras.items()
    }
    inputs = {names[column.name]: _read_as(column) for column in saved.schema.columns}
    unused = dict.fromkeys(names.values(), "text")  # as text, no cell is a fault

    file = reading.read(path, unused | further | inputs)
    report_guesses(file)
    table = file.frame
    if saved.schema.named and headerless_width(table) and not match_columns(inputs, table.columns):
        raise ValueError(
            f"{path} has no header, so its columns cannot be matched by name; "
            "if they are in the order of training, add --no-header"
        )
    found = find_columns(path, table, inputs, "the model")
    X = table[found].set_axis(saved.schema.names, axis=1)
    for name, column in zip(found, saved.schema.columns, strict=True):
        # A model fitted in Python may have a category such as NA.
        if (marks := MISSING.intersection(column.categories)) and X[column.name].hasnans:
            X[column.name] = marks_as_text(file, name, marks.__contains__)
    _check_cells(path, X, saved)
    for name, column in zip(found, saved.schema.columns, strict=True):
        # A workbook or Parquet file may store the code 02134 as a number, which matches by value.
        if column.categories and str(file.written[name].type) in ("int64", "double"):
            numbers = file.written[name].to_pandas(integer_object_nulls=True)
            X[column.name] = numbers.where(X[column.name].notna())
    _report_new_categories(X, saved)
    booleans = [column.name for column in saved.schema.columns if _read_as(column) == "boolean"]
    X = X.astype(dict.fromkeys(booleans, "float64"))
    return NewRows(X, file, find_columns(path, table, further, asker))


def _read_as(column: Column) -> str:
    """A column that was empty in training has no effect, so it may hold anything."""
    return "text" if column.empty else column.kind


def _as_in_training(reading: Reading, saved: Saved) -> Reading:
    if reading.header is None and saved.notes.get("header") is False:
        reading = replace(reading, header=False)
    return replace(reading, missing=reading.marks + saved.notes.get("missing", []))


def _names_in_file(
    path: Path, saved: Saved, reading: Reading, extras: Collection[str], asker: str
) -> dict[str, str]:
    """From the name that a column had in training to its name in this file."""
    if not saved.schema.named:
        return _in_order(path, saved, reading, extras, asker)
    if reading.header is not False:
        return {name: name for name in saved.file_columns}
    names = _by_position(path, saved, reading)
    if lost := [name for name in saved.file_columns if name in extras and name not in names]:
        raise ValueError(f"{path} has too few columns to hold {listed(lost)} for {asker}")
    return names


def _read_as_text(path: Path, reading: Reading, width: int) -> TableFile:
    """Naming the columns of a file without a header keeps the empty ones in their places."""
    return reading.read(path, dict.fromkeys(numbered_names(width), "text"))


def _by_position(path: Path, saved: Saved, reading: Reading) -> dict[str, str]:
    """The width tells whether a file has all the training file's columns, or lacks some."""
    whole = saved.file_columns
    table = _read_as_text(path, reading, len(whole)).frame
    width = headerless_width(table)
    layouts = [whole, [name for name in whole if name not in saved.targets], saved.schema.names]
    if not saved.notes and width > len(whole):
        layouts = [whole + numbered_names(width)[len(whole) :]]
    layout = next((names for names in layouts if len(names) == width), None)
    if layout is None:
        widths = " or ".join(map(str, sorted({len(names) for names in layouts})))
        raise ValueError(
            f"{path} has {counted(width, 'column')} and no header, but the model needs {widths}, "
            "in the order of training"
        )
    shorter = next((names for names in layouts if len(names) == width - 1), None)
    if shorter and shorter != layout[:-1] and table.iloc[:, -1].isna().all():
        raise ValueError(
            f"{path} has no header and its last column is empty, so it is unclear which columns "
            "it has; remove the separators that end its lines, or add a header and --header"
        )
    return dict(zip(layout, numbered_names(width), strict=True))


def _in_order(
    path: Path, saved: Saved, reading: Reading, extras: Collection[str], asker: str
) -> dict[str, str]:
    """A model without names takes all the columns that nothing else claims."""
    needed = len(saved.schema.columns)
    file = _read_as_text(path, reading, needed + len(extras))
    claimed = {*find_columns(path, file.frame, extras, asker), *file.row_labels}
    others = [name for name in file.frame if name not in claimed]
    if len(others) != needed:
        raise ValueError(
            f"the model has no column names and takes {counted(needed, 'column')} in order, "
            f"but {path} has {len(others):,}; name any others with {asker}"
        )
    return dict(zip(saved.schema.names, others, strict=True))


def _check_cells(path: Path, X: Frame, saved: Saved) -> None:
    refuse_infinity(path, X)
    for column in saved.schema.columns:
        if stored_kind(X[column.name]) != _read_as(column):
            raise ValueError(
                f"--types cannot change {column.name!r}, which was {column.kind} in training"
            )
    _report_gaps(path, X, saved)


def _report_gaps(path: Path, X: Frame, saved: Saved) -> None:
    gaps = X.isna()
    if isinstance(saved.model, Predictor):
        encoding = saved.model.encoding
        had_gaps = X.columns[encoding.source[encoding.kind == FeatureKind.MISSING]]
        were_empty = [column.name for column in saved.schema.columns if column.empty]
        gaps = gaps.drop(columns=[*had_gaps, *were_empty])
    if (rows := gaps.any(axis=1)).any():
        found = (
            f"values of {listed(list(gaps.columns[gaps.any()]))} are missing in "
            f"{counted(int(rows.sum()), 'row')}, first in data row {rows.idxmax() + 1}"
        )
        if isinstance(saved.model, Network):
            raise ValueError(f"{path}: {found}, and a bare network cannot fill them in")
        warn(f"{found}; none were missing in training")


def _report_new_categories(X: Frame, saved: Saved) -> None:
    for column in saved.schema.columns:
        if column.categories and not column.ids:
            cells = X[column.name]
            distinct = cells.dropna().unique()
            is_new = np.array(column.codes(list(distinct))) == -1
            if len(unknown := cells[cells.isin(distinct[is_new])]):
                names = list(map(spelling, unknown.unique()))
                warn(
                    f"column {column.name!r} has categories that the model does not know in "
                    f"{counted(len(unknown), 'row')}: {listed(names, 3)}"
                )
