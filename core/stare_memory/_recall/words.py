"""How well each record matches a query's words."""

from __future__ import annotations

import math
import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .._index.growing import Mask, Positions, distinct, top
from .._index.postings import Matches
from .._index.snapshot import Snapshot
from .._index.terms import literal_terms, terms_of
from .._index.thesaurus import IDENTICAL, alike
from ..hooktypes import Floats
from . import speakers

_SATURATION, _LENGTH_PENALTY = 1.2, 0.5
_MOST_TERMS = 64
_SAMPLE = 1024
_REQUEST = re.compile(
    r"\b(?:(?:tell|remind|show|give) me(?: everything)?|do you (?:know|remember|recall)|please)\b",
    re.I,
)
_WHEN = re.compile(r"^\s{0,9}when (?=(?:is|was|are|were|do|does|did|will)\b)", re.I)


class Words:
    """BM25 from the namespace's own statistics, as a share of the best score possible."""

    def __init__(self, snapshot: Snapshot, query: str) -> None:
        admitted, postings = snapshot.admitted, snapshot.state.postings
        self._postings, self._lengths = postings, postings.lengths.values
        step = 1 + len(self._lengths) // _SAMPLE
        lengths = self._lengths[::step][admitted[::step]]
        self.usual_length = max(float(lengths.sum()) / max(len(lengths), 1), 1)
        asked = dict.fromkeys(terms_of(query))
        self._literal = set(asked if len(query.split(maxsplit=1)) == 1 else literal_terms(query))
        self.named = speakers.named(snapshot, asked)
        terms = [term for term in asked if term not in self.named] or list(asked)
        matches = postings.of(terms)
        matches = _only(matches, admitted[matches.positions])
        holders = np.bincount(matches.terms, minlength=len(terms))
        if len(terms) > _MOST_TERMS:
            used = np.zeros(len(terms), bool)
            used[np.argsort(np.where(holders, holders, np.inf), kind="stable")[:_MOST_TERMS]] = True
            terms, holders = np.array(terms)[used].tolist(), holders[used]
            matches = _only(matches, used[matches.terms])
            matches = matches._replace(terms=(used.cumsum() - 1)[matches.terms])
        self._terms, self._matches = terms, matches
        population = max(int(np.count_nonzero(admitted)), 1) + 1
        rarities = np.log(population / (np.maximum(holders, 1) + 0.5))
        rarest = math.log(population / 1.5)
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
        # A record is here once for each term that it holds.
        holders = self._matches.positions[visible[self._matches.positions]]
        leaders = distinct(holders[top(self.scores[holders], count * len(self._terms))])
        return np.asarray(leaders[top(self.scores[leaders], count)])

    def likeness(self, positions: Positions) -> Floats:
        """A row for each position: how like each query term its nearest term is, from 0 to 1."""
        related, table = self._related
        terms, owners = self._postings.held_by(positions)
        found = np.zeros((len(positions), len(self._terms)), np.uint8)
        if len(related):
            places = related.searchsorted(terms)
            hits = np.flatnonzero(related.take(places, mode="clip") == terms)
            np.maximum.at(found, owners[hits], table[places[hits]])
        return found / np.float32(IDENTICAL)

    def coverage(self, likeness: Floats | Mask) -> Floats:
        return np.asarray(likeness @ self._weights)

    def coverage_of_groups(self, groups: Positions, count: int) -> Floats:
        """The coverage of each of `count` groups of rows, given every row's group."""
        held = np.zeros((count, len(self._terms)), bool)
        held[groups[self._matches.positions], self._matches.terms] = True
        return np.asarray(held @ self._weights)

    def verbatim(self, held: Mask) -> Floats:
        """How much texts hold of the query's codes and other terms that carry no meaning."""
        if not self._literal:
            return np.zeros(len(held))
        is_literal = [term in self._literal for term in self._terms]
        return np.asarray(held @ (is_literal * self._rarities**2) / len(self._literal))

    @cached_property
    def _related(self) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
        return alike(self._terms)


def sought(query: str) -> str:
    """A question's words without those that only ask, and with "date" for a leading "when"."""
    return _WHEN.sub("date ", _REQUEST.sub(" ", query)).strip() or query


def _only(matches: Matches, kept: Mask) -> Matches:
    return matches if kept.all() else Matches._make(column[kept] for column in matches)
