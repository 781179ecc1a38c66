"""A caller's text and fields, checked and made into a draft."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import UTC, datetime, tzinfo
from functools import partial
from typing import Any

from .. import limits
from .._engine import checks
from .._engine.space import OWN_VECTORS
from .._index.vectors import NO_VECTORS, unit
from ..errors import InvalidInputError
from ..hooktypes import Draft
from ..records import Confirmation, Drawer, Kind, Role

_NAMES = ("id", "speaker", "episode", "task", "scope", "subject", "predicate", "source", "once")
_TIMES = ("at", "expires_at", "due_at", "occurred_at")
CHECKS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(_NAMES, checks.name),
    **dict.fromkeys(("captured", "supersede"), checks.boolean),
    "role": partial(checks.choice, literal=Role),
    "kind": partial(checks.choice, literal=Kind),
    "drawer": partial(checks.choice, literal=Drawer),
    "confirmed_by": partial(checks.choice, literal=Confirmation),
    "scores": checks.scores,
    "metadata": checks.metadata,
    "payload": partial(checks.string, limit=limits.PAYLOAD_CHARACTERS),
}
_KINDS_IN = {"durable": ("semantic", "procedural"), "journal": ("episodic", "document")}


def draft_from(item: object, now: datetime, zone: tzinfo) -> Draft:
    if isinstance(item, str):
        item = {"text": item}
    if not isinstance(item, Mapping):
        raise checks.wrong_type("An item", "a text, or a dict of text and fields", item)
    # A corpus may hold a blank page, and a vector store must keep its id.
    may_be_blank = item.get("kind") == "document" and item.get("id")
    text = (checks.string if may_be_blank else checks.text)("text", item.get("text"))
    fields: dict[str, Any] = {}
    for name, value in item.items():
        if name not in CHECKS and name not in (*_TIMES, "text", "vector"):
            known = ", ".join(sorted([*CHECKS, *_TIMES, "vector"]))
            raise InvalidInputError(f"Unknown field {name!r}. The fields are: {known}.")
        if value is None or name == "text":
            continue
        if name == "vector":
            fields["vectors"] = NO_VECTORS if value is False else unit(checks.vectors(name, value))
            fields["flags"] = frozenset([OWN_VECTORS])
        elif name in _TIMES:
            fields[name] = checks.moment(name, value, zone)
        else:
            fields[name] = CHECKS[name](name, value)
    given = frozenset([*fields, *(f"scores.{name}" for name in fields.get("scores", ()))])
    # "Yesterday" is resolved where it was said, so a time keeps an offset that it came with.
    at, offset = fields.pop("at", now), getattr(item.get("at"), "tzinfo", None)
    at = at.astimezone(zone if offset in (None, UTC) else offset)
    draft = Draft(text=text, at=at, given=given, **fields)
    _check_together(draft)
    return draft


def _check_together(draft: Draft) -> None:
    if (draft.subject is None) != (draft.predicate is None):
        raise InvalidInputError("A slot needs both subject and predicate.")
    if draft.drawer and (draft.drawer == "task") != (draft.task is not None):
        if draft.drawer == "task":
            raise InvalidInputError('drawer="task" needs task=.')
        if draft.drawer != "working":
            raise InvalidInputError(f"A record with task= cannot go in the {draft.drawer} drawer.")
    kinds = _KINDS_IN.get(draft.drawer or "")
    if kinds and draft.kind and draft.kind not in kinds:
        raise InvalidInputError(
            f"The {draft.drawer} drawer holds {' and '.join(kinds)} records, not {draft.kind}."
        )
