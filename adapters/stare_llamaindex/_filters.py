"""LlamaIndex's metadata filters as `where`."""

from __future__ import annotations

from typing import Any

from llama_index.core.vector_stores.types import (
    FilterCondition,
    FilterOperator,
    MetadataFilter,
    MetadataFilters,
)

from stare_memory import FilterError

_OPERATORS = {
    FilterOperator.EQ: "$eq",
    FilterOperator.GT: "$gt",
    FilterOperator.GTE: "$gte",
    FilterOperator.LT: "$lt",
    FilterOperator.LTE: "$lte",
    FilterOperator.IN: "$in",
    FilterOperator.ANY: "$any",
    FilterOperator.ALL: "$all",
    FilterOperator.CONTAINS: "$contains",
    FilterOperator.TEXT_MATCH: "$contains",
    FilterOperator.TEXT_MATCH_INSENSITIVE: "$icontains",
}
_NEGATIONS = {FilterOperator.NE: FilterOperator.EQ, FilterOperator.NIN: FilterOperator.IN}
_TAKE_LISTS = ("$in", "$any", "$all")
_SOURCE_KEYS = ("ref_doc_id", "doc_id", "document_id")


def where_of(filters: MetadataFilters | None) -> dict[str, Any] | None:
    if filters is None:
        return None
    if not isinstance(filters, MetadataFilters):
        raise FilterError(f"filters must be MetadataFilters, not {type(filters).__name__}.")
    parts = [
        where_of(part) if isinstance(part, MetadataFilters) else _by_key(part)
        for part in filters.filters
    ]
    if not parts:
        return {}
    if filters.condition == FilterCondition.NOT:
        return {"$not": {"$or": parts}}
    return {"$or" if filters.condition == FilterCondition.OR else "$and": parts}


def _by_key(filter: MetadataFilter) -> dict[str, Any]:
    field = f"metadata.{filter.key}"
    test = _test(field, filter.operator, filter.value)
    if filter.key not in _SOURCE_KEYS:
        return test
    # Other stores put the source document's id under these keys. A node's own value comes first.
    of_source = _test("source", filter.operator, filter.value)
    has_own = {field: {"$exists": True}}
    return {"$or": [{"$and": [has_own, test]}, {"$and": [{"$not": has_own}, of_source]}]}


def _test(field: str, operator: FilterOperator, value: Any) -> dict[str, Any]:
    if operator == FilterOperator.IS_EMPTY:
        return {field: {"$empty": True}}
    if operator in _NEGATIONS:
        return {"$not": _test(field, _NEGATIONS[operator], value)}
    if operator not in _OPERATORS:
        raise FilterError(f"Unknown filter operator {operator!r}.")
    if (name := _OPERATORS[operator]) in _TAKE_LISTS and not isinstance(value, list):
        value = [value]
    return {field: {name: value, "$exists": True} if value is None else {name: value}}
