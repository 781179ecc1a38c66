"""Transcripts: loose messages, or conversations that hold theirs."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator

from ._json import objects
from ._messages import EPISODE, TIME, message
from ._rows import Item, Row, filled

_MESSAGES = ("messages", "chat_messages", "turns")


def chat_items(rows: Iterable[Row]) -> list[Item]:
    items, loose = [], []
    openings: Counter[str] = Counter()
    for row in rows:
        if row.has(*_MESSAGES, "mapping"):
            items += (conversation := _conversation(row))
            _group(conversation, openings)
        else:
            items.append(message(row))
            if row.has("role"):
                loose.append(items[-1])
    _group(loose, openings)
    return items


def _conversation(row: Row) -> list[Item]:
    shared = {"episode": row.text(*EPISODE, "id", "uuid"), "at": row.value(*TIME)}
    rows = _branch(row) if row.has("mapping") else objects(row.value(*_MESSAGES) or [], row.place)
    items = [Item(place, filled(shared) | fields) for place, fields in map(message, rows)]
    if user := row.text("user_id"):
        for item in items:
            item.fields["metadata"] = {"user_id": user} | item.fields.get("metadata", {})
    return items


def _branch(row: Row) -> Iterator[Row]:
    """ChatGPT keeps every edit of a conversation in a tree; this is the branch last shown."""
    nodes, branch = dict(row.child("mapping")), []
    node = nodes.pop(row.text("current_node") or "", None)
    if nodes and node is None:
        raise row.error("This conversation has a 'mapping' but no 'current_node' in it.")
    while isinstance(node, Row):
        branch.append(node.child("message"))
        node = nodes.pop(node.text("parent") or "", None)
    for said in filter(None, reversed(branch)):
        yield Row(
            ((key, said.get(key)) for key in ("author", "content", "create_time")), said.place
        )


def _group(items: list[Item], openings: Counter[str]) -> None:
    """Name a conversation with no id after its opening, which stays as it grows or moves."""
    unnamed = [fields for _, fields in items if "text" in fields and "episode" not in fields]
    if unnamed:
        openings[opening := unnamed[0]["text"]] += 1
        digest = hashlib.sha256(ascii((opening, openings[opening])).encode()).hexdigest()
        for fields in unnamed:
            fields["episode"] = f"chat-{digest[:12]}"
