"""PostgreSQL with pgvector: one table of every log's rows, and one of where each log ends."""

from __future__ import annotations

import uuid
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial

import psycopg
import pyarrow as pa

from stare_memory import ConflictError, NotFoundError, StorageError
from stare_memory.backends import CATALOG, FORMAT_VERSION, Changes, Cursor, check_format
from stare_memory.backends.remote import IN_DOUBT, storage_errors

from .postgres_pool import Address, Connection, Pool
from .postgres_rows import COLUMNS, configure, from_rows, to_rows

_NAMES = ", ".join(f'"{name}"' for name in COLUMNS)
_ROWS_PER_PAGE = 5_000
_LOCK = "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))"


class PostgresBackend:
    def __init__(self, uri: str, storage_options: Mapping[str, str], *, create: bool) -> None:
        address = Address.of(uri, storage_options)
        self._where = repr(address)
        self._errors = partial(storage_errors, self._where, (psycopg.Error,), address.secrets)
        self._schema = f'"{address.schema}"'
        self._format, self._logs, self._rows = (
            f"{self._schema}.stare_{table}" for table in ("format", "logs", "rows")
        )
        # Apart, so that writers waiting for a turn cannot starve the one that has it.
        self._work, self._turns = Pool(address, configure), Pool(address, lambda _: None)
        with self._errors(), psycopg.connect(autocommit=True, **address.settings) as connection:
            if not self._exists(connection):
                if not create:
                    raise NotFoundError(f"There is no store at {self._where}.")
                self._create(connection)
            (found,) = connection.execute(f"SELECT format FROM {self._format}").fetchone() or [None]
        check_format(found, self._where)

    def read(self, log: str, since: Cursor) -> AbstractContextManager[Changes]:
        def fetch(connection: Connection) -> Changes:
            if self._end(connection, log) == since:
                return Changes(since)
            with connection.transaction():
                connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
                end = self._end(connection, log)
                start = since.rows if since.epoch == end.epoch else 0
                firsts = range(start, end.rows, _ROWS_PER_PAGE)
                found = deque(self._page(connection, log, first) for first in firsts)
            return Changes(end, (found.popleft() for _ in firsts))

        with self._errors():
            return nullcontext(self._work.run(fetch))

    def append(self, log: str, rows: pa.Table, expected: Cursor) -> Cursor:
        end = Cursor(expected.epoch or uuid.uuid4().hex, expected.rows + len(rows))
        self._commit(log, [rows], expected, end)
        return end

    def rewrite(self, log: str, batches: Iterable[pa.Table], expected: Cursor) -> None:
        # Batches may be slow to make, and making them may read the catalog.
        tables = list(batches)
        count = sum(map(len, tables))
        self._commit(log, tables, expected, Cursor(uuid.uuid4().hex, count) if count else Cursor())

    @contextmanager
    def turn(self, log: str) -> Iterator[None]:
        """A turn only saves retries, so one that cannot be had or is lost is no error."""
        held = ExitStack()
        try:
            # The catalog is written inside other logs' turns, and would wait on their pool.
            if log != CATALOG:
                with suppress(psycopg.Error):
                    connection = held.enter_context(self._turns.connection())
                    held.enter_context(connection.transaction())
                    connection.execute("SET LOCAL lock_timeout = '60s'")
                    connection.execute(_LOCK, [f"{self._schema}.{log}"])
            yield
        finally:
            with suppress(psycopg.Error):
                held.close()

    def close(self) -> None:
        self._work.close()
        self._turns.close()

    def _commit(self, log: str, tables: list[pa.Table], expected: Cursor, end: Cursor) -> None:
        commit, in_doubt = uuid.uuid4(), False
        start = expected.rows if expected.epoch == end.epoch else 0

        def attempt(connection: Connection) -> bool:
            nonlocal in_doubt
            with connection.transaction():
                connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
                # Also makes a second attempt wait for the fate of the first.
                connection.execute(_LOCK, [f"{self._schema}.{log}.commit"])
                if (found := self._end(connection, log)) != expected:
                    return in_doubt and self._has(connection, log, commit, end, found)
                if not start:
                    connection.execute(f"DELETE FROM {self._rows} WHERE log = %s", [log])
                self._insert(connection, log, commit, start, tables)
                self._set_end(connection, log, end)
                in_doubt = True
            return True

        with self._errors():
            try:
                won = self._work.run(attempt)
            except psycopg.Error as error:
                if in_doubt:
                    error.add_note(IN_DOUBT)
                raise
        if not won:
            raise ConflictError("Another writer committed first.")

    def _has(
        self, connection: Connection, log: str, commit: uuid.UUID, end: Cursor, found: Cursor
    ) -> bool:
        """Whether a commit whose answer was lost went through."""
        if found.epoch != end.epoch:
            raise StorageError(f"The store at {self._where} dropped the connection. {IN_DOUBT}")
        query = f'SELECT "commit" FROM {self._rows} WHERE log = %s AND position = %s'
        last = connection.execute(query, [log, end.rows - 1]).fetchone()
        return not end.rows or last == (commit,)

    def _end(self, connection: Connection, log: str) -> Cursor:
        query = f"SELECT epoch, rows FROM {self._logs} WHERE log = %s"
        return Cursor(*connection.execute(query, [log]).fetchone() or ())

    def _set_end(self, connection: Connection, log: str, end: Cursor) -> None:
        if not end.rows:
            connection.execute(f"DELETE FROM {self._logs} WHERE log = %s", [log])
            return
        connection.execute(
            f"INSERT INTO {self._logs} VALUES (%s, %s, %s) "
            "ON CONFLICT (log) DO UPDATE SET epoch = excluded.epoch, rows = excluded.rows",
            [log, *end],
        )

    def _page(self, connection: Connection, log: str, first: int) -> pa.Table:
        query = (
            f"SELECT {_NAMES} FROM {self._rows} "
            "WHERE log = %s AND position >= %s AND position < %s ORDER BY position"
        )
        found = connection.execute(query, [log, first, first + _ROWS_PER_PAGE], binary=True)
        return from_rows(found.fetchall())

    def _insert(
        self,
        connection: Connection,
        log: str,
        commit: uuid.UUID,
        start: int,
        tables: list[pa.Table],
    ) -> None:
        target = f'{self._rows} (log, position, "commit", {_NAMES})'
        with connection.cursor().copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["text", "bigint", "uuid", *COLUMNS.values()])
            rows = (row for table in tables for row in to_rows(table))
            for position, row in enumerate(rows, start):
                copy.write_row((log, position, commit, *row))

    def _exists(self, connection: Connection) -> bool:
        query = "SELECT 1 FROM pg_tables WHERE schemaname = %s AND tablename = 'stare_format'"
        return bool(connection.execute(query, [self._schema.strip('"')]).fetchone())

    def _create(self, connection: Connection) -> None:
        run = connection.execute
        with connection.transaction():
            run("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            run(_LOCK, ["stare-memory"])
            if self._exists(connection):
                return
            if run("SHOW server_encoding").fetchone() != ("UTF8",):
                raise StorageError(f"The database of {self._where} must have the encoding UTF8.")
            run("CREATE EXTENSION IF NOT EXISTS vector")
            # IF NOT EXISTS would ask for a privilege even when the schema is there.
            if run("SELECT to_regnamespace(%s)", [self._schema]).fetchone() == (None,):
                run(f"CREATE SCHEMA {self._schema}")
            run(
                "SELECT set_config('search_path', extnamespace::regnamespace::text, true) "
                "FROM pg_extension WHERE extname = 'vector'"
            )
            columns = ", ".join(f'"{name}" {kind}' for name, kind in COLUMNS.items())
            # ANALYZE would otherwise copy texts into pg_statistic, where no purge reaches.
            unsampled = ", ".join(f'ALTER "{name}" SET STATISTICS 0' for name in COLUMNS)
            run(f"""
                CREATE TABLE {self._logs} (
                    log text PRIMARY KEY, epoch text NOT NULL, rows bigint NOT NULL
                );
                CREATE TABLE {self._rows} (
                    log text, position bigint, "commit" uuid NOT NULL, {columns},
                    PRIMARY KEY (log, position)
                );
                ALTER TABLE {self._rows} {unsampled};
                CREATE TABLE {self._format} AS SELECT {FORMAT_VERSION} AS format
            """)
