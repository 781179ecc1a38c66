"""Rules on the order of results that no ranker can waive."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._index.growing import Mask
from .._index.snapshot import Snapshot
from .._index.working_set import WorkingSet
from .graph import Path
from .request import Request

_VARIETY = 0.35
_MOST_VARIED = 100
_LONGEST_CHAIN = 64


class Ranked(NamedTuple):
    position: int
    why: dict[str, float]
    path: Path = ()
    corrections: tuple[int, ...] = ()

    @property
    def score(self) -> float:
        return sum(self.why.values())

    def moved_to(self, score: float, reason: str) -> Ranked:
        share = self.why.get(reason, 0) + float(score) - self.score
        return self._replace(why=self.why | {reason: share})


def varied(state: WorkingSet, ranking: Iterator[Ranked], count: int) -> Iterator[Ranked]:
    """Mark each result down by how closely it repeats a better one."""
    count = min(count, _MOST_VARIED)
    pool = list(itertools.islice(ranking, 3 * count + 10))
    vectors, owners = state.vectors.gather(np.array([item.position for item in pool], int))
    first = np.zeros((len(pool), vectors.shape[1]), np.float32)
    first[owners[::-1]] = vectors[::-1]
    scores, repeats = np.array([item.score for item in pool]), np.zeros(len(pool))
    for _ in range(len(pool)):
        index = int(np.argmax(scores - _VARIETY * repeats))
        yield pool[index].moved_to(scores[index] - _VARIETY * repeats[index], "variety")
        scores[index] = -np.inf
        repeats = np.maximum(repeats, np.maximum(np.vecdot(first, first[index]), 0) ** 4)
    for item in ranking:
        yield item.moved_to(item.score - _VARIETY, "variety")


def with_corrections(
    snapshot: Snapshot, visible: Mask, ranking: Iterator[Ranked], request: Request
) -> list[Ranked]:
    """The top k, with each outdated or doubted record behind the later word on it.

    A superseded record that may not be shown gives its place to its successor.
    """
    judged = snapshot.columns.has("decisions")
    chosen: dict[int, Ranked] = {}
    upcoming: dict[int, Ranked] = {}

    def admit(item: Ranked, ancestors: frozenset[int]) -> bool:
        if item.position in chosen or item.position in ancestors:
            return True
        later = (
            dict(_later_words(snapshot, item.position, request)) if judged[item.position] else {}
        )
        required = tuple(position for position in later if later[position])
        reachable = [p for p in later if visible[p] and len(ancestors) < _LONGEST_CHAIN]
        if not set(required) <= set(reachable):
            return False
        if reachable and not upcoming:
            upcoming.update((other.position, other) for other in copy)
        for position in reachable:
            own = upcoming.get(position) or Ranked(position, {})
            lifted = own.moved_to(item.score + 1e-6, "correction")
            if not admit(lifted, ancestors | {item.position}) and position in required:
                return False
        if visible[item.position]:
            chosen[item.position] = item._replace(corrections=required)
        return True

    ranking, copy = itertools.tee(ranking)
    for item in ranking:
        admit(item, frozenset())
        if len(chosen) >= request.k:
            break
    return list(chosen.values())[: request.k]


def _later_words(snapshot: Snapshot, position: int, request: Request) -> Iterator[tuple[int, bool]]:
    """The records to show before this one, and whether it must stay hidden without each."""
    fields = snapshot.state.fields(position)
    if _ended(fields, request) and request.query.past == "versions":
        return
    # Doubts first, so that a record which both doubts and corrects this one counts as required.
    for decision in sorted(fields["decisions"], key=lambda d: d.verdict != "doubtful"):
        if decision.verdict != "restored" and not (request.as_of and decision.at > request.as_of):
            required = decision.verdict != "doubtful" and not _ended(fields, request)
            if (latest := _latest(snapshot, decision.by, request)) is not None:
                yield latest, required


def _latest(snapshot: Snapshot, id: str | None, request: Request) -> int | None:
    state, seen = snapshot.state, set()
    while id in state.position_of and id not in seen:
        seen.add(id)
        position = state.position_of[id]
        fields = state.fields(position)
        if not _ended(fields, request):
            then = request.as_of.timestamp() if request.as_of else snapshot.now
            return None if snapshot.columns.times("expires_at")[position] <= then else position
        id = fields["superseded_by"][-1] if fields["superseded_by"] else None
    return None


def _ended(fields: dict[str, Any], request: Request) -> bool:
    end = fields.get("valid_until")
    return end is not None and not (request.as_of and end > request.as_of)
