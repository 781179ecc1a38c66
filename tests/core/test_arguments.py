import subprocess
import sys

import pytest

from stare_memory import (
    InvalidInputError,
    MemoryStore,
    MissingExtraError,
    PluginError,
    hookimpl,
    needs_extra,
)


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (" \n", "text is empty"),
        (7, "not int"),
        ({"text": b"hi"}, "not bytes"),
        ({"text": "hi", "speeker": "Ann"}, "speeker"),
        ({"text": "hi", "kind": "fact"}, "'semantic'"),
        ({"text": "hi", "at": 5}, "at must be a datetime"),
        ({"text": "hi", "subject": "car"}, "predicate"),
        ({"text": "hi", "drawer": "task"}, "task="),
        ({"text": "hi", "drawer": "journal", "kind": "semantic"}, "journal"),
        ({"text": "hi", "scores": {"significance": 2}}, "0..1"),
        ({"text": "hi", "metadata": {"when": {1, 2}}}, "not set"),
    ],
)
def test_a_bad_item_is_named_and_its_batch_changes_nothing(store, ann, item, cause):
    with pytest.raises(InvalidInputError, match=f"Item 1: .*{cause}"):
        ann.remember_many(["I own a kayak.", item])
    assert ann.list(status=None) == store.namespaces() == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"query": ""}, "query is empty"),
        ({"query": "hi", "k": -1}, "k must be at least"),
        ({"query": "hi", "mode": "fuzzy"}, "fuzzy"),
        ({"query": "hi", "weights": {"legal": "high"}}, "legal"),
    ],
)
def test_a_bad_query_is_named(ann, arguments, cause):
    with pytest.raises(InvalidInputError, match=cause):
        ann.recall(**arguments)


@pytest.mark.parametrize(
    ("uri", "config", "cause"),
    [
        ("redis://host", None, "redis://"),
        ("memory://", {"timezon": "UTC"}, "timezon"),
        ("memory://", {"timezone": "Mars/Olympus"}, "Mars"),
    ],
)
def test_a_bad_store_argument_is_named(uri, config, cause):
    with pytest.raises(InvalidInputError, match=cause):
        MemoryStore(uri, config=config)


def test_changing_a_result_changes_nothing_stored(ann):
    record = ann.remember("I own a kayak.", metadata={"tags": ["boat"]}).record
    record.metadata["tags"].append("car")
    with pytest.raises(AttributeError):
        record.text = "I own a car."
    assert ann.get(record.id).metadata == {"tags": ["boat"]}


def test_a_missing_extra_names_its_command():
    with pytest.raises(MissingExtraError, match=r"stare-memory\[mcp\]"), needs_extra("mcp"):
        __import__("not_installed")


def test_the_main_job_imports_no_framework_and_no_torch():
    program = """
import sys, stare_memory
memory = stare_memory.MemoryStore("memory://").namespace("ann")
memory.remember_many(["I live in Leeds.", "I live in Porto now."])
memory.recall("Where do I live?", rerank=True)
print(*sorted({"torch", "langchain_core", "llama_index", "lancedb"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


def test_plugins_run_in_turn_and_never_see_a_skipped_text():
    seen = []

    class Watcher:
        @hookimpl
        def stare_prepare(self, drafts):
            seen.extend(draft.text for draft in drafts)

    class Skipper:
        @hookimpl(tryfirst=True)
        def stare_prepare(self, drafts):
            return [None if "secret" in draft.text else draft.text for draft in drafts]

    memory = MemoryStore("memory://", plugins=[Watcher, Skipper]).namespace("ann")
    assert [write.outcome for write in memory.remember_many(["secret", "hi"])] == [
        "skipped",
        "added",
    ]
    assert seen == ["hi"]


def test_a_plugin_that_opens_the_wrong_thing_is_named():
    class Toy:
        @hookimpl
        def stare_backend(self):
            return "a backend"

    with pytest.raises(PluginError, match=r"Toy.*Backend"):
        MemoryStore("toy://", plugins=[Toy])
    with pytest.raises(InvalidInputError, match="list of plugins"):
        MemoryStore("memory://", plugins=Toy())
