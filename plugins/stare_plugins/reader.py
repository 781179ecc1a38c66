"""Kind, claims, flags and STARE scores, from the reader model."""

from __future__ import annotations

from collections.abc import Sequence

from stare_memory import Draft, Extraction, hookimpl
from stare_memory.models import Encoder
from stare_memory.records import Kind

from .answers import marks
from .claims import asks, assertions
from .models import READER
from .reading import Reading, is_readable, read, readings_of, valence

# A rule is offered in every context, so it takes stronger evidence than the other kinds.
_KIND_PRIORS: dict[Kind, float] = {"episodic": 1, "semantic": 1, "procedural": 0.3}
_FLAGS = ("commitment", "failure", "correction")
_NEUTRAL = {"significance": 0.5, "urgency": 0.0, "asymmetry": 0.5, "episodic": 0.5, "valence": 0.0}
# Low on purpose: the judge rejects a false claim, while a missed one leaves a stale fact.
_CLAIM_BAR = 0.05
_BARE_QUESTION_CHARACTERS = 160


@hookimpl
def stare_models() -> list[Encoder]:
    return [READER]


@hookimpl
def stare_classify(drafts: Sequence[Draft]) -> list[Kind]:
    return [_kind(d, reading) for d, reading in zip(drafts, readings_of(drafts), strict=True)]


@hookimpl
def stare_extract(drafts: Sequence[Draft]) -> list[Extraction]:
    readings = readings_of(drafts)
    stated = [
        assertions(draft.text) if is_readable(reading) else []
        for draft, reading in zip(drafts, readings, strict=True)
    ]
    known = {draft.text: reading for draft, reading in zip(drafts, readings, strict=True)}
    if unread := list({text for texts in stated for text in texts} - known.keys()):
        known |= zip(unread, read(unread), strict=True)
    return [
        Extraction(
            claims=[text for text in texts if _is_claim(draft, texts, known[text])],
            flags=_flags(draft, reading, texts),
        )
        for draft, reading, texts in zip(drafts, readings, stated, strict=True)
    ]


@hookimpl
def stare_score(drafts: Sequence[Draft]) -> dict[str, list[float]]:
    rows = [_scores(d, reading) for d, reading in zip(drafts, readings_of(drafts), strict=True)]
    return {name: [row[name] for row in rows] for name in _NEUTRAL}


def _kind(draft: Draft, reading: Reading) -> Kind:
    if not is_readable(reading) or not assertions(draft.text):
        return "episodic"
    return max(_KIND_PRIORS, key=lambda kind: _KIND_PRIORS[kind] * reading[f"{kind}_kind"])


def _is_claim(draft: Draft, stated: list[str], reading: Reading) -> bool:
    return reading["claim"] >= _CLAIM_BAR or (draft.kind != "episodic" and len(stated) == 1)


def _flags(draft: Draft, reading: Reading, stated: list[str]) -> set[str]:
    if not is_readable(reading):
        return {"unreadable"}
    flags = {flag for flag in _FLAGS if reading[flag] >= 0.5} | marks(draft.text)
    if draft.kind != "episodic":
        flags.discard("commitment")
    if asks(draft.text):
        flags.add("asks")
        if not stated and len(draft.text) < _BARE_QUESTION_CHARACTERS and reading["claim"] < 0.5:
            return {"asks", "question"}
    return flags


def _scores(draft: Draft, reading: Reading) -> dict[str, float]:
    if not is_readable(reading):
        return _NEUTRAL
    # The model judges whether a story is finished only for events; a standing fact tells none.
    is_story = 1 if draft.kind == "episodic" else max(reading["episodic_kind"], 0.2)
    return {
        **{name: reading[name] for name in ("significance", "urgency", "asymmetry")},
        "episodic": round(reading["episodic"] * is_story, 4),
        "valence": valence(reading),
    }
