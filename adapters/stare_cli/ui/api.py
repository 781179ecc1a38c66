"""What the page may ask of a store, as JSON."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from stare_memory import (
    Hit,
    InvalidInputError,
    MemoryStore,
    Namespace,
    NotFoundError,
    Record,
    Where,
)
from stare_memory.records import Kind, Mode, Status

Json = dict[str, Any]

_PAGE = 50
_EXCERPT = 400
_OPEN: Where = {"flags": "commitment", "resolved_at": {"$exists": False}}
_CARD = (
    *("id", "kind", "status", "role", "speaker", "source", "confirmed_by", "open_commitment"),
    "superseded_by",
)
_CARD_TIMES = ("at", "due_at", "valid_until", "confirmed_at", "resolved_at")


class Api:
    def __init__(self, store: MemoryStore, user: str | None) -> None:
        self._store = store
        self._only = None if user is None else store.namespace(user).labels

    def call(self, name: str, arguments: Json) -> Json:
        known = [self._only] if self._only else self._store.namespaces()
        if name == "namespaces":
            return {"namespaces": known}
        if (function := _VIEWS.get(name) or _ACTIONS.get(name)) is None:
            raise NotFoundError(f"There is no call named {name!r:.50}.")
        labels = arguments.pop("namespace", None)
        if not isinstance(labels, list) or tuple(labels) not in known:
            raise NotFoundError(f"This inspector serves no namespace {labels!r:.200}.")
        try:
            call = inspect.signature(function).bind(self._store.namespace(*labels), **arguments)
        except TypeError as error:
            raise InvalidInputError(f"Cannot call {name}: {error}.") from None
        result = function(*call.args, **call.kwargs)
        now = self._store.now().astimezone(self._store.config.zone)
        return {"now": now.isoformat(), **(result if name in _VIEWS else {})}


def counts(memory: Namespace) -> Json:
    waiting = memory.review()
    return {
        "memories": memory.count(),
        "commitments": memory.count(_OPEN),
        "review": len(waiting.pending) + len(waiting.doubts) + len(waiting.stale),
    }


def search(memory: Namespace, query: str, mode: Mode = "auto", k: int = 8) -> Json:
    return {
        "flat": [_hit(hit) for hit in memory.recall(query, k, mode="similarity")],
        "ranked": [_hit(hit) for hit in memory.recall(query, k, mode=mode)],
    }


def memories(
    memory: Namespace, status: Status | None = "current", kind: Kind | None = None, page: int = 0
) -> Json:
    """Newest first."""
    if not isinstance(page, int) or page < 0:
        raise InvalidInputError(f"page must be a whole number from 0, not {page!r:.50}.")
    where = {"kind": kind} if kind else None
    total = memory.count(where, status)
    page = min(page, max(total - 1, 0) // _PAGE)
    end = total - page * _PAGE
    found = memory.list(where, status, offset=max(end - _PAGE, 0), limit=min(end, _PAGE))
    cards = [_card(record) for record in reversed(found)]
    return {"records": cards, "total": total, "page": page, "page_size": _PAGE}


def commitments(memory: Namespace) -> Json:
    found = sorted(memory.list(_OPEN), key=lambda r: (r.due_at is None, r.due_at or r.at))
    return {"records": [_card(record) for record in found]}


def review(memory: Namespace) -> Json:
    """Texts are whole here, since a person must see all that they approve."""
    waiting = memory.review()
    replaced = memory.list({"superseded_by": {"$empty": False}}, status=None)
    replaced.sort(key=lambda record: record.decisions[-1].at, reverse=True)
    return {
        "pending": _first([_whole(record) for record in waiting.pending]),
        "doubts": _first(
            [
                {"old": _whole(d.old), "new": _whole(d.new)}
                | {"confidence": d.confidence, "reason": d.reason}
                for d in waiting.doubts
            ]
        ),
        "stale": _first([_whole(record) for record in waiting.stale]),
        "replaced": {
            "total": len(replaced),
            "items": [
                {"old": _card(old), "by": [_card(r) for r in memory.get_many(old.superseded_by)]}
                for old in replaced[:_PAGE]
            ],
        },
    }


def detail(memory: Namespace, id: str) -> Json:
    if (record := memory.get(id)) is None:
        raise NotFoundError.of(id)
    links = [(link, link.target if link.source == id else link.source) for link in memory.links(id)]
    others = {other.id: other for other in memory.get_many([other for _, other in links])}
    return {
        "record": record.to_json() | _whole(record) | {"payload": None},
        "history": [
            _card(version) | {"decisions": version.to_json()["decisions"]}
            for version in memory.history(id)
        ],
        "links": [
            {"relation": link.relation, "outgoing": link.source == id, "other": _card(others[key])}
            for link, key in links
            if key in others
        ],
    }


def _first(items: list[Json]) -> Json:
    return {"items": items[:_PAGE], "total": len(items)}


def _hit(hit: Hit) -> Json:
    scores = {"score": hit.score, "similarity": hit.similarity, "why": dict(hit.why)}
    return {"record": _card(hit.record), "path": hit.path, **scores}


def _card(record: Record) -> Json:
    times = {name: getattr(record, name) for name in _CARD_TIMES}
    return {
        "text": record.text[:_EXCERPT] + ("…" if len(record.text) > _EXCERPT else ""),
        "scores": dict(record.scores),
        **{name: getattr(record, name) for name in _CARD},
        **{name: when and when.isoformat() for name, when in times.items()},
    }


def _whole(record: Record) -> Json:
    return _card(record) | {"text": record.text}


_VIEWS: dict[str, Callable[..., Any]] = {
    view.__name__: view for view in (counts, search, memories, commitments, review, detail)
}
_ACTIONS: dict[str, Callable[..., Any]] = {
    "approve": lambda memory, id: memory.approve(id),
    "reject": lambda memory, id: memory.reject(id),
    "restore": lambda memory, id, by=None: memory.restore(id, by=by),
    "supersede": lambda memory, id, by: memory.supersede(id, by),
    "resolve": lambda memory, id: memory.resolve(id),
    "forget": lambda memory, id: memory.forget([id]),
}
