"""Columns that only number or name the rows. In a sorted table they give the target away."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from mlpcore.cli.reading import Frame
from mlpcore.preprocessing.kinds import stored_kind

# What pandas, readr and Spark call an unnamed column when a file is read and saved again.
_ONCE_UNNAMED = re.compile(r"Unnamed: 0(?:\.\d+)?|\.\.\.1|level_0|__index_level_\d+__")
_LABEL_NAME = re.compile(r"(?i)#|id|idx|index|no\.?|nr\.?|row[ ._]?(?:id|no|num|number|names?)?")
_KEY_NAME = re.compile(r".*(?:[ ._](?i:id)|[a-z]I[dD])")  # such as patient_id or PatientID


def find_row_labels(X: Frame, unnamed: Collection[str], classes: Any) -> dict[str, str]:
    """Each column of row labels, with the reason to think so. `classes` is None in a regression."""
    is_sorted = classes is not None and _comes_in_blocks(classes)
    reasons = {}
    for name, cells in X.items():
        if name in unnamed or _ONCE_UNNAMED.fullmatch(name):
            reasons[name] = "it has no name, like a saved index"
        elif _LABEL_NAME.fullmatch(name) and _are_distinct_labels(cells):
            reasons[name] = "it names each row"
        elif is_sorted and _KEY_NAME.fullmatch(name) and _are_distinct_labels(cells):
            reasons[name] = "it names each row, and the rows are sorted by class"
        elif is_sorted and X.shape[1] > 1 and _counts_rows(cells):
            reasons[name] = "it counts the rows, which are sorted by class"
    return reasons


def _are_distinct_labels(cells: Any) -> bool:
    """A few may be missing, which makes floats of whole numbers."""
    given = cells.dropna()
    is_whole = cells.dtype.kind == "i" or (
        cells.dtype.kind == "f" and cells.hasnans and (given % 1 == 0).all()
    )
    are_labels = is_whole or stored_kind(cells) == "text"
    return bool(are_labels and given.is_unique and len(given) >= 0.9 * len(cells))


def _counts_rows(cells: Any) -> bool:
    """The frame's index holds the rows' places in the file."""
    return bool(cells.dtype.kind == "i" and np.ptp(cells.to_numpy() - cells.index.to_numpy()) == 0)


def _comes_in_blocks(classes: Any) -> bool:
    return classes.ndim == 1 and int((classes[1:] != classes[:-1]).sum()) < len(set(classes))
