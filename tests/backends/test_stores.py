"""A store behaves the same wherever it is kept."""

import itertools
import json
import subprocess
import sys
import threading
from contextlib import ExitStack

import pytest

from stare_memory import MemoryStore, StorageError
from tests.backends.parts import document, everything_in
from tests.servers import BACKENDS

RACER = """
import json, sys
from stare_memory import MemoryStore

uri, name = sys.argv[1:]
print(flush=True)
sys.stdin.readline()
with MemoryStore(uri, config={"disabled_plugins": ["reader", "judge"]}) as store:
    ann, ids = store.namespace("ann"), []
    for turn in range(4):
        text = f"My desk is {name}{turn}."
        ids.append(ann.remember(text, subject="me", predicate="desk", vector=[1, turn]).record.id)
        if turn == 1:
            ann.forget([ann.remember("Scrap.", kind="document", vector=[1, 0]).record.id])
            store.purge()
print(json.dumps(ids))
"""
PEOPLE = ("Maya", "Tomas", "Ines", "Kofi", "Lena")
TOPICS = ("cello", "sourdough", "marathon", "visa", "garden")


def test_four_racing_processes_leave_one_current_value_and_lose_nothing(shared_uri):
    with ExitStack() as stack:
        racers = []
        for name in "ABCD":
            command = [sys.executable, "-c", RACER, shared_uri, name]
            racer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            racers.append(stack.enter_context(racer))
            stack.callback(racer.kill)
        for racer in racers:
            racer.stdout.readline()
        for racer in racers:
            racer.stdin.close()
        written = [id for racer in racers for id in json.loads(racer.stdout.read())]
    with MemoryStore(shared_uri) as store:
        ann = store.namespace("ann")
        assert sorted(record.id for record in ann.list(status=None)) == sorted(written)
        assert len(set(written)) == 16
        assert len(ann.list()) == 1


def test_a_server_stopped_midway_gives_a_clear_error_and_a_clean_recovery(server):
    uri, acknowledged = server.new_uri(), []
    stopper = threading.Thread(target=server.stop)
    with MemoryStore(uri) as store:
        ann = store.namespace("ann")
        with pytest.raises(StorageError, match=r"The store at \w+://") as caught:
            for turn in itertools.count():
                pair = [document(f"{turn}{half}", id=f"{turn}{half}") for half in "ab"]
                acknowledged += [write.record.id for write in ann.remember_many(pair)]
                if turn == 2:
                    stopper.start()
        stopper.join()
        assert "dummy" not in everything_in(caught.value)
        server.start()
        found = [record.id for record in ann.list()]
        if found != acknowledged:
            assert "may or may not" in str(caught.value)
            assert found == [*acknowledged, f"{turn}a", f"{turn}b"]
        ann.remember_many([document("After.", id="after")])
    with MemoryStore(uri) as store:
        assert [record.id for record in store.namespace("ann").list()] == [*found, "after"]


@pytest.fixture(scope="module")
def drafts():
    texts = [f"{who} told me about the {what}." for who in PEOPLE for what in TOPICS]
    items = [{"text": text, "id": f"m{n}", "supersede": False} for n, text in enumerate(texts)]
    for city, at in (("Leeds", "2025-01-01"), ("Porto", "2025-06-01")):
        slot = {"subject": "me", "predicate": "home", "metadata": {"nul\0": [1, None]}}
        items.append({"text": f"I live in {city}.\0", "id": city, "at": at, **slot})
    with MemoryStore("memory://") as store:
        return store.namespace("ann").analyse(items)


@pytest.mark.parametrize("backend", ["s3", "postgresql"])
def test_the_top_answers_are_the_folders(backend, new_uri, drafts, clock):
    questions = [f"What did {who} say of the {what}?" for who in PEOPLE for what in TOPICS]
    questions += ["Where do I live?", "Where did I use to live?", "What matters now?"]

    def answers(uri):
        with MemoryStore(uri, clock=clock) as store:
            store.namespace("ann").remember_many(drafts[:20])
            store.namespace("ann").remember_many(drafts[20:])
        with MemoryStore(uri, clock=clock) as store:
            found = [store.namespace("ann").recall(question, 3) for question in questions]
        return [[(hit.record.id, hit.score) for hit in hits] for hits in found]

    expected = answers(new_uri("folder"))
    assert all(expected)
    assert answers(new_uri(backend)) == expected


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(BACKENDS, 2)))
def test_export_and_import_move_a_namespace(source, target, new_uri, drafts, clock, tmp_path):
    def write_then_read(backend, write):
        uri = new_uri(backend)
        with MemoryStore(uri, clock=clock) as store:
            write(store.namespace("ann"))
            # Another handle, so that what it sees has been through the backend.
            with MemoryStore(uri, clock=clock) as other:
                ann = (store if backend == "memory" else other).namespace("ann")
                ann.export(tmp_path / backend)
                return ann.list(status=None), ann.recall("Where do I live?", 1)[0].record.id

    before = write_then_read(source, lambda ann: ann.remember_many(drafts[-4:]))
    after = write_then_read(target, lambda ann: ann.load(tmp_path / source))
    assert after == before
    assert {record.status for record in after[0]} == {"current", "superseded"}


def test_drivers_load_only_for_their_own_scheme():
    script = """
import sys
sys.modules.update(boto3=None, psycopg=None, ray=None)
from stare_memory import MemoryStore, MissingExtraError

MemoryStore("memory://")
for attempt in (
    lambda: MemoryStore("s3://bucket"),
    lambda: MemoryStore("postgresql://127.0.0.1/db"),
    lambda: __import__("stare_plugins.ray"),
):
    try:
        attempt()
    except MissingExtraError as error:
        print(error)
"""
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    for line, extra in zip(lines, ["s3", "postgres", "ray"], strict=True):
        assert f"stare-memory[{extra}]" in line
