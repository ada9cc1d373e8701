"""Take the columns out of a Parquet file."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from .cells import Cells, Grid
from .errors import TableError
from .names import tidy


def read_parquet(data: bytes) -> Grid:
    """Read all columns but an unnamed pandas index."""
    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(data)).read()
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"the Parquet file is damaged or cut short: {str(error)!r}") from None
    kept = [
        (name, cells)
        for name, cells in zip(table.column_names, table.columns, strict=True)
        if not name.startswith("__index_level_")
    ]
    return Grid(
        [tidy(name) for name, _ in kept],
        [_simplify(name, cells) for name, cells in kept],
        lambda index: f"row {index + 1}",
    )


def _simplify(name: str, cells: Cells) -> Cells:
    """Reduce Arrow's many types to those that a table is returned with."""
    stored = cells.type
    if pa.types.is_boolean(stored):
        return cells
    if pa.types.is_floating(stored) or pa.types.is_decimal(stored):
        numbers = cells.cast(pa.float64())
        return pc.if_else(pc.is_nan(numbers), None, numbers)
    if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        return cells.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_integer(stored) and (pc.max(cells).as_py() or 0) < 2**63:
        return cells.cast(pa.int64())
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        raise TableError(
            f"column {name!r} holds {stored}, not numbers, text, dates or booleans; remove it"
        ) from None
