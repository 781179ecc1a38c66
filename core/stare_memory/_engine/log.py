from __future__ import annotations

import itertools
import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TypeVar

import pyarrow as pa

from .._index.entry import Entry, encode
from .._index.vectors import NO_VECTORS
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
        self._is_loaded = False
        self._state_lock, self._turn_lock = threading.RLock(), threading.RLock()
        self._has_turn = False

    @property
    def nbytes(self) -> int:
        return self._state.nbytes

    def stores(self, change: Transaction) -> bool:
        """Whether a change reaches past the working drawer."""
        return (
            bool(change.receipts)
            or not all(map(_is_working, change.entries.values()))
            or any(map(self._is_stored, (*change.gone, *change.entries)))
        )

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

        def attempt(held: ExitStack) -> Result:
            with self.reading() as state:
                cursor, change = self._cursor, Transaction(state, self._state_lock)
            try:
                result = plan(change)
            except Exception:
                # A plan may trip over rows that a reader brought in while it ran.
                self._check_unchanged(state, cursor)
                raise
            with self._state_lock:
                self._check_unchanged(state, cursor)
                self._commit(change)
                held.enter_context(self._state_lock)
            return result

        with self.turn(), ExitStack() as held:
            yield _retrying(lambda: attempt(held)), self._state

    def compact(self) -> None:
        """Destroy every row but the receipts and each record's latest."""

        def latest(state: WorkingSet, working: dict[str, Entry]) -> Iterator[pa.Table]:
            working |= self.working
            positions = state.in_arrival_order()
            stored = positions[~state.columns.coded("drawer").equals("working", positions)]
            for start in range(0, len(stored), _ROWS_PER_BATCH):
                yield state.rows(stored[start : start + _ROWS_PER_BATCH])

        self._replace(latest, receipts=True)

    def rewrite(self, keep: Callable[[WorkingSet], Iterable[Entry]], *, receipts: bool) -> int:
        """Replace the log by these entries, destroy all else, and count what it held."""

        def kept(state: WorkingSet, working: dict[str, Entry]) -> Iterator[pa.Table]:
            for batch in batched(keep(state), _ROWS_PER_BATCH):
                working.update((entry.id, entry) for entry in batch if _is_working(entry))
                if stored := [entry for entry in batch if not _is_working(entry)]:
                    yield encode(stored, [], [])

        return self._replace(kept, receipts=receipts)

    def _replace(
        self, rows: Callable[[WorkingSet, dict[str, Entry]], Iterator[pa.Table]], *, receipts: bool
    ) -> int:
        """`rows` yields the new log, and fills the new working drawer that it is given."""

        def attempt() -> int:
            with self.reading() as state:
                working: dict[str, Entry] = {}
                first = (
                    [encode([], [], sorted(state.receipts))] if receipts and state.receipts else []
                )
                batches = itertools.chain(first, rows(state, working))
                self._backend.rewrite(self.name, batches, self._cursor)
                self.working = working
                self._unload()
                return len(state.position_of)

        with self.turn():
            return _retrying(attempt)

    def _check_unchanged(self, state: WorkingSet, cursor: Cursor) -> None:
        if state is not self._state or cursor != self._cursor:
            raise ConflictError("Another writer committed first.")

    def _commit(self, change: Transaction) -> None:
        entries = list(change.entries.values())
        working = [entry for entry in entries if _is_working(entry)]
        stored = [entry for entry in entries if not _is_working(entry)]
        leaving = [*change.gone, *(entry.id for entry in working)]
        gone = [id for id in leaving if self._is_stored(id)]
        tables = [encode([], gone, sorted(change.receipts))] if gone or change.receipts else []
        tables += [encode(batch, [], []) for batch in batched(stored, _ROWS_PER_BATCH)]
        dropped = [id for id in change.gone if id in self.working]
        unstored = [encode(working, dropped, [])] if working or dropped else []
        cursor = self._cursor
        if tables:
            cursor = self._backend.append(self.name, pa.concat_tables(tables), cursor)
        with self._unloading_on_failure():
            for id in (*change.gone, *change.entries):
                self.working.pop(id, None)
            self.working |= {entry.id: entry for entry in working}
            for table in (*tables, *unstored):
                self._state.apply(table)
            self._cursor = cursor

    def _is_stored(self, id: str) -> bool:
        return id in self._state.position_of and id not in self.working

    def _catch_up(self) -> None:
        with self._backend.read(self.name, self._cursor) as changes:
            if self._is_loaded and changes.cursor == self._cursor:
                return
            if changes.cursor.epoch != self._cursor.epoch:
                self._unload()
            with self._unloading_on_failure():
                for batch in changes.batches:
                    self._state.apply(batch)
                self._settle_working()
                self._cursor, self._is_loaded = changes.cursor, True

    def _settle_working(self) -> None:
        """Another handle may have stored one of the drawer's ids, or changed the embedder."""
        state = self._state
        for id in self.working.keys() & state.position_of.keys():
            if state.value(state.position_of[id], "drawer") != "working":
                del self.working[id]
        if self.working and not self._is_loaded:
            self.working = {id: _fitted(entry, state) for id, entry in self.working.items()}
            state.apply(encode(list(self.working.values()), [], []))

    def _unload(self) -> None:
        self._state, self._cursor, self._is_loaded = WorkingSet(), Cursor(), False

    @contextmanager
    def _unloading_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._unload()
            raise


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def _is_working(entry: Entry) -> bool:
    return entry.record.drawer == "working"


def _fitted(entry: Entry, state: WorkingSet) -> Entry:
    """Without its vectors, if they cannot be compared with the stored ones."""
    fits = entry.generation >= state.generation and state.vectors.width in (
        0,
        entry.vectors.shape[1],
    )
    return entry if fits else replace(entry, vectors=NO_VECTORS)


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
