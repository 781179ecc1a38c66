from datetime import UTC, datetime
from functools import reduce

import pytest

from stare_memory import InvalidInputError, LimitError, MemoryStore, limits
from tests.storage.support import files


def nested(depth, wrap, innermost=1):
    return reduce(lambda inner, _: wrap(inner), range(depth), innermost)


def circular():
    value = {}
    value["self"] = value
    return value


REFUSED_FIELDS = [
    ("text", "x" * (limits.TEXT_CHARACTERS + 1), LimitError),
    ("text", "half \ud83d", InvalidInputError),
    ("text", " \n", InvalidInputError),
    ("text", b"bytes", InvalidInputError),
    ("id", "x" * (limits.NAME_CHARACTERS + 1), LimitError),
    ("id", "\udc80", InvalidInputError),
    ("payload", "x" * (limits.PAYLOAD_CHARACTERS + 1), LimitError),
    ("metadata", {"a": "x" * limits.METADATA_CHARACTERS}, LimitError),
    ("metadata", nested(limits.METADATA_DEPTH + 1, lambda inner: [inner]), LimitError),
    ("metadata", nested(60, lambda inner: [inner, inner], "x" * 1000), LimitError),
    ("metadata", circular(), LimitError),
    ("metadata", {"a": 10**5000}, LimitError),
    ("metadata", {"a": float("nan")}, InvalidInputError),
    ("metadata", {"\ud800": 1}, InvalidInputError),
    ("metadata", {1: "a"}, InvalidInputError),
    ("metadata", {"a": {1, 2}}, InvalidInputError),
    ("scores", {"legal": 10**400}, InvalidInputError),
    ("vector", [float("nan"), 1], InvalidInputError),
    ("vector", [float("inf"), 1], InvalidInputError),
    ("vector", [], InvalidInputError),
    ("vector", [[1, 2], [3]], InvalidInputError),
    ("vector", [0.5] * (limits.VECTOR_WIDTH + 1), LimitError),
    ("at", datetime.max, LimitError),
    ("at", "soon", InvalidInputError),
    ("expires_at", datetime.min, LimitError),
]


@pytest.mark.parametrize("case", range(len(REFUSED_FIELDS)), ids=[c[0] for c in REFUSED_FIELDS])
def test_a_bad_field_is_refused_by_name_and_its_batch_with_it(ann, folder, case):
    field, value, error = REFUSED_FIELDS[case]
    with pytest.raises(error, match=field):
        ann.remember_many(["Fine", {"text": "A note", field: value}])
    assert files(folder / "logs") == {}


@pytest.mark.parametrize(
    "arguments",
    [
        {"query": "x" * (limits.TEXT_CHARACTERS + 1)},
        {"k": limits.K + 1},
        {"where": nested(limits.FILTER_DEPTH + 1, lambda inner: {"$not": inner}, {"id": "a"})},
        {"where": {"$or": [{"id": "a"}] * (limits.FILTER_CONDITIONS + 1)}},
    ],
    ids=["query", "k", "depth", "conditions"],
)
def test_a_recall_past_a_limit_is_refused(ann, arguments):
    with pytest.raises(LimitError):
        ann.recall(**{"query": "A note", **arguments})


@pytest.mark.parametrize("labels", [(), ("",), (1,), ("\ud800",), ("x" * 4097,), ("a",) * 33])
def test_bad_labels_are_refused(store, labels):
    for use in (store.namespace, store.collection, store.erase):
        with pytest.raises(InvalidInputError, match="label"):
            use(*labels)


@pytest.mark.parametrize("location", ["", None, "ftp://folder"])
def test_a_bad_uri_is_refused(location):
    with pytest.raises(InvalidInputError):
        MemoryStore(location)


def test_odd_and_large_input_reads_back_as_it_was_written(open_store, uri):
    items = [
        {"text": "NUL \0, emoji 👩‍👩‍👧, עברית, \u2028 and \r\n", "id": "\0", "speaker": "🙂"},
        {"text": "Old", "at": datetime(1000, 1, 1, tzinfo=UTC)},
        {"text": "Far", "due_at": datetime(9000, 12, 31, tzinfo=UTC)},
        {"text": "Deep", "metadata": nested(limits.METADATA_DEPTH, lambda inner: {"a": inner})},
        {"text": "Mixed", "metadata": {"\0": [None, 2**70, 1.5, True, ""], "": {}}},
        {"text": "word " * (limits.TEXT_CHARACTERS // 5), "kind": "document"},
    ]
    store = open_store(uri, config={"cache_bytes": 0})
    ids = [write.record.id for write in store.namespace("ann").remember_many(items)]
    ann = (store if uri == "memory://" else open_store(uri)).namespace("ann")
    for item, record in zip(items, ann.get_many(ids), strict=True):
        assert {field: getattr(record, field) for field in item} == item
    assert len(ann.recall("NUL \0 🙂", limits.K, mode="similarity")) == len(items)


def test_a_zero_vector_is_stored_and_matches_nothing(ann):
    ann.remember_many([{"text": "Zero", "vector": [0, 0]}, {"text": "One", "vector": [1e-3, 0]}])
    hits = ann.recall("Any", vector=[1, 0], mode="similarity")
    assert [(hit.record.text, round(hit.similarity)) for hit in hits] == [("One", 1), ("Zero", 0)]
