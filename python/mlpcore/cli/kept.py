"""The columns that `predict --keep` copies from its input."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mlpcore.tables.cells import is_text

_EXACT_IN_JSON = 2**53  # beyond it, JavaScript rounds a whole number


def as_written(cells: Any) -> Any:
    """Text becomes numbers only if those are written back letter for letter."""
    if not is_text(cells):
        return cells
    for kind in (pa.int64(), pa.float64()):
        try:
            cells[:20].cast(kind)  # a cast that fails is slow, so fail on few cells
            numbers = cells.cast(kind)
        except pa.ArrowInvalid:
            continue
        is_small = pc.all(pc.less(pc.abs(numbers), _EXACT_IN_JSON)).as_py()
        return numbers if is_small and numbers.cast(pa.string()).equals(cells) else cells
    return cells
