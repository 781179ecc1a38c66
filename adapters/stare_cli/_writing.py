"""Commands that add, change and remove memories."""

from typing import Annotated, Literal

import typer

from ._options import Id, Ids, Json, Yes, confirm, json_object, numbers, text_or_stdin
from ._output import USAGE, counted, fail, report
from ._records import line, short, show_write
from ._settings import find, open_namespace

Role = Literal["user", "assistant", "tool"]
Kind = Literal["episodic", "semantic", "procedural", "document"]
Relation = Literal["fixes", "caused_by", "followed_by", "related"]
Confirmation = Literal["user", "eval", "human-review"]


def remember(
    ctx: typer.Context,
    text: Annotated[str | None, typer.Argument(help="Default: standard input.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When it was said.")] = None,
    role: Annotated[Role, typer.Option(help="Whose word it is.")] = "user",
    speaker: Annotated[str | None, typer.Option(help="Who said it.")] = None,
    episode: Annotated[str | None, typer.Option(help="Its conversation or thread.")] = None,
    kind: Annotated[Kind | None, typer.Option(help="Default: read from the text.")] = None,
    task: Annotated[str | None, typer.Option(help="Recall it only for this task.")] = None,
    subject: Annotated[str | None, typer.Option(help="With --predicate, a slot.")] = None,
    predicate: Annotated[str | None, typer.Option(help="With --subject, a slot.")] = None,
    confirmed_by: Annotated[Confirmation | None, typer.Option(help="Who vouches for it.")] = None,
    source: Annotated[str | None, typer.Option(help="Where it came from.")] = None,
    due_at: Annotated[str | None, typer.Option(metavar="TIME", help="When it is owed.")] = None,
    expires_at: Annotated[str | None, typer.Option(metavar="TIME", help="When it ends.")] = None,
    id: Annotated[str | None, typer.Option(help="Replace the record with this id.")] = None,
    score: Annotated[
        list[str] | None, typer.Option(metavar="NAME=NUMBER", help="Set a score. Repeatable.")
    ] = None,
    metadata: Annotated[str | None, typer.Option(metavar="JSON", help="A JSON object.")] = None,
    as_json: Json = False,
) -> None:
    """Store a text, and supersede what it makes untrue."""
    scores, extra = numbers("--score", score), json_object("--metadata", metadata)
    text = text_or_stdin(text, "the text")
    with open_namespace(ctx, create=True, needs_models=True) as memory:
        write = memory.remember(
            text,
            at=at,
            role=role,
            speaker=speaker,
            episode=episode,
            kind=kind,
            task=task,
            subject=subject,
            predicate=predicate,
            confirmed_by=confirmed_by,
            source=source,
            due_at=due_at,
            expires_at=expires_at,
            id=id,
            scores=scores,
            metadata=extra,
        )
        show_write(memory, write, as_json)


def correct(
    ctx: typer.Context,
    id: Id,
    text: Annotated[str, typer.Argument(help="What is right.")],
    as_json: Json = False,
) -> None:
    """Replace a wrong memory. The old one goes into history."""
    with open_namespace(ctx, needs_models=True) as memory:
        show_write(memory, memory.correct(find(memory, id).id, text), as_json, "Corrected")


def resolve(ctx: typer.Context, ids: Ids, as_json: Json = False) -> None:
    """Mark commitments as met."""
    with open_namespace(ctx) as memory:
        for id in [find(memory, id).id for id in ids]:
            memory.resolve(id)
            record = find(memory, id)
            report(as_json, record.to_json(), f"Resolved: {line(record)}")


def link(
    ctx: typer.Context,
    source: Id,
    relation: Annotated[Relation, typer.Argument(help="What the source is to the target.")],
    target: Id,
    as_json: Json = False,
) -> None:
    """Link two memories, as in: link FIX fixes PROBLEM."""
    with open_namespace(ctx) as memory:
        source, target = find(memory, source).id, find(memory, target).id
        memory.link(source, relation, target)
        fields = find(memory, source).to_json()
    report(as_json, fields, f"Linked: {short(source)} {relation} {short(target)}")


def forget(
    ctx: typer.Context,
    ids: Annotated[list[str] | None, typer.Argument(help="The records to remove.")] = None,
    task: Annotated[str | None, typer.Option(help="Remove this task's records.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Remove all of this user's.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Remove memories, with the versions that they replaced."""
    if [bool(ids), task is not None, everything].count(True) != 1:
        fail("Say what to forget: ids, or --task NAME, or --all.", USAGE)
    with open_namespace(ctx) as memory:
        if ids:
            count = memory.forget([find(memory, id).id for id in ids])
        elif task is not None:
            count = memory.close_task(task)
        else:
            held = counted(memory.count(status=None), "record")
            confirm(f"Forget everything about {memory.labels[-1]!r} ({held})?", yes)
            count = memory.clear()
    report(as_json, {"forgotten": count}, f"Forgot {counted(count, 'record')}.")
