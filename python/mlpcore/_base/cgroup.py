"""The CPU and memory limits of a Linux container."""

import math
import os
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
    for line in membership.read_bytes().splitlines() if membership.exists() else []:
        _, controllers, group = os.fsdecode(line).split(":", 2)  # a folder's name is any bytes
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


def _file_cache(folder: Path) -> float:
    """The part of a group's use that the kernel would give up to make room."""
    stat = folder / "memory.stat"
    sizes = dict(map(str.split, stat.read_text().splitlines())) if stat.exists() else {}
    # Version 1 counts the groups below only in its totals.
    names = ("active_file", "inactive_file")
    return sum(float(sizes.get(f"total_{name}") or sizes.get(name, 0)) for name in names)


def memory_left(root: Path = Path("/")) -> float:
    """The least that any group above this process has left, after all of its processes' use."""
    left = math.inf
    for folder in _folders("memory", root):
        for limit in _numbers(folder / "memory.max") + _numbers(folder / "memory.limit_in_bytes"):
            use = _numbers(folder / "memory.current") + _numbers(folder / "memory.usage_in_bytes")
            left = min(left, limit - max(sum(use) - _file_cache(folder), 0))
    return max(left, 0)
