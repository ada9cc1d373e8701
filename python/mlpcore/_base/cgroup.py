"""The CPU and memory limits of a Linux container."""

import math
from collections.abc import Iterator
from pathlib import Path


def _numbers(path: Path) -> list[float]:
    """The numbers in a control file. There are none if it is absent or sets no limit."""
    try:
        return [value for value in map(float, path.read_text().split()) if value > 0]
    except (OSError, ValueError):
        return []


def _folders(controller: str, root: Path) -> Iterator[Path]:
    """This process's group and those above it, since the tightest limit of any applies."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            # Version 2 has one tree, and version 1 has one for each controller.
            tree = root / "sys/fs/cgroup" / (controller if controllers else "")
            relative = Path(group.lstrip("/"))
            yield from (tree / folder for folder in (relative, *relative.parents))


def cpu_quota(root: Path = Path("/")) -> float:
    quota = math.inf
    for folder in _folders("cpu", root):
        old = _numbers(folder / "cpu.cfs_quota_us") + _numbers(folder / "cpu.cfs_period_us")
        for pair in (_numbers(folder / "cpu.max"), old):
            if len(pair) == 2:
                quota = min(quota, pair[0] / pair[1])
    return quota


def memory_limit(root: Path = Path("/")) -> float:
    names = ("memory.max", "memory.limit_in_bytes")
    files = [folder / name for folder in _folders("memory", root) for name in names]
    return min((limit for file in files for limit in _numbers(file)), default=math.inf)
