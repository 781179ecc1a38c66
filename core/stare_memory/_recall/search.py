"""Recall: nominate, rank, follow links, and explain."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from .._engine.plugins import Plugins, by_name
from .._engine.space import Space, check_width
from .._index.growing import Positions
from .._index.snapshot import Snapshot
from .._index.vectors import Vectors
from ..hooktypes import Candidates, Floats
from ..records import SCORES, Hit, Record
from .candidates import nominate, scope_of, weighted
from .causal import with_links
from .meaning import Meaning, distinctive
from .ordering import Ranked, varied, with_corrections
from .request import PLAIN_MODES, Request
from .signals import Signals
from .words import Words, sought

_RESCORING_MARGIN = 24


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
        self.scope = scope_of(snapshot, request)
        self.visible = self.scope.visible

    @property
    def vector(self) -> Vectors:
        assert self.request.vector is not None, "only a keyword search may have none"
        return self.request.vector

    @cached_property
    def meaning(self) -> Meaning:
        return Meaning(self.snapshot, self.vector)

    def hits(self) -> list[Hit]:
        request, mode = self.request, self.request.query.mode
        if not self.visible.any():
            return []
        positions, shares = self._plain() if mode in PLAIN_MODES else self._ranked()
        for name, share in weighted(self.snapshot, request, positions).items():
            shares[name] = shares.get(name, 0) + share
        ranking = self._in_order(positions, shares)
        if mode == "causal" or request.brings_fixes:
            ranking = with_links(
                self.snapshot.state, self.scope.either, ranking, leading=mode == "causal"
            )
        if mode in ("topic", "mood"):
            ranking = varied(self.snapshot.state, ranking, request.k)
        chosen = with_corrections(self.snapshot, self.visible, ranking, request)
        found = np.array([item.position for item in chosen], int)
        is_embedded = request.vector is not None
        cosines = self.meaning.cosines(found, missing=0) if is_embedded else np.zeros(len(found))
        return list(map(self._hit, chosen, self.snapshot.records(found), cosines.tolist()))

    def _hit(self, item: Ranked, record: Record, cosine: float) -> Hit:
        corrections = tuple(self.snapshot.state.value(p, "id") for p in item.corrections)
        why = _unweighted(record.scores) | item.why
        return Hit(record, item.score, cosine, why, item.path, corrections)

    def _plain(self) -> tuple[Positions, dict[str, Floats]]:
        count = len(self.visible) if self.request.weights else self.request.k + _RESCORING_MARGIN
        if self.request.query.mode == "keyword":
            words = Words(self.snapshot, self.request.query.text)
            positions = words.best(self.visible, count)
            return positions, {"words": words.scores[positions].astype(float)}
        positions = self.meaning.nearest(self.visible, count)
        return positions, {"meaning": self.meaning.cosines(positions, missing=-2)}

    def _ranked(self) -> tuple[Positions, dict[str, Floats]]:
        snapshot, query = self.snapshot, self.request.query
        words = Words(snapshot, sought(query.text))
        meaning = Meaning(snapshot, distinctive(snapshot, self.vector))
        positions = nominate(snapshot, self.request, self.scope, meaning, words)
        signals = Signals(snapshot, query, positions, words, meaning, plain=self.meaning)
        candidates = Candidates(
            len(positions),
            signals,
            lambda indexes: snapshot.records(positions[list(indexes)]),
            lambda indexes: self._previous(positions[list(indexes)]),
        )

        def use(answer: object) -> None:
            for name, values in by_name(answer).items():
                share = np.asarray(values, float)
                if share.shape != positions.shape or not np.isfinite(share).all():
                    raise ValueError(f"{name!r} must be {len(positions)} finite numbers")
                candidates.shares[name] = share

        self.plugins.run("stare_rank", use, query=query, candidates=candidates)
        return positions, candidates.shares or {"meaning": np.nan_to_num(signals["similarity"])}

    def _previous(self, positions: Positions) -> list[Record | None]:
        previous = self.snapshot.state.episodes.before.values[positions]
        exists = (previous >= 0) & self.visible[previous]
        records = iter(self.snapshot.records(previous[exists]))
        return [next(records) if found else None for found in exists]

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


def _unweighted(scores: Mapping[str, float]) -> dict[str, float]:
    """A plugin's scores show in `why` even when nothing weights them."""
    return {name: 0.0 for name in scores if name not in SCORES}
