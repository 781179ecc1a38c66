"""Where a person rules on what the store could not decide."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ._options import Id, Ids, Json
from ._output import fail, json_lines, note, report, say
from ._records import line, show_write
from ._settings import find, open_namespace
from ._writing import Confirmation

if TYPE_CHECKING:
    from stare_memory import Namespace, Record, Review


@dataclass(frozen=True)
class _Question:
    heading: str
    records: list[Record]
    answers: dict[str, Callable[[], object]]


def review(
    ctx: typer.Context,
    only_list: Annotated[bool, typer.Option("--list", help="Show them and ask nothing.")] = False,
    as_json: Json = False,
) -> None:
    """Walk through pending records, doubtful conflicts and old facts."""
    with open_namespace(ctx) as memory:
        queue = memory.review()
        if as_json:
            return json_lines(_as_json(queue))
        questions = list(_questions(memory, queue))
        if not questions:
            say("Nothing to review.")
        for number, question in enumerate(questions, 1):
            if _was_settled(memory, question):
                continue
            say(f"\n{number}/{len(questions)} {question.heading}")
            for record in question.records:
                say(f"  {line(record)}")
            answer = "skip" if only_list else _ask([*question.answers, "skip", "quit"])
            if answer == "quit":
                return
            if answer is None:
                only_list = True
            elif answer != "skip":
                question.answers[answer]()
                say("  Done.")


def approve(
    ctx: typer.Context,
    ids: Ids,
    by: Annotated[Confirmation, typer.Option(help="Who vouches for them.")] = "human-review",
    as_json: Json = False,
) -> None:
    """Admit pending records, or confirm current ones afresh."""
    with open_namespace(ctx, needs_models=True) as memory:
        for record in [find(memory, id) for id in ids]:
            show_write(memory, memory.approve(record.id, by), as_json, "Approved")


def reject(ctx: typer.Context, ids: Ids, as_json: Json = False) -> None:
    """Drop pending records."""
    with open_namespace(ctx) as memory:
        records = {record.id: record for record in (find(memory, id) for id in ids)}
        if admitted := [record for record in records.values() if record.status != "pending"]:
            fail(f"This record is not pending, so use `stare forget`: {line(admitted[0])}")
        for record in records.values():
            memory.reject(record.id)
            report(as_json, record.to_json(), f"Rejected: {line(record)}")


def restore(ctx: typer.Context, id: Id, as_json: Json = False) -> None:
    """Undo a wrong supersession, or dismiss a doubt."""
    with open_namespace(ctx) as memory:
        show_write(memory, memory.restore(find(memory, id).id), as_json, "Restored")


def supersede(ctx: typer.Context, old: Id, new: Id, as_json: Json = False) -> None:
    """Rule that a new memory replaces an old one."""
    with open_namespace(ctx) as memory:
        write = memory.supersede(find(memory, old).id, find(memory, new).id)
        show_write(memory, write, as_json, "Kept")


def _questions(memory: Namespace, queue: Review) -> Iterator[_Question]:
    for record in queue.pending:
        approve, reject = partial(memory.approve, record.id), partial(memory.reject, record.id)
        yield _Question("Waiting for approval", [record], {"approve": approve, "reject": reject})
    for doubt in queue.doubts:
        yield _Question(
            f"Does the second replace the first? ({doubt.confidence:.0%}: {doubt.reason})",
            [doubt.old, doubt.new],
            {
                "replace": partial(memory.supersede, doubt.old.id, doubt.new.id),
                "keep both": partial(memory.restore, doubt.old.id, by=doubt.new.id),
            },
        )
    for record in queue.stale:
        confirm, forget = partial(memory.approve, record.id), partial(memory.forget, record.id)
        yield _Question("Is this still true?", [record], {"confirm": confirm, "forget": forget})


def _was_settled(memory: Namespace, question: _Question) -> bool:
    """An earlier answer may have replaced or removed one of its records."""
    now = memory.get_many(record.id for record in question.records)
    return [r.status for r in now] != [r.status for r in question.records]


def _ask(answers: list[str]) -> str | None:
    """One of the answers, or None when there is nobody to ask."""
    while True:
        print(" ", ", ".join(f"[{a[0]}]{a[1:]}" for a in answers), end="? ", flush=True)
        if not (typed := sys.stdin.readline()):
            print()
            return None
        for answer in answers:
            if answer.startswith(typed.strip().casefold() or "skip"):
                return answer
        note(f"  Type one of: {', '.join(answer[0] for answer in answers)}.")


def _as_json(queue: Review) -> Iterator[dict[str, Any]]:
    for record in queue.pending:
        yield record.to_json() | {"review": "pending"}
    for doubt in queue.doubts:
        why = {"new": doubt.new.to_json(), "confidence": doubt.confidence, "reason": doubt.reason}
        yield doubt.old.to_json() | {"review": "doubt"} | why
    for record in queue.stale:
        yield record.to_json() | {"review": "stale"}
