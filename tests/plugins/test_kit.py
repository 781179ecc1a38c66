import pytest

from stare_memory import InvalidInputError, PluginError, hookimpl
from stare_memory.testing import NOW, check_plugin, drafts, pair
from stare_plugins import judge


def test_drafts_take_and_check_the_fields_of_remember():
    batch = drafts("One.", "Two.", role="tool")
    assert [(d.text, d.role, d.at) for d in batch] == [("One.", "tool", NOW), ("Two.", "tool", NOW)]
    with pytest.raises(InvalidInputError, match="rol"):
        drafts("One.", rol="tool")


def test_a_pair_can_go_before_a_judge():
    (verdict,) = judge.stare_judge([pair("I live in Leeds.", "I live in Porto now.")])
    assert verdict.outcome == "replaced"


def test_a_sound_plugin_passes_and_may_keep_notes():
    seen = set()

    class Sound:
        @hookimpl
        def stare_classify(self, drafts):
            for draft in drafts:
                draft.notes["seen"] = True
                seen.add(draft.text)

        @hookimpl
        def stare_score(self, drafts):
            return {"length": [len(draft.text) for draft in drafts]}

    check_plugin(Sound)
    assert "🙂" in seen


class Fragile:
    @hookimpl
    def stare_score(self, drafts):
        return {"second_word": [len(draft.text.split()[1]) for draft in drafts]}


class Meddling:
    @hookimpl
    def stare_score(self, drafts):
        for draft in drafts:
            draft.scores["x"] = 1


class Relative:
    @hookimpl
    def stare_score(self, drafts):
        longest = max(len(draft.text) for draft in drafts)
        return {"length": [len(draft.text) / longest for draft in drafts]}


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [(Fragile, "IndexError"), (Meddling, "changed a draft"), (Relative, "for it alone")],
)
def test_an_unsound_plugin_fails_with_the_cause(plugin, cause):
    with pytest.raises(PluginError, match=f"'{plugin.__name__}'.*{cause}"):
        check_plugin(plugin)
