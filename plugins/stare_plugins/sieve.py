"""Could two claims conflict at all? A small network on vectors that the store already has."""

from __future__ import annotations

import re
import zlib
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from stare_memory import Pair
from stare_memory.hooktypes import Floats

from .models import WEIGHTS

FILE = WEIGHTS / "sieve.safetensors"
WORD_BUCKETS = 2048

_WORD = re.compile(r"[a-z']+|\d")


def odds(pairs: Sequence[Pair]) -> Floats:
    """That the judge would say anything but `kept`."""
    weights = _weights()
    inputs = [features(p.old, p.new, p.old_vector, p.new_vector) for p in pairs]
    # Not a matrix product: its threads would spin against the models'.
    hidden = np.array(
        [
            np.vecdot(weights["hidden.weight"], dense) + weights["words.weight"][words].sum(axis=0)
            for dense, words in inputs
        ]
    )
    logits = np.vecdot(np.maximum(hidden + weights["hidden.bias"], 0), weights["output.weight"])
    return np.asarray(np.exp(logits + weights["output.bias"], dtype=float))


def features(
    old: str, new: str, before: NDArray[np.float32], after: NDArray[np.float32]
) -> tuple[NDArray[np.float32], list[int]]:
    """The vectors compared, and buckets for the words that were dropped, kept and added."""
    earlier, later = (set(_WORD.findall(text.lower())) for text in (old, new))
    groups = {"-": earlier - later, "=": earlier & later, "+": later - earlier}
    words = sorted(sign + word for sign, group in groups.items() for word in group)
    likeness = [before @ after, len(groups["="]) / (1 + min(len(earlier), len(later)))]
    # Scaled so that each part varies about as much as the others.
    parts = 5 * before, 5 * after, 50 * before * after, 4 * abs(before - after)
    dense = np.concatenate([*parts, 20 * np.array(likeness)], dtype=np.float32)
    return dense, [zlib.crc32(word.encode()) % WORD_BUCKETS for word in words]


@cache
def _weights() -> dict[str, NDArray[np.float32]]:
    return {name: values.astype(np.float32) for name, values in load_file(FILE).items()}
