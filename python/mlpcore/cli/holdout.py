"""Choosing the rows on which a model is scored."""

from typing import NamedTuple

import numpy as np

from mlpcore._base.arrays import Array
from mlpcore.cli.dataset import Dataset
from mlpcore.cli.output import warn
from mlpcore.cli.question import Task
from mlpcore.preprocessing.kinds import fit_schema
from mlpcore.preprocessing.splits import Splitter


class HeldOut(NamedTuple):
    rows: Array  # a mask
    rule: str | None  # a sentence, unless the rows were simply drawn at random


def hold_out(dataset: Dataset, share: float, seed: int) -> HeldOut:
    count = len(dataset.y)
    none = HeldOut(np.zeros(count, dtype=bool), None)
    if count - round(share * count) < 2:
        raise ValueError(f"--holdout {share:g} of {count} rows leaves too few to train on")
    if not share:
        return none
    held = _at_random(dataset, share, seed) if dataset.times is None else _latest(dataset, share)
    if held.rows.sum() < 2:
        warn(f"{count:,} rows are too few to hold any out, so there are no scores")
        return none
    if dataset.weights is not None and not all(
        dataset.weights[side].any() for side in (held.rows, ~held.rows)
    ):
        raise ValueError("--weight is 0 in all the held-out rows or in all the others")
    if dataset.y.ndim > 1 and (lost := np.isnan(dataset.y[~held.rows]).all(axis=0)).any():
        raise ValueError(
            f"only held-out rows have a value of {dataset.targets[lost.argmax()]!r}; "
            "train on all rows with --holdout 0"
        )
    return held


def _at_random(dataset: Dataset, share: float, seed: int) -> HeldOut:
    table = fit_schema(dataset.X).table(dataset.X)
    stratify = dataset.task is Task.classification and dataset.y.ndim == 1
    splitter = Splitter.of(table, dataset.y, stratify, dataset.groups)
    rule = None
    if dataset.groups is not None:
        rule = "The rows of each group were held out together, or not at all."
    elif splitter.ties is not None:
        rule = "Copies of a row were held out together, or not at all."
    return HeldOut(splitter.held_out(share, seed), rule)


def _latest(dataset: Dataset, share: float) -> HeldOut:
    """Rows of one moment stay together, so the cut is the one that comes nearest to the share."""
    times = dataset.times
    moments, counts = np.unique(times.to_numpy(), return_counts=True)
    if len(moments) < 2:
        raise ValueError(f"--time {times.name!r} has only one value, so no rows are the latest")
    later = len(times) - np.cumsum(counts)[:-1]
    rows = times.to_numpy() > moments[abs(later - share * len(times)).argmin()]
    first = str(times[rows].min()).removesuffix(" 00:00:00")
    return HeldOut(rows, f"The held-out rows are the latest, with {times.name!r} from {first} on.")
