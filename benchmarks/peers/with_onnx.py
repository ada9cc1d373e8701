import tempfile
from pathlib import Path

import numpy as np
import onnxruntime

import mlpcore
from harness import Contender, repeated


def predictor(network: mlpcore.Network, X: np.ndarray, threads: int) -> Contender:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    with tempfile.TemporaryDirectory() as folder:
        mlpcore.export_onnx(network, path := Path(folder, "network.onnx"))
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    names, inputs = ["Y"], {"X": X}
    return repeated(lambda: session.run(names, inputs)[0])
