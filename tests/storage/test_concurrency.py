import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import stress
from stare_memory import ClosedError, Extraction, Verdict, hookimpl
from tests.storage.support import HOME, texts


def together(*jobs):
    start = threading.Barrier(len(jobs))
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: (start.wait(), job())[1], jobs))


@pytest.fixture
def handles(uri, open_store):
    """Four threads' views of one namespace, on two stores where the backend allows it."""
    stores = [open_store(uri)] * 2 if uri == "memory://" else [open_store(uri), open_store(uri)]
    return [store.namespace("ann") for store in stores * 2]


def test_simultaneous_repeats_leave_one_record(handles):
    text = "Invoices go out on the 3rd"
    writes = together(*(lambda ann=ann: ann.remember(text) for ann in handles))
    assert sorted(write.outcome for write in writes) == ["added", *["duplicate"] * 3]
    assert [texts(ann, None) for ann in handles] == [[text]] * 4


def test_simultaneous_replacements_leave_one_current_value(handles):
    handles[0].remember("Leeds", **HOME)
    together(*(lambda a=a, n=n: a.remember(f"City {n}", **HOME) for n, a in enumerate(handles)))
    (current,) = handles[1].list()
    assert len(handles[0].history(current.id)) == 5


def test_threads_write_read_forget_and_purge_at_once(open_shared):
    stores = open_shared(), open_shared()

    def work(number):
        store = stores[number % 2]
        ann = store.namespace("ann")
        for step in range(15):
            id = f"{number}-{step}"
            assert ann.remember(f"Note {id}", id=id).record.id == id
            assert stores[1 - number % 2].namespace("ann").get(id)
            assert ann.recall("Note")
            if step % 3:
                assert ann.forget(id) == 1
            if step % 5 == number:
                store.purge()

    together(*(lambda number=number: work(number) for number in range(4)))
    kept = {f"{number}-{step}" for number in range(4) for step in range(0, 15, 3)}
    assert {record.id for record in stores[0].namespace("ann").list()} == kept


async def test_asyncio_tasks_share_a_store(ann):
    writes = [ann.aremember(f"City {number}", **HOME) for number in range(12)]
    await asyncio.gather(*writes, *(ann.arecall("City") for _ in range(12)))
    assert (await ann.acount(), await ann.acount(status=None)) == (1, 12)


def test_processes_race_from_the_folders_creation_on(folder):
    assert stress.races(folder, 0.03)["records"] == 45


def test_a_write_is_planned_again_when_a_reader_brings_in_news(open_store, open_shared, shared):
    """The fact is forgotten elsewhere while the judge is ruling on it."""

    class Meddler:
        @hookimpl
        def stare_extract(self, drafts):
            return [Extraction(claims=[draft.text]) for draft in drafts]

        @hookimpl
        def stare_judge(self, pairs):
            open_shared().namespace("ann").forget(pairs[0].old_record.id)
            ann.count()
            return [Verdict("replaced", 1, "Moved.")]

    ann = open_store("shared://", plugins=[shared, Meddler()]).namespace("ann")
    ann.remember("I live in Leeds.")
    assert ann.remember("I live in Porto.").superseded == ()
    assert texts(ann, None) == ["I live in Porto."]


def test_a_write_that_lands_during_an_erase_stays_listed(open_shared, shared):
    eraser, writer = open_shared(), open_shared().namespace("acme", "ann")
    writer.remember("Before")
    shared.before(
        "rewrite",
        lambda: shared.before("append", lambda: writer.remember("During"), catalog=True),
    )
    assert eraser.erase("acme", "ann") == 1
    assert (texts(writer), eraser.namespaces()) == (["During"], [("acme", "ann")])


def test_a_first_write_that_an_erase_overtakes_stays_listed(open_shared, shared):
    eraser, writer = open_shared(), open_shared().namespace("acme", "ann")
    shared.before("append", lambda: eraser.erase("acme"))
    writer.remember("During")
    assert eraser.erase("acme") == 1


@pytest.mark.parametrize("first", ["purge", "forget"])
def test_a_forget_that_races_a_purge_is_purged_by_the_next(open_shared, shared, first):
    purger, ann = open_shared(), open_shared().namespace("ann")
    ann.remember_many({"text": id, "id": id} for id in ("one", "Zanzibar", "kept"))
    ann.forget("one")
    if first == "purge":
        shared.before("append", lambda: ann.forget("Zanzibar"), catalog=True)
        purger.purge()
    else:
        shared.before("append", purger.purge)
        ann.forget("Zanzibar")
    assert "Zanzibar" in shared.contents()
    purger.purge()
    assert "Zanzibar" not in shared.contents()


def test_a_closed_store_refuses_every_use(store, ann):
    ann.remember("A note")
    store.close()
    for use in (ann.count, ann.clear, store.namespaces, store.purge, lambda: ann.remember("More")):
        with pytest.raises(ClosedError):
            use()


FORKING = """
import os, signal, sys
from stare_memory import ClosedError, MemoryStore

store = MemoryStore(sys.argv[1])
ann = store.namespace("ann")
ann.remember("I live in Leeds.", kind="document")
ann.recall("Where do I live?")
if not os.fork():
    signal.alarm(60)
    try:
        ann.remember("From the inherited store.")
    except ClosedError as error:
        print(error)
    store.close()
    with MemoryStore(sys.argv[1]) as own:
        own.namespace("ann").remember("From the worker.", kind="document")
        print(len(own.namespace("ann").recall("worker", mode="similarity")))
    sys.exit()
print(os.wait()[1], ann.count())
"""


def test_a_forked_worker_is_refused_the_inherited_store_and_can_open_its_own(folder):
    run = subprocess.run([sys.executable, "-c", FORKING, folder], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    refusal, recalled, outcome = run.stdout.splitlines()
    assert "Open it in each worker" in refusal
    assert (recalled, outcome) == ("2", "0 2")
