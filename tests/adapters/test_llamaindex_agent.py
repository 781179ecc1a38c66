import pytest
from langchain.agents import create_agent
from llama_index.core.agent.workflow import (
    AgentStream,
    AgentWorkflow,
    CodeActAgent,
    FunctionAgent,
    ReActAgent,
)
from llama_index.core.chat_engine import ContextChatEngine, SimpleChatEngine
from llama_index.core.llms import ChatMessage, ImageBlock, TextBlock
from llama_index.core.memory import InsertMethod, Memory
from llama_index.core.workflow import Context, JsonPickleSerializer, JsonSerializer

from stare_langchain import StareMiddleware
from stare_llamaindex import StareMemory, StareMemoryBlock, StareRetriever
from stare_memory import ClosedError, InvalidInputError, MemoryStore
from tests.adapters.scripted import ScriptedChat, ScriptedLlama

LEEDS, PORTO, WHERE = "I live in Leeds.", "I live in Porto now.", "Where do I live?"
NOTED = ChatMessage(role="assistant", content="Noted.")


def restart(service: str) -> str:
    """Restart a service."""
    return f"Restarted {service}. The connection pool is still exhausted."


def texts(namespace, status=None):
    return [record.text for record in namespace.list(status=status)]


@pytest.mark.parametrize("streaming", [False, True])
async def test_two_users_are_remembered_apart_over_a_restart(folder, streaming):
    async def talk(user, message):
        model = ScriptedLlama()
        memory = StareMemory.from_defaults(memory=folder, user_id=user)
        run = FunctionAgent(llm=model.llm, streaming=streaming).run(message, memory=memory)
        events = [event async for event in run.stream_events() if isinstance(event, AgentStream)]
        assert str(await run) == "Noted." and bool(events) == streaming
        return model.system

    await talk("ann", ChatMessage(blocks=[TextBlock(text=LEEDS), ImageBlock(image=b"AAAA")]))
    assert await talk("bob", "I live in Oslo.") == ""
    await talk("ann", PORTO)
    prompt = await talk("ann", WHERE)
    assert f'"{PORTO}"\n</stare-memory>' in prompt
    assert "Leeds" not in prompt and "Oslo" not in prompt


async def test_what_a_langchain_agent_learned_is_recalled(folder):
    agent = create_agent(ScriptedChat(), middleware=[StareMiddleware(folder)])
    agent.invoke({"messages": LEEDS}, {"configurable": {"user_id": "ann"}})
    model = ScriptedLlama()
    await FunctionAgent(llm=model.llm).run(WHERE, memory=StareMemory.from_defaults(folder, "ann"))
    assert "Leeds" in model.system


def test_a_user_who_moves_back_is_heard_and_reset_keeps_it(ann):
    memory = StareMemory.from_defaults(ann)
    for text in (LEEDS, PORTO, LEEDS, PORTO, LEEDS):
        memory.put_messages([ChatMessage(text), NOTED])
        assert texts(ann, "current") == [text]
    memory.reset()
    assert memory.get_all() == [] and "Leeds" in memory.get(ChatMessage(WHERE))[0].content


async def test_a_resent_history_is_learned_once(store, ann):
    async def resend(message):
        history = [ChatMessage(LEEDS), NOTED]
        memory = StareMemory.from_defaults(store, "ann")
        agent = FunctionAgent(llm=ScriptedLlama().llm)
        await agent.run(message, chat_history=history, memory=memory)

    await resend("Thanks.")
    ann.remember(PORTO)
    await resend("Thanks.")
    assert texts(ann, "current") == ["Thanks.", PORTO]
    ann.clear()
    await resend("Hello.")
    assert texts(ann) == ["Hello."]
    store.erase("ann")
    await resend("Goodbye.")
    assert texts(ann) == ["Goodbye."]


@pytest.mark.parametrize(
    ("agent", "script"),
    [
        (FunctionAgent, [("restart", {"service": "api"}), "It did not help."]),
        (
            ReActAgent,
            [
                'Thought: Try it.\nAction: restart\nAction Input: {"service": "api"}',
                "Thought: I can answer.\nAnswer: It did not help.",
            ],
        ),
    ],
)
async def test_a_tool_loop_recalls_on_its_step_and_keeps_only_the_reply(ann, agent, script):
    ann.remember_many(f"Ticket {n} about the slow checkout page is closed." for n in range(12))
    lesson = "The connection pool stays exhausted after a restart of the api."
    ann.remember(lesson, role="tool", kind="episodic")
    model, memory = (
        ScriptedLlama(*script),
        StareMemory.from_defaults(ann, max_tokens=200, capture="both"),
    )
    request = "Look into the ticket on the slow checkout page."
    await agent(llm=model.llm, tools=[restart]).run(request, memory=memory)
    assert [lesson in str(prompt) for prompt in model.prompts] == [False, True]
    said = ann.list({"episode": memory.session_id})
    assert [(r.role, r.text) for r in said] == [
        ("user", request),
        ("assistant", "It did not help."),
    ]


async def test_a_code_agent_in_a_team_sees_memories_and_its_results_are_not_the_users(ann):
    ann.remember(LEEDS)
    model = ScriptedLlama("<execute>print(1)</execute>")
    coder = CodeActAgent(code_execute_fn=lambda code: PORTO, llm=model.llm)
    await AgentWorkflow([coder]).run(WHERE, memory=StareMemory.from_defaults(ann))
    assert LEEDS in str(model.prompts[0]) and PORTO in str(model.prompts[1])
    assert texts(ann) == [LEEDS, WHERE]


def test_chat_engines_recall_and_capture(store, ann):
    store.namespace("policy").remember("Always answer in French.")
    model = ScriptedLlama()

    def memory():
        return StareMemory.from_defaults(store, "ann", shared=["policy"])

    SimpleChatEngine.from_defaults(llm=model.llm, memory=memory()).chat(LEEDS)
    manuals = StareRetriever(store, user_id="policy")
    ContextChatEngine.from_defaults(manuals, llm=model.llm, memory=memory()).chat(WHERE)
    assert "Leeds" in model.system and "Shared policy" in model.system
    assert texts(ann) == [LEEDS, WHERE]


def test_injected_memories_handed_back_are_not_captured(ann):
    memory = StareMemory.from_defaults(
        ann, chat_history=[ChatMessage(LEEDS)], insert_method=InsertMethod.USER
    )
    ann.remember("I like pears.")
    prompt = memory.get()
    assert "pears" in prompt[0].content
    memory.set(prompt)
    assert [(r.text, r.reinforcements) for r in ann.list()] == [(LEEDS, 0), ("I like pears.", 0)]


@pytest.mark.parametrize("serializer", [JsonSerializer, JsonPickleSerializer])
async def test_a_saved_context_leaves_the_memory_working(ann, serializer):
    model, memory = ScriptedLlama(), StareMemory.from_defaults(ann)
    agent = FunctionAgent(llm=model.llm)
    context = Context(agent)
    await agent.run(LEEDS, ctx=context, memory=memory)
    restored = Context.from_dict(agent, context.to_dict(serializer()), serializer())
    await agent.run(PORTO, ctx=restored, memory=memory)
    assert texts(ann, "current") == [PORTO]


async def test_a_block_learns_from_overflow_and_shrinks_to_fit(ann):
    block = StareMemoryBlock(ann, priority=1)
    memory = Memory.from_defaults(token_limit=20, token_flush_size=5, memory_blocks=[block])
    for text in (LEEDS, "My dog is called Biscuit.", "I like pears.", WHERE):
        await memory.aput_messages([ChatMessage(text), NOTED])
    whole = await block.aget([ChatMessage(WHERE)])
    shorter = await block.atruncate(whole, 1)
    assert "Leeds" in shorter and shorter.count("\n") == whole.count("\n") - 1
    assert await block.atruncate(whole, 999) is None


def test_failures_and_a_missing_user_are_reported(caplog):
    store = MemoryStore("memory://")
    with pytest.raises(InvalidInputError, match="user_id"):
        StareMemory.from_defaults(memory=store)
    strict = StareMemory.from_defaults(store, "ann")
    lenient = StareMemory.from_defaults(store, "ann", on_error="warn")
    store.close()
    with pytest.raises(ClosedError):
        strict.put(ChatMessage(LEEDS))
    lenient.put(ChatMessage(LEEDS))
    assert lenient.get() == [ChatMessage(LEEDS)] and "closed" in caplog.text
