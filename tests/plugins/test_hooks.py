"""Ordering, overriding and failure, for every hook."""

import numpy as np
import pytest

from stare_memory import (
    Extraction,
    Intent,
    MemoryStore,
    PluginError,
    StorageError,
    Verdict,
    hookimpl,
)
from stare_memory.backends import MemoryBackend
from stare_memory.testing import NOW, sandbox

LEEDS, PORTO = "I live in Leeds.", "I live in Porto now."


def plugin(name, **hooks):
    return type(name, (), {hook: staticmethod(hookimpl(f)) for hook, f in hooks.items()})()


def always(hook, value):
    """A plugin that gives each item of a batch the same answer."""
    function = {
        "stare_judge": lambda pairs: [value] * len(pairs),
        "stare_intent": lambda queries: [value] * len(queries),
    }.get(hook, lambda drafts: [value] * len(drafts))
    return plugin("Always", **{hook: function})


def test_built_ins_run_first_and_then_the_list_in_order():
    first, second = (plugin(name, stare_score=lambda: None) for name in ("Zed", "Abe"))
    with MemoryStore("memory://", plugins=[first, second, first.__class__]) as store:
        names = list(store.plugins())
    assert names[-3:] == ["Zed", "Abe", "Zed+"]
    assert "reader" in names[:-3]


def test_a_write_calls_the_hooks_in_order():
    steps = ["prepare", "classify", "extract", "score", "approve"]
    calls = []

    def noting(step):
        return lambda: calls.append(step)

    spy = plugin("Spy", **{f"stare_{step}": noting(step) for step in [*steps, "judge"]})
    with sandbox(spy, review_kinds=["semantic"]) as memory:
        memory.remember(LEEDS, confirmed_by="user")
        calls.clear()
        write = memory.remember(PORTO, drawer="durable")
        memory.approve(write.record.id)
    assert calls == [*steps, "judge"]


def test_prepare_rewrites_in_a_chain_and_a_skip_is_final():
    def adding(word):
        return plugin("Add", stare_prepare=lambda drafts: [f"{d.text} {word}" for d in drafts])

    skip = plugin(
        "Skip",
        stare_prepare=lambda drafts: [None if "secret" in d.text else d.text for d in drafts],
    )
    with sandbox(adding("one"), skip, adding("two")) as memory:
        kept, skipped = memory.remember_many(["Count", "A secret"])
        assert kept.record.text == "Count one two"
        assert (skipped.outcome, skipped.record, memory.count()) == ("skipped", None, 1)


def test_classify_goes_to_the_last_answer_but_the_caller_wins():
    plugins = [always("stare_classify", kind) for kind in ("episodic", "procedural", None)]
    with sandbox(*plugins) as memory:
        assert memory.remember(LEEDS).record.kind == "procedural"
        assert memory.remember("I like tea.", kind="semantic").record.kind == "semantic"


def test_extract_adds_entities_and_flags_and_overrides_the_rest():
    first = Extraction(claims=["one"], entities=["Ada"], flags=["a"], occurred_at=NOW, due_at=NOW)
    second = Extraction(claims=["two"], entities=["Bo"], flags=["b"])
    with sandbox(always("stare_extract", first), always("stare_extract", second)) as memory:
        record = memory.remember(LEEDS, due_at="2031-01-01").record
    assert record.claims == ("two",)
    assert {"Ada", "Bo"} <= set(record.entities) and {"a", "b"} <= set(record.flags)
    assert (record.occurred_at, record.due_at.year) == (NOW, 2031)


def test_score_sees_and_overrides_earlier_scores_but_not_the_callers():
    first = plugin("First", stare_score=lambda: {"significance": [0.25, 0.25], "x": [1, 1]})
    second = plugin(
        "Second",
        stare_score=lambda drafts: {"x": [drafts[0].scores["significance"] * 2, None]},
    )
    with sandbox(first, second) as memory:
        writes = memory.remember_many([LEEDS, {"text": "Tea.", "scores": {"significance": 1}}])
    scores = [(w.record.scores["significance"], w.record.scores["x"]) for w in writes]
    assert scores == [(0.25, 0.5), (1, 1)]


def test_documents_meet_only_prepare():
    seen = []
    hooks = ("stare_classify", "stare_extract", "stare_score", "stare_approve")
    spies = [plugin("Spy", **{hook: lambda drafts: seen.append(drafts)}) for hook in hooks]
    with sandbox(always("stare_prepare", "Changed."), *spies) as memory:
        assert memory.remember("Chapter one.", kind="document").record.text == "Changed."
    assert seen == []


def test_approve_admits_only_what_would_wait():
    plugins = [always("stare_approve", by) for by in ("human-review", "eval", None)]
    with sandbox(*plugins) as memory:
        models = memory.remember("Deploy from main.", role="assistant", kind="procedural").record
        assert (models.status, models.confirmed_by) == ("current", "eval")
        assert memory.remember(LEEDS).record.confirmed_by == "user"


@pytest.mark.parametrize(
    ("outcome", "status", "corrected", "doubts"),
    [
        ("kept", "current", False, 0),
        ("doubtful", "current", False, 1),
        ("partial", "current", True, 0),
        ("replaced", "superseded", True, 0),
    ],
)
def test_judge_goes_to_the_last_verdict(outcome, status, corrected, doubts):
    seen = []
    spy = plugin("Spy", stare_judge=lambda pairs: seen.extend(pair.verdict for pair in pairs))
    with sandbox(spy, always("stare_judge", Verdict(outcome, 0.5, "Because.")), spy.__class__) as m:
        old, _ = (write.record for write in m.remember_many([LEEDS, PORTO]))
        assert (old.status, bool(old.superseded_by)) == (status, corrected)
        assert len(m.review().doubts) == doubts
    assert [verdict.outcome for verdict in seen] == ["replaced", outcome]


def test_intent_overrides_field_by_field_but_not_the_callers_mode():
    seen = []
    intents = [Intent(mode="topic", past="events"), Intent(mode="priority")]
    spy = plugin("Spy", stare_rank=lambda query: seen.append((query.mode, query.past)))
    with sandbox(*(always("stare_intent", intent) for intent in intents), spy) as memory:
        memory.remember(LEEDS)
        memory.recall("Where?")
        memory.recall("Where?", mode="exact")
        memory.recall("Where?", mode="similarity")
    assert seen == [("priority", "events"), ("exact", "events")]


def test_rank_adds_shares_and_the_same_name_replaces_one():
    def boost(size):
        return plugin(
            "Boost",
            stare_rank=lambda candidates: {
                "tea": [size * ("tea" in record.text) for record in candidates.records]
            },
        )

    with sandbox(boost(100), boost(10)) as memory:
        memory.remember_many([LEEDS, "I like tea."])
        best = memory.recall("Where do I live?")[0]
    assert (best.record.text, best.why["tea"]) == ("I like tea.", 10)
    assert best.score == pytest.approx(sum(best.why.values()))


def test_backend_goes_to_the_last_plugin_that_serves_the_scheme():
    asked = []

    def serving(name, scheme):
        def stare_backend(uri):
            asked.append(name)
            return MemoryBackend() if uri.startswith(scheme) else None

        return plugin(name, stare_backend=stare_backend)

    plugins = [serving("A", "toy"), serving("B", "toy"), serving("C", "other")]
    with MemoryStore("toy://", plugins=plugins) as store:
        assert store.namespace("ann").remember(LEEDS).outcome == "added"
    assert asked == ["C", "B"]


def test_a_backends_own_errors_pass_and_others_name_it():
    def stare_backend():
        raise StorageError("The disk is full.")

    with pytest.raises(StorageError, match="disk is full"):
        MemoryStore("toy://", plugins=[plugin("Full", stare_backend=stare_backend)])
    with pytest.raises(PluginError, match=r"'Bad' failed in stare_backend"):
        MemoryStore("toy://", plugins=[plugin("Bad", stare_backend=lambda: 1 / 0)])


def test_models_add_up_and_a_failure_names_the_plugin():
    with MemoryStore("memory://") as store:
        usual = store.models()
    extra = plugin("Extra", stare_models=lambda required: [] if required else usual[:1])
    with MemoryStore("memory://", plugins=[extra]) as store:
        assert len(store.models()) == len(usual) + 1
    with pytest.raises(PluginError, match=r"'Bad' failed in stare_models"):
        MemoryStore("memory://", plugins=[plugin("Bad", stare_models=lambda: 1 / 0)]).models()


WRONG = {
    "stare_prepare": ["text", [], [7, 7], [" ", " "]],
    "stare_classify": [["semantic"], ["fact", "fact"], ["document", "document"]],
    "stare_extract": [[{}, {}], [Extraction(entities="Ada")] * 2, [Extraction(due_at="soon")] * 2],
    "stare_score": [
        [1, 1],
        {"x": [1]},
        {"x": ["a", "b"]},
        {"x": [np.nan] * 2},
        {"valence": [2, 2]},
    ],
    "stare_approve": [[True], ["me"], "eval"],
    "stare_judge": [[True], [Verdict("gone", 1, "")], []],
    "stare_intent": [["topic"], [Intent(mode="loud")]],
    "stare_rank": [[1], {"x": [1, 2, 3]}, {"x": [np.inf]}],
}
FAULTS = [(hook, wrong) for hook, wrongs in WRONG.items() for wrong in [OSError("Down."), *wrongs]]


@pytest.mark.parametrize(("hook", "fault"), FAULTS)
def test_a_fault_fails_the_call_by_name_and_changes_nothing(hook, fault):
    armed = []

    def faulty():
        if armed and isinstance(fault, Exception):
            raise fault
        return fault if armed else None

    with sandbox(plugin("Faulty", **{hook: faulty})) as memory:
        before = memory.remember(LEEDS).record
        armed.append(True)
        with pytest.raises(PluginError, match=f"'Faulty' failed in {hook}") as caught:
            if hook in ("stare_intent", "stare_rank"):
                memory.recall("Where do I live?")
            else:
                memory.remember_many(
                    [PORTO, {"text": "Bo is a vet.", "role": "tool", "drawer": "durable"}]
                )
        assert memory.list(status=None) == [before]
    assert caught.value.__cause__ is fault or not isinstance(fault, Exception)


async def asynchronous(drafts): ...


@pytest.mark.parametrize(
    ("malformed", "cause"),
    [
        (plugin("Bad"), "@hookimpl"),
        (plugin("Bad", stare_scores=lambda drafts: None), "stare_scores"),
        (plugin("Bad", stare_score=lambda texts: None), "texts"),
        (plugin("Bad", stare_score=asynchronous), "async"),
    ],
)
def test_a_malformed_plugin_fails_at_open(malformed, cause):
    with pytest.raises(PluginError, match=f"(?s)'Bad' failed in loading.*{cause}"):
        MemoryStore("memory://", plugins=[malformed])


def test_a_plugin_can_be_switched_off():
    with sandbox(disabled_plugins=["judge"]) as memory:
        assert memory.remember_many([LEEDS, PORTO])[1].superseded == ()
    with pytest.raises(PluginError, match=r"'jduge'.*Installed.*'judge'"):
        MemoryStore("memory://", config={"disabled_plugins": ["jduge"]})


def test_each_store_has_its_own_plugins():
    with sandbox(plugin("X", stare_score=lambda: {"x": [1]})) as one, sandbox() as other:
        assert "x" in one.remember(LEEDS).record.scores
        assert "x" not in other.remember(LEEDS).record.scores


def test_rescore_adds_only_the_missing_scores(ann, folder, clock):
    old = ann.remember(LEEDS).record
    late = plugin("Late", stare_score=lambda: {"x": [1], "significance": [0]})
    with MemoryStore(folder, plugins=[late], clock=clock) as store:
        assert [store.namespace("ann").rescore() for _ in range(2)] == [1, 0]
    assert ann.get(old.id).scores == {**old.scores, "x": 1}
