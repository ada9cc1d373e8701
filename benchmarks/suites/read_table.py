"""`read_table` against PyArrow's own CSV reader, both ending in a DataFrame."""

import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from harness import Report, duration, race, repeated, require_agreement, times
from mlpcore.tables import read_table


def make_table(rows: int, mixed: bool) -> pa.Table:
    """Make 20 columns of decimals, or of decimals, counts, labels and dates with some gaps."""
    rng = np.random.default_rng(0)
    columns = {f"x{i}": rng.normal(size=rows).round(5) for i in range(12 if mixed else 20)}
    if mixed:
        labels = np.array(["north", "south", "east", "west"])
        columns["x0"] = pa.array(columns["x0"], mask=rng.random(rows) < 0.05)
        columns |= {f"count{i}": rng.integers(0, 5000, rows) for i in range(4)}
        columns |= {f"label{i}": rng.choice(labels, rows) for i in range(3)}
        columns["day"] = np.datetime64("2020-01-01") + rng.integers(0, 2000, rows)
    return pa.table(columns)


def read_with_pyarrow(path: Path) -> pd.DataFrame:
    return pyarrow.csv.read_csv(path).to_pandas(date_as_object=False)


def run(report: Report, options: Namespace) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        report.table("A million rows of 20", "`read_table`", "PyArrow alone", "Ratio") as row,
    ):
        path = Path(folder) / "table.csv"
        for name in ("decimals", "mixed columns"):
            table = make_table(1_000_000, mixed=name != "decimals")
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
            readers = {
                read: repeated(partial(read, path)) for read in (read_table, read_with_pyarrow)
            }
            require_agreement(readers, 1, lambda frame: frame["x1"], tolerance=0)
            ours, alone = race(readers).values()
            row(name, duration(ours), duration(alone), times(ours / alone))
            report.at_most(f"`read_table` over PyArrow's time, {name}", ours / alone, 2)
