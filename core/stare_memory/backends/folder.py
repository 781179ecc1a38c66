"""LanceDB on a local folder: one table for each log. docs/storage.md has the layout."""

from __future__ import annotations

import json
import os
import shutil
import threading
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import lancedb
import pyarrow as pa
from cachetools import LRUCache
from filelock import FileLock

from ..errors import ConflictError, NotFoundError, StareError, StorageError, StoreWarning
from . import _files
from ._positions import numbered, pages
from ._protocol import CATALOG, FORMAT_VERSION, Changes, Cursor, check_format

_COMMITS_BETWEEN_COMPACTIONS = 32
# Larger fragments are left alone, so that compaction does not slow as a table grows.
_ROWS_PER_FRAGMENT = 1024


class _Head(NamedTuple):
    """Where a log ended when this was its newest manifest, and whether we synced that commit."""

    manifest: tuple[str, int]
    cursor: Cursor
    is_ours: bool


class FolderBackend:
    def __init__(self, path: Path, *, create: bool = True) -> None:
        self._root = path.expanduser().absolute()
        self._heads: LRUCache[str, _Head] = LRUCache(2**16)
        self._tables: LRUCache[str, Any] = LRUCache(128)
        self._heads_lock = threading.Lock()
        self._session = lancedb.Session(index_cache_size_bytes=0, metadata_cache_size_bytes=2**24)
        with self._translated_errors():
            marker = self._root / "stare.json"
            if not marker.exists():
                if not create:
                    raise NotFoundError(f"There is no store at {self._root}.")
                self._create(marker)
            about = json.loads(marker.read_bytes())
            check_format(about.get("format") if isinstance(about, dict) else about, str(self._root))
            for name in ("logs", "locks"):
                (self._root / name).mkdir(mode=0o700, exist_ok=True)

    def read(self, log: str, since: Cursor) -> AbstractContextManager[Changes]:
        with self._translated_errors():
            epoch = self._epoch(log)
            head = self._known_head(log, epoch)
        if (head and head.cursor == since) or not (epoch or since.epoch):
            return nullcontext(Changes(since))
        return self._reading(log, since)

    def append(self, log: str, rows: pa.Table, expected: Cursor) -> Cursor:
        with self._files_lock(log):
            head = self._head_at(log, expected)
            if head is None:
                return self._replace(log, [rows])
            folder, table = self._folder(log, expected.epoch), self._table(log, expected.epoch)
            # The last writer may have been killed before it synced what this commit builds on.
            with _files.synced(folder, everything=not head.is_ours):
                table.add(numbered(rows, expected.rows))
            end = Cursor(expected.epoch, expected.rows + len(rows))
            self._note_head(log, end, is_ours=True)
            if len(_files.manifests(folder)) > _COMMITS_BETWEEN_COMPACTIONS:
                self._compact(log, end, table)
            return end

    def rewrite(self, log: str, batches: Iterable[pa.Table], expected: Cursor) -> None:
        with self._files_lock(log):
            self._head_at(log, expected)
            self._replace(log, batches)

    @contextmanager
    def turn(self, log: str) -> Iterator[None]:
        with self._translated_errors():
            held = self._lock(log, "turn").acquire()
        with held:
            yield

    def close(self) -> None:
        with self._heads_lock:
            self._heads.clear()
            self._tables.clear()

    def _create(self, marker: Path) -> None:
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self._root / "logs").mkdir(mode=0o700, exist_ok=True)
        draft = marker.with_name(f".{uuid.uuid4().hex}")
        draft.write_text(json.dumps({"format": FORMAT_VERSION}))
        _files.sync(draft)
        draft.replace(marker)
        for folder in (self._root, self._root.parent):
            _files.sync(folder)

    @contextmanager
    def _reading(self, log: str, since: Cursor) -> Iterator[Changes]:
        with self._files_lock(log):
            head = self._head(log)
            if head is None:
                yield Changes(Cursor())
            else:
                start = since.rows if since.epoch == head.cursor.epoch else 0
                table = self._table(log, head.cursor.epoch)
                yield Changes(head.cursor, pages(table, start, head.cursor.rows))

    def _head_at(self, log: str, expected: Cursor) -> _Head | None:
        head = self._head(log)
        if (head.cursor if head else Cursor()) != expected:
            raise ConflictError("Another writer committed first.")
        return head

    def _head(self, log: str) -> _Head | None:
        if not (epoch := self._epoch(log)):
            return None
        if head := self._known_head(log, epoch):
            return head
        folder = self._folder(log, epoch)
        if undone := _files.undo_torn_commits(folder):
            warnings.warn(
                f"The store at {self._root} had {undone} torn commit(s), as a power cut leaves. "
                "It was opened at the last whole commit.",
                StoreWarning,
                stacklevel=2,
            )
        self._drop(log)
        cursor = Cursor(epoch, self._table(log, epoch).count_rows())
        return self._note_head(log, cursor, is_ours=False)

    def _table(self, log: str, epoch: str) -> Any:
        """The open table, which is at the log's known head."""
        with self._heads_lock:
            table = self._tables.get(log)
        if table is None:
            table = self._connect(self._root / "logs" / log).open_table(epoch)
            with self._heads_lock:
                self._tables[log] = table
        return table

    def _drop(self, log: str) -> None:
        with self._heads_lock:
            self._heads.pop(log, None)
            self._tables.pop(log, None)

    def _known_head(self, log: str, epoch: str) -> _Head | None:
        with self._heads_lock:
            head = self._heads.get(log)
        if head and head.cursor.epoch == epoch and head.manifest == self._manifest(log, epoch):
            return head
        return None

    def _note_head(self, log: str, cursor: Cursor, *, is_ours: bool) -> _Head:
        head = _Head(self._manifest(log, cursor.epoch), cursor, is_ours)
        with self._heads_lock:
            self._heads[log] = head
        return head

    def _manifest(self, log: str, epoch: str) -> tuple[str, int]:
        """The newest manifest's name and time: a withdrawn commit's name is used again."""
        folder = f"{self._root}/logs/{log}/{epoch}.lance"
        try:
            name = _files.manifests(folder)[0]
            return name, os.stat(f"{folder}/_versions/{name}").st_mtime_ns
        except (IndexError, FileNotFoundError):
            return "", 0

    def _epoch(self, log: str) -> str:
        tables = (name for name in _files.names_in(f"{self._root}/logs/{log}") if name[0].isdigit())
        return max(tables, default="").removesuffix(".lance")

    def _folder(self, log: str, epoch: str) -> Path:
        return self._root / "logs" / log / f"{epoch}.lance"

    def _replace(self, log: str, batches: Iterable[pa.Table]) -> Cursor:
        """Build the next table aside, switch to it with one rename, and delete all the rest."""
        home = self._root / "logs" / log
        epoch = f"{int(self._epoch(log)[:10] or 0) + 1:010d}-{uuid.uuid4().hex}"
        draft = self._folder(log, f"draft-{epoch}")
        trash = home.with_name(f"trash-{log}")
        _files.remove(trash)
        home.mkdir(exist_ok=True)
        try:
            if count := self._build(draft, batches):
                _files.sync(home.parent)
                _files.move(draft, self._folder(log, epoch))
            else:
                _files.move(home, trash)
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)
            raise
        self._drop(log)
        if not count:
            _files.remove(trash)
            return Cursor()
        _files.remove(*set(home.iterdir()) - {self._folder(log, epoch)})
        return self._note_head(log, Cursor(epoch, count), is_ours=True).cursor

    def _build(self, folder: Path, batches: Iterable[pa.Table]) -> int:
        table, count = None, 0
        with _files.synced(folder):
            for batch in filter(len, batches):
                rows = numbered(batch, count)
                if table is None:
                    # Without a schema, LanceDB takes any column named "vector…" for fixed-width.
                    database = self._connect(folder.parent)
                    table = database.create_table(folder.stem, rows, schema=rows.schema)
                else:
                    table.add(rows)
                count += len(rows)
        if count:
            _files.sync(folder)
        return count

    def _compact(self, log: str, cursor: Cursor, table: Any) -> None:
        """Runs after a commit, so a failure here is reported and does not fail the write."""
        try:
            # Two steps, because the old files may go only once the new ones are synced.
            with _files.synced(self._folder(log, cursor.epoch)):
                table.optimize(
                    cleanup_older_than=timedelta(days=10_000),
                    compaction_options={"target_rows_per_fragment": _ROWS_PER_FRAGMENT},
                )
            table.optimize(
                cleanup_older_than=timedelta(milliseconds=1),
                delete_unverified=True,
                compaction_options={"target_rows_per_fragment": 1},
            )
            self._note_head(log, cursor, is_ours=True)
        except Exception as error:
            self._drop(log)
            warnings.warn(
                f"Upkeep of the store at {self._root} failed and will be retried: {error}",
                StoreWarning,
                stacklevel=2,
            )

    def _connect(self, folder: Path) -> Any:
        return lancedb.connect(folder, session=self._session)

    @contextmanager
    def _files_lock(self, log: str) -> Iterator[None]:
        """Held briefly by whoever touches a table's files, so that cleanup cannot race them."""
        with self._translated_errors(), self._lock(log, "files"):
            try:
                yield
            except BaseException:
                self._drop(log)
                raise

    def _lock(self, log: str, purpose: str) -> FileLock:
        # Logs share a bounded set of lock files, which therefore name no namespace.
        stripe = log if log == CATALOG else log[:3]
        return FileLock(self._root / "locks" / f"{stripe}.{purpose}", poll_interval=0.002)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except StareError:
            raise
        except (OSError, RuntimeError, ValueError) as error:
            raise StorageError(f"The store at {self._root} failed: {error}") from error
