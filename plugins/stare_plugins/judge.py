"""Does a later claim replace an earlier one? Three local models, the quickest first."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stare_memory import Pair, Verdict, hookimpl
from stare_memory.hooktypes import Floats
from stare_memory.models import Encoder

from . import sieve
from .models import JUDGE, JUDGE_OUTPUTS, SCREEN

# Retiring a true fact is worse than keeping a stale one, so doubt has the wider band.
_RETIRE, _RETIRE_STORY, _DOUBT, _SAME = 0.85, 0.93, 0.3, 0.95
_WHOLE = 0.6
# The chance of a conflict at which a pair passes the sieve, and then the screen.
_WORTH_SCREENING = 0.08
_LIKELIEST, _RUNNER_UP, _BETWEEN_STORIES = 0.1, 0.4, 0.5
_STORY_CHARACTERS = 100


@hookimpl
def stare_models() -> list[Encoder]:
    return [SCREEN, JUDGE]


@hookimpl
def stare_judge(pairs: Sequence[Pair]) -> list[Verdict]:
    conflict, heard = _conflicts(pairs)
    verdicts = [Verdict("kept", round(1 - p, 3), "They are unrelated.") for p in conflict.tolist()]
    if heard:
        odds = np.exp(JUDGE(_texts(pairs, heard)).astype(float))
        for index, row in zip(heard, odds / odds.sum(axis=1, keepdims=True), strict=True):
            chance = dict(zip(JUDGE_OUTPUTS, row.tolist(), strict=True))
            verdicts[index] = _verdict(chance, stories=_are_stories(pairs[index]))
    return verdicts


def _conflicts(pairs: Sequence[Pair]) -> tuple[Floats, list[int]]:
    """Each pair's chance of a conflict, and which pairs are worth the judge's time."""
    chances = sieve.chances(pairs).astype(float)
    screened = np.flatnonzero(chances >= _WORTH_SCREENING)
    if not len(screened):
        return chances, []
    chances[screened] = 1 / (1 + np.exp(-SCREEN(_texts(pairs, screened.tolist()))[:, 0]))
    bars = np.where(chances == chances.max(), _LIKELIEST, _RUNNER_UP)
    bars[[_are_stories(pair) for pair in pairs]] = _BETWEEN_STORIES
    return chances, np.flatnonzero(chances >= bars).tolist()


def _are_stories(pair: Pair) -> bool:
    """Events told at length, such as tickets, often resemble one another and seldom conflict."""
    old, new = pair.old_record, pair.new_record
    is_long = max(len(old.text), len(new.text)) > _STORY_CHARACTERS
    return is_long and old.kind == new.kind == "episodic"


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
