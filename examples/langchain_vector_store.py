"""StareVectorStore in place of Chroma or FAISS."""

from tempfile import TemporaryDirectory

from stare_langchain import StareVectorStore

with TemporaryDirectory() as folder:
    vector_store = StareVectorStore(folder)  # was Chroma(persist_directory=folder)

    vector_store.add_texts(["I live in Leeds."])
    vector_store.add_texts(["I live in Porto now."])
    for document in vector_store.as_retriever().invoke("Where do I live?"):
        print(document.page_content)
