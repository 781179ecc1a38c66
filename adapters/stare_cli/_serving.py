"""Commands that keep running."""

from typing import Annotated

import typer

from ._output import USAGE, fail
from ._settings import open_namespace, open_store, settings_of


def ui(
    ctx: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
) -> None:
    """Serve the inspector page, to this computer only."""
    settings = settings_of(ctx)
    if settings.under:
        fail("The page does not take --under. Choose the user on the page.", USAGE)
    with open_store(ctx, needs_models=True) as store:
        from .ui import serve

        serve(store, settings.user, port, browser)


def mcp(ctx: typer.Context) -> None:
    """Serve a user's memory to an agent, as an MCP server over stdio."""
    with open_namespace(ctx, create=True, needs_models=True) as memory:
        from stare_mcp import serve

        serve(memory)
