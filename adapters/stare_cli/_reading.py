"""Commands that change nothing."""

import json
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Literal

import typer

from ._options import Id, Json, Task, Where, json_object, numbers, text_or_stdin
from ._output import json_lines, say, table
from ._records import hit_json, short, show_hits, show_records
from ._settings import find, open_namespace, open_store, settings_of

Mode = Literal["auto", "exact", "priority", "topic", "causal", "mood", "similarity", "keyword"]
Status = Literal["current", "superseded", "pending", "expired", "all"]


def recall(
    ctx: typer.Context,
    query: Annotated[str, typer.Argument(help="A question or a topic.")],
    k: Annotated[int, typer.Option("-k", "--k", "--limit", min=0, help="How many.")] = 10,
    explain: Annotated[bool, typer.Option("--explain", help="Show why each one won.")] = False,
    mode: Annotated[Mode, typer.Option(help="How to rank.")] = "auto",
    where: Where = None,
    task: Task = None,
    as_of: Annotated[
        datetime | None,
        typer.Option(parser=datetime.fromisoformat, metavar="TIME", help="What was true then."),
    ] = None,
    weight: Annotated[
        list[str] | None, typer.Option(metavar="NAME=NUMBER", help="Weigh a score. Repeatable.")
    ] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Add a slower second pass.")] = False,
    as_json: Json = False,
) -> None:
    """Find the memories that best answer a question."""
    filter, weights = json_object("--where", where), numbers("--weight", weight)
    with open_namespace(ctx) as memory:
        hits = memory.recall(
            query,
            k,
            mode=mode,
            where=filter,
            task=task,
            as_of=as_of,
            weights=weights,
            rerank=rerank,
        )
    show_hits(hits, as_json, explain)


def context(
    ctx: typer.Context,
    query: Annotated[
        str | None,
        typer.Argument(help='The prompt. Default: standard input, as text or {"prompt": ...}.'),
    ] = None,
    max_tokens: Annotated[int, typer.Option(min=0, help="The budget.")] = 800,
    shared: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also read this user. Repeatable.")
    ] = None,
    where: Where = None,
    task: Task = None,
    as_json: Json = False,
) -> None:
    """Print the best memories for a prompt, within a token budget."""
    settings, filter = settings_of(ctx), json_object("--where", where)
    labels, prompt = settings.labels, text_or_stdin(query, "the prompt")
    if query in (None, "-"):
        prompt = _from_hook(prompt)
    with open_store(ctx) as store:
        # A turn with only an image has no prompt, and its hook must not fail.
        if not prompt.strip():
            return
        others = [store.namespace(*settings.under, name) for name in shared or ()]
        found = store.namespace(*labels).context(
            prompt, max_tokens=max_tokens, shared=others, where=filter, task=task
        )
    if as_json:
        json_lines([{"text": found.text, "hits": list(map(hit_json, found.hits))}])
    elif found.text:
        say(found.text)


def list_(
    ctx: typer.Context,
    status: Annotated[Status, typer.Option(help="Which records.")] = "current",
    where: Where = None,
    limit: Annotated[int | None, typer.Option(min=0, help="At most this many.")] = None,
    offset: Annotated[int, typer.Option(min=0, help="Skip this many.")] = 0,
    as_json: Json = False,
) -> None:
    """List memories, oldest first."""
    filter = json_object("--where", where)
    with open_namespace(ctx) as memory:
        found = memory.list(filter, None if status == "all" else status, limit=limit, offset=offset)
    show_records(found, as_json)


def show(ctx: typer.Context, id: Id, as_json: Json = False) -> None:
    """Show one memory in full: its scores, its links and what was decided about it."""
    with open_namespace(ctx) as memory:
        record = find(memory, id)
        links = memory.links(record.id)
    fields = record.to_json()
    if as_json:
        return json_lines([fields])
    fields |= {
        "scores": [f"{name} {score:.2f}" for name, score in record.scores.items()],
        "links": [f"{short(source)} {how} {short(target)}" for source, how, target in links],
        "decisions": [
            f"{d.verdict} by {short(d.by or 'a forgotten record')} ({d.confidence:.2f}): {d.reason}"
            for d in record.decisions
        ],
    }
    table([{"field": k, "value": _written(v)} for k, v in fields.items() if v], header=False)


def history(ctx: typer.Context, id: Id, as_json: Json = False) -> None:
    """Show a fact's versions, oldest first."""
    with open_namespace(ctx) as memory:
        show_records(memory.history(find(memory, id).id), as_json)


def _from_hook(text: str) -> str:
    with suppress(ValueError, RecursionError):
        event = json.loads(text)
        if isinstance(event, dict) and isinstance(prompt := event.get("prompt"), str):
            return prompt
    return text


def _written(value: object) -> str:
    if isinstance(value, list | tuple):
        return "\n".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
