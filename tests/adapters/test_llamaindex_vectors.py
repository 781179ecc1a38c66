import random
from datetime import UTC, datetime

import pytest
from llama_index.core import Document, VectorStoreIndex
from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import VectorMemoryBlock
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import (
    ImageNode,
    IndexNode,
    NodeRelationship,
    RelatedNodeInfo,
    TextNode,
)
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores import (
    FilterOperator,
    MetadataFilter,
    MetadataFilters,
    SimpleVectorStore,
    VectorStoreQuery,
)

from stare_llamaindex import StareRetriever, StareVectorStore
from stare_memory import InvalidInputError
from tests.adapters.scripted import LlamaMiniLM

LEEDS, PORTO, WHERE = "I live in Leeds.", "I live in Porto now.", "Where do I live?"
NAMES, NUMBERS = ["ann", "anna", "O'Brien", "ANN", ""], [0, 1, 1.5, 2]


@pytest.fixture
def vectors(store):
    return StareVectorStore(store)


@pytest.fixture
def index(vectors):
    return VectorStoreIndex.from_vector_store(vectors, LlamaMiniLM())


def node(id, source=None, vector=(1, 0), **metadata):
    related = {NodeRelationship.SOURCE: RelatedNodeInfo(node_id=source or "")}
    fields = {"relationships": related if source else {}, "metadata": metadata}
    return TextNode(id_=id, text=f"text {id}", embedding=list(vector), **fields)


def where(key, operator, value):
    return MetadataFilter(key=key, operator=operator, value=value)


def random_filter(rng, operator):
    key, values = rng.choice([("the name", NAMES), ("n", NUMBERS)])
    if operator.name in ("IN", "NIN"):
        return where(key, operator, rng.sample(values, 2) if key != "n" else [1.0, 1.5])
    if operator.name in ("ANY", "ALL"):
        return where("tags", operator, rng.sample(NAMES, 2))
    if operator.name in ("CONTAINS", "IS_EMPTY"):
        return where(rng.choice(["tags", "the name"]), operator, rng.choice(NAMES))
    if operator.name.startswith("TEXT"):
        return where("the name", operator, rng.choice(NAMES))
    return where(key, operator, rng.choice(values))


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_the_simple_store(seed):
    rng = random.Random(seed)
    both = ours, theirs = StareVectorStore("memory://", mode="documents"), SimpleVectorStore()

    def vector():
        return [rng.gauss(0, 3) for _ in range(6)]

    for operator in [*FilterOperator] * 3:
        metadata = {"the name": rng.choice([*NAMES, None]), "n": rng.choice(NUMBERS)}
        metadata["tags"] = rng.sample(NAMES, rng.randrange(4))
        metadata = dict(rng.sample(list(metadata.items()), rng.randint(1, 3)))
        added = node(f"n{rng.randrange(25)}", f"d{rng.randrange(9)}", vector(), **metadata)
        parts = [random_filter(rng, operator), random_filter(rng, rng.choice([*FilterOperator]))]
        condition = rng.choice(["and", "or", "not"])
        filters = MetadataFilters(filters=parts[: rng.choice([0, 1, 1, 2])], condition=condition)
        query = VectorStoreQuery(vector(), 8, filters=filters, mode=rng.choice(["default", "mmr"]))
        source, ids, roll = f"d{rng.randrange(9)}", [f"n{rng.randrange(25)}"], rng.random()
        for store in both:
            store.add([added])
            if roll < 0.1:
                store.delete(source)
            elif roll < 0.3:
                store.delete_nodes(ids, filters)
        got, wanted = ours.query(query, mmr_threshold=0.6), theirs.query(query, mmr_threshold=0.6)
        assert got.ids == wanted.ids == [found.node_id for found in got.nodes]
        assert got.similarities == pytest.approx(wanted.similarities, abs=1e-5)


def test_groups_nest_and_queries_narrow_by_id(vectors):
    vectors.add([node("a", "x", n=1), node("b", "x", n=2), node("c", "y", n="3", doc_id="own")])

    def ids(**fields):
        return vectors.query(VectorStoreQuery([1, 0], 9, **fields)).ids

    inner = MetadataFilters(filters=[where("n", ">", 1), where("n", "==", "3")], condition="not")
    nested = MetadataFilters(filters=[inner, where("doc_id", "==", "own")], condition="or")
    assert ids(filters=nested) == ["a", "c"]
    assert ids(filters=MetadataFilters(filters=[where("ref_doc_id", "==", "y")])) == ["c"]
    assert ids(doc_ids=["x"], node_ids=["b", "c"]) == ["b"]
    assert ids(node_ids=[]) == ["a", "b", "c"]


def test_nodes_come_back_whole(folder):
    metadata = {"when": datetime(2026, 1, 1, tzinfo=UTC), "doc_id": 3, "deep": {"a": [1, None]}}
    source = Document(text="One sentence here. " * 40, metadata=metadata)
    chunks = SentenceSplitter(chunk_size=110, chunk_overlap=0)([source])
    chunks[0].excluded_llm_metadata_keys, chunks[0].text_template = ["deep"], "{content}!"
    nodes = [
        *chunks,
        source,
        IndexNode(text="i", index_id="x"),
        ImageNode(image="AAAA"),
        TextNode(),
    ]
    StareVectorStore(folder).add([one.model_copy(update={"embedding": [1, 0]}) for one in nodes])
    assert StareVectorStore(folder).get_nodes([one.node_id for one in nodes]) == nodes


async def test_handles_share_writes_and_deletes_are_exact(folder):
    first, second = StareVectorStore(folder), StareVectorStore(folder)
    await first.adelete("unknown")
    assert (await first.aquery(VectorStoreQuery([1, 0]))).nodes == []
    await first.async_add([node("baker's"), node('12"'), node("plain")])
    await second.async_add([node("a", "o'b"), node("b", n=1), node("plain")])
    await first.adelete_nodes(["baker's", '12"'])
    await first.adelete_nodes([])
    await first.adelete("o'b")
    await first.adelete_nodes(filters=MetadataFilters(filters=[where("n", "==", 1)]))
    assert [found.node_id for found in await second.aget_nodes()] == ["plain"]
    await second.aclear()
    assert first.get_nodes() == []


def test_an_inserted_fact_replaces_the_old_one(index, vectors):
    index.insert(Document(text=LEEDS))
    index.insert(Document(text=PORTO))
    assert [found.text for found in index.as_retriever().retrieve(WHERE)] == [PORTO]
    assert [found.text for found in vectors.get_nodes()] == [LEEDS, PORTO]


def test_word_and_hybrid_modes(index):
    rare, near = "Part ZX-81 was shipped.", "The automobile needs new tyres."
    index.insert_nodes([TextNode(text=text) for text in (rare, near, "Pears are ripe.")])

    def found(mode, **options):
        retriever = index.as_retriever(vector_store_query_mode=mode, **options)
        return [hit.text for hit in retriever.retrieve("car wheels vehicle repair garage shipped")]

    assert found("text_search") == found("sparse") == found("hybrid", alpha=0) == [rare]
    assert found("hybrid", alpha=1, hybrid_top_k=1) == [near]
    assert found("hybrid") == [rare, near]
    with pytest.raises(InvalidInputError, match="svm"):
        found("svm")


def test_an_ingestion_pipeline_upserts(vectors):
    pipeline = IngestionPipeline(
        transformations=[SentenceSplitter(), LlamaMiniLM()],
        docstore=SimpleDocumentStore(),
        vector_store=vectors,
    )
    for text in ("Draft one.", "Draft two.", "Draft two."):
        pipeline.run(documents=[Document(id_="a", text=text), Document(id_="b", text="Pears.")])
    assert sorted(found.text for found in vectors.get_nodes()) == ["Draft two.", "Pears."]


async def test_a_vector_memory_block_keeps_every_transcript(vectors):
    block = VectorMemoryBlock(vector_store=vectors, embed_model=LlamaMiniLM())
    assert not await block.aget([ChatMessage(WHERE)], session_id="s")
    for text in (LEEDS, PORTO):
        await block.aput([ChatMessage(text)], session_id="s")
    recalled = await block.aget([ChatMessage(WHERE)], session_id="s")
    assert "Leeds" in recalled and "Porto" in recalled


async def test_the_retriever_explains_to_the_caller_and_not_to_the_model(store, ann):
    ann.remember_many([LEEDS, PORTO, {"text": "I like pears.", "metadata": {"topic": "food"}}])
    (best,) = await StareRetriever(store, 1, user_id="ann", explain=True).aretrieve(WHERE)
    assert best.node.get_content("llm") == PORTO and best.metadata["why"]
    food = MetadataFilters(filters=[where("topic", "==", "food")])
    assert [n.text for n in StareRetriever(ann, filters=food).retrieve(WHERE)] == ["I like pears."]
    with pytest.raises(InvalidInputError, match="user_id"):
        StareRetriever(memory=store)
