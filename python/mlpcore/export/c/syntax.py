"""Numbers, text and arrays in C's spelling. All of it is ASCII, whatever the locale."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from string import Template
from textwrap import indent

from mlpcore._base.arrays import Array

_NOT_FINITE = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
_LONGEST_STRING = 4095  # that C99 promises
# All but printable ASCII, and what could end a string, open or close a comment or start a trigraph.
_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\*?]')


@dataclass(frozen=True)
class Real:
    """A floating type: its name, the suffix of its constants, and the digits that keep it exact."""

    name: str
    suffix: str
    digits: int

    def literal(self, value: float) -> str:
        digits = f"{value:.{self.digits - 1}e}"
        return _NOT_FINITE.get(digits, digits + self.suffix)

    def array(self, name: str, values: Array) -> str:
        return array(self.name, name, map(self.literal, values.ravel().tolist()), per_line=4)


DOUBLE = Real("double", "", 17)
REALS = {"float32": Real("float", "f", 9), "float64": DOUBLE}


def fill(template: str, **values: object) -> str:
    """Put the values in place of $names. A $ inside a value stays as it is."""
    return Template(template).substitute(values)


def array(kind: str, name: str, items: Iterable[str], per_line: int = 1) -> str:
    remaining = iter(items)
    lines = iter(lambda: ", ".join(islice(remaining, per_line)), "")
    body = "".join(f"    {line},\n" for line in lines)
    return f"static {kind} const {name}[] = {{\n{body}}};\n"


def block(head: str, statements: Iterable[str]) -> str:
    return f"{head} {{\n{indent(''.join(statements), '    ')}}}\n"


def quoted(text: str) -> str:
    """A string literal that is safe inside a comment too."""
    escaped = _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], utf8(text))
    return f'"{escaped.decode("ascii")}"'


def string(text: str) -> str:
    """A constant that points to the text, however long it is."""
    if len(data := utf8(text)) <= _LONGEST_STRING:
        return quoted(text)
    return "(const char[]){" + "".join(f"'\\{byte:03o}', " for byte in data) + "0}"


def utf8(text: str) -> bytes:
    # A zero byte would cut the text short, so it takes its two-byte form.
    return text.encode().replace(b"\0", b"\xc0\x80")
