"""Nested plain values and arrays as members of an .npz file. Reading them runs no code."""

import json
import zipfile
from enum import Enum
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from facebench.storage import replacing

INLINE_SIZE = 200  # Up to here, an array is quicker to read from the header than from a member.

DAMAGED = (
    *(zipfile.BadZipFile, EOFError, LookupError, MemoryError),
    *(RuntimeError, SyntaxError, TokenError, TypeError, ValueError),
)


def pack(values: Any, path: Path, private: bool = False) -> None:
    """Write the file whole or not at all."""
    with replacing(path, private) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        write_values(archive, values)


def unpack(path: Path) -> Any:
    """The values in the file. A bad file raises one of DAMAGED: zip checksums every member."""
    with open_archive(path) as archive:
        return read_values(archive)


def open_archive(path: Path) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(path)
    if any(each.compress_type != zipfile.ZIP_STORED for each in archive.infolist()):
        archive.close()
        raise ValueError("compressed")  # Ours never are, so no file can expand.
    return archive


def write_values(archive: zipfile.ZipFile, values: Any, prefix: str = "") -> None:
    """Write a header of JSON, and the arrays that it refers to. TypeError if it is not plain."""
    arrays: list[np.ndarray] = []

    def reference(value: Any) -> Any:
        if isinstance(value, Path | Enum):
            return value.value if isinstance(value, Enum) else str(value)
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray) and value.dtype.kind == "O":
            value = np.array(value.tolist())
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biufU":
            raise TypeError(f"{type(value).__name__} is not plain")
        if 0 < value.size <= INLINE_SIZE and value.dtype.kind != "U":
            return {"$values": value.tolist(), "dtype": value.dtype.name}
        arrays.append(value)
        return {"$array": f"arr_{len(arrays) - 1}"}

    header = json.dumps(values, default=reference).encode()
    write_array(archive, f"{prefix}header", np.frombuffer(header, np.uint8))
    for number, array in enumerate(arrays):
        write_array(archive, f"{prefix}arr_{number}", array)


def read_values(archive: zipfile.ZipFile, prefix: str = "") -> Any:
    def resolved(entry: dict[str, Any]) -> Any:
        if "$values" in entry and np.dtype(entry["dtype"]).kind in "biuf":
            return np.array(entry["$values"], dtype=entry["dtype"])
        return read_array(archive, prefix + entry["$array"]) if "$array" in entry else entry

    return json.loads(read_array(archive, f"{prefix}header").tobytes(), object_hook=resolved)


def write_array(archive: zipfile.ZipFile, name: str, array: np.ndarray) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array(member, array, allow_pickle=False)


def read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)
