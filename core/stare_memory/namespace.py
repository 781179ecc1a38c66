from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._engine import checks
from ._engine.aio import in_thread
from ._engine.space import Space
from ._engine.transaction import Transaction
from ._index.filters import compile_filter
from ._index.snapshot import Snapshot
from ._recall import listing
from ._recall.context import build_context
from ._recall.request import request_from
from ._recall.search import search
from ._write import forgetting, placing, revising, transfer
from .errors import NotFoundError
from .hooktypes import Draft
from .records import (
    Confirmation,
    Context,
    Hit,
    Link,
    Mode,
    Record,
    Relation,
    Review,
    Status,
    Where,
    Write,
)

Item = str | Mapping[str, Any] | Draft
Ids = str | Iterable[str]


class Namespace:
    """One user's memory. Get it from `MemoryStore.namespace`; docs/api.md is the reference."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._engine = space.engine

    def __repr__(self) -> str:
        return f"Namespace{self.labels!r}"

    @property
    def labels(self) -> tuple[str, ...]:
        return self._space.labels

    def remember(self, text: str, **fields: Any) -> Write:
        """Store a text, and supersede what it makes untrue."""
        return self.remember_many([{**fields, "text": text}])[0]

    def remember_many(self, items: Iterable[Item]) -> builtins.list[Write]:
        """Store texts, or dicts of `text` and fields, in order and in one commit."""
        return placing.remember(self._space, self.analyse(items))

    def analyse(self, items: Iterable[Item]) -> builtins.list[Draft]:
        """Classify, embed and score without storing. `remember_many` takes the result."""
        if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
            raise checks.wrong_type("items", "a list of texts or dicts", items)
        return placing.drafts_from(self._space, items)

    def recall(
        self,
        query: str,
        k: int = 10,
        *,
        mode: Mode = "auto",
        where: Where | None = None,
        task: str | None = None,
        as_of: datetime | None = None,
        weights: Mapping[str, float] | None = None,
        rerank: bool = False,
        vector: ArrayLike | None = None,
    ) -> builtins.list[Hit]:
        """The `k` records that best answer the query, best first."""
        request = request_from(
            self._space,
            query,
            k,
            mode=mode,
            where=where,
            task=task,
            as_of=as_of,
            weights=weights,
            rerank=rerank,
            vector=vector,
        )
        return search(self._space, request)

    def context(
        self,
        query: str,
        *,
        max_tokens: int,
        shared: Iterable[Namespace] = (),
        where: Where | None = None,
        task: str | None = None,
    ) -> Context:
        """The best memories for a prompt, in at most `max_tokens`. Empty if none fits."""
        others = [shared] if isinstance(shared, Namespace | str) else builtins.list(shared)
        for other in others:
            if not isinstance(other, Namespace):
                raise checks.wrong_type("Each of shared", "a Namespace", other)
        spaces = [other._space for other in others if isinstance(other, Namespace)]
        budget = checks.count("max_tokens", max_tokens)
        return build_context(self._space, query, budget, spaces, where, task)

    def get(self, id: str) -> Record | None:
        """The record with this id, whatever its status."""
        return next(iter(self.get_many([checks.string("id", id)])), None)

    def get_many(self, ids: Ids) -> builtins.list[Record]:
        """The records with these ids, in this order. Unknown ids are left out."""
        ids = checks.ids(ids)
        with self._space.reading() as snapshot:
            known = snapshot.state.position_of
            return snapshot.records(np.array([known[id] for id in ids if id in known], int))

    def list(
        self,
        where: Where | None = None,
        status: Status | None = "current",
        *,
        limit: int | None = None,
        offset: int = 0,
    ) -> builtins.list[Record]:
        """Matching records, oldest first. `status=None` gives every status."""
        start = checks.count("offset", offset)
        page = slice(start, None if limit is None else start + checks.count("limit", limit))
        with self._space.reading() as snapshot:
            return listing.in_order(snapshot, self._matching(snapshot, where, status), page)

    def count(self, where: Where | None = None, status: Status | None = "current") -> int:
        with self._space.reading() as snapshot:
            return int(self._matching(snapshot, where, status).sum())

    def history(self, id: str) -> builtins.list[Record]:
        """A fact's versions, oldest first. Empty for an unknown id."""
        with self._space.reading() as snapshot:
            known = checks.string("id", id) in snapshot.state.position_of
            return listing.history(snapshot, id) if known else []

    def links(self, id: str) -> builtins.list[Link]:
        """The links from and to a record."""
        with self._space.reading() as snapshot:
            return sorted(snapshot.state.references.links.get(checks.string("id", id), ()))

    def vectors(self, ids: Ids) -> dict[str, NDArray[np.float32]]:
        """Each known record's unit vectors, as rows."""
        ids = checks.ids(ids)
        with self._space.reading() as snapshot:
            known, index = snapshot.state.position_of, snapshot.state.vectors
            return {id: index.of(known[id]) for id in ids if id in known}

    def review(self) -> Review:
        """Pending records, doubtful conflicts, and durable facts due to be confirmed again."""
        with self._space.reading() as snapshot:
            return listing.review(snapshot)

    def link(self, source_id: str, relation: Relation, target_id: str) -> None:
        self.link_many([(source_id, relation, target_id)])

    def link_many(self, links: Iterable[tuple[str, Relation, str]]) -> None:
        checked = [checks.link(link) for link in links]
        self._space.write(lambda change: revising.link(change, checked))

    def approve(self, id: str, by: Confirmation = "human-review") -> Write:
        """Admit a pending record, or confirm a current one afresh."""
        id, by = checks.string("id", id), checks.choice("by", by, Confirmation)
        return self._revise(lambda change: revising.approve(self._engine, change, id, by))

    def reject(self, id: str) -> None:
        """Drop a pending record."""
        checks.string("id", id)
        self._remove(lambda change: revising.reject(change, id), history=False, receipts=True)

    def restore(self, id: str, *, by: str | None = None) -> Write:
        """Undo the supersessions and doubts on this record: all, or those of the record `by`."""
        checks.string("id", id)
        return self._revise(lambda change: revising.restore(change, id, by))

    def supersede(self, id: str, by: str) -> Write:
        """Rule that the record `by` replaces this one."""
        id, by = checks.string("id", id), checks.string("by", by)
        return self._revise(lambda change: revising.retire(change, id, by))

    def correct(self, id: str, text: str) -> Write:
        """Replace a record by a person's correction, which then ranks as a scar."""
        if (old := self.get(id)) is None:
            raise NotFoundError.of(id)
        return revising.correct(self._space, old, text)

    def reinforce(self, ids: Ids) -> None:
        """Note that these records were useful."""
        now = self._engine.now()
        self._update(ids, lambda r: {"reinforcements": r.reinforcements + 1, "touched_at": now})

    def resolve(self, id: str) -> None:
        """Note that this commitment is met."""
        now = self._engine.now()
        self._update([id], lambda record: {"resolved_at": record.resolved_at or now})

    def expire(self, ids: Ids, at: datetime | None) -> None:
        """Set when these records expire, or with None that they never do."""
        when = None if at is None else checks.moment("at", at, self._engine.config.zone)
        self._update(ids, lambda _: {"expires_at": when})

    def rescore(self) -> int:
        """Give stored records the scores of plugins added since. Returns how many changed."""
        return self._space.write(lambda change: revising.rescore(self._engine, change))

    def export(self, path: str | os.PathLike[str]) -> int:
        """Write every stored record as JSON Lines. Returns how many."""
        return transfer.export(self._space, Path(path))

    def load(self, path: str | os.PathLike[str]) -> int:
        """Add an export's records, except those already here or forgotten. Returns how many."""
        return transfer.load(self._space, Path(path))

    def forget(self, ids: Ids, *, history: bool = True) -> int:
        """Remove records, and unless `history` is off the versions that they wholly superseded."""
        ids = checks.ids(ids)
        return self._remove(lambda _: ids, history=history, receipts=history)

    def clear(self) -> int:
        """Remove every record."""
        return self._space.clear(receipts=True)

    def close_task(self, task: str) -> int:
        """Remove a task's records."""
        checks.name("task", task)
        return self._remove_chosen(lambda snapshot: forgetting.of_task(snapshot, task))

    def trim(self, keep: int) -> int:
        """Remove the least salient events until the journal holds `keep`."""
        keep = checks.count("keep", keep)
        return self._remove_chosen(lambda snapshot: forgetting.least_salient(snapshot, keep))

    def _matching(self, snapshot: Snapshot, where: Where | None, status: Status | None) -> Any:
        mask = snapshot.state.alive.values
        if status is not None:
            mask = snapshot.with_status(checks.choice("status", status, Status))
        matches = compile_filter(where, self._engine.config.zone)
        return mask & matches(snapshot) if matches else mask

    def _revise(self, plan: Callable[[Transaction], placing.Placed]) -> Write:
        return placing.commit(self._space, lambda change: [plan(change)])[0]

    def _update(self, ids: Ids, fields: Callable[[Record], dict[str, Any]]) -> None:
        ids = checks.ids(ids)

        def plan(change: Transaction) -> None:
            for entry in [change[id] for id in ids]:
                change.update(entry.changed(**fields(entry.record)))

        self._space.write(plan)

    def _remove(
        self, choose: Callable[[Transaction], Iterable[str]], *, history: bool, receipts: bool
    ) -> int:
        return self._space.write(
            lambda c: forgetting.forget(c, choose(c), history=history, receipts=receipts)
        )

    def _remove_chosen(self, choose: Callable[[Snapshot], Iterable[str]]) -> int:
        def chosen(change: Transaction) -> Iterable[str]:
            with change.lock:
                return choose(Snapshot(change.state, self._engine.config, self._engine.now()))

        return self._remove(chosen, history=False, receipts=True)

    aremember = in_thread(remember)
    aremember_many = in_thread(remember_many)
    aanalyse = in_thread(analyse)
    arecall = in_thread(recall)
    acontext = in_thread(context)
    aget = in_thread(get)
    aget_many = in_thread(get_many)
    alist = in_thread(list)
    acount = in_thread(count)
    ahistory = in_thread(history)
    alinks = in_thread(links)
    avectors = in_thread(vectors)
    areview = in_thread(review)
    alink = in_thread(link)
    alink_many = in_thread(link_many)
    aapprove = in_thread(approve)
    areject = in_thread(reject)
    arestore = in_thread(restore)
    asupersede = in_thread(supersede)
    acorrect = in_thread(correct)
    areinforce = in_thread(reinforce)
    aresolve = in_thread(resolve)
    aexpire = in_thread(expire)
    arescore = in_thread(rescore)
    aexport = in_thread(export)
    aload = in_thread(load)
    aforget = in_thread(forget)
    aclear = in_thread(clear)
    aclose_task = in_thread(close_task)
    atrim = in_thread(trim)
