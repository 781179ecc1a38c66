"""The sort of memory that a query asks for, whatever its subject."""

from __future__ import annotations

import re

import numpy as np

from stare_memory import Candidates, Query
from stare_memory.hooktypes import Floats

ASKED_FOR = ("guidance", "answer")

_CHARACTERS_READ = 400
_MARKS = {
    "preference": re.compile(
        r"\b(?:prefer|favou?rite|rather\b|avoid|I (?:\w+ly |don't )?(?:like|love|hate|dislike)\b)",
        re.I,
    ),
    "figure": re.compile(r"\d"),
}
_WANTS_ADVICE = re.compile(
    r"\b(?:(?:should|can|could) (?:I|we)|how do (?:I|we)|help me|what are some|tips|advice|ideas"
    r"|(?:suggest|recommend)(?:ions?|ations?)?"
    r"|(?:can|could|would) you(?! (?:remind|remember|recall|tell me (?:wh|how m))))\b",
    re.I,
)
_REPORTS = re.compile(r"\b(?:did|has|does) (?:you|[A-Z]\w+)\b|\b[A-Z]\w+ has\b")
_WANTS_TIME = re.compile(
    r"\b(?:when|how long|how many (?:day|week|month|year)s|wh\w+ (?:year|month|date|day))\b", re.I
)
_WANTS_AMOUNT = re.compile(r"\bhow (?:many|much)\b", re.I)


def marks(text: str) -> set[str]:
    return {name for name, mark in _MARKS.items() if mark.search(text, 0, _CHARACTERS_READ)}


def asked_for(query: Query, candidates: Candidates) -> dict[str, Floats]:
    """`guidance` for a request, and `answer` for a question about a time or an amount."""
    text, signals, found = query.text[-_CHARACTERS_READ:], candidates.signals, {}
    if _WANTS_ADVICE.search(text) and not _REPORTS.search(text):
        guides = np.maximum(signals["rule"], signals["preference"])
        # Among many rules, being one says little.
        found["guidance"] = guides * -np.log((guides.sum() + 1) / (len(guides) + 2))
    wanted = {"dated": _WANTS_TIME, "figure": _WANTS_AMOUNT}
    if held := [signals[name] for name, asks in wanted.items() if asks.search(text)]:
        found["answer"] = np.sum(held, axis=0)
    return found
