"""StareStore in place of InMemoryStore, so that items outlive the process."""

from tempfile import TemporaryDirectory

from langgraph.config import get_store
from langgraph.func import entrypoint

from stare_langchain import StareStore

with TemporaryDirectory() as folder:

    @entrypoint(store=StareStore(folder))  # was store=InMemoryStore()
    def move_to(city: str) -> None:
        get_store().put(("users", "ann"), "home", {"city": city})

    move_to.invoke("Leeds")
    move_to.invoke("Porto")
    for item in StareStore(folder).search(("users",)):
        print(item.namespace, item.key, item.value)
