from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from .._index.entry import Entry
from .._index.working_set import WorkingSet
from ..backends import CATALOG, Backend
from ..records import Record
from .log import Log, Result
from .transaction import Transaction

_NO_TIME = datetime(1970, 1, 1, tzinfo=UTC)


class Catalog:
    """What is true of the store as a whole: its namespaces, its embedders and purges that are due.

    It is a log like any other, in which a record's id is a key and its metadata the value.
    """

    def __init__(self, backend: Backend) -> None:
        self._log = Log(backend, CATALOG)

    def get(self, *keys: str) -> list[Any]:
        with self._log.reading() as state:
            return [_value(state, key) for key in keys]

    def starting(self, prefix: str) -> dict[str, Any]:
        with self._log.reading() as state:
            keys = [key for key in state.position_of if key.startswith(prefix)]
            return {key.removeprefix(prefix): _value(state, key) for key in keys}

    def due(self, now: datetime) -> list[str]:
        with self._log.reading() as state:
            due = (state.columns.times("due_at") <= now.timestamp()) & state.alive.values
            return [state.value(position, "id") for position in np.flatnonzero(due)]

    def put(
        self, values: dict[str, Any], *, replace: bool = False, due_at: datetime | None = None
    ) -> dict[str, Any]:
        """Returns what the keys then hold, which without `replace` may be an earlier value."""

        def plan(change: Transaction) -> dict[str, Any]:
            for key, value in values.items():
                if replace or change.get(key) is None:
                    record = Record(
                        id=key,
                        text="",
                        kind="document",
                        drawer="durable",
                        at=_NO_TIME,
                        recorded_at=_NO_TIME,
                        due_at=due_at,
                        metadata=value,
                    )
                    change.update(Entry(record, change.next_arrival()))
            return {key: change[key].record.metadata for key in values}

        return self._commit(plan)

    def retract(self, keys: Sequence[str], *, unless: Callable[[], bool]) -> None:
        """Remove keys, and put them back if `unless` then finds a write that relied on them.

        Where writers do not queue, this look and the writer's own cannot both miss the other.
        """

        def remove(change: Transaction) -> list[Entry]:
            entries = list(filter(None, map(change.get, keys)))
            for entry in entries:
                change.delete(entry.id)
            return entries

        def put_back(change: Transaction) -> None:
            for entry in removed:
                if change.get(entry.id) is None:
                    change.update(entry)

        removed = self._commit(remove)
        if removed and unless():
            self._commit(put_back)

    def purge(self) -> None:
        self._log.compact()

    def _commit(self, plan: Callable[[Transaction], Result]) -> Result:
        with self._log.committed(plan) as (result, _):
            return result


def _value(state: WorkingSet, key: str) -> Any:
    position = state.position_of.get(key)
    return None if position is None else state.metadata(position)
