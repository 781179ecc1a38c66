"""The `where` language, compiled to a function from a snapshot to a mask of its rows."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from datetime import tzinfo
from typing import Any, get_args

import numpy as np

from .. import limits
from .._engine import checks
from ..backends._protocol import COUNT_COLUMNS, LIST_COLUMNS, TEXT_COLUMNS
from ..errors import FilterError, InvalidInputError, LimitError
from ..hooktypes import Floats
from ..records import TIME_FIELDS, Status, Where
from .columns import MISSING
from .growing import Mask
from .snapshot import Snapshot

Filter = Callable[[Snapshot], Mask]
Test = Callable[[Any, Any], Any]

_ORDERINGS: dict[str, Test] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_TESTS: dict[str, Test] = {
    **_ORDERINGS,
    "$eq": operator.eq,
    "$in": lambda value, options: value in options,
    "$exists": lambda value, wanted: (value is not None) == wanted,
    "$empty": lambda value, wanted: (value in (None, "", [])) == wanted,
    "$contains": lambda value, part: isinstance(value, str | list) and part in value,
    "$icontains": lambda value, part: isinstance(value, str) and part.lower() in value.lower(),
    "$any": lambda value, parts: isinstance(value, str | list) and any(p in value for p in parts),
    "$all": lambda value, parts: isinstance(value, str | list) and all(p in value for p in parts),
}
_NEGATIONS = {"$ne": "$eq", "$nin": "$in"}
_OPERAND_TYPES: dict[str, Any] = {
    **dict.fromkeys(("$in", "$any", "$all"), list | tuple | set | frozenset),
    **dict.fromkeys(("$exists", "$empty"), bool),
    "$icontains": str,
}
_FIELDS = (*TEXT_COLUMNS, *LIST_COLUMNS, *COUNT_COLUMNS, *TIME_FIELDS)


def compile_filter(where: Where | None, zone: tzinfo) -> Filter | None:
    return None if where is None else _Compiler(zone).group(where, depth=1)


class _Compiler:
    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self.conditions = 0

    def group(self, where: object, depth: int) -> Filter:
        self.count(depth)
        if callable(where):
            return lambda snapshot: _by_callable(snapshot, where)
        if not isinstance(where, Mapping):
            raise FilterError(f"A filter must be a dict or a callable, not {type(where).__name__}.")
        return _all([self.clause(key, value, depth) for key, value in where.items()])

    def clause(self, key: object, value: object, depth: int) -> Filter:
        if key == "$not":
            return _not(self.group(value, depth + 1))
        if key in ("$and", "$or"):
            if not isinstance(value, list | tuple):
                raise FilterError(f"{key} takes a list of filters, not {type(value).__name__}.")
            parts = [self.group(part, depth + 1) for part in value]
            return _all(parts) if key == "$and" else _not(_all([_not(part) for part in parts]))
        if not isinstance(key, str) or key.startswith("$"):
            raise FilterError(f"Unknown filter operator {key!r}. Combine with $and, $or and $not.")
        if key not in _FIELDS and not key.startswith(("scores.", "metadata.")):
            raise FilterError(
                f"Unknown filter field {key!r}. Use 'metadata.{key}', 'scores.{key}' "
                f"or one of: {', '.join(_FIELDS)}."
            )
        has_operators = isinstance(value, Mapping) and any(str(k).startswith("$") for k in value)
        tests = value if has_operators and isinstance(value, Mapping) else {"$eq": value}
        return _all([self.test(key, name, operand, depth) for name, operand in tests.items()])

    def test(self, field: str, name: str, operand: Any, depth: int) -> Filter:
        self.count(depth)
        if name in _NEGATIONS:
            return _not(self.test(field, _NEGATIONS[name], operand, depth))
        if name not in _TESTS:
            known = ", ".join([*_TESTS, *_NEGATIONS])
            raise FilterError(f"Unknown filter operator {name!r} on {field!r}. Use: {known}.")
        if not isinstance(operand, _OPERAND_TYPES.get(name, object)):
            raise FilterError(f"{name} on {field!r} cannot take {type(operand).__name__}.")
        if field in TIME_FIELDS or field.startswith("scores."):
            return self.numeric_test(field, name, operand)
        if field in LIST_COLUMNS and isinstance(operand, str) and name == "$eq":
            name = "$contains"
        elif field in LIST_COLUMNS and name == "$in":
            name = "$any"
        return _value_test(field, name, operand)

    def numeric_test(self, field: str, name: str, operand: Any) -> Filter:
        def values(snapshot: Snapshot) -> Floats:
            if field in TIME_FIELDS:
                return snapshot.columns.times(field)
            return snapshot.score(field.removeprefix("scores."), snapshot.everything)

        if name in ("$exists", "$empty") or (name == "$eq" and operand is None):
            absent = operand is None or operand == (name == "$empty")
            return lambda snapshot: np.isnan(values(snapshot)) == absent
        if name == "$in":
            options = [self.number(field, option) for option in operand]
            return lambda snapshot: np.isin(values(snapshot), options)
        if name != "$eq" and name not in _ORDERINGS:
            raise FilterError(f"{name} does not apply to {field!r}.")
        number = self.number(field, operand)
        return lambda snapshot: _TESTS[name](values(snapshot), number)

    def number(self, field: str, operand: object) -> float:
        try:
            if field in TIME_FIELDS:
                return checks.moment(field, operand, self.zone).timestamp()
            return checks.number(field, operand)
        except InvalidInputError as error:
            raise FilterError(f"In the filter, {error}") from error

    def count(self, depth: int) -> None:
        self.conditions += 1
        if depth > limits.FILTER_DEPTH:
            raise LimitError(f"The filter's depth is over the limit of {limits.FILTER_DEPTH}.")
        if self.conditions > limits.FILTER_CONDITIONS:
            raise LimitError(f"The filter has over {limits.FILTER_CONDITIONS:,} conditions.")


def _value_test(field: str, name: str, operand: Any) -> Filter:
    if isinstance(operand, tuple | set | frozenset):
        operand = list(operand)
    key = name, repr(operand)
    options = operand
    if name == "$in" and all(isinstance(option, str) for option in operand):
        options = frozenset(operand)

    def holds(value: Any) -> bool:
        try:
            return bool(_TESTS[name](None if value is MISSING else value, options))
        except TypeError:
            return False

    def mask(snapshot: Snapshot) -> Mask:
        if field == "status":
            matches = [snapshot.with_status(status) for status in get_args(Status) if holds(status)]
            return np.asarray(np.any([_nothing(snapshot), *matches], axis=0))
        if field.startswith("metadata."):
            return snapshot.columns.metadata(field.removeprefix("metadata.")).where(key, holds)
        return snapshot.columns.coded(field).where(key, holds)

    return mask


def _by_callable(snapshot: Snapshot, keep: Callable[..., Any]) -> Mask:
    mask, alive = _nothing(snapshot), np.flatnonzero(snapshot.state.alive.values)
    mask[alive] = [bool(keep(record)) for record in snapshot.records(alive)]
    return mask


def _nothing(snapshot: Snapshot) -> Mask:
    return np.zeros(snapshot.state.count, bool)


def _all(parts: list[Filter]) -> Filter:
    def mask(snapshot: Snapshot) -> Mask:
        result = ~_nothing(snapshot)
        for part in parts:
            result &= part(snapshot)
        return result

    return parts[0] if len(parts) == 1 else mask


def _not(part: Filter) -> Filter:
    return lambda snapshot: ~part(snapshot)
