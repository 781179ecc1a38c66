"""StareVectorStore behind a LlamaIndex index, and StareRetriever on one user's memory."""

from tempfile import TemporaryDirectory

from llama_index.core import Document, MockEmbedding, VectorStoreIndex

from stare_llamaindex import StareRetriever, StareVectorStore
from stare_memory import MemoryStore

embed_model = MockEmbedding(embed_dim=8)  # stands in for yours

with TemporaryDirectory() as folder, MemoryStore(folder) as store:
    index = VectorStoreIndex.from_vector_store(StareVectorStore(store), embed_model)  # the one line

    index.insert(Document(text="I live in Leeds."))
    index.insert(Document(text="I live in Porto now."))
    print([node.text for node in index.as_retriever().retrieve("Where do I live?")])

    store.namespace("ann").remember_many(["I live in Leeds.", "I live in Porto now."])
    retriever = StareRetriever(memory=store, user_id="ann")  # was index.as_retriever()
    print([node.text for node in retriever.retrieve("Where do I live?")])
