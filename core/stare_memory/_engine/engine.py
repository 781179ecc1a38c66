from __future__ import annotations

import os
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from .._index.working_set import WorkingSet
from ..backends import Backend, MemoryBackend
from ..config import Config
from ..errors import ClosedError, InvalidInputError, StorageError, StoreWarning
from . import checks
from .catalog import Catalog
from .log import Log
from .plugins import Plugins

PURGE = "purge:"


class Engine:
    """What a store's namespaces share: the backend, plugins, clock, cache and upkeep."""

    def __init__(
        self,
        uri: str | os.PathLike[str],
        plugins: Iterable[object],
        config: Config,
        clock: Callable[[], datetime] | None,
    ) -> None:
        if clock is not None and not callable(clock):
            raise checks.wrong_type("clock", "a function that returns a datetime", clock)
        self.config = config
        self.plugins = Plugins(plugins, config.disabled_plugins)
        self._clock = clock or partial(datetime.now, UTC)
        self._backend = self._open(uri)
        self._catalog = Catalog(self._backend)
        self._process: int | None = os.getpid()
        self._lock = threading.Lock()
        self._logs: WeakValueDictionary[str, Log] = WeakValueDictionary()
        self._cached: OrderedDict[Log, int] = OrderedDict()
        self._cached_bytes = 0
        self._pinned: dict[Log, tuple[str, ...]] = {}

    @property
    def catalog(self) -> Catalog:
        self._check_open()
        return self._catalog

    @property
    def is_open(self) -> bool:
        return self._process == os.getpid()

    def now(self) -> datetime:
        return checks.moment("The clock's time", self._clock(), self.config.zone)

    def log(self, name: str) -> Log:
        self._check_open()
        with self._lock:
            return self._logs.get(name) or self._logs.setdefault(name, Log(self._backend, name))

    def with_working_records(self) -> list[tuple[str, ...]]:
        with self._lock:
            return list(self._pinned.values())

    def keep_warm(self, log: Log, labels: tuple[str, ...]) -> None:
        """Hold the most recently used working sets, up to the cache's size."""
        with self._lock:
            if log.working:
                self._pinned[log] = labels
            else:
                self._pinned.pop(log, None)
            size = log.nbytes
            self._cached_bytes += size - self._cached.pop(log, 0)
            self._cached[log] = size
            # The largest is not counted, or one big namespace would be reloaded at every turn.
            if self._cached_bytes > self.config.cache_bytes:
                largest = max(self._cached, key=self._cached.__getitem__)
                allowed = self.config.cache_bytes + self._cached[largest]
                while self._cached_bytes > allowed and len(self._cached) > 1:
                    self._cached_bytes -= self._cached.popitem(last=False)[1]

    def purge(self, keys: Iterable[str]) -> None:
        for key in keys:
            log = self.log(key.removeprefix(PURGE))
            with log.turn():
                log.rewrite(WorkingSet.entries, receipts=True)
                self.catalog.remove([key])
        self.catalog.purge()

    def upkeep(self, swollen: Log | None = None) -> None:
        """Follows work that succeeded, so a failure is reported and not raised."""
        try:
            if swollen:
                swollen.rewrite(WorkingSet.entries, receipts=True)
            if due := self.catalog.due(self.now()):
                self.purge(due)
        except StorageError as error:
            warnings.warn(f"Upkeep failed and will be retried: {error}", StoreWarning, stacklevel=2)

    def close(self) -> None:
        if self.is_open:
            self._process = None
            self._backend.close()
            self._cached.clear()
            self._pinned.clear()

    def _check_open(self) -> None:
        if self._process is None:
            raise ClosedError("The store is closed.")
        if not self.is_open:
            raise ClosedError(
                "This store was opened before the process forked. Open it in each worker instead."
            )

    def _open(self, uri: object) -> Backend:
        if not isinstance(uri, str | os.PathLike):
            raise checks.wrong_type("uri", "a folder or a URI", uri)
        location = checks.text("uri", os.fspath(uri))
        scheme, separator, _ = location.partition("://")
        if not separator:
            from ..backends.folder import FolderBackend

            return FolderBackend(Path(location), create=self.config.create)
        if scheme == "memory":
            return MemoryBackend()
        backend: Backend
        for backend in self.plugins.answers("stare_backend", uri=location, config=self.config):
            return backend
        raise InvalidInputError(
            f"No backend serves {scheme}://. Use a folder, memory://, s3:// or postgresql://."
        )
