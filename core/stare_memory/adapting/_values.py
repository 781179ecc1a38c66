"""Python values that JSON lacks: a plain copy to filter on, and a tagged one to read back."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

import numpy as np

from .. import limits
from .._engine import checks
from ..errors import LimitError

_TAG = "$type"
_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (timedelta, timedelta.total_seconds, lambda s: timedelta(seconds=s)),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "path": (PurePath, str, Path),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "float": (float, str, float),
}
_GROUPS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def tagged(value: Any, path: str = "metadata", depth: int = 1) -> Any:
    """JSON from which `untagged` makes an equal value."""
    if depth > limits.METADATA_DEPTH:
        raise LimitError(f"{path:.40} is nested deeper than the limit of {limits.METADATA_DEPTH}.")
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str | int | None) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, Mapping):
        inner = {key: tagged(item, f"{path}[{key!r}]", depth + 1) for key, item in value.items()}
        if _TAG not in inner and all(isinstance(key, str) for key in inner):
            return inner
        return {_TAG: "dict", "value": [[tagged(key, path), item] for key, item in inner.items()]}
    if isinstance(value, list):
        return [tagged(item, path, depth + 1) for item in value]
    for name, group in _GROUPS.items():
        if isinstance(value, group):
            return {_TAG: name, "value": tagged([*value], path, depth)}  # type: ignore[misc]
    for name, (kind, write, _) in _SCALARS.items():
        if isinstance(value, kind):
            return {_TAG: name, "value": write(value)}
    raise checks.wrong_type(path, "a JSON value, time, Decimal, UUID, path, set or bytes", value)


def untagged(value: Any) -> Any:
    if isinstance(value, list):
        return [untagged(item) for item in value]
    if not isinstance(value, dict):
        return value
    if (name := value.get(_TAG)) is None:
        return {key: untagged(item) for key, item in value.items()}
    read = dict if name == "dict" else _GROUPS.get(name) or _SCALARS[name][2]
    return read(untagged(value["value"]))


def plain(value: Any) -> Any:
    """The nearest JSON value. Times become ISO 8601 text, in UTC if aware, so that they sort."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    writers = (write for kind, write, _ in _SCALARS.values() if isinstance(value, kind))
    return next(writers, lambda unknown: unknown)(value)


def digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=16).hexdigest()
