"""Recall: nominate, rank, follow links, and explain."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from .._engine.plugins import Plugins, by_name
from .._engine.space import Space, check_width
from .._index.growing import Mask, Positions
from .._index.snapshot import Snapshot
from ..hooktypes import Candidates, Floats
from ..records import Hit
from .candidates import nominate, visible_to, weighted
from .graph import Path, causal_walk
from .ordering import Ranked, varied, with_corrections
from .relevance import Meaning, Words
from .request import PLAIN_MODES, Request
from .signals import Signals

_BUILT_IN_SCORES = frozenset(
    ("significance", "temporal", "asymmetry", "relational", "episodic", "salience")
) | {"valence", "urgency"}
_RESCORING_MARGIN = 24
_WALKS = 40
_STRONG_HITS = 3
_FIX_BONUS, _OWN_SHARE, _STEP_COST = 0.3, 0.4, 0.01


def search(space: Space, request: Request) -> list[Hit]:
    space.refresh_vectors()
    with space.reading() as snapshot:
        if not request.k or not snapshot.state.position_of:
            return []
        if request.vector is not None:
            check_width(len(request.vector), snapshot.state.vectors.width)
        return _Search(space.engine.plugins, snapshot, request).hits()


class _Search:
    def __init__(self, plugins: Plugins, snapshot: Snapshot, request: Request) -> None:
        self.plugins, self.snapshot, self.request = plugins, snapshot, request
        self.visible: Mask = visible_to(snapshot, request)
        self.meaning = Meaning(snapshot, request.vector)

    def hits(self) -> list[Hit]:
        request, mode = self.request, self.request.query.mode
        if not self.visible.any():
            return []
        positions, shares = self._plain() if mode in PLAIN_MODES else self._ranked()
        for name, share in weighted(self.snapshot, request, positions).items():
            shares[name] = shares.get(name, 0) + share
        ranking = self._in_order(positions, shares)
        if mode == "causal" or request.brings_fixes:
            ranking = self._following_links(ranking, leading=mode == "causal")
        if mode in ("topic", "mood"):
            ranking = varied(self.snapshot.state, ranking, request.k)
        chosen = with_corrections(self.snapshot, self.visible, ranking, request)
        found = np.array([item.position for item in chosen], int)
        cosines = np.nan_to_num(self.meaning.cosines(found)).tolist()
        return [
            Hit(record, item.score, cosine, _unweighted(record.scores) | item.why, item.path)
            for item, record, cosine in zip(
                chosen, self.snapshot.records(found), cosines, strict=True
            )
        ]

    def _plain(self) -> tuple[Positions, dict[str, Floats]]:
        count = len(self.visible) if self.request.weights else self.request.k + _RESCORING_MARGIN
        if self.request.query.mode == "keyword":
            words = Words(self.snapshot, self.request.query.text)
            positions = words.best(self.visible, count)
            return positions, {"words": words.scores[positions].astype(float)}
        positions = self.meaning.nearest(self.visible, count)
        return positions, {"meaning": np.nan_to_num(self.meaning.cosines(positions), nan=-2)}

    def _ranked(self) -> tuple[Positions, dict[str, Floats]]:
        snapshot, query = self.snapshot, self.request.query
        words = Words(snapshot, query.text)
        positions = nominate(snapshot, self.request, self.visible, self.meaning, words)
        signals = Signals(snapshot, query, self.meaning, words, positions)
        candidates = Candidates(
            len(positions), signals, lambda indexes: snapshot.records(positions[list(indexes)])
        )

        def use(answer: object) -> None:
            for name, values in by_name(answer).items():
                share = np.asarray(values, float)
                if share.shape != positions.shape or not np.isfinite(share).all():
                    raise ValueError(f"{name!r} must be {len(positions)} finite numbers")
                candidates.shares[name] = share

        self.plugins.run("stare_rank", use, query=query, candidates=candidates)
        return positions, candidates.shares or {"meaning": np.nan_to_num(signals["similarity"])}

    def _in_order(self, positions: Positions, shares: dict[str, Floats]) -> Iterator[Ranked]:
        table = np.array(list(shares.values()))
        totals, columns = table.sum(axis=0), self.snapshot.columns
        arrival = columns.numbers("arrival")[positions]
        # Ties go to the newer memory; a plain search keeps the order of a plain vector store.
        ties = (
            (arrival,)
            if self.request.query.mode in PLAIN_MODES
            else (-arrival, -columns.times("at")[positions])
        )
        for index in np.lexsort((*ties, -totals)).tolist():
            parts = zip(shares, table[:, index].tolist(), strict=True)
            yield Ranked(int(positions[index]), {name: part for name, part in parts if part})

    def _following_links(self, ranking: Iterator[Ranked], *, leading: bool) -> Iterator[Ranked]:
        """Bring what a symptom leads to: ahead of it in a causal search, else just behind it."""
        state = self.snapshot.state
        if not state.references.links:
            return ranking
        items = {item.position: item for item in ranking}
        own = dict(items)
        degrees = state.references.degrees.values
        starts = list(own.values()) if leading else list(own.values())[:_STRONG_HITS]
        best = starts[0].score
        for start in [item for item in starts if degrees[item.position]][:_WALKS]:
            if not leading and start.score < 0.75 * best:
                break
            for position, path in causal_walk(state, start.position, self.visible):
                direct = own.get(position) or Ranked(position, {})
                reached = _reached(direct, start, path, leading)
                if reached and (position not in items or reached.score >= items[position].score):
                    items[position] = reached
                elif reached and not items[position].path:
                    items[position] = items[position]._replace(path=path)
        return iter(sorted(items.values(), key=lambda item: -item.score))


def _reached(direct: Ranked, start: Ranked, path: Path, leading: bool) -> Ranked | None:
    is_fix = path[-1].relation == "fixes"
    if leading:
        bonus = _FIX_BONUS if is_fix else 0
        score = (1 - _OWN_SHARE) * start.score + _OWN_SHARE * max(direct.score, 0) + bonus
        score = max(score, start.score + bonus / 2) - _STEP_COST * len(path)
    elif is_fix:
        score = start.score - _STEP_COST * len(path)
    else:
        return None
    return Ranked(direct.position, direct.why | {"link": score - direct.score}, path)


def _unweighted(scores: Mapping[str, float]) -> dict[str, float]:
    """A plugin's scores show in `why` even when nothing weights them."""
    return {name: 0.0 for name in scores if name not in _BUILT_IN_SCORES}
