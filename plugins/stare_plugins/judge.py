"""Does a later claim replace an earlier one? Three local models, the quickest first."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stare_memory import Pair, Verdict, hookimpl
from stare_memory.hooktypes import Floats
from stare_memory.models import Encoder

from . import sieve
from .models import JUDGE, JUDGE_OUTPUTS, SCREEN

Mask = NDArray[np.bool_]

# Retiring a true fact is worse than keeping a stale one, so doubt has the wider band.
_RETIRE, _RETIRE_STORY, _DOUBT, _SAME = 0.85, 0.93, 0.3, 0.95
_WHOLE = 0.6
# The odds of a conflict that a pair needs to go on: the likeliest pair, and any other.
_TO_SCREEN, _TO_JUDGE = (0.06, 0.18), (0.18, 0.67)
_PAST_SCREEN, _SCREEN_SHARE = 4, 0.7
_STORY_CHARACTERS, _PROMISE_CHARACTERS = 100, 170


@hookimpl
def stare_models() -> list[Encoder]:
    return [SCREEN, JUDGE]


@hookimpl
def stare_judge(pairs: Sequence[Pair]) -> list[Verdict]:
    stories = np.array([_are_stories(pair) for pair in pairs])
    odds = _odds_of_conflict(pairs, stories)
    verdicts = [Verdict("kept", round(float(p), 3), "They are unrelated.") for p in 1 / (1 + odds)]
    if heard := np.flatnonzero(_passes(odds, stories, *_TO_JUDGE)).tolist():
        rows = np.exp(JUDGE(_texts(pairs, heard)).astype(float))
        for index, row in zip(heard, rows, strict=True):
            chance = dict(zip(JUDGE_OUTPUTS, (row / row.sum()).tolist(), strict=True))
            verdicts[index] = _verdict(chance, stories=stories[index])
    return verdicts


def _odds_of_conflict(pairs: Sequence[Pair], stories: Mask) -> Floats:
    """The sieve's, blended with the screen's where the sieve leaves the matter open."""
    odds = sieve.odds(pairs)
    is_plain = (odds == odds.max()) & (odds >= _PAST_SCREEN) & ~stories
    if screened := np.flatnonzero(_passes(odds, stories, *_TO_SCREEN) & ~is_plain).tolist():
        odds[screened] **= 1 - _SCREEN_SHARE
        odds[screened] *= np.exp(_SCREEN_SHARE * SCREEN(_texts(pairs, screened))[:, 0])
    return odds


def _passes(odds: Floats, stories: Mask, likeliest: float, other: float) -> Mask:
    return np.asarray(odds >= np.where((odds == odds.max()) & ~stories, likeliest, other))


def _are_stories(pair: Pair) -> bool:
    """Events told at length, such as tickets, often resemble one another and seldom conflict."""
    old, new = pair.old_record, pair.new_record
    longest = _PROMISE_CHARACTERS if old.open_commitment else _STORY_CHARACTERS
    return old.kind == new.kind == "episodic" and max(len(old.text), len(new.text)) > longest


def _texts(pairs: Sequence[Pair], indexes: list[int]) -> list[tuple[str, str]]:
    return [(pairs[index].old, pairs[index].new) for index in indexes]


def _verdict(chance: dict[str, float], *, stories: bool) -> Verdict:
    changed = chance["replaced"] + chance["partial"]
    confidence = round(changed, 3)
    if stories and _DOUBT <= changed < _RETIRE_STORY:
        return Verdict("kept", round(1 - changed, 3), "Both may have happened.")
    if changed >= _RETIRE and chance["replaced"] >= _WHOLE * changed:
        return Verdict("replaced", confidence, "The later statement makes it untrue.")
    if changed >= _RETIRE:
        return Verdict("partial", confidence, "The later statement makes part of it untrue.")
    if changed >= _DOUBT:
        return Verdict("doubtful", confidence, "The later statement may make it untrue.")
    if chance["same"] >= _SAME:
        return Verdict("same", round(chance["same"], 3), "The later statement repeats it.")
    return Verdict("kept", round(1 - changed, 3), "Both can be true.")
