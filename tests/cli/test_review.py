import pytest

from stare_memory import MemoryStore, Verdict, hookimpl


@hookimpl
def stare_judge(pairs):
    return [Verdict("doubtful", 0.5, "Perhaps a second home.") for _ in pairs]


@pytest.fixture
def pending(ann):
    texts = {"a": "Use tabs.", "b": "Deploy on Fridays.", "c": "Water the plants weekly."}
    ann.remember_many(
        {"id": id, "text": text, "role": "assistant", "kind": "procedural"}
        for id, text in texts.items()
    )


@pytest.fixture
def doubt(folder):
    with MemoryStore(folder, plugins=[stare_judge]) as store:
        texts = {"old": "I live in Leeds.", "new": "I live in Porto."}
        store.namespace("ann").remember_many({"id": k, "text": v} for k, v in texts.items())


def statuses(memory):
    return {record.id: record.status for record in memory.list(status=None)}


def test_review_walks_through_pending_records(stare, ann, pending):
    result = stare("review", input="what\na\nr\n\n")
    assert "Type one of" in result.stderr
    assert statuses(ann) == {"a": "current", "c": "pending"}


@pytest.mark.parametrize(("options", "input"), [(["--list"], "a\n"), ([], "")])
def test_review_only_lists_when_told_to_or_when_nobody_answers(stare, ann, pending, options, input):
    assert "Water the plants" in stare("review", *options, input=input).stdout
    assert ann.count(status="pending") == 3


def test_review_stops_on_quit(stare, ann, pending):
    stare("review", input="q\na\n")
    assert [item["review"] for item in stare.json("review")] == ["pending"] * 3


@pytest.mark.parametrize(("answer", "status"), [("r", "superseded"), ("k", "current")])
def test_review_settles_a_doubt(stare, ann, doubt, answer, status):
    (item,) = stare.json("review")
    assert (item["id"], item["new"]["id"]) == ("old", "new")
    assert "second home" in stare("review", input=answer).stdout
    assert ann.get("old").status == status
    assert stare("review").stdout == "Nothing to review.\n"


def test_review_asks_about_old_facts(stare, ann):
    ann.remember("I am allergic to peanuts.", kind="semantic", at="2020-01-01")
    assert "still true" in stare("review", input="c\n").stdout
    assert stare.json("review") == []


def test_approve_and_reject(stare, ann, pending):
    stare("approve", "a", "--by", "eval")
    assert "not pending" in stare("reject", "b", "a", code=1).stderr
    stare("reject", "b", "c")
    assert statuses(ann) == {"a": "current"}
    assert ann.get("a").confirmed_by == "eval"


def test_restore_and_supersede(stare, ann, moved):
    old, new = (record.id for record in moved)
    stare("restore", old[:8])
    assert ann.get(old).status == "current"
    stare("supersede", old, new)
    assert ann.get(old).status == "superseded"
