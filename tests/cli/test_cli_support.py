"""What the command line's tests share: a way to run it, and a table of every type of column."""

import base64
import contextlib
import io
import json
import re
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from mlpcore.cli import main

QUICK = "--layers 4 --activation tanh --direction lbfgs --stop iterations=60"


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def run(command, *more):
    """Run in this process. `command` is split at spaces, and `more` is passed as it is."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([*command.split(), *more])
    out.seek(0)
    return Ran(status, out.read(), err.getvalue())


def ok(command, *more):
    ran = run(command, *more)
    assert ran.status == 0, ran.err
    return ran


def document(command, *more):
    def refuse(token):
        raise AssertionError(f"{token} is not JSON")

    return json.loads(ok(command, *more, "--json").out, parse_constant=refuse)


def error(command, *more):
    """The one line that a failing command prints."""
    ran = run(command, *more)
    assert ran.status != 0
    [line] = ran.err.splitlines()
    assert line.startswith("error: ")
    return line


def pictures(page):
    """The text in each of a report's plots."""
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    return ["".join(ElementTree.fromstring(base64.b64decode(svg)).itertext()) for svg in found]


def flats(rows=100):
    generator = np.random.default_rng(0)
    area = generator.uniform(30, 150, rows).round(1)
    codes = generator.choice(["007", "012", "310"], rows)
    return pd.DataFrame(
        {
            "id": [f"F{row}" for row in range(rows)],
            "Area": area,
            "zip": codes,
            "price": (10 * area + 500 * (codes == "007") - 600).round(1),
            "lift": generator.random(rows) > 0.5,
            "sold": pd.date_range("2024-01-01", periods=rows),
        }
    )
