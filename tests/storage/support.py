import errno
import os
from concurrent.futures import ProcessPoolExecutor

from lance.file import LanceFileReader

from benchmarks.light import processes
from stare_memory import hookimpl
from stare_memory.backends import CATALOG, MemoryBackend

HOME = {"subject": "me", "predicate": "home"}


def texts(memory, status="current"):
    return [record.text for record in memory.list(status=status)]


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def tables(folder):
    """The namespaces' tables, without the catalog's."""
    return [path for path in folder.glob("logs/*/*.lance") if path.parent.name != CATALOG]


def rows_on_disk(folder):
    """Every row of every data file, whether or not a table still refers to it."""
    whole = (
        p for p, data in files(folder).items() if p.suffix == ".lance" and data[-4:] == b"LANC"
    )
    return [row for p in whole for row in LanceFileReader(str(p)).read_all().to_table().to_pylist()]


def on_disk(folder, word):
    """Whether a word is in any name, any raw byte, or any decoded row."""
    raw = any(word in str(path) or word.encode() in data for path, data in files(folder).items())
    return raw or word in repr(rows_on_disk(folder))


def in_process(function, *arguments):
    with ProcessPoolExecutor(1, processes()) as pool:
        return pool.submit(function, *arguments).result()


def no_space():
    raise OSError(errno.ENOSPC, "No space left on device")


def at_sync(number, act):
    """An `os.fsync` that calls `act` before its nth call."""
    calls, fsync = iter(range(10**6)), os.fsync

    def interrupted(descriptor):
        if next(calls) == number:
            act()
        fsync(descriptor)

    return interrupted


class SharedBackend(MemoryBackend):
    """Serves several handles and, like S3, makes no writer queue.

    `before(method, act)` lets another handle act just before the next such call.
    """

    def __init__(self):
        super().__init__()
        self.planned = {}
        self.loads = 0

    @hookimpl
    def stare_backend(self, uri):
        return self

    def before(self, method, act, *, catalog=False):
        self.planned[method, catalog] = act

    def contents(self):
        return repr([rows.to_pylist() for _, commits in self._logs.values() for rows in commits])

    def read(self, log, since):
        self.loads += log != CATALOG and not since.epoch
        return super().read(log, since)

    def append(self, log, rows, expected):
        self.planned.pop(("append", log == CATALOG), lambda: None)()
        return super().append(log, rows, expected)

    def rewrite(self, log, batches, expected):
        self.planned.pop(("rewrite", log == CATALOG), lambda: None)()
        super().rewrite(log, batches, expected)

    def close(self):
        pass
