"""Save a small store in the current format: python -m tests.storage.make_fixture

Run it once for each new format, and never again for an old one.
"""

import json
import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.light import Words, open_light
from stare_memory import Extraction, hookimpl
from stare_memory.backends import FORMAT_VERSION
from tests.storage.support import HOME

FIXTURES = Path(__file__).with_name("fixtures")
NOW = datetime(2026, 3, 2, 9, tzinfo=UTC)


@hookimpl
def stare_extract(drafts):
    return [Extraction(claims=[draft.text] if draft.subject else []) for draft in drafts]


def fill(store):
    ann = store.namespace("acme", "ann")
    ann.remember_many(
        [
            {"text": "I live in Leeds.", "id": "leeds", "at": "2025-01-05", **HOME},
            {"text": "I live in Porto.", "id": "porto", "once": "message 1", **HOME},
            {"text": "You live in Oslo.", "id": "oslo", "role": "assistant", **HOME},
            {"text": "Send the form.", "id": "form", "task": "visa", "due_at": "2026-04-01"},
            {"text": "Running late 🙂", "speaker": "Imani", "episode": "chat", "id": "late"},
            {"text": "The old gate code.", "id": "gate", "expires_at": "2026-01-01"},
            {"text": "Forgotten.", "id": "forgotten", "metadata": {"tags": ["x"]}},
            {"text": "The boiler is serviced yearly.", "kind": "semantic", "scores": {"legal": 2}},
        ]
    )
    ann.link("form", "caused_by", "porto")
    ann.forget("forgotten")
    pages = store.collection("pages", embedder=Words("pages", 8))
    pages.remember("A page.", id="page", kind="document", metadata={"n": [1]}, payload="Whole.")


def contents(store):
    memories = store.namespace("acme", "ann"), store.collection("pages")
    records = [record.to_json() for memory in memories for record in memory.list(status=None)]
    # Some scores are worked out at reading, and may change without a change of format.
    live = ("temporal", "relational", "salience")
    for record in records:
        record["scores"] = {k: v for k, v in record["scores"].items() if k not in live}
    return json.loads(json.dumps(records))


def main():
    target = FIXTURES / f"format-{FORMAT_VERSION}"
    with tempfile.TemporaryDirectory() as scratch:
        config = {"disabled_plugins": ("reader", "judge")}
        with open_light(
            scratch, config=config, clock=lambda: NOW, plugins=[stare_extract]
        ) as store:
            fill(store)
            expected = contents(store)
        shutil.copytree(scratch, target, ignore=shutil.ignore_patterns("locks"))
    target.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
