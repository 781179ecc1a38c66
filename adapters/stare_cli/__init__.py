"""The `stare` command. docs/cli.md is the reference."""

from ._app import app, main

__all__ = ["app", "main"]
