import json
import shutil

import pytest

from benchmarks.light import Words
from stare_memory import FormatError, NotFoundError, StorageError
from stare_memory.backends import FORMAT_VERSION
from tests.storage.make_fixture import FIXTURES, contents
from tests.storage.support import HOME, files, on_disk


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_store_of_each_format_opens_whole_and_works(open_store, folder, clock, version):
    shutil.copytree(FIXTURES / f"format-{version}", folder)
    store = open_store()
    expected = json.loads((FIXTURES / f"format-{version}.json").read_text())
    for found, record in zip(contents(store), expected, strict=True):
        assert {field: found[field] for field in record} == record
    assert store.namespaces() == [("acme", "ann")]

    ann, pages = (
        store.namespace("acme", "ann"),
        store.collection("pages", embedder=Words("pages", 8)),
    )
    assert [hit.record.id for hit in ann.recall("runs", mode="keyword")] == ["late"]
    assert pages.recall("A page.")[0].similarity == pytest.approx(1)
    assert ann.remember("Again.", once="message 1").outcome == "skipped"
    assert ann.remember("The boiler is serviced yearly.", kind="semantic").outcome == "duplicate"
    assert on_disk(folder, "Forgotten.")
    clock.advance(hours=1)
    assert ann.remember("I live in Graz.", **HOME).superseded == ("porto",)
    assert not on_disk(folder, "Forgotten.")


@pytest.mark.parametrize(
    ("marker", "error"),
    [
        (json.dumps({"format": FORMAT_VERSION + 1}), FormatError),
        ("[]", FormatError),
        ("{", StorageError),
    ],
)
def test_a_newer_or_unknown_format_is_refused_untouched(open_store, folder, marker, error):
    shutil.copytree(FIXTURES / "format-1", folder)
    (folder / "stare.json").write_text(marker)
    before = files(folder), set(folder.rglob("*"))
    with pytest.raises(error):
        open_store()
    assert (files(folder), set(folder.rglob("*"))) == before


def test_a_missing_store_is_not_created_unless_asked(open_store, folder):
    with pytest.raises(NotFoundError):
        open_store(config={"create": False})
    assert not folder.exists()
