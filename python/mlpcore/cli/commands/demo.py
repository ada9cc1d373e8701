"""`mlpcore demo`: the three step rules on handwritten digits."""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from mlpcore import datasets
from mlpcore._base import checks
from mlpcore._base.machine import INSTRUCTION_SET, thread_count
from mlpcore.cli.options import PlotFile, Threads
from mlpcore.cli.output import Output, counted
from mlpcore.network import Network
from mlpcore.result import Progress
from mlpcore.steps import Adaptive, Fixed, Parabolic
from mlpcore.stopping import Stop
from mlpcore.training import train

EXAMPLES = ("", "--seconds 3 --out curves.svg")

# Adaptive passes 95% after about 400 iterations. A slow machine takes longer to do as well.
_LEAST_ITERATIONS = 1000


def demo(
    output: Output,
    seconds: Annotated[float, Option(help="The time for each rule.")] = 1.0,
    out: PlotFile = Path("mlpcore-demo.png"),
    threads: Threads = None,
) -> None:
    """Train on handwritten digits with each of the three step rules."""
    from mlpcore.cli.pictures import check_picture_path, save_loss_curves

    check_picture_path(out)
    seconds, threads = checks.number("--seconds", seconds, at_least=0), thread_count(threads)
    X, Y = (array.astype(np.float32) for array in datasets.bundled("digits"))
    test = np.arange(len(X)) % 5 == 0
    network = Network([64, 32, 10], "sigmoid", "sigmoid", dtype="float32")
    output.say(f"Instruction set {INSTRUCTION_SET}, {counted(threads, 'thread')}.")
    output.say(
        f"Training a 64-32-10 sigmoid network on {(~test).sum():,} handwritten digits, "
        f"and testing it on {test.sum()} others..."
    )

    def has_had_its_time(progress: Progress) -> bool:
        return progress.iteration >= _LEAST_ITERATIONS and time.perf_counter() - began >= seconds

    results, records = {}, []
    # Parabolic's iterations cost the most, so if it needs more time the others get that too.
    for rule in (Parabolic(), Adaptive(), Fixed()):
        name, began = type(rule).__name__, time.perf_counter()
        result = results[name] = train(
            network,
            X[~test],
            Y[~test],
            step=rule,
            stop=Stop(gradient=None, iterations=None),
            threads=threads,
            callback=has_had_its_time,
        )
        elapsed = time.perf_counter() - began
        seconds = max(seconds, elapsed)
        right = result.network.predict(X[test]).argmax(axis=1) == Y[test].argmax(axis=1)
        records.append(
            {
                "rule": name,
                "loss": result.loss,
                "test_accuracy": right.mean(),
                "iterations": result.iterations,
                "seconds": elapsed,
            }
        )
    output.table(records)
    output.say("Fixed steps by 1/n, for a unit with n inputs. That is a cautious bound, and slow.")
    save_loss_curves(results, "Handwritten digits, with equal time for each rule", out)
    output.say(f"Saved the loss curves to {out}.")
    output.document(instruction_set=INSTRUCTION_SET, threads=threads, rules=records, plot=out)
