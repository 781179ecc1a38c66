"""Values kept under a path and a key, where only the same key replaces one."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from .. import limits
from .._engine import checks
from ..errors import NotFoundError
from ..namespace import Namespace
from ..records import Record
from ._users import Memory, opened
from ._values import digest, plain, tagged, untagged

Path = tuple[str, ...]
Keep = Callable[[dict[str, Any]], bool]

_SOURCE = "key-value"
_TEXT_CHARACTERS = 2000


@dataclass(frozen=True, slots=True)
class Item:
    """`minutes` is how long it lives after its last use. `vectors` are only for putting."""

    path: Path
    key: str
    value: Mapping[str, Any]
    minutes: float | None = None
    vectors: Sequence[Any] = ()
    created_at: datetime = datetime.min
    updated_at: datetime = datetime.min
    score: float | None = None


class Items:
    def __init__(self, memory: Memory, collection: str) -> None:
        target = opened(memory, require_models=False)
        self.namespace = (
            target if isinstance(target, Namespace) else target.collection("items", collection)
        )

    def now(self) -> datetime:
        return self.namespace._engine.now()

    def get(self, path: Path, key: str) -> Item | None:
        record = self.namespace.get(digest(path, key))
        return _item(record) if record and record.status == "current" else None

    def paths(self) -> set[Path]:
        return {_item(record).path for record in _one_of_each(self.namespace.list(_under(())))}

    def page(self, prefix: Path, keep: Keep | None, limit: int, offset: int) -> list[Item]:
        """Path by path, each in the order in which its keys were first put."""
        space, where = self.namespace, _under(prefix)
        if keep is None and space.count(where) == space.count(where | {"scope": _scope(prefix)}):
            return [_item(record) for record in space.list(where, limit=limit, offset=offset)]
        by_path = defaultdict(list)
        for record in space.list(where):
            by_path[record.scope].append(record)
        items = (_item(record) for records in by_path.values() for record in records)
        kept = (item for item in items if keep is None or keep(dict(item.value)))
        return list(islice(kept, offset, offset + limit))

    def nearest(self, prefix: Path, keep: Keep | None, vector: Any, count: int) -> list[Item]:
        """By best cosine, and then those without vectors, whose score is None."""
        where = _under(prefix)
        if keep is not None:
            kept = (r.id for r in self.namespace.list(where) if keep(dict(_item(r).value)))
            where["id"] = {"$in": list(kept)}
        count = min(count, limits.K)
        hits = self.namespace.recall("", count, mode="similarity", where=where, vector=vector)
        return [_item(hit.record, hit.similarity if hit.score >= -1 else None) for hit in hits]

    def write(self, puts: Sequence[Item], deletes: Sequence[tuple[Path, str]]) -> None:
        if puts:
            now, stored = self.now(), self.namespace.get_many(digest(i.path, i.key) for i in puts)
            created = {record.id: record.at for record in stored if record.status == "current"}
            self.namespace.remember_many([_fields(item, created, now) for item in puts])
        if deletes:
            self.namespace.forget([digest(*name) for name in deletes], history=False)

    def refresh(self, items: Iterable[Item]) -> None:
        by_life = defaultdict(list)
        for item in items:
            if item.minutes is not None:
                by_life[item.minutes].append(digest(item.path, item.key))
        for minutes, ids in by_life.items():
            # Another writer may have deleted one since it was read.
            with suppress(NotFoundError):
                self.namespace.expire(ids, self.now() + timedelta(minutes=minutes))

    def sweep(self) -> int:
        expired = self.namespace.list(_under(()), status="expired")
        return self.namespace.forget([record.id for record in expired], history=False)


def _scope(path: Path) -> str:
    """Every label is closed and the start is marked, so a substring is a prefix of whole labels."""
    return "\n" + "".join(json.dumps(label) for label in path)


def _under(prefix: Path) -> dict[str, Any]:
    return {"source": _SOURCE, "scope": {"$contains": _scope(prefix)}}


def _one_of_each(records: Iterable[Record]) -> Iterable[Record]:
    return {record.scope: record for record in records}.values()


def _fields(item: Item, created: dict[str, datetime], now: datetime) -> dict[str, Any]:
    if not isinstance(item.value, Mapping):
        raise checks.wrong_type("value", "a dict", item.value)
    id, value = digest(item.path, item.key), tagged(item.value, "value")
    minutes = None if item.minutes is None else checks.number("ttl", item.minutes)
    return {
        "id": id,
        "text": json.dumps(plain(item.value), ensure_ascii=False)[:_TEXT_CHARACTERS],
        "kind": "document",
        "source": _SOURCE,
        "scope": _scope(item.path),
        "at": created.get(id, now),
        "expires_at": None if minutes is None else now + timedelta(minutes=minutes),
        "vector": item.vectors if len(item.vectors) else False,
        "payload": json.dumps([item.path, item.key, value, minutes, now.isoformat()]),
    }


def _item(record: Record, score: float | None = None) -> Item:
    path, key, value, minutes, updated = json.loads(record.payload or "")
    updated_at = datetime.fromisoformat(updated)
    return Item(tuple(path), key, untagged(value), minutes, (), record.at, updated_at, score)
