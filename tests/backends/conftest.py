from contextlib import ExitStack

import pytest

from tests.backends.parts import open_backend


@pytest.fixture
def connect():
    """Opens backends, and closes them after the test."""
    with ExitStack() as stack:

        def opened(uri, **settings):
            backend = open_backend(uri, **settings)
            stack.callback(backend.close)
            return backend

        yield opened


@pytest.fixture(params=["folder", "s3", "postgresql"])
def shared_uri(request, new_uri):
    """A fresh location that several handles can open."""
    return new_uri(request.param)


@pytest.fixture(params=["s3", "postgresql"])
def server(request):
    found = request.getfixturevalue(f"{request.param}_server")
    yield found
    found.start()
