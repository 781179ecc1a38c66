"""One line gives a LlamaIndex agent memory across conversations."""

import asyncio
from tempfile import TemporaryDirectory

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM

from stare_llamaindex import StareMemory


def show_prompt(messages: list[ChatMessage], **kwargs: object) -> ChatMessage:
    """Stands in for your model, and answers with its system prompt."""
    return ChatMessage(role="assistant", content=messages[0].content)


async def main(folder: str) -> None:
    agent = FunctionAgent(llm=MockFunctionCallingLLM(response_generator=show_prompt))
    for text in ["I live in Leeds.", "I live in Porto now.", "Where do I live?"]:
        memory = StareMemory.from_defaults(memory=folder, user_id="ann")  # the one line
        answer = await agent.run(text, memory=memory)
    print(answer)


with TemporaryDirectory() as folder:
    asyncio.run(main(folder))
