"""The steps of a write that need no stored record, from preparing a text to gating it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .._engine import checks
from .._engine.embedding import spoken
from .._engine.engine import Engine
from .._engine.plugins import by_name, instance, one_each
from .._engine.space import Space
from .._index.vectors import NO_VECTORS, Vectors, unit
from .._recall.context import without_recalled
from ..config import Config
from ..hooktypes import Draft, Extraction
from ..models import QUICK_MINILM
from ..records import Confirmation, Kind, Record

_ENTITY_KEYS = ("tags", "people", "project", "projects")
_STANDING = ("semantic", "procedural")


def analyse(space: Space, drafts: Sequence[Draft]) -> None:
    engine = space.engine
    _prepare(engine, drafts)
    drafts = [draft for draft in drafts if not draft.skipped]
    memories = [draft for draft in drafts if draft.kind != "document"]
    _classify(engine, memories)
    _extract(engine, memories)
    _embed(space, drafts)
    score(engine, memories)
    _gate(engine, drafts)


def waits(draft: Draft) -> bool:
    return draft.drawer == "durable" and draft.confirmed_by is None


def embed_claims(memories: Sequence[Draft | Record], known: dict[str, Vectors]) -> list[Vectors]:
    """Always with the built-in model, so that judgements do not depend on the embedder."""
    claims = [[spoken(memory, claim) for claim in memory.claims] for memory in memories]
    if missing := list({text for texts in claims for text in texts} - known.keys()):
        known = known | dict(zip(missing, unit(QUICK_MINILM(missing)), strict=True))
    return [np.stack([known[text] for text in texts]) if texts else NO_VECTORS for texts in claims]


def _prepare(engine: Engine, drafts: Sequence[Draft]) -> None:
    for draft in drafts:
        if draft.kind != "document" and draft.id is None:
            draft.text = without_recalled(draft.text)
            draft.skipped = not draft.text.strip()
    remaining = [draft for draft in drafts if not draft.skipped]

    def use(texts: object) -> None:
        for draft, text in zip(remaining, one_each(texts, len(remaining)), strict=True):
            if text is None:
                draft.skipped = True
            elif text != draft.text:
                draft.text = checks.text("The text", text)
        remaining[:] = [draft for draft in remaining if not draft.skipped]

    if remaining:
        engine.plugins.run("stare_prepare", use, drafts=remaining)


def _classify(engine: Engine, drafts: Sequence[Draft]) -> None:
    def use(draft: Draft, kind: object) -> None:
        if kind == "document":
            raise ValueError("only the caller may make a text a document")
        draft.kind = checks.choice("A kind", kind, Kind)

    unknown = [draft for draft in drafts if draft.kind is None]
    engine.plugins.each("stare_classify", use, drafts=unknown)
    for draft in unknown:
        if draft.drawer == "journal":
            draft.kind = "episodic"
        elif draft.kind in (None, "episodic"):
            draft.kind = "semantic" if draft.subject or draft.drawer == "durable" else "episodic"


def _extract(engine: Engine, drafts: Sequence[Draft]) -> None:
    def use(draft: Draft, answer: object) -> None:
        found = instance(answer, Extraction)
        if found.claims is not None:
            draft.claims = tuple(checks.text("A claim", c) for c in _several(found.claims))
        for name in {"occurred_at", "due_at"} - draft.given:
            if (when := getattr(found, name)) is not None:
                setattr(draft, name, checks.moment(name, when, engine.config.zone))
        draft.entities += tuple(checks.name("An entity", e) for e in _several(found.entities))
        draft.flags |= {checks.name("A flag", flag) for flag in _several(found.flags)}

    for draft in drafts:
        draft.entities = _named_by_caller(draft)
        if draft.due_at:
            draft.flags |= {"commitment"}
    engine.plugins.each("stare_extract", use, drafts=drafts)
    for draft in drafts:
        draft.entities = tuple({entity.casefold(): entity for entity in draft.entities}.values())


def _several(values: object) -> list[object]:
    if isinstance(values, str) or not isinstance(values, list | tuple | set | frozenset):
        raise checks.wrong_type("Claims, entities and flags", "lists", values)
    return list(values)


def _named_by_caller(draft: Draft) -> tuple[str, ...]:
    metadata = draft.metadata if isinstance(draft.metadata, dict) else {}
    values = (metadata.get(key) for key in _ENTITY_KEYS)
    names = (name for value in values for name in (value if isinstance(value, list) else [value]))
    return tuple(name for name in names if name and isinstance(name, str))


def _embed(space: Space, drafts: Sequence[Draft]) -> None:
    known: dict[str, Vectors] = {}
    if unembedded := [draft for draft in drafts if draft.vectors is None]:
        embedding = space.embedding()
        for draft, vectors in zip(unembedded, embedding.memories(unembedded), strict=True):
            draft.vectors, draft.embedded_by = vectors, embedding.name
            if embedding.is_default and len(vectors) == 1:
                known[spoken(draft, draft.text)] = vectors[0]
    for draft, vectors in zip(drafts, embed_claims(drafts, known), strict=True):
        draft.claim_vectors = vectors


def score(engine: Engine, drafts: Sequence[Draft]) -> None:
    def use(answer: object) -> None:
        for name, values in by_name(answer).items():
            for draft, value in zip(drafts, one_each(values, len(drafts)), strict=True):
                if value is not None and f"scores.{name}" not in draft.given:
                    draft.scores |= checks.scores("scores", {name: value})

    if drafts:
        engine.plugins.run("stare_score", use, drafts=drafts)


def _gate(engine: Engine, drafts: Sequence[Draft]) -> None:
    def use(draft: Draft, by: object) -> None:
        draft.confirmed_by = checks.choice("A confirmation", by, Confirmation)

    for draft in drafts:
        _choose_drawer(draft, engine.config)
    engine.plugins.each("stare_approve", use, drafts=list(filter(waits, drafts)))


def _choose_drawer(draft: Draft, config: Config) -> None:
    assert draft.kind
    if draft.drawer is None:
        draft.drawer = "task" if draft.task else "durable" if draft.kind in _STANDING else "journal"
    reviewed = draft.drawer == "durable" and draft.kind in config.review_kinds
    if draft.confirmed_by is None and draft.role == "user" and not reviewed:
        draft.confirmed_by = "user"
    retention = config.retention.get(draft.kind)
    if retention and draft.expires_at is None and "commitment" not in draft.flags:
        draft.expires_at = checks.moment("expires_at", draft.at + retention, config.zone)
