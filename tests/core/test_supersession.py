import itertools
from datetime import UTC, datetime, timedelta

import pytest

from stare_memory import InvalidInputError, MemoryStore, Verdict, hookimpl


def month(number):
    return datetime(2025, number, 1, tzinfo=UTC)


def texts(records):
    return [getattr(item, "record", item).text for item in records]


def test_a_replaced_fact_goes_into_history(ann):
    old = ann.remember("My employer is Norvik Freight.", at=month(1)).record
    write = ann.remember("These days my employer is Tallis Labs.", at=month(4))

    assert (write.outcome, write.superseded) == ("replaced", (old.id,))
    assert texts(ann.recall("Who employs me?")) == [write.record.text]
    assert texts(ann.recall("Who employs me?", as_of=month(2))) == [old.text]
    assert [record.id for record in ann.history(old.id)] == [old.id, write.record.id]
    retired = ann.get(old.id)
    assert (retired.status, retired.valid_until) == ("superseded", month(4))
    (decision,) = retired.decisions
    assert decision.by == write.record.id and decision.confidence > 0.8 and decision.reason


def test_a_question_about_the_past_finds_the_earlier_version(ann):
    ann.remember("I live in Leeds.", at=month(1))
    ann.remember("Moved to Porto last week.", at=month(4))

    first = ann.recall("Where did I live before?")[0].record
    assert (first.text, first.status) == ("I live in Leeds.", "superseded")


def test_tickets_that_resemble_each_other_are_neither_retired_nor_doubted(ann):
    tickets = [
        "build: read the version from setup.cfg. The Windows installer had its own copy of the "
        "number, which drifted from the real one twice this year.",
        "build: repair the Windows installer. It has been broken since the zlib upgrade, and "
        "this also tidies the script that writes the version header.",
        "docs: update the list of maintainers. Two people have left the project and the review "
        "bot still pings them on every pull request.",
        "docs: add a MAINTAINERS file. This picks up an abandoned branch, answers the review "
        "comments on it and lists who looks after each module.",
    ]
    ann.remember_many({"text": text, "kind": "episodic"} for text in tickets)
    assert [record.decisions for record in ann.list(status=None)] == [()] * len(tickets)


def test_a_promise_told_at_length_is_closed_by_its_keeping(ann):
    promise = ann.remember(
        "I told Priya on the phone this morning that I would send her the revised budget "
        "spreadsheet and the slides before the board meets on Friday."
    ).record
    done = ann.remember("Sent Priya the revised budget spreadsheet and the slides, so that's done.")
    assert promise.open_commitment and done.superseded == (promise.id,)


def test_a_match_on_the_old_wording_finds_its_successor(ann):
    ann.remember_many(["I live in Leeds.", "My parents live in Hull."])
    ann.remember("Finally unpacked: home is Porto now.")

    assert texts(ann.recall("Do I live in Leeds?", k=1)) == ["Finally unpacked: home is Porto now."]


@pytest.mark.parametrize(
    "statements",
    [
        ["Imani is a data analyst at Korvo", "Imani looks after Korvo's wiki"],
        ["Imani likes pears", "Imani likes plums"],
        ["I have a dog.", "I have a cat."],
        ["I like long, thorough answers.", "keep it short, I'm in a rush"],
        ["I live in Leeds.", "Should I move to Porto?"],
        ["I live in Leeds.", "> I live in Porto now."],
        ["I live in Leeds.", '"I live in Porto now."'],
        ["The API listens on port 8080.", "```\nThe API listens on port 9090.\n```"],
        ["The API listens on port 8080.", "2026-01-04 10:02:11 INFO the API listens on port 9090"],
        ["Ich wohne in Berlin.", "Ich wohne jetzt in München."],
    ],
)
def test_what_is_still_true_is_kept(ann, statements):
    for text in statements:
        assert ann.remember(text).outcome == "added"
    assert [record.superseded_by for record in ann.list()] == [(), ()]


@pytest.mark.parametrize("field", ["speaker", "scope", "task"])
def test_claims_are_compared_only_with_their_peers(ann, field):
    ann.remember("I live in Leeds.", **{field: "one"})
    assert ann.remember("I live in Porto now.", **{field: "two"}).superseded == ()
    assert ann.remember("I live in Porto now.").superseded == ()
    assert len(ann.remember("I live in Porto now.", **{field: "one"}).superseded) == 1


def test_a_record_stays_until_all_its_claims_are_replaced(ann):
    both = ann.remember("I live in Leeds and I drive a Fiat.").record
    moved = ann.remember("I live in Porto now.").record

    assert (ann.get(both.id).status, ann.get(both.id).superseded_by) == ("current", (moved.id,))
    assert texts(ann.recall("Fiat", k=2)) == [moved.text, both.text]
    assert both.text not in texts(ann.recall("Fiat", k=1))
    assert ann.recall("Fiat", where={"id": both.id}) == []

    ann.remember("Sold the Fiat, I drive a Volvo now.")
    assert ann.get(both.id).status == "superseded"


@pytest.mark.parametrize("batch", [False, True])
def test_a_value_can_come_back(ann, batch):
    said = ["Standup is at 9.", "Standup is at 11 from now on.", "Standup is at 9."]
    items = [{"text": text, "at": month(number)} for number, text in enumerate(said, 1)]
    for group in [items] if batch else ([item] for item in items):
        ann.remember_many(group)

    (current,) = ann.list()
    assert current.at == month(3)
    assert texts(ann.history(current.id)) == said


@pytest.mark.parametrize("slot", [{}, {"subject": "rent", "predicate": "amount"}])
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_order_is_by_when_it_was_said(slot, order):
    memory = MemoryStore("memory://").namespace("ann")
    said = [f"My rent is {amount} a month." for amount in (900, 950, 1100)]
    for index in order:
        memory.remember(said[index], at=month(2 * index + 1), **slot)

    assert texts(memory.list()) == said[2:]
    for index, text in enumerate(said):
        assert texts(memory.recall("rent", as_of=month(2 * index + 2))) == [text]


def test_an_old_statement_arriving_late_does_not_undo_a_repeat(ann):
    ann.remember("My rent is 900 a month.", at=month(1))
    ann.remember("My rent is 900 a month.", at=month(6))
    ann.remember("My rent is 950 a month.", at=month(3))

    assert texts(ann.list()) == ["My rent is 900 a month."]


def test_a_repeat_strengthens_and_adds_no_copy(ann):
    first = ann.remember("The spare key is in the blue tin").record
    for text in ("The spare key is in the blue tin", "the spare key is in the  blue tin."):
        assert ann.remember(text).outcome == "duplicate"
    reworded = ann.remember("The blue tin is where the spare key is kept.")

    assert (reworded.outcome, reworded.record.id) == ("duplicate", first.id)
    assert reworded.record.reinforcements == 3
    assert "The blue tin is where the spare key is kept." in reworded.record.restatements
    assert ann.count(status=None) == 1


def test_a_code_in_another_case_is_not_a_repeat(ann):
    ann.remember("The door code is AB12cd.")
    assert ann.remember("The door code is ab12CD.").outcome != "duplicate"


def test_the_same_event_on_another_day_is_a_new_event(ann, clock):
    assert ann.remember("Went for a run this morning.").outcome == "added"
    assert ann.remember("Went for a run this morning.").outcome == "duplicate"
    clock.advance(days=1)
    assert ann.remember("Went for a run this morning.").outcome == "added"
    assert ann.count() == 2


def test_recalled_text_is_not_learned_again(ann):
    before = ann.remember("Ravi owns a kayak").record
    for _ in range(20):
        recalled = ann.context("What does Ravi own?", max_tokens=200).text
        ann.remember_many([recalled, {"text": "Ravi owns a kayak", "role": "assistant"}])

    assert ann.list(status=None) == [before]


def test_an_echo_does_not_revive_a_replaced_fact(ann):
    ann.remember_many(["I live in Leeds.", "I live in Porto now."])
    assert ann.remember("I live in Leeds.", role="assistant").outcome == "duplicate"
    assert texts(ann.list()) == ["I live in Porto now."]


def test_adding_an_id_again_keeps_its_place_in_history(ann, clock):
    ann.remember("I live in Leeds.", id="old")
    ann.remember("I live in Porto now.", id="new")
    clock.advance(days=1)
    ann.remember("I live in Leeds.", id="old", metadata={"seen": True})

    assert [record.id for record in ann.list()] == ["new"]
    assert ann.get("old").metadata == {"seen": True}


def test_an_unjudged_text_retires_nothing_and_can_be_retired(ann):
    ann.remember("I live in Leeds.")
    assert ann.remember("I live in Porto.", supersede=False).superseded == ()
    assert len(ann.remember("Moved house: I live in Oslo now.").superseded) == 2


class Judge:
    def __init__(self, outcome):
        self.outcome, self.pairs = outcome, []

    @hookimpl
    def stare_judge(self, pairs):
        self.pairs += pairs
        return [Verdict(self.outcome, 0.5, "because") for _ in pairs]


def test_slots_are_exact_and_need_no_judge():
    judge = Judge("kept")
    memory = MemoryStore("memory://", plugins=[judge]).namespace("ann")
    old = memory.remember("Blue.", subject="car", predicate="colour").record
    memory.remember("Green.", subject="door", predicate="colour")

    assert memory.remember("Red.", subject="car", predicate="colour").superseded == (old.id,)
    assert judge.pairs == []


def test_a_slot_about_me_belongs_to_its_speaker(ann):
    for speaker, city in (("Ann", "Leeds"), ("Bob", "Porto")):
        ann.remember(f"I live in {city}.", speaker=speaker, subject="I", predicate="city")
    assert ann.count() == 2


def test_the_pairs_judged_for_a_write_are_capped():
    judge = Judge("kept")
    memory = MemoryStore("memory://", plugins=[judge]).namespace("ann")
    memory.remember_many({"text": f"Locker {n} is blue.", "supersede": False} for n in range(30))
    memory.remember("Locker 7 is red.")

    assert len(judge.pairs) == 3
    assert judge.pairs[0].old == "Locker 7 is blue."


def test_a_doubt_keeps_both_and_waits_for_review(clock):
    memory = MemoryStore("memory://", plugins=[Judge("doubtful")], clock=clock).namespace("ann")
    old = memory.remember("I work at Korvo.").record
    new = memory.remember("I do shifts at Tallis.").record

    assert texts(memory.recall("Do I work at Korvo?")) == [new.text, old.text]
    (doubt,) = memory.review().doubts
    assert (doubt.old.id, doubt.new.id, doubt.reason) == (old.id, new.id, "because")
    memory.restore(old.id)
    assert memory.review().doubts == []
    memory.supersede(old.id, by=new.id)
    assert texts(memory.list()) == [new.text]


def test_restore_undoes_a_supersession(ann):
    old, _ = ann.remember_many(["I live in Leeds.", "I live in Porto now."])
    restored = ann.restore(old.record.id).record

    assert (restored.status, restored.superseded_by, restored.valid_until) == ("current", (), None)
    assert ann.count() == 2
    with pytest.raises(InvalidInputError, match="Nothing has superseded"):
        ann.restore(ann.remember("I own a kayak.").record.id)


def test_restore_can_undo_one_records_decision_alone(ann):
    old, first, second = (ann.remember(text, kind="document").record.id for text in "abc")
    ann.supersede(old, by=first)
    with pytest.raises(InvalidInputError, match="Nothing has superseded"):
        ann.restore(old, by=second)
    assert ann.restore(old, by=first).record.status == "current"


def test_a_correction_replaces_and_leaves_a_scar(ann):
    wrong = ann.remember("Ravi's birthday is in June.", metadata={"about": "ravi"}).record
    right = ann.correct(wrong.id, "Ravi's birthday is in July.").record
    again = ann.correct(right.id, "Ravi's birthday is in August.").record

    assert texts(ann.list()) == [again.text]
    assert (again.corrections, again.metadata) == (2, {"about": "ravi"})
    assert ann.recall("When is Ravi's birthday?")[0].why["scar"] > 0
    with pytest.raises(InvalidInputError, match="superseded"):
        ann.correct(wrong.id, "Ravi's birthday is in May.")


def test_saying_it_is_done_closes_a_commitment(ann, clock):
    promise = ann.remember("I promised Priya I'd send her the signed lease by Friday.").record
    assert promise.open_commitment
    clock.advance(days=1)
    ann.remember("Sent Priya the signed lease this morning.")

    assert not ann.get(promise.id).open_commitment
    assert ann.get(promise.id).valid_until == promise.at + timedelta(days=1)


TWO_CLAIMS = "I live in Leeds and I am allergic to peanuts."


def test_a_correction_that_moved_on_or_expired_does_not_hide_what_is_still_true(ann, clock):
    both = ann.remember(TWO_CLAIMS).record
    ann.remember("I live in Porto now.")
    berlin = ann.remember("I live in Berlin now.", expires_at=clock.now + timedelta(days=5)).record

    hits = ann.context("What am I allergic to?", max_tokens=400).hits
    assert texts(hits) == [berlin.text, both.text]
    assert hits[1].corrected_by == (berlin.id,)
    clock.advance(days=9)
    assert texts(ann.recall("What am I allergic to?")) == [both.text]
    assert "partly outdated" in ann.context("allergies", max_tokens=400).text


@pytest.mark.parametrize("k", [1, 2, 3])
def test_no_k_shows_a_record_without_its_correction(ann, k):
    ann.remember_many([TWO_CLAIMS, "I live in Porto now and I work as a nurse."])
    ann.remember("I work as a teacher now.")
    hits = ann.recall("What am I allergic to?", k)
    ids = {hit.record.id for hit in hits}
    assert len(hits) == k and all(set(hit.record.superseded_by) <= ids for hit in hits)


@pytest.mark.parametrize("question", ["What do we use to deploy?", "What is used to deploy?"])
def test_a_question_in_the_present_gets_no_history(ann, question):
    ann.remember_many(["We deploy with Jenkins.", "We now deploy with Buildkite instead."])
    assert texts(ann.recall(question)) == ["We now deploy with Buildkite instead."]
    assert len(ann.recall("What did we use to deploy with?")) == 2


def test_a_repeat_never_shortens_a_records_life(ann, clock):
    ann.remember("I own a kayak.")
    assert ann.remember("I own a kayak.", expires_at=clock.now).record.status == "current"


def test_correcting_a_pending_or_expired_record_gives_a_current_one(ann, clock):
    pending = ann.remember("The user lives in Oslo.", role="assistant", kind="semantic").record
    expired = ann.remember("I own a kayak.", expires_at=clock.now).record
    assert ann.correct(pending.id, "I live in Porto.").record.status == "current"
    assert ann.correct(expired.id, "I own a canoe.").record.status == "current"
    assert ann.get(pending.id) is None


def test_a_change_is_heard_between_two_long_turns(ann):
    old = ann.remember(
        "Speaking of weekends, I really love going to the opera. There is nothing like the "
        "moment when the lights go down."
    ).record
    write = ann.remember(
        "You know, I used to love the opera, but honestly I don't enjoy it anymore and I have "
        "started to find it a chore."
    )
    assert write.superseded == (old.id,)
