"""The speakers whom a query names."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from .._index.snapshot import Snapshot
from .._index.terms import terms_of

_SHARE_OF_TWO = 0.9
_name_terms = lru_cache(2**14)(terms_of)


def named(snapshot: Snapshot, terms: Collection[int]) -> dict[int, list[int]]:
    """For each of these terms that is in a speaker's name, those speakers' codes."""
    found: dict[int, list[int]] = {}
    for code, speaker in enumerate(snapshot.columns.coded("speaker").values):
        for term in _name_terms(speaker) if isinstance(speaker, str) else ():
            if term in terms:
                found.setdefault(term, []).append(code)
    return found


def addressed(snapshot: Snapshot, query: str) -> str:
    """The query with "you" for the name of either side of a dialogue, as it was asked there.

    A name pulls a vector towards greetings. Among more people it stays: they talk of each other.
    """
    speakers = snapshot.columns.coded("speaker")
    if not any(isinstance(name, str) for name in speakers.values):
        return query
    turns = np.bincount(speakers.codes.values, snapshot.admitted)
    busiest = np.argsort(-turns)[:2]
    sides = [code for code in busiest if turns[code] and isinstance(speakers.values[code], str)]
    if turns[sides].sum() <= _SHARE_OF_TWO * turns.sum():
        return query
    names = "|".join(re.escape(speakers.values[code]) for code in sides)
    return re.sub(rf"\b(?:{names})\b(['’]s\b)?", lambda m: "your" if m[1] else "you", query)
