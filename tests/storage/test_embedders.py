import numpy as np
import pytest

from benchmarks.light import Words
from stare_memory import STORED, EmbedderError, EmbedderMismatchError
from tests.storage.support import HOME, files, texts

WIDE = Words("wide", 256)


def quietly(done, total):
    pass


def finds(memory, text):
    hit = memory.recall(text, mode="similarity")[0]
    return hit.record.text == text and hit.similarity == pytest.approx(1)


@pytest.fixture
def filled(store):
    for user in ("ann", "bob"):
        memory = store.namespace(user)
        memory.remember_many([{"text": city, **HOME} for city in ("Leeds", "Porto now")])
        memory.remember("No vector", vector=False, id="bare")
    return store


def test_the_width_comes_from_the_embedder(open_store):
    ann = open_store(embedder=WIDE).namespace("ann")
    ann.remember("The van is due for tyres", id="van")
    assert ann.vectors("van")["van"].shape == (1, 256)


@pytest.mark.parametrize(
    ("other", "name"), [(Words("other"), "other"), (WIDE, "wide"), (None, "all-MiniLM-L6-v2")]
)
def test_another_model_is_refused_by_name(filled, open_store, folder, other, name):
    before = files(folder)
    with pytest.raises(EmbedderMismatchError, match=f"words.*{name}"):
        open_store(embedder=other)
    assert files(folder) == before


def test_another_model_under_the_same_name_is_refused(filled, open_store):
    with pytest.raises(EmbedderMismatchError):
        open_store(embedder=Words(width=33))


def test_of_two_handles_on_a_new_store_the_first_writer_sets_the_model(ann, open_store):
    late = open_store(embedder=Words("other")).namespace("bob")
    drafts = late.analyse(["Two"])
    ann.remember("One")
    with pytest.raises(EmbedderMismatchError):
        late.remember_many(drafts)
    assert late.count() == 0


def test_an_embedder_whose_vectors_vary_works_on_the_handle_that_began_the_store(open_store):
    class Noisy(Words):
        def embed_query(self, text):
            return rng.normal(size=8)

    rng = np.random.default_rng(0)
    ann = open_store(embedder=Noisy()).namespace("ann")
    assert [ann.remember(text).outcome for text in ("One", "Two")] == ["added", "added"]


def test_a_ready_vector_of_another_width_is_refused(ann):
    ann.remember("A note")
    for use in (ann.remember, ann.recall):
        with pytest.raises(EmbedderMismatchError, match=r"32.*3"):
            use("Another", vector=[1, 2, 3])


@pytest.mark.parametrize("result", [None, [], [[1.0], [2.0]], [[float("nan")]], [["a"]]])
def test_an_embedder_that_returns_no_usable_vectors_is_reported(open_store, result):
    class Odd(Words):
        def embed_documents(self, texts):
            return result

    ann = open_store(embedder=Odd()).namespace("ann")
    with pytest.raises(EmbedderError, match="words"):
        ann.remember("A note")
    assert ann.count() == 0


def test_a_collection_has_its_own_embedder_until_it_is_cleared(filled):
    filled.collection("pages", embedder=WIDE).remember("A page")
    with pytest.raises(EmbedderMismatchError):
        filled.collection("pages").remember("Another")
    filled.collection("pages").clear()
    assert filled.collection("pages").remember("Another").outcome == "added"


def test_stored_opens_a_store_without_its_embedder(filled, open_store):
    ann = open_store(embedder=STORED).namespace("ann")
    assert texts(ann) == ["Porto now", "No vector"]
    with pytest.raises(EmbedderMismatchError):
        ann.remember("A note")


def test_reembed_changes_the_vectors_and_nothing_else(filled, ann, open_store):
    stale, before, progress = open_store().namespace("ann"), ann.list(status=None), []
    filled.reembed(WIDE, progress=lambda *step: progress.append(step))
    assert progress == [(3, 6), (6, 6)]
    assert ann.list(status=None) == before
    assert filled.embedder_name == "wide"
    assert finds(ann, "Porto now") and finds(
        open_store(embedder=WIDE).namespace("bob"), "Porto now"
    )
    with pytest.raises(EmbedderMismatchError):
        stale.remember("A note")


def test_reembed_shows_a_bar_and_can_compute_elsewhere(filled, ann, capsys):
    class Idle(Words):
        def embed_documents(self, texts):
            assert not texts

    filled.reembed(Idle("wide", 256), via=WIDE)
    assert "100%" in capsys.readouterr().err
    assert finds(ann, "Porto now")


def test_a_reembed_interrupted_while_embedding_changes_nothing(filled, ann, folder):
    def interrupt(done, total):
        raise KeyboardInterrupt

    before = files(folder)
    with pytest.raises(KeyboardInterrupt):
        filled.reembed(WIDE, progress=interrupt)
    assert files(folder) == before
    assert finds(ann, "Porto now")


@pytest.mark.parametrize("first_use", [[], ["A later note"]])
def test_a_reembed_interrupted_after_the_switch_finishes_at_next_use(
    open_shared, shared, first_use
):
    def interrupt():
        raise KeyboardInterrupt

    store = open_shared()
    store.namespace("ann").remember("A note")
    shared.before("rewrite", interrupt)
    with pytest.raises(KeyboardInterrupt):
        store.reembed(WIDE, progress=quietly)
    ann = open_shared(embedder=WIDE).namespace("ann")
    ann.remember_many(first_use)
    assert finds(ann, "A note")


def test_writes_made_during_a_reembed_move_with_it(filled, open_store):
    def write(done, total):
        if done == total:
            for user in ("ann", "cy"):
                other.namespace(user).remember("Said meanwhile")

    other = open_store()
    filled.reembed(WIDE, progress=write)
    assert all(finds(filled.namespace(user), "Said meanwhile") for user in ("ann", "cy"))
