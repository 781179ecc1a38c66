"""From the records that match a symptom to its cause and its past fix."""

from __future__ import annotations

from collections.abc import Iterator

from .._index.growing import Mask
from .._index.working_set import WorkingSet
from .graph import Path, causal_walk
from .ordering import Ranked

_WALKS = 40
_STRONG_HITS, _STRONG_SHARE = 3, 0.75
_FIX_BONUS, _OWN_SHARE, _STEP_COST = 0.5, 0.4, 0.01


def with_links(
    state: WorkingSet, reachable: Mask, ranking: Iterator[Ranked], *, leading: bool
) -> Iterator[Ranked]:
    """Bring what a symptom leads to: ahead of it when `leading`, else only fixes, just behind."""
    degrees = state.references.degrees.values
    if not state.references.links:
        return ranking
    direct = {item.position: item for item in ranking}
    starts = list(direct.values())
    if not leading:
        starts = [s for s in starts[:_STRONG_HITS] if s.score >= _STRONG_SHARE * starts[0].score]
    items = dict(direct)
    for start in [start for start in starts if degrees[start.position]][:_WALKS]:
        for position, path in causal_walk(state, start.position, reachable):
            if not leading and path[-1].relation != "fixes":
                continue
            own = direct.get(position) or Ranked(position, {})
            score = _score(own, start, path) if leading else start.score
            reached = own.moved_to(score - _STEP_COST * len(path), "link")._replace(path=path)
            known = items.get(position)
            if known is None or reached.score > known.score:
                items[position] = reached
            elif not known.path:
                items[position] = known._replace(path=path)
    return iter(sorted(items.values(), key=lambda item: -item.score))


def _score(own: Ranked, start: Ranked, path: Path) -> float:
    """A fix that matches the query itself is better evidence than its symptom's match alone."""
    if path[-1].relation != "fixes":
        return start.score
    return (1 - _OWN_SHARE) * start.score + _OWN_SHARE * max(own.score, 0) + _FIX_BONUS
