"""What the suites share: mlpcore as a contender, checks of answers, summaries and a table."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness import THREADS, Contender, Report, geometric_mean, is_narrow, require_agreement, times
from mlpcore import Network, Stop, _core, loss_and_gradient, train

OURS = "mlpcore"


def our_trainers(
    network: Network, X: np.ndarray, Y: np.ndarray, **settings: Any
) -> dict[Any, Contender]:
    """The times include `train`'s set-up, and its pass over the data before the first step."""

    def on(threads: int) -> Contender:
        def run(iterations: int) -> Any:
            result = train(
                network,
                X,
                Y,
                threads=threads,
                stop=Stop(gradient=None, iterations=iterations),
                **settings,
            )
            assert result.iterations == iterations, result.message
            return result.state.network.weights, result.state.network.biases

        return Contender(run, least=30)

    return {(OURS, threads): on(threads) for threads in THREADS}


def require_equal_progress(
    contenders: Mapping[Any, Contender], network: Network, X: np.ndarray, Y: np.ndarray
) -> None:
    """Three steps must lower the loss by the same amount, to 2%."""

    def loss(weights: Any, biases: Any) -> float:
        arrays = ([np.asarray(array, np.float64) for array in part] for part in (weights, biases))
        return loss_and_gradient(Network.from_arrays(*arrays, network.activations), X, Y)[0]

    start = loss(network.weights, network.biases)
    require_agreement(contenders, 3, lambda trained: start - loss(*trained), tolerance=0.02)


def fastest_peer(best: Mapping[str, float]) -> tuple[str, float]:
    """Its name, and its time over ours."""
    name = min((name for name in best if name != OURS), key=best.__getitem__)
    return name, best[name] / best[OURS]


class Lead(NamedTuple):
    """One case: how many times as fast as its peers mlpcore is, and its share of the peak."""

    sizes: list[int]
    ratio: float
    share: float


class Goal(NamedTuple):
    """A geometric mean of `ratio`, or else this `share` of the peak."""

    ratio: float = float("inf")
    share: float = float("inf")

    def __str__(self) -> str:
        parts = [f"{self.ratio:g}×", f"{self.share:.0%} of the peak"]
        return " or ".join(part for part in parts if "inf" not in part)


def summarise(
    report: Report, work: str, leads: list[Lead], goals: Mapping[str, tuple[Goal, Goal]]
) -> None:
    """`goals` has those for narrow and for wide networks, with "avx512" and with "avx2"."""
    widest = "avx512" if "avx512" in _core.available_instruction_sets() else "avx2"
    for narrow, goal in zip((True, False), goals[widest], strict=True):
        chosen = [lead for lead in leads if is_narrow(lead.sizes) == narrow]
        ratio, kind = (
            geometric_mean([lead.ratio for lead in chosen]),
            "narrow" if narrow else "wide",
        )
        figure, share = times(ratio), geometric_mean([lead.share for lead in chosen])
        figure += f", at {share:.0%} of the peak" * (not narrow)
        report.say(f"- {work} on {kind} networks, in geometric mean: {figure}.")
        report.target(
            f"{work}, {kind}", figure, str(goal), ratio >= goal.ratio or share >= goal.share
        )
    worst = min(report.speedups, key=report.speedups.__getitem__)
    report.at_least(f"{work}, least lead over any peer ({worst})", report.speedups[worst], 1)


def check_float64_cost(report: Report, costs: list[float]) -> None:
    report.at_most("float64's time over float32's, at worst", max(costs), 2.2)


def made_up_table(
    rows: int, numbers: int, categories: int, seed: int
) -> tuple[pd.DataFrame, np.ndarray]:
    """A noisy curve of four numbers, plus an effect of each column of 3 to 300 categories."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(numbers, rows))
    y = np.sin(2 * x[0]) + x[1] * x[2] / 2 + x[3] / 2 + rng.normal(size=rows) / 2
    columns = {f"x{place}": values for place, values in enumerate(x)}
    for place, count in enumerate(np.geomspace(3, 300, categories).astype(int)):
        codes = rng.integers(count, size=rows)
        y += rng.normal(size=count)[codes] / 2
        columns[f"c{place}"] = pd.Categorical.from_codes(codes, [f"k{n}" for n in range(count)])
    return pd.DataFrame(columns), y
