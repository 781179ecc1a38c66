"""Recall for a prompt and capture from a conversation, under one policy for failures."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Literal

from .._engine import checks
from ..errors import StareError
from ..namespace import Namespace
from ..records import Context
from ._capture import Turn, capture, cleaned
from ._users import Labels, Users

Capture = Literal["user", "both", "none"]
OnError = Literal["raise", "warn"] | Callable[[StareError], object]
Shared = Labels | Iterable[Labels]

_QUERY_CHARACTERS, _STEP_CHARACTERS, _STEP_TURNS = 2000, 500, 2
_ENTRY = "- "
_log = logging.getLogger("stare_memory")


class Chat:
    def __init__(
        self,
        users: Users,
        *,
        max_tokens: int = 800,
        capture: Capture = "user",
        shared: Shared = (),
        on_error: OnError = "raise",
    ) -> None:
        self.users = users
        self._max_tokens = checks.count("max_tokens", max_tokens)
        self._capture = checks.choice("capture", capture, Capture)
        if not callable(on_error):
            checks.choice("on_error", on_error, Literal["raise", "warn"])
        self._on_error = on_error
        if isinstance(shared, str | Namespace):
            shared = [shared]
        elif not isinstance(shared, Iterable):
            raise checks.wrong_type("shared", "a list of namespaces", shared)
        self._shared = [users.labelled(labels) for labels in shared]

    @property
    def keeps_replies(self) -> bool:
        return bool(self._capture == "both")

    def recall(self, namespace: Namespace, turns: Sequence[Turn], thread: str | None = None) -> str:
        """Memories on the user's last message and, in a tool loop, on the newest step."""
        said = (cleaned(turn.text) for turn in reversed(turns) if turn.role == "user")
        question = next(filter(None, said), "")
        queries = [query for query in (_ends(question), _newest_step(turns)) if query]
        blocks, shown = list[str](), set[str]()
        with self._failures("recall"):
            for query, shared in zip(queries, (self._shared, ()), strict=False):
                budget = self._max_tokens // len(queries)
                found = namespace.context(query, max_tokens=budget, shared=shared)
                records = [hit.record for hit in found.hits]
                # The question itself may be stored by now, and the prompt has it already.
                shown |= {
                    r.id for r in records if thread and (r.episode, r.text) == (thread, question)
                }
                blocks.append(_without(found, shown))
                shown |= {record.id for record in records}
        return "\n".join(filter(None, blocks))

    def capture(
        self,
        namespace: Namespace,
        turns: Sequence[Turn],
        thread: str | None = None,
        *,
        start: int | None = None,
        resent: bool = False,
    ) -> None:
        """Store what is new in a conversation, however often it is handed over.

        `start` says that the turns from there on just happened and the others are only context.
        `resent` says that the turns are a stored history, even if there is only one.
        """
        if self._capture != "none":
            with self._failures("capture"):
                replies, thread = self.keeps_replies, thread or None
                capture(namespace, turns, thread, replies=replies, start=start, resent=resent)

    @contextmanager
    def _failures(self, action: str) -> Iterator[None]:
        try:
            yield
        except StareError as error:
            if callable(self._on_error):
                self._on_error(error)
            elif self._on_error == "warn":
                _log.warning("Memory %s failed, and the turn goes on: %s", action, error)
            else:
                raise


def shortened(memories: str, tokens: int) -> str:
    """Recalled text without its last entries, by at least this many tokens."""
    *lines, closing = memories.splitlines() or [""]
    while lines and (tokens > 0 or not lines[-1].startswith(_ENTRY)):
        # An undercount, since the caller's tokenizer is not known.
        tokens -= len(lines.pop().split())
    return "\n".join([*lines, closing]) if lines else ""


def _ends(text: str, length: int = _QUERY_CHARACTERS) -> str:
    """Both ends of a long text, since a question or an error is at one of them."""
    return text if len(text) <= length else f"{text[: length // 2]} {text[-length // 2 :]}"


def _newest_step(turns: Sequence[Turn]) -> str:
    """The last tool call and its result, newest first."""
    step = list(takewhile(lambda turn: turn.role == "tool", reversed(turns)))[:_STEP_TURNS]
    return "\n".join(_ends(cleaned(turn.text), _STEP_CHARACTERS) for turn in step).strip()


def _without(found: Context, ids: set[str]) -> str:
    kept = [hit.record.id not in ids for hit in found.hits]
    entries = iter(kept)
    lines = (
        line for line in found.text.split("\n") if not line.startswith(_ENTRY) or next(entries)
    )
    return "\n".join(lines) if any(kept) else ""
