"""What a person does to records that are already stored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._engine.engine import Engine
from .._engine.space import Space
from .._engine.transaction import Transaction
from .._index.entry import Entry
from ..errors import InvalidInputError
from ..hooktypes import Draft
from ..records import Confirmation, Link, Record, Write
from .analysis import score
from .decisions import with_decisions
from .forgetting import forget
from .placing import Placed, Placer, commit, drafts_from, embedder_of
from .supersession import replace_whole, supersede

_INHERITED = (
    *("kind", "drawer", "speaker", "episode", "task", "scope", "subject", "predicate"),
    *("expires_at", "metadata"),
)


def approve(engine: Engine, change: Transaction, id: str, by: Confirmation) -> Placed:
    entry = change[id]
    if entry.record.status == "superseded":
        raise InvalidInputError(f"The record {id!r} is superseded. restore() brings it back.")
    if entry.record.confirmed_by:
        change.update(entry.changed(confirmed_by=by, confirmed_at=engine.now()))
        return Placed(id, "duplicate")
    change.update(entry := entry.changed(status="current", confirmed_by=by))
    superseded = supersede(engine, change, entry)
    return Placed(id, "replaced" if superseded else "added", superseded)


def reject(change: Transaction, id: str) -> list[str]:
    if (status := change[id].record.status) != "pending":
        raise InvalidInputError(f"The record {id!r} is {status}, not pending. Use forget().")
    return [id]


def restore(change: Transaction, id: str, by: str | None) -> Placed:
    entry = change[id]
    chosen = [d for d in entry.record.decisions if by in (None, d.by)]
    if not chosen:
        raise InvalidInputError(f"Nothing has superseded the record {id!r}.")
    others = [d for d in entry.record.decisions if d not in chosen]
    undone = [replace(d, verdict="restored") for d in chosen if d.by]
    change.update(with_decisions(entry, [*others, *undone]))
    return Placed(id, "added")


def retire(change: Transaction, id: str, by: str) -> Placed:
    old, new = change[id], change[by]
    if id == by or new.record.status != "current" or old.record.status == "pending":
        raise InvalidInputError("An admitted record can be superseded only by another current one.")
    replace_whole(change, old, new, "A person ruled that it was replaced.")
    return Placed(by, "replaced", [id])


def correct(space: Space, old: Record, text: str) -> Write:
    inherited = {name: getattr(old, name) for name in _INHERITED}
    if old.status == "expired":
        inherited["expires_at"] = None
    at = max(space.engine.now(), old.confirmed_at or old.at)
    item = {**inherited, "text": text, "at": at, "confirmed_by": "human-review"}
    (draft,) = drafts_from(space, [item])
    if old.open_commitment and draft.due_at is None:
        draft.due_at = old.due_at

    def plan(change: Transaction) -> list[Placed]:
        if draft.skipped:
            return [Placed(None, "skipped")]
        wrong = change[old.id]
        if wrong.record.status == "superseded":
            raise InvalidInputError(f"The record {old.id!r} is superseded; correct its successor.")
        right = Placer(space, change).entry_for(draft)
        right = right.changed(
            corrections=wrong.record.corrections + 1,
            links=tuple(link._replace(source=right.id) for link in wrong.record.links),
        )
        change.add(right)
        if wrong.record.status == "pending":
            # It was never admitted, so it is no part of the history.
            forget(change, [old.id], history=False, receipts=True)
        else:
            replace_whole(change, wrong, right, "A person corrected it.")
        others = supersede(space.engine, change, right, lambda other: other.id != old.id)
        return [Placed(right.id, "replaced", [old.id, *others])]

    return commit(space, plan, embedder_of([draft]))[0]


def link(change: Transaction, links: Sequence[Link]) -> None:
    for new in links:
        source, _ = change[new.source], change[new.target]
        if new.source == new.target:
            raise InvalidInputError(f"The record {new.source!r} cannot link to itself.")
        if new not in source.record.links:
            change.update(source.changed(links=(*source.record.links, new)))


def rescore(engine: Engine, change: Transaction) -> int:
    """Give records the scores that they lack, as after a plugin was added."""
    with change.lock:
        entries = [entry for entry in change.state.entries() if entry.record.kind != "document"]
    drafts = [_as_draft(entry) for entry in entries]
    score(engine, drafts)
    for entry, draft in zip(entries, drafts, strict=True):
        if draft.scores != entry.record.scores:
            change.update(entry.changed(scores=draft.scores))
    return len(change.entries)


def _as_draft(entry: Entry) -> Draft:
    record = entry.record
    shared = Draft.__dataclass_fields__.keys() & Record.__dataclass_fields__.keys()
    draft = Draft(**{name: getattr(record, name) for name in shared})
    draft.scores, draft.flags = dict(record.scores), frozenset(record.flags)
    draft.given = frozenset(f"scores.{name}" for name in record.scores)
    return draft
