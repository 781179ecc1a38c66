"""LangGraph's store filters and namespace patterns."""

from __future__ import annotations

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from langgraph.store.base import MatchCondition

from stare_memory import FilterError

Test = Callable[[Any], bool]

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def value_test(wanted: Any) -> Test:
    """Dicts match in part, lists in whole, and a missing field reads as None."""
    if isinstance(wanted, dict) and any(str(key).startswith("$") for key in wanted):
        tests = [_comparison(name, operand) for name, operand in wanted.items()]
        return lambda value: all(test(value) for test in tests)
    if isinstance(wanted, dict):
        return fields_test(wanted)
    if isinstance(wanted, list | tuple):
        tests = [value_test(item) for item in wanted]
        return lambda value: (
            isinstance(value, list | tuple)
            and len(value) == len(tests)
            and all(test(item) for test, item in zip(tests, value, strict=True))
        )
    return lambda value: bool(value == wanted)


def fields_test(wanted: object) -> Test:
    if not isinstance(wanted, dict):
        raise FilterError(f"A filter must be a dict, not {type(wanted).__name__}.")
    tests = {key: value_test(inner) for key, inner in wanted.items()}
    return lambda value: (
        isinstance(value, dict) and all(test(value.get(key)) for key, test in tests.items())
    )


def path_matches(condition: MatchCondition, path: tuple[str, ...]) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise FilterError(f"match_type must be 'prefix' or 'suffix', not {condition.match_type!r}.")
    if (spare := len(path) - len(condition.path)) < 0:
        return False
    labels = path if condition.match_type == "prefix" else path[spare:]
    return all(
        wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=False)
    )


def _comparison(name: str, operand: Any) -> Test:
    if name in _EQUALITIES:
        return lambda value: bool(_EQUALITIES[name](value, operand))
    if name not in _ORDERINGS:
        known = ", ".join([*_EQUALITIES, *_ORDERINGS])
        raise FilterError(f"Unknown filter operator {name!r}. Use: {known}.")

    def holds(value: Any) -> bool:
        with suppress(TypeError, ValueError):
            return bool(_ORDERINGS[name](float(value), float(operand)))
        with suppress(TypeError):
            return bool(_ORDERINGS[name](value, operand))
        return False

    return holds
