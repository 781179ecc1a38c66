import pytest

from stare_memory import MemoryStore


class Lengths:
    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return [1.0, len(text)]


def test_a_plugin_can_be_switched_off(stare):
    listed = stare.json("plugins", STARE_STORE=None, STARE_DISABLE_PLUGINS="judge secrets")
    enabled = {plugin["name"]: plugin["enabled"] for plugin in listed}
    assert (enabled["reader"], enabled["judge"], enabled["secrets"]) == (True, False, False)
    assert "judge\t(disabled)" in stare("--disable-plugin", "judge", "plugins").stdout


def test_rescore_adds_the_scores_of_a_plugin_that_was_off(stare):
    stare("--disable-plugin", "reader", "remember", "I am allergic to peanuts.")
    assert stare.json("rescore") == [{"rescored": 1}]
    assert stare.json("rescore") == [{"rescored": 0}]


def test_reembed_rescues_a_store_made_with_an_embedder_object(stare, folder):
    with MemoryStore(folder, embedder=Lengths()) as store:
        store.namespace("ann").remember("We had soup.")
    assert "soup" in stare("list").stdout
    assert "Lengths" in stare("doctor", code=1).stdout
    assert stare.json("reembed", "all-MiniLM-L6-v2") == [{"embedder": "all-MiniLM-L6-v2"}]
    assert "soup" in stare("recall", "What did we eat?").stdout


def test_purge_leaves_no_trace(stare, ann, folder):
    def traces():
        return sum(b"zanzibar" in p.read_bytes() for p in folder.rglob("*") if p.is_file())

    stare("forget", ann.remember("We flew to zanzibar.").record.id)
    assert traces()
    stare("purge")
    assert not traces()


def test_download_installs_every_model(stare):
    models = stare.json("models", "download", "--embedder", "all-MiniLM-L6-v2", STARE_STORE=None)
    assert {model["required"] for model in models} == {True, False}
    assert all(model["installed"] for model in models)
    assert stare("models").stdout.count("\tinstalled\t") == len(models)


@pytest.mark.parametrize(("marker", "cause"), [(None, "no store"), ('{"format": 99}', "99")])
def test_doctor_goes_on_past_a_fault(stare, folder, marker, cause):
    if marker:
        folder.mkdir()
        (folder / "stare.json").write_text(marker)
    findings = stare.json("doctor", code=1)
    (failed,) = (finding for finding in findings if finding["state"] == "failed")
    assert failed["check"] == "store"
    assert cause in failed["detail"]
    assert {finding["check"] for finding in findings} == {"plugins", "models", "store"}
