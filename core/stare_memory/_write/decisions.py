"""A record's decisions, and the status that follows from them."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime

from .._index.entry import Entry
from ..records import Decision, Record

RETIRING = ("replaced", "partial")


def decided(entry: Entry, decision: Decision) -> Entry:
    """Add a decision. A claim is replaced once, by the earliest statement that replaces it."""
    kept = []
    for earlier in entry.record.decisions:
        same_claim = earlier.claim == decision.claim
        if same_claim and earlier.verdict == decision.verdict == "replaced":
            if earlier.at <= decision.at:
                return entry
        elif not (same_claim and earlier.by == decision.by):
            kept.append(earlier)
    return with_decisions(entry, [*kept, decision])


def with_decisions(entry: Entry, decisions: Iterable[Decision]) -> Entry:
    decisions = tuple(sorted(decisions, key=lambda decision: decision.at))
    valid_until = _end_of(entry.record, decisions)
    return entry.changed(
        decisions=decisions,
        superseded_by=tuple({d.by: None for d in decisions if d.by and d.verdict in RETIRING}),
        valid_until=valid_until,
        status="superseded" if valid_until else "current",
    )


def _end_of(record: Record, decisions: tuple[Decision, ...]) -> datetime | None:
    ends = {d.claim: d.at for d in decisions if d.verdict == "replaced"}
    if None in ends:
        return ends[None]
    # A text that is mostly something other than its claims, such as a log, still has its uses.
    mostly_claims = 2 * sum(map(len, record.claims)) >= len(record.text) or len(record.text) < 200
    return (
        max(ends.values()) if ends and len(ends) == len(record.claims) and mostly_claims else None
    )
