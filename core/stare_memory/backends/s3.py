"""LanceDB on S3, with no lock. docs/backends.md has the layout.

A log is a row of segments, each a LanceDB table that never changes, and one small object, the
head, that lists them. Every change uploads a segment and then swaps the head on its ETag.
Lance's own commits would not do: once cleanup has deleted a version, put-if-absent lets a stale
writer take its number again.
"""

from __future__ import annotations

import uuid
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from ..errors import ConflictError, NotFoundError, StareError, StorageError, StoreWarning
from ._bucket import FAILURES, Bucket
from ._positions import numbered, pages
from ._protocol import FORMAT_VERSION, Changes, Cursor, check_format
from .remote import IN_DOUBT

_MARKER = "stare.json"
_SEGMENTS_BEFORE_MERGING = 12
_ROWS_PER_MERGE = 50_000
_COMMITS_REMEMBERED = 64


class _Segment(NamedTuple):
    name: str
    start: int
    end: int


class _Head(NamedTuple):
    etag: str | None = None
    version: int = 0
    epoch: str = ""
    segments: tuple[_Segment, ...] = ()
    commits: tuple[str, ...] = ()
    """The latest commits' names, from which a writer that got no answer learns its fate."""

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.epoch, self.segments[-1].end) if self.segments else Cursor()


class S3Backend:
    def __init__(self, uri: str, storage_options: Mapping[str, str], *, create: bool) -> None:
        self._bucket = Bucket(uri, storage_options)
        with self._bucket.errors():
            marker, _ = self._bucket.get(_MARKER)
            if marker is None:
                if not create:
                    raise NotFoundError(f"There is no store at {self._bucket.uri}.")
                marker = self._create()
        check_format(marker.get("format") if isinstance(marker, dict) else None, self._bucket.uri)

    def read(self, log: str, since: Cursor) -> AbstractContextManager[Changes]:
        # Everything is fetched here, because a segment may be deleted at any moment.
        found: deque[pa.Table] = deque()
        with self._bucket.errors():
            head = self._head(log)
            while True:
                if since.epoch != head.cursor.epoch:
                    since, found = Cursor(head.cursor.epoch), deque()
                try:
                    for page in self._rows(log, head.segments, since.rows):
                        found.append(page)
                        since = Cursor(since.epoch, since.rows + len(page))
                    break
                except FAILURES:
                    stale, head = head, self._head(log)
                    if head == stale:
                        raise
        return nullcontext(Changes(head.cursor, (found.popleft() for _ in range(len(found)))))

    def append(self, log: str, rows: pa.Table, expected: Cursor) -> Cursor:
        with self._bucket.errors():
            head = self._head_at(log, expected)
            kept, merged = _split_for_merging(head.segments, len(rows))

            def joined() -> Iterator[pa.Table]:
                yield pa.concat_tables([*self._rows(log, merged), rows]).combine_chunks()

            head = self._commit(log, head, expected.epoch or uuid.uuid4().hex, kept, joined())
        if merged:
            try:
                self._sweep(log, head)
            except StorageError as error:
                warnings.warn(
                    f"Upkeep failed and will be retried: {error}", StoreWarning, stacklevel=2
                )
        return head.cursor

    def rewrite(self, log: str, batches: Iterable[pa.Table], expected: Cursor) -> None:
        with self._bucket.errors():
            head = self._commit(log, self._head_at(log, expected), uuid.uuid4().hex, (), batches)
        self._sweep(log, head)

    def turn(self, log: str) -> AbstractContextManager[object]:
        return nullcontext()

    def close(self) -> None:
        self._bucket.close()

    def _create(self) -> object:
        """Some servers ignore conditions, and would lose writes without a word."""
        probe = f"probe-{uuid.uuid4().hex}"
        self._bucket.put(probe, 1, replacing=None)
        _, etag = self._bucket.get(probe)
        answers = [self._bucket.put(probe, 2, replacing=old) for old in (None, etag, etag)]
        self._bucket.delete([probe])
        if answers != [False, True, False]:
            raise StorageError(
                f"The server of {self._bucket.uri} does not honour If-None-Match and If-Match "
                "on PUT, so it cannot keep writers apart."
            )
        try:
            self._bucket.put(_MARKER, {"format": FORMAT_VERSION}, replacing=None)
        except FAILURES:
            if self._bucket.get(_MARKER)[0] is None:
                raise
        return self._bucket.get(_MARKER)[0]

    def _head(self, log: str) -> _Head:
        found, etag = self._bucket.get(f"logs/{log}/head.json")
        if found is None:
            return _Head()
        try:
            segments = tuple(_Segment(*segment) for segment in found["segments"])
            return _Head(etag, found["version"], found["epoch"], segments, tuple(found["commits"]))
        except (KeyError, TypeError):
            raise ValueError(f"logs/{log}/head.json is damaged.") from None

    def _head_at(self, log: str, expected: Cursor) -> _Head:
        head = self._head(log)
        if head.cursor != expected:
            raise ConflictError("Another writer committed first.")
        return head

    def _rows(self, log: str, segments: Iterable[_Segment], start: int = 0) -> Iterator[pa.Table]:
        with ThreadPoolExecutor(8) as pool:
            wanted = (segment for segment in segments if segment.end > start)
            for tables in pool.map(partial(self._download, log, start), wanted):
                yield from tables

    def _download(self, log: str, start: int, segment: _Segment) -> list[pa.Table]:
        start = max(start, segment.start)
        table = self._bucket.tables(f"logs/{log}").open_table(segment.name)
        found = list(pages(table, start, segment.end))
        # A table that is half deleted can open at an earlier version.
        if sum(map(len, found)) != segment.end - start:
            raise ValueError(f"The segment {segment.name} is incomplete.")
        return found

    def _upload(self, log: str, name: str, start: int, batches: Iterable[pa.Table]) -> _Segment:
        table, end = None, start
        for batch in filter(len, batches):
            rows = numbered(batch, end)
            if table is None:
                database = self._bucket.tables(f"logs/{log}")
                table = database.create_table(name, rows, schema=rows.schema)
            else:
                table.add(rows)
            end += len(batch)
        return _Segment(name, start, end)

    def _commit(
        self,
        log: str,
        old: _Head,
        epoch: str,
        kept: tuple[_Segment, ...],
        batches: Iterable[pa.Table],
    ) -> _Head:
        """Make the log `kept` and then `batches`, if its head is still `old`."""
        commit = uuid.uuid4().hex[:16]
        name = f"{old.version + 1:012d}-{commit}"
        try:
            added = self._upload(log, name, kept[-1].end if kept else 0, batches)
        except StareError:
            self._discard(log, name)
            raise
        except FAILURES:
            # The winner's sweep may have taken the files from under this writer.
            if self._head(log) == old:
                self._discard(log, name)
                raise
        else:
            segments = (*kept, added) if added.end > added.start else kept
            commits = (commit, *old.commits)[:_COMMITS_REMEMBERED]
            new = _Head(None, old.version + 1, epoch, segments, commits)
            if self._swap(log, old, new):
                return new
        self._discard(log, name)
        raise ConflictError("Another writer committed first.")

    def _swap(self, log: str, old: _Head, new: _Head) -> bool:
        value = {name: field for name, field in new._asdict().items() if name != "etag"}
        try:
            return self._bucket.put(f"logs/{log}/head.json", value, replacing=old.etag)
        except FAILURES as error:
            with suppress(*FAILURES):
                now = self._head(log)
                if 0 <= (age := now.version - new.version) < len(now.commits):
                    return now.commits[age] == new.commits[0]
            error.add_note(IN_DOUBT)
            raise

    def _discard(self, log: str, name: str) -> None:
        with suppress(*FAILURES):
            self._bucket.delete(list(self._bucket.keys(f"logs/{log}/{name}")))

    def _sweep(self, log: str, head: _Head) -> None:
        """Delete what no head can list again.

        A segment is named for the one version that can add it, so uploads in flight are safe.
        """
        listed, folder = {segment.name for segment in head.segments}, f"logs/{log}/"

        def is_dead(key: str) -> bool:
            name = key.removeprefix(folder).partition(".")[0]
            return name[:12].isdigit() and int(name[:12]) <= head.version and name not in listed

        with self._bucket.errors():
            self._bucket.delete(list(filter(is_dead, self._bucket.keys(folder))))


def _split_for_merging(
    segments: tuple[_Segment, ...], rows: int
) -> tuple[tuple[_Segment, ...], tuple[_Segment, ...]]:
    """The segments to keep, and the small ones at the end that these new rows take along."""
    keep = len(segments)
    if keep >= _SEGMENTS_BEFORE_MERGING:
        for segment in reversed(segments):
            size = segment.end - segment.start
            if size > max(2 * rows, 256) or rows + size > _ROWS_PER_MERGE:
                break
            keep, rows = keep - 1, rows + size
    return segments[:keep], segments[keep:]
