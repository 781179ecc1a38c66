from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .._engine.transaction import Transaction
from .._index.entry import Entry, receipt
from .._index.snapshot import Snapshot
from .decisions import RETIRING, with_decisions

FORGOTTEN = "forgotten"


def forget(change: Transaction, ids: Iterable[str], *, history: bool, receipts: bool) -> int:
    """Delete records, and every mention of them. With `history`, the versions they ended too."""
    doomed = {id for id in ids if change.get(id)}
    waiting = list(doomed) if history else []
    while waiting:
        for older in change.judged_by(id := waiting.pop()):
            ended = older.record.status == "superseded" and id in older.record.superseded_by
            if ended and older.id not in doomed:
                doomed.add(older.id)
                waiting.append(older.id)
    with change.lock:
        references = change.state.references
        mentioning = {other for id in doomed for other in references.judged_by.get(id, ())}
        mentioning |= {link.source for id in doomed for link in references.links.get(id, ())}
    for id in mentioning - doomed:
        change.update(without_mentions(change[id], doomed))
    for id in doomed:
        if receipts and change[id].record.drawer != "working":
            change.receipts.add(receipt(FORGOTTEN, id))
        change.delete(id)
    return len(doomed)


def without_mentions(entry: Entry, ids: set[str]) -> Entry:
    """What those records replaced stays replaced, by nobody."""
    record = entry.record
    entry = entry.changed(links=tuple(link for link in record.links if link.target not in ids))
    if not any(decision.by in ids for decision in record.decisions):
        return entry
    return with_decisions(
        entry,
        (
            replace(d, by=None, reason="Replaced by a forgotten record.") if d.by in ids else d
            for d in record.decisions
            if d.by not in ids or d.verdict in RETIRING
        ),
    )


def of_task(snapshot: Snapshot, task: str) -> list[str]:
    mask = snapshot.columns.coded("task").equals(task) & snapshot.state.alive.values
    return [snapshot.state.value(position, "id") for position in np.flatnonzero(mask)]


def least_salient(snapshot: Snapshot, keep: int) -> list[str]:
    """The events that must go for the journal to hold `keep`, as far as any may."""
    state, columns = snapshot.state, snapshot.columns
    journal = columns.coded("drawer").equals("journal") & columns.coded("kind").equals("episodic")
    journal &= state.alive.values
    positions = np.flatnonzero(journal & ~snapshot.open_commitments() & ~columns.flag("unreadable"))
    in_use = ~snapshot.with_status("expired")[positions]
    worth = in_use + snapshot.score("salience", positions) * (1 + snapshot.freshness(positions)) / 2
    ordered = positions[np.lexsort((columns.times("at")[positions], worth))]
    ids = (state.value(position, "id") for position in ordered.tolist())
    # An event that replaced a fact is now where that fact is kept.
    spare = [id for id in ids if not _holds_a_fact(snapshot, id)]
    return spare[: max(int(journal.sum()) - keep, 0)]


def _holds_a_fact(snapshot: Snapshot, id: str) -> bool:
    state = snapshot.state
    older = (state.position_of[other] for other in state.references.judged_by.get(id, ()))
    is_current = state.value(state.position_of[id], "status") == "current"
    return is_current and any(id in state.fields(position)["superseded_by"] for position in older)
