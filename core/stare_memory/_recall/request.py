"""A caller's question, checked and read for its intent."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from .. import limits
from .._engine import checks
from .._engine.plugins import instance
from .._engine.space import Space
from .._index.filters import Filter, compile_filter
from .._index.vectors import Vectors, unit
from ..errors import InvalidInputError
from ..hooktypes import Intent, Past, Query
from ..records import Mode, Where
from .speakers import addressed

PLAIN_MODES = ("similarity", "keyword")


@dataclass(frozen=True, slots=True)
class Request:
    query: Query
    k: int
    vector: Vectors | None
    where: Filter | None = None
    task: str | None = None
    as_of: datetime | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    brings_fixes: bool = False


def request_from(
    space: Space,
    text: str,
    k: int,
    *,
    mode: Mode = "auto",
    where: Where | None = None,
    task: str | None = None,
    as_of: datetime | None = None,
    weights: Mapping[str, float] | None = None,
    rerank: bool = False,
    vector: object = None,
) -> Request:
    engine, zone = space.engine, space.engine.config.zone
    text = checks.text("query", text) if vector is None else checks.string("query", text)
    k = checks.count("k", k, limit=limits.K)
    as_of = None if as_of is None else checks.moment("as_of", as_of, zone)
    query = Query(
        text=text,
        wording=text,
        now=(as_of or engine.now()).astimezone(zone),
        mode=checks.choice("mode", mode, Mode),
        rerank=checks.boolean("rerank", rerank),
    )
    compiled = compile_filter(where, zone)
    task = None if task is None else checks.name("task", task)
    weights = {} if weights is None else checks.numbers_by_name("weights", weights)
    if vector is not None:
        if len(given := unit(checks.vectors("vector", vector))) != 1:
            raise InvalidInputError(f"vector must be one vector, not {len(given)}.")
        embedded = given[0]
    elif mode in PLAIN_MODES:
        embedded = None if mode == "keyword" else space.embedding().query(text)
    else:
        with space.reading() as snapshot:
            query.wording = addressed(snapshot, text)
        embedded = space.embedding().query(query.wording, quick=True)
    if mode not in PLAIN_MODES and text.strip():
        engine.plugins.each("stare_intent", lambda q, a: _adopt(q, a, mode), queries=[query])
    if query.mode == "auto":
        query.mode = "exact"
    return Request(query, k, embedded, compiled, task, as_of, weights, mode == "auto")


def _adopt(query: Query, answer: object, asked: Mode) -> None:
    intent = instance(answer, Intent)
    if intent.mode is not None and asked == "auto":
        query.mode = checks.choice("mode", intent.mode, Mode)
    if intent.past is not None:
        query.past = checks.choice("past", intent.past, Past)
    if intent.period is not None:
        assert query.now.tzinfo
        start, end = (checks.moment("period", when, query.now.tzinfo) for when in intent.period)
        query.period = start, end
    if intent.valence is not None:
        query.valence = checks.number("valence", intent.valence)
