"""Where records are kept. A backend is a set of named, append-only logs of Arrow rows."""

from ._protocol import CATALOG, FORMAT_VERSION, SCHEMA, Backend, Changes, Cursor, check_format
from .memory import MemoryBackend

__all__ = [
    "CATALOG",
    "FORMAT_VERSION",
    "SCHEMA",
    "Backend",
    "Changes",
    "Cursor",
    "MemoryBackend",
    "check_format",
]
