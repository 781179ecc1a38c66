from __future__ import annotations

import itertools
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import pyarrow as pa

from .._index.entry import Entry, encode
from .._index.working_set import WorkingSet
from ..backends import Backend, Cursor
from ..errors import ConflictError
from .transaction import Transaction

Result = TypeVar("Result")
Item = TypeVar("Item")

_ROWS_PER_BATCH = 20_000
_SECONDS_TO_RETRY = 120


class Log:
    """A backend's log and its working set, brought up to date before every use."""

    def __init__(self, backend: Backend, name: str) -> None:
        self.name = name
        self.working: dict[str, Entry] = {}
        """The working drawer, which is in the working set and never in the backend."""
        self._backend = backend
        self._state, self._cursor = WorkingSet(), Cursor()
        self._state_lock, self._turn_lock = threading.RLock(), threading.RLock()
        self._has_turn = False

    @property
    def nbytes(self) -> int:
        return self._state.nbytes

    @contextmanager
    def reading(self) -> Iterator[WorkingSet]:
        with self._state_lock:
            self._catch_up()
            yield self._state

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Writers queue here. Readers go on until the commit itself."""
        with self._turn_lock:
            if self._has_turn:
                yield
                return
            with self._backend.turn(self.name):
                self._has_turn = True
                try:
                    yield
                finally:
                    self._has_turn = False

    @contextmanager
    def committed(
        self, plan: Callable[[Transaction], Result]
    ) -> Iterator[tuple[Result, WorkingSet]]:
        """Plan a change and commit it. The block sees the working set as the commit left it."""

        def attempt() -> Result:
            with self.reading() as state:
                cursor, change = self._cursor, Transaction(state, self._state_lock)
            result = plan(change)
            with self._state_lock:
                self._commit(change, cursor)
            return result

        with self.turn():
            result = _retrying(attempt)
            with self._state_lock:
                yield result, self._state

    def rewrite(self, keep: Callable[[WorkingSet], Iterable[Entry]], *, receipts: bool) -> int:
        """Replace the log by these entries, destroy all else, and count what it held."""

        def attempt() -> int:
            with self.reading() as state:
                working: dict[str, Entry] = {}

                def batches() -> Iterator[pa.Table]:
                    if receipts and state.receipts:
                        yield encode([], [], sorted(state.receipts))
                    for batch in batched(keep(state), _ROWS_PER_BATCH):
                        working.update((entry.id, entry) for entry in batch if _is_working(entry))
                        if stored := [entry for entry in batch if not _is_working(entry)]:
                            yield encode(stored, [], [])

                self._backend.rewrite(self.name, batches(), self._cursor)
                self.working = working
                self._reset()
                return len(state.position_of)

        with self.turn():
            return _retrying(attempt)

    def _commit(self, change: Transaction, cursor: Cursor) -> None:
        if not change:
            return
        if cursor != self._cursor or change.state is not self._state:
            raise ConflictError("Another writer committed first.")
        entries = list(change.entries.values())
        working = [entry for entry in entries if _is_working(entry)]
        stored = [entry for entry in entries if not _is_working(entry)]
        leaving = [*change.gone, *(entry.id for entry in working)]
        gone = [id for id in leaving if id in self._state.position_of and id not in self.working]
        tables = []
        if stored or gone or change.receipts:
            tables = [encode(batch, [], []) for batch in batched(stored, _ROWS_PER_BATCH)]
            if gone or change.receipts:
                tables.insert(0, encode([], gone, sorted(change.receipts)))
            self._cursor = self._backend.append(self.name, pa.concat_tables(tables), cursor)
        dropped = [id for id in change.gone if id in self.working]
        if working or dropped:
            tables.append(encode(working, dropped, []))
        for id in (*change.gone, *change.entries):
            self.working.pop(id, None)
        self.working |= {entry.id: entry for entry in working}
        with self._reset_on_failure():
            for table in tables:
                self._state.apply(table)

    def _catch_up(self) -> None:
        with self._backend.read(self.name, self._cursor) as changes:
            if changes.cursor == self._cursor:
                return
            if changes.cursor.epoch != self._cursor.epoch:
                self._reset()
            with self._reset_on_failure():
                for batch in changes.batches:
                    self._state.apply(batch)
            self._cursor = changes.cursor

    def _reset(self) -> None:
        self._state, self._cursor = WorkingSet(), Cursor()
        if self.working:
            self._state.apply(encode(list(self.working.values()), [], []))

    @contextmanager
    def _reset_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._reset()
            raise


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def _is_working(entry: Entry) -> bool:
    return entry.record.drawer == "working"


def _retrying(attempt: Callable[[], Result]) -> Result:
    deadline, pause = time.monotonic() + _SECONDS_TO_RETRY, 0.01
    while True:
        try:
            return attempt()
        except ConflictError:
            if time.monotonic() > deadline:
                raise
        time.sleep(random.uniform(0, pause))
        pause = min(2 * pause, 0.5)
