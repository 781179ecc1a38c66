"""Memories in and out of files."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer

from ._options import Json
from ._output import counted, fail, progress, report
from ._settings import open_namespace, open_store, settings_of

Format = Literal["stare", "chat", "csv", "mem0", "github"]
DateOrder = Literal["dmy", "mdy", "ymd"]

_REMARKS = {
    "pending": "Waiting for `stare review`",
    "superseded": "Superseded",
    "links": "Links added",
    "skipped": "Skipped as seen before",
    "ignored": "Ignored (no text, a system prompt or another user's)",
    "undated": "Without a date, so retiring nothing",
}


def import_(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A UTF-8 file.")],
    format: Annotated[Format | None, typer.Option(help="Default: detected.")] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="How to read 01/02/2024.")] = None,
    from_user: Annotated[
        str | None, typer.Option(metavar="ID", help="Whose rows, if the file has several user_ids.")
    ] = None,
    repository: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="For GitHub tickets with no URL.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Add an export, a chat, a CSV table, a mem0 dump or GitHub issues."""
    with open_namespace(ctx, create=True, needs_models=True) as memory, progress("Reading") as bar:
        from stare_memory.importers import import_file

        done = import_file(
            memory,
            file,
            format=format,
            date_order=date_order,
            from_user=from_user,
            repository=repository,
            progress=bar,
        )
    counts = asdict(done)
    lines = [f"Imported {counted(done.added, 'record')} from {file} ({done.format})."]
    lines += [f"  {remark}: {counts[name]:,}" for name, remark in _REMARKS.items() if counts[name]]
    report(as_json, counts, "\n".join(lines))


def export(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The file to write or replace.")],
    as_json: Json = False,
) -> None:
    """Write a user's whole memory, with its history and links, as JSON Lines."""
    labels = settings_of(ctx).labels
    with open_store(ctx) as store:
        # A mistyped name must not put an empty file in the place of a backup.
        if labels not in store.namespaces():
            fail(f"The store has no user {labels[-1]!r}. `stare users` lists them.")
        count = store.namespace(*labels).export(file)
    report(as_json, {"exported": count}, f"Exported {counted(count, 'record')} to {file}.")
