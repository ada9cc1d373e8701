"""A file that holds the latest snapshot of every run of one training."""

import math
import threading
import time
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mlpcore._base.atomic import PathLike
from mlpcore._engine import container
from mlpcore._engine.run import Snapshot
from mlpcore.result import State
from mlpcore.stopping import Reason

_SHORTEST_INTERVAL = 0.25  # seconds: little work to lose, and few writes for the disk
_INTERVAL_PER_WRITE_TIME = 30  # so that writing takes about 3% of the time at most


class Checkpoint:
    """Threads may share it. Leaving its `with` block writes whatever is not on disk yet."""

    def __init__(
        self, path: PathLike, data_digest: str, settings: dict[str, Any], seed: int = 0
    ) -> None:
        self._path = Path(path)
        self._data, self._given, self._settings = data_digest, settings, _flattened(settings)
        self.seed = seed  # a seed that was drawn, not given, is replaced by the file's
        self._snapshots: dict[str, Snapshot] = {}
        self._taken: dict[str, float] = {}
        self._lock = threading.Lock()
        self._interval, self._written, self._unwritten = _SHORTEST_INTERVAL, -math.inf, False
        if self._path.exists():
            self._read()
        else:
            self._write()  # a bad path should fail now, not after hours

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._unwritten:
            self._write()

    def get(self, key: str) -> Snapshot | None:
        return self._snapshots.get(key)

    def due(self, key: str) -> bool:
        now = time.monotonic()
        return now - self._taken.setdefault(key, now) >= self._interval

    def put(self, key: str, snapshot: Snapshot) -> None:
        with self._lock:
            self._snapshots[key], self._taken[key] = snapshot, time.monotonic()
            self._unwritten = True
            if time.monotonic() - self._written >= self._interval:
                self._write()

    def _write(self) -> None:
        start = time.monotonic()
        runs = {
            key: {**run._asdict(), "state": run.state._asdict()}
            for key, run in self._snapshots.items()
        }
        container.write(
            self._path,
            "checkpoint",
            {"data": self._data, "settings": self._settings, "seed": self.seed, "runs": runs},
        )
        self._written, self._unwritten = start, False
        self._interval = max(
            _SHORTEST_INTERVAL, _INTERVAL_PER_WRITE_TIME * (time.monotonic() - start)
        )

    def _read(self) -> None:
        with container.reading(self._path, "checkpoint") as (_, content):
            data, settings = content["data"], dict(content["settings"])
            self.seed = int(content["seed"])
            for key, run in content["runs"].items():
                ended = run["ended"] and Reason(run["ended"])
                self._snapshots[key] = Snapshot(
                    State(**run["state"]), run["history"], ended, run["notes"]
                )
        advice = "; delete it or choose another path to start afresh"
        if data != self._data:
            raise ValueError(f"checkpoint {self._path} was made from other data{advice}")
        # The release that wrote the file ran with the default of any setting that it did not have.
        settings = _flattened(self._given, defaults=True) | settings
        for name, value in self._settings.items():
            if settings[name] != value:
                raise ValueError(
                    f"checkpoint {self._path} was made with other settings: {name} was "
                    f"{settings[name]}, and is now {value}{advice}"
                )


def _flattened(
    settings: dict[str, Any], prefix: str = "", defaults: bool = False
) -> dict[str, str]:
    """Each plain value as text under a dotted name, so that new settings leave the old alone."""
    flat = {}
    for name, value in settings.items():
        if is_dataclass(value):
            flat[prefix + name] = type(value).__name__
            own = {field.name: getattr(value, field.name) for field in fields(value)}
            if defaults:
                own |= {f.name: f.default for f in fields(value) if f.default is not MISSING}
            flat |= _flattened(own, f"{prefix}{name}.", defaults)
        else:
            flat[prefix + name] = str(np.array(value, dtype=object).tolist())
    return flat
