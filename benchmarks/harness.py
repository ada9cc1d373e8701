"""Timing, the machine's peak, and the tables that the suites fill."""

import ctypes
import functools
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

THREADS = (1, 2)
_LEAST_SECONDS = 0.04
_ENOUGH_SECONDS = 2  # a contender that has run this long has averaged its own noise


@dataclass
class Contender:
    """`run(n)` does the work n times, inside `context`, and returns its answer."""

    run: Callable[[int], Any]
    context: Callable[[], AbstractContextManager[Any]] = nullcontext
    least: int = 1  # repeats, so that set-up does not count


def repeated(call: Callable[[], Any], context: Any = nullcontext) -> Contender:
    def run(count: int) -> Any:
        for _ in range(count - 1):
            call()
        return call()

    return Contender(run, context)


def blas_threads(threads: int) -> Callable[[], AbstractContextManager[Any]]:
    return lambda: threadpool_limits(threads, user_api="blas")


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def settle() -> None:
    """Wait for the last contender's threads to stop spinning, but not for ever."""
    for _ in range(20):
        used = time.process_time()
        time.sleep(0.012)  # the system counts other threads' time in ticks of up to 10 ms
        if time.process_time() - used < 0.002:
            break


def _long_enough(contender: Contender, count: int) -> tuple[int, float]:
    """A count of repeats that can be timed, from this one up, and its seconds."""
    while True:
        seconds = timed(functools.partial(contender.run, count))[0]
        # A new count may be compiled first, so a slow first try is made again.
        if seconds >= _LEAST_SECONDS and getattr(contender.run, "compiles", False):
            seconds = timed(functools.partial(contender.run, count))[0]
        if seconds >= _LEAST_SECONDS:
            return count, seconds
        count *= max(2, min(100, math.ceil(1.3 * _LEAST_SECONDS / seconds)))


def race(contenders: Mapping[Any, Contender], rounds: int = 3) -> dict[Any, float]:
    """Each one's best seconds for one repeat. They take turns, so noise falls on all alike."""
    counts, best, spent = {}, {}, {}
    for name, contender in contenders.items():
        settle()
        with contender.context():
            counts[name], spent[name] = _long_enough(contender, contender.least)
        best[name] = spent[name] / counts[name]
    for _ in range(rounds):
        for name, contender in contenders.items():
            if spent[name] > _ENOUGH_SECONDS:
                continue
            settle()
            with contender.context():
                seconds = timed(functools.partial(contender.run, counts[name]))[0]
                if seconds < _LEAST_SECONDS / 4:  # the first try paid for an import or the like
                    counts[name], seconds = _long_enough(contender, counts[name])
            best[name] = min(best[name], seconds / counts[name])
            spent[name] += seconds
    return best


def require_agreement(
    contenders: Mapping[Any, Contender],
    count: int,
    measure: Callable[[Any], Any] = np.asarray,
    tolerance: float = 1e-4,
) -> None:
    """The answers after `count` repeats must agree, relative to the largest."""
    answers = {}
    for name, contender in contenders.items():
        with contender.context():
            answers[name] = np.asarray(measure(contender.run(count))).ravel()
    wanted = next(iter(answers.values()))
    for name, answer in answers.items():
        np.testing.assert_allclose(
            answer, wanted, rtol=0, atol=tolerance * abs(wanted).max(), err_msg=str(name)
        )


def by_library(times: Mapping[tuple[str, Any], float]) -> dict[str, float]:
    """Each library at its best setting. Keys are (library, setting)."""
    return {name: min(t for (other, _), t in times.items() if other == name) for name, _ in times}


@functools.cache
def _peak_library() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name("peak.cpp"), f"{folder}/peak.so"
        subprocess.run(
            [
                "c++",
                "-O2",
                "-march=native",
                "-ffp-contract=fast",
                "-shared",
                "-fPIC",
                source,
                "-o",
                library,
            ],
            check=True,
        )
        spin = ctypes.CDLL(library).spin
    spin.restype, spin.argtypes = ctypes.c_double, [ctypes.c_long, ctypes.c_void_p]
    return spin


def peak_flops(threads: int = THREADS[-1]) -> float:
    """In float32, on this many threads at once, and just now."""
    spin, rates = _peak_library(), []
    settle()
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(4):
            seconds, flops = timed(
                lambda: sum(
                    pool.map(
                        lambda _: spin(20_000_000, ctypes.byref(ctypes.c_float(0.5))),
                        range(threads),
                    )
                )
            )
            rates.append(flops / seconds)
    return max(rates)


def peak_share(
    sizes: Sequence[int], rows: int, seconds: float, dtype: str, backward: bool
) -> float:
    """Of the matrix products alone."""
    products = [inputs * units for inputs, units in pairwise(sizes)]
    flops = 2 * rows * (3 * sum(products) - products[0] if backward else sum(products))
    return flops / seconds / peak_flops() * np.dtype(dtype).itemsize / 4


def random_data(sizes: Sequence[int], rows: int, dtype: str) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    return rng.standard_normal((rows, sizes[0]), dtype), rng.random((rows, sizes[-1]), dtype)


def drawn_shapes(seed: int) -> list[tuple[list[int], int]]:
    """Shapes that nothing was tuned to: odd widths, one output, 1,000 inputs, 8 layers."""
    rng = np.random.default_rng(seed)

    def odd(count: int, highest: int = 64) -> list[int]:
        return (rng.integers(2, highest // 2, count) * 2 + 1).tolist()

    layers = [
        odd(3),
        [*odd(3), 1],
        odd(9, 40),
        [1000, *odd(1), 1],
        [*odd(1), *(127 + n for n in odd(2, 200)), *odd(1)],
    ]
    return [(sizes, int(10 ** rng.uniform(2.3, 4.3))) for sizes in layers]


def is_narrow(sizes: Sequence[int]) -> bool:
    return max(sizes[1:]) <= 100


def shape_name(sizes: Sequence[int]) -> str:
    return "-".join(map(str, sizes))


def row_count(rows: int) -> str:
    return "1 row" if rows == 1 else f"{rows:,} rows"


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.mean(np.log(values))))


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{seconds * scale:.3g} {unit}".replace("1e+03", "1000")


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.1f}×" if ratio >= 10 else f"{ratio:.2f}×"


@dataclass
class Report:
    """A suite's findings as Markdown, and the speed-ups that go in the chart."""

    lines: list[str] = field(default_factory=list)
    speedups: dict[str, float] = field(default_factory=dict)
    verdicts: list[str] = field(default_factory=list)  # printed, but kept out of the page

    def target(self, name: str, figure: str, wanted: str, met: bool) -> None:
        self.verdicts.append(f"{'met ' if met else 'MISS'}  {name}: {figure} (target: {wanted})")
        print(self.verdicts[-1], file=sys.stderr, flush=True)

    def at_least(self, name: str, ratio: float, wanted: float) -> None:
        self.target(name, times(ratio), f"at least {wanted:g}×", ratio >= wanted)

    def at_most(self, name: str, ratio: float, wanted: float) -> None:
        self.target(name, times(ratio), f"at most {wanted:g}×", ratio <= wanted)

    def say(self, line: str = "") -> None:
        print(line, flush=True)
        self.lines.append(line)

    @contextmanager
    def table(self, *headings: str) -> Iterator[Callable[..., None]]:
        def row(*cells: Any) -> None:
            self.say("| " + " | ".join(map(str, cells)) + " |")

        row(*headings)
        row(*["---"] * len(headings))
        yield row
        self.say()
