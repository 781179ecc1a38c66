"""The inspector: a local page for looking into a store and steering it."""

import threading
import webbrowser
from contextlib import suppress

from stare_memory import MemoryStore

from .server import Inspector

__all__ = ["Inspector", "serve"]


def serve(store: MemoryStore, user: str | None, port: int, open_browser: bool) -> None:
    """Serve one user's memory, or with None everyone's, until Ctrl-C. Port 0 takes a free one."""
    with Inspector(store, user, port) as inspector, suppress(KeyboardInterrupt):
        print(f"The inspector is at {inspector.url}\nPress Ctrl-C to stop it.", flush=True)
        if open_browser:
            # Opening a terminal browser blocks, and it would wait for this very server.
            threading.Thread(target=webbrowser.open, args=[inspector.url], daemon=True).start()
        inspector.serve_forever()
