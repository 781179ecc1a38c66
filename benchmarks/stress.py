"""Try to break a folder store: python -m benchmarks.stress [--scale 0.1] [TRIAL ...]

Each trial raises if a promise in docs/storage.md is broken, and otherwise prints its figures.
"""

import argparse
import itertools
import json
import random
import statistics
import tempfile
import time
import tracemalloc
import warnings
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.light import open_light, processes
from stare_memory import MemoryStore, Namespace, StoreWarning

Figures = dict[str, object]

HOSTILE = (
    *("..", "../..", "/", "a/b", "a\\b", ".", " ", "a", "A", "a ", "a.b", "a_b", "a%", "%2F", "*"),
    *("'", '"', "' OR '1'='1", '", "', "a\0", "\n", "é", "e\u0301", "🙂", "catalog", "x" * 4000),
)
_SLOTS = 5
_KILLS_PER_NAMESPACE = 20
_WORKERS = 4


def require(holds: object, promise: str) -> None:
    if not holds:
        raise AssertionError(f"Broken: {promise}")


def kills(folder: Path, scale: float) -> Figures:
    """Kill a writer at random moments of its writes, compactions and purges."""
    count, rng, context = round(200 * scale), random.Random(0), processes()
    acknowledged: dict[str, set[str]] = {}
    for number in range(count):
        user = f"user {number // _KILLS_PER_NAMESPACE}"
        receiver, sender = context.Pipe(duplex=False)
        writer = context.Process(target=_write_until_killed, args=(folder, user, number, sender))
        writer.start()
        sender.close()
        ids = acknowledged.setdefault(user, set())
        ids.add(receiver.recv())
        time.sleep(rng.uniform(0, 0.3))
        writer.kill()
        writer.join()
        require(writer.exitcode == -9, "a writer runs until it is killed")
        with receiver, suppress(EOFError):
            while True:
                ids.add(receiver.recv())
        with open_light(folder) as store:
            _check_whole(store.namespace(user), ids)
    with open_light(folder) as store:
        for user, ids in acknowledged.items():
            _check_whole(store.namespace(user), ids)
    return {"kills": count, "acknowledged writes": sum(map(len, acknowledged.values()))}


def _write_until_killed(folder: Path, user: str, number: int, sender: Connection) -> None:
    store = open_light(folder)
    memory = store.namespace(user)
    for step in itertools.count():
        id = f"{number}-{step}"
        fact = {"text": f"Value {id}", "id": id, "subject": "x", "predicate": f"p{step % _SLOTS}"}
        memory.remember_many([fact, {"text": f"Note {id}", "id": f"note {id}"}])
        sender.send(id)
        if number % 4 == 3:
            _churn(store, memory)


def _churn(store: MemoryStore, memory: Namespace) -> None:
    memory.remember("Junk.", id="junk", kind="document")
    memory.forget("junk")
    store.purge()


def _check_whole(memory: Namespace, acknowledged: set[str]) -> None:
    records = {record.id: record for record in memory.list(status=None)}
    require(acknowledged <= records.keys(), "no acknowledged write is lost")
    facts = [record for record in records.values() if record.predicate]
    notes = {id for id in records if id.startswith("note ")}
    require(notes == {f"note {fact.id}" for fact in facts}, "a batch is whole or absent")
    current = Counter(fact.predicate for fact in facts if fact.status == "current")
    require(all(current[fact.predicate] == 1 for fact in facts), "a slot has one current value")
    require(all(id in records for f in facts for id in f.superseded_by), "successors exist")


def races(folder: Path, scale: float) -> Figures:
    """Writers race from the folder's creation on, beside a reader and a purger."""
    count, context = round(500 * scale), processes()
    done = folder.with_name("done")
    with ProcessPoolExecutor(_WORKERS + 2, context) as pool:
        writers = [pool.submit(_race, folder, worker, count) for worker in range(_WORKERS)]
        reader = pool.submit(_read, folder, done)
        purger = pool.submit(_purge, folder, done, 4 * scale)
        try:
            written = {id for writer in writers for id in writer.result()}
        finally:
            done.touch()
        figures: Figures = {"reads": reader.result(), "purges": purger.result()}
    with open_light(folder) as store:
        records = store.namespace("shared").list(status=None)
    require({record.id for record in records} == written, "no write is lost")
    require(len({record.text for record in records}) == len(records), "repeats leave one record")
    current = Counter(r.predicate for r in records if r.predicate and r.status == "current")
    require(set(current.values()) == {1}, "a slot has one current value")
    return {"writes": _WORKERS * count, "records": len(records), **figures}


def _strict(folder: Path) -> MemoryStore:
    warnings.simplefilter("error", StoreWarning)
    return open_light(folder, config={"purge_after": timedelta(seconds=5)})


def _race(folder: Path, worker: int, count: int) -> list[str]:
    with _strict(folder) as store:
        memory, ids = store.namespace("shared"), []
        for step in range(count):
            slot = {"subject": "x", "predicate": f"p{step % _SLOTS}"}
            text, fields = (
                (f"Value {worker}-{step}", slot),
                (f"Invoice {step} goes out on the 3rd", {"kind": "semantic"}),
                (f"Page {worker}-{step}", {"kind": "document"}),
            )[step % 3]
            record = memory.remember(text, **fields).record
            assert record
            ids.append(record.id)
        return ids


def _read(folder: Path, done: Path) -> int:
    with _strict(folder) as store:
        memory, seen, reads = store.namespace("shared"), 0, 0
        while not done.exists():
            current = Counter(record.predicate for record in memory.list({"subject": "x"}))
            require(set(current.values()) <= {1}, "no reader sees half a supersession")
            seen, before = memory.count({"text": {"$ne": "Junk."}}, None), seen
            require(seen >= before, "a reader never goes back in time")
            memory.recall("Invoice", 3)
            time.sleep(0.2)
            reads += 1
    return reads


def _purge(folder: Path, done: Path, pause: float) -> int:
    purges = 0
    while not done.exists():
        with _strict(folder) as store:
            _churn(store, store.namespace("shared"))
        time.sleep(pause)
        purges += 1
    return purges


def namespaces(folder: Path, scale: float) -> Figures:
    """Labels that look like paths, patterns, SQL and each other."""
    nested = list(itertools.product(HOSTILE, repeat=2)) + list(itertools.product(HOSTILE, repeat=3))
    singles = [(label,) for label in HOSTILE]
    labels = [*singles, *nested][: round(1000 * scale)]
    with open_light(folder) as store:
        for number, label in enumerate(labels):
            store.namespace(*label).remember(f"Secret {number}", id="same")
    with open_light(folder) as store:
        require(store.namespaces() == sorted(labels), "each namespace is listed once")
        for number, label in enumerate(labels):
            texts = [hit.record.text for hit in store.namespace(*label).recall("Secret")]
            require(texts == [f"Secret {number}"], "a namespace sees only its own records")
        kept = [label for label in labels if label[0] != "a"]
        require(store.erase("a") == len(labels) - len(kept), "erase matches whole labels")
        require(store.namespaces() == sorted(kept), "erase leaves the others")
    require(list(folder.parent.iterdir()) == [folder], "nothing is written outside the store")
    return {"namespaces": len(labels)}


def small_writes(folder: Path, scale: float) -> Figures:
    """One write a call with the default models and no manual step, against one bulk load."""
    rng = random.Random(0)
    texts = [f"{_sentence(rng)} Ticket {number}." for number in range(round(2000 * scale))]
    with MemoryStore(folder) as single, MemoryStore(folder.with_name("bulk")) as bulk:
        memories = single.namespace("ann"), bulk.namespace("ann")
        drafts = memories[0].analyse({"text": text, "supersede": False} for text in texts)
        for draft in drafts:
            memories[0].remember_many([draft])
        memories[1].remember_many(drafts)
        seconds = [
            [_seconds(partial(memory.recall, _sentence(rng))) for memory in memories]
            for _ in range(200)
        ]
    one_by_one, at_once = map(statistics.median, zip(*seconds, strict=True))
    ratio = one_by_one / at_once
    files = [path.stat().st_size for path in folder.rglob("*") if path.is_file()]
    require(sum(files) < 40e6, "the folder stays under 40 MB")
    require(ratio < 1.5, f"recall is within 1.5 times that of a bulk load ({ratio:.2f})")
    return {"writes": len(texts), "MB": sum(files) / 1e6, "files": len(files), "recall": ratio}


def sizes(folder: Path, scale: float) -> Figures:
    """How time and Python's peak memory grow from a usual input to ten times its size."""
    rng, figures = random.Random(0), Figures()
    with MemoryStore(folder) as store:
        users = (store.namespace(str(number)) for number in itertools.count())
        corpus = next(users)
        corpus.remember_many(
            {"text": _sentence(rng), "supersede": False} for _ in range(round(1000 * scale))
        )

        def prose(size: int) -> str:
            return " ".join(_sentence(rng) for _ in range(size // 40 + 1))

        def keys(size: int) -> dict[str, int]:
            return {f"key {number}": number for number in range(size)}

        inputs: dict[str, tuple[int, Callable[[int], object]]] = {
            "text characters": (2000, lambda n: next(users).remember(prose(n))),
            "query characters": (2000, lambda n: corpus.recall(prose(n))),
            "batch items": (10, lambda n: next(users).remember_many(prose(1) for _ in range(n))),
            "metadata keys": (1000, lambda n: next(users).remember("A note.", metadata=keys(n))),
            "filter values": (500, lambda n: corpus.count({"id": {"$in": list(keys(n))}})),
            "k": (100, lambda n: corpus.recall(prose(1), n)),
        }
        for name, (usual, run) in inputs.items():
            size = max(round(usual * scale), 1)
            run(size)
            small, large = partial(run, size), partial(run, 10 * size)
            figures[f"{name} x10: time"] = _seconds(large) / _seconds(small)
            figures[f"{name} x10: memory"] = _peak_bytes(large) / _peak_bytes(small)
    return figures


def _sentence(rng: random.Random) -> str:
    parts = (
        ("I", "Imani", "My sister", "Our team", "The landlord", "Ravi"),
        ("repaired", "ordered", "painted", "sold", "lost", "borrowed", "inspected"),
        ("a kayak", "the boiler", "two bicycles", "the van", "a piano", "the spare key"),
        ("in Porto.", "last week.", "at the depot.", "for the wedding.", "after lunch."),
    )
    return " ".join(map(rng.choice, parts))


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _peak_bytes(run: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def main() -> None:
    trials = {trial.__name__: trial for trial in (kills, races, namespaces, small_writes, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=", ".join(trials))
    parser.add_argument("--scale", type=float, default=1, help="a share of the full run")
    arguments = parser.parse_args()
    if unknown := set(arguments.trials) - trials.keys():
        parser.error(f"unknown trials: {', '.join(sorted(unknown))}")
    warnings.simplefilter("error", StoreWarning)
    for name in arguments.trials or trials:
        with tempfile.TemporaryDirectory() as scratch:
            start = time.perf_counter()
            figures = trials[name](Path(scratch, "store"), arguments.scale)
            figures["seconds"] = time.perf_counter() - start
        rounded = {k: round(v, 2) if isinstance(v, float) else v for k, v in figures.items()}
        print(name, json.dumps(rounded), flush=True)


if __name__ == "__main__":
    main()
