"""The file format of models and checkpoints: safetensors, with a JSON document as its metadata.

Arrays and networks in the document are replaced by references to the file's tensors.
"""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from mlpcore._base.arrays import Array
from mlpcore._base.atomic import PathLike, atomic_write
from mlpcore._base.machine import require_memory
from mlpcore._engine.migrations import FORMAT_VERSION, upgrade
from mlpcore.errors import FileFormatError
from mlpcore.layout import Layout
from mlpcore.network import Network

_LONGEST_IN_HEADER = 10**7  # safetensors refuses a header of 100 MB


def _checksum(document: str, tensors: dict[str, Array]) -> str:
    total = zlib.crc32(document.encode())
    for name, tensor in sorted(tensors.items()):
        total = zlib.crc32(
            tensor.data, zlib.crc32(f"{name}{tensor.dtype.name}{tensor.shape}".encode(), total)
        )
    return f"{total:08x}"


def write(path: PathLike, kind: str, content: dict[str, Any]) -> None:
    tensors: dict[str, Array] = {}

    def refer(value: Any) -> Any:
        if isinstance(value, Network):
            return {"$network": asdict(value.layout), "parameters": value.parameters}
        if isinstance(value, np.ndarray):
            tensors[name := str(len(tensors))] = np.ascontiguousarray(value)
            return {"$tensor": name}
        if isinstance(value, np.generic):
            return value.item()
        raise TypeError(f"{value!r} cannot be saved: it is a {type(value).__name__}")

    document = json.dumps(content, default=refer)
    metadata = {
        "format": "mlpcore",
        "format_version": str(FORMAT_VERSION),
        "kind": kind,
        "content": document,
        "crc32": _checksum(document, tensors),
    }
    if len(document) > _LONGEST_IN_HEADER:
        tensors["content"] = np.frombuffer(metadata.pop("content").encode(), np.uint8)
    data = safetensors.numpy.save(tensors, metadata)
    with atomic_write(path) as file:
        file.write(data)


@contextmanager
def reading(
    source: PathLike | bytes | bytearray | memoryview, *kinds: str
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields a file's kind and content. Errors in making sense of them are blamed on the file."""
    if isinstance(source, bytes | bytearray | memoryview):
        name, data = "the data", bytes(source)
    else:
        name, path = str(source), Path(source)
        require_memory(3 * path.stat().st_size, f"loading {name}")
        data = path.read_bytes()
    try:
        # safetensors checks each claimed size against the data's length before it allocates.
        tensors = safetensors.numpy.load(data)
        metadata = (
            json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")]).get("__metadata__") or {}
        )
        _check_metadata(name, metadata, kinds)
        if "content" in tensors:
            metadata["content"] = tensors.pop("content").tobytes().decode()
        if metadata["crc32"] != _checksum(metadata["content"], tensors):
            raise ValueError("its checksum is wrong")
        kind, version = metadata["kind"], int(metadata["format_version"])
        content = json.loads(metadata["content"], object_hook=lambda part: _resolve(part, tensors))
        yield kind, upgrade(kind, content, version)
    except FileFormatError:
        raise
    except safetensors.SafetensorError as error:
        raise FileFormatError(f"{name} is truncated, or is not an mlpcore file: {error}") from None
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else error
        raise FileFormatError(f"{name} is damaged: {detail}") from None


def _check_metadata(name: str, metadata: dict[str, str], kinds: tuple[str, ...]) -> None:
    if metadata.get("format") != "mlpcore":
        raise FileFormatError(f"{name} is a safetensors file, but mlpcore did not write it")
    if (version := int(metadata["format_version"])) > FORMAT_VERSION:
        raise FileFormatError(
            f"{name} has format version {version}, which is newer than this mlpcore reads "
            f"({FORMAT_VERSION}); upgrade mlpcore"
        )
    if metadata["kind"] not in kinds:
        raise FileFormatError(
            f"{name} holds a saved {metadata['kind']}, not a {' or '.join(kinds)}"
        )


def _resolve(entry: dict[str, Any], tensors: dict[str, Array]) -> Any:
    if "$tensor" in entry:
        return tensors.pop(entry["$tensor"])  # once only, so a small file cannot claim much memory
    if "$network" not in entry:
        return entry
    fields, parameters = entry["$network"], entry["parameters"]
    layout = Layout.checked(
        fields["sizes"],
        fields["activations"],
        None,
        fields["slope"],
        fields["dtype"],
        fields["waves"],
    )
    if (parameters.shape, parameters.dtype) != ((layout.parameter_count,), layout.dtype):
        raise ValueError(f"{parameters.size} {parameters.dtype} parameters do not fit {layout}")
    return Network.from_parameters(layout, parameters)
