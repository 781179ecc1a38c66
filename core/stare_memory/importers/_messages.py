"""One message of a chat, or one row of a table, as the fields of a memory."""

from __future__ import annotations

import json
import re
from typing import Any, get_args

from ..records import Kind
from ._rows import Item, Row, filled, is_blank, plain

TEXT = ("text", "content", "memory", "message", "body", "note", "notes", "fact")
TIME = (
    *("at", "timestamp", "created_at", "create_time", "created", "datetime"),
    *("sent_at", "sent", "date", "time", "ts", "when"),
)
EPISODE = (
    *("episode", "conversation_id", "conversation", "thread_id", "thread"),
    *("session_id", "session", "chat_id"),
)
_SPEAKER = ("speaker", "author", "sender", "from")
_DUE, _EXPIRES = ("due_at", "due_date", "due", "deadline"), ("expires_at", "expires")
COLUMNS = (*TEXT, *TIME, *EPISODE, *_SPEAKER, *_DUE, *_EXPIRES, "role", "kind", "source", "id")

_ROLES = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model", "agent", "gpt"), "assistant"),
    **dict.fromkeys(("tool", "function"), "tool"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_LISTS = ("tags", "people", "projects")
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d.*|\d{1,2} ?[ap]m", re.IGNORECASE)


def message(row: Row) -> Item:
    """The text is empty for what is no memory: a system prompt, a bare tool call, an image."""
    if not row.has(*TEXT, "role"):
        raise row.error(f"Found no text under {', '.join(TEXT)}. The keys are {list(row)!r:.200}.")
    role, speaker = _who(row)
    fields = {
        "text": "" if role == "system" else _text(row.value(*TEXT)).strip(),
        "role": role,
        "speaker": speaker,
        "episode": row.text(*EPISODE),
        "at": _when(row),
        "due_at": row.value(*_DUE),
        "expires_at": row.value(*_EXPIRES),
        "source": row.text("source"),
    }
    read = [TEXT, TIME, EPISODE, _SPEAKER, _DUE, _EXPIRES, ["role"], ["source"], ["metadata"]]
    if _has_time_column(row):
        read += [["date"], ["time"]]
    if (kind := str(row.value("kind")).strip().casefold()) in get_args(Kind):
        fields["kind"] = kind
        read.append(["kind"])
    if row.key("subject") and row.key("predicate"):
        fields |= {"subject": row.text("subject"), "predicate": row.text("predicate")}
        read += [["subject"], ["predicate"]]
    fields["metadata"] = _metadata(row, {row.key(*names) for names in read})
    return Item(row.place, filled(fields))


def _who(row: Row) -> tuple[str, str | None]:
    author = row.child(*_SPEAKER)
    named = author.text("name", "username", "login") if author else row.text(*_SPEAKER)
    role = row.text("role") or author.text("role")
    if role is None:
        said_by = _ROLES.get(plain(named or ""))
        return (said_by, None) if said_by else ("user", named)
    if plain(role) not in _ROLES:
        raise row.error(
            f"The role {role!r:.60} is not user, assistant, tool or system. "
            "A person's name goes under 'speaker'."
        )
    return _ROLES[plain(role)], named or row.text("name")


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, map(_text, content)))
    if isinstance(content, Row):
        return _text(content.value("text", "parts"))
    return "" if content is None else str(content)


def _when(row: Row) -> Any:
    if _has_time_column(row):
        return f"{row.text('date')} {row.text('time')}"
    return row.value(*TIME)


def _has_time_column(row: Row) -> bool:
    return bool(row.key("date") and _TIME_OF_DAY.fullmatch(str(row.value("time")).strip()))


def _metadata(row: Row, read: set[str | None]) -> dict[str, Any]:
    """Other nested values, such as a tool call's arguments, would escape secret masking."""
    metadata = {}
    for key, value in row.items():
        if key in read or is_blank(value):
            continue
        if plain(key) in _LISTS:
            metadata[plain(key)] = _names(value)
        elif not isinstance(value, dict | list):
            metadata[key] = value
    given = row.value("metadata")
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except (ValueError, RecursionError) as error:
            raise row.error(f"The metadata {given!r:.60} is not JSON.") from error
    return metadata | (given if isinstance(given, dict) else filled({"metadata": given}))


def _names(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [name.strip() for name in re.split(r"[,;|]", value) if name.strip()]
