import itertools
import os
import resource
import shutil
import stat
from contextlib import suppress

import pytest

from benchmarks import stress
from benchmarks.light import Words, open_light, processes
from stare_memory import (
    EmbedderError,
    Extraction,
    PluginError,
    StorageError,
    StoreWarning,
    hookimpl,
)
from tests.storage.support import HOME, at_sync, files, in_process, no_space, on_disk, tables, texts


def test_kills_at_random_moments_lose_nothing(folder):
    assert stress.kills(folder, 0.02)["kills"] == 4


@pytest.mark.parametrize("earlier", [0, 1])
def test_a_write_syncs_its_files_and_every_folder_above_them(folder, earlier, monkeypatch):
    synced, fsync = set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: (synced.add(os.fstat(fd).st_ino), fsync(fd)))
    with open_light(folder) as store:
        for number in range(earlier + 1):
            store.namespace("ann").remember(f"Note {number}")
    needed = [*folder.rglob("*.manifest"), *folder.rglob("data/*"), folder / "stare.json"]
    needed += [up for path in needed for up in path.parents if up.is_relative_to(folder.parent)]
    assert [path for path in needed if path.stat().st_ino not in synced] == []


@pytest.mark.parametrize("earlier", [[], ["Leeds"]])
def test_a_failure_at_any_sync_changes_nothing(open_store, tmp_path, earlier, monkeypatch):
    for number in itertools.count():
        folder = tmp_path / str(number)
        ann = open_store(folder).namespace("ann")
        ann.remember_many({"text": text, **HOME} for text in earlier)
        with monkeypatch.context() as patch, suppress(StorageError):
            patch.setattr(os, "fsync", at_sync(number, no_space))
            ann.remember("Zanzibar", **HOME)
            break
        assert texts(ann) == texts(open_store(folder).namespace("ann")) == earlier
        assert not on_disk(folder, "Zanzibar")
        ann.remember("Porto", **HOME)
        assert texts(open_store(folder).namespace("ann"), None) == [*earlier, "Porto"]
    assert number >= 4


def write_to_a_full_disk(folder):
    with open_light(folder) as store:
        ann = store.namespace("ann")
        _, most = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, most))
        with pytest.raises(StorageError):
            ann.remember("Zanzibar", **HOME)
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        seen = texts(ann)
        ann.remember("Porto", **HOME)
        return seen


def test_a_full_disk_fails_the_write_and_the_handle_recovers(ann, folder):
    ann.remember("Leeds", **HOME)
    assert in_process(write_to_a_full_disk, folder) == ["Leeds"]
    assert texts(ann, None) == ["Leeds", "Porto"]
    assert not on_disk(folder, "Zanzibar")


def die_at_sync(folder, number, operation):
    store = open_light(folder)
    os.fsync = at_sync(number, lambda: os._exit(1))
    store.purge() if operation == "purge" else store.erase("Zanzibar")


@pytest.mark.parametrize("operation", ["purge", "erase"])
def test_a_purge_finishes_what_a_crash_cut_short(store, folder, tmp_path, operation):
    store.namespace("bob").remember("Kept")
    if operation == "erase":
        store.namespace("Zanzibar").remember("Zanzibar")
    else:
        store.namespace("bob").forget(store.namespace("bob").remember("Zanzibar").record.id)
    for number in itertools.count():
        copy = shutil.copytree(folder, tmp_path / str(number))
        worker = processes().Process(target=die_at_sync, args=(copy, number, operation))
        worker.start()
        worker.join()
        with open_light(copy, clock=store.now) as survivor:
            survivor.purge()
            assert texts(survivor.namespace("bob")) == ["Kept"]
            if not survivor.namespace("Zanzibar").count():
                assert not on_disk(copy, "Zanzibar")
                assert survivor.namespaces() == [("bob",)]
        if not worker.exitcode:
            break
    assert number >= 4


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("torn", ["_versions", "data"])
def test_a_torn_commit_is_undone_with_a_warning(ann, folder, open_store, torn, kept):
    ann.remember("Leeds", **HOME)
    before = files(folder)
    ann.remember("Porto", **HOME)
    for path, data in files(folder).items():
        if before.get(path) != data and path.parent.name in (torn, "_transactions"):
            path.write_bytes(data[: int(len(data) * kept)])
    reopened = open_store().namespace("ann")
    with pytest.warns(StoreWarning, match="torn"):
        assert texts(reopened) == ["Leeds"]
    reopened.remember("Oslo", **HOME)
    assert texts(open_store().namespace("ann"), None) == ["Leeds", "Oslo"]


def test_files_that_are_not_synced_are_not_needed(ann, folder, open_store):
    for number in range(3):
        ann.remember(f"Note {number}")
    for path in [*folder.rglob("*.txn"), *folder.rglob("*hint*")]:
        path.write_bytes(b"")
    reopened = open_store().namespace("ann")
    for number in range(3, 40):
        reopened.remember(f"Note {number}")
    assert open_store().namespace("ann").count() == 40


def test_older_damage_is_an_error_and_nothing_is_discarded(ann, folder, open_store):
    for number in range(5):
        ann.remember(f"Note {number}")
    (table,) = tables(folder)
    min((table / "data").iterdir(), key=lambda path: path.stat().st_mtime_ns).write_bytes(b"")
    before = files(table)
    with pytest.raises(StorageError):
        open_store().namespace("ann").list()
    assert files(table) == before


def test_a_failing_embedder_changes_nothing(open_store, folder):
    class Flaky(Words):
        def embed_documents(self, texts):
            if "Porto" in texts:
                raise TimeoutError("no answer")
            return super().embed_documents(texts)

    ann = open_store(embedder=Flaky()).namespace("ann")
    ann.remember("Leeds", **HOME)
    before = files(folder)
    with pytest.raises(EmbedderError, match="no answer"):
        ann.remember_many(["A note", {"text": "Porto", **HOME}])
    assert (texts(ann), files(folder)) == (["Leeds"], before)


def test_a_judge_that_fails_midway_through_a_batch_changes_nothing(open_store, folder):
    class Broken:
        @hookimpl
        def stare_extract(self, drafts):
            return [Extraction(claims=[d.text] if "live" in d.text else []) for d in drafts]

        @hookimpl
        def stare_judge(self, pairs):
            raise RuntimeError("undecided")

    ann = open_store(plugins=[Broken()]).namespace("ann")
    ann.remember("I live in Leeds.")
    before = files(folder)
    with pytest.raises(PluginError, match="Broken"):
        ann.remember_many(["A note", "I live in Porto."])
    assert (texts(ann), files(folder)) == (["I live in Leeds."], before)


def test_a_new_folder_and_an_export_are_private(ann, folder, tmp_path):
    ann.remember("A note")
    ann.export(tmp_path / "ann.jsonl")
    paths = folder, folder / "logs", tmp_path / "ann.jsonl"
    assert [stat.S_IMODE(path.stat().st_mode) for path in paths] == [0o700, 0o700, 0o600]
