import os
import signal
import threading

import numpy as np
import pytest

from stare_memory import (
    STORED,
    InvalidInputError,
    MemoryStore,
    PluginError,
    StareError,
    WrongTypeError,
    hookimpl,
)
from tests.backends.parts import document, run_sample

CITIES = ("Leeds", "Porto", "Oslo", "Lima", "Kyoto", "Accra")
MOVES = [{"text": f"I live in {city}.", "subject": "me", "predicate": "home"} for city in CITIES]


@pytest.fixture
def ray_store(ray_cluster):
    from stare_plugins.ray import RayStore

    return RayStore


def test_an_import_with_a_killed_worker_equals_the_local_one(ray_store, folder, clock, tmp_path):
    grave, driver = tmp_path / "killed", os.getpid()

    @hookimpl
    def stare_score(drafts):
        if os.getpid() != driver and "Oslo" in drafts[0].text and not grave.exists():
            grave.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"remote": [float(os.getpid() != driver)] * len(drafts)}

    items = {"ann": MOVES, ("acme", "bob"): ["Call the dentist tomorrow."]}
    with (
        ray_store(folder, plugins=[stare_score], clock=clock) as store,
        MemoryStore("memory://", clock=clock) as local,
    ):
        outcomes = store.bulk_import(items | {"ann": iter(MOVES)}, batch_size=1)
        assert grave.exists()
        assert outcomes.total() == 7
        for key, its_items in items.items():
            labels = key if isinstance(key, tuple) else [key]
            for item in its_items:
                local.namespace(*labels).remember_many([item])
            found, expected = (s.namespace(*labels).list(status=None) for s in (store, local))
            for record, twin in zip(found, expected, strict=True):
                for field in ("text", "status", "kind", "at", "due_at", "claims"):
                    assert getattr(record, field) == getattr(twin, field)
                assert record.scores == pytest.approx({**twin.scores, "remote": 1}, abs=1e-4)
        assert [record.text for record in store.namespace("ann").list()] == ["I live in Accra."]


def test_reembed_runs_on_workers_and_keeps_the_models_name(ray_store, folder, tmp_path):
    grave, driver = tmp_path / "killed", os.getpid()

    class Marked:
        def embed_documents(self, texts):
            if os.getpid() != driver and not grave.exists():
                grave.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return [[float(os.getpid() != driver), len(text)] for text in texts]

        def embed_query(self, text):
            return [1.0, 1.0]

    def vectors(store):
        found = store.namespace("ann").vectors([page["id"] for page in pages])
        return np.concatenate(list(found.values()))

    pages = [{"text": "word " * n + "end", "id": f"p{n}", "kind": "document"} for n in range(20)]
    with ray_store(folder, embedder=STORED) as store:
        store.bulk_import({"ann": pages})
        original = vectors(store)
        store.reembed(Marked(), progress=lambda *_: None)
        assert grave.exists()
        marked = vectors(store)
        expected = np.array([[1, len(page["text"])] for page in pages])
        assert marked == pytest.approx(expected / np.hypot(*expected.T)[:, None], abs=0.01)
        store.reembed("all-MiniLM-L6-v2", progress=lambda *_: None)
    for embedder in ("all-MiniLM-L6-v2", STORED):
        with MemoryStore(folder, embedder=embedder) as store:
            assert store.embedder_name == "all-MiniLM-L6-v2"
            again = vectors(store)
            assert again == pytest.approx(original, abs=0.01)
            assert store.namespace("ann").recall("end", 1)


def test_a_failure_keeps_its_type_and_the_batches_before_it(ray_store):
    @hookimpl
    def stare_prepare(drafts):
        if drafts[0].text == "boom":
            raise KeyError("boom")

    with ray_store("memory://", plugins=[stare_prepare]) as store:
        for bad, kind in ((document("boom"), PluginError), ({"txt": "?"}, InvalidInputError)):
            items = [document("first", id="1"), bad, document("third")]
            with pytest.raises(kind, match="The first 1 items were imported"):
                store.bulk_import({"ann": items}, batch_size=1)
            assert [record.text for record in store.namespace("ann").list()] == ["first"]


def test_bad_arguments_are_named(ray_store):
    class Locked:
        lock = threading.Lock()

        @hookimpl
        def stare_score(self, drafts):
            return None

    with ray_store("memory://", plugins=[Locked()]) as store:
        for items in (["a text"], {"ann": "a text"}):
            with pytest.raises(WrongTypeError, match="must map"):
                store.bulk_import(items)
        with pytest.raises(InvalidInputError, match="batch_size"):
            store.bulk_import({"ann": []}, batch_size=0)
        with pytest.raises(InvalidInputError, match="cannot pickle"):
            store.bulk_import({"ann": ["a text"]})


def test_the_documented_sample_runs(ray_cluster, folder):
    names = run_sample("RayStore", {'"./memory"': repr(str(folder)), "L12": "L6"})
    assert names["outcomes"].total() == 3


def test_a_cluster_is_never_started_unasked(ray_store, ray_cluster):
    """Last, because it stops the cluster."""
    ray_cluster.shutdown()
    with ray_store("memory://") as store, pytest.raises(StareError, match=r"ray\.init"):
        store.bulk_import({"ann": ["a text"]})
