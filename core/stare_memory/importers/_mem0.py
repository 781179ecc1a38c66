"""What mem0's `get_all` returns."""

from __future__ import annotations

from ._rows import Item, Row, filled


def mem0_item(row: Row) -> Item:
    if not row.has("memory"):
        raise row.error(f"A mem0 memory needs 'memory'. The keys are {list(row)!r:.200}.")
    metadata = {
        "mem0_id": row.text("id"),
        "user_id": row.text("user_id"),
        "agent_id": row.text("agent_id"),
        "tags": row.value("categories"),
    }
    fields = {
        "text": row.text("memory"),
        "role": "assistant" if (row.text("role") or "").casefold() == "assistant" else "user",
        # mem0 rewrites a memory in place, so its text is as old as its last update.
        "at": row.value("updated_at", "created_at"),
        "expires_at": row.value("expiration_date"),
        "speaker": row.text("actor_id"),
        "episode": row.text("run_id"),
        "source": "mem0",
        "metadata": row.child("metadata") | filled(metadata),
    }
    return Item(row.place, filled(fields))
