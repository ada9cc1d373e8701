"""What this process may use: instruction set, threads and memory."""

import functools
import math
import os
import sys
from typing import Any

import numpy as np

from mlpcore import _core
from mlpcore._base import cgroup, checks
from mlpcore.errors import TooLargeError


def _select_instruction_set() -> str:
    available = _core.available_instruction_sets()
    name = checks.choice("MLPCORE_ISA", os.environ.get("MLPCORE_ISA") or available[0], available)
    _core.select_instruction_set(name)
    return name


def _register_with_threadpoolctl() -> None:
    # Importing threadpoolctl sets this variable, and importing mlpcore must change nothing.
    was_set = "KMP_DUPLICATE_LIB_OK" in os.environ
    import threadpoolctl

    if not was_set:
        os.environ.pop("KMP_DUPLICATE_LIB_OK", None)

    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "mlpcore"
        filename_prefixes = (os.path.basename(_core.__file__).lower(),)
        check_symbols = ("mlpcore_get_thread_limit", "mlpcore_set_thread_limit")

        def get_num_threads(self) -> int:
            return thread_count(None)

        def set_num_threads(self, threads: int) -> None:
            # On leaving a block, threadpoolctl sets the default count again. Take that as no limit.
            self.dynlib.mlpcore_set_thread_limit(0 if threads == _own_thread_count() else threads)

        def get_version(self) -> str:
            return _core.VERSION

        def set_additional_attributes(self) -> None:
            self.instruction_set = INSTRUCTION_SET

    threadpoolctl.register(Controller)


def _threads_in_environment() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(asked) if asked.isdecimal() and int(asked) > 0 else _core.MAX_THREADS


# Read once, as OpenMP does. Dask sets it to 1 in this process, meaning it for its workers.
_ENVIRONMENT_THREADS = _threads_in_environment()
INSTRUCTION_SET = _select_instruction_set()
_register_with_threadpoolctl()
_cpu_quota = functools.cache(cgroup.cpu_quota)


def usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return max(1, int(min(cpus, _cpu_quota(), _core.MAX_THREADS)))


def _own_thread_count() -> int:
    _core.note_own_threads(count := min(usable_cpus(), _ENVIRONMENT_THREADS))
    return count


_own_thread_count()  # for the core's small predictions


def thread_count(threads: Any, work: float = math.inf) -> int:
    """The threads asked for, or by default all that this process has been allowed.

    `work` of under 10,000 multiply-adds gets one: it is done sooner than the system would answer.
    """
    if threads is not None:
        return min(checks.integer("threads", threads, 1), _core.MAX_THREADS)
    if work < 10_000:
        return 1
    limit = _core.thread_limit()
    return min(limit, usable_cpus()) if limit > 0 else _own_thread_count()


def available_memory() -> float:
    if sys.platform == "linux":
        with open("/proc/meminfo") as system:
            free = [1024 * int(line.split()[1]) for line in system if "MemAvailable" in line]
        return min([*free, cgroup.memory_left()])
    if sys.platform == "win32":
        return math.inf  # Windows refuses an allocation that it cannot back
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def require_memory(size: float, what: str, advice: str = "") -> None:
    """Refuse to go on if `size` bytes are not there: Linux would grant them, then kill us."""
    # Reading the system's files takes about 0.1 ms, which only a large allocation makes up for.
    if size > 64e6 and size > (available := available_memory()):
        raise TooLargeError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB are "
            f"available{advice}"
        )


def show_config() -> dict[str, Any]:
    """Print how mlpcore was built and what it will use on this machine, and return the same."""
    config = {
        "version": _core.VERSION,
        "instruction_set": INSTRUCTION_SET,
        "available_instruction_sets": _core.available_instruction_sets(),
        "bfloat16": "native" if _core.has_bfloat16() else "not available, so float32 is used",
        "threads": thread_count(None),
        "compiler": _core.COMPILER,
        "python": sys.version.split()[0],
        "numpy": np.__version__,
    }
    for name, value in config.items():
        print(f"{name}: {', '.join(value) if isinstance(value, list) else value}")
    return config
