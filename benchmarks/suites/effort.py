"""The messy tables again, with eight times the work."""

from argparse import Namespace

from harness import Report
from suites.messy import compare


def run(report: Report, options: Namespace) -> None:
    compare(report, options, effort=8, error=0.90, time=1)
