"""Times every feature beside its peers, with the answers checked equal. Needs idle cores."""

import argparse
import importlib
import os
import platform
import re
import time
import traceback
import warnings
from importlib.metadata import version
from pathlib import Path

# These hold NumPy's BLAS to an older CPU's kernels. It reads them as it loads, so they go first.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info

import mlpcore
from harness import Report, peak_flops

SUITES = (
    "full_batch",
    "adam",
    "predict",
    "bfloat16",
    "own_loop",
    "serving",
    "methods",
    "overheads",
    "estimators",
    "frames",
    "read_table",
    "fashion",
    "scale",
    "many_cores",
    "large_tables",
    "solver_race",
)
DATA_SUITES = ("second_order", "proben1", "accuracy", "messy", "effort", "intervals")
LIBRARIES = ("numpy", "scikit-learn", "torch", "jax", "onnxruntime", "lightgbm", "catboost")
CHARTED = {"full_batch": "Full-batch iteration", "adam": "Adam step", "predict": "Prediction"}


def cpu_name() -> str:
    """With its family and model, since a virtual machine may give little more than the brand."""
    facts = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in facts:
        return platform.machine()
    return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"


def blas_kernels() -> str:
    found = {
        f"{library['internal_api']} {library['version']}, kernel {library.get('architecture')}"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    return "; ".join(sorted(found))


def describe_machine(seed: int) -> Report:
    report, config = Report(), mlpcore.show_config()
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    for line in (
        f"CPU: {cpu_name()}. Its float32 FMA peak was {peak_flops(1) / 1e9:.0f} GFLOP/s on one "
        f"thread and {peak_flops(2) / 1e9:.0f} on two.",
        f"mlpcore {config['version']}: {config['instruction_set']}, {config['compiler']}. "
        f"bfloat16 is {config['bfloat16']}.",
        f"Python {config['python']}, {libraries}.",
        f"BLAS of NumPy and SciPy: {blas_kernels()}.",
        f"Shapes were drawn from seed {seed}.",
    ):
        report.say(f"- {line}")
    return report


def draw_chart(reports: dict[str, Report], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(15, 5), layout="constrained")
    for axes, (suite, title) in zip(figure.subplots(1, len(CHARTED)), CHARTED.items(), strict=True):
        names, ratios = zip(*reports[suite].speedups.items(), strict=True)
        axes.bar_label(axes.barh(names, ratios), fmt="%.1f×", padding=2)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set(title=title, xlabel="times the fastest peer's speed", xlim=(0, 1.35 * max(ratios)))
        axes.invert_yaxis()
    figure.savefig(path, dpi=80)


def update(page: Path, reports: dict[str, Report]) -> None:
    """Replace what stands between <!-- name --> and <!-- end --> for each report."""
    text = page.read_text("utf-8")
    for name, report in reports.items():
        body = "\n".join(report.lines).strip()
        before, marker, rest = text.partition(f"<!-- {name} -->\n")
        if marker:
            text = f"{before}{marker}{body}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text, "utf-8")
    if set(CHARTED) <= set(reports) and next(reversed(reports)) in CHARTED:
        draw_chart(reports, page.parent / "images" / "speed.png")


def run_suite(name: str, report: Report, options: argparse.Namespace) -> bool:
    """Whether it ran to its end. One that fails does not stop the others."""
    print(f"\n## {name}\n")
    warnings.simplefilter("ignore", ConvergenceWarning)  # the epochs are fixed on purpose
    warnings.filterwarnings("ignore", "Got `batch_size`")
    try:
        importlib.import_module(f"suites.{name}").run(report, options)
    except Exception:
        traceback.print_exc()
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SUITES + DATA_SUITES)
    parser.add_argument("--seed", type=int, default=0, help="draws some of the shapes")
    parser.add_argument(
        "--data",
        type=Path,
        help=f"a folder with tables/, messy/ and proben1/, for {', '.join(DATA_SUITES)}",
    )
    parser.add_argument(
        "--split", type=int, default=0, help="of the tables: 0 is reported, so tune on others"
    )
    parser.add_argument(
        "--recorded",
        action="store_true",
        help="take CatBoost's errors from messy/peer_scores.csv, and do not run or time it",
    )
    parser.add_argument(
        "--update", type=Path, help="write the figures into this page, such as docs/performance.md"
    )
    options = parser.parse_args()
    suites = options.only or SUITES + (DATA_SUITES if options.data else ())
    if options.data is None and set(suites) & set(DATA_SUITES):
        parser.error("that suite needs --data")

    finished, failed, summary = {"machine": describe_machine(options.seed)}, [], []
    try:
        for name in suites:
            report, start = Report(), time.monotonic()
            if run_suite(name, report, options):
                finished[name] = report
            else:
                failed.append(name)
            summary += [f"\n{name} ({time.monotonic() - start:.0f} s)", *report.verdicts]
            if options.update:
                update(options.update, finished)
    finally:
        print("\n## Verdicts", *summary, sep="\n")
    if failed:
        raise SystemExit(f"\nThese failed, and their figures were not written: {' '.join(failed)}")


if __name__ == "__main__":
    main()
