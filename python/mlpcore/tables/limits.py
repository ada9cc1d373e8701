"""What a file may expand to. A small file must not be able to use up all time and memory."""

import gzip
import io
import zlib

from .errors import TableError

# Tables compress 3 to 30 times, and those of mostly zeros about 100 times. Deflate reaches
# 1,000 times, but only on one piece repeated without end.
MAX_RATIO = 200
FREE_BYTES = 256 << 20  # up to here, any ratio is allowed

MAX_ROW_BYTES = 8 << 20  # 400,000 numbers at full precision
MAX_COLUMNS = 500_000

# The workbook library sets aside 32 bytes for each cell of a sheet's rectangle, empty or not.
FREE_CELLS = 5_000_000
MAX_CELLS_PER_VALUE = 100


def check_expansion(packed: int, unpacked: int, remedy: str) -> None:
    if unpacked > max(FREE_BYTES, MAX_RATIO * packed):
        raise TableError(
            f"the file expands past the limit of {FREE_BYTES >> 20} MB or {MAX_RATIO} times its "
            f"size, whichever is more; if it is sound, {remedy}"
        )


def gunzip(data: bytes) -> bytes:
    """Decompress, and give up as soon as the part read so far is past the limit."""
    packed, unpacked = io.BytesIO(data), io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=packed) as file:
            while block := file.read(1 << 22):
                unpacked.write(block)
                check_expansion(packed.tell(), unpacked.tell(), "decompress it first")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise TableError(f"the gzip file is damaged or cut short: {error}") from None
    return unpacked.getvalue()
