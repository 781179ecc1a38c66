"""How records connect: by episode, by shared entity, by link and by supersession."""

from __future__ import annotations

import json
from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..records import Link
from .growing import Growing, Positions, Spans, lengths_of

if TYPE_CHECKING:
    from .working_set import WorkingSet


class Episodes:
    """Each turn's neighbours in its episode, in order of arrival, or -1."""

    def __init__(self) -> None:
        self.before = Growing(np.int32)
        self.after = Growing(np.int32)
        self._last: dict[int, int] = {}

    def catch_up(self, state: WorkingSet) -> None:
        start = len(self.before)
        if start == state.count:
            return
        for side in (self.before, self.after):
            side.extend(np.full(state.count - start, -1))
        episodes = state.columns.coded("episode").codes.values
        replaces, in_episode = state.replaces.values, state.columns.has("episode")
        before, after = self.before.values, self.after.values
        replaces_turn = (replaces[start:] >= 0) & in_episode[replaces[start:]]
        for position in (start + np.flatnonzero(in_episode[start:] | replaces_turn)).tolist():
            episode, old = int(episodes[position]), int(replaces[position])
            if old >= 0 and episodes[old] == episode:
                self._join(episode, before[old], position)
                self._join(episode, position, after[old])
                continue
            if old >= 0 and in_episode[old]:
                self._join(int(episodes[old]), before[old], after[old])
            if in_episode[position]:
                self._join(episode, self._last.get(episode, -1), position)
                self._last[episode] = position

    def step(self, positions: Positions, side: Growing) -> Positions:
        return np.where(positions >= 0, side.values[positions], -1)

    def _join(self, episode: int, earlier: int, later: int) -> None:
        if earlier >= 0:
            self.after.values[earlier] = later
        if later >= 0:
            self.before.values[later] = earlier
        else:
            self._last[episode] = earlier


class Entities:
    """Each row's entities as codes, and how many admitted records mention each."""

    def __init__(self) -> None:
        self.mentions = Growing(np.int64)
        self._code_of: dict[str, int] = {}
        self._codes = Growing(np.int32)
        self._spans = Spans()

    def catch_up(self, state: WorkingSet) -> None:
        start = len(self._spans)
        if start == state.count:
            return
        for column in state.columns.since(start, "entities"):
            names = (name.casefold() for name in column.flatten().to_pylist())
            self._codes.extend([self._code_of.setdefault(n, len(self._code_of)) for n in names])
            self._spans.extend(lengths_of(column))
        self.mentions.extend(np.zeros(len(self._code_of) - len(self.mentions)))
        for positions, change in state.admitted_since(start):
            np.add.at(self.mentions.values, self.of(positions)[0], change)

    def of(self, positions: Positions) -> tuple[Positions, Positions]:
        """These rows' entities, and for each the index of its row in `positions`."""
        items, owners = self._spans.gather(positions)
        return self._codes.values[items], owners

    def shared(self, positions: Positions) -> NDArray[np.float64]:
        codes, owners = self.of(positions)
        others = np.maximum(self.mentions.values[codes] - 1, 0)
        return np.bincount(owners, others, len(positions)).astype(np.float64)


class References:
    """For each id, the links that touch it and the records with a decision that names it."""

    def __init__(self) -> None:
        self.links: defaultdict[str, set[Link]] = defaultdict(set)
        self.judged_by: defaultdict[str, set[str]] = defaultdict(set)
        self.degrees = Growing(np.float64)

    def catch_up(self, state: WorkingSet) -> None:
        start = len(self.degrees)
        if start == state.count:
            return
        self.degrees.extend(np.zeros(state.count - start))
        refers = state.columns.has("links") | state.columns.has("decisions")
        replaced = state.replaces.values[start:]
        replaced = replaced[(replaced >= 0) & (replaced < start)]
        added = start + np.flatnonzero(refers[start:] & state.alive.values[start:])
        touched = {state.value(position, "id") for position in replaced.tolist()}
        for positions, present in ((replaced[refers[replaced]], False), (added, True)):
            change = set.add if present else set.discard
            for position in positions.tolist():
                for link in json.loads(state.value(position, "links") or "[]"):
                    for end in (link[0], link[2]):
                        change(self.links[end], Link(*link))
                        touched.add(end)
                for decision in json.loads(state.value(position, "decisions") or "[]"):
                    change(self.judged_by[decision["by"]], state.value(position, "id"))
        for id in touched & state.position_of.keys():
            self.degrees.values[state.position_of[id]] = len(self.links.get(id, ()))
