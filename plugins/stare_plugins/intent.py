"""What a query wants: its mode, whether it asks about the past, and any dates that it names."""

from __future__ import annotations

import itertools
import re
import zlib
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from stare_memory import Intent, Query, hookimpl
from stare_memory.hooktypes import Past
from stare_memory.models import MINILM_WIDTH, QUICK_MINILM
from stare_memory.records import Mode

from .models import WEIGHTS
from .periods import periods_in
from .reading import read, valence

MODES: tuple[Mode, ...] = ("exact", "priority", "topic", "causal", "mood")
WORD_BUCKETS = 4096

# A specific question answered in another mode loses more than the reverse.
_SURE = 0.7
_CHARACTERS_READ = 2_000
_EARLIER_VERSION = re.compile(
    r"\b(?:(?:I|we|you|he|she|they|it) used to|(?:who|what|where) used to|did(?:n't)?\b.*\buse to"
    r"|previous(?:ly)?|former(?:ly)?|originally|in the past|back then|over time|history of"
    r"|(?:my|our) old|(?:did|was|were)\b.*\b(?:before|earlier|prior|old|original|initially))\b",
    re.I,
)
_PAST_TENSE = re.compile(r"\b(?:did|was|were|had|happened|ever|ago|when (?:is|has|have))\b", re.I)
_PRESENT = re.compile(r"\b(?:now|current(?:ly)?|these days|still|latest)\b", re.I)


@hookimpl
def stare_intent(queries: Sequence[Query]) -> list[Intent]:
    return [_intent(query) for query in queries]


def features(text: str) -> tuple[NDArray[np.float32], list[int]]:
    """The query's unit vector, and the buckets of its words and word pairs."""
    vector = QUICK_MINILM.one(text)
    words = ["^", *re.findall(r"[a-z']+", text[:_CHARACTERS_READ].lower())]
    grams = {*words, *map(" ".join, itertools.pairwise(words))}
    buckets = [zlib.crc32(gram.encode()) % WORD_BUCKETS for gram in grams]
    return vector / np.linalg.norm(vector), buckets


def _intent(query: Query) -> Intent:
    text = query.text[:_CHARACTERS_READ]
    mode = _mode(query.wording) if query.mode == "auto" else query.mode
    looks_back = bool(_PAST_TENSE.search(text))
    found = periods_in(text, query.now, ahead=mode == "priority" and not looks_back)
    period = (min(p.start for p in found), max(p.end for p in found)) if found else None
    past: Past = "no"
    if mode != "priority" and not _PRESENT.search(text):
        dated = period is not None and period[1] < query.now - timedelta(days=1)
        if _EARLIER_VERSION.search(text) or (looks_back and dated):
            past = "versions"
        elif looks_back:
            past = "events"
    feeling = valence(read([text])[0]) if mode == "mood" else None
    return Intent(mode=mode, past=past, period=period, valence=feeling)


def _mode(text: str) -> Mode:
    vector, buckets = features(text)
    table = _weights()
    logits = vector @ table[:MINILM_WIDTH] + table[MINILM_WIDTH:][buckets].sum(axis=0)
    chances = np.exp(logits - logits.max())
    return MODES[int(chances.argmax())] if 1 / chances.sum() >= _SURE else "exact"


@cache
def _weights() -> NDArray[Any]:
    return load_file(WEIGHTS / "intent.safetensors")["table"].astype(np.float32)
