"""Whole runs side by side. They spend their time in the core, which releases the GIL."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from mlpcore import _core

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def run_jobs(
    count: int, workers: int, job: Callable[[int], bool], cancel: Callable[[], None]
) -> None:
    """Call job(0), job(1) and so on, starting them in order until one returns False.

    After an exception, `cancel` ends the jobs that are running, and the exception is raised here.
    The threads are daemons, unlike an executor's, so they never hold up the interpreter's exit.
    """
    numbers, lock = iter(range(count)), threading.Lock()
    errors: list[BaseException] = []
    going = True

    def take() -> int | None:
        with lock:  # without the GIL, two threads could be given the same number
            return next(numbers, None)

    def fail(error: BaseException) -> None:
        errors.append(error)
        cancel()

    def work() -> None:
        nonlocal going
        try:
            while going and not errors and (number := take()) is not None:
                if not job(number):
                    going = False
        except BaseException as error:
            fail(error)

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(workers, count) - 1)]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        while thread.is_alive():
            try:
                thread.join(0.1)
            except BaseException as error:
                fail(error)
    if errors:
        raise next((error for error in errors if not isinstance(error, _core.Cancelled)), errors[0])


def mapped(
    function: Callable[[_Item], _Result], items: Sequence[_Item], workers: int
) -> list[_Result]:
    """As `map`, for work that is soon done."""
    results: dict[int, _Result] = {}

    def job(number: int) -> bool:
        results[number] = function(items[number])
        return True

    run_jobs(len(items), workers, job, lambda: None)
    return [results[number] for number in range(len(items))]
