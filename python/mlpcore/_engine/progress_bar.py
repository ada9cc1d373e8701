"""The progress bar, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm


@contextmanager
def progress_bar(total: int | None) -> Iterator[Callable[[int, float], None]]:
    """Yields a function to call with the iterations just made and the latest loss."""
    with tqdm(total=total, desc="Training", miniters=1) as bar:

        def advance(iterations: int, loss: float) -> None:
            bar.set_postfix_str(f"loss {loss:.4g}", refresh=False)
            bar.update(iterations)

        yield advance
        bar.total = bar.n  # stopping early is finishing too
