"""Connections to PostgreSQL: where they go, and how they are kept and replaced."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from stare_memory import InvalidInputError

Connection = psycopg.Connection[tuple[Any, ...]]
Result = TypeVar("Result")

_DEFAULTS = {
    "fallback_application_name": "stare-memory",
    "client_encoding": "UTF8",
    "keepalives_idle": "30",
    "tcp_user_timeout": "30000",
}
_OURS = {"schema": "stare", "pool_size": "8"}


class Address(NamedTuple):
    settings: dict[str, Any]
    schema: str
    pool_size: int

    def __repr__(self) -> str:
        host, port, database = (self.settings.get(name, "") for name in ("host", "port", "dbname"))
        return f"postgresql://{host}{port and f':{port}'}/{database}?schema={self.schema}"

    @property
    def secrets(self) -> list[str | None]:
        return [self.settings.get(name) for name in ("password", "sslpassword")]

    @classmethod
    def of(cls, uri: str, options: Mapping[str, str]) -> Address:
        """No message here quotes the URI: in a malformed one, any part may be the password."""
        base, _, query = uri.partition("?")
        ours, theirs = dict(_OURS), []
        for parameter in filter(None, query.split("&")):
            name, _, value = parameter.partition("=")
            if name in ours:
                ours[name] = unquote(value)
            else:
                theirs.append(parameter)
        ours |= {name: str(options[name]) for name in ours if name in options}
        settings = _parsed(f"{base}?{'&'.join(theirs)}")
        if settings is None or _has_spilt_password(settings):
            raise InvalidInputError(
                "The PostgreSQL URI is malformed. It is postgresql://USER:PASSWORD@HOST:PORT/"
                "DATABASE?NAME=VALUE, with libpq's parameters and special characters "
                "percent-encoded."
            )
        given = {name: str(value) for name, value in options.items() if name not in ours}
        if unknown := given.keys() - {o.keyword.decode() for o in psycopg.pq.Conninfo.parse(b"")}:
            raise InvalidInputError(f"PostgreSQL has no storage_options {sorted(unknown)}.")
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,62}", ours["schema"]):
            raise InvalidInputError("schema must be at most 63 letters, digits and underscores.")
        if not re.fullmatch(r"[1-9][0-9]*", ours["pool_size"]):
            raise InvalidInputError("pool_size must be a whole number above 0.")
        timeout = {"connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", "10")}
        return cls(_DEFAULTS | timeout | settings | given, ours["schema"], int(ours["pool_size"]))


def _parsed(uri: str) -> dict[str, Any] | None:
    with suppress(psycopg.Error, UnicodeError):
        return conninfo_to_dict(uri)
    return None


def _has_spilt_password(settings: dict[str, Any]) -> bool:
    """An unescaped @ or / in a password moves its pieces to fields that errors do show."""
    place = settings.get("host", "") + settings.get("dbname", "")
    return "@" in place or not re.fullmatch(r"[\d,]*", settings.get("port", ""))


class Pool:
    """It connects in the caller's thread, where psycopg_pool does so in the background.

    A server that is down is therefore reported at once, with the reason, and used again as soon
    as it is back.
    """

    def __init__(self, address: Address, configure: Callable[[Connection], None]) -> None:
        self._address, self._configure = address, configure
        self._permits = threading.BoundedSemaphore(address.pool_size)
        self._idle: list[Connection] = []
        self._closed = False

    def run(self, work: Callable[[Connection], Result]) -> Result:
        """If the connection turns out to be dead, do the work once more on a new one."""
        with self.connection() as connection:
            try:
                return work(connection)
            except psycopg.Error:
                if not connection.broken:
                    raise
        with self.connection(fresh=True) as connection:
            return work(connection)

    @contextmanager
    def connection(self, *, fresh: bool = False) -> Iterator[Connection]:
        with self._permits:
            if fresh:
                self._drain()
            connection = self._take() or self._connect()
            try:
                yield connection
            finally:
                idle = connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
                if idle and not self._closed:
                    self._idle.append(connection)
                else:
                    connection.close()

    def close(self) -> None:
        self._closed = True
        self._drain()

    def _drain(self) -> None:
        while connection := self._take():
            connection.close()

    def _take(self) -> Connection | None:
        with suppress(IndexError):
            return self._idle.pop()
        return None

    def _connect(self) -> Connection:
        connection = psycopg.connect(autocommit=True, **self._address.settings)
        try:
            self._configure(connection)
        except BaseException:
            connection.close()
            raise
        return connection
