"""Wide ReLU networks in bfloat16, against PyTorch's autocast given bfloat16 inputs."""

from argparse import Namespace
from functools import partial
from typing import Any

from harness import (
    THREADS,
    Report,
    by_library,
    drawn_shapes,
    duration,
    geometric_mean,
    race,
    random_data,
    repeated,
    require_agreement,
    shape_name,
    times,
)
from mlpcore import Fixed, Network
from peers import with_torch
from suites.common import our_trainers, require_equal_progress

SHAPES = [[784, 256, 128, 10], [32, 256, 256, 256, 1]]
PRECISIONS = ("float32", "bfloat16")
RATE = 1e-4


def trainers(network: Network, X: Any, Y: Any, batch: int) -> dict[Any, Any]:
    settings = {"direction": "adam", "step": Fixed(RATE)}
    settings |= {"batch_size": batch} if batch < len(X) else {}
    contenders = {
        (precision, threads): contender
        for precision in PRECISIONS
        for (_, threads), contender in our_trainers(
            network, X, Y, precision=precision, **settings
        ).items()
    }
    for n in THREADS:
        contenders["PyTorch", n] = with_torch.trainer(network, X, Y, "adam", RATE, batch, n, True)
    return contenders


def step(network: Network, batch: int, batches: int) -> dict[str, float]:
    X, Y = random_data(network.sizes, batch * batches, "float32")
    first = network, X[:batch], Y[:batch]  # in one batch, the rows' order cannot matter
    require_equal_progress(trainers(*first, batch), *first)
    best = by_library(race(trainers(network, X, Y, batch), rounds=2))
    return {name: seconds / batches for name, seconds in best.items()}


def prediction(network: Network, rows: int) -> dict[str, float]:
    X = random_data(network.sizes, rows, "float32")[0]
    contenders = {
        (precision, n): repeated(partial(network.predict, X, n, precision))
        for precision in PRECISIONS
        for n in THREADS
    }
    contenders |= {("PyTorch", n): with_torch.bfloat16_predictor(network, X, n) for n in THREADS}
    require_agreement(contenders, 1, tolerance=0.03)
    return by_library(race(contenders))


WORK = (
    ("An Adam step, batch 128", partial(step, batch=128, batches=20), 3),
    ("An Adam step, 10,000 rows", partial(step, batch=10_000, batches=1), 1.2),
    ("Predicting 100 rows", partial(prediction, rows=100), 1),
    ("Predicting 10,000 rows", partial(prediction, rows=10_000), 1.2),
)


def run(report: Report, options: Namespace) -> None:
    shapes, means = [*SHAPES, drawn_shapes(options.seed)[-1][0]], {}
    headings = ("Work", "Layers", *PRECISIONS, "PyTorch", "Over float32", "Over PyTorch")
    with report.table(*headings) as row:
        for name, measure, wanted in WORK:
            leads = []
            for sizes in shapes:
                best = measure(Network(sizes, "relu", dtype="float32"))
                gain, lead = (best[other] / best["bfloat16"] for other in ("float32", "PyTorch"))
                row(
                    name, shape_name(sizes), *map(duration, best.values()), times(gain), times(lead)
                )
                leads.append(lead)
            means[name] = geometric_mean(leads)
            report.at_least(f"{name}, in bfloat16 against PyTorch", means[name], wanted)
    for name, mean in means.items():
        report.say(f"- {name}, over PyTorch in geometric mean: {times(mean)}.")
