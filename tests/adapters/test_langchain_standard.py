import pytest
from langchain_tests import integration_tests as standard

from stare_langchain import StareRetriever, StareVectorStore
from stare_memory import MemoryStore


class TestVectorStore(standard.VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, folder):
        return StareVectorStore(folder, self.get_embeddings())


class TestRetriever(standard.RetrieversIntegrationTests):
    @property
    def retriever_constructor(self):
        return StareRetriever

    @property
    def retriever_constructor_params(self):
        ann = MemoryStore("memory://").namespace("ann")
        ann.remember_many(["I live in Leeds.", "I like pears.", "I have a dog.", "I play chess."])
        return {"memory": ann}

    @property
    def retriever_query_example(self):
        return "Where do I live?"
