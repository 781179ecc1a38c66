import threading
from contextlib import ExitStack

import pytest

from stare_cli.ui import Inspector


@pytest.fixture
def start(store):
    """Starts an inspector on the test's store, for one user or for all."""
    with ExitStack() as stack:

        def start(user="ann"):
            inspector = stack.enter_context(Inspector(store, user, 0))
            threading.Thread(target=inspector.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(inspector.shutdown)
            return inspector

        yield start
