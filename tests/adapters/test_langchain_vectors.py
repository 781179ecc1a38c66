from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import InMemoryVectorStore

from stare_langchain import StareRetriever, StareVectorStore
from stare_memory import EmbedderMismatchError, FilterError, InvalidInputError, WrongTypeError
from tests.adapters.scripted import ChainMiniLM

LEEDS, PORTO, WHERE = "I live in Leeds.", "I live in Porto now.", "Where do I live?"


@pytest.fixture
def vectors(store):
    return StareVectorStore(store)


def found(vectors, query=WHERE, **options):
    return sorted(doc.page_content for doc in vectors.similarity_search(query, **options))


def test_a_changed_fact_replaces_the_old_one_whose_id_is_kept(vectors, store):
    (old,) = vectors.add_texts([LEEDS], [{"timestamp": 1}])
    (new,) = vectors.add_texts([PORTO], [{"timestamp": 2}])
    assert found(vectors) == found(vectors, "Where did I use to live?") == [PORTO]
    vectors.delete([new])
    assert [doc.page_content for doc in vectors.get_by_ids([old, new])] == [LEEDS]
    assert store.namespaces() == []


@pytest.mark.parametrize(
    ("first", "second", "options", "current"),
    [
        ({"user_id": "ann"}, {"user_id": "bob"}, {}, 2),
        ({"source": "a.pdf"}, {"source": "a.pdf"}, {}, 2),
        ({"at": "home"}, {"at": "work"}, {}, 2),
        ({}, {}, {"mode": "documents"}, 2),
        ({"u": "ann", "turn": 1}, {"u": "ann", "turn": 2}, {"scope_keys": ["u"]}, 1),
        ({"u": "ann"}, {"u": "bob"}, {"scope_keys": ["u"]}, 2),
    ],
)
def test_only_memories_in_one_scope_are_compared(store, first, second, options, current):
    vectors = StareVectorStore(store, **options)
    vectors.add_texts([LEEDS], [first])
    vectors.add_texts([PORTO], [second])
    assert len(found(vectors)) == current


def test_a_batch_retires_nothing_unless_it_is_dated(store):
    undated, dated = (StareVectorStore(store, collection=name) for name in "ab")
    undated.add_texts([LEEDS, PORTO])
    dated.add_texts([PORTO, LEEDS], [{"at": "2026-02-01"}, {"at": date(2025, 1, 1)}])
    assert (found(undated), found(dated)) == ([LEEDS, PORTO], [PORTO])
    assert found(dated, as_of=datetime(2025, 6, 1)) == [LEEDS]
    undated.add_texts(["I live in Oslo now."])
    assert LEEDS not in found(undated)


def test_metadata_comes_back_as_given_from_another_handle(folder):
    when = datetime(2026, 1, 2, 3, tzinfo=UTC)
    metadata = {
        "source": "x.pdf",
        "id": 1,
        "seen": when,
        "naive": datetime(2020, 1, 1),
        "none": None,
        "deep": {"$type": [date(2020, 1, 1), (1, 2)], 3: {4}},
        "cost": Decimal("1.10"),
        "file": Path("a/b"),
        "raw": b"\0",
        "most": float("inf"),
    }
    reader, writer = StareVectorStore(folder), StareVectorStore(folder)
    assert reader.similarity_search("page") == []
    writer.add_documents([Document("A page.", id="a", metadata=metadata)])
    earlier = {"seen": {"$gt": when - timedelta(hours=1)}}
    assert reader.similarity_search("page", filter=earlier) == [
        Document("A page.", id="a", metadata=metadata)
    ]


def test_filters_apply_before_top_k(vectors):
    vectors.add_texts([LEEDS, PORTO, "Pears."], [{"u": "ann", "n": 1}, {"u": "O'B"}, {"n": 3}])
    assert found(vectors, k=1, filter={"n": {"$gt": 1}}) == ["Pears."]
    assert found(vectors, filter={"$or": [{"u": "O'B"}, {"n": {"$in": [1]}}]}) == [LEEDS, PORTO]
    assert found(vectors, k=1, filter=lambda doc: "u" not in doc.metadata) == ["Pears."]
    vectors.delete(filter={"u": "ann"})
    assert found(vectors) == [PORTO, "Pears."]


def test_ids_are_kept_and_deleted_exactly(vectors):
    assert vectors.delete(["early"]) and vectors.delete([]) and vectors.add_texts([]) == []
    ids = vectors.add_texts((text for text in [LEEDS] * 4), ids=["baker's", '12"', None, None])
    ids += vectors.add_documents([Document("", id="blank")], ids=None)
    vectors.delete(ids[:3])
    assert [doc.id for doc in vectors.get_by_ids(ids)] == ids[3:] == [ids[3], "blank"]
    assert len(set(ids)) == 5


def test_documents_mode_agrees_with_a_plain_store():
    embedding = DeterministicFakeEmbedding(size=16)
    texts, vector = [f"text {n}" for n in range(40)], embedding.embed_query("x")
    ours, theirs = (
        cls.from_texts(texts, embedding, ids=texts, **options)
        for cls, options in ((StareVectorStore, {"mode": "documents"}), (InMemoryVectorStore, {}))
    )
    for search in (
        lambda s: s.similarity_search("", 7),
        lambda s: s.similarity_search_by_vector(vector, 40),
        lambda s: s.max_marginal_relevance_search("query", 5, lambda_mult=0.3),
        lambda s: s.max_marginal_relevance_search_by_vector(vector, 5, 10),
    ):
        assert search(ours) == search(theirs)
    cosines = [score for _, score in theirs.similarity_search_with_score("query", 40)]
    scores = [score for _, score in ours.similarity_search_with_score("query", 40)]
    relevance = [score for _, score in ours.similarity_search_with_relevance_scores("query", 40)]
    assert scores == pytest.approx(cosines, abs=1e-5)
    assert relevance == [max(score, 0) for score in scores]


async def test_ready_vectors_set_the_width(vectors):
    await vectors.aadd_embeddings([("east", [3, 0]), ("north", [0, 1])])
    assert (await vectors.asimilarity_search_by_vector([1, 0.1], 1))[0].page_content == "east"
    with pytest.raises(EmbedderMismatchError, match="width 2"):
        vectors.add_embeddings([("up", [0, 0, 1])])


def test_another_model_of_the_same_width_is_refused(folder):
    StareVectorStore(folder, DeterministicFakeEmbedding(size=384)).add_texts([LEEDS])
    with pytest.raises(EmbedderMismatchError, match=r"DeterministicFakeEmbedding.*ChainMiniLM"):
        StareVectorStore(folder, ChainMiniLM()).similarity_search(WHERE)


def test_the_indexing_api_replaces_and_cleans_up(vectors):
    manager = InMemoryRecordManager("test")

    def sync(*texts):
        docs = [Document(text, metadata={"source": "a"}) for text in texts]
        result = index(docs, manager, vectors, cleanup="full", key_encoder="sha256")
        return result["num_added"], result["num_deleted"]

    assert (sync(LEEDS, "Pears."), sync(LEEDS, PORTO)) == ((2, 0), (1, 1))
    assert found(vectors) == [LEEDS, PORTO]


def test_with_a_namespace_it_shares_the_users_memories(ann):
    ann.remember(LEEDS)
    vectors = StareVectorStore(ann, ChainMiniLM())
    vectors.add_texts([PORTO])
    assert found(vectors) == [record.text for record in ann.list()] == [PORTO]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda v: v.delete(), InvalidInputError, "ids or a filter"),
        (lambda v: v.add_texts(["a"], metadata=[{}]), InvalidInputError, "metadata"),
        (lambda v: v.add_documents(["a"]), WrongTypeError, "Document"),
        (lambda v: v.add_texts("text"), WrongTypeError, "list"),
        (lambda v: v.add_texts(["a", 3]), WrongTypeError, "text"),
        (lambda v: v.add_texts(["a", "b"], ids=["1"]), InvalidInputError, "1 ids for 2"),
        (lambda v: v.add_texts(["a"], [{"k": object()}]), WrongTypeError, r"metadata\['k'\]"),
        (lambda v: v.similarity_search("a", filter={"n": {"$near": 1}}), FilterError, "near"),
        (lambda v: v.similarity_search("a", where={"n": 1}), InvalidInputError, "where"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(vectors, call, error, cause):
    with pytest.raises(error, match=cause):
        call(vectors)
    assert vectors.namespace.count() == 0


async def test_the_retriever_takes_its_user_and_settings_from_the_call(store, ann):
    ann.remember_many([LEEDS, PORTO, {"text": "I like pears.", "metadata": {"topic": "food"}}])
    retriever, config = StareRetriever(memory=store, k=1), {"configurable": {"user_id": "ann"}}
    (doc,) = await retriever.ainvoke(WHERE, config, explain=True)
    assert doc.page_content == PORTO
    assert sum(doc.metadata["why"].values()) == pytest.approx(doc.metadata["score"])
    assert retriever.invoke(WHERE, config, filter={"topic": "food"})[0].metadata == {
        "topic": "food"
    }
    assert retriever.invoke(WHERE, user_id="bob") == []
    with pytest.raises(InvalidInputError, match="user_id"):
        retriever.invoke(WHERE)
