"""The rules that make a namespace a vector store, safe for a corpus and for tenants."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, Literal

import numpy as np

from .._engine import checks
from .._engine.embedding import Embedding
from ..embedders import Embedder
from ..errors import FilterError
from ..hooktypes import Draft
from ..namespace import Namespace
from ..records import Hit, Mode, Record, Where
from ._users import Memory, opened
from ._values import digest, plain, tagged, untagged

VectorMode = Literal["memory", "documents"]

_LOADER_KEYS = frozenset(("source", "file_path", "page", "start_index"))
_TIME_KEYS = frozenset(
    ("at", "timestamp", "time", "date", "datetime", "created_at", "updated_at", "last_accessed_at")
)
_PAYLOAD = "stare-vector:"
_EPOCH_SECONDS = 1e8, 1e11


@dataclass(frozen=True, slots=True)
class Text:
    """A text to add. `native` is whatever else the framework needs to rebuild its object."""

    text: str
    metadata: Mapping[str, Any]
    id: str | None = None
    vector: Any = None
    is_chunk: bool = False
    source: str | None = None
    native: Any = None


class Vectors:
    def __init__(
        self,
        memory: Memory,
        embedder: str | Embedder | None,
        collection: str,
        mode: VectorMode,
        scope_keys: Iterable[str] | None,
    ) -> None:
        self.mode: VectorMode = checks.choice("mode", mode, VectorMode)
        self._scope_keys = None if scope_keys is None else checks.ids(scope_keys)
        checks.name("collection", collection)
        self._embedding = None if embedder is None else Embedding(embedder)
        target = opened(memory, require_models=mode == "memory")
        # A collection embeds for itself, and so refuses another model. A user's namespace cannot.
        self._brings_vectors = isinstance(target, Namespace)
        self.namespace = (
            target
            if isinstance(target, Namespace)
            else target.collection("vectors", collection, embedder=embedder)
        )

    def add(self, texts: Sequence[Text]) -> list[str]:
        items = [self._item(text, alone=len(texts) == 1) for text in texts]
        unembedded = [item for item in items if item["vector"] is None]
        if self._brings_vectors and self._embedding and unembedded:
            documents = [_as_document(item["text"]) for item in unembedded]
            for item, vector in zip(unembedded, self._embedding.memories(documents), strict=True):
                item["vector"] = vector
        if items:
            self.namespace.remember_many(items)
        return [item["id"] for item in items]

    def search(
        self,
        query: str,
        k: int,
        where: Where | None = None,
        *,
        vector: Any = None,
        mode: Mode | None = None,
        **options: Any,
    ) -> list[Hit]:
        """A vector store cannot mark a superseded text, so it returns one only for `as_of`."""
        has_words = bool(checks.string("query", query).strip())
        if vector is None and mode != "keyword":
            if self._embedding and (self._brings_vectors or not has_words):
                vector = self._embedding.query(query)
            elif not has_words:
                vector = self.namespace._space.embedding().query(query)
        mode = mode or ("auto" if self.mode == "memory" and has_words else "similarity")
        if options.get("as_of") is None and mode not in ("similarity", "keyword"):
            where = {"$and": [where or {}, {"status": "current"}]}
        return self.namespace.recall(query, k, mode=mode, where=where, vector=vector, **options)

    def vectors_of(self, hits: Sequence[Hit]) -> list[tuple[Hit, Any]]:
        """Each hit that has vectors, with their mean direction."""
        stored = self.namespace.vectors([hit.record.id for hit in hits])
        rows = ((hit, stored.get(hit.record.id, np.empty(0))) for hit in hits)
        sums = ((hit, vectors.sum(axis=0)) for hit, vectors in rows if len(vectors))
        return [(hit, total / (np.linalg.norm(total) or 1)) for hit, total in sums]

    def find(self, ids: Iterable[str] | None, where: Where | None = None) -> list[Record]:
        """The records of any status that meet both conditions, in the order of `ids`."""
        if ids is None:
            return self.namespace.list(where, status=None)
        ids = checks.ids(ids)
        if where is not None:
            matching = self.namespace.list({"$and": [{"id": {"$in": ids}}, where]}, status=None)
            kept = {record.id for record in matching}
            ids = [id for id in ids if id in kept]
        return self.namespace.get_many(ids)

    def delete(self, ids: Iterable[str] | None, where: Where | None = None) -> None:
        if ids is None or where is not None:
            ids = [record.id for record in self.find(ids, where)]
        self.namespace.forget(ids, history=False)

    def _item(self, text: Text, *, alone: bool) -> dict[str, Any]:
        if not isinstance(text.metadata, Mapping):
            raise checks.wrong_type("metadata", "a dict", text.metadata)
        exact, metadata = tagged(text.metadata), plain(text.metadata)
        extras = {} if exact == metadata else {"metadata": exact}
        if text.native is not None:
            extras["native"] = tagged(text.native, "node")
        item = {
            "id": str(uuid.uuid4()) if text.id is None else text.id,
            "text": checks.string("text", text.text),
            "vector": text.vector,
            "source": text.source,
            "metadata": metadata,
            "payload": _PAYLOAD + json.dumps(extras) if extras else None,
        }
        is_chunk = text.is_chunk or not _LOADER_KEYS.isdisjoint(metadata)
        if self.mode == "documents" or is_chunk or not text.text.strip():
            return item | {"kind": "document"}
        at = _time(text.metadata.get("at"))
        scope = self._scope(metadata, is_dated=at is not None)
        return item | {"at": at, "scope": scope, "supersede": alone or at is not None}

    def _scope(self, metadata: dict[str, Any], *, is_dated: bool) -> str | None:
        keys: Iterable[str] | None = self._scope_keys
        if keys is None:
            keys = metadata.keys() - (_TIME_KEYS if is_dated else _TIME_KEYS - {"at"})
        scope = {key: metadata[key] for key in keys if metadata.get(key) is not None}
        return digest(scope) if scope else None


def metadata_of(record: Record) -> dict[str, Any]:
    """The metadata as it was given, with its times and other non-JSON values."""
    if "metadata" in (extras := _extras(record)):
        return dict(untagged(extras["metadata"]))
    return dict(record.metadata) if isinstance(record.metadata, dict) else {}


def native_of(record: Record) -> Any:
    return untagged(_extras(record).get("native"))


def described(hit: Hit, *, explain: bool) -> dict[str, Any]:
    """What a retriever adds to the metadata: a mark on what is not simply true, and the ranking."""
    record = hit.record
    notes: dict[str, Any] = {}
    if record.status != "current":
        notes["status"] = record.status
    if not record.confirmed_by:
        notes["unconfirmed"] = True
    if explain:
        notes |= {"score": hit.score, "similarity": hit.similarity, "why": dict(hit.why)}
        notes |= {"scores": dict(record.scores), "kind": record.kind}
    return notes


def metadata_filter(filter: object) -> dict[str, Any]:
    """A dict over metadata keys, with `$` operators, as a `where`."""
    if not isinstance(filter, Mapping):
        raise FilterError(f"A filter must be a dict or a callable, not {type(filter).__name__}.")
    where: dict[str, Any] = {}
    for key, value in filter.items():
        if key == "$not":
            where[key] = metadata_filter(value)
        elif key in ("$and", "$or") and isinstance(value, list | tuple):
            where[key] = [metadata_filter(part) for part in value]
        else:
            where[key if str(key).startswith("$") else f"metadata.{key}"] = plain(value)
    return where


def _extras(record: Record) -> dict[str, Any]:
    payload = record.payload or ""
    return json.loads(payload.removeprefix(_PAYLOAD)) if payload.startswith(_PAYLOAD) else {}


def _as_document(text: str) -> Draft:
    return Draft(text=text, at=datetime.min, kind="document")


def _time(value: object) -> date | None:
    if isinstance(value, str):
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    if isinstance(value, int | float) and _EPOCH_SECONDS[0] < value < _EPOCH_SECONDS[1]:
        return datetime.fromtimestamp(value, UTC)
    return value if isinstance(value, date) else None
