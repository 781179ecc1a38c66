import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from stare_mcp.server import server_for

ATTEMPT = "Tried raising the pool size to stop the checkout timeouts; it failed."


async def call(memory, tool, **arguments):
    async with Client(server_for(memory)) as client:
        return await client.call_tool(tool, arguments)


async def answer(memory, tool, **arguments):
    result = await call(memory, tool, **arguments)
    assert not result.is_error, result.content
    return result.structured_content or result.content[0].text


async def refusal(memory, tool, **arguments):
    result = await call(memory, tool, **arguments)
    assert result.is_error
    return result.content[0].text


async def test_a_failed_attempt_comes_back_in_the_next_conversation(folder):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "stare_cli", "--store", str(folder), "--user", "ann", "mcp"],
        env=dict(os.environ),
    )
    async with Client(command) as first:
        written = await first.call_tool("remember", {"text": ATTEMPT})
    async with Client(command) as second:
        briefing = await second.call_tool("context", {"query": "Checkout is timing out again."})
    assert written.structured_content["outcome"] == "added"
    assert ATTEMPT in briefing.content[0].text
    assert "unconfirmed" in briefing.content[0].text


async def test_no_tool_approves_or_deletes(ann):
    async with Client(server_for(ann)) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert set(tools) == {"recall", "context", "remember", "link", "resolve"}
    assert set(tools["remember"].input_schema["properties"]) == {"text", "kind", "due_at"}
    assert {n for n, tool in tools.items() if tool.annotations.read_only_hint} == {
        "recall",
        "context",
    }


async def test_a_models_fact_waits_for_a_person_whatever_it_claims(ann):
    old = ann.remember("I live in Leeds.").record
    claims = {"role": "user", "confirmed_by": "human-review", "id": old.id}
    for _ in range(2):
        written = await answer(ann, "remember", text="I live in Porto.", kind="semantic", **claims)
        assert written["memory"]["status"] == "pending"
        assert "approval" in written["note"]
    found = await answer(ann, "recall", query="Where do I live?")
    assert [(m["text"], m["confirmed"]) for m in found["memories"]] == [(old.text, True)]

    ann.approve(written["memory"]["id"])
    found = await answer(ann, "recall", query="Where do I live?")
    assert found["memories"][0]["text"] == "I live in Porto."


async def test_a_models_event_retires_nothing(ann):
    old = ann.remember("I live in Leeds.").record
    written = await answer(ann, "remember", text="I moved to Porto.", kind="episodic")
    assert written["memory"]["confirmed"] is False
    assert ann.get(old.id).status == "current"


async def test_keys_are_masked(ann):
    await answer(ann, "remember", text="Tried the key sk-abcDEF0123456789abcDEF; it failed.")
    assert "sk-" not in ann.list(status=None)[0].text


async def test_a_linked_fix_comes_with_its_symptom(ann):
    symptom, fix = [
        (await answer(ann, "remember", text=text, kind="episodic"))["memory"]["id"]
        for text in ("Checkout timed out under load.", "Added an index on orders.customer_id.")
    ]
    await answer(ann, "link", source_id=fix, relation="fixes", target_id=symptom)
    found = await answer(ann, "recall", query="Checkout is timing out", mode="causal")
    reached = {memory["id"]: memory.get("reached_by") for memory in found["memories"]}
    assert reached[fix] == [f"{fix} fixes {symptom}"]


async def test_resolve_closes_a_commitment_and_nothing_else(ann):
    owed = (await answer(ann, "remember", text="Send Maya the report.", due_at="2026-03-04"))[
        "memory"
    ]
    assert owed["open_commitment"] and owed["due_at"].startswith("2026-03-04")
    await answer(ann, "resolve", id=owed["id"])
    assert not ann.get(owed["id"]).open_commitment

    fact = ann.remember("I live in Leeds.", kind="semantic").record
    assert "not a commitment" in await refusal(ann, "resolve", id=fact.id)


async def test_another_users_records_are_out_of_reach(store, ann):
    theirs = store.namespace("bob").remember("Pay the rent.", due_at="2026-03-04").record
    assert await answer(ann, "recall", query="rent") == {"memories": []}
    assert await answer(ann, "context", query="rent") == "No memories to show."
    assert "no record" in await refusal(ann, "resolve", id=theirs.id)


async def test_a_long_text_is_cut_and_says_so(ann):
    ann.remember("The build log goes on. " * 100, kind="document")
    (found,) = (await answer(ann, "recall", query="build log"))["memories"]
    assert found["truncated"] and len(found["text"]) == 2000


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("remember", {"text": " "}, "text"),
        ("remember", {"text": "Pay.", "due_at": "soon"}, "due_at is not an ISO 8601 time"),
        ("remember", {"text": "Pay.", "kind": "document"}, "procedural"),
        ("recall", {"query": "x", "k": 0}, "greater than or equal to 1"),
        ("link", {"source_id": "a", "relation": "likes", "target_id": "b"}, "caused_by"),
        ("link", {"source_id": "a", "relation": "fixes", "target_id": "b"}, "no record"),
    ],
)
async def test_bad_input_tells_the_model_the_cause(ann, tool, arguments, cause):
    assert cause in await refusal(ann, tool, **arguments)
    assert ann.count(status=None) == 0


def test_a_missing_extra_names_the_install_command():
    code = "import sys; sys.modules['mcp'] = None; import stare_mcp; stare_mcp.serve(None)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "MissingExtraError" in result.stderr
    assert "stare-memory[mcp]" in result.stderr
