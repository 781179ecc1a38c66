import json
from datetime import timedelta

import numpy as np
import pytest

from benchmarks.light import Words
from stare_memory import InvalidInputError, StorageError
from tests.storage.support import HOME, texts


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ann.jsonl"


@pytest.fixture
def bob(store):
    return store.namespace("bob")


def test_a_round_trip_keeps_everything(ann, open_store, uri, path, clock):
    ann.remember_many(
        [
            {"text": "Leeds", "id": "leeds", **HOME},
            {"text": "Porto", "id": "porto", "once": "message 1", **HOME},
            {"text": "Oslo", "role": "assistant", **HOME},
            {"text": "Odd \0 \u2028 \x85 \r 🙂", "metadata": {"a": [None]}, "payload": ""},
            {"text": "Soon over", "expires_at": clock.now + timedelta(hours=1)},
            {"text": "Send the form", "id": "form", "due_at": "2026-04-01", "task": "visa"},
            {"text": "", "id": "blank", "kind": "document", "metadata": [1]},
            {"text": "Own", "id": "own", "vector": np.eye(32)[:2], "scores": {"legal": 3}},
            {"text": "Bare", "id": "bare", "vector": False},
        ]
    )
    ann.link("form", "caused_by", "porto")
    ann.reinforce("porto")
    ann.resolve("form")
    clock.advance(days=1)
    records = ann.list(status=None)
    ann.remember("A thought", drawer="working")
    copy = open_store(uri).namespace("copy")
    assert ann.export(path) == copy.load(path) == len(records)
    assert copy.list(status=None) == records
    ids = [record.id for record in records]
    np.testing.assert_equal(copy.vectors(ids), ann.vectors(ids))
    assert copy.remember("Porto", once="message 1").outcome == "skipped"
    assert copy.load(path) == 0
    copy.export(again := path.with_name("again.jsonl"))
    assert again.read_bytes() == path.read_bytes()


def test_load_embeds_with_the_receiving_stores_model(ann, open_store, path):
    ann.remember("A note")
    ann.export(path)
    copy = open_store("memory://", embedder=Words("wide", 48)).namespace("ann")
    copy.load(path)
    assert copy.recall("A note")[0].similarity == pytest.approx(1)


def test_an_old_export_brings_back_what_was_cleared_and_not_what_was_forgotten(store, ann, path):
    ann.remember_many([{"text": id, "id": id, **HOME} for id in ("Leeds", "Zanzibar")] + ["Kept"])
    ann.export(path)
    ann.forget("Zanzibar")
    store.purge()
    ann.clear()
    assert ann.load(path) == 1
    assert texts(ann, None) == ["Kept"]


@pytest.mark.parametrize("exported_first", [True, False])
def test_loaded_facts_take_their_place_by_time(ann, bob, path, clock, exported_first):
    for memory, city in zip(
        (ann, bob) if exported_first else (bob, ann), ("Leeds", "Porto"), strict=True
    ):
        memory.remember(city, **HOME)
        clock.advance(days=1)
    ann.export(path)
    bob.load(path)
    assert (texts(bob), texts(bob, "superseded")) == (["Porto"], ["Leeds"])


@pytest.mark.parametrize(
    "damage",
    [
        {"id": None},
        {"kind": "dream"},
        {"at": 5},
        {"colour": "red"},
        {"claims": "text"},
        {"decisions": [{"verdict": "replaced"}]},
        {"links": [["other", "fixes", "one"]]},
        {"vectors": [[float("nan")]]},
        {"text": "\ud800"},
        '{"id": "cut sh',
        "[]",
    ],
    ids=ascii,
)
def test_a_damaged_line_is_named_and_nothing_is_loaded(ann, bob, path, damage):
    ann.remember_many(["One", "Two"])
    ann.export(path)
    first, second = path.read_text().splitlines()
    second = damage if isinstance(damage, str) else json.dumps(json.loads(second) | damage)
    path.write_text(f"{first}\n{second}\n")
    with pytest.raises(InvalidInputError, match="line 2"):
        bob.load(path)
    assert bob.count() == 0


def test_a_bad_path_is_reported(ann, path):
    with pytest.raises(InvalidInputError, match="ann"):
        ann.load(path)
    with pytest.raises(StorageError, match="ann"):
        ann.export(path / "missing" / "file")
