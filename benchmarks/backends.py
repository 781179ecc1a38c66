"""Latency of each backend, with the tests' servers on loopback.

PATH="$(.ci/servers):$PATH" python -m benchmarks.backends [RECORDS]
"""

from __future__ import annotations

import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from stare_memory import Draft, MemoryStore
from tests.servers import PostgreSQL, SeaweedFS

PEOPLE = ("Maya", "Tomas", "Ines", "Kofi", "Lena", "Arjun", "Sofia", "Wei", "Noor", "Jonas")
TOPICS = ("cello", "sourdough", "marathon", "visa", "garden", "budget", "launch", "lease", "exam")
CALLS = 200


def sentences() -> Iterable[str]:
    pairs = itertools.cycle(itertools.product(PEOPLE, TOPICS))
    return (f"{who} sent me note {n} about the {what}." for n, (who, what) in enumerate(pairs))


def milliseconds(call: Callable[[Any], object], arguments: Iterable[Any]) -> str:
    """The median and the 95th percentile."""
    spans = []
    for argument in arguments:
        start = time.perf_counter()
        call(argument)
        spans.append(1000 * (time.perf_counter() - start))
    return "{:.1f} / {:.1f}".format(*np.percentile(spans, [50, 95]))


def first_recall(uri: str, question: str) -> None:
    with MemoryStore(uri) as store:
        store.namespace("ann").recall(question)


def measure(uri: str, drafts: Sequence[Draft], texts: Sequence[str]) -> list[str]:
    pairs = itertools.islice(itertools.cycle(itertools.product(PEOPLE, TOPICS)), CALLS)
    questions = [f"What did {who} say about the {what}?" for who, what in pairs]
    with MemoryStore(uri) as store:
        ann = store.namespace("ann")
        start = time.perf_counter()
        for first in range(0, len(drafts), 1000):
            ann.remember_many(drafts[first : first + 1000])
        rate = len(drafts) / (time.perf_counter() - start)
        ann.recall(questions[0])
        cells = [milliseconds(ann.remember, texts), milliseconds(ann.recall, questions)]
    cold = "" if uri == "memory://" else milliseconds(partial(first_recall, uri), questions[:10])
    return [*cells, cold, f"{rate:,.0f}"]


def main(records: int) -> None:
    texts = list(itertools.islice(sentences(), records + CALLS))
    with MemoryStore("memory://") as store:
        items = [{"text": text, "supersede": False} for text in texts[:records]]
        drafts = store.namespace("ann").analyse(items)

    def report(name: str, uri: str) -> None:
        print("|", " | ".join([name, *measure(uri, drafts, texts[records:])]), "|", flush=True)

    print("| Backend | `remember`, ms | `recall`, ms | Cold `recall`, ms | Bulk, records/s |")
    print("|---|---|---|---|---|")
    report("`memory://`", "memory://")
    with tempfile.TemporaryDirectory() as folder:
        report("Folder", folder)
    with PostgreSQL() as postgresql:
        report("`postgresql://`", postgresql.new_uri())
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with SeaweedFS() as s3:
        os.environ.update(s3.environment())
        report("`s3://`", s3.new_uri())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
