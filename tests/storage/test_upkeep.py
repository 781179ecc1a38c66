import os

import pytest

from benchmarks.light import open_light
from stare_memory import StoreWarning
from tests.storage.support import at_sync, files, no_space, on_disk, rows_on_disk, tables, texts


def extent(folder):
    (table,) = tables(folder)
    return len(list(table.glob("data/*"))), len(list(table.glob("_versions/*.manifest")))


def test_small_writes_stay_bounded_when_every_handle_is_short_lived(folder, ann):
    for number in range(100):
        with open_light(folder) as store:
            store.namespace("ann").remember(f"Note {number}")
        if number % 30 == 0:
            assert ann.count() == number + 1
    assert max(extent(folder)) < 12
    assert sum(map(len, files(folder).values())) < 400_000
    assert texts(ann) == [f"Note {number}" for number in range(100)]


def test_compaction_leaves_large_files_alone_and_keeps_the_order(ann, folder, open_store):
    def load(name):
        ann.remember_many({"text": name, "id": f"{name} {n}"} for n in range(1100))

    load("First")
    (table,) = tables(folder)
    (large,) = table.glob("data/*")
    for number in range(70):
        ann.remember(f"Version {number}", id="one")
        if number == 10:
            load("Second")
    assert large.exists()
    assert max(extent(folder)) < 16
    assert open_store().namespace("ann").get("one").text == "Version 69"


def test_old_versions_of_records_do_not_pile_up(ann, folder):
    ids = [w.record.id for w in ann.remember_many(f"Note {number}" for number in range(200))]
    for _ in range(12):
        ann.reinforce(ids)
    assert len(rows_on_disk(folder)) < 4 * len(ids)
    assert {record.reinforcements for record in ann.list()} == {12}


def test_a_failed_compaction_is_reported_and_retried(ann, folder, open_store, monkeypatch):
    for number in range(32):
        ann.remember(f"Note {number}")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", at_sync(4, no_space))
        with pytest.warns(StoreWarning, match="No space"):
            ann.remember("During")
    assert open_store().namespace("ann").count() == 33
    ann.remember("After")
    assert max(extent(folder)) < 5
    assert open_store().namespace("ann").count() == 34


def test_a_failed_purge_is_reported_and_retried(ann, folder, clock, monkeypatch):
    ann.forget(ann.remember("Zanzibar").record.id)
    clock.advance(hours=1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", at_sync(4, no_space))
        with pytest.warns(StoreWarning, match="No space"):
            ann.remember("During")
    assert on_disk(folder, "Zanzibar")
    ann.remember("After")
    assert not on_disk(folder, "Zanzibar")
    assert texts(ann) == ["During", "After"]


def test_reading_writes_nothing(ann, folder, clock):
    ann.remember_many(["A note", {"text": "Another", "id": "gone"}])
    ann.forget("gone")
    clock.advance(days=1)
    before = files(folder)
    assert ann.recall("note") and ann.context("note", max_tokens=100).hits and ann.list()
    assert files(folder) == before


def test_the_cache_keeps_the_largest_and_the_most_recent(open_shared, shared):
    store = open_shared(config={"cache_bytes": 150_000})
    store.namespace("large").remember_many(f"Note {number}" for number in range(500))
    for number in range(10):
        store.namespace(str(number)).remember("A note")

    def is_loaded_again(label):
        before = shared.loads
        assert store.namespace(label).count()
        return shared.loads > before

    reloaded = [label for label in ("large", "9", "8", "0", "1") if is_loaded_again(label)]
    assert reloaded == ["0", "1"]
