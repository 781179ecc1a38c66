"""What a namespace returns."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

Kind = Literal["episodic", "semantic", "procedural", "document"]
Drawer = Literal["working", "task", "journal", "durable"]
Status = Literal["current", "superseded", "pending", "expired"]
Role = Literal["user", "assistant", "tool"]
Confirmation = Literal["user", "eval", "human-review"]
Relation = Literal["fixes", "caused_by", "followed_by", "related"]
Outcome = Literal["added", "duplicate", "replaced", "pending", "skipped"]
Ruling = Literal["replaced", "partial", "doubtful", "restored"]
Mode = Literal["auto", "exact", "priority", "topic", "causal", "mood", "similarity", "keyword"]

SCORES = (
    *("significance", "temporal", "asymmetry", "relational", "episodic", "salience"),
    *("urgency", "valence"),
)
TIME_FIELDS = (
    *("at", "recorded_at", "confirmed_at", "touched_at", "occurred_at"),
    *("due_at", "resolved_at", "expires_at", "valid_until"),
)


class Link(NamedTuple):
    source: str
    relation: Relation
    target: str


@dataclass(frozen=True, slots=True)
class Decision:
    """What a later record, `by`, did to this one. `by` is None once that one is forgotten.

    `claim` is an index into `Record.claims`, or None for the whole record.
    """

    verdict: Ruling
    by: str | None
    claim: int | None
    at: datetime
    confidence: float
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One memory. docs/api.md describes each field."""

    id: str
    text: str
    kind: Kind
    drawer: Drawer
    status: Status = "current"
    role: Role = "user"
    speaker: str | None = None
    episode: str | None = None
    task: str | None = None
    scope: str | None = None
    subject: str | None = None
    predicate: str | None = None
    confirmed_by: Confirmation | None = None
    source: str | None = None
    at: datetime
    recorded_at: datetime
    confirmed_at: datetime | None = None
    touched_at: datetime | None = None
    occurred_at: datetime | None = None
    due_at: datetime | None = None
    resolved_at: datetime | None = None
    expires_at: datetime | None = None
    valid_until: datetime | None = None
    superseded_by: tuple[str, ...] = ()
    decisions: tuple[Decision, ...] = ()
    claims: tuple[str, ...] = ()
    restatements: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    reinforcements: int = 0
    corrections: int = 0
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    metadata: Any = field(default_factory=dict, hash=False)
    payload: str | None = None

    @property
    def open_commitment(self) -> bool:
        return "commitment" in self.flags and self.status == "current" and not self.resolved_at

    def to_json(self) -> dict[str, Any]:
        """The fields as JSON values, with times in ISO 8601."""
        values = [(name, getattr(self, name)) for name in self.__dataclass_fields__]
        return _with_iso_times(values) | {
            "decisions": tuple(asdict(d, dict_factory=_with_iso_times) for d in self.decisions),
            "scores": dict(self.scores),
            "metadata": deepcopy(self.metadata),
        }


def _with_iso_times(items: list[tuple[str, Any]]) -> dict[str, Any]:
    return {k: v.isoformat() if isinstance(v, datetime) else v for k, v in items}


Where = Mapping[str, Any] | Callable[[Record], bool]


@dataclass(frozen=True, slots=True)
class Write:
    """The result of remembering one text. `record` is None only when it was skipped."""

    record: Record | None
    outcome: Outcome
    superseded: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Hit:
    """A recalled record. The values of `why` add up to `score`; `similarity` is the cosine."""

    record: Record
    score: float
    similarity: float
    why: Mapping[str, float] = field(hash=False)
    path: tuple[Link, ...] = ()
    corrected_by: tuple[str, ...] = ()
    """The earlier hits without which this partly outdated record must not be shown."""


@dataclass(frozen=True, slots=True)
class Context:
    """Text for a prompt, and the hits in it."""

    text: str
    hits: list[Hit]


@dataclass(frozen=True, slots=True)
class Doubt:
    """Two current records, of which `new` may replace `old`."""

    old: Record
    new: Record
    confidence: float
    reason: str


@dataclass(frozen=True, slots=True)
class Review:
    """What waits for a person: approval, a ruling on a doubt, or fresh confirmation."""

    pending: list[Record]
    doubts: list[Doubt]
    stale: list[Record]
