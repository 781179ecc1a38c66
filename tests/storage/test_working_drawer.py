import pytest

from benchmarks.light import Words
from tests.storage.support import files, on_disk, texts


def test_it_never_touches_the_disk_and_ends_with_the_store(store, open_store, folder):
    memory = store.namespace("Zanzibar")
    memory.remember_many({"text": id, "id": id, "drawer": "working"} for id in ("one", "two"))
    memory.remember("Two again", id="two", drawer="working")
    assert memory.forget("one") == 1
    assert [hit.record.text for hit in memory.recall("Two")] == ["Two again"]
    assert files(folder / "logs") == {}
    store.close()
    assert open_store().namespace("Zanzibar").count() == 0


@pytest.mark.parametrize("stored", [[], ["Stored"]])
def test_it_outlives_purges_and_the_cache(open_store, folder, stored):
    store, other = open_store(config={"cache_bytes": 0}), open_store()
    ann = store.namespace("ann")
    ann.remember_many([*stored, {"text": "Zanzibar", "drawer": "working"}])
    for purger in (store, other):
        ann.forget(ann.remember("Junk").record.id, history=False)
        purger.purge()
        for user in "abc":
            store.namespace(user).remember_many(["One", "Two", "Three", "Four"])
        assert texts(ann) == [*stored, "Zanzibar"]
    assert not on_disk(folder, "Zanzibar")


def test_erase_reaches_a_namespace_that_has_only_working_records(store):
    store.namespace("acme", "ann").remember("A thought", drawer="working")
    assert store.erase("acme") == 1
    assert store.namespace("acme", "ann").count() == 0


def test_an_id_moves_between_the_drawer_and_the_disk(ann, open_store):
    other = open_store().namespace("ann")
    ann.remember("Stored", id="one")
    ann.remember("Working", id="one", drawer="working")
    assert (texts(ann), texts(other)) == (["Working"], [])
    ann.remember("Stored again", id="one")
    assert texts(ann) == texts(other) == ["Stored again"]


@pytest.mark.parametrize("earlier", [[], ["Earlier"]])
def test_an_id_that_another_handle_then_stores_is_really_forgotten(ann, open_store, earlier):
    other = open_store().namespace("ann")
    ann.remember_many([*earlier, {"text": "Working", "id": "one", "drawer": "working"}])
    other.remember("Stored", id="one")
    assert ann.forget("one") == 1
    assert texts(ann) == texts(other) == earlier


def test_a_reembed_takes_the_drawer_along(store, ann):
    ann.remember("A thought", drawer="working", id="one")
    store.reembed(Words("wide", 48), progress=lambda *_: None)
    assert ann.recall("A thought")[0].similarity == pytest.approx(1)


def test_a_reembed_by_another_handle_leaves_it_readable(ann, open_store):
    ann.remember_many(["Stored", {"text": "A thought", "drawer": "working"}])
    open_store().reembed(Words("wide", 48), progress=lambda *_: None)
    assert texts(ann) == ["Stored", "A thought"]
