import json
from pathlib import Path

import pytest


@pytest.fixture
def samples():
    return Path(__file__).parent / "samples"


@pytest.fixture
def saved(tmp_path):
    """Write bytes, text, or anything else as JSON, to a file."""

    def save(content, name="file"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=1)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
