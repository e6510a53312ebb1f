"""A tree of plain values and arrays as one zip file, written atomically and checked when it is read."""

from __future__ import annotations

import datetime as dt
import hashlib
import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from jigo.errors import JigoError
from jigo.files import replacing

FORMAT = 2
# What a file may unpack to, in bytes: in all by default, and in its JSON, which takes far more room once parsed.
MOST_BYTES, MOST_JSON = 2**34, 2**28
MANIFEST, CONTENTS = "manifest.json", "contents.json"
_SCALARS: dict[str, Callable[[str], Any]] = {
    "number": float,
    "date": dt.date.fromisoformat,
    "time": dt.datetime.fromisoformat,
}


def write(path: str | os.PathLike, tree: Any) -> None:
    with replacing(path) as file:
        _pack(file, tree)


def _pack(file: IO[bytes], tree: Any) -> None:
    arrays: list[np.ndarray] = []
    text = json.dumps(_as_json(tree, arrays), allow_nan=False, separators=(",", ":")).encode()
    if len(text) > MOST_JSON:
        raise JigoError(f"The model and its labels take {len(text):,} bytes, and a file holds {MOST_JSON:,} of those.")
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(CONTENTS, text)
        hashes = {CONTENTS: hashlib.sha256(text).hexdigest()}
        for number, array in enumerate(arrays):
            np.lib.format.write_array(buffer := io.BytesIO(), np.asarray(array, order="C"), (1, 0), allow_pickle=False)
            name, content = f"arrays/{number}.npy", buffer.getbuffer()
            archive.writestr(name, content, zipfile.ZIP_STORED if array.dtype.kind == "f" else None)
            hashes[name] = hashlib.sha256(content).hexdigest()
        archive.writestr(MANIFEST, json.dumps({"jigo_format": FORMAT, "sha256": hashes}, indent=1))


def read(path: str | os.PathLike, limit: int) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            return _unpack(archive, limit)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise JigoError(f"Could not open {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, *MALFORMED) as error:
        raise damaged(path, error) from None


# What reading raises on contents that do not follow the format.
MALFORMED = (LookupError, ValueError, TypeError, AttributeError, ArithmeticError, RuntimeError, AssertionError)


def damaged(path: str | os.PathLike, cause: Exception) -> JigoError:
    return JigoError(
        f"{path} is not a whole jigo file: it was cut short or altered, or was never one ({str(cause)[:200]}). "
        "Restore it from a backup, or fit again."
    )


def _unpack(archive: zipfile.ZipFile, limit: int) -> Any:
    members = archive.infolist()
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
        raise ValueError("its compression is not the format's")
    if (size := sum(each.file_size for each in members)) > limit:
        raise JigoError(
            f"{archive.filename} would unpack to {size:,} bytes, past the limit of {limit:,}. "
            "If you trust it and have the memory, give jg.load a higher limit=."
        )

    def content(name: str) -> bytes:
        size = archive.getinfo(name).file_size
        if name.endswith(".json") and size > MOST_JSON:
            raise ValueError(f"{name} would unpack past the limit of {MOST_JSON:,} bytes")
        with archive.open(name) as member:
            return member.read(size)  # no more is unpacked than was declared

    manifest = json.loads(content(MANIFEST))
    if (number := manifest["jigo_format"]) > FORMAT:
        raise JigoError(
            f"{archive.filename} has format {number}, from a newer jigo, and this one reads up to format {FORMAT}. "
            "Run: pip install --upgrade jigo"
        )
    if sorted(archive.namelist()) != sorted([MANIFEST, *manifest["sha256"]]):
        raise ValueError("its parts are not those that its manifest lists")
    parts = {name: content(name) for name in manifest["sha256"]}
    for name, expected in manifest["sha256"].items():
        if hashlib.sha256(parts[name]).hexdigest() != expected:
            raise ValueError(f"{name} does not match its checksum")

    def tagged(found: dict[str, Any]) -> Any:
        if "$" not in found:
            return found
        kind, value = found["$"], found["value"]
        if kind == "array":
            return _array(parts.pop(f"arrays/{value}.npy"))
        return dict(value) if kind == "pairs" else _SCALARS[kind](value)

    return json.loads(parts[CONTENTS], object_hook=tagged)


def _array(content: bytes) -> np.ndarray:
    """np.load would first allocate whatever the header claims."""
    np.lib.format.read_magic(stream := io.BytesIO(content))
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if is_fortran or dtype.kind not in "biuf":
        raise ValueError("an array holds something other than numbers in C order")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).astype(dtype.newbyteorder("="))


def _as_json(value: Any, arrays: list[np.ndarray]) -> Any:
    """What JSON cannot say is written {"$": kind, "value": …}."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"$": "array", "value": len(arrays) - 1}
    if isinstance(value, dict):
        if all(isinstance(key, str) and key != "$" for key in value):
            return {key: _as_json(each, arrays) for key, each in value.items()}
        return {"$": "pairs", "value": _as_json(list(value.items()), arrays)}
    if isinstance(value, list | tuple):
        return value if set(map(type, value)) <= {str, int} else [_as_json(each, arrays) for each in value]
    if isinstance(value, dt.date):
        return {"$": "time" if isinstance(value, dt.datetime) else "date", "value": value.isoformat()}
    return {"$": "number", "value": str(value)} if isinstance(value, float) and not math.isfinite(value) else value
