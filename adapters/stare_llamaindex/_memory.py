from __future__ import annotations

import asyncio
from collections.abc import Sequence
from typing import Any, NoReturn

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemoryBlock, InsertMethod, Memory
from pydantic import PrivateAttr

from stare_memory import InvalidInputError, Namespace, adapting
from stare_memory.adapting import Capture, Chat, Naming, OnError, Shared, Turn, Users, shortened

from ._turns import turns_of
from ._workflow import drops_system_message, newest_step


class StareMemoryBlock(BaseMemoryBlock[str]):
    """Recalls on every read. In a plain `Memory` it is sent only what overflows the history."""

    name: str = "long_term_memory"

    _chat: Chat = PrivateAttr()
    _namespace: Namespace = PrivateAttr()

    def __init__(
        self,
        memory: adapting.Memory,
        user_id: object = None,
        *,
        namespace: Naming | None = None,
        max_tokens: int = 800,
        capture: Capture = "user",
        shared: Shared = (),
        on_error: OnError = "raise",
        **fields: Any,
    ) -> None:
        super().__init__(**fields)
        users = Users(memory, user_id, namespace)
        self._namespace = users.namespace()
        self._chat = Chat(
            users, max_tokens=max_tokens, capture=capture, shared=shared, on_error=on_error
        )

    @property
    def namespace(self) -> Namespace:
        return self._namespace

    async def _aget(self, messages: list[ChatMessage] | None = None, **block_kwargs: Any) -> str:
        turns = [*turns_of(messages or ()), *await newest_step()]
        session = block_kwargs.get("session_id")
        return await asyncio.to_thread(self._chat.recall, self._namespace, turns, session)

    async def _aput(self, messages: list[ChatMessage]) -> None:
        session = next((message.additional_kwargs.get("session_id") for message in messages), None)
        await asyncio.to_thread(
            self._chat.capture, self._namespace, turns_of(messages), session, start=0
        )

    async def atruncate(self, content: str, tokens_to_truncate: int) -> str | None:
        return shortened(content, tokens_to_truncate) or None

    def __getstate__(self) -> NoReturn:
        raise TypeError("An open memory cannot be pickled. Make one in each process.")


class StareMemory(Memory):
    """Chat history for this session, and long-term memory of this user across all sessions."""

    @classmethod
    def class_name(cls) -> str:
        return "StareMemory"

    @classmethod
    def from_defaults(  # type: ignore[override]
        cls,
        memory: adapting.Memory,
        user_id: object = None,
        *,
        namespace: Naming | None = None,
        max_tokens: int = 800,
        capture: Capture = "user",
        shared: Shared = (),
        on_error: OnError = "raise",
        memory_blocks: Sequence[BaseMemoryBlock[Any]] | None = None,
        **settings: Any,
    ) -> StareMemory:
        """`settings` are those of `Memory.from_defaults`."""
        block = StareMemoryBlock(
            memory,
            user_id,
            namespace=namespace,
            max_tokens=max_tokens,
            capture=capture,
            shared=shared,
            on_error=on_error,
            accept_short_term_memory=False,
        )
        made = super().from_defaults(memory_blocks=[block, *(memory_blocks or ())], **settings)
        assert isinstance(made, StareMemory)
        if history := settings.get("chat_history"):
            made._capture(turns_of(history), resent=True)
        return made

    @property
    def namespace(self) -> Namespace:
        """The user's long-term memory, which `reset` leaves alone."""
        return self._stare_block().namespace

    async def aget(
        self, input: str | ChatMessage | None = None, **block_kwargs: Any
    ) -> list[ChatMessage]:
        # Memory passes its blocks only an input that is text.
        text = input.content if isinstance(input, ChatMessage) else input
        return await super().aget(text, **block_kwargs)

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        await super().aput_messages(messages)
        new = turns_of(messages)
        spoken = sum(turn.role == "user" for turn in new)
        if spoken > 1:
            await asyncio.to_thread(self._capture, new, resent=True)
        elif spoken or self._stare_block()._chat.keeps_replies:
            earlier = turns_of((await self.aget_all())[: -len(messages)])
            await asyncio.to_thread(self._capture, [*earlier, *new], start=len(earlier))

    async def aset(self, messages: list[ChatMessage]) -> None:
        await super().aset(messages)
        await asyncio.to_thread(self._capture, turns_of(messages), resent=True)

    def __getstate__(self) -> NoReturn:
        # The inherited one strips the live object of whatever it cannot pickle.
        self._stare_block().__getstate__()

    def _insert_memory_content(self, *args: Any, **kwargs: Any) -> list[ChatMessage]:
        method = InsertMethod.USER if drops_system_message() else self.insert_method
        inserter = self.model_copy(update={"insert_method": method})
        return Memory._insert_memory_content(inserter, *args, **kwargs)

    def _capture(self, turns: list[Turn], **how: Any) -> None:
        block = self._stare_block()
        block._chat.capture(block.namespace, turns, self.session_id, **how)

    def _stare_block(self) -> StareMemoryBlock:
        for block in self.memory_blocks:
            if isinstance(block, StareMemoryBlock):
                return block
        raise InvalidInputError(
            "Make a StareMemory with StareMemory.from_defaults(memory, user_id)."
        )
