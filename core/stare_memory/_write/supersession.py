"""Decide what a statement replaces, and what replaces it when it arrives late."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime

from .._engine import checks
from .._engine.engine import Engine
from .._engine.plugins import instance
from .._engine.transaction import Transaction
from .._index.entry import Entry
from .._index.terms import terms_of
from ..hooktypes import Finding, Pair, Verdict
from ..records import Decision
from .decisions import RETIRING, decided

Eligible = Callable[[Entry], bool]

_SHORTLIST = 12
_WORD_OVERLAP_WEIGHT = 0.25


@dataclass(slots=True)
class Case:
    """A pair before the judge, and where its claims came from."""

    pair: Pair
    old: Entry
    new: Entry
    claim: int
    closeness: float


def supersede(
    engine: Engine, change: Transaction, entry: Entry, eligible: Eligible = lambda _: True
) -> list[str]:
    """Settle a staged entry against the namespace. Returns the ids that it replaces."""
    return settle(engine, change, entry, hear(engine, change, entry, eligible))


def hear(
    engine: Engine, change: Transaction, entry: Entry, eligible: Eligible = lambda _: True
) -> list[Case]:
    """Put the closest claims before the judge."""
    record = entry.record
    if record.subject is not None or not may_retire(entry) or not engine.config.supersede:
        return []
    cases = sorted(_nominate(change, entry, eligible), key=lambda case: -case.closeness)
    cases = cases[: engine.config.max_pairs * min(len(record.claims), 2)]
    _judge(engine, [case.pair for case in cases])
    return cases


def settle(engine: Engine, change: Transaction, entry: Entry, cases: list[Case]) -> list[str]:
    if entry.record.subject is not None:
        return _fill_slot(change, entry) if may_retire(entry) else []
    replaced = []
    for case in sorted(cases, key=lambda case: _order(case.new)):
        verdict = case.pair.verdict
        if verdict is None or verdict.outcome == "kept" or verdict.outcome == "same":
            continue
        decision = Decision(
            verdict.outcome,
            case.new.id,
            case.claim,
            _when_said_after(case.new, case.old),
            verdict.confidence,
            verdict.reason,
        )
        change.update(decided(change[case.old.id], decision))
        if verdict.outcome == "partial":
            _add_up_partials(engine, change, case, decision)
        if verdict.outcome in RETIRING and case.new.id == entry.id:
            replaced.append(case.old.id)
    return list(dict.fromkeys(replaced))


def replace_whole(change: Transaction, old: Entry, new: Entry, reason: str) -> None:
    decision = Decision("replaced", new.id, None, _when_said_after(new, old), 1.0, reason)
    change.update(decided(change[old.id], decision))


def may_retire(entry: Entry) -> bool:
    return entry.record.confirmed_by is not None and entry.record.status != "pending"


def _order(entry: Entry) -> tuple[datetime, int]:
    return entry.last_said, entry.arrival


def _when_said_after(new: Entry, old: Entry) -> datetime:
    return new.record.at if new.record.at >= old.last_said else max(new.last_said, old.last_said)


def _stood_at(other: Entry, entry: Entry) -> bool:
    """Whether `other` was, or was still to become, true when `entry` was said."""
    record, when = other.record, entry.last_said
    ended = any(end and end <= when for end in (record.valid_until, record.expires_at))
    return record.status != "pending" and not ended


def _fill_slot(change: Transaction, entry: Entry) -> list[str]:
    versions = [v for v in change.sharing("slot", entry.record) if _stood_at(v, entry)]
    earlier = [version for version in versions if _order(version) < _order(entry)]
    later = [version for version in versions if _order(version) > _order(entry)]
    reason = "A later value filled the same subject and predicate."
    for version in earlier:
        replace_whole(change, version, entry, reason)
    if successor := min(filter(may_retire, later), key=_order, default=None):
        replace_whole(change, entry, successor, reason)
    return [version.id for version in earlier]


def _nominate(change: Transaction, entry: Entry, eligible: Eligible) -> Iterator[Case]:
    for mine, vector in enumerate(entry.claim_vectors):
        nearest = change.nearest_claims(entry, vector)
        standing = (other for other in nearest if _stood_at(other, entry) and eligible(other))
        for other in itertools.islice(standing, _SHORTLIST):
            is_newer = _order(entry) > _order(other)
            if not is_newer and not may_retire(other):
                continue
            theirs = int((other.claim_vectors @ vector).argmax())
            sides = [(other, theirs), (entry, mine)]
            (old, claim), (new, new_claim) = sides if is_newer else reversed(sides)
            if any(d.verdict == "restored" and d.by == new.id for d in old.record.decisions):
                continue
            pair = Pair(
                old=old.record.claims[claim],
                new=new.record.claims[new_claim],
                old_record=old.record,
                new_record=new.record,
                old_vector=old.claim_vectors[claim],
                new_vector=new.claim_vectors[new_claim],
            )
            overlap = _word_overlap(pair.old, pair.new)
            yield Case(pair, old, new, claim, pair.similarity + _WORD_OVERLAP_WEIGHT * overlap)


def _word_overlap(first: str, second: str) -> float:
    ours, theirs = set(terms_of(first)), set(terms_of(second))
    return len(ours & theirs) / max(min(len(ours), len(theirs)), 1)


def _judge(engine: Engine, pairs: list[Pair]) -> None:
    def use(pair: Pair, answer: object) -> None:
        verdict = instance(answer, Verdict)
        pair.verdict = Verdict(
            checks.choice("An outcome", verdict.outcome, Finding),
            checks.number("confidence", verdict.confidence),
            checks.string("reason", verdict.reason),
        )

    engine.plugins.each("stare_judge", use, pairs=pairs)


def _add_up_partials(engine: Engine, change: Transaction, case: Case, decision: Decision) -> None:
    """Several partial corrections may together leave nothing of a claim."""
    old = change[case.old.id]
    ids = (d.by for d in old.record.decisions if d.verdict == "partial" and d.claim == case.claim)
    corrections = [entry.record for id in ids if id and (entry := change.get(id))]
    if len(corrections) < 2:
        return
    claims = (claim for record in corrections[-4:] for claim in record.claims)
    together = replace(case.pair, new=" ".join(claims), old_record=old.record, verdict=None)
    _judge(engine, [together])
    if (verdict := together.verdict) and verdict.outcome == "replaced":
        whole = Decision(
            "replaced", decision.by, case.claim, decision.at, verdict.confidence, verdict.reason
        )
        change.update(decided(old, whole))
