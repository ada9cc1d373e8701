"""One row through another library's model, and through its conversion. From array to array."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise

import sklearn
import torch
from sklearn import neural_network

from harness import (
    THREADS,
    Contender,
    Report,
    by_library,
    duration,
    race,
    random_data,
    repeated,
    require_agreement,
    shape_name,
    times,
)
from mlpcore import from_sklearn, from_torch
from peers import with_torch
from suites.common import OURS

SHAPES = ([8, 32, 32, 1], [16, 100, 26], [784, 256, 128, 10])
Contenders = dict[tuple[str, object], Contender]


def pytorch_models(sizes: list[int]) -> Contenders:
    row = random_data(sizes, 1, "float32")[0]
    layers = [m for pair in pairwise(sizes) for m in (torch.nn.Linear(*pair), torch.nn.ReLU(True))]
    model = torch.nn.Sequential(*layers[:-1]).eval()
    with warnings.catch_warnings(action="ignore"):  # TorchScript is deprecated, but fastest here
        frozen = torch.jit.freeze(torch.jit.script(model))

    @contextmanager
    def context(threads: int) -> Iterator[None]:
        with with_torch.threads_set(threads), torch.inference_mode():
            yield

    contenders: Contenders = {(OURS, 0): repeated(partial(from_torch(model).predict, row))}
    for threads in THREADS:
        for name, form in (("eager", model), ("frozen", frozen)):
            contenders["PyTorch", (name, threads)] = repeated(
                lambda form=form: form(torch.from_numpy(row)).numpy(), partial(context, threads)
            )
    return contenders


def sklearn_models(sizes: list[int]) -> Contenders:
    X, Y = random_data(sizes, 200, "float32")
    model = neural_network.MLPRegressor(hidden_layer_sizes=sizes[1:-1], max_iter=1, random_state=0)
    model.fit(X, Y.squeeze())
    unchecked = partial(sklearn.config_context, assume_finite=True)
    return {
        (OURS, 0): repeated(partial(from_sklearn(model).predict, X[:1])),
        ("scikit-learn", 0): repeated(partial(model.predict, X[:1]), unchecked),
    }


def run(report: Report, options: Namespace) -> None:
    with report.table("Layers", "Trained by", "There", "Converted", "Speed-up") as row:
        for name, models in (("PyTorch", pytorch_models), ("scikit-learn", sklearn_models)):
            for sizes in SHAPES:
                contenders = models(sizes)
                require_agreement(contenders, 1, tolerance=1e-5)
                best = by_library(race(contenders, rounds=2))
                shape, ratio = shape_name(sizes), best[name] / best[OURS]
                row(shape, name, duration(best[name]), duration(best[OURS]), times(ratio))
                report.target(f"One row of {shape} from {name}", times(ratio), "20×", ratio >= 20)
