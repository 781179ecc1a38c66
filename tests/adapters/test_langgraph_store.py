import random
from datetime import UTC, datetime

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp
from langgraph.store.memory import InMemoryStore

from stare_langchain import StareStore
from stare_memory import FilterError, WrongTypeError

EMBEDDING = DeterministicFakeEmbedding(size=8)
INDEX = {"dims": 8, "embed": EMBEDDING, "fields": ["text", "notes[*]"]}
PATHS = [("org", "elm"), ("org", "elmwood"), ("org", "elm", "a_%"), ("x", "org", "elm"), ('o"g',)]
FILTERS = [
    None,
    {"n": 2},
    {"n": {"$gte": 1, "$lt": "3"}},
    {"n": {"$ne": 0}, "deep": {"a": 1}},
    {"tags": ["a", "b"]},
    {"missing": None, "deep": {"b": {"$eq": True}}},
]


def contents(items):
    return [(item.namespace, item.key, item.value) for item in items]


@pytest.mark.parametrize("seed", range(5))
def test_it_agrees_with_the_in_memory_store(seed):
    rng = random.Random(seed)
    both = ours, theirs = StareStore("memory://", INDEX), InMemoryStore(index=INDEX)
    for path in PATHS:
        for store in both:
            store.put(path, "first", {"n": 0}, index=False)
    for step in range(60):
        path, key = rng.choice(PATHS), rng.choice(["a", "b'", "c"])
        value = {
            "text": f"text {step}",
            "notes": [f"note {step}", f"aside {step}"],
            "n": rng.randrange(4),
            "tags": rng.sample("ab", 2),
            "deep": {"a": rng.randrange(2), "b": rng.random() < 0.5},
        }
        for store in both:
            store.delete(path, key) if step % 5 == 4 else store.put(path, key, value)
        assert getattr(ours.get(path, key), "value", 0) == getattr(
            theirs.get(path, key), "value", 0
        )
        prefix = rng.choice(PATHS)[: rng.randrange(4)]
        page = {"limit": rng.randrange(1, 9), "offset": rng.randrange(3)}
        asked = {"filter": rng.choice(FILTERS), "query": rng.choice([None, f"query {step}"])}
        got, wanted = (store.search(prefix, **asked, **page) for store in both)
        assert contents(got) == contents(wanted)
        assert [i.score for i in got] == pytest.approx([i.score for i in wanted], abs=1e-5)
        pattern = {
            "prefix": rng.choice([None, ("org",), ("*", "elm")]),
            "suffix": rng.choice([None, ("elm",), ("elm", "*")]),
            "max_depth": rng.choice([None, 1, 2]),
        }
        assert ours.list_namespaces(**pattern, **page) == theirs.list_namespaces(**pattern, **page)


def test_an_update_keeps_its_creation_time_and_drops_old_vectors(store, clock):
    items = StareStore(store, INDEX)
    items.put(("a",), "k", {"text": "I live in Leeds."})
    created = clock.now
    clock.advance(hours=1)
    items.put(("a",), "k", {"text": "I live in Leeds."}, index=False)
    (item,) = items.search(("a",), query="home")
    assert (item.created_at, item.updated_at, item.score) == (created, clock.now, None)
    assert items.search((), filter={"n": {"$gt": 1}}) == [] and store.namespaces() == []


def test_a_batch_reads_the_state_before_it_and_survives_a_restart(folder):
    value = {"text": "same", "when": datetime(2026, 1, 1, tzinfo=UTC)}
    puts = [
        PutOp(("a",), key, v) for key, v in [("1", {}), ("2", None), ("2", value), ("3", value)]
    ]
    index = {"dims": 8, "embed": EMBEDDING}
    assert StareStore(folder, index).batch(iter([*puts, GetOp(("a",), "1")])) == [None] * 5
    assert [item.value for item in StareStore(folder).search(("a",))] == [{}, value, value]


def test_items_expire_unless_a_read_refreshes_them(store, clock):
    items = StareStore(store, ttl={"default_ttl": 10})
    for key in ("got", "peeked"):
        items.put((key,), key, {})
    items.put(("kept",), "kept", {}, ttl=None)
    clock.advance(minutes=8)
    assert items.get(("got",), "got") and items.search(("peeked",), refresh_ttl=False)
    clock.advance(minutes=8)
    assert items.get(("peeked",), "peeked") is None
    assert items.list_namespaces() == [("got",), ("kept",)]
    assert items.sweep_ttl() == 1
    sweeping = StareStore(store, ttl={"sweep_interval_minutes": 5})
    clock.advance(minutes=8)
    assert [item.key for item in sweeping.search(())] == ["kept"] and items.sweep_ttl() == 0


async def test_an_async_embedding_function_is_awaited(ann):
    async def embed(texts):
        return EMBEDDING.embed_documents(texts)

    items = StareStore(ann, {"dims": 8, "embed": embed, "fields": ["text"]})
    await items.aput(("a",), "k", {"text": "x", "title": "y"}, index=["title"])
    assert (await items.asearch(("a",), query="y"))[0].score == pytest.approx(1)


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda s: s.batch([PutOp(("a.b",), "k", {})]), InvalidNamespaceError, "periods"),
        (lambda s: s.search((), filter={"n": {"$in": [1]}}), FilterError, r"\$in"),
        (lambda s: s.put(("a",), "k", {"f": print}), WrongTypeError, r"value\['f'\]"),
        (lambda s: s.batch([PutOp(("a",), "k", {}), "get"]), WrongTypeError, "operation"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, error, cause):
    items = StareStore("memory://")
    with pytest.raises(error, match=cause):
        call(items)
    assert items.list_namespaces() == []
