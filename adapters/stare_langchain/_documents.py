"""Records as LangChain documents, and LangChain filters as `where`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.documents import Document

from stare_memory import Record, Where
from stare_memory.adapting import metadata_filter, metadata_of

Filter = Mapping[str, Any] | Callable[[Document], bool]


def document_of(record: Record, notes: Mapping[str, Any] | None = None) -> Document:
    metadata = {**metadata_of(record), **(notes or {})}
    return Document(id=record.id, page_content=record.text, metadata=metadata)


def where_of(filter: Filter | None) -> Where | None:
    if callable(filter):
        return lambda record: filter(document_of(record))
    return None if filter is None else metadata_filter(filter)
