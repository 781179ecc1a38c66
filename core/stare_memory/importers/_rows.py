"""A piece of a file, before and after it is understood. Both know where they stood."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from ..errors import InvalidInputError


class Item(NamedTuple):
    """A place in a file, such as "line 3", and the text and fields for `remember` found there."""

    place: str
    fields: dict[str, Any]


class Row(dict[str, Any]):
    """A JSON object or a table's row, whose names are found however they are spelled."""

    def __init__(self, pairs: Iterable[tuple[str, Any]], place: str) -> None:
        super().__init__(pairs)
        self.place = place

    def has(self, *names: str) -> bool:
        """Whether any of the names is there, even with no value."""
        return any(plain(name) in self._keys for name in names)

    def key(self, *names: str) -> str | None:
        """This row's spelling of the first of the names that has a value."""
        keys = (self._keys.get(plain(name)) for name in names)
        return next((key for key in keys if key and not is_blank(self[key])), None)

    def value(self, *names: str) -> Any:
        return self[key] if (key := self.key(*names)) else None

    def text(self, *names: str) -> str | None:
        if isinstance(value := self.value(*names), dict | list):
            raise self.error(f"{self.key(*names)!r} must be text, not {value!r:.60}.")
        return None if value is None else str(value).strip()

    def child(self, *names: str) -> Row:
        """The object under a name, or an empty one."""
        value = self.value(*names)
        return value if isinstance(value, Row) else Row((), self.place)

    def error(self, problem: str) -> InvalidInputError:
        return InvalidInputError(f"{self.place}: {problem}")

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {plain(key): key for key in self}


@lru_cache(1024)
def plain(name: str) -> str:
    """What `created_at`, `createdAt` and `Created At` have in common."""
    return re.sub(r"[\W_]", "", name.casefold())


def is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
