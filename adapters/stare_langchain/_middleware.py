from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    ChatMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)

from stare_memory.adapting import Capture, Chat, Memory, Naming, OnError, Shared, Turn, Users

from ._run import HINT, current_thread, current_user

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class StareMiddleware(AgentMiddleware[Any, Any, Any]):
    """Recalls before every model call, and stores the user's new words while the model works."""

    def __init__(
        self,
        memory: Memory,
        *,
        user_id: object = None,
        namespace: Naming | None = None,
        max_tokens: int = 800,
        capture: Capture = "user",
        shared: Shared = (),
        on_error: OnError = "raise",
        name: str = "StareMiddleware",
    ) -> None:
        users = Users(memory, user_id, namespace, hint=HINT)
        self._chat = Chat(
            users, max_tokens=max_tokens, capture=capture, shared=shared, on_error=on_error
        )
        self._name = name

    @property
    def name(self) -> str:
        return self._name

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        call = _Call(self._chat, request)
        request = call.with_memories()
        with ThreadPoolExecutor(1) as pool:
            captured = pool.submit(call.capture)
            try:
                response = handler(request)
            finally:
                captured.result()
        if self._chat.keeps_replies:
            call.capture_reply(response)
        return response

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        call = _Call(self._chat, request)
        request = await asyncio.to_thread(call.with_memories)
        captured = asyncio.create_task(asyncio.to_thread(call.capture))
        try:
            response = await handler(request)
        finally:
            await captured
        if self._chat.keeps_replies:
            await asyncio.to_thread(call.capture_reply, response)
        return response


class _Call:
    """The memory's part in one model call."""

    def __init__(self, chat: Chat, request: Request) -> None:
        self._chat, self._request = chat, request
        self._namespace, self._thread = chat.users.namespace(current_user()), current_thread()
        # The state, because other middleware may have put words of its own in the request.
        self._turns = list(_turns(request.state.get("messages") or request.messages))

    def with_memories(self) -> Request:
        request = self._request
        if not (memories := self._chat.recall(self._namespace, self._turns, self._thread)):
            return request
        system = request.system_message or SystemMessage("")
        content: str | list[Any]
        if isinstance(system.content, str):
            content = f"{system.content}\n\n{memories}" if system.content else memories
        else:
            content = [*system.content, {"type": "text", "text": memories}]
        return request.override(system_message=system.model_copy(update={"content": content}))

    def capture(self) -> None:
        self._chat.capture(self._namespace, self._turns, self._thread)

    def capture_reply(self, response: Response) -> None:
        turns = [*self._turns, *_turns(response.result)]
        self._chat.capture(self._namespace, turns, self._thread, start=len(self._turns))


def _turns(messages: Iterable[BaseMessage]) -> Iterator[Turn]:
    for message in messages:
        if isinstance(message, ToolMessage):
            yield Turn("tool", _text(message))
        elif isinstance(message, AIMessage) and message.tool_calls:
            calls = ((call["name"], *call["args"].values()) for call in message.tool_calls)
            yield Turn("tool", " ".join(str(part) for call in calls for part in call))
        elif isinstance(message, AIMessage) or _has_role(message, "assistant"):
            yield Turn("assistant", _text(message))
        elif "lc_source" in message.additional_kwargs:
            # A summary comes as a human message, and is not the user's word.
            yield Turn("assistant", "")
        elif isinstance(message, HumanMessage) or _has_role(message, "user", "human"):
            yield Turn("user", _text(message), message.id)


def _has_role(message: BaseMessage, *roles: str) -> bool:
    return isinstance(message, ChatMessage) and message.role in roles


def _text(message: BaseMessage) -> str:
    blocks = [message.content] if isinstance(message.content, str) else message.content
    return "\n".join(
        block if isinstance(block, str) else str(block.get("text", ""))
        for block in blocks
        if isinstance(block, str) or block.get("type") in ("text", "input_text")
    )
