"""From the options before a command to an open store."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import typer

from ._output import USAGE, fail

if TYPE_CHECKING:
    from stare_memory import MemoryStore, Namespace, Record


@dataclass(frozen=True)
class Settings:
    uri: str | None
    user: str | None
    under: tuple[str, ...]
    timezone: str
    disabled_plugins: tuple[str, ...]

    @property
    def labels(self) -> tuple[str, ...]:
        if not self.user:
            fail("Name a user: stare --user NAME COMMAND, or set STARE_USER.", USAGE)
        return (*self.under, self.user)

    def open(self, uri: str, *, create: bool = False, needs_models: bool = False) -> MemoryStore:
        from stare_memory import STORED, Config, MemoryStore

        config = Config(
            create=create,
            require_models=needs_models,
            timezone=self.timezone,
            disabled_plugins=self.disabled_plugins,
        )
        return MemoryStore(uri, embedder=STORED, config=config)


def settings_of(ctx: typer.Context) -> Settings:
    assert isinstance(ctx.obj, Settings)
    return ctx.obj


@contextmanager
def open_store(
    ctx: typer.Context, *, uri: str | None = None, create: bool = False, needs_models: bool = False
) -> Iterator[MemoryStore]:
    """The store, and a message in place of a traceback for whatever fails while it is open."""
    settings = settings_of(ctx)
    if not (uri := uri or settings.uri):
        fail("Name a store: stare --store URI COMMAND, or set STARE_STORE.", USAGE)
    from stare_memory import StareError

    try:
        with settings.open(uri, create=create, needs_models=needs_models) as store:
            yield store
    except BrokenPipeError:
        raise
    except (StareError, OSError) as error:
        fail(str(error))


@contextmanager
def open_namespace(
    ctx: typer.Context, *, create: bool = False, needs_models: bool = False
) -> Iterator[Namespace]:
    labels = settings_of(ctx).labels
    with open_store(ctx, create=create, needs_models=needs_models) as store:
        yield store.namespace(*labels)


def find(memory: Namespace, id: str) -> Record:
    """The record with this id, or with the generated id that a table shortened to this."""
    from stare_memory import NotFoundError

    if record := memory.get(id):
        return record
    if re.fullmatch(r"[0-9a-f]{8,31}", id):
        found = memory.list({"id": {"$gte": id.ljust(32, "0"), "$lte": id.ljust(32, "f")}}, None)
        if len(found) == 1:
            return found[0]
        if found:
            fail(f"{len(found)} ids start with {id}. --json shows them in full.")
    raise NotFoundError.of(id)
