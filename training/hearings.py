"""Pairs such as a full store puts before the judge, with the judge's own answers as labels."""

import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from torch import Tensor

from benchmarks.data import flat_vectors
from stare_plugins.claims import assertions
from stare_plugins.models import JUDGE

from .corpus import Pair, conversations, held_out, memories, pairs
from .judge import compounds, joined


class Hearing(NamedTuple):
    old: str
    new: str
    conflict: float
    """The chance of any verdict but `kept`."""
    held_out: bool


def hearings() -> list[Hearing]:
    shuffler = random.Random(0)
    written = list(pairs())
    trained = [pair for pair in written if not held_out(pair.block)]
    labelled = written + compounds(trained, shuffler) + amid_small_talk(trained, shuffler)
    met = list(dict.fromkeys(met_in_stores(shuffler, each=1)))
    # Look-alikes that stay true are the judge's to tell apart, so its deputies learn few of them.
    return [
        Hearing(pair.old, pair.new, float(pair.label != "K"), held_out(pair.block))
        for pair in labelled
        if pair.label != "K" or shuffler.random() < 0.25
    ] + answered(met, 1 - softmax(JUDGE(met), axis=1)[:, 0])


def answered(met: list[tuple[str, str]], conflicts: np.ndarray) -> list[Hearing]:
    return [
        Hearing(old, new, conflict, held_out(new))
        for (old, new), conflict in zip(met, conflicts.tolist(), strict=True)
    ]


def report(chances: Tensor, conflicts: Tensor) -> None:
    for bar in (0.03, 0.05, 0.1, 0.2, 0.3):
        below = (chances < bar).float()
        lost, spared = below[conflicts == 1].mean(), below[conflicts < 0.3].mean()
        print(f"  held out, below {bar}: {lost:.3f} of conflicts, {spared:.3f} of the rest")


def amid_small_talk(written: list[Pair], shuffler: random.Random) -> list[Pair]:
    idle = [text for text, labels in memories() if not labels["claim"] and len(text) < 90]

    def padded(text: str) -> str:
        return joined(*shuffler.sample([text, shuffler.choice(idle)], 2))

    chosen = shuffler.sample([pair for pair in written if pair.label in "KR"], 900)
    return [
        pair._replace(new=padded(pair.new), old=padded(pair.old) if index % 2 else pair.old)
        for index, pair in enumerate(chosen)
    ]


def met_in_stores(shuffler: random.Random, *, each: int) -> Iterator[tuple[str, str]]:
    """Arriving texts, with `each` of their nearest claims, or twice that in a chat."""
    told = [text for text, _ in memories() if len(text) < 200]
    stated = sorted({text for pair in pairs() if not held_out(pair.block) for text in pair[:2]})
    for size, count in ((150, 1200), (2_000, 2400), (12_000, 2400)):
        stored = shuffler.sample(told + stated, size)
        arriving = shuffler.sample(told, count // 2) + shuffler.sample(stated, count // 2)
        for new, cosines in zip(arriving, embedded(arriving) @ embedded(stored).T, strict=True):
            nearest = (stored[index] for index in np.argsort(-cosines)[: each + 2])
            yield from ((old, new) for old in shuffler.sample([*nearest], each) if old != new)
    for turns in conversations():
        for speaker in dict.fromkeys(turn.speaker for turn in turns):
            claims = [c for turn in turns if turn.speaker == speaker for c in assertions(turn.text)]
            vectors = embedded(claims)
            for index, cosines in enumerate(vectors @ vectors.T):
                earlier = np.argsort(-cosines[:index])[: 2 * each]
                yield from ((claims[other], claims[index]) for other in earlier)


_vectors: dict[str, np.ndarray] = {}


def embedded(texts: list[str]) -> np.ndarray:
    if missing := list(set(texts) - _vectors.keys()):
        _vectors.update(zip(missing, flat_vectors(missing), strict=True))
    return np.array([_vectors[text] for text in texts])
