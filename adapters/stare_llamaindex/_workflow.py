"""What a memory must know about the agent that is running, and is not told."""

from __future__ import annotations

from typing import Any

from llama_index.core.agent.react.types import BaseReasoningStep
from llama_index.core.agent.workflow import CodeActAgent, ReActAgent
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.workflow import Context
from workflows.errors import WorkflowRuntimeError

from stare_memory.adapting import Turn

from ._turns import turns_of


async def newest_step() -> list[Turn]:
    """Agents keep a tool loop out of the memory until it ends."""
    if (context := _context()) is None:
        return []
    steps: list[Any] = []
    for key in ("scratchpad", "current_reasoning"):
        found = await context.store.get(key, default=None)
        steps += found if isinstance(found, list) else []
    texts = [turn.text for turn in turns_of(s for s in steps if isinstance(s, ChatMessage))]
    texts += [step.get_content() for step in steps if isinstance(step, BaseReasoningStep)]
    return [Turn("tool", text) for text in texts]


def drops_system_message() -> bool:
    """These agents discard the first system message, which is ours unless they have a prompt."""
    workflow = getattr(getattr(_context(), "_face", None), "_workflow", None)
    agents = getattr(workflow, "agents", None)
    return any(
        isinstance(agent, ReActAgent | CodeActAgent) and not agent.system_prompt
        for agent in (agents.values() if isinstance(agents, dict) else [workflow])
    )


def _context() -> Context | None:
    try:
        return Context.get_step_context()
    except WorkflowRuntimeError:
        return None
