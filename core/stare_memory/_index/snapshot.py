"""A working set as seen at one moment: expiry and the scores that depend on the clock or graph."""

from __future__ import annotations

from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import numpy as np

from ..config import Config
from ..hooktypes import Floats
from ..records import TIME_FIELDS, Record
from .growing import Mask, Positions
from .working_set import WorkingSet

DAY = 86_400
LIVE_SCORES = ("temporal", "relational", "salience")

_SALIENCE = {"significance": 0.45, "temporal": 0.25, "asymmetry": 0.2, "relational": 0.1}
_TOUCHES = ("at", "confirmed_at", "touched_at")
_CONNECTIONS_FOR_HALF = 3
_UNDATED_URGENCY_DAYS = 14


class Snapshot:
    def __init__(self, state: WorkingSet, config: Config, now: datetime) -> None:
        self.state = state
        self.columns = state.columns
        self.config = config
        self.now = now.timestamp()
        self._last_live: tuple[Positions, dict[str, Floats]] = np.empty(0, int), {}

    @property
    def everything(self) -> Positions:
        return np.arange(self.state.count)

    @cached_property
    def admitted(self) -> Mask:
        """The rows that count in the namespace's statistics."""
        return np.asarray(self.state.alive.values & ~self.columns.coded("status").equals("pending"))

    def with_status(self, status: str) -> Mask:
        stored = self.columns.coded("status").equals("current" if status == "expired" else status)
        if status in ("current", "expired"):
            stored &= (self.columns.times("expires_at") <= self.now) == (status == "expired")
        return np.asarray(stored & self.state.alive.values)

    def open_commitments(self) -> Mask:
        unresolved = ~self.columns.has("resolved_at")
        return self.columns.flag("commitment") & unresolved & self.with_status("current")

    def records(self, positions: Positions) -> list[Record]:
        live = {name: values.tolist() for name, values in self.live_scores(positions).items()}
        records, zone = [], self.config.zone
        for index, position in enumerate(positions.tolist()):
            fields = self.state.fields(position)
            if fields["kind"] != "document":
                fields["scores"] |= {name: values[index] for name, values in live.items()}
            expires_at = fields.get("expires_at")
            if fields["status"] == "current" and expires_at and expires_at.timestamp() <= self.now:
                fields["status"] = "expired"
            if zone is not UTC:
                fields |= {n: fields[n].astimezone(zone) for n in TIME_FIELDS if n in fields}
            records.append(Record(**fields))
        return records

    def record(self, position: int) -> Record:
        return self.records(np.array([position]))[0]

    def score(self, name: str, positions: Positions) -> Floats:
        """NaN where a record has no such score."""
        if name in LIVE_SCORES:
            return self.live_scores(positions)[name]
        return self.columns.score(name)[positions]

    def live_scores(self, positions: Positions) -> dict[str, Floats]:
        """A value stored by the caller or a plugin overrides the computed one."""
        known, scores = self._last_live
        indexes = known.searchsorted(positions)
        # Recall scores its candidates, and then asks again for the few that it returns.
        if not len(known) or not np.array_equal(known.take(indexes, mode="clip"), positions):
            self._last_live = positions, (scores := self._live_scores(positions))
            return scores
        return {name: values.take(indexes, mode="clip") for name, values in scores.items()}

    def _live_scores(self, positions: Positions) -> dict[str, Floats]:
        documents = self._is(positions, "kind", "document")
        if documents.all():
            return {name: self.columns.score(name)[positions] for name in LIVE_SCORES}
        scores: dict[str, Floats] = {}

        def settle(name: str, computed: Any) -> None:
            stored = self.columns.score(name)[positions]
            scores[name] = np.where(np.isnan(stored) & ~documents, computed, stored)

        settle("temporal", self._temporal(positions))
        connections = self.state.entities.shared(positions)
        connections += self.state.references.degrees.values[positions]
        settle("relational", connections / (connections + _CONNECTIONS_FOR_HALF))
        parts = scores | {name: self.stored(name, positions) for name in _SALIENCE.keys() - scores}
        settle("salience", sum(weight * parts[name] for name, weight in _SALIENCE.items()))
        return scores

    def stored(self, name: str, positions: Positions) -> Floats:
        """Zero where a record has no such score."""
        values = self.columns.score(name)[positions]
        return np.where(np.isnan(values), 0, values)

    def freshness(self, positions: Positions) -> Floats:
        """1 when just said or used, fading by kind. Pain fades faster, and an open promise not."""
        times = [self.columns.times(name)[positions] for name in _TOUCHES]
        touched = np.fmax.reduce(times)
        idle = np.maximum(self.now - touched, 0) / DAY
        half_life = self._curve(positions, "half_life")
        half_life *= 1 + 0.4 * self.stored("valence", positions)
        return np.where(self._owed(positions), 1, 0.5 ** (idle / half_life))

    def _temporal(self, positions: Positions) -> Floats:
        days_left = (self.columns.times("due_at")[positions] - self.now) / DAY
        grace = np.where(self._owed(positions), self._curve(positions, "overdue"), 0)
        approaching = 1 / (1 + (days_left / self._curve(positions, "horizon")) ** 2)
        lapsed = np.where(grace > 0, 0.05, 0.25 ** np.fmax(-days_left, 0))
        dated = np.where(days_left >= 0, approaching, np.where(-days_left <= grace, 1, lapsed))
        age = np.maximum(self.now - self.columns.times("at")[positions], 0) / DAY
        undated = self.stored("urgency", positions) / (1 + (age / _UNDATED_URGENCY_DAYS) ** 4)
        settled = self.columns.has("resolved_at")[positions]
        settled |= self._is(positions, "status", "superseded")
        return np.where(settled, 0, np.where(np.isnan(days_left), 0.8 * undated, dated))

    def _owed(self, positions: Positions) -> Mask:
        resolved = self.columns.has("resolved_at")[positions]
        return self.columns.flag("commitment")[positions] & ~resolved

    def _is(self, positions: Positions, name: str, value: str) -> Mask:
        return self.columns.coded(name).equals(value, positions)

    def _curve(self, positions: Positions, setting: str) -> Floats:
        return np.asarray(self._curves[setting][self.columns.coded("kind").codes.values[positions]])

    @cached_property
    def _curves(self) -> dict[str, Floats]:
        curves = [self.config.curve(kind) for kind in self.columns.coded("kind").values]
        return {
            "horizon": np.array([curve.horizon for curve in curves], float),
            "overdue": np.array([curve.overdue for curve in curves], float),
            "half_life": np.array([curve.half_life or np.inf for curve in curves], float),
        }
