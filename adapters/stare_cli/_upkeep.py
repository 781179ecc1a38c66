"""Commands about the store as a whole."""

from typing import Annotated

import typer

from ._options import Json, Yes, confirm
from ._output import counted, json_lines, note, progress, report, table
from ._settings import open_namespace, open_store, settings_of


def users(ctx: typer.Context, as_json: Json = False) -> None:
    """List the users, and how many records each has."""
    with open_store(ctx) as store:
        counts = {name: store.namespace(*name).count(status=None) for name in store.namespaces()}
    if as_json:
        json_lines({"user": k[-1], "labels": k, "records": n} for k, n in counts.items())
    elif counts:
        table([{"user": " / ".join(k), "records": str(n)} for k, n in counts.items()])
    else:
        note("The store has no users yet.")


def plugins(ctx: typer.Context, as_json: Json = False) -> None:
    """List the plugins and their hooks, in the order in which they run."""
    with open_store(ctx, uri="memory://") as store:
        loaded = store.plugins()
    every: dict[str, list[str]] = loaded | {name: [] for name in settings_of(ctx).disabled_plugins}
    if as_json:
        json_lines({"name": k, "enabled": k in loaded, "hooks": v} for k, v in every.items())
    else:
        table([{"name": k, "hooks": ", ".join(v) or "(disabled)"} for k, v in every.items()])


def rescore(ctx: typer.Context, as_json: Json = False) -> None:
    """Give a user's memories the scores of plugins installed since."""
    with open_namespace(ctx) as memory, progress("Scoring"):
        count = memory.rescore()
    report(as_json, {"rescored": count}, f"Rescored {counted(count, 'record')}.")


def reembed(
    ctx: typer.Context,
    model: Annotated[str, typer.Argument(help="A sentence-transformers model's name or folder.")],
    as_json: Json = False,
) -> None:
    """Move the whole store to another embedder. Interrupted, it loses nothing."""
    with open_store(ctx) as store, progress("Embedding") as bar:
        store.reembed(model, progress=bar)
        name = store.embedder_name
    report(as_json, {"embedder": name}, f"The store now uses {name}.")


def erase(ctx: typer.Context, yes: Yes = False, as_json: Json = False) -> None:
    """Destroy a user, and every user under that one, leaving no trace."""
    labels = settings_of(ctx).labels
    with open_store(ctx) as store:
        confirm(f"Destroy {labels[-1]!r} and every user under it?", yes)
        count = store.erase(*labels)
    report(as_json, {"erased": count}, f"Erased {counted(count, 'record')}.")


def purge(ctx: typer.Context, as_json: Json = False) -> None:
    """Destroy now what is left on disk of forgotten memories."""
    with open_store(ctx) as store, progress("Purging"):
        store.purge()
    report(as_json, {"purged": True}, "Nothing is left of what was forgotten.")
