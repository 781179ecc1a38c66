"""What hooks receive and return."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .records import Confirmation, Drawer, Kind, Mode, Record, Role

Floats = NDArray[np.floating[Any]]
Finding = Literal["kept", "replaced", "partial", "doubtful", "same"]
Past = Literal["no", "events", "versions"]


@dataclass(slots=True, kw_only=True)
class Draft:
    """A memory on its way in, as the caller and earlier plugins have left it.

    Hooks read a draft and answer by their return value. Only `notes` is theirs to change.
    """

    text: str
    at: datetime
    id: str | None = None
    role: Role = "user"
    speaker: str | None = None
    episode: str | None = None
    kind: Kind | None = None
    drawer: Drawer | None = None
    task: str | None = None
    scope: str | None = None
    subject: str | None = None
    predicate: str | None = None
    confirmed_by: Confirmation | None = None
    source: str | None = None
    expires_at: datetime | None = None
    due_at: datetime | None = None
    occurred_at: datetime | None = None
    scores: dict[str, float] = field(default_factory=dict)
    metadata: Any = field(default_factory=dict)
    payload: str | None = None
    captured: bool = False
    once: str | None = None
    supersede: bool = True
    claims: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    flags: frozenset[str] = frozenset()
    vectors: NDArray[np.float32] | None = None
    claim_vectors: NDArray[np.float32] | None = None
    embedded_by: str | None = None
    given: frozenset[str] = frozenset()
    """The fields that the caller set, which no plugin overrides."""
    skipped: bool = False
    notes: dict[str, Any] = field(default_factory=dict)
    """Scratch space, so that one plugin's hooks can share work. Never stored."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Extraction:
    """What a plugin found in a text. Entities and flags add up; the other fields override."""

    claims: Sequence[str] | None = None
    occurred_at: datetime | None = None
    due_at: datetime | None = None
    entities: Collection[str] = ()
    flags: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    """What a later claim does to an earlier one."""

    outcome: Finding
    confidence: float
    reason: str


@dataclass(slots=True, kw_only=True)
class Pair:
    """Two claims by one speaker, with the verdict of the plugins that ran before."""

    old: str
    new: str
    old_record: Record
    new_record: Record
    old_vector: NDArray[np.float32]
    new_vector: NDArray[np.float32]
    """Unit vectors from all-MiniLM-L6-v2, whatever the store's embedder."""
    verdict: Verdict | None = None

    @property
    def similarity(self) -> float:
        return float(self.old_vector @ self.new_vector)


@dataclass(frozen=True, slots=True, kw_only=True)
class Intent:
    """What a query wants. A field left as None keeps the earlier answer."""

    mode: Mode | None = None
    past: Past | None = None
    """Whether superseded records answer it: none, only events, or a fact's earlier versions."""
    period: tuple[datetime, datetime] | None = None
    valence: float | None = None


@dataclass(slots=True, kw_only=True)
class Query:
    """A question, with its intent as far as it has been read."""

    text: str
    wording: str
    """The text as it is embedded, with "you" for the name of either side of a dialogue."""
    now: datetime
    mode: Mode = "auto"
    past: Past = "no"
    period: tuple[datetime, datetime] | None = None
    valence: float = 0.0
    rerank: bool = False
    warm: bool = False
    """Whether this is passive context that may lean towards happy memories."""


@dataclass
class Candidates:
    """The records nominated for a query. Each array has one value for each of them.

    `signals` are measurements, listed in docs/recall.md. `shares` is what the plugins that ran
    before have added to the score.
    """

    count: int
    signals: Mapping[str, Floats]
    fetch: Callable[[Iterable[int]], list[Record]]
    """The records at some indexes, which is cheaper than all of `records`."""
    fetch_previous: Callable[[Iterable[int]], list[Record | None]]
    """The turn before each of those in its episode, if the query may see it."""
    shares: dict[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.count

    @cached_property
    def records(self) -> list[Record]:
        return self.fetch(range(self.count))

    @property
    def total(self) -> Floats:
        return sum(self.shares.values(), np.zeros(self.count))
