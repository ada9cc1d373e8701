"""Fashion-MNIST (Debian's dataset-fashion-mnist), 784-256-128-10, by the same recipe in both."""

import gzip
from argparse import Namespace
from pathlib import Path

import numpy as np
import torch

from harness import Report, duration, timed, times, verdict
from mlpcore import Adam, Fixed, Network, Stop, datasets, train
from peers import with_torch

FOLDER = Path("/usr/share/datasets/fashion-mnist")
EPOCHS, BATCH, RATE, WANTED = 6, 256, 3e-3, 0.885


def read(part: str) -> tuple[np.ndarray, np.ndarray]:
    images, labels = (
        gzip.decompress((FOLDER / f"{part}-{name}-ubyte.gz").read_bytes())
        for name in ("images-idx3", "labels-idx1")
    )
    pixels = np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)
    return pixels / np.float32(255) - np.float32(0.29), np.frombuffer(
        labels, np.uint8, offset=8
    ).astype(np.int64)


def with_mlpcore(network: Network, X: np.ndarray, y: np.ndarray) -> Network:
    stop, Y = Stop(iterations=EPOCHS), datasets.one_hot(y)
    return train(
        network,
        X,
        Y,
        direction=Adam(schedule="linear"),
        step=Fixed(RATE),
        loss="cross_entropy",
        batch_size=BATCH,
        stop=stop,
    ).network


def with_pytorch(network: Network, X: np.ndarray, y: np.ndarray) -> torch.nn.Module:
    model, inputs, labels = with_torch.module(network), torch.from_numpy(X), torch.from_numpy(y)
    optimiser = with_torch.OPTIMISERS["adam"](model.parameters(), lr=RATE)
    steps = EPOCHS * -(-len(X) // BATCH)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda t: min((t + 1) / (0.1 * steps), (steps - t) / (0.9 * steps))
    )
    torch.manual_seed(0)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(X)).split(BATCH):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(
                model(inputs.index_select(0, rows)), labels[rows]
            ).backward()
            optimiser.step()
            schedule.step()
    return model


def run(report: Report, options: Namespace) -> None:
    (X, y), (X_test, y_test) = read("train"), read("t10k")
    network = Network([784, 256, 128, 10], "relu", "softmax", dtype="float32")
    ours, trained = timed(lambda: with_mlpcore(network, X, y))
    with with_torch.threads_set(2):
        with_pytorch(network, X[:BATCH], y[:BATCH])  # its first optimiser imports a great deal
        theirs, model = timed(lambda: with_pytorch(network, X, y))
    accuracy = np.mean(trained.predict(X_test).argmax(axis=1) == y_test)
    peer_accuracy = np.mean(model(torch.from_numpy(X_test)).argmax(dim=1).numpy() == y_test)
    report.say(
        f"{EPOCHS} epochs of Adam reach {accuracy:.1%} test accuracy in {duration(ours)}, and "
        f"PyTorch {peer_accuracy:.1%} in {duration(theirs)}: {times(theirs / ours)} sooner "
        f"(target: {verdict('88.5%, and sooner', accuracy >= WANTED and ours < theirs)})."
    )
