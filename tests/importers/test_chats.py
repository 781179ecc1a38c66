import json
from datetime import UTC, datetime

import pytest

from stare_memory import InvalidInputError
from stare_memory.importers import read_file

AT = "2024-03-12T14:30:00Z"
BARE = [{"role": "user", "content": "Hello {there}"}, {"role": "assistant", "content": "Hi."}]
FULL = [{**message, "timestamp": AT, "conversation_id": "c"} for message in BARE]
CHATGPT = {
    "id": "c",
    "current_node": "3",
    "mapping": {
        "0": {"message": None, "parent": None},
        **{
            id: {
                "parent": parent,
                "message": {
                    "author": {"role": role, "name": None},
                    "content": {"content_type": "text", "parts": [text]},
                    "create_time": 1710253800.0,
                },
            }
            for id, parent, role, text in [
                ("1", "0", "user", "Hello {there}"),
                ("2", "1", "assistant", "An answer that was regenerated."),
                ("3", "1", "assistant", "Hi."),
            ]
        },
    },
}
CLAUDE = {
    "uuid": "c",
    "chat_messages": [
        {"sender": "human", "text": "Hello {there}", "created_at": AT},
        {"sender": "assistant", "text": "Hi.", "created_at": AT},
    ],
}


@pytest.mark.parametrize(
    "chat",
    [
        FULL,
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, FULL)),
        [{key.upper(): value for key, value in message.items()} for message in FULL],
        [{**m, "content": [{"type": "text", "text": m["content"]}, {"url": "x"}]} for m in FULL],
        {"messages": FULL},
        {"conversations": [{"id": "c", "createdAt": AT, "messages": BARE}]},
        [CHATGPT],
        [CLAUDE],
    ],
)
def test_every_shape_gives_the_same_messages(saved, chat):
    contents = read_file(saved(chat))
    assert contents.format == "chat"
    assert [item.fields for item in contents.items] == [
        item.fields for item in read_file(saved(FULL)).items
    ]
    first, second = (item.fields for item in contents.items)
    assert (first["text"], first["episode"], second["role"]) == ("Hello {there}", "c", "assistant")
    assert first["at"] == datetime(2024, 3, 12, 14, 30, tzinfo=UTC)


def test_system_prompts_and_bare_tool_calls_are_ignored(saved):
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    contents = read_file(saved([{"role": "system", "content": "Be kind."}, call, *BARE]))
    assert (len(contents.items), contents.ignored) == (2, 2)


def test_conversations_without_ids_stay_apart(saved):
    items = read_file(saved([{"messages": BARE}, {"messages": BARE}])).items
    a, b, c, d = (item.fields["episode"] for item in items)
    assert a == b != c == d


@pytest.mark.parametrize(
    ("chat", "message"),
    [
        ('{"text": "a"}\n{"text": \n{"text": "c"}\n', "line 4.*starts on line 2: Not valid JSON"),
        ('{"text": "a"}\n\n"b"\n', "line 3: Expected a JSON object"),
        ('[{"text": "a}"},\n {"x": {}, "text": "b",\n "at": "1/2/2024"}]', "line 2: The date"),
        ('{"colour": "red"}', "line 1: Found no text"),
        ('{"text": "a", "speaker": ["b"]}', "line 1: 'speaker' must be text"),
        ('{"mapping": {"a": {}}}', "line 1: .* no 'current_node'"),
        pytest.param("[" * 100_000, "line 1: Cannot read this JSON", id="deep"),
    ],
)
def test_broken_json_is_refused_by_line_and_cause(saved, chat, message):
    with pytest.raises(InvalidInputError, match=message):
        read_file(saved(chat))


def test_a_missing_file_or_an_unknown_format_is_named(tmp_path):
    with pytest.raises(InvalidInputError, match=r"Could not read .*absent"):
        read_file(tmp_path / "absent")
    with pytest.raises(InvalidInputError, match="format must be one of"):
        read_file(tmp_path / "absent", format="xml")
