"""One pass of the reader model over a text, shared by the plugins that need it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stare_memory import Draft

from .models import READER, READER_OUTPUTS

Reading = dict[str, float]

_KINDS = 3
_CHARACTERS_READ = 1_000
_LAST_LATIN = "\u024f"


def read(texts: Sequence[str]) -> list[Reading]:
    """The probability of each of `READER_OUTPUTS`."""
    texts = [text[:_CHARACTERS_READ] for text in texts]
    logits = READER(texts).astype(float)
    kinds = np.exp(logits[:, :_KINDS])
    rows = np.hstack([kinds / kinds.sum(1, keepdims=True), 1 / (1 + np.exp(-logits[:, _KINDS:]))])
    readings = [dict(zip(READER_OUTPUTS, row, strict=True)) for row in rows.round(4).tolist()]
    for text, reading in zip(texts, readings, strict=True):
        if _in_another_script(text):
            reading["foreign"] = 1.0
    return readings


def readings_of(drafts: Sequence[Draft]) -> list[Reading]:
    if unread := [draft for draft in drafts if __name__ not in draft.notes]:
        for draft, reading in zip(unread, read([draft.text for draft in unread]), strict=True):
            draft.notes[__name__] = reading
    return [draft.notes[__name__] for draft in drafts]


def is_readable(reading: Reading) -> bool:
    return reading["foreign"] < 0.5


def valence(reading: Reading) -> float:
    return round(reading["positive"] - reading["negative"], 4)


def _in_another_script(text: str) -> bool:
    if text.isascii():
        return False
    letters = [character for character in text if character.isalpha()]
    return 3 * sum(letter > _LAST_LATIN for letter in letters) > len(letters)
