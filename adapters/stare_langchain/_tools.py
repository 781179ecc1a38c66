from __future__ import annotations

from collections.abc import Callable

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from stare_memory.adapting import Memory, Naming, Users

from ._run import HINT, current_thread, current_user

_OUTCOMES = {
    "pending": "Noted. It waits for a person's approval, and is not recalled until then.",
    "duplicate": "Already known.",
    "skipped": "Not saved.",
}


def memory_tools(
    memory: Memory,
    *,
    user_id: object = None,
    namespace: Naming | None = None,
    forget: bool = False,
    max_tokens: int = 800,
) -> list[BaseTool]:
    """The tools `remember` and `recall`, and with `forget=True` also `forget`.

    The run names the user, so no argument from the model can reach another's records.
    """
    users = Users(memory, user_id, namespace, hint=HINT)

    def remember(text: str) -> str:
        """Save a fact, event or lesson for later conversations, as one self-contained sentence."""
        write = users.namespace(current_user()).remember(
            _filled(text), role="assistant", episode=current_thread(), captured=True
        )
        return _OUTCOMES.get(write.outcome, "Saved, as unconfirmed.")

    def recall(query: str) -> str:
        """Search long-term memory for what is known about this user and their past work."""
        found = users.namespace(current_user()).context(_filled(query), max_tokens=max_tokens)
        if forget and found.hits:
            return f"{found.text}\nTheir ids, in order: {[hit.record.id for hit in found.hits]}"
        return found.text or "Nothing is remembered about that."

    def remove(id: str) -> str:
        """Delete a memory for good, only if the user asks. The id comes from the recall tool."""
        removed = users.namespace(current_user()).forget([id])
        return "Forgotten." if removed else "No memory has that id."

    functions: dict[str, Callable[..., str]] = {"remember": remember, "recall": recall}
    if forget:
        functions["forget"] = remove
    return [
        StructuredTool.from_function(function, name=name, handle_tool_error=True)
        for name, function in functions.items()
    ]


def _filled(text: str) -> str:
    if not text.strip():
        raise ToolException("The text is empty.")
    return text
