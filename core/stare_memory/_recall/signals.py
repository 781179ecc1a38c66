"""What is measured about each candidate, on demand. docs/recall.md lists the signals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from .._index.growing import Mask, Positions, distinct
from .._index.snapshot import DAY, LIVE_SCORES, Snapshot
from ..hooktypes import Floats, Query
from .graph import centrality
from .meaning import Meaning
from .words import Words

_STORED = ("significance", "asymmetry", "episodic", "valence")
_FLAGS = ("question", "asks", "failure", "preference", "figure")
_DATE_SLACK_DAYS = 3
_TERMS_IN_A_LONG_TEXT = 30
_CERTAIN_MEANING = 4


class Signals(Mapping[str, Floats]):
    def __init__(
        self,
        snapshot: Snapshot,
        query: Query,
        positions: Positions,
        words: Words,
        meaning: Meaning,
        plain: Meaning,
    ) -> None:
        self._snapshot, self._columns, self._query = snapshot, snapshot.columns, query
        self._positions, self._words, self._meaning, self._plain = positions, words, meaning, plain
        self._known: dict[str, Floats] = {}

    def __getitem__(self, name: str) -> Floats:
        if name not in self._known:
            if name in LIVE_SCORES:
                live = self._snapshot.live_scores(self._positions)
                self._known |= {k: np.where(np.isnan(v), 0, v) for k, v in live.items()}
            elif name in _STORED:
                self._known[name] = self._snapshot.stored(name, self._positions)
            elif name in _FLAGS:
                self._known[name] = self._columns.flag(name)[self._positions].astype(float)
            elif name in _MEASURED:
                self._known[name] = np.asarray(getattr(self, f"measure_{name}")(), float)
            else:
                raise KeyError(name)
        return self._known[name]

    def __iter__(self) -> Iterator[str]:
        return iter((*_MEASURED, *LIVE_SCORES, *_STORED, *_FLAGS))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def measure_similarity(self) -> Floats:
        return self._plain.cosines(self._positions)

    def measure_meaning(self) -> Floats:
        return self._meaning.standardised(self._positions)

    def measure_words(self) -> Floats:
        return self._words.scores[self._positions]

    def measure_coverage(self) -> Floats:
        return self._words.coverage(self._likeness == 1)

    def measure_related_words(self) -> Floats:
        return self._words.coverage(self._likeness)

    def measure_unexpected_words(self) -> Floats:
        doubt = (1 - self["meaning"] / _CERTAIN_MEANING).clip(0.2, 1)
        return np.asarray(self["related_words"] * doubt)

    def measure_verbatim(self) -> Floats:
        return self._words.verbatim(self._likeness == 1)

    def measure_buried_words(self) -> Floats:
        lengths = self._snapshot.state.postings.lengths.values[self._positions]
        return np.asarray(self["coverage"] * np.minimum(lengths / _TERMS_IN_A_LONG_TEXT, 1))

    def measure_window_words(self) -> Floats:
        return self._words.coverage(self._nearby_likeness.max(axis=0))

    def measure_exchange_words(self) -> Floats:
        return self._words.coverage(self._nearby_likeness[1:3].max(axis=0))

    def measure_episode_words(self) -> Floats:
        episodes = self._columns.coded("episode")
        codes = episodes.codes.values
        covered = self._words.coverage_of_groups(codes, len(episodes.values))
        return np.where(self._in_episode, covered[codes[self._positions]], self["coverage"])

    def measure_window_meaning(self) -> Floats:
        return np.asarray(self._nearby_meaning.max(axis=0))

    def measure_answers_question(self) -> Floats:
        previous = self._window[1]
        asked = self._columns.flag("asks")[previous] & (previous >= 0)
        return np.asarray(asked * np.maximum(self._nearby_meaning[1], 0))

    def measure_opens_episode(self) -> Floats:
        return np.asarray((self._in_episode & (self._window[0] < 0)).astype(float))

    def measure_speaker(self) -> Floats:
        named = [code for codes in self._words.named.values() for code in codes]
        speakers = self._columns.coded("speaker")
        is_named = np.zeros(len(speakers.values))
        is_named[named] = 1
        return np.asarray(is_named[speakers.codes.values[self._positions]])

    def measure_note(self) -> Floats:
        return (~self._in_episode).astype(float)

    def measure_monologue(self) -> Floats:
        return np.asarray(self._in_episode - self["dialogue"])

    def measure_dialogue(self) -> Floats:
        return np.asarray(
            (self._in_episode & self._columns.has("speaker")[self._positions]).astype(float)
        )

    def measure_date(self) -> Floats:
        if self._query.period is None:
            return np.zeros(len(self._positions))
        return date_match(self._snapshot, self._query, self._positions)

    def measure_length(self) -> Floats:
        lengths = self._snapshot.state.postings.lengths.values[self._positions]
        return np.asarray(np.clip(np.log((lengths + 1) / (self._words.usual_length + 1)), -2, 1))

    def measure_standing(self) -> Floats:
        return self._columns.coded("drawer").equals("durable", self._positions).astype(float)

    def measure_rule(self) -> Floats:
        return self._columns.coded("kind").equals("procedural", self._positions).astype(float)

    def measure_dated(self) -> Floats:
        happened, due = (self._columns.has(n)[self._positions] for n in ("occurred_at", "due_at"))
        return np.asarray(happened | due, float)

    def measure_open_commitment(self) -> Floats:
        return self._snapshot.open_commitments()[self._positions].astype(float)

    def measure_lapsed(self) -> Floats:
        overdue = self._columns.times("due_at")[self._positions] < self._snapshot.now
        return (overdue & (self["temporal"] < 0.5)).astype(float)

    def measure_superseded(self) -> Floats:
        return self._columns.has("valid_until")[self._positions].astype(float)

    def measure_confirmed(self) -> Floats:
        return self._columns.has("confirmed_by")[self._positions].astype(float)

    def measure_freshness(self) -> Floats:
        return self._snapshot.freshness(self._positions)

    def measure_recency(self) -> Floats:
        times = (self._columns.times(name)[self._positions] for name in ("at", "confirmed_at"))
        said = np.fmax(*times)
        return np.asarray(1 / (1 + (said.max() - said) / (30 * DAY)))

    def measure_reinforcement(self) -> Floats:
        uses = self._columns.numbers("reinforcements")[self._positions]
        return uses / (uses + 3)

    def measure_scar(self) -> Floats:
        hurts = self._columns.numbers("corrections")[self._positions] + self["failure"]
        return hurts / (hurts + 1)

    def measure_centrality(self) -> Floats:
        seeds = np.maximum(self["meaning"], 0) + 4 * self["words"]
        return centrality(self._snapshot.state, self._positions, seeds**2)

    @cached_property
    def _in_episode(self) -> Mask:
        return self._columns.has("episode")[self._positions]

    @cached_property
    def _window(self) -> Positions:
        return window(self._snapshot, self._positions)

    @cached_property
    def _likeness(self) -> Floats:
        if self._in_episode.any():
            return np.asarray(self._nearby_likeness[2])
        return self._words.likeness(self._positions)

    @cached_property
    def _nearby_likeness(self) -> Floats:
        positions = distinct(self._window)
        likeness = self._words.likeness(np.maximum(positions, 0))
        likeness[positions < 0] = 0
        return np.asarray(likeness[positions.searchsorted(self._window)])

    @cached_property
    def _nearby_meaning(self) -> Floats:
        # A record in no episode is its own context, so that turns do not outrank it for free.
        nearby = self._meaning.standardised(self._window)
        return np.where(self._in_episode, nearby, self["meaning"])


_MEASURED = tuple(n.removeprefix("measure_") for n in vars(Signals) if n.startswith("measure_"))


def window(snapshot: Snapshot, positions: Positions) -> Positions:
    """Five rows: the two turns before these, themselves, and the two after; -1 where none."""
    episodes = snapshot.state.episodes
    before, after = (episodes.step(positions, side) for side in (episodes.before, episodes.after))
    further = episodes.step(before, episodes.before), episodes.step(after, episodes.after)
    return np.stack([further[0], before, positions, after, further[1]])


def date_match(snapshot: Snapshot, query: Query, positions: Positions | slice) -> Floats:
    """1 for what was said, happened or falls due in the period asked about, fading outside it."""
    assert query.period
    start, end = (moment.timestamp() for moment in query.period)
    times = np.stack(
        [snapshot.columns.times(n)[positions] for n in ("at", "occurred_at", "due_at")]
    )
    outside = np.fmin.reduce(np.maximum(np.maximum(start - times, times - end), 0))
    return np.asarray(np.exp(-outside / (_DATE_SLACK_DAYS * DAY)))
