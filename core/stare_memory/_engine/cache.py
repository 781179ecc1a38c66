from __future__ import annotations

import threading
from collections import OrderedDict
from weakref import WeakValueDictionary

from ..backends import Backend
from .log import Log


class Cache:
    """One `Log` for each name while it is in use, and the most recently used ones after that."""

    def __init__(self, backend: Backend, budget: int) -> None:
        self._backend = backend
        self._budget = budget
        self._lock = threading.Lock()
        self._logs: WeakValueDictionary[str, Log] = WeakValueDictionary()
        self._recent: OrderedDict[Log, int] = OrderedDict()
        self._recent_bytes = 0
        # Held outside the budget, or one big namespace would be reloaded at every turn.
        self._largest: Log | None = None
        self._pinned: dict[Log, tuple[str, ...]] = {}

    def log(self, name: str) -> Log:
        with self._lock:
            return self._logs.get(name) or self._logs.setdefault(name, Log(self._backend, name))

    def with_working_records(self) -> list[tuple[str, ...]]:
        with self._lock:
            return list(self._pinned.values())

    def keep(self, log: Log, labels: tuple[str, ...]) -> None:
        with self._lock:
            if log.working:
                self._pinned[log] = labels
            else:
                self._pinned.pop(log, None)
            self._recent_bytes -= self._recent.pop(log, 0)
            other: Log | None = log
            if self._largest is None or log.nbytes > self._largest.nbytes:
                self._largest, other = log, self._largest
            if other and other is not self._largest:
                self._recent[other] = size = other.nbytes
                self._recent_bytes += size
            while self._recent_bytes > self._budget and len(self._recent) > 1:
                self._recent_bytes -= self._recent.popitem(last=False)[1]

    def clear(self) -> None:
        with self._lock:
            self._recent.clear()
            self._pinned.clear()
            self._largest, self._recent_bytes = None, 0
