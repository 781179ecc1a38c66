"""`memory://`: logs that live and die with one store object."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

import pyarrow as pa

from ..errors import ConflictError
from ._protocol import Changes, Cursor


class MemoryBackend:
    def __init__(self) -> None:
        self._logs: dict[str, tuple[Cursor, list[pa.Table]]] = {}
        self._lock = threading.Lock()

    def read(self, log: str, since: Cursor) -> AbstractContextManager[Changes]:
        with self._lock:
            end, commits = self._logs.get(log, (Cursor(), []))
            start = since.rows if since.epoch == end.epoch else 0
            rows = [pa.concat_tables(commits).slice(start)] if start < end.rows else []
        return nullcontext(Changes(end, rows))

    def append(self, log: str, rows: pa.Table, expected: Cursor) -> Cursor:
        with self._lock:
            commits = self._commits_at(log, expected)
            commits.append(rows)
            end = Cursor(expected.epoch or uuid.uuid4().hex, expected.rows + len(rows))
            self._logs[log] = end, commits
        return end

    def rewrite(self, log: str, batches: Iterable[pa.Table], expected: Cursor) -> None:
        commits = list(batches)
        with self._lock:
            self._commits_at(log, expected)
            self._logs.pop(log, None)
            if count := sum(map(len, commits)):
                self._logs[log] = Cursor(uuid.uuid4().hex, count), commits

    def turn(self, log: str) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        self._logs.clear()

    def _commits_at(self, log: str, expected: Cursor) -> list[pa.Table]:
        end, commits = self._logs.get(log, (Cursor(), []))
        if end != expected:
            raise ConflictError("Another writer committed first.")
        return commits
