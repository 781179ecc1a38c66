"""Which records a request may see, and which of those are worth ranking."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._index.columns import MISSING
from .._index.growing import Mask, Positions, distinct, top
from .._index.snapshot import Snapshot
from ..hooktypes import Floats
from .graph import linked, sharing_entities
from .meaning import Meaning
from .request import Request
from .signals import date_match, window
from .words import Words

_MARGIN = 60
_SEEDS = 20
_GUIDES = 10


class Scope(NamedTuple):
    visible: Mask
    replaced: Mask
    """Never returned, but a query that matches one of these finds what replaced it."""

    @property
    def either(self) -> Mask:
        return self.visible | self.replaced


def scope_of(snapshot: Snapshot, request: Request) -> Scope:
    columns, past = snapshot.columns, request.query.past
    tasks = columns.coded("task")
    allowed = snapshot.admitted & (tasks.equals(MISSING) | tasks.equals(request.task))
    if request.where:
        allowed &= request.where(snapshot)
    if request.as_of is None:
        then, ended = snapshot.now, columns.has("valid_until")
    else:
        then = request.as_of.timestamp()
        allowed &= columns.times("at") <= then
        ended = columns.times("valid_until") <= then
    allowed &= ~(columns.times("expires_at") <= then)
    if past == "versions" and request.as_of is None:
        ended = np.zeros_like(ended)
    elif past == "events" and request.as_of is None:
        ended = ended & ~columns.coded("kind").equals("episodic")
    return Scope(allowed & ~ended, allowed & ended)


def nominate(
    snapshot: Snapshot, request: Request, scope: Scope, meaning: Meaning, words: Words
) -> Positions:
    count, query, state, visible = request.k + _MARGIN, request.query, snapshot.state, scope.visible
    nearest, wordiest = meaning.nearest(visible, count), words.best(visible, count)
    seeds = np.concatenate(
        [
            nearest[top(meaning.rough[nearest], _SEEDS)],
            wordiest[top(words.scores[wordiest], _SEEDS)],
        ]
    )
    found = [nearest, wordiest]
    if snapshot.columns.has("episode")[seeds].any():
        nearby = window(snapshot, seeds).ravel()
        found.append(nearby[visible[nearby]])

    def closeness(positions: Positions) -> Any:
        return np.maximum(meaning.rough[positions], -1) + words.scores[positions]

    def best(among: Mask, value: Callable[[Positions], Any], most: int = count) -> Positions:
        positions = np.flatnonzero(among)
        return positions[top(value(positions), most)]

    def salience(positions: Positions) -> Floats:
        return snapshot.score("salience", positions)

    guides = snapshot.columns.coded("kind").equals("procedural")
    found.append(best(visible & (guides | snapshot.columns.flag("preference")), closeness, _GUIDES))
    if query.period:
        found.append(best(visible & (date_match(snapshot, query, slice(None)) > 0.3), closeness))
    if query.mode == "priority":
        found.append(best(visible & snapshot.open_commitments(), salience))
        found.append(best(visible & _may_be_pressing(snapshot), salience))
    if query.mode == "mood":
        found.append(best(visible, lambda p: -abs(snapshot.stored("valence", p) - query.valence)))
    if query.mode == "topic":
        found.append(best(visible & sharing_entities(state, seeds), closeness))
    if query.mode in ("topic", "causal"):
        connected = best(scope.either & (state.references.degrees.values > 0), closeness)
        found += [connected, np.array([other for _, other in linked(state, connected)], int)]
    if request.weights:
        found.append(best(visible, lambda p: sum(weighted(snapshot, request, p).values())))
    if query.mode != "priority" and scope.replaced.any():
        found.append(best(scope.replaced, closeness, _SEEDS))
    positions = distinct(np.concatenate(found))
    return np.asarray(
        positions[(positions >= 0) & (visible[positions] | scope.replaced[positions])]
    )


def weighted(snapshot: Snapshot, request: Request, positions: Positions) -> dict[str, Floats]:
    return {
        name: weight * np.nan_to_num(snapshot.score(name, positions))
        for name, weight in request.weights.items()
    }


def _may_be_pressing(snapshot: Snapshot) -> Mask:
    pressing = snapshot.columns.has("due_at")
    for name in ("significance", "urgency", "temporal", "salience"):
        pressing = pressing | (snapshot.columns.score(name) > 0.5)
    return pressing
