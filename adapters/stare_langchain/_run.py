"""The user and the thread of the run in progress."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from contextlib import suppress

from langchain_core.runnables import RunnableConfig, ensure_config

HINT = "Put user_id in the runtime context or in config['configurable'], pass user_id="


def current_user(config: RunnableConfig | None = None) -> object:
    context = _context()
    user = (
        context.get("user_id")
        if isinstance(context, Mapping)
        else getattr(context, "user_id", None)
    )
    return ensure_config(config).get("configurable", {}).get("user_id") if user is None else user


def current_thread() -> str | None:
    thread = ensure_config().get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


def _context() -> object:
    # LangGraph is optional, and no graph is running unless it was imported.
    if runtime := sys.modules.get("langgraph.runtime"):
        with suppress(RuntimeError, KeyError):
            return getattr(runtime.get_runtime(), "context", None)
    return None
