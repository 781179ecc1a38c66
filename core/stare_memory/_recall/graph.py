"""Walks over links and shared entities."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._index.growing import Mask, Positions
from .._index.working_set import WorkingSet
from ..hooktypes import Floats
from ..records import Link

Path = tuple[Link, ...]

_LONGEST_WALK = 4
_MOST_REACHED = 32
_DAMPING = 0.75


def causal_walk(state: WorkingSet, start: int, reachable: Mask) -> Iterator[tuple[int, Path]]:
    """From a symptom onwards: to its cause, to what followed, and to the fix of any of them."""
    links, seen = state.references.links, {start}
    frontier: list[tuple[str, Path]] = [(state.value(start, "id"), ())]
    for id, path in frontier:
        for link in sorted(links.get(id, ())) if len(path) < _LONGEST_WALK else ():
            origin, onward = (link[2], link[0]) if link.relation == "fixes" else (link[0], link[2])
            if link.relation == "related" or origin != id or len(seen) > _MOST_REACHED:
                continue
            position = state.position_of.get(onward)
            if position is not None and position not in seen and reachable[position]:
                seen.add(position)
                frontier.append((onward, (*path, link)))
                yield position, (*path, link)


def linked(state: WorkingSet, positions: Positions) -> Iterator[tuple[int, int]]:
    references = state.references
    for position in positions[references.degrees.values[positions] > 0].tolist():
        id = state.value(position, "id")
        for link in references.links[id]:
            other = state.position_of.get(link.target if link.source == id else link.source)
            if other is not None:
                yield position, other


def sharing_entities(state: WorkingSet, positions: Positions) -> Mask:
    """Every row that names an entity which one of these rows names."""
    wanted = np.zeros(len(state.entities.mentions), bool)
    wanted[state.entities.of(positions)[0]] = True
    codes, owners = state.entities.of(np.arange(state.count))
    shares = np.zeros(state.count, bool)
    shares[owners[wanted[codes]]] = True
    return shares


def centrality(state: WorkingSet, positions: Positions, seeds: Floats) -> Floats:
    """Personalised PageRank over these records and their entities, with the highest at 1."""
    import rustworkx

    if not seeds.any():
        return np.zeros(len(positions))
    codes, owners = state.entities.of(positions)
    entities, nodes = np.unique(codes, return_inverse=True)
    index_of = {position: index for index, position in enumerate(positions.tolist())}
    # An entity that everything mentions says little about any one record.
    strengths = 1 / np.log2(1 + np.maximum(state.entities.mentions.values[codes], 1))
    edges = list(zip(owners.tolist(), (nodes + len(positions)).tolist(), strengths, strict=True))
    edges += [(index_of[a], index_of[b], 1.0) for a, b in linked(state, positions) if b in index_of]
    graph: rustworkx.PyDiGraph[None, float] = rustworkx.PyDiGraph()
    graph.add_nodes_from([None] * (len(positions) + len(entities)))
    graph.add_edges_from([*edges, *((b, a, weight) for a, b, weight in edges)])
    ranks = rustworkx.pagerank(
        graph, _DAMPING, weight_fn=float, personalization=dict(enumerate(seeds.tolist()))
    )
    values = np.array([ranks[index] for index in range(len(positions))])
    return np.asarray(np.sqrt(values / values.max()))
