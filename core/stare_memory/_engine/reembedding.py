from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from .._index.vectors import Vectors
from .embedding import Embedding
from .engine import Engine
from .log import batched
from .space import STORE_EMBEDDER, Space, embed_missing

Progress = Callable[[int, int], object]
"""Called with the number of records done and the number in all."""


def reembed(
    engine: Engine,
    spaces: Sequence[Space],
    embedding: Embedding,
    bulk: Embedding,
    switch: Callable[[], None],
    progress: Progress | None,
) -> None:
    """Embed everything while changing nothing, then switch the store in one commit.

    A namespace that the last step does not reach is brought up to date at its next use.
    """
    total = 0
    for space in spaces:
        with space.reading() as snapshot:
            total += len(snapshot.state.position_of)
    ready: dict[Space, dict[tuple[str, str], Vectors]] = {space: {} for space in spaces}
    done = 0
    with _reporting(progress) as report:
        for space, vectors in ready.items():
            with space.reading() as snapshot:
                entries = list(snapshot.state.entries())
            for batch in batched(entries, 512):
                embed_missing(bulk, batch, vectors)
                report(done := done + len(batch), total)
    (stored,) = engine.catalog.get(STORE_EMBEDDER)
    generation = stored["generation"] + 1 if stored else 1
    moved = {"identity": embedding.identity(), "generation": generation}
    engine.catalog.put({STORE_EMBEDDER: moved}, replace=True)
    switch()
    for space, vectors in ready.items():
        space.refresh_vectors(vectors)


@contextmanager
def _reporting(progress: Progress | None) -> Iterator[Progress]:
    if progress:
        yield progress
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True)) as bar:
        task = bar.add_task("Embedding", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
