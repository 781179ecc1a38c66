import pytest


@pytest.mark.parametrize(
    "command",
    ["recall x", "context x", "list", "history x", "review", "forget x", "export x", "users", "ui"],
)
def test_a_mistyped_store_is_an_error_and_is_not_created(stare, folder, command):
    assert f"no store at {folder}" in stare(*command.split(), code=1).stderr
    assert not folder.exists()


@pytest.mark.parametrize("variable", ["STARE_STORE", "STARE_USER"])
def test_a_missing_setting_is_named(stare, variable):
    assert variable in stare("list", code=2, **{variable: None}).stderr


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["history", "absent"], 1, "no record with the id 'absent'"),
        (["remember", " "], 1, "text is empty"),
        (["remember", "x", "--at", "soon"], 1, "not an ISO 8601 time"),
        (["remember", "x", "--score", "legal"], 2, "NAME=NUMBER"),
        (["recall", "x", "--as-of", "soon"], 2, "soon"),
        (["list", "--where", "{"], 2, "--where is not valid JSON"),
        (["list", "--where", "[]"], 2, "must be a JSON object"),
        (["list", "--where", '{"colour": 1}'], 1, "colour"),
        (["forget"], 2, "Say what to forget"),
        (["forget", "x", "--all"], 2, "Say what to forget"),
        (["import", "absent.csv"], 2, "absent.csv"),
        (["--timezone", "Mars/Base", "list"], 1, "Unknown time zone"),
        (["--disable-plugin", "absent", "list"], 1, "Cannot disable"),
        (["--under", "acme", "ui"], 2, "--under"),
    ],
)
def test_bad_input_gets_a_message_and_an_exit_code(stare, store, arguments, code, cause):
    result = stare(*arguments, code=code)
    assert cause in result.stderr
    assert result.stdout == ""


def test_standard_input_must_be_utf8(stare):
    assert "not UTF-8" in stare("remember", input=b"caf\xe9", code=1).stderr
