"""The local models: which are here, and fetching the rest."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from ._options import Json
from ._output import json_lines, note, table
from ._settings import open_store

if TYPE_CHECKING:
    from stare_memory import MemoryStore

app = typer.Typer()


@app.callback(invoke_without_command=True)
def models(ctx: typer.Context, as_json: Json = False) -> None:
    """List the local models, or download them."""
    if ctx.invoked_subcommand is None:
        with open_store(ctx, uri="memory://") as store:
            _show(store, as_json)


@app.command()
def download(
    ctx: typer.Context,
    embedder: Annotated[
        str | None, typer.Option(help="Also fetch this sentence-transformers model.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fetch and compile every model, so that nothing needs the network later."""
    with open_store(ctx, uri="memory://") as store:
        for model in store.models():
            if not model.installed:
                note(f"Fetching {model.name}")
                model.install()
        if embedder:
            note(f"Fetching {embedder}")
            store.collection("download", embedder=embedder).recall("Load it.", mode="similarity")
        _show(store, as_json)


def _show(store: MemoryStore, as_json: bool) -> None:
    models, required = store.models(), store.models(required=True)
    if as_json:
        json_lines(
            {"name": m.name, "installed": m.installed, "required": m in required} for m in models
        )
    else:
        table(
            [
                {
                    "model": model.name,
                    "state": "installed" if model.installed else "missing",
                    "use": "default" if model in required else "optional",
                }
                for model in models
            ]
        )
