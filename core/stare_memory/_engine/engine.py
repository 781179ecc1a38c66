from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ..backends import Backend, MemoryBackend
from ..config import Config
from ..errors import ClosedError, InvalidInputError, StorageError, StoreWarning
from . import checks
from .cache import Cache
from .catalog import Catalog
from .log import Log
from .plugins import Plugins

NAMESPACE, CLEARED, PURGE = "namespace:", "cleared:", "purge:"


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
        self.cache = Cache(self._backend, config.cache_bytes)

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
        return self.cache.log(name)

    def purge(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._purge(self.log(key.removeprefix(PURGE)))
        self.catalog.purge()

    def purge_due(self) -> None:
        if due := self.catalog.due(self.now()):
            self.purge(due)

    def close(self) -> None:
        if self.is_open:
            self._process = None
            self._backend.close()
            self.cache.clear()

    def _purge(self, log: Log) -> None:
        def was_written_to() -> bool:
            with log.reading() as state:
                return state.garbage > 0 or (is_empty and state.count > len(log.working))

        with log.turn():
            log.compact()
            with log.reading() as state:
                is_empty = state.count == len(log.working)
            prefixes = (PURGE, NAMESPACE, CLEARED) if is_empty else (PURGE,)
            self.catalog.retract([prefix + log.name for prefix in prefixes], unless=was_written_to)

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
        backends: Iterator[Backend]
        backends = self.plugins.answers("stare_backend", uri=location, config=self.config)
        if (backend := next(backends, None)) is not None:
            return backend
        raise InvalidInputError(
            f"No backend serves {scheme}://. Use a folder, memory://, s3:// or postgresql://."
        )


@contextmanager
def upkeep() -> Iterator[None]:
    """Follows work that succeeded, so a failure is reported and not raised."""
    try:
        yield
    except StorageError as error:
        warnings.warn(f"Upkeep failed and will be retried: {error}", StoreWarning, stacklevel=3)
