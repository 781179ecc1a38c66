"""Tell a user's new words from a replay of old ones.

Words alone cannot, since people repeat themselves, and ids alone cannot, since a resent transcript
gets fresh ones. So a message is known by its id, or else by what the user said just before it.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from .. import limits
from .._recall.context import without_recalled
from ..namespace import Namespace
from ..records import Role
from ._ledger import Ledger
from ._values import digest

Items = dict[int, dict[str, Any]]
Mark = tuple[object, ...]

_LONGEST_RUN = 4


class Turn(NamedTuple):
    """One message of a conversation. Tool calls and their results have the role `tool`."""

    role: Role
    text: str
    id: str | None = None


def cleaned(text: str) -> str:
    """Text that the core accepts, since one refused message would fail every later turn."""
    return without_recalled(
        text[: limits.TEXT_CHARACTERS].encode(errors="replace").decode()
    ).strip()


def capture(
    namespace: Namespace,
    turns: Sequence[Turn],
    thread: str | None,
    *,
    replies: bool,
    start: int | None,
    resent: bool,
) -> None:
    turns, ledger = [turn._replace(text=cleaned(turn.text)) for turn in turns], Ledger(namespace)
    with ledger.reading():
        items = _new_words(ledger, turns, thread, start, resent)
    if replies:
        items |= _replies(turns, min(items, default=len(turns)) if start is None else start)
    if items:
        ledger.commit([items[i] | {"episode": thread, "captured": True} for i in sorted(items)])


def _new_words(
    ledger: Ledger, turns: list[Turn], thread: str | None, start: int | None, resent: bool
) -> Items:
    said = [index for index, turn in enumerate(turns) if turn.role == "user" and turn.text]
    known = next((index for index in reversed(said) if ledger.has(*_id(turns[index]))), -1)
    if not (fresh := [index for index in said if index > known and index >= (start or 0)]):
        return {}
    answers = (index for index, turn in enumerate(turns) if turn.role != "user")
    last_answer = max(answers, default=-1) if start is None else -1
    past = [index for index in fresh if index < last_answer]
    # Answered messages with fresh ids are a transcript sent again, on top of the stored one.
    words = _Words(ledger, turns, fresh if past and known >= 0 else said)
    items = {index: words.hear(index) for index in words.missed(past)}
    for index in fresh[len(past) :]:
        if words.opens(index, thread) if len(said) == 1 and not resent else words.continues(index):
            items[index] = words.hear(index)
    return items


def _replies(turns: list[Turn], first: int) -> Items:
    items, asked = {}, ""
    for index, turn in enumerate(turns):
        if turn.role == "user":
            asked = turn.text
        elif turn.role == "assistant" and turn.text and index >= first:
            fields = {"role": "assistant", "drawer": "journal"}
            items[index] = {"text": turn.text, "once": digest("reply", asked, turn.text), **fields}
    return items


def _id(turn: Turn) -> Mark:
    return "id", turn.id, turn.text


class _Words:
    """The user's messages, by their index among the turns, and the marks that hearing them leaves.

    A `run` is the last few messages up to one, and a `path` is all of them. A message that was
    heard awaits a sequel until it is marked as `followed`.
    """

    def __init__(self, ledger: Ledger, turns: list[Turn], said: list[int]) -> None:
        self._ledger, self._turns, self._said = ledger, turns, said
        self._places = {index: place for place, index in enumerate(said)}
        self._texts = [digest(turns[index].text) for index in said]
        self._paths = list(accumulate(self._texts, digest))

    def missed(self, past: list[int]) -> list[int]:
        """Answered messages that were never heard, and that nothing heard comes after."""
        missed = []
        for index in reversed(past):
            if self._places[index] and self._ledger.has(*self._run(index, 2)):
                break
            if not self._ledger.has(*self._run(index, 1)):
                missed.append(index)
        return [] if missed and self._ledger.was_erased() else missed[::-1]

    def opens(self, index: int, thread: str | None) -> bool:
        """A message on its own is new, unless it was cut from a thread or restarts one."""
        ledger = self._ledger
        if ledger.has(*self._exchange(index)):
            return False
        if thread is not None:
            opening = "opening", thread, self._exchange(index)
            openings = ledger.count("openings", thread)
            # A thread with several openings is sent a message at a time, so this is no restart.
            if ledger.has(*opening) and openings == 1:
                return False
            ledger.add(*opening)
            ledger.add("openings", thread, min(openings + 1, 2))
        return True

    def continues(self, index: int) -> bool:
        """Whether a message is the sequel that the one before awaits, or is new after it."""
        ledger, marks = self._ledger, self._marks_before(index)
        awaited = {mark[0] for mark in marks if not ledger.has("followed", mark)}
        if "id" in awaited or {"text", "path"} <= awaited:
            return True
        # The same words may await a sequel in another thread, so they only widen the comparison.
        length = _LONGEST_RUN if "text" in awaited else 2
        return not ledger.has(*self._run(index, length))

    def hear(self, index: int) -> dict[str, Any]:
        ledger, turn, place = self._ledger, self._turns[index], self._places[index]
        for length in range(1, _LONGEST_RUN + 1):
            ledger.add(*self._run(index, length))
        for mark in self._marks_before(index):
            ledger.add("followed", mark)
        if place:
            ledger.add(*self._exchange(index))
        if turn.id:
            ledger.add(*_id(turn))
        text, path = ((*mark, ledger.count(*mark) + 1) for mark in self._counted(place))
        ledger.add(*text)
        ledger.add(*path)
        # Two workers that are sent the same message make the same key, and one is skipped.
        return {"text": turn.text, "once": digest(*path)}

    def _run(self, index: int, length: int) -> Mark:
        end = self._places[index] + 1
        return "run", *self._texts[max(end - length, 0) : end]

    def _exchange(self, index: int) -> Mark:
        return "exchange", self._turns[index - 1].text if index else None, self._turns[index].text

    def _counted(self, place: int) -> list[Mark]:
        return [("text", self._texts[place]), ("path", self._paths[place])]

    def _marks_before(self, index: int) -> list[Mark]:
        """The marks that the user's previous message left when it was last heard."""
        if not (place := self._places[index]):
            return []
        marks = [(*mark, self._ledger.count(*mark)) for mark in self._counted(place - 1)]
        marks.append(_id(self._turns[self._said[place - 1]]))
        return [mark for mark in marks if self._ledger.has(*mark)]
