"""Flat similarity beside stare-memory on the same memories. It needs no key.

The first run downloads the local models.
"""

from collections.abc import Callable
from importlib.util import find_spec
from tempfile import TemporaryDirectory

from stare_memory import MemoryStore, Namespace

Search = Callable[[str], str]

MEMORIES = [
    "I live in Leeds.",
    "I promised Maya I would send the signed contract by tomorrow.",
    "Today I had a cheese sandwich for lunch.",
    "It is a bit cloudy today.",
    "I saw a funny cat video this morning.",
    "Finally unpacked: home is Porto now.",
]
QUESTIONS = {
    "A promise rises above trivia": "What should I do today?",
    "A changed fact replaces the old one": "Where do I live?",
}


def flat(store: MemoryStore) -> Search:
    """The same embedder and nothing else, as in a plain vector store."""
    texts = store.collection("flat")
    texts.remember_many({"text": text, "kind": "document"} for text in MEMORIES)
    return lambda question: texts.recall(question, mode="similarity")[0].record.text


def core(ann: Namespace) -> Search:
    return lambda question: ann.recall(question)[0].record.text


def langchain(ann: Namespace) -> Search:
    from stare_langchain import StareRetriever

    retriever = StareRetriever(memory=ann)
    return lambda question: retriever.invoke(question)[0].page_content


def llamaindex(ann: Namespace) -> Search:
    from stare_llamaindex import StareRetriever

    retriever = StareRetriever(memory=ann)
    return lambda question: retriever.retrieve(question)[0].text


def through(adapter: Callable[[Namespace], Search], package: str, ann: Namespace) -> Search:
    if find_spec(package):
        return adapter(ann)
    return lambda _: f"(needs: pip install 'stare-memory[{adapter.__name__}]')"


def main() -> None:
    with TemporaryDirectory() as folder, MemoryStore(folder) as store:
        ann = store.namespace("ann")
        print("Ann says:")
        for text in MEMORIES:
            ann.remember(text)
            print(f"  {text}")

        searches = {
            "flat similarity": flat(store),
            "stare-memory": core(ann),
            "  in LangChain": through(langchain, "langchain_core", ann),
            "  in LlamaIndex": through(llamaindex, "llama_index", ann),
        }
        for point, question in QUESTIONS.items():
            print(f'\n{point}: "{question}"')
            for name, search in searches.items():
                print(f"  {name:<17}{search(question)}")

        print("\nNothing is lost:")
        for record in ann.history(ann.recall("Where do I live?")[0].record.id):
            print(f"  {record.status:<17}{record.text}")


if __name__ == "__main__":
    main()
