"""Measure an xlsx file before the workbook library reads it, since that has no limits."""

import io
import posixpath
import re
import zipfile
import zlib
from xml.etree import ElementTree

from .errors import TableError
from .limits import FREE_CELLS, MAX_CELLS_PER_VALUE, check_expansion

# A cell that is only formatted closes its own tag, and costs nothing.
_FILLED_CELL = re.compile(rb'c (?:[^<>]* )??r="([A-Z]{1,3})(\d{1,10})"[^<>/]*>')


def check_archive(data: bytes) -> None:
    if zipfile.is_zipfile(io.BytesIO(data)):
        try:
            parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise not_a_workbook(error) from None
        check_expansion(len(data), sum(part.file_size for part in parts), "save it as CSV")


def check_sheet(data: bytes, name: str) -> None:
    """Refuse a sheet in which a stray cell stretches a few values over a vast rectangle."""
    try:
        xml = _sheet_xml(data, name)
    except (zipfile.BadZipFile, zlib.error, EOFError, ElementTree.ParseError) as error:
        raise not_a_workbook(error) from None
    if cells := _FILLED_CELL.findall(xml):
        letters = max({column for column, _ in cells}, key=lambda column: (len(column), column))
        width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        height = max(map(int, {row for _, row in cells}))
        if width * height > max(FREE_CELLS, MAX_CELLS_PER_VALUE * len(cells)):
            raise TableError(
                f"sheet {name!r} has {len(cells):,} values but reaches to column "
                f"{letters.decode()} and row {height}, past the limit of {FREE_CELLS:,} cells or "
                f"{MAX_CELLS_PER_VALUE} for each value; delete the stray cells there"
            )


def _sheet_xml(data: bytes, name: str) -> bytes:
    """Return nothing for a workbook of another format."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return b""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        try:
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            targets = {link.get("Id"): link.get("Target", "") for link in links}
            sheets = {
                sheet.get("name"): value
                for sheet in book.iterfind(".//{*}sheet")
                for key, value in sheet.items()
                if key.endswith("}id")
            }
            return archive.read(posixpath.join("/xl", targets[sheets[name]]).lstrip("/"))
        except KeyError:
            return b""


def not_a_workbook(error: BaseException) -> TableError:
    return TableError(f"the file is damaged or is not a workbook: {error}")
