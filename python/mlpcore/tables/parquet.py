"""Take the columns out of a Parquet file."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from .cells import Cells, Grid
from .errors import TableError
from .limits import check_expansion
from .names import tidy


def read_parquet(data: bytes) -> Grid:
    """Read all columns but an unnamed pandas index."""
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        check_expansion(len(data), _least_size(file.metadata), "split it into smaller files")
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"the Parquet file is damaged or cut short: {str(error)!r}") from None
    kept = [
        (field.name, _periods_as_dates(field, cells))
        for field, cells in zip(table.schema, table.columns, strict=True)
        if not field.name.startswith("__index_level_")
    ]
    return Grid(
        [tidy(name) for name, _ in kept],
        [_simplify(name, cells) for name, cells in kept],
        lambda index: f"row {index + 1}",
        has_null_records=True,
    )


def _least_size(metadata: Any) -> int:
    """The decompressed pages, or a byte for each cell: a run of equal cells is stored in a few."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    pages = sum(group.total_byte_size for group in groups)
    return int(max(pages, metadata.num_rows * metadata.num_columns))


def _periods_as_dates(field: Any, cells: Cells) -> Cells:
    """Turn a pandas Period, which is stored as a count of periods since 1970, into its start."""
    # Arrow knows the type only after pandas has registered it. Until then it is in the metadata.
    if getattr(field.type, "extension_name", None) == "pandas.period":
        frequency = field.type.freq
    elif (notes := field.metadata or {}).get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(notes[b"ARROW:extension:metadata"])["freq"]
    else:
        return cells
    counts = cells.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
    periods = pd.PeriodIndex.from_ordinals(counts, freq=frequency)
    return pa.chunked_array([pa.array(periods.to_timestamp())])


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
