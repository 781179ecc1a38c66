from contextlib import ExitStack

import pytest

from benchmarks.light import open_light
from tests.storage.support import SharedBackend


def pytest_collection_modifyitems(items):
    for item in items:
        if "storage" in item.path.parent.parts[-1:]:
            item.add_marker(pytest.mark.filterwarnings("error::stare_memory.StoreWarning"))


@pytest.fixture
def open_store(folder, clock):
    """Opens another handle, without models, by default on the test's folder."""
    with ExitStack() as stack:
        yield lambda uri=folder, **options: stack.enter_context(
            open_light(uri, **{"clock": clock, **options})
        )


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def shared():
    return SharedBackend()


@pytest.fixture
def open_shared(open_store, shared):
    return lambda **options: open_store("shared://", plugins=[shared], **options)
