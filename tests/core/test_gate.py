from datetime import timedelta

import pytest

from stare_memory import InvalidInputError, MemoryStore, NotFoundError, hookimpl

FACT = "The staging database runs on port 5433."


@pytest.mark.parametrize(
    ("text", "kind", "drawer"),
    [
        ("I am allergic to peanuts.", "semantic", "durable"),
        ("Always run the migrations before you deploy.", "procedural", "durable"),
        ("Had lunch with Priya at the harbour yesterday.", "episodic", "journal"),
        ("keep it short, I'm in a rush", "episodic", "journal"),
        ("What is the capital of Peru?", "episodic", "journal"),
    ],
)
def test_the_kind_decides_the_drawer(ann, text, kind, drawer):
    record = ann.remember(text).record
    assert (record.kind, record.drawer, record.confirmed_by) == (kind, drawer, "user")


def test_a_models_fact_waits_until_approved(ann):
    old = ann.remember("The staging database runs on port 5432.").record
    write = ann.remember(FACT, role="assistant")

    assert (write.outcome, write.superseded) == ("pending", ())
    assert [hit.record.id for hit in ann.recall("staging port")] == [old.id]
    assert ann.review().pending == [ann.get(write.record.id)]

    approved = ann.approve(write.record.id, by="eval")
    assert (approved.superseded, approved.record.confirmed_by) == ((old.id,), "eval")
    assert [hit.record.text for hit in ann.recall("staging port")] == [FACT]


def test_repeating_itself_does_not_approve_a_model(ann):
    first = ann.remember(FACT, role="assistant").record
    assert ann.remember(FACT, role="tool").record == first
    confirmed = ann.remember(FACT).record
    assert (confirmed.id, confirmed.status, confirmed.confirmed_by) == (first.id, "current", "user")


def test_reject_drops_only_a_pending_record(ann):
    pending = ann.remember(FACT, role="assistant").record
    ann.reject(pending.id)
    assert ann.get(pending.id) is None
    with pytest.raises(NotFoundError):
        ann.reject(pending.id)
    with pytest.raises(InvalidInputError, match="not pending"):
        ann.reject(ann.remember("I own a kayak.").record.id)


def test_a_models_event_is_recalled_and_retires_nothing(ann):
    ann.remember("I live in Leeds.")
    write = ann.remember("Moved to Porto last week.", role="assistant", kind="episodic")

    assert (write.outcome, write.record.confirmed_by) == ("added", None)
    assert "unconfirmed" in ann.context("Porto", max_tokens=200).text
    assert ann.count() == 2


def test_a_hook_can_approve():
    @hookimpl
    def stare_approve(drafts):
        return ["eval" if draft.source == "ci" else None for draft in drafts]

    memory = MemoryStore("memory://", plugins=[stare_approve]).namespace("ann")
    assert memory.remember(FACT, role="tool", source="ci").record.confirmed_by == "eval"
    assert memory.remember("The cache is Redis.", role="tool").outcome == "pending"


def test_the_users_own_rules_can_be_made_to_wait():
    memory = MemoryStore("memory://", config={"review_kinds": ["procedural"]}).namespace("ann")
    assert memory.remember("Always run the migrations before you deploy.").outcome == "pending"
    assert memory.remember("I own a kayak.").outcome == "added"


def test_a_task_is_recalled_only_by_name_and_ends_when_closed(ann):
    ann.remember("I own a kayak.")
    ann.remember(FACT, task="migrate", role="assistant")

    assert len(ann.recall("staging port")) == len(ann.recall("staging port", task="other")) == 1
    assert ann.recall("staging port", task="migrate")[0].record.drawer == "task"
    assert ann.close_task("migrate") == 1
    assert ann.count(status=None) == 1


def test_retention_expires_events_and_spares_commitments(clock):
    config = {"retention": {"episodic": timedelta(days=7)}}
    memory = MemoryStore("memory://", config=config, clock=clock).namespace("ann")
    lunch = memory.remember("Had lunch at the harbour.").record
    memory.remember("Send Priya the lease.", due_at=clock.now + timedelta(days=30), kind="episodic")
    clock.advance(days=8)

    assert [hit.record.text for hit in memory.recall("lunch")] == ["Send Priya the lease."]
    assert memory.get(lunch.id).status == "expired"
    assert [record.id for record in memory.list(status="expired")] == [lunch.id]


def test_old_facts_come_up_for_confirmation(ann, clock):
    fact = ann.remember("I own a kayak.").record
    clock.advance(days=366)
    assert [record.id for record in ann.review().stale] == [fact.id]
    ann.approve(fact.id)
    assert ann.review().stale == []


def test_trim_drops_the_least_salient_events_only(ann):
    def event(text, significance):
        return {"text": text, "kind": "episodic", "scores": {"significance": significance}}

    ann.remember_many([event(f"Saw bird number {n}.", n / 10) | {"id": str(n)} for n in range(5)])
    ann.remember("I promised Priya I'd send her the signed lease by Friday.", id="promise")
    ann.remember("Gestern habe ich einen Vogel gesehen.", id="foreign")
    ann.remember("I own a kayak.", id="fact")

    assert ann.trim(keep=4) == 3
    assert {record.id for record in ann.list()} == {"3", "4", "promise", "foreign", "fact"}
    assert ann.trim(keep=0) == 2


def test_another_language_is_flagged_neutral_and_found():
    store = MemoryStore("memory://", embedder="paraphrase-multilingual-MiniLM-L12-v2")
    memory = store.namespace("ann")
    said = ["Soy alérgica a los cacahuetes.", "Mein Fahrrad ist blau.", "私は東京に住んでいます。"]
    for write in memory.remember_many(said):
        assert "unreadable" in write.record.flags and write.record.claims == ()
        assert (write.record.scores["significance"], write.record.scores["valence"]) == (0.5, 0)

    questions = ["What am I allergic to?", "What colour is my bike?", "Which city do I live in?"]
    assert [memory.recall(question)[0].record.text for question in questions] == said


@pytest.mark.parametrize(
    "secret",
    [
        "sk-proj-" + "Ab1" * 12,
        "ghp_" + "a1B" * 12,
        "AKIA" + "ABCD1234" * 2,
        "4111 1111 1111 1111",
        "eyJhbGciOiJI.eyJzdWIiOiIx.SflKxwRJ",
    ],
)
def test_secrets_in_captured_chat_are_masked(ann, secret):
    text = f"Use {secret} for order 1234 5678 9012 3456."
    masked = "Use [masked] for order 1234 5678 9012 3456."
    assert ann.remember(text, captured=True).record.text == masked
    assert ann.remember(text, kind="document").record.text == text
