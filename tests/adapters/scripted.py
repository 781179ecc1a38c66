"""Chat models that follow a script and keep their prompts, and MiniLM for each framework."""

from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms.mock import MockFunctionCallingLLM
from pydantic import Field

from stare_memory.models import MINILM


class ScriptedChat(BaseChatModel):
    """Each step is a reply, an error, or a tool's name and arguments. Then it says "Noted."."""

    script: list[Any] = Field(default_factory=list)
    prompts: list[Any] = Field(default_factory=list)

    @property
    def _llm_type(self):
        return "scripted"

    @property
    def system(self):
        return "".join(message.text for message in self.prompts[-1] if message.type == "system")

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.prompts.append(messages)
        step = self.script.pop(0) if self.script else "Noted."
        if isinstance(step, Exception):
            raise step
        if isinstance(step, tuple):
            call = {"name": step[0], "args": step[1], "id": f"call-{len(self.prompts)}"}
            return ChatResult(
                generations=[ChatGeneration(message=AIMessage("", tool_calls=[call]))]
            )
        return ChatResult(generations=[ChatGeneration(message=AIMessage(step))])


class ScriptedLlama:
    def __init__(self, *script):
        self.script, self.prompts = list(script), []
        self.llm = MockFunctionCallingLLM(response_generator=self._reply, is_chat_model=True)

    @property
    def system(self):
        return "".join(m.content or "" for m in self.prompts[-1] if m.role == "system")

    def _reply(self, messages, **kwargs):
        self.prompts.append(list(messages))
        step = self.script.pop(0) if self.script else "Noted."
        if isinstance(step, tuple):
            call = ToolCallBlock(tool_call_id="call", tool_name=step[0], tool_kwargs=step[1])
            return ChatMessage(role="assistant", blocks=[call])
        return ChatMessage(role="assistant", content=step)


class ChainMiniLM(Embeddings):
    def embed_documents(self, texts):
        return MINILM(texts).tolist()

    def embed_query(self, text):
        return self.embed_documents([text])[0]


class LlamaMiniLM(BaseEmbedding):
    def _get_text_embedding(self, text):
        return MINILM([text])[0].tolist()

    def _get_text_embeddings(self, texts):
        return MINILM(texts).tolist()

    def _get_query_embedding(self, query):
        return self._get_text_embedding(query)

    async def _aget_query_embedding(self, query):
        return self._get_text_embedding(query)
