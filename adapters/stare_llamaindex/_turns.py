"""Chat messages as turns."""

from __future__ import annotations

import re
from collections.abc import Iterable

from llama_index.core.base.llms.types import ChatMessage, MessageRole, TextBlock, ToolCallBlock

from stare_memory.adapting import Turn

_INJECTED = re.compile(r"\A\s*<memory>\n.*?\n</memory>", re.DOTALL)
_REACT_REASONING = re.compile(r"\AThought: .*\nAnswer: ", re.DOTALL)
# CodeActAgent reports what its code did as a user message.
_CODE_RESULT = "Result of executing the code given:"
_SPOKEN_BY_MODEL = (MessageRole.ASSISTANT, MessageRole.MODEL, MessageRole.CHATBOT)
_INSTRUCTIONS = (MessageRole.SYSTEM, MessageRole.DEVELOPER)


def turns_of(messages: Iterable[ChatMessage]) -> list[Turn]:
    return [_turn(message) for message in messages if message.role not in _INSTRUCTIONS]


def _turn(message: ChatMessage) -> Turn:
    text = "\n".join(block.text for block in message.blocks if isinstance(block, TextBlock))
    if calls := [block for block in message.blocks if isinstance(block, ToolCallBlock)]:
        return Turn("tool", " ".join(f"{call.tool_name} {call.tool_kwargs}" for call in calls))
    if message.role == MessageRole.USER and not text.startswith(_CODE_RESULT):
        return Turn("user", _INJECTED.sub("", text))
    uses_tools = any(message.additional_kwargs.get(key) for key in ("tool_calls", "tool_call_id"))
    if message.role in _SPOKEN_BY_MODEL and not uses_tools:
        return Turn("assistant", _REACT_REASONING.sub("", text))
    return Turn("tool", text)
