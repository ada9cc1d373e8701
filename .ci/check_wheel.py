"""Fails unless a wheel carries the notices of the libraries that are compiled into it."""

import re
import sys
import zipfile

WANTED = {
    "xsimd": ("Johan Mabille", "Redistributions in binary form", "Boost Software License"),
    "Eigen": ("Gael Guennebaud", "Mozilla"),
    "pybind11": ("Wenzel Jakob", "Redistributions in binary form"),
}

with zipfile.ZipFile(sys.argv[1]) as wheel:
    text = wheel.read("mlpcore/THIRD_PARTY_NOTICES.txt").decode()
parts = re.split(r"^==== (\w+), ", text, flags=re.MULTILINE)
sections = dict(zip(parts[1::2], parts[2::2], strict=True))
for library, phrases in WANTED.items():
    for phrase in phrases:
        if phrase not in sections.get(library, ""):
            sys.exit(f"the wheel's notices for {library} lack {phrase!r}")
