"""Fashion-MNIST (Debian's dataset-fashion-mnist), 784-256-128-10, by the same recipe in both."""

import gzip
from argparse import Namespace
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harness import Report, duration, settle, timed, times
from mlpcore import Adam, Fixed, Network, Stop, datasets, train
from peers import with_torch

FOLDER = Path("/usr/share/datasets/fashion-mnist")
EPOCHS, BATCH, RATE, WANTED = 6, 256, 3e-3, 0.885
SEEDS = range(3)  # one run's accuracy moves by about 0.2 points with its seed


def read(part: str) -> tuple[np.ndarray, np.ndarray]:
    images, labels = (
        gzip.decompress((FOLDER / f"{part}-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels / np.float32(255) - np.float32(0.29), np.frombuffer(
        labels, np.uint8, offset=8
    ).astype(np.int64)


def with_mlpcore(network: Network, X: np.ndarray, y: np.ndarray, precision: str, seed: int) -> Any:
    """Like `with_pytorch`, it returns a function from images to each class's score."""
    stop, Y = Stop(iterations=EPOCHS), datasets.one_hot(y)
    trained = train(
        network,
        X,
        Y,
        direction=Adam(schedule="linear"),
        step=Fixed(RATE),
        loss="cross_entropy",
        batch_size=BATCH,
        stop=stop,
        precision=precision,
        seed=seed,
    ).network
    return partial(trained.predict, precision=precision)


def with_pytorch(network: Network, X: np.ndarray, y: np.ndarray, precision: str, seed: int) -> Any:
    model, inputs, labels = with_torch.module(network), torch.from_numpy(X), torch.from_numpy(y)
    context = with_torch.autocast() if precision == "bfloat16" else nullcontext()
    inputs = inputs.to(getattr(torch, precision))
    optimiser = with_torch.OPTIMISERS["adam"](model.parameters(), lr=RATE)
    steps = EPOCHS * -(-len(X) // BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda t: min((t + 1) / (0.1 * steps), (steps - t) / (0.9 * steps))
    )
    torch.manual_seed(seed)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(X)).split(BATCH):
            optimiser.zero_grad()
            with context:
                outputs = model(inputs.index_select(0, rows))
                loss = torch.nn.functional.cross_entropy(outputs, labels[rows])
            loss.backward()
            optimiser.step()
            schedule.step()
    return lambda images: model(torch.from_numpy(images)).detach().numpy()


def run(report: Report, options: Namespace) -> None:
    (X, y), (X_test, y_test) = read("train"), read("t10k")

    def measure(fit: Any, precision: str) -> tuple[float, float]:
        """The mean accuracy and the best time."""
        accuracies, seconds = [], []
        for seed in SEEDS:
            network = Network([784, 256, 128, 10], "relu", "softmax", dtype="float32", seed=seed)
            settle()
            taken, scores = timed(partial(fit, network, X, y, precision, seed))
            accuracies.append(np.mean(scores(X_test).argmax(axis=1) == y_test))
            seconds.append(taken)
        return float(np.mean(accuracies)), min(seconds)

    accuracy = {}
    headings = ("Precision", "mlpcore: accuracy, time", "PyTorch: accuracy, time", "Speed-up")
    with with_torch.threads_set(2), report.table(*headings) as row:
        for precision in ("float32", "bfloat16"):
            ours, theirs = measure(with_mlpcore, precision), measure(with_pytorch, precision)
            accuracy[precision], ratio = ours[0], theirs[1] / ours[1]
            row(precision, *(f"{a:.2%}, {duration(s)}" for a, s in (ours, theirs)), times(ratio))
            report.at_least(f"Fashion-MNIST in {precision}, against PyTorch", ratio, 1)
    single, gap = accuracy["float32"], 100 * (accuracy["bfloat16"] - accuracy["float32"])
    report.target("Fashion-MNIST's accuracy", f"{single:.2%}", f"{WANTED:.1%}", single >= WANTED)
    report.target("The same in bfloat16", f"{gap:+.2f} points", "within 0.3", abs(gap) <= 0.3)
