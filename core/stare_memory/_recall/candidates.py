"""Which records a request may see, and which of those are worth ranking."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._index.columns import MISSING
from .._index.growing import Mask, Positions, top
from .._index.snapshot import Snapshot
from ..hooktypes import Floats
from .graph import linked, sharing_entities
from .relevance import Meaning, Words
from .request import Request
from .signals import date_match, window

_MARGIN = 60
_SEEDS = 20


def visible_to(snapshot: Snapshot, request: Request) -> Mask:
    columns = snapshot.columns
    if request.as_of is not None:
        then = request.as_of.timestamp()
        visible = snapshot.admitted & (columns.times("at") <= then)
        for end in ("valid_until", "expires_at"):
            visible &= ~(columns.times(end) <= then)
    else:
        visible = snapshot.with_status("current")
        if request.query.past != "no":
            past = snapshot.with_status("superseded") & ~(
                columns.times("expires_at") <= snapshot.now
            )
            if request.query.past == "events":
                past &= columns.coded("kind").equals("episodic")
            visible |= past
    tasks = columns.coded("task")
    visible &= tasks.equals(MISSING) | tasks.equals(request.task)
    return visible & request.where(snapshot) if request.where else visible


def nominate(
    snapshot: Snapshot, request: Request, visible: Mask, meaning: Meaning, words: Words
) -> Positions:
    count, query, state = request.k + _MARGIN, request.query, snapshot.state
    if query.mode == "causal":
        count *= 2
    nearest, wordiest = meaning.nearest(visible, count), words.best(visible, count)
    found = [nearest, wordiest]
    seeds = np.concatenate(
        [
            nearest[top(meaning.rough[nearest], _SEEDS)],
            wordiest[top(words.scores[wordiest], _SEEDS)],
        ]
    )
    found.append(window(snapshot, seeds).ravel())

    def best(among: Mask, values_of: Callable[[Positions], Any]) -> None:
        positions = np.flatnonzero(among & visible)
        found.append(positions[top(values_of(positions), count)])

    def closeness(positions: Positions) -> Any:
        return np.maximum(meaning.rough[positions], -1) + words.scores[positions]

    if query.period:
        best(date_match(snapshot, query, snapshot.everything) > 0.3, closeness)
    if query.mode == "priority":
        best(snapshot.open_commitments(), lambda p: snapshot.score("salience", p))
        pressing = snapshot.columns.has("due_at") | (snapshot.columns.score("significance") > 0.5)
        for name in ("urgency", "temporal", "salience"):
            pressing |= snapshot.columns.score(name) > 0.5
        best(pressing, lambda p: snapshot.score("salience", p))
    if query.mode == "mood":
        best(visible, lambda p: -np.abs(snapshot.stored("valence", p) - query.valence))
    if query.mode == "topic":
        best(sharing_entities(state, seeds), closeness)
    if query.mode in ("topic", "causal"):
        found.append(
            np.array([other for _, other in linked(state, np.concatenate(found[:2]))], int)
        )
    if request.weights:
        best(visible, lambda p: sum(weighted(snapshot, request, p).values()))
    positions = np.unique(np.concatenate(found))
    return positions[(positions >= 0) & visible[positions]]


def weighted(snapshot: Snapshot, request: Request, positions: Positions) -> dict[str, Floats]:
    return {
        name: weight * np.nan_to_num(snapshot.score(name, positions))
        for name, weight in request.weights.items()
    }
