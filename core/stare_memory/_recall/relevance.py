"""How well each record matches a query, in meaning and in words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._index.growing import Mask, Positions, top
from .._index.snapshot import Snapshot
from .._index.terms import literal_terms, terms_of
from .._index.vectors import Vectors
from ..hooktypes import Floats

_SATURATION, _LENGTH_PENALTY = 1.2, 0.5
_MOST_TERMS = 64
_SAMPLE = 4096
# A few records cannot say how cosines spread, so a typical spread stands in for the missing ones.
_TYPICAL_SPREAD, _TYPICAL_WEIGHT = 0.1, 10


class Term(NamedTuple):
    key: int
    rarity: float
    positions: Positions
    counts: Floats


class Meaning:
    """Cosines, and their distance from this query's average in this namespace."""

    def __init__(self, snapshot: Snapshot, vector: Vectors | None) -> None:
        self._index, self._vector = snapshot.state.vectors, vector
        self._admitted = snapshot.admitted

    @cached_property
    def rough(self) -> Floats:
        if self._vector is None:
            return np.full(len(self._admitted), -np.inf, np.float32)
        return self._index.scan(self._vector)

    def nearest(self, visible: Mask, count: int) -> Positions:
        # Records with no vector come last, and are still candidates.
        return top(np.where(visible, np.maximum(self.rough, -2), -np.inf), count)

    def cosines(self, positions: Positions) -> Floats:
        """NaN for a record with no vector."""
        if self._vector is None:
            return np.full(len(positions), np.nan)
        cosines = self._index.cosines(self._vector, positions).astype(np.float64)
        return np.where(np.isfinite(cosines), np.clip(cosines, -1, 1), np.nan)

    def standardised(self, cosines: Floats) -> Floats:
        mean, spread = self._distribution
        scores = np.where(np.isfinite(cosines), (cosines - mean) / spread, 0)
        # How far below average a record lies says little, and must not bury a match in words.
        return np.where(scores < 0, -np.log1p(np.abs(scores)), scores)

    def around(self, positions: Positions) -> Floats:
        """Standardised rough cosines, and zero at position -1."""
        return np.where((positions >= 0) & self._admitted[positions], self._rough_at(positions), 0)

    def _rough_at(self, positions: Positions) -> Floats:
        return self.standardised(self.rough[positions])

    @cached_property
    def _distribution(self) -> tuple[float, float]:
        step = 1 + len(self.rough) // _SAMPLE
        sample = self.rough[::step]
        sample = sample[self._admitted[::step] & np.isfinite(sample)]
        if not len(sample):
            return 0, 1
        mean = float(sample.mean())
        squares = float(np.square(sample - mean).sum()) + _TYPICAL_WEIGHT * _TYPICAL_SPREAD**2
        return mean, math.sqrt(squares / (len(sample) + _TYPICAL_WEIGHT))


class Words:
    """BM25 from the namespace's own statistics, as a share of the best score possible."""

    def __init__(self, snapshot: Snapshot, query: str) -> None:
        self._state, self._admitted = snapshot.state, snapshot.admitted
        self._lengths = self._state.postings.lengths.values
        self.population = max(int(np.count_nonzero(self._admitted)), 1)
        step = 1 + len(self._lengths) // _SAMPLE
        lengths = self._lengths[::step][self._admitted[::step]]
        self.usual_length = max(float(lengths.mean()), 1) if len(lengths) else 1
        self.asked = dict.fromkeys(terms_of(query))
        self._literal = set(self.asked if len(self.asked) == 1 else literal_terms(query))
        self.named = snapshot.speakers_named(self.asked)
        found = sorted(self._terms(), key=lambda term: -term.rarity)
        self.terms = found[:_MOST_TERMS]
        self._most = sum(term.rarity for term in self.terms) + self._rarity(1)

    @cached_property
    def scores(self) -> Floats:
        scores = np.zeros(len(self._lengths), np.float32)
        for term in self.terms:
            relative_length = self._lengths[term.positions] / self.usual_length
            scores[term.positions] += self._weight(term, term.counts, relative_length)
        return scores

    @cached_property
    def coverage(self) -> Floats:
        coverage = np.zeros(len(self._lengths), np.float32)
        for term in self.terms:
            coverage[term.positions] += term.rarity / self._most
        return coverage

    def verbatim(self, positions: Positions) -> Floats:
        """How much these rows hold of the query's codes and other terms that carry no meaning."""
        share = np.zeros(len(positions))
        for term in (term for term in self.terms if term.key in self._literal):
            share += (term.rarity / self._rarity(1)) ** 2 * np.isin(positions, term.positions)
        return share / max(len(self._literal), 1)

    def best(self, visible: Mask, count: int) -> Positions:
        return top(self.scores * visible, count, floor=0)

    def counts(self, positions: Positions) -> Floats:
        """How often each term is in each of these rows; zero at position -1."""
        counts = np.zeros((len(self.terms), *positions.shape), np.float32)
        dense = np.zeros(len(self._lengths) + 1, np.float32)
        for row, term in zip(counts, self.terms, strict=True):
            dense[term.positions] = term.counts
            row[...] = dense[positions]
            dense[term.positions] = 0
        return counts

    def share(self, counts: Floats, saturation: float) -> Floats:
        """The score of texts with these term counts, whatever their length."""
        rarities = np.array([term.rarity for term in self.terms], np.float32) / self._most
        return np.asarray(np.einsum("t,t...->...", rarities, counts / (counts + saturation)))

    def _terms(self) -> Iterator[Term]:
        for term in self.asked:
            if term not in self.named or len(self.asked) == len(self.named):
                positions, counts = self._state.postings.of(term)
                if (admitted := self._admitted[positions]).any():
                    rarity = self._rarity(int(admitted.sum()))
                    yield Term(term, rarity, positions[admitted], counts[admitted].astype(float))

    def _rarity(self, holders: int) -> float:
        return math.log(1 + (self.population - holders + 0.5) / (holders + 0.5))

    def _weight(self, term: Term, counts: Floats, relative_length: Floats) -> Floats:
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * relative_length)
        return (term.rarity / self._most) * counts / (counts + damping)
