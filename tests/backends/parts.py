"""What the backend tests share."""

import re
import traceback
from pathlib import Path

import pyarrow as pa

from stare_memory import Config
from stare_memory.backends import SCHEMA, Cursor, MemoryBackend
from stare_memory.backends.folder import FolderBackend
from stare_plugins import postgres, s3

LOG = "0123abcd"
START = Cursor()


def open_backend(uri, **settings):
    config = Config(**settings)
    if uri == "memory://":
        return MemoryBackend()
    served = s3.stare_backend(uri, config) or postgres.stare_backend(uri, config)
    return served or FolderBackend(Path(uri), create=config.create)


def rows(*ids):
    return pa.Table.from_pylist([{"row": "record", "id": str(id)} for id in ids], SCHEMA)


def read(backend, since=START, log=LOG):
    """The log's end, and the ids after `since`."""
    with backend.read(log, since) as changes:
        return changes.cursor, [id for batch in changes.batches for id in batch["id"].to_pylist()]


def document(text, **fields):
    """An item that needs no model."""
    return {"text": text, "kind": "document", "vector": [1.0, float(len(text))], **fields}


def everything_in(error):
    """An error's text, with that of its causes and of the contexts that a traceback hides."""
    if error is None:
        return ""
    own = "".join(traceback.format_exception_only(error)) + repr(error)
    return own + everything_in(error.__cause__) + everything_in(error.__context__)


def run_sample(containing, replacements):
    """Run the one sample of docs/backends.md with this text, and return its variables."""
    page = (Path(__file__).parents[2] / "docs" / "backends.md").read_text()
    (code,) = [c for c in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if containing in c]
    for old, new in replacements.items():
        assert old in code
        code = code.replace(old, new)
    exec(code, names := {})
    return names
