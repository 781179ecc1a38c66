from datetime import UTC, datetime, timedelta

import pytest

from stare_memory import MemoryStore

pytest_plugins = ["tests.servers"]


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 2, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **span):
        self.now += timedelta(**span)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def store(folder, clock):
    with MemoryStore(folder, clock=clock) as store:
        yield store


@pytest.fixture
def ann(store):
    return store.namespace("ann")
