"""One namespace as an MCP server."""

from stare_memory import Namespace, needs_extra

__all__ = ["serve"]


def serve(namespace: Namespace) -> None:
    """Answer an MCP client on stdin and stdout, until it hangs up."""
    with needs_extra("mcp"):
        from .server import server_for

    server_for(namespace).run("stdio")
