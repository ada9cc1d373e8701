"""A function that the C file offers to its callers."""

from dataclasses import dataclass
from textwrap import fill as wrap

from mlpcore.export.c.syntax import block


@dataclass(frozen=True)
class Function:
    """`support` holds the private data and functions that the body uses."""

    signature: str
    purpose: str
    body: str
    support: tuple[str, ...] = ()

    def description(self) -> str:
        margin = " " * 4
        purpose = wrap(self.purpose, 92, initial_indent=margin, subsequent_indent=margin)
        return f"{self.signature};\n{purpose}"

    def definition(self) -> str:
        return "\n".join([*self.support, block(self.signature, [self.body])])
