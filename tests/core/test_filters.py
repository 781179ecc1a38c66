import operator

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stare_memory import FilterError, MemoryStore

VALUES = [None, 0, 1, 1.5, -2, "", "ann", "anna", "O'Brien", [], ["ann", 1], {"k": 1}]
ROWS = [{}, *({"a": a, "b": b} for a, b in zip(VALUES, VALUES[5:] + VALUES[:5], strict=True))]
TESTS = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$lte": operator.le,
    "$in": lambda value, options: value in options,
    "$nin": lambda value, options: value not in options,
}


@pytest.fixture(scope="module")
def memory():
    memory = MemoryStore("memory://").namespace("ann")
    for index, metadata in enumerate(ROWS):
        memory.remember("row", id=str(index), kind="document", metadata=metadata, vector=[1, index])
    return memory


def holds(where, row):
    ((key, inner),) = where.items()
    if key == "$not":
        return not holds(inner, row)
    if key in ("$and", "$or"):
        return (all if key == "$and" else any)(holds(part, row) for part in inner)
    ((name, operand),) = inner.items()
    try:
        return TESTS[name](row.get(key.removeprefix("metadata.")), operand)
    except TypeError:
        return False


def one_key(keys, values):
    return st.builds(lambda key, value: {key: value}, st.sampled_from(keys), values)


values = st.sampled_from(VALUES)
conditions = one_key(list(TESTS)[:4], values) | one_key(
    ["$in", "$nin"], st.lists(values, max_size=3)
)
filters = st.recursive(
    one_key(["metadata.a", "metadata.b"], conditions),
    lambda inner: one_key(["$not"], inner) | one_key(["$and", "$or"], st.lists(inner, max_size=3)),
    max_leaves=5,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(filters)
def test_filters_agree_with_plain_python_and_apply_before_top_k(memory, where):
    expected = [str(index) for index, row in enumerate(ROWS) if holds(where, row)]
    hits = memory.recall("", k=2, vector=[1, 0], mode="similarity", where=where)

    assert [record.id for record in memory.list(where)] == expected
    assert [hit.record.id for hit in hits] == expected[:2]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"metadata.a": {"$contains": "ann"}}, ["7", "8", "11"]),
        ({"metadata.a": {"$icontains": "o'b"}}, ["9"]),
        ({"metadata.a": {"$all": ["ann", 1]}}, ["11"]),
        ({"metadata.a": {"$empty": True}}, ["0", "1", "6", "10"]),
        ({"metadata.a": {"$exists": False}}, ["0", "1"]),
        ({"metadata.a.k": 1}, ["12"]),
        (lambda record: record.id == "3", ["3"]),
    ],
)
def test_other_operators(memory, where, expected):
    assert [record.id for record in memory.list(where)] == expected


def test_times_lists_and_live_scores(ann, clock):
    ann.remember("Send Priya the lease.", id="due", due_at="2026-04-01")
    ann.remember("I own a kayak.", id="old", at="2020-01-01")

    def ids(where):
        return [record.id for record in ann.list(where)]

    assert ids({"at": {"$lt": "2021-01-01"}}) == ids({"due_at": None}) == ["old"]
    assert ids({"entities": "Priya"}) == ids({"flags": {"$in": ["commitment"]}}) == ["due"]
    assert ids({"scores.temporal": {"$gte": 0.7}}) == []
    clock.advance(days=28)
    assert ids({"scores.temporal": {"$gte": 0.7}}) == ["due"]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"kind": {"$like": "s%"}}, r"\$like"),
        ({"$xor": []}, r"\$xor"),
        ({"team": "a"}, "metadata.team"),
        ({"kind": {"$in": "semantic"}}, r"\$in"),
        ({"scores.temporal": {"$gt": "high"}}, "number"),
        ({"at": {"$gt": "soon"}}, "ISO 8601"),
        ("kind = 'semantic'", "dict"),
    ],
)
def test_a_bad_filter_names_its_cause_even_on_an_empty_store(ann, where, cause):
    with pytest.raises(FilterError, match=cause):
        ann.recall("anything", where=where)
