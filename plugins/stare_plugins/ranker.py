"""The built-in ranking. Relevance finds, and importance orders."""

from __future__ import annotations

import json
from collections import defaultdict
from functools import cache

import numpy as np

from stare_memory import Candidates, Query, Record, hookimpl
from stare_memory.hooktypes import Floats
from stare_memory.models import Encoder

from .answers import ASKED_FOR, asked_for
from .models import RERANKER, WEIGHTS

Shares = dict[str, Floats]

# On a specific question these move a score of about 1 by a few hundredths: they break near ties.
_TIE_BREAKERS = {"significance": 0.01, "temporal": 0.01, "asymmetry": 0.005, "recency": 0.01}
_PRIORITY = {
    "open_commitment": 1.0,
    "temporal": 0.6,
    "significance": 0.6,
    "asymmetry": 0.3,
    "relational": 0.05,
    "lapsed": -1.0,
}
# Set, not fitted: a code must be found however little its record resembles the query.
_VERBATIM = 8
_RERANKED, _RERANK_WEIGHT, _WORDS_OF_CONTEXT = 30, 0.015, 24


@hookimpl
def stare_models(required: bool) -> list[Encoder]:
    return [] if required else [RERANKER]


@hookimpl
def stare_rank(query: Query, candidates: Candidates) -> Shares:
    signals = candidates.signals
    shares = _relevance(query, candidates)
    if query.rerank:
        shares["rerank"] = _reranked(query, candidates, _total(shares))
    if query.mode == "priority":
        shares = _scaled(shares, 0.3) | _weighted(candidates, _PRIORITY)
        shares["episodic"] = -0.2 * signals["episodic"]
    elif query.mode == "topic":
        shares = _scaled(shares, 0.6) | _weighted(candidates, {"centrality": 0.4, "salience": 0.15})
    elif query.mode == "mood":
        closeness = 1 - np.abs(signals["valence"] - query.valence) / 2
        shares = _scaled(shares, 0.25) | {"valence": closeness**2}
    else:
        shares |= _weighted(candidates, _TIE_BREAKERS)
    if query.past == "versions":
        shares["past"] = 0.2 * signals["superseded"]
    size = np.maximum(_total(shares), 0)
    return shares | {
        name: size * factor for name, factor in _multipliers(query, candidates).items()
    }


def _relevance(query: Query, candidates: Candidates) -> Shares:
    """Fitted by training/ranker.py, and scaled so that a good match scores about 1."""
    signals, weights = candidates.signals, defaultdict[str, float](float)
    for setting, fitted in _relevance_weights().items():
        if degree := degree_of(setting, candidates):
            for name, weight in fitted.items():
                weights[name] += degree * weight
    asked = asked_for(query, candidates)
    shares = {name: weights[name] * values for name, values in asked.items()}
    shares |= {name: weights[name] * signals[name] for name in weights if name not in ASKED_FOR}
    shares["verbatim"] = _VERBATIM * signals["verbatim"]
    return _scaled(shares, 1 / max(_total(shares).max(), 6))


def degree_of(setting: str, candidates: Candidates) -> float:
    """Between named speakers the turns around a record say much of it; among notes, nothing."""
    return 1 if setting == "always" else float(candidates.signals[setting].sum()) / len(candidates)


def _multipliers(query: Query, candidates: Candidates) -> Shares:
    """Each is a bounded fraction of the score, added or taken away."""
    signals = candidates.signals
    factors = {"provenance": -0.03 * (1 - signals["confirmed"]), "scar": 0.08 * signals["scar"]}
    if query.mode in ("priority", "topic", "mood"):
        factors |= {
            "scar": 0.3 * signals["scar"],
            "recency": 0.05 * signals["recency"],
            "reinforcement": 0.2 * signals["reinforcement"],
            "decay": -0.2 * (1 - signals["freshness"]),
            "kind": (0.1 if query.mode == "topic" else -0.1) * signals["standing"],
        }
    if query.warm and query.mode != "mood":
        factors["warmth"] = 0.05 * signals["valence"]
    return factors


def _reranked(query: Query, candidates: Candidates, total: Floats) -> Floats:
    best = np.argsort(-total)[:_RERANKED].tolist()
    texts = map(_in_context, candidates.fetch(best), candidates.fetch_previous(best))
    logits = RERANKER([(query.text, text) for text in texts])[:, 0]
    share = np.zeros(len(total))
    share[best] = _RERANK_WEIGHT * (logits - logits.min())
    return share


def _in_context(record: Record, previous: Record | None) -> str:
    """A reply often leaves its subject to the end of the turn before."""
    if not record.speaker:
        return record.text
    lead = previous.text.split()[-_WORDS_OF_CONTEXT:] if previous else []
    return " ".join([*lead, f"{record.speaker}:", record.text])


def _weighted(candidates: Candidates, weights: dict[str, float]) -> Shares:
    return {name: weight * candidates.signals[name] for name, weight in weights.items()}


def _scaled(shares: Shares, factor: float) -> Shares:
    return {name: factor * share for name, share in shares.items()}


def _total(shares: Shares) -> Floats:
    return np.asarray(sum(shares.values()))


@cache
def _relevance_weights() -> dict[str, dict[str, float]]:
    return dict(json.loads((WEIGHTS / "relevance.json").read_text("utf-8")))
