"""Serve `s3://`."""

from __future__ import annotations

from stare_memory import Config, hookimpl, needs_extra
from stare_memory.backends import Backend


@hookimpl
def stare_backend(uri: str, config: Config) -> Backend | None:
    if not uri.startswith("s3://"):
        return None
    with needs_extra("s3"):
        from stare_memory.backends.s3 import S3Backend
    return S3Backend(uri, config.storage_options, create=config.create)
