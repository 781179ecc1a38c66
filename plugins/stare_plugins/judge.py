"""Does a later claim replace an earlier one? A local model decides."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from stare_memory import Pair, Verdict, hookimpl
from stare_memory.hooktypes import Floats
from stare_memory.models import Encoder

from .models import JUDGE, JUDGE_OUTPUTS, SCREEN

# Retiring a true fact is worse than keeping a stale one, so doubt has the wider band.
_RETIRE, _DOUBT, _SAME = 0.85, 0.3, 0.95
_WHOLE = 0.6
# What the screen must say for the judge, which is ten times slower, to be asked.
_LIKELIEST, _RUNNER_UP, _CHATTY = 0.04, 0.18, 0.75
_CHATTY_CHARACTERS = 90
_CHANGE = re.compile(
    r"\b(?:used to|any ?more|no longer|instead|actually|switched|shifted|changed|moved|stopped"
    r"|quit|gave up|these days|from now on)\b",
    re.I,
)


@hookimpl
def stare_models() -> list[Encoder]:
    return [SCREEN, JUDGE]


@hookimpl
def stare_judge(pairs: Sequence[Pair]) -> list[Verdict]:
    texts = [(pair.old, pair.new) for pair in pairs]
    related = 1 / (1 + np.exp(-SCREEN(texts)[:, 0].astype(float)))
    verdicts = [Verdict("kept", round(1 - p, 3), "They are unrelated.") for p in related.tolist()]
    if heard := np.flatnonzero(related >= _bars(pairs, related)).tolist():
        odds = np.exp(JUDGE([texts[index] for index in heard]).astype(float))
        for index, row in zip(
            heard, (odds / odds.sum(axis=1, keepdims=True)).tolist(), strict=True
        ):
            verdicts[index] = _verdict(dict(zip(JUDGE_OUTPUTS, row, strict=True)))
    return verdicts


def _bars(pairs: Sequence[Pair], related: Floats) -> list[float]:
    """Two long turns of one chat rarely conflict, unless the later speaks of a change."""
    chatty = (
        min(len(pair.old), len(pair.new)) > _CHATTY_CHARACTERS and not _CHANGE.search(pair.new)
        for pair in pairs
    )
    return [
        _CHATTY if is_chatty else _LIKELIEST if chance == related.max() else _RUNNER_UP
        for is_chatty, chance in zip(chatty, related, strict=True)
    ]


def _verdict(chance: dict[str, float]) -> Verdict:
    changed = chance["replaced"] + chance["partial"]
    confidence = round(changed, 3)
    if changed >= _RETIRE and chance["replaced"] >= _WHOLE * changed:
        return Verdict("replaced", confidence, "The later statement makes it untrue.")
    if changed >= _RETIRE:
        return Verdict("partial", confidence, "The later statement makes part of it untrue.")
    if changed >= _DOUBT:
        return Verdict("doubtful", confidence, "The later statement may make it untrue.")
    if chance["same"] >= _SAME:
        return Verdict("same", round(chance["same"], 3), "The later statement repeats it.")
    return Verdict("kept", round(1 - changed, 3), "Both can be true.")
