import subprocess
import sys
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, SummarizationMiddleware
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from stare_langchain import StareMiddleware, memory_tools
from stare_memory import ClosedError, InvalidInputError, MemoryStore
from tests.adapters.scripted import ScriptedChat

LEEDS, PORTO, WHERE = "I live in Leeds.", "I live in Porto now.", "Where do I live?"


@dataclass
class Context:
    user_id: str


def restart(service: str) -> str:
    """Restart a service."""
    return f"Restarted {service}. The connection pool is still exhausted."


def say(agent, text, user="ann", thread=None):
    config = {"configurable": {"user_id": user, "thread_id": thread}}
    return agent.invoke({"messages": [HumanMessage(text)]}, config)


def texts(namespace, **where):
    return [record.text for record in namespace.list(where, status=None)]


@pytest.mark.parametrize("how", ["invoke", "stream", "ainvoke", "astream"])
async def test_two_users_are_remembered_apart_over_a_restart(folder, how):
    async def talk(user, content):
        model = ScriptedChat()
        agent = create_agent(model, middleware=[StareMiddleware(folder)], context_schema=Context)
        result = getattr(agent, how)({"messages": [HumanMessage(content)]}, context=Context(user))
        if how == "ainvoke":
            await result
        elif how == "astream":
            assert [chunk async for chunk in result]
        else:
            assert list(result)
        return model.system

    image = {"type": "image", "base64": "AAAA", "mime_type": "image/png"}
    assert await talk("ann", [{"type": "text", "text": LEEDS}, image]) == ""
    assert await talk("bob", "I live in Oslo.") == ""
    await talk("ann", PORTO)
    prompt = await talk("ann", WHERE)
    assert "Porto" in prompt and "Leeds" not in prompt and "Oslo" not in prompt


def test_a_user_who_moves_back_is_heard_and_what_is_forgotten_stays_so(store, ann):
    model = ScriptedChat()
    agent = create_agent(model, middleware=[StareMiddleware(store)], checkpointer=InMemorySaver())
    for text in (LEEDS, PORTO, LEEDS):
        state = say(agent, text, thread="t")
    assert [record.text for record in ann.list()] == [LEEDS]
    assert "stare-memory" not in str(state["messages"])
    ann.forget([record.id for record in ann.list(status=None)])
    say(agent, WHERE, thread="t")
    assert texts(ann) == [WHERE]
    store.erase("ann")
    say(agent, "Thanks.", thread="t")
    assert texts(ann) == ["Thanks."]


def test_a_resumed_run_is_heard_once(store, ann):
    model = ScriptedChat(script=[("restart", {"service": "api"})])
    middleware = [StareMiddleware(store), HumanInTheLoopMiddleware({"restart": True})]
    agent = create_agent(model, [restart], middleware=middleware, checkpointer=InMemorySaver())
    assert "__interrupt__" in say(agent, LEEDS, thread="t")
    config = {"configurable": {"user_id": "ann", "thread_id": "t"}}
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
    assert [(record.text, record.reinforcements) for record in ann.list()] == [(LEEDS, 0)]


def test_a_summary_is_not_the_users_word(store, ann):
    summaries = SummarizationMiddleware(
        ScriptedChat(), trigger=("messages", 3), keep=("messages", 1)
    )
    middleware = [summaries, StareMiddleware(store)]
    agent = create_agent(ScriptedChat(), middleware=middleware, checkpointer=InMemorySaver())
    for text in (LEEDS, PORTO, LEEDS):
        state = say(agent, text, thread="t")
    assert "summary" in state["messages"][0].text
    assert texts(ann) == [LEEDS, PORTO, LEEDS]


def test_a_later_call_recalls_on_the_newest_step(store, ann):
    ann.remember_many(f"Ticket {n} about the slow checkout page is closed." for n in range(12))
    ann.remember(
        "The connection pool stays exhausted after a restart of the api.",
        role="tool",
        kind="episodic",
    )
    model = ScriptedChat(script=[("restart", {"service": "api"})])
    agent = create_agent(model, [restart], middleware=[StareMiddleware(store, max_tokens=200)])
    say(agent, "Look into the ticket on the slow checkout page.")
    first, second = (prompt[0].text for prompt in model.prompts)
    assert "pool" not in first and "pool" in second and "checkout" in second


def test_replies_are_kept_on_request_as_the_assistants_events(store, ann):
    model = ScriptedChat(script=[("restart", {"service": "api"}), "You live in Paris."])
    say(create_agent(model, [restart], middleware=[StareMiddleware(store, capture="both")]), LEEDS)
    assert [(r.text, r.role, r.confirmed_by) for r in ann.list()] == [
        (LEEDS, "user", "user"),
        ("You live in Paris.", "assistant", None),
    ]


def test_shared_policy_joins_the_system_blocks_and_is_not_written(store):
    policy = store.namespace("policy")
    policy.remember("Refunds over 100 euros need a manager's approval.")
    system = SystemMessage([{"type": "text", "text": "Be brief.", "cache_control": {"ttl": "5m"}}])
    model, middleware = ScriptedChat(), [StareMiddleware(store, shared=[policy])]
    say(create_agent(model, system_prompt=system, middleware=middleware), "I want a refund.")
    kept, added = model.prompts[0][0].content
    assert kept == system.content[0] and "manager" in added["text"] and policy.count() == 1


def test_words_are_kept_when_the_model_fails(store, ann):
    model = ScriptedChat(script=[TimeoutError()])
    with pytest.raises(TimeoutError):
        say(create_agent(model, middleware=[StareMiddleware(store)]), LEEDS)
    assert texts(ann) == [LEEDS]


def test_a_failure_stops_the_turn_unless_the_user_chooses_otherwise(caplog):
    store = MemoryStore("memory://")
    strict, lenient = (
        create_agent(ScriptedChat(), middleware=[StareMiddleware(store, on_error=choice)])
        for choice in ("raise", "warn")
    )
    store.close()
    with pytest.raises(ClosedError):
        say(strict, LEEDS)
    assert say(lenient, LEEDS)["messages"][-1].text == "Noted."
    assert "recall failed" in caplog.text and "capture failed" in caplog.text
    with pytest.raises(InvalidInputError, match="user_id"):
        say(lenient, LEEDS, user=None, thread="ann")


def test_tools_pass_the_gate_and_stay_with_the_runs_user(store, ann):
    hers = ann.remember(LEEDS).record
    tools = memory_tools(store, forget=True)

    def use(user, *call):
        agent = create_agent(ScriptedChat(script=[call]), tools, context_schema=Context)
        return agent.invoke({"messages": "Go."}, context=Context(user))["messages"][-2].text

    assert "approval" in use("ann", "remember", {"text": "The user lives in Paris."})
    assert [record.text for record in ann.review().pending] == ["The user lives in Paris."]
    assert "Leeds" not in use("bob", "recall", {"query": WHERE, "user_id": "ann"})
    assert use("bob", "forget", {"id": hers.id}) == "No memory has that id."
    assert hers.id in use("ann", "recall", {"query": WHERE})
    assert "empty" in use("ann", "recall", {"query": " "})
    assert use("ann", "forget", {"id": hers.id}) == "Forgotten." and ann.get(hers.id) is None


async def test_tools_work_outside_an_agent_and_leave_out_forget(store, ann):
    ann.remember(LEEDS)
    remember, recall = memory_tools(store)
    assert remember.name == "remember"
    assert "Leeds" in await recall.ainvoke({"query": WHERE}, {"configurable": {"user_id": "ann"}})


def test_the_retriever_and_vector_store_need_only_langchain_core():
    code = """
import sys
sys.modules.update(langchain=None, langgraph=None, llama_index=None)
from stare_langchain import StareRetriever, StareVectorStore
for name in ("stare_langchain import StareMiddleware", "stare_llamaindex import StareMemory"):
    try:
        exec(f"from {name}")
    except ImportError as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "stare-memory[langchain]" in printed and "stare-memory[llamaindex]" in printed
