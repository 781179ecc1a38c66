"""A package's own documentation, added in batches on default settings, loses no chunk."""

from pydoc_data.topics import topics

from langchain_core.documents import Document as ChainDocument
from langchain_text_splitters import RecursiveCharacterTextSplitter
from llama_index.core import Document, VectorStoreIndex
from llama_index.core.node_parser import SentenceSplitter

import stare_langchain
import stare_llamaindex
from tests.adapters.scripted import LlamaMiniLM

PAGES = {name: text for name, text in topics.items() if len(text) < 2500}
QUERY = "How does the assert statement work?"


def test_langchain(folder):
    splitter = RecursiveCharacterTextSplitter(chunk_size=250, chunk_overlap=40)
    chunks = splitter.split_documents(
        ChainDocument(text, metadata={"source": name}) for name, text in PAGES.items()
    )
    vectors = stare_langchain.StareVectorStore(folder)
    ids = [
        id for n in range(0, len(chunks), 64) for id in vectors.add_documents(chunks[n : n + 64])
    ]
    found = vectors.similarity_search(QUERY, k=1000)
    assert len(ids) > 200 and {doc.id for doc in found} == set(ids)
    assert found[0].metadata == {"source": "assert"}


def test_llamaindex(folder):
    pages = [Document(id_=name, text=text) for name, text in PAGES.items()]
    nodes = SentenceSplitter(chunk_size=64, chunk_overlap=8)(pages)
    vectors = stare_llamaindex.StareVectorStore(folder)
    index = VectorStoreIndex.from_vector_store(vectors, LlamaMiniLM(), insert_batch_size=64)
    index.insert_nodes(nodes)
    found = index.as_retriever(similarity_top_k=1000).retrieve(QUERY)
    assert len(nodes) > 200 and {hit.node_id for hit in found} == {n.node_id for n in nodes}
    assert found[0].node.ref_doc_id == "assert"
