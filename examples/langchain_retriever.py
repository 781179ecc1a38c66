"""StareRetriever in a chain, and the memory tools on the same user."""

from tempfile import TemporaryDirectory

from stare_langchain import StareRetriever, memory_tools
from stare_memory import MemoryStore

with TemporaryDirectory() as folder, MemoryStore(folder) as store:
    store.namespace("ann").remember_many(["I live in Leeds.", "I live in Porto now."])
    config = {"configurable": {"user_id": "ann"}}

    retriever = StareRetriever(memory=store, k=4)  # was vector_store.as_retriever()
    chain = retriever | (lambda documents: "\n".join(d.page_content for d in documents))
    print(chain.invoke("Where do I live?", config))

    remember, recall = memory_tools(store)  # for create_agent(model, tools=...)
    print(recall.invoke({"query": "Where does the user live?"}, config))
