"""Every feature through every interface, on a small and a large store: p50 / p95 in ms."""

import asyncio
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import stare_langchain
import stare_llamaindex
from stare_memory import MemoryStore, Namespace

from .timing import events, questions, report, seconds, statements, timed

CALLS = 45
MODES = ("auto", "exact", "priority", "topic", "causal", "mood", "similarity", "keyword")


def by_question(memory: Namespace) -> dict[str, Callable[[str], object]]:
    loop = asyncio.new_event_loop()
    urgent = {"scores.temporal": {"$gte": 0.5}}
    return {
        **{f"recall, {mode}": partial(memory.recall, mode=mode) for mode in MODES},
        "recall, rerank": partial(memory.recall, rerank=True),
        "recall, filter on a live score": partial(memory.recall, where=urgent),
        "recall, weights": partial(memory.recall, weights={"significance": 1}),
        "arecall": lambda query: loop.run_until_complete(memory.arecall(query)),
        "context": partial(memory.context, max_tokens=500),
        "LangChain retriever": stare_langchain.StareRetriever(memory=memory).invoke,
        "LangChain vector store": stare_langchain.StareVectorStore(memory).similarity_search,
        "LlamaIndex retriever": stare_llamaindex.StareRetriever(memory=memory).retrieve,
    }


def once(call: Callable[[], Any]) -> np.ndarray:
    return np.array([1000 * seconds(call)])


def measure(folder: Path, size: int) -> None:
    print(f"{size:,} memories")
    store = MemoryStore(folder)
    memory = store.namespace("ann")
    rows = [{"id": str(i), "text": t, "supersede": False} for i, t in enumerate(statements(size))]
    report("remember_many, unjudged", stare=once(lambda: memory.remember_many(rows)))
    ids = [row["id"] for row in rows[:CALLS]]
    memory.link_many((id, "fixes", str(int(id) + CALLS)) for id in ids)
    for work, call in by_question(memory).items():
        report(work, stare=timed(call, questions(CALLS)))
    report("remember an event", stare=timed(memory.remember, events(CALLS)))
    for method in (memory.get, memory.history, memory.reinforce, memory.forget):
        report(method.__name__, stare=timed(method, ids))
    report("list", stare=once(memory.list))
    report("export", stare=once(lambda: memory.export(folder / "export.jsonl")))
    report("purge", stare=once(store.purge))
    command = [sys.executable, "-m", "stare_cli", "--store", str(folder), "--user", "ann"]
    for words in (["--help"], ["recall", "Where do I live?"], ["remember", "I live in Porto."]):
        run = partial(subprocess.run, [*command, *words], check=True, capture_output=True)
        report(f"stare {words[0]}", stare=once(run))


if __name__ == "__main__":
    for size in (100, 10_000):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), size)
