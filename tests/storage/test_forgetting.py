import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from stare_memory import Extraction, Verdict, hookimpl
from stare_memory._index.terms import terms_of
from tests.storage.support import HOME, on_disk, rows_on_disk, texts

REMOVALS = {
    "forget": lambda store: store.namespace("ann").forget("secret"),
    "close_task": lambda store: store.namespace("ann").close_task("trip"),
    "clear": lambda store: store.namespace("ann").clear(),
    "erase": lambda store: store.erase("ann"),
}


class Topics:
    """Each `topic: value` is a claim, and replaces its topic with a reason that quotes it."""

    @hookimpl
    def stare_extract(self, drafts):
        return [Extraction(claims=draft.text.split("; ")) for draft in drafts]

    @hookimpl
    def stare_judge(self, pairs):
        same = [pair.old.split(":")[0] == pair.new.split(":")[0] for pair in pairs]
        return [
            Verdict("replaced" if replaces else "kept", 1, f"Now {pair.new}")
            for replaces, pair in zip(same, pairs, strict=True)
        ]


def moves(memory, *cities):
    return [memory.remember(city, **HOME).record.id for city in cities]


@pytest.mark.parametrize("removal", REMOVALS)
def test_a_removal_acts_on_every_handle_and_a_purge_leaves_no_trace(
    store, ann, open_store, folder, removal
):
    fields = {"metadata": {"to": "Quelimane"}, "payload": "Xaixai", "source": "Inhambane"}
    ann.remember_many(f"Note {number}" for number in range(50))
    ann.remember("Flying to Zanzibar", id="secret", task="trip", **fields)
    other = open_store().namespace("ann")
    (term,), vector = terms_of("Zanzibar"), other.vectors("secret")["secret"][0].tolist()

    def traces():
        rows, words = (
            rows_on_disk(folder),
            ("Zanzibar", "Quelimane", "Xaixai", "Inhambane", "secret"),
        )
        return [
            *(on_disk(folder, word) for word in words),
            any(term in (row["terms"] or ()) for row in rows),
            any(row["vectors"] == vector for row in rows),
        ]

    assert all(traces())
    assert REMOVALS[removal](store)
    assert other.get("secret") is None
    assert "secret" not in [hit.record.id for hit in other.recall("Zanzibar", task="trip")]
    store.purge()
    assert not any(traces())
    assert other.count() == (0 if removal in ("clear", "erase") else 50)


def test_a_purge_beside_live_workers_leaves_no_trace_and_loses_nothing(store, open_store, folder):
    stop = threading.Event()

    def work(memory, name):
        written = []
        while not stop.is_set() or not written:
            written.append(memory.remember(f"Note {name} {len(written)}").record.id)
            assert memory.recall("Note")
        return written

    ann = store.namespace("ann")
    ann.remember_many({"text": f"Zanzibar {number}", "id": str(number)} for number in range(3))
    assert on_disk(folder, "Zanzibar")
    with ThreadPoolExecutor() as pool:
        workers = [pool.submit(work, open_store().namespace("ann"), name) for name in "ab"]
        try:
            for number in range(3):
                ann.forget(str(number))
                store.purge()
        finally:
            stop.set()
    assert {r.id for r in ann.list()} == {id for worker in workers for id in worker.result()}
    assert not on_disk(folder, "Zanzibar")


@pytest.mark.parametrize("occasion", ["write", "open", "close"])
def test_upkeep_purges_after_an_hour(store, ann, open_store, folder, clock, occasion):
    def give_occasion():
        if occasion == "write":
            store.namespace("bob").remember("A note")
        else:
            open_store() if occasion == "open" else handles.pop().close()

    handles = [open_store(), open_store()]
    ann.forget(ann.remember("Zanzibar").record.id)
    clock.advance(minutes=59)
    give_occasion()
    assert on_disk(folder, "Zanzibar")
    clock.advance(minutes=1)
    give_occasion()
    assert not on_disk(folder, "Zanzibar")


def test_a_text_that_was_replaced_by_id_is_purged(store, ann, folder):
    ann.remember("Zanzibar", id="page")
    ann.remember("Porto", id="page")
    store.purge()
    assert (on_disk(folder, "Zanzibar"), on_disk(folder, "Porto")) == (False, True)


def test_forgetting_a_fact_takes_its_earlier_versions_and_not_its_later_ones(ann):
    _, porto, oslo = moves(ann, "Leeds", "Porto", "Oslo")
    assert ann.forget(porto) == 2
    assert [record.text for record in ann.history(oslo)] == texts(ann, None) == ["Oslo"]


def test_forgetting_spares_a_version_that_was_restored(ann):
    leeds, porto = moves(ann, "Leeds", "Porto")
    ann.restore(leeds)
    assert ann.forget(porto) == 1
    assert [(record.text, record.decisions) for record in ann.list()] == [("Leeds", ())]


def test_forgetting_without_history_revives_nothing(ann):
    leeds, porto = moves(ann, "Leeds", "Porto")
    assert ann.forget(porto, history=False) == 1
    assert (ann.get(leeds).status, ann.get(leeds).superseded_by) == ("superseded", ())


def test_what_is_still_true_stays_without_any_mention_of_what_was_forgotten(open_store, folder):
    store = open_store(plugins=[Topics()])
    ann = store.namespace("ann")
    both = ann.remember("home: Leeds; pet: cat").record.id
    secret = ann.remember("home: Zanzibar").record.id
    ann.link(both, "followed_by", secret)
    assert "Zanzibar" in ann.get(both).decisions[0].reason
    assert ann.forget(secret) == 1
    store.purge()
    kept = ann.get(both)
    assert (kept.status, kept.links, ann.links(both)) == ("current", (), [])
    assert [(d.verdict, d.by, d.claim) for d in kept.decisions] == [("replaced", None, 0)]
    assert not on_disk(folder, "Zanzibar") and not on_disk(folder, secret)
    assert ann.remember("pet: dog").superseded == (both,)
    assert ann.get(both).status == "superseded"


def test_a_message_taken_once_does_not_return_after_forget_or_clear(store, ann):
    ann.forget(ann.remember("Zanzibar", once="message 1").record.id)
    store.purge()
    ann.clear()
    assert ann.remember("Zanzibar", once="message 1").outcome == "skipped"


def test_a_cleared_namespace_is_not_listed_and_erase_still_finds_its_receipts(store, folder):
    for user, once in (("ann", "message 1"), ("bob", None)):
        store.namespace("Zanzibar", user).remember("A note", once=once)
        assert store.namespace("Zanzibar", user).clear() == 1
    assert store.namespaces() == []
    assert store.erase("Zanzibar") == 0
    assert rows_on_disk(folder / "logs") == rows_on_disk(folder / "logs" / "catalog")
    assert not on_disk(folder, "Zanzibar")
    assert store.namespace("Zanzibar", "ann").remember("A note", once="message 1").record


def test_a_stray_file_does_not_stop_a_purge(store, ann, folder):
    ann.remember_many(["Kept", {"text": "Zanzibar", "id": "secret"}])
    for home in (folder / "logs").iterdir():
        (home / ".DS_Store").touch()
    ann.forget("secret")
    store.purge()
    assert not on_disk(folder, "Zanzibar")
