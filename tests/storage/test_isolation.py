import logging
import subprocess
import sys

import pytest

from benchmarks import stress
from stare_memory import MemoryStore
from tests.storage.support import HOME, texts


def test_hostile_labels_reach_nothing_else(folder):
    assert stress.namespaces(folder, 0.04) == {"namespaces": 40}


def test_erase_matches_whole_labels(open_store, uri):
    store = open_store(uri)
    labels = [("org", "elm"), ("org", "elm", "x"), ("org", "elmwood"), ("org/elm",), ("org",)]
    for label in labels:
        store.namespace(*label).remember("A note")
    store.collection("org", "elm").remember("A page")
    assert store.erase("org", "elm") == 2
    assert store.namespaces() == sorted(labels[2:])
    assert texts(store.collection("org", "elm")) == ["A page"]


def test_ids_metadata_keys_and_filter_values_are_only_data(open_store, uri):
    ann = open_store(uri).namespace("ann")
    ann.remember_many({"text": "A note", "id": id, "metadata": {id: id}} for id in stress.HOSTILE)
    for id in stress.HOSTILE:
        assert [record.id for record in ann.list({"id": id, f"metadata.{id}": id})] == [id]
    assert ann.forget(["'", '"', "' OR '1'='1", "a%"]) == 4
    assert ann.count() == len(stress.HOSTILE) - 4


def test_another_user_changes_no_score_and_no_fact(store, ann):
    ann.remember_many(
        ["Imani repaired the boiler", "The van needs tyres", {"text": "Leeds", **HOME}]
    )
    before = ann.recall("Who repaired the boiler?")
    bob = store.namespace("bob")
    bob.remember_many(
        [*(f"Imani repaired boiler {n}" for n in range(50)), {"text": "Oslo", **HOME}]
    )
    assert bob.forget([hit.record.id for hit in before]) == 0
    assert ann.recall("Who repaired the boiler?") == before


@pytest.mark.parametrize("name", ["a b", "50%25", "a#b?c", "o'b", "ünï 🙂", "s3:", "a.lance"])
def test_any_folder_name_keeps_the_store_inside_it(open_store, tmp_path, name):
    ann = open_store(tmp_path / "only" / name).namespace("ann")
    ann.remember("One")
    ann.remember("Two")
    assert texts(open_store(tmp_path / "only" / name).namespace("ann")) == ["One", "Two"]
    assert [path.name for path in (tmp_path / "only").iterdir()] == [name]


def test_logs_hold_no_memory_text(store, ann, caplog, capfd):
    with caplog.at_level(logging.DEBUG):
        id = ann.remember("Zanzibar").record.id
        assert ann.recall("Zanzibar")
        ann.forget(id)
        store.purge()
    assert "Zanzibar" not in caplog.text + "".join(capfd.readouterr())


OFFLINE = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print(event, arguments)
        raise OSError("no network")

sys.addaudithook(refuse)
from stare_memory import MemoryStore

with MemoryStore(sys.argv[1]) as store:
    ann = store.namespace("ann")
    ann.remember_many(["I live in Leeds.", "I live in Porto now."])
    print(bool(ann.context("Where do I live?", max_tokens=100).hits))
"""


def test_no_network_call_is_made_once_the_models_are_cached(folder, monkeypatch):
    with MemoryStore("memory://") as store:
        store.namespace("ann").remember_many(["I live in Leeds.", "I live in Porto now."])
        store.namespace("ann").context("Where do I live?", max_tokens=100)
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    run = subprocess.run([sys.executable, "-c", OFFLINE, folder], capture_output=True, text=True)
    assert run.stdout == "True\n", run.stderr
