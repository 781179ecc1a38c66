"""What the speed benchmarks share: texts, a stopwatch and a table row."""

import random
import time
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from training.corpus import memories, pairs, queries

WARM_UP = 5


def statements(count: int) -> list[str]:
    texts = sorted({text for pair in pairs() for text in pair[:2]})
    return random.Random(0).sample(texts, count)


def events(count: int) -> list[str]:
    told = [text for text, labels in memories() if labels["episodic"] == 1]
    return random.Random(0).sample(told, count)


def questions(count: int) -> list[str]:
    return random.Random(0).sample([text for text, _ in queries()], count)


def timed(call: Callable[[Any], object], inputs: Iterable[Any]) -> np.ndarray:
    """Milliseconds for each input after the first few."""
    times = []
    for item in inputs:
        started = time.perf_counter()
        call(item)
        times.append(1000 * (time.perf_counter() - started))
    return np.array(times[WARM_UP:])


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def report(work: str, **times: np.ndarray) -> None:
    """The first system is ours; each other gets its median as a multiple of ours."""
    ours = np.median(next(iter(times.values())))
    cells = [
        f"{name} {np.median(ms):.2f} / {np.quantile(ms, 0.95):.2f}"
        + (f" ({np.median(ms) / ours:.1f}x)" if index else "")
        for index, (name, ms) in enumerate(times.items())
    ]
    print(f"{work:34}", "; ".join(cells), flush=True)
