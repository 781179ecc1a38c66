import json
import re

import pytest

HOSTILE = "[bold red]Soup[/] :smile: \x1b]0;title\x07\x1b[2J \x9b31m \u202e \r[/nothing]"


def test_recall_gives_records_with_their_ranking(stare, moved):
    (hit,) = stare.json("recall", "Where do I live?")
    assert (hit["id"], hit["text"]) == (moved[1].id, "I live in Porto.")
    assert sum(hit["why"].values()) == pytest.approx(hit["score"], abs=1e-4)
    explained = stare("recall", "Where do I live?", "--explain").stdout
    assert max(hit["why"], key=hit["why"].get) in explained
    assert "Leeds" in stare("recall", "Where do I live?", "--as-of", "2024-06-01").stdout


def test_recall_takes_a_filter_and_weights(stare, ann):
    ann.remember("We had soup.", metadata={"team": "a"})
    ann.remember("It rained.", scores={"legal": 1})
    assert len(stare.json("recall", "soup", "--where", '{"metadata.team": "a"}')) == 1
    (hit,) = stare.json("recall", "soup", "-k", 1, "--weight", "legal=50")
    assert hit["text"] == "It rained."


def test_list_history_and_show(stare, moved):
    old, new = moved
    assert stare("list").stdout == f"{new.id[:8]}\t2025-01-01\t{new.kind}\tI live in Porto.\n"
    assert [r["id"] for r in stare.json("list", "--status", "all", "--limit", 1)] == [old.id]
    assert [r["id"] for r in stare.json("history", new.id[:8])] == [old.id, new.id]
    assert f"replaced by {new.id[:8]}" in stare("show", old.id[:8]).stdout


def test_users_are_apart_and_labels_nest(stare, store, moved):
    store.namespace("acme", "ann").remember("We had soup.")
    assert stare.json("--user", "bob", "list") == []
    assert [r["text"] for r in stare.json("--under", "acme", "list")] == ["We had soup."]
    assert stare("users").stdout == "acme / ann\t1\nann\t2\n"


@pytest.mark.parametrize("wrap", [str, lambda text: json.dumps({"cwd": "/", "prompt": text})])
def test_context_reads_standard_input(stare, moved, wrap):
    direct = stare("context", "Where do I live?").stdout
    assert "Porto" in direct
    assert stare("context", input=wrap("Where do I live?")).stdout == direct
    assert stare("context", input=wrap("")).stdout == ""


def test_context_has_a_budget_and_shared_memory(stare, store, moved):
    store.namespace("policy").remember("Refunds need a receipt.")
    assert stare("context", "Where do I live?", "--max-tokens", 1).stdout == ""
    (found,) = stare.json("context", "Can I get a refund?", "--shared", "policy")
    assert "receipt" in found["text"]


@pytest.mark.parametrize("terminal", ["0", "1"])
def test_stored_text_stays_text(stare, ann, terminal):
    fields = {"id": "a\x1b[2J", "speaker": "\x1b[2J", "metadata": {"\x9b": "\x1b[2J"}}
    ann.remember(HOSTILE, kind="episodic", **fields)
    ann.remember(HOSTILE, kind="semantic", role="tool")
    commands = [["list"], ["recall", "soup", "--explain"], ["show", fields["id"]], ["review"]]
    for command in [*commands, ["context", "soup"], ["list", "--json"]]:
        shown = stare(*command, TTY_COMPATIBLE=terminal, COLUMNS="200").stdout_bytes.decode()
        assert not re.search("[\x1b\x07\x9b\u202e\r]", re.sub("\x1b\\[[0-9;]*m", "", shown))
        assert ("[bold red]Soup[/] :smile:" if command[0] != "context" else "Soup") in shown
    assert stare.json("list")[0]["text"] == HOSTILE
