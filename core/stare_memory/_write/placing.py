"""Place analysed drafts among a namespace's records, in one commit."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from .._engine.space import Space
from .._engine.transaction import Transaction
from .._index.entry import Entry, receipt
from ..errors import InvalidInputError
from ..hooktypes import Draft
from ..records import Outcome, Record, Write
from .analysis import analyse, waits
from .fields import draft_from
from .supersession import Case, hear, may_retire, settle, supersede

_COPIED = (
    *("text", "kind", "drawer", "role", "speaker", "episode", "task", "scope", "subject"),
    *("predicate", "confirmed_by", "source", "expires_at", "due_at", "occurred_at"),
    *("claims", "entities", "scores", "metadata", "payload"),
)
_HISTORY = (
    *("at", "recorded_at", "confirmed_at", "touched_at", "resolved_at", "valid_until", "status"),
    *("superseded_by", "decisions", "claims", "restatements", "reinforcements", "corrections"),
)
_NUMBER = re.compile(r"\b(?=\w*\d)\w+")
_RESTATEMENTS_KEPT = 20


class Placed(NamedTuple):
    id: str | None
    outcome: Outcome
    superseded: Sequence[str] = ()


def drafts_from(space: Space, items: Iterable[object]) -> list[Draft]:
    """Check every item, then analyse those that are neither drafts already nor seen before."""
    now, zone = space.engine.now(), space.engine.config.zone
    items = list(items)
    drafts = []
    for index, item in enumerate(items):
        try:
            drafts.append(item if isinstance(item, Draft) else draft_from(item, now, zone))
        except InvalidInputError as error:
            if len(items) == 1:
                raise
            raise type(error)(f"Item {index}: {error}") from None
    fresh = [draft for draft in drafts if draft.claim_vectors is None and not draft.skipped]
    if keyed := [draft for draft in fresh if draft.once]:
        with space.reading() as snapshot:
            for draft in keyed:
                draft.skipped = receipt("once", draft.once) in snapshot.state.receipts
    analyse(space, [draft for draft in fresh if not draft.skipped])
    return drafts


def remember(space: Space, drafts: Sequence[Draft]) -> list[Write]:
    def plan(change: Transaction) -> list[Placed]:
        placer = Placer(space, change)
        return [placer.place(draft) for draft in drafts]

    return commit(space, plan, embedder_of(drafts))


def commit(
    space: Space, plan: Callable[[Transaction], list[Placed]], embedded_by: str | None = None
) -> list[Write]:
    with space.writing(plan, embedded_by=embedded_by) as (placed, snapshot):
        positions = [snapshot.state.position_of[item.id] for item in placed if item.id]
        records = iter(snapshot.records(np.array(positions, int)))
    return [
        Write(next(records) if item.id else None, item.outcome, tuple(item.superseded))
        for item in placed
    ]


def embedder_of(drafts: Sequence[Draft]) -> str | None:
    return next((draft.embedded_by for draft in drafts if draft.embedded_by), None)


class Placer:
    def __init__(self, space: Space, change: Transaction) -> None:
        self.engine = space.engine
        self.change = change
        self.now = space.engine.now()

    def place(self, draft: Draft) -> Placed:
        once = draft.once and receipt("once", draft.once)
        if draft.skipped or (once and self.change.has_receipt(once)):
            return Placed(None, "skipped")
        if once and draft.drawer != "working":
            self.change.receipts.add(once)
        entry = self.entry_for(draft)
        if draft.id is None and (twin := self._twin(draft, entry)):
            return self._repeat(draft, entry, twin)
        if existing := draft.id and self.change.get(draft.id):
            self.change.destroys = True
            entry = replace(entry.changed(links=existing.record.links), arrival=existing.arrival)
            if _is_same_statement(draft, entry.record, existing.record):
                history = {name: getattr(existing.record, name) for name in _HISTORY}
                kept = replace(entry.changed(**history), claim_vectors=existing.claim_vectors)
                self.change.add(kept)
                return Placed(entry.id, "replaced")
        cases = hear(self.engine, self.change, entry) if draft.supersede else []
        if draft.id is None and (twin := _restated(entry, cases)):
            return self._repeat(draft, entry, twin)
        self.change.add(entry)
        if waits(draft):
            return Placed(entry.id, "pending")
        superseded = settle(self.engine, self.change, entry, cases) if draft.supersede else []
        if superseded and entry.record.corrections:
            earlier = max(self.change[id].record.corrections for id in superseded)
            self.change.update(self.change[entry.id].changed(corrections=earlier + 1))
        return Placed(entry.id, "replaced" if superseded or existing else "added", superseded)

    def entry_for(self, draft: Draft) -> Entry:
        record = Record(
            **{name: getattr(draft, name) for name in _COPIED},
            id=draft.id or uuid.uuid4().hex,
            status="pending" if waits(draft) else "current",
            at=draft.at.astimezone(UTC),
            recorded_at=self.now,
            flags=tuple(sorted(draft.flags)),
            corrections=int("correction" in draft.flags and draft.role == "user"),
        )
        assert draft.vectors is not None and draft.claim_vectors is not None
        arrival = self.change.next_arrival()
        return Entry(record, arrival, vectors=draft.vectors, claim_vectors=draft.claim_vectors)

    def _twin(self, draft: Draft, entry: Entry) -> Entry | None:
        """The record that this one only repeats, word for word."""
        for other in reversed(self.change.sharing("fingerprint", entry.record)):
            if self._repeats(draft, entry.record, other.record):
                return other
        return None

    def _repeats(self, draft: Draft, new: Record, old: Record) -> bool:
        if "kind" in draft.given and new.kind != old.kind:
            return False
        if new.confirmed_by and not old.confirmed_by and old.status != "pending":
            return False
        if "at" in draft.given and old.at <= new.at < (old.valid_until or old.at):
            return new.kind != "episodic" or new.at == old.at
        if _is_outdated(old, self.now) or old.resolved_at:
            # An echo of what was true must not bring it back; the user saying so again does.
            return not new.confirmed_by
        if new.kind == "episodic" and new.confirmed_by:
            zone = self.engine.config.zone
            same_day = new.at.astimezone(zone).date() == old.at.astimezone(zone).date()
            return same_day and new.episode == old.episode
        if new.kind == "episodic" and not old.confirmed_by:
            return new.at.date() == old.at.date() and new.episode == old.episode
        return new.at >= old.at or not self._has_history(old)

    def _has_history(self, record: Record) -> bool:
        staged = (entry.record.superseded_by for entry in self.change.entries.values())
        return bool(self.change.judged_by(record.id)) or any(record.id in ids for ids in staged)

    def _repeat(self, draft: Draft, entry: Entry, twin: Entry) -> Placed:
        new, old = entry.record, twin.record
        is_replay = "at" in draft.given and new.at in (old.at, old.confirmed_at)
        if not may_retire(entry) or old.status == "superseded" or (is_replay and may_retire(twin)):
            return Placed(twin.id, "duplicate")
        wordings = dict.fromkeys((old.text, *old.restatements, new.text))
        fields: dict[str, Any] = {
            "status": "current",
            "at": min(old.at, new.at),
            "confirmed_by": old.confirmed_by or new.confirmed_by,
            "confirmed_at": max(twin.last_said, new.at),
            "expires_at": old.expires_at and new.expires_at and max(old.expires_at, new.expires_at),
            "restatements": tuple(wordings)[1:],
            "reinforcements": old.reinforcements + 1,
            "corrections": old.corrections + new.corrections,
            "scores": {
                **old.scores,
                **{k: v for k, v in new.scores.items() if f"scores.{k}" in draft.given},
            },
        }
        if "due_at" in draft.given:
            fields |= {"due_at": new.due_at, "flags": tuple(sorted({*old.flags, "commitment"}))}
        repeated = twin.changed(**fields)
        self.change.update(repeated)

        def said_since(other: Entry) -> bool:
            return old.status == "pending" or (
                (other.last_said, other.arrival) > (twin.last_said, twin.arrival)
            )

        # It outranks whatever was said at the same instant, as a new record would.
        latest = replace(repeated, arrival=entry.arrival)
        superseded = (
            supersede(self.engine, self.change, latest, said_since) if draft.supersede else []
        )
        return Placed(twin.id, "duplicate", superseded)


def _is_outdated(record: Record, now: datetime) -> bool:
    expired = record.expires_at is not None and record.expires_at <= now
    return expired or any(d.verdict in ("replaced", "partial") for d in record.decisions)


def _is_same_statement(draft: Draft, new: Record, old: Record) -> bool:
    """Adding an id again with its text unchanged must not make it the newest word."""
    same = ("text", "kind", "speaker", "scope", "task", "subject", "predicate", "confirmed_by")
    unchanged = all(getattr(new, name) == getattr(old, name) for name in same)
    return unchanged and ("at" not in draft.given or new.at == old.at)


def _restated(entry: Entry, cases: list[Case]) -> Entry | None:
    """The standing fact that this one repeats in other words, if merging loses nothing."""
    new = entry.record
    for case in cases:
        old, verdict = case.old.record, case.pair.verdict
        if (
            verdict is not None
            and verdict.outcome == "same"
            and case.new.id == entry.id
            and case.pair.new == new.text
            and "episodic" not in (old.kind, new.kind)
            and not _is_outdated(old, new.recorded_at)
            and (old.metadata, old.payload) == (new.metadata, new.payload)
            and len(old.restatements) < _RESTATEMENTS_KEPT
            and set(_NUMBER.findall(new.text)) <= set(_NUMBER.findall(old.text))
        ):
            return case.old
    return None
