"""From a text file's bytes to UTF-8."""

import codecs

import chardet

from .errors import TableError, option

# Unicode, and the code pages in which Windows saves CSV. Each further candidate takes some files
# from these: with the Baltic cp1257, Western text whose first accent comes late is misread.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "cp949", "gb18030", "big5hkscs"),
)
# chardet takes 2 ms a megabyte, which is over a third of the time to read a large table.
_EXAMINED_BYTES = 16 << 20
# chardet knows which letters begin and end words in prose, so it is shown cells as words.
_AS_WORDS = bytes.maketrans(b',;|\t\r\n"', b" " * 7)


def as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the text without its byte-order mark, and the name of the codec that read it."""
    if not encoding:
        words = data[: _EXAMINED_BYTES + 1].translate(_AS_WORDS)
        found = chardet.detect(
            words, max_bytes=_EXAMINED_BYTES, include_encodings=_CANDIDATES, prefer_superset=False
        )["encoding"]
        encoding = found if found and found != "ascii" else "utf-8"
    try:
        codec = codecs.lookup(encoding).name
        if codec == "utf-8" and data.isascii():  # spares a large file its copy as a string
            return data, codec
        text = data.decode(encoding)
        return (data if codec == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8), codec
    except (LookupError, UnicodeError) as error:
        raise TableError(f"cannot read this as text ({error}); set {option('encoding')}") from None
