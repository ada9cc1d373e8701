"""Time read_table against PyArrow's own CSV reader, both ending in a DataFrame."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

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


def seconds(read: Callable[[Path], pd.DataFrame], path: Path, table: pa.Table) -> float:
    start = time.perf_counter()
    frame = read(path)
    elapsed = time.perf_counter() - start
    assert frame.shape == table.shape
    np.testing.assert_array_equal(frame["x0"], table["x0"].to_numpy())
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the best time counts")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name in ("decimals", "mixed"):
            table = make_table(arguments.rows, mixed=name == "mixed")
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
            # The readers take turns, so that a busy machine slows both alike.
            times = [
                [seconds(read, path, table) for read in (read_with_pyarrow, read_table)]
                for _ in range(arguments.repeats)
            ]
            alone, ours = np.min(times, axis=0)
            print(f"{name}: PyArrow {alone:.2f} s, read_table {ours:.2f} s, {ours / alone:.2f}x")


if __name__ == "__main__":
    main()
