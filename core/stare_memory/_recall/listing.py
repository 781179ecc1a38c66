"""Reads that do not rank: a fact's history, and what waits for review."""

from __future__ import annotations

import numpy as np

from .._index.growing import Mask
from .._index.snapshot import Snapshot
from ..records import Doubt, Record, Review


def in_order(snapshot: Snapshot, mask: Mask, page: slice = slice(None)) -> list[Record]:
    """By `at`, then by arrival."""
    positions = snapshot.state.in_arrival_order(np.flatnonzero(mask & snapshot.state.alive.values))
    order = np.argsort(snapshot.columns.times("at")[positions], kind="stable")
    return snapshot.records(positions[order[page]])


def history(snapshot: Snapshot, id: str) -> list[Record]:
    """What this record replaced and what replaced it, as far as each chain goes."""
    state = snapshot.state

    def successors(id: str) -> list[str]:
        return list(state.fields(state.position_of[id])["superseded_by"])

    def predecessors(id: str) -> list[str]:
        return [old for old in state.references.judged_by.get(id, ()) if id in successors(old)]

    mask = np.zeros(state.count, bool)
    for step in (successors, predecessors):
        chain = [id]
        for version in chain:
            mask[state.position_of[version]] = True
            chain += [i for i in step(version) if i in state.position_of and i not in chain]
    return in_order(snapshot, mask)


def review(snapshot: Snapshot) -> Review:
    columns, current = snapshot.columns, snapshot.with_status("current")
    doubts = [
        Doubt(old, snapshot.record(position), decision.confidence, decision.reason)
        for old in in_order(snapshot, current & columns.has("decisions"))
        for decision in old.decisions
        if decision.verdict == "doubtful"
        and (position := snapshot.state.position_of.get(decision.by or "")) is not None
        and current[position]
    ]
    confirmed = np.fmax(columns.times("at"), columns.times("confirmed_at"))
    stale = confirmed <= snapshot.now - snapshot.config.reconfirm_after.total_seconds()
    stale &= current & columns.coded("drawer").equals("durable")
    return Review(
        in_order(snapshot, snapshot.with_status("pending")), doubts, in_order(snapshot, stale)
    )
