"""How well each record matches a query's words."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from .._index.growing import Mask, Positions, top
from .._index.postings import Matches
from .._index.snapshot import Snapshot
from .._index.terms import literal_terms, terms_of
from ..hooktypes import Floats

_SATURATION, _LENGTH_PENALTY = 1.2, 0.5
_MOST_TERMS = 64
_SAMPLE = 1024


class Words:
    """BM25 from the namespace's own statistics, as a share of the best score possible."""

    def __init__(self, snapshot: Snapshot, query: str) -> None:
        admitted, postings = snapshot.admitted, snapshot.state.postings
        self._lengths = postings.lengths.values
        step = 1 + len(self._lengths) // _SAMPLE
        lengths = self._lengths[::step][admitted[::step]]
        self.usual_length = max(float(lengths.sum()) / max(len(lengths), 1), 1)
        asked = dict.fromkeys(terms_of(query))
        self._literal = set(asked if len(asked) == 1 else literal_terms(query))
        self.named = snapshot.speakers_named(asked)
        terms = [term for term in asked if term not in self.named] or list(asked)
        matches = postings.of(terms)
        matches = _only(matches, admitted[matches.positions])
        holders = np.bincount(matches.terms, minlength=len(terms))
        used = holders > 0
        if np.count_nonzero(used) > _MOST_TERMS:
            used[np.argsort(np.where(used, holders, np.inf), kind="stable")[_MOST_TERMS:]] = False
            matches = _only(matches, used[matches.terms])
        self._terms = np.array(terms, int)[used].tolist()
        self._matches = matches._replace(terms=(used.cumsum() - 1)[matches.terms])
        population = max(int(np.count_nonzero(admitted)), 1) + 1
        rarities, rarest = np.log(population / (holders[used] + 0.5)), math.log(population / 1.5)
        self._rarities = rarities / rarest
        self._weights = (rarities / (rarities.sum() + rarest)).astype(np.float32)

    @cached_property
    def scores(self) -> Floats:
        terms, positions, counts = self._matches
        damping = self._lengths[positions] * (_SATURATION * _LENGTH_PENALTY / self.usual_length)
        damping += _SATURATION * (1 - _LENGTH_PENALTY)
        scores = np.zeros(len(self._lengths), np.float32)
        np.add.at(scores, positions, self._weights[terms] * counts / (counts + damping))
        return scores

    def best(self, visible: Mask, count: int) -> Positions:
        return top(self.scores * visible, count, floor=0)

    def counts(self, positions: Positions) -> Floats:
        """How often each term, along a new last axis, is in these rows; zero at position -1."""
        slots = np.zeros(len(self._lengths) + 1, np.int32)
        slots[positions.ravel()] = np.arange(1, positions.size + 1)
        table = np.zeros((positions.size + 1, len(self._terms)), np.float32)
        table[slots[self._matches.positions], self._matches.terms] = self._matches.counts
        return table.take(slots[positions], axis=0)

    def coverage(self, counts: Floats) -> Floats:
        return np.asarray((counts > 0) @ self._weights)

    def coverage_of_groups(self, groups: Positions, count: int) -> Floats:
        """The coverage of each of `count` groups of rows, given every row's group."""
        held = np.zeros((count, len(self._terms)), bool)
        held[groups[self._matches.positions], self._matches.terms] = True
        return np.asarray(held @ self._weights)

    def share(self, counts: Floats, saturation: float) -> Floats:
        """The score of texts with these term counts, whatever their length."""
        return np.asarray((counts / (counts + saturation)) @ self._weights)

    def verbatim(self, counts: Floats) -> Floats:
        """How much texts hold of the query's codes and other terms that carry no meaning."""
        if not self._literal:
            return np.zeros(len(counts))
        is_literal = [term in self._literal for term in self._terms]
        return np.asarray((counts > 0) @ (is_literal * self._rarities**2) / len(self._literal))


def _only(matches: Matches, kept: Mask) -> Matches:
    return matches if kept.all() else Matches._make(column[kept] for column in matches)
