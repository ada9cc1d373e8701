"""Copies the notices of the libraries that are compiled into the core, from those libraries.

Usage: notices.py OUTPUT XSIMD_INCLUDE EIGEN_INCLUDE PYBIND11_INCLUDE
"""

import re
import sys
from importlib import metadata
from pathlib import Path

# Its name and home, the headers that the core includes, and the package that may have brought them.
LIBRARIES = (
    ("xsimd", "https://github.com/xtensor-stack/xsimd", ["xsimd/xsimd.hpp"], "pythran"),
    ("Eigen", "https://eigen.tuxfamily.org", ["Eigen/Cholesky"], "cmeel-eigen"),
    (
        "pybind11",
        "https://github.com/pybind/pybind11",
        ["pybind11/pybind11.h", "pybind11/numpy.h", "pybind11/stl.h"],
        "pybind11",
    ),
)
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/|(?:^[ \t]*//[^\n]*\n)+", re.DOTALL | re.MULTILINE)
LEGAL = re.compile(r"copyright|licen[cs]e", re.IGNORECASE)


def header_notices(folder: Path, headers: list[str]) -> list[str]:
    """The distinct legal comments in these headers, and in all of the library that they include."""
    waiting, seen, notices = [(folder / header).resolve() for header in headers], set(), []
    while waiting:
        if (path := waiting.pop(0)) in seen:
            continue
        seen.add(path)
        text = path.read_text("utf-8", "replace")
        notices += [comment.strip() for comment in COMMENT.findall(text) if LEGAL.search(comment)]
        named = [base / name for name in INCLUDE.findall(text) for base in (path.parent, folder)]
        waiting += [included.resolve() for included in named if included.is_file()]
    return list(dict.fromkeys(notices))


def licence_files(package: str) -> list[str]:
    """None where the package is not installed, as in a build against the system's libraries."""
    return [
        f"The licence file of {package} {found.version}:\n\n{file.read_text('utf-8').strip()}"
        for found in list(metadata.distributions(name=package))[:1]
        for file in found.files or ()
        if file.name == "LICENSE"
    ]


def main(output: str, *folders: str) -> None:
    parts = ["mlpcore's compiled core holds code from these libraries, unchanged."]
    for (name, home, headers, package), folder in zip(LIBRARIES, folders, strict=True):
        notices = header_notices(Path(folder), headers)
        if not notices:
            sys.exit(f"the headers of {name} in {folder} hold no notice")
        parts += [f"==== {name}, whose source is at {home} ====", *licence_files(package), *notices]
    Path(output).write_text("\n\n".join(parts) + "\n", "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
