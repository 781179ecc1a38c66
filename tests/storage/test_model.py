"""Random operations on two handles, checked after each against a plain model of the rules."""

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta

USERS = (("acme",), ("acme", "ann"), ("acmeann",))
STEPS = {"memory": 600, "folder": 150, "s3": 60, "postgresql": 120}


@dataclass
class Item:
    text: str
    at: datetime
    slot: str | None = None
    task: str | None = None
    pending: bool = False
    ended_at: datetime | None = None
    ended_by: str | None = None
    links: set = field(default_factory=set)

    @property
    def status(self):
        return "pending" if self.pending else "superseded" if self.ended_at else "current"


class Model(dict):
    """A namespace's items by id, in order of arrival."""

    def settle(self, id):
        """A value ends those that stood when it was said, and is ended by the next one said."""
        new = self[id]
        standing = {
            other: item
            for other, item in self.items()
            if other != id
            and item.slot == new.slot
            and not item.pending
            and not (item.ended_at and item.ended_at <= new.at)
        }
        for item in standing.values():
            if item.at < new.at:
                item.ended_at, item.ended_by = new.at, id
        if later := [(item.at, other) for other, item in standing.items() if item.at > new.at]:
            new.ended_at, new.ended_by = min(later)

    def remove(self, ids, history=False):
        doomed = [id for id in ids if id in self]
        for id in doomed if history else ():
            doomed += [old for old, item in self.items() if item.ended_by == id]
        for id in doomed:
            del self[id]
        for item in self.values():
            item.links -= set(doomed)
            item.ended_by = None if item.ended_by in doomed else item.ended_by
        return len(doomed)


class Machine:
    def __init__(self, open_handle, clock, path, seed):
        self.open_handle, self.clock, self.path = open_handle, clock, path
        self.rng = random.Random(seed)
        self.stores = [open_handle(), open_handle()]
        self.models = {user: Model() for user in USERS}
        self.steps = 0

    def step(self):
        self.steps += 1
        self.clock.advance(minutes=10)
        self.user = self.rng.choices(USERS, (1, 4, 1))[0]
        self.store, self.model = self.rng.choice(self.stores), self.models[self.user]
        self.memory = self.store.namespace(*self.user)
        weights = {
            self.fact: 10,
            self.page: 4,
            self.repeat: 2,
            self.approve: 3,
            self.link: 3,
            self.forget: 4,
            self.close_task: 1,
            self.purge: 1,
            self.reopen: 1,
            self.round_trip: 1,
            self.clear: 0.3,
            self.erase: 0.3,
        }
        self.rng.choices(list(weights), weights.values())[0]()
        self.check(self.rng.choice(self.stores).namespace(*self.user), self.model)
        other = self.rng.choice(USERS)
        self.check(self.store.namespace(*other), self.models[other])

    def check(self, memory, model):
        found = {
            r.id: (r.text, r.status, r.valid_until, r.superseded_by, {k.target for k in r.links})
            for r in memory.list(status=None)
        }
        assert found == {
            id: (i.text, i.status, i.ended_at, (i.ended_by,) if i.ended_by else (), i.links)
            for id, i in model.items()
        }
        recalled = {hit.record.id for hit in memory.recall("Text", 1000, mode="similarity")}
        assert recalled == {id for id, i in model.items() if i.status == "current" and not i.task}

    def some(self, suits=lambda item: True):
        ids = [id for id, item in self.model.items() if suits(item)]
        return self.rng.sample(ids, min(len(ids), 1))

    def fact(self):
        late = timedelta(minutes=self.rng.choice((0, 0, 50, 300)), seconds=-self.steps / 1000)
        item = Item(f"Text {self.steps}", self.clock.now - late, self.rng.choice("pq"))
        item.pending = self.rng.random() < 0.2
        role = "assistant" if item.pending else "user"
        write = self.memory.remember(
            item.text, at=item.at, role=role, subject="x", predicate=item.slot
        )
        self.model[write.record.id] = item
        if not item.pending:
            self.model.settle(write.record.id)

    def page(self):
        id, task = f"page {self.rng.randrange(4)}", self.rng.choice((None, "trip"))
        links = self.model[id].links if id in self.model else set()
        self.model[id] = item = Item(f"Text {self.steps}", self.clock.now, task=task, links=links)
        self.memory.remember(item.text, id=id, kind="document", task=task)

    def repeat(self):
        for id in self.some(lambda item: item.slot and item.status == "current"):
            item = self.model[id]
            write = self.memory.remember(item.text, at=item.at, subject="x", predicate=item.slot)
            assert (write.outcome, write.record.id) == ("duplicate", id)

    def approve(self):
        for id in self.some(lambda item: item.pending):
            self.memory.approve(id)
            self.model[id].pending = False
            self.model.settle(id)

    def link(self):
        for source, target in zip(self.some(), self.some(), strict=True):
            if source != target:
                self.memory.link(source, "related", target)
                self.model[source].links.add(target)

    def forget(self):
        ids, history = [*self.some(), "unknown"], self.rng.random() < 0.7
        assert self.memory.forget(ids, history=history) == self.model.remove(ids, history)

    def close_task(self):
        ids = [id for id, item in self.model.items() if item.task]
        assert self.memory.close_task("trip") == self.model.remove(ids)

    def clear(self):
        assert self.memory.clear() == self.model.remove(list(self.model))

    def erase(self):
        below = [m for user, m in self.models.items() if user[: len(self.user)] == self.user]
        assert self.store.erase(*self.user) == sum(m.remove(list(m)) for m in below)
        assert self.user not in self.store.namespaces()

    def purge(self):
        self.store.purge()

    def reopen(self):
        self.stores[self.rng.randrange(2)] = self.open_handle()

    def round_trip(self):
        copy = self.store.namespace(f"copy {self.steps}")
        assert self.memory.export(self.path) == copy.load(self.path) == len(self.model)
        self.check(copy, self.model)


def test_a_store_follows_the_model(uri, open_store, clock, tmp_path, request):
    only = open_store(uri, config={"cache_bytes": 0})
    open_handle = (lambda: only) if uri == "memory://" else lambda: open_store(uri)
    steps = STEPS[request.node.callspec.params["uri"]]
    machine = Machine(open_handle, clock, tmp_path / "export.jsonl", seed=steps)
    for _ in range(steps):
        machine.step()
