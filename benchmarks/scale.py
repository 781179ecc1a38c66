"""One very large namespace beside indexed LanceDB, or very many small ones. Synthetic vectors."""

import argparse
import multiprocessing
import random
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa

from stare_memory import MemoryStore, Namespace

from .timing import questions, report, seconds, statements, timed

BATCH = 20_000
CALLS = 105


def synthetic(count: int, seed: int) -> np.ndarray:
    """Unit vectors in clusters, as real embeddings are."""
    centres = np.random.default_rng(0).standard_normal((2_000, 384), np.float32)
    numbers = np.random.default_rng(seed)
    vectors = centres[numbers.integers(len(centres), size=count)]
    vectors += numbers.standard_normal(vectors.shape, np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def batches(size: int, each: int) -> Iterator[tuple[list[str], list[str], np.ndarray]]:
    texts, shuffler = statements(10_000), random.Random(0)
    for start in range(0, size, each):
        ids = [str(number) for number in range(start, min(start + each, size))]
        yield (
            ids,
            [" ".join(shuffler.sample(texts, 2)) for _ in ids],
            synthetic(len(ids), start + 2),
        )


def store_batch(memory: Namespace, ids: list[str], texts: list[str], vectors: np.ndarray) -> None:
    rows = zip(ids, texts, vectors, strict=True)
    memory.remember_many({"id": i, "text": t, "vector": v, "kind": "document"} for i, t, v in rows)


def asked() -> list[tuple[str, np.ndarray]]:
    return list(zip(questions(CALLS), synthetic(CALLS, seed=1), strict=True))


def recalls(memory: Namespace) -> np.ndarray:
    return timed(lambda query: memory.recall(query[0], vector=query[1], mode="exact"), asked())


def peak_gigabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1e6


def measure_large(folder: Path) -> tuple[np.ndarray, list[set[int]]]:
    memory = MemoryStore(folder).namespace("large")
    print(f"first use in a new process: {seconds(memory.count):.1f} s")
    times = recalls(memory)
    nearest = (memory.recall("", vector=vector, mode="similarity") for _, vector in asked())
    found = [{int(hit.record.id) for hit in hits} for hits in nearest]
    writes = timed(lambda q: memory.remember(q[0], vector=q[1], kind="document"), asked())
    report("one more write", stare=writes)
    print(f"peak resident memory: {peak_gigabytes():.2f} GB")
    return times, found


def large(folder: Path, size: int, fresh: ProcessPoolExecutor) -> None:
    queries, cosines, table = synthetic(CALLS, seed=1), [], None
    with MemoryStore(folder / "stare") as store:
        for ids, texts, vectors in batches(size, BATCH):
            store_batch(store.namespace("large"), ids, texts, vectors)
            column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
            rows = pa.table({"id": ids, "text": texts, "vector": column})
            if table is None:
                table = lancedb.connect(folder / "lance").create_table("large", schema=rows.schema)
            table.add(rows)
            cosines.append(queries @ vectors.T)
    table.optimize()
    table.create_index("vector", config=lancedb.index.IvfSq())
    table.create_index("text", config=lancedb.index.FTS())

    def hybrid(query: tuple[str, np.ndarray]) -> object:
        return (
            table.search(query_type="hybrid").vector(query[1]).text(query[0]).limit(10).to_arrow()
        )

    theirs = timed(hybrid, asked())
    ours, found = fresh.submit(measure_large, folder / "stare").result()
    report(f"engine alone, {size:,}", stare=ours, lancedb_hybrid=theirs)
    exact = [set(np.argpartition(row, -10)[-10:].tolist()) for row in np.hstack(cosines)]
    overlap = np.mean([len(a & b) / 10 for a, b in zip(found, exact, strict=True)])
    print(f"share of the exact top 10: {overlap:.3f}")


def measure_many(folder: Path, count: int) -> None:
    store, (text, vector) = MemoryStore(folder / "many"), asked()[0]

    def recall_in(number: int) -> object:
        return store.namespace(str(number)).recall(text, vector=vector, mode="exact")

    cold = timed(recall_in, range(count))
    warm = timed(recall_in, random.Random(0).choices(range(max(count - 500, 0), count), k=1_000))
    lone = MemoryStore(folder / "lone").namespace("0")
    alone = timed(lambda _: lone.recall(text, vector=vector, mode="exact"), range(1_000))
    report(f"{count:,} namespaces of 100", warm=warm, lone=alone, cold=cold)
    print(f"peak resident memory: {peak_gigabytes():.2f} GB")


def many(folder: Path, count: int, fresh: ProcessPoolExecutor) -> None:
    batch = next(batches(100, 100))
    for name, namespaces in (("many", count), ("lone", 1)):
        with MemoryStore(folder / name) as store:
            for number in range(namespaces):
                store_batch(store.namespace(str(number)), *batch)
    fresh.submit(measure_many, folder, count).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["records", "namespaces"])
    parser.add_argument("count", type=int)
    options = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, spawn) as process:
        (large if options.what == "records" else many)(Path(scratch), options.count, process)
