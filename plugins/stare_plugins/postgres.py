"""Serve `postgresql://`."""

from __future__ import annotations

from stare_memory import Config, hookimpl, needs_extra
from stare_memory.backends import Backend


@hookimpl
def stare_backend(uri: str, config: Config) -> Backend | None:
    if not uri.startswith(("postgresql://", "postgres://")):
        return None
    with needs_extra("postgres"):
        from .postgres_backend import PostgresBackend
    return PostgresBackend(uri, config.storage_options, create=config.create)
