import random
from datetime import datetime, timedelta

import numpy as np
import pytest

from stare_memory import Link, MemoryStore, hookimpl

PROMISE = "I told Gran I'd collect her heart pills by tomorrow; she can't get out."
TRIVIA = [
    "I like my coffee black.",
    "The green mug is chipped.",
    "Today I watched a documentary about otters.",
    "My desk faces the window.",
    "I do the crossword most mornings.",
]


def texts(hits):
    return [hit.record.text for hit in hits]


@pytest.fixture
def day(ann):
    ann.remember_many([*TRIVIA, PROMISE])
    return ann


@pytest.mark.parametrize("query", ["What should I do today?", "Who is waiting on me?"])
def test_a_promise_leads_what_matters_now(day, query):
    assert texts(day.recall(query, k=1)) == [PROMISE]


@pytest.mark.parametrize("query", ["Where do I live?", "What did I do on Sunday?", "my desk"])
def test_a_specific_question_is_not_taken_for_priority(day, query):
    assert not any("open_commitment" in hit.why for hit in day.recall(query))


def test_relevance_leads_a_specific_question(day):
    mug = day.recall("mug")[0].record
    for _ in range(10):
        day.reinforce(mug.id)
    hits = day.recall("How do I take my coffee?")

    assert hits[0].record.text == TRIVIA[0]
    assert not any("reinforcement" in hit.why for hit in hits)
    assert day.recall("my mugs", mode="topic")[0].why["reinforcement"] > 0


@pytest.mark.parametrize(
    "mode", ["auto", "exact", "priority", "topic", "causal", "mood", "similarity", "keyword"]
)
def test_scores_descend_and_why_adds_up(day, mode):
    before = day.list(status=None)
    hits = day.recall("coffee in the green mug", mode=mode)

    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert hits and all(hit.score == pytest.approx(sum(hit.why.values())) for hit in hits)
    assert day.list(status=None) == before
    assert day.recall("coffee", k=0, mode=mode) == []


def test_a_resolved_or_lapsed_commitment_stops_leading(day, clock):
    day.remember("Pay the dentist.", due_at=clock.now - timedelta(days=90))
    (first, *_) = day.recall("What should I do now?")
    assert first.record.text == PROMISE
    day.resolve(first.record.id)
    assert all(hit.score < first.score / 2 for hit in day.recall("What should I do now?"))


def test_the_speaker_the_date_and_the_turn_before_count(ann):
    def turn(speaker, text, day):
        return {"speaker": speaker, "text": text, "episode": str(day), "at": datetime(2025, 5, day)}

    ann.remember_many(
        [
            turn("Mia", "What did you name the new puppy?", 1),
            turn("Tom", "We went with Biscuit in the end.", 1),
            turn("Tom", "I went swimming at the lido.", 9),
            turn("Mia", "I went swimming at the lake.", 9),
            turn("Tom", "I went swimming at the quarry.", 23),
        ]
    )
    assert "Biscuit" in ann.recall("What is Tom's puppy called?")[0].record.text
    assert "lake" in ann.recall("Where did Mia swim?")[0].record.text
    assert "lido" in ann.recall("Where did Tom swim on 9 May 2025?")[0].record.text
    assert "quarry" in ann.recall("Where did Tom swim on 23 May 2025?")[0].record.text


class Listener:
    @hookimpl
    def stare_rank(self, query, candidates):
        self.wording = query.wording
        self.signals = {
            record.text: {name: values[index] for name, values in candidates.signals.items()}
            for index, record in enumerate(candidates.records)
        }


@pytest.mark.parametrize(
    ("speakers", "wording"),
    [
        (["Mia", "Tom"], "Did you mark your essay on Tomsk?"),
        (["Mia", "Mark"], "Did you mark Tom's essay on Tomsk?"),
        (["Mia", "Tom", "Ravi"], "Did Mia mark Tom's essay on Tomsk?"),
        (["Mia", None], "Did Mia mark Tom's essay on Tomsk?"),
    ],
)
def test_only_the_two_sides_of_a_dialogue_are_addressed(speakers, wording):
    memory = MemoryStore("memory://", plugins=[listener := Listener()]).namespace("chat")
    memory.remember_many({"text": "Hello.", "speaker": speaker} for speaker in speakers)
    memory.recall("Did Mia mark Tom's essay on Tomsk?")
    assert listener.wording == wording


def test_a_forgotten_speaker_is_no_side_of_a_dialogue():
    memory = MemoryStore("memory://", plugins=[listener := Listener()]).namespace("chat")
    memory.remember_many({"id": name, "text": "Hello.", "speaker": name} for name in ("Mia", "Tom"))
    memory.forget("Tom")
    memory.recall("Does Mia like Tom?")
    assert listener.wording == "Does you like Tom?"


def test_a_purge_changes_no_record_and_no_ranking(store, ann, folder, clock):
    shuffler = random.Random(0)
    for _ in range(40):
        text = " ".join(shuffler.choices(TRIVIA, k=shuffler.choice([1, 2, 40])))
        fields = shuffler.choice([{}, {"kind": "document"}, {"speaker": "Ann"}])
        ann.remember(text, id=str(shuffler.randrange(15)), supersede=False, **fields)
    ann.forget("3")

    def seen(memory):
        hits = memory.recall("coffee mug", k=20)
        return memory.list(status=None), {hit.record.id: round(hit.score, 4) for hit in hits}

    before = seen(ann)
    store.purge()
    with MemoryStore(folder, clock=clock) as fresh:
        assert seen(fresh.namespace("ann")) == seen(ann) == before


def test_a_related_word_counts_for_less_than_the_word_itself():
    memory = MemoryStore("memory://", plugins=[listener := Listener()]).namespace("ann")
    memory.remember_many(said := ["The dog barked.", "The puppy barked.", "The invoice came."])
    memory.recall("my dog")
    same, related, other = (listener.signals[text] for text in said)

    assert same["related_words"] > related["related_words"] > other["related_words"] == 0
    assert same["coverage"] > related["coverage"] == 0


def test_pending_records_do_not_move_a_ranking(day):
    before = day.recall("coffee mug")
    for n in range(20):
        day.remember(f"Coffee mug {n} is hers.", role="assistant", kind="semantic", speaker="Bot")
    after = day.recall("coffee mug")
    assert [(hit.record.id, hit.score) for hit in after] == [
        (hit.record.id, pytest.approx(hit.score)) for hit in before
    ]


def test_a_namespaces_main_subject_is_still_found(day):
    colours = ["red", "blue", "white", "pink", "yellow"]
    said = [f"The {c} rose in bed {n} is in bloom." for c in colours for n in range(12)]
    day.remember_many({"text": text, "supersede": False} for text in said)
    assert set(texts(day.recall("How are the flowers?", mode="exact"))) <= set(said)


def test_a_request_for_advice_brings_a_rule_and_a_question_of_fact_does_not(day):
    day.remember("Always quote prices in euros.", kind="procedural")

    def guided(query):
        return [hit.record.kind for hit in day.recall(query) if "guidance" in hit.why]

    assert "procedural" in guided("Can you suggest a new kettle?")
    assert guided("What did Priya suggest?") == guided("Which mug is chipped?") == []


def test_many_rules_do_not_crowd_out_an_answer(day):
    rules = (f"Always file form {n} in drawer {n + 1}." for n in range(40))
    day.remember_many({"text": text, "kind": "procedural", "supersede": False} for text in rules)
    assert texts(day.recall("Should I replace the green mug?", k=1)) == [TRIVIA[1]]


def test_a_long_text_is_found_by_its_end(day):
    filler = "The committee went over the parking rota once more. " * 120
    id = day.remember(filler + "Finally, the violin teacher resigned.").record.id
    assert day.recall("Which music instructor quit?")[0].record.id == id


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("ERR-4417", "The pump stopped with ERR-4417."),
        ("寿司", "昨日は駅の近くで寿司を食べました"),
        ("cafe", "We met at the Café."),
        ("किताब", "मेरी किताब मेज़ पर है"),
    ],
)
def test_codes_and_other_scripts_are_found_by_keyword(day, query, text):
    day.remember_many(["The pump stopped with ERR-4471.", "明日は公園で散歩をします", text])
    assert texts(day.recall(query, k=1)) == texts(day.recall(query, k=1, mode="keyword")) == [text]


def test_a_keyword_search_takes_the_words_as_they_are(ann):
    ann.remember_many(said := ["Please shut the gate.", "The date was fun.", "The party is on."])
    assert texts(ann.recall("When is the party?", mode="keyword")) == said[2:]
    assert set(texts(ann.recall("party please", mode="keyword"))) == {said[0], said[2]}


def test_a_code_outranks_texts_that_merely_resemble_the_query(ann):
    similar = [f"The invoice for order {n} was paid on time." for n in range(100, 160)]
    buried = "We talked about the garden and the weather. " * 20 + "Ref QX-7731 came up."
    ann.remember_many({"text": text, "supersede": False} for text in [*similar, buried])
    assert buried in texts(ann.recall("Was invoice QX-7731 paid?", k=3))


@pytest.fixture
def incident(day):
    said = {
        "symptom": "Checkout requests timed out under load.",
        "cause": "The connection pool was capped at five.",
        "fix": "Raised max_conns to 50 in db.toml.",
        "aside": "The office plants were watered.",
    }
    for id, text in said.items():
        day.remember(text, id=id, kind="episodic", supersede=False)
    day.link_many([("symptom", "caused_by", "cause"), ("fix", "fixes", "cause")])
    day.link("symptom", "related", "aside")
    return day


def test_causal_recall_walks_from_a_symptom_to_its_fix(incident):
    hits = {hit.record.id: hit for hit in incident.recall("checkout timeouts", mode="causal")}

    assert list(hits)[:3] == ["fix", "symptom", "cause"]
    assert hits["fix"].path == (
        Link("symptom", "caused_by", "cause"),
        Link("fix", "fixes", "cause"),
    )
    assert hits["aside"].path == ()


def test_a_walk_passes_through_a_superseded_cause(incident):
    incident.supersede("cause", by="fix")
    hits = incident.recall("checkout timeouts", mode="causal")
    assert (hits[0].record.id, len(hits[0].path)) == ("fix", 2)
    assert "cause" not in {hit.record.id for hit in hits}


def test_auto_mode_brings_a_strong_hits_fix_along(incident):
    found = {hit.record.id for hit in incident.recall("Checkout requests timed out", k=2)}
    assert found == {"symptom", "fix"}


def test_a_filter_binds_what_links_reach(incident):
    hits = incident.recall("checkout timeouts", mode="causal", where={"id": {"$ne": "fix"}})
    assert "fix" not in {hit.record.id for hit in hits}


def test_a_topic_reaches_connected_records_and_varies(day):
    day.remember_many(
        [
            *({"text": "Atlas is our billing rewrite.", "id": str(n)} for n in range(3)),
            "Oduya leads Atlas.",
            "Oduya flew to Lagos on Sunday.",
        ]
    )
    found = texts(day.recall("Tell me everything about Atlas", k=5))
    assert "Oduya leads Atlas." in found[:2]
    assert "Oduya flew to Lagos on Sunday." in found


def test_a_mood_crosses_topics(day):
    glad, sad = "Passed the exam, I'm thrilled!", "The dog died and I'm heartbroken."
    day.remember_many([glad, sad])
    assert texts(day.recall("I feel awful", k=1, mode="mood")) == [sad]
    assert texts(day.recall("Remind me of some happy times", k=1)) == [glad]


def test_pain_fades_faster_than_joy(ann, clock):
    for id, valence in (("joy", 0.9), ("pain", -0.9)):
        ann.remember("We sailed.", id=id, kind="episodic", scores={"valence": valence})
    clock.advance(days=120)
    decay = {hit.record.id: hit.why["decay"] for hit in ann.recall("sailing", mode="topic")}
    assert decay["pain"] < decay["joy"] < 0


def test_reranking_shows_in_why(day):
    first = day.recall("Which animals did I see on television?", rerank=True)[0]
    assert "otters" in first.record.text and first.why["rerank"] > 0


def test_a_reply_is_reranked_with_the_turn_before_unless_a_filter_hides_that(ann):
    said = ["What did you name the puppy?", "Biscuit.", "What did you name the boat?", "Marigold."]
    ann.remember_many(
        {"text": text, "speaker": ("Mia", "Tom")[n % 2], "episode": str(n // 2)}
        for n, text in enumerate(said)
    )

    def reranked(**options):
        hits = ann.recall("What is the boat's name?", rerank=True, **options)
        return {hit.record.text: hit.why.get("rerank", 0) for hit in hits}

    whole, alone = reranked(), reranked(where={"speaker": "Tom"})
    lead = whole["Marigold."] - whole["Biscuit."]
    assert lead > 2 * abs(alone["Marigold."] - alone["Biscuit."])


def test_similarity_is_exact_after_any_run_of_writes():
    shuffler, numbers = random.Random(0), np.random.default_rng(0)
    memory, vectors = MemoryStore("memory://").namespace("ann"), {}
    for _ in range(60):
        batch = {str(shuffler.randrange(900)): numbers.normal(size=24) for _ in range(30)}
        memory.remember_many(
            {"id": id, "text": id, "kind": "document", "vector": v} for id, v in batch.items()
        )
        vectors |= {id: v / np.linalg.norm(v) for id, v in batch.items()}
        memory.forget(gone := shuffler.choice(sorted(vectors)))
        del vectors[gone]
        query = numbers.normal(size=24)
        best = sorted(vectors, key=lambda id: -vectors[id] @ query)[:5]
        hits = memory.recall("", k=5, vector=query, mode="similarity")

        assert [hit.record.id for hit in hits] == best
        cosine = vectors[best[0]] @ query / np.linalg.norm(query)
        assert hits[0].similarity == pytest.approx(cosine, abs=1e-6)
        assert texts(memory.recall(best[0], mode="keyword")) == best[:1]
        assert memory.recall(gone, mode="keyword") == []


@pytest.mark.parametrize("width", [24, 300])
def test_a_large_namespace_finds_the_nearest_from_smaller_codes(monkeypatch, width):
    monkeypatch.setattr("stare_memory._index.vectors._LARGE", 3_000)
    numbers, memory = np.random.default_rng(0), MemoryStore("memory://").namespace("ann")
    centres = 2 + numbers.normal(size=(40, width))
    vectors = centres[np.arange(6_000) % 40] + numbers.normal(size=(6_000, width))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    for batch in np.split(np.arange(6_000), 3):
        memory.remember_many(
            {"id": str(n), "text": "A page.", "kind": "document", "vector": vectors[n]}
            | {"metadata": {"rare": n % 500 == 0}}
            for n in batch.tolist()
        )
    for cluster, query in enumerate(centres[:5]):
        cosines = vectors @ query / np.linalg.norm(query)
        for where, among in ((None, cosines), ({"metadata.rare": True}, cosines[::500])):
            hits = memory.recall("", k=5, vector=query, mode="similarity", where=where)
            found = [cosines[int(hit.record.id)] for hit in hits]
            assert found == pytest.approx(sorted(among)[::-1][:5], abs=1e-3)
            assert [hit.similarity for hit in hits] == pytest.approx(found, abs=2e-4)
        assert {int(hit.record.id) % 40 for hit in memory.recall("", k=3, vector=query)} == {
            cluster
        }


def test_a_handle_that_followed_the_writes_ranks_as_a_fresh_one(store, ann, folder, clock):
    shuffler = random.Random(0)
    for _ in range(40):
        id, text = str(shuffler.randrange(15)), f"{shuffler.choice(TRIVIA)} Ask Priya."
        episode = shuffler.choice(["a", "b", None])
        ann.remember(text, id=id, episode=episode, speaker="Ann", supersede=False)
        if (other := str(shuffler.randrange(15))) != id and ann.get(other):
            ann.link(id, "related", other) if shuffler.random() < 0.7 else ann.forget(other)
        ann.recall("coffee")
    with MemoryStore(folder, clock=clock) as fresh:
        assert fresh.namespace("ann").recall("coffee mug") == ann.recall("coffee mug")


async def test_async_twins(ann):
    write = await ann.aremember("I own a kayak.")
    assert (await ann.arecall("kayak"))[0].record == write.record
    assert await ann.aforget([write.record.id]) == 1
