from datetime import timedelta

import pytest

from stare_memory import Curve, MemoryStore, hookimpl


@pytest.mark.parametrize(
    ("name", "high", "low"),
    [
        ("significance", "I go into anaphylaxis if I eat peanuts.", "I like my coffee black."),
        ("significance", "I'm severely allergic to shellfish.", "I'm fond of shellfish."),
        ("temporal", "The visa form has to be in by tomorrow.", "I grew up near the sea."),
        (
            "asymmetry",
            "I told Gran I'd collect her heart pills; she can't get out and is counting on me.",
            "Under the contract the quarterly filing is due on Friday.",
        ),
        (
            "episodic",
            "We met the landlord on Monday, agreed the rent and signed.",
            "I still have to send Priya the lease.",
        ),
        ("valence", "Best day ever, I'm so happy!", "I'm miserable and furious about today."),
        ("salience", "I promised Gran her insulin by tonight.", "The green mug is chipped."),
    ],
)
def test_clear_opposites_differ(ann, name, high, low):
    first, second = (write.record.scores[name] for write in ann.remember_many([high, low]))
    assert first - second >= 0.3


def test_temporal_rises_holds_and_lapses(ann, clock):
    due = clock.now + timedelta(days=60)
    id = ann.remember("Send Priya the lease.", due_at=due).record.id
    temporal = {}
    for days in (-60, -14, -1, 1, 13, 15):
        clock.now = due + timedelta(days=days)
        temporal[days] = ann.get(id).scores["temporal"]

    assert temporal[-60] < 0.1 < temporal[-14] < temporal[-1] < temporal[1] == temporal[13] == 1
    assert temporal[15] < 0.1
    clock.now = due
    ann.resolve(id)
    assert ann.get(id).scores["temporal"] == 0


def test_curves_are_set_by_kind(clock):
    config = {"curves": {"episodic": Curve(horizon=60)}}
    memory = MemoryStore("memory://", config=config, clock=clock).namespace("ann")
    due = clock.now + timedelta(days=60)
    assert memory.remember("Renew.", kind="episodic", due_at=due).record.scores["temporal"] == 0.5
    assert memory.remember("Lease.", kind="semantic", due_at=due).record.scores["temporal"] < 0.1


def test_relational_counts_real_connections(store, ann):
    id = ann.remember("Everything about Priya is connected to everyone.").record.id
    store.namespace("bob").remember("Had lunch with Priya.")
    seen = [ann.get(id).scores["relational"]]
    lunch = ann.remember("Had lunch with Priya.").record.id
    seen.append(ann.get(id).scores["relational"])
    ann.link(id, "related", ann.remember("The boiler was serviced.").record.id)
    seen.append(ann.get(id).scores["relational"])
    ann.forget(lunch)
    seen.append(ann.get(id).scores["relational"])

    assert seen == [0, 0.25, 0.4, 0.25]


def test_tags_connect_records(ann):
    items = [{"text": text, "metadata": {"tags": ["home"]}} for text in ("It rained.", "We ate.")]
    assert [write.record.scores["relational"] for write in ann.remember_many(items)] == [0.25] * 2


def test_plugins_add_and_override_scores_and_the_caller_wins():
    @hookimpl
    def stare_score(drafts):
        legal = [float("contract" in draft.text) for draft in drafts]
        return {"legal": legal, "temporal": [0.25] * len(drafts)}

    memory = MemoryStore("memory://", plugins=[stare_score]).namespace("ann")
    contract = memory.remember("The contract is in the safe.").record
    coffee = memory.remember("I like my coffee black.", scores={"temporal": 0.9}).record

    assert (contract.scores["temporal"], coffee.scores["temporal"]) == (0.25, 0.9)
    assert [r.id for r in memory.list({"scores.legal": {"$gt": 0.5}})] == [contract.id]
    assert memory.recall("How do I like my coffee?")[0].why["legal"] == 0
    first = memory.recall("How do I like my coffee?", weights={"legal": 2})[0]
    assert (first.record.id, first.why["legal"]) == (contract.id, 2)


def test_documents_are_not_scored_or_judged(ann):
    writes = ann.remember_many(
        {"text": text, "kind": "document"} for text in ("I live in Leeds.", "I live in Porto now.")
    )
    assert [(write.outcome, write.record.scores) for write in writes] == [("added", {})] * 2
