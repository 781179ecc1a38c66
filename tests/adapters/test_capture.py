import random
import uuid

import pytest

from stare_memory import InvalidInputError, MemoryStore, PluginError, WrongTypeError, hookimpl
from stare_memory.adapting import Chat, Turn, Users

A, B, C = "I live in Leeds.", "I live in Porto now.", "My dog is called Biscuit."


class Ear:
    """Keeps each text that reaches the write path, since a repeat leaves no new record."""

    def __init__(self):
        self.heard = []

    @hookimpl
    def stare_prepare(self, drafts):
        self.heard += [draft.text for draft in drafts]
        return [None] * len(drafts)


class Listener:
    def __init__(self):
        self.ear = Ear()
        self.store = MemoryStore("memory://", plugins=[self.ear])
        self.chat = Chat(Users(self.store))

    def __call__(self, turns, thread=None):
        self.ear.heard.clear()
        self.chat.capture(self.store.namespace("ann"), turns, thread)
        return list(self.ear.heard)


@pytest.fixture
def hear():
    return Listener()


def thread_of(*texts):
    """A transcript with fresh ids, ending in the user's last message."""
    pairs = ((Turn("user", text, uuid.uuid4().hex), Turn("assistant", "Noted.")) for text in texts)
    return [turn for pair in pairs for turn in pair][:-1]


@pytest.mark.parametrize("keeps_ids", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_each_message_is_heard_once_whatever_is_sent_again(hear, seed, keeps_ids):
    rng = random.Random(seed)
    texts = rng.choices([A, B, C], k=12)
    whole = thread_of(*texts)
    for count in range(1, len(texts) + 1):
        sent = whole[: 2 * count - 1] if keeps_ids else thread_of(*texts[:count])
        assert hear(sent, "t") == [texts[count - 1]]
        assert hear(sent, "t") == []
        assert hear([*sent, Turn("tool", "ok")], "t") == []
        if count > 1:
            assert hear(thread_of(*texts[: rng.randint(2, count)]), "fork") == []


def test_a_trimmed_thread_is_heard_only_for_its_new_message(hear):
    texts = [A, B, C, A, "Thanks."]
    for count in range(1, 6):
        window = texts[max(count - 2, 0) : count]
        assert hear(thread_of(*window)) == [texts[count - 1]]
    assert hear(thread_of(B, C, A)) == []
    assert hear(thread_of(B, C)[1:]) == []


def test_a_sliding_window_hears_a_pair_that_is_said_again(hear):
    texts = [A, B, C, A, B]
    for count in range(1, 6):
        assert hear(thread_of(*texts[max(count - 3, 0) : count])) == [texts[count - 1]]


def test_ids_tell_a_repeat_from_a_replay_in_a_short_window(hear):
    whole = thread_of(A, B, A, B, A, B)
    heard = [hear(whole[max(end - 3, 0) : end], "t") for end in range(1, 12, 2)]
    assert heard == [[A], [B]] * 3


@pytest.mark.parametrize("threads", [[None] * 3, ["1", "2", "3"], ["1"] * 3])
def test_saying_it_again_in_a_message_on_its_own_is_heard(hear, threads):
    heard = [hear(thread_of(text), t) for text, t in zip([A, B, A], threads, strict=True)]
    assert heard == [[A], [B], [A]]


def test_conversations_that_open_alike_are_each_heard(hear):
    for text in (A, B, A):
        hear(thread_of("Hello."))
        assert hear(thread_of("Hello.", text)) == [text]


def test_a_thread_replayed_from_its_start_is_not_heard(hear):
    for expected in ([[A], [B]], [[], []]):
        assert [hear(thread_of(A), "t"), hear(thread_of(A, B), "t")] == expected


def test_a_transcript_sent_on_top_of_the_stored_one_is_not_heard(hear):
    stored = thread_of(A, B)
    assert hear(stored, "t") == [A, B]
    assert hear([*stored, Turn("assistant", "Noted."), *thread_of(A, B)], "t") == []


def test_history_from_before_an_erasure_is_not_learned_again(hear):
    hear(thread_of(A, B))
    hear.store.erase("ann")
    assert hear(thread_of(A, B, C)) == [C]
    assert hear(thread_of(B, "Thanks.")) == ["Thanks."]
    assert hear(thread_of(A)) == [A]


def test_recalled_text_is_not_new_evidence(store, ann):
    chat = Chat(Users(store), capture="both")
    before = ann.remember("Ravi owns a kayak.").record
    turns = []
    for number in range(4):
        memories = chat.recall(ann, [Turn("user", "What does Ravi own?")])
        assert "kayak" in memories
        turns += [Turn("user", f"{memories}\nWhat is {number} squared?")]
        turns += [Turn("assistant", "Ravi owns a kayak.")]
        chat.capture(ann, turns)
    assert ann.list({"text": {"$contains": "kayak"}}, status=None) == [before]


def test_secrets_are_masked_and_broken_unicode_does_not_block_a_thread(store, ann):
    Chat(Users(store)).capture(ann, thread_of("My card is 4111 1111 1111 1111.", "Hi \ud83d"))
    assert [record.text for record in ann.list()] == ["My card is [masked].", "Hi ?"]


def test_a_failed_capture_is_reported_and_made_good_on_the_next_turn(caplog):
    class Flaky:
        broken = True

        @hookimpl
        def stare_prepare(self, drafts):
            if self.broken:
                raise RuntimeError("out of order")
            return [draft.text for draft in drafts]

    flaky, errors = Flaky(), []
    users = Users(MemoryStore("memory://", plugins=[flaky]), "ann")
    ann = users.namespace()
    with pytest.raises(PluginError, match="out of order"):
        Chat(users).capture(ann, thread_of(A))
    Chat(users, on_error="warn").capture(ann, thread_of(A))
    Chat(users, on_error=errors.append).capture(ann, thread_of(A))
    assert "out of order" in caplog.text and len(errors) == 1
    flaky.broken = False
    Chat(users).capture(ann, thread_of(A, C))
    assert [record.text for record in ann.list()] == [A, C]


def test_users_map_to_namespaces(store, ann):
    assert Users(store).namespace(7).labels == ("7",)
    assert Users(store, namespace=lambda id: ("acme", id)).namespace("x").labels == ("acme", "x")
    assert Users(store, "ann").namespace("bob").labels == ("ann",)
    assert Users(ann).namespace("bob") is ann


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda store: Users(42), WrongTypeError, "memory"),
        (lambda store: Users(store).namespace(), InvalidInputError, "user_id"),
        (lambda store: Users(store).namespace(""), InvalidInputError, "user_id is empty"),
        (lambda store: Users(store, namespace="ann"), WrongTypeError, "namespace"),
        (lambda store: Chat(Users(store), capture="all"), InvalidInputError, "capture"),
        (lambda store: Chat(Users(store), on_error="ignore"), InvalidInputError, "on_error"),
        (lambda store: Chat(Users(store.namespace("a")), shared=["b"]), InvalidInputError, "'b'"),
    ],
)
def test_bad_arguments_are_named(store, make, error, cause):
    with pytest.raises(error, match=cause):
        make(store)
