"""Checks on what callers pass. Each returns the value in the form that the rest relies on."""

from __future__ import annotations

import json
import math
import numbers
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, tzinfo
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from .. import limits
from ..errors import InvalidInputError, LimitError, WrongTypeError
from ..records import SCORES, Link, Relation


def wrong_type(field: str, wanted: str, value: object) -> WrongTypeError:
    return WrongTypeError(f"{field} must be {wanted}, not {type(value).__name__}.")


def string(field: str, value: object, limit: int = limits.TEXT_CHARACTERS) -> str:
    if not isinstance(value, str):
        raise wrong_type(field, "a str", value)
    if len(value) > limit:
        raise LimitError(f"{field} has {len(value):,} characters, over the limit of {limit:,}.")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidInputError(
            f"{field} has a lone surrogate at index {error.start}, which is not valid Unicode."
        ) from None
    return value


def text(field: str, value: object) -> str:
    if not (checked := string(field, value)).strip():
        raise InvalidInputError(f"{field} is empty.")
    return checked


def name(field: str, value: object) -> str:
    if not (checked := string(field, value, limits.NAME_CHARACTERS)):
        raise InvalidInputError(f"{field} is empty.")
    return checked


def ids(value: object) -> list[str]:
    """One id, or several."""
    if isinstance(value, str):
        value = [value]
    if isinstance(value, bytes) or not isinstance(value, Iterable):
        raise wrong_type("ids", "a str or a list of them", value)
    return list(dict.fromkeys(string("id", id) for id in value))


def link(value: object) -> Link:
    if not isinstance(value, list | tuple) or len(value) != 3:
        raise wrong_type("A link", "a source id, a relation and a target id", value)
    relation = choice("relation", value[1], Relation)
    return Link(string("source_id", value[0]), relation, string("target_id", value[2]))


def choice(field: str, value: object, literal: Any) -> Any:
    if not isinstance(value, str) or value not in get_args(literal):
        options = ", ".join(map(repr, get_args(literal)))
        raise InvalidInputError(f"{field} must be one of {options}, not {value!r:.80}.")
    return value


def boolean(field: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(field, "True or False", value)
    return value


def count(field: str, value: object, *, least: int = 0, limit: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise wrong_type(field, "an int", value)
    if int(value) < least:
        raise InvalidInputError(f"{field} must be at least {least}, not {value}.")
    if limit is not None and int(value) > limit:
        raise LimitError(f"{field} is {value:,}, over the limit of {limit:,}.")
    return int(value)


def number(field: str, value: object) -> float:
    if not isinstance(value, numbers.Real | np.bool_):
        raise wrong_type(field, "a number", value)
    try:
        checked = float(value)
    except OverflowError:
        checked = math.inf
    if not math.isfinite(checked):
        raise InvalidInputError(f"{field} must be finite, not {checked}.")
    return checked


def numbers_by_name(field: str, value: object) -> dict[str, float]:
    if not isinstance(value, Mapping):
        raise wrong_type(field, "a dict of names and numbers", value)
    return {name(f"A name in {field}", k): number(f"{field}[{k!r}]", v) for k, v in value.items()}


def scores(field: str, value: object) -> dict[str, float]:
    checked = numbers_by_name(field, value)
    for key in SCORES:
        floor = -1 if key == "valence" else 0
        if not floor <= checked.get(key, 0) <= 1:
            raise InvalidInputError(f"{field}[{key!r}] must be in {floor}..1, not {checked[key]}.")
    return checked


def moment(field: str, value: object, zone: tzinfo) -> datetime:
    """A datetime, date or ISO 8601 text as an aware time in UTC."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            raise InvalidInputError(f"{field} is not an ISO 8601 time: {value!r:.80}") from None
    if not isinstance(value, date):
        raise wrong_type(field, "a datetime", value)
    if value.year not in limits.YEARS:
        span = f"{limits.YEARS[0]} to {limits.YEARS[-1]}"
        raise LimitError(f"{field} is in the year {value.year}; the limit is {span}.")
    when = value if isinstance(value, datetime) else datetime.combine(value, time())
    return (when if when.tzinfo else when.replace(tzinfo=zone)).astimezone(UTC)


def metadata(field: str, value: object) -> Any:
    """A private copy, as it will read back."""
    _check_json(field, value, depth=1, room=limits.METADATA_CHARACTERS)
    try:
        serialized = json.dumps(value, ensure_ascii=False, default=dict)
    except ValueError:
        raise LimitError(f"{field} holds an integer with too many digits.") from None
    return json.loads(string(field, serialized, limits.METADATA_CHARACTERS))


def _check_json(path: str, value: object, depth: int, room: int) -> int:
    """Returns the room left. It runs out early, as a value that repeats a part can be vast."""
    room -= len(value) + 1 if isinstance(value, str) else 1
    if room < 0:
        raise LimitError(
            f"metadata is over the limit of {limits.METADATA_CHARACTERS:,} characters."
        )
    if isinstance(value, Mapping | list | tuple):
        if depth > limits.METADATA_DEPTH:
            raise LimitError(f"metadata's depth is over the limit of {limits.METADATA_DEPTH}.")
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            if isinstance(value, Mapping) and not isinstance(key, str):
                raise wrong_type(f"A key of {path}", "a str", key)
            room -= len(key) if isinstance(key, str) else 0
            where = path if isinstance(inner, str | int | None) else f"{path}[{key!r:.80}]"
            room = _check_json(where, inner, depth + 1, room)
    elif isinstance(value, float):
        number(path, value)
    elif not isinstance(value, str | int | None):
        raise wrong_type(path, "a JSON value", value)
    return room


def vectors(field: str, value: object) -> NDArray[np.float32]:
    """One vector or several, as rows."""
    try:
        array = np.atleast_2d(np.asarray(value))
    except ValueError:
        raise InvalidInputError(f"{field} has rows of different widths.") from None
    if array.dtype.kind not in "fiu" or array.ndim != 2 or np.isscalar(value):
        raise wrong_type(field, "a list of numbers", value)
    if not array.size:
        raise InvalidInputError(f"{field} is empty.")
    count(f"The width of {field}", array.shape[1], limit=limits.VECTOR_WIDTH)
    if not np.all(np.abs(array) < 1e18):
        raise InvalidInputError(f"{field} holds NaN, infinity or a number too large to use.")
    return array.astype(np.float32)
