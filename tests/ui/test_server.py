import json
import re
import signal
import subprocess
import sys
from http.client import HTTPConnection

import pytest

from stare_cli.ui import Inspector
from stare_memory import InvalidInputError


def request(port, method, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", port)
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response, response.read().decode()
    finally:
        connection.close()


def call(inspector, name, body=None, headers=(), **arguments):
    headers = {"Authorization": f"Bearer {inspector.token}", **dict(headers)}
    body = body or json.dumps({"namespace": ["ann"], **arguments})
    response, text = request(inspector.server_port, "POST", f"/api/{name}", body, **headers)
    return response.status, json.loads(text)


def test_it_listens_on_loopback_with_a_fresh_token(start):
    first, second = start(), start()
    assert first.socket.getsockname()[0] == "127.0.0.1"
    assert first.token != second.token


def test_the_page_is_locked_down_and_holds_no_token(start):
    inspector = start()
    response, page = request(inspector.server_port, "GET", "/")
    policy = response.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and inspector.token not in page
    assert request(inspector.server_port, "GET", "/", Host="other.test")[0].status == 403


@pytest.mark.parametrize("path", ["/../server.py", "/%2e%2e/server.py", "/api/namespaces"])
def test_get_serves_only_the_pages_own_files(start, path):
    assert request(start().server_port, "GET", path)[0].status == 404


def test_a_call_needs_the_right_host_origin_and_token(start, ann):
    inspector, id = start(), ann.remember("I live in Leeds.").record.id
    for header, value, status in [
        ("Host", f"other.test:{inspector.server_port}", 403),
        ("Origin", "http://other.test", 403),
        ("Origin", "http://127.0.0.1", 403),
        ("Origin", "null", 403),
        ("Authorization", "", 401),
        ("Authorization", "Bearer é", 401),
    ]:
        assert call(inspector, "forget", headers={header: value}, id=id)[0] == status
    assert ann.get(id)
    assert call(inspector, "forget", id=id)[0] == 200
    assert ann.get(id) is None


def test_with_a_user_it_serves_only_that_user(start, store):
    store.namespace("bob").remember("I live in Leeds.")
    inspector = start("ann")
    assert call(inspector, "namespaces") == (200, {"namespaces": [["ann"]]})
    assert call(inspector, "memories", namespace=["bob"])[0] == 404


def test_memories_come_in_pages_newest_first(start, ann):
    ann.remember_many([{"text": f"Page {n}", "kind": "document"} for n in range(52)])
    inspector = start()
    pages = [call(inspector, "memories", page=page)[1]["records"] for page in (0, 1, 9)]
    assert [r["text"] for r in pages[0] + pages[1]] == [f"Page {n}" for n in range(51, -1, -1)]
    assert pages[2] == pages[1]


@pytest.mark.parametrize(
    ("name", "arguments", "status", "cause"),
    [
        ("clear", {}, 404, "no call named 'clear'"),
        ("search", {"body": "{"}, 400, "not JSON"),
        ("search", {"body": "[]"}, 400, "JSON object"),
        ("search", {"body": "", "headers": {"Content-Length": "-1"}}, 400, "Content-Length"),
        ("search", {}, 400, "query"),
        ("search", {"query": 5}, 400, "query"),
        ("search", {"query": "a", "mode": "loud"}, 400, "mode"),
        ("memories", {"page": "x"}, 400, "page"),
        ("approve", {"id": "nothing"}, 404, "no record"),
        ("forget", {"id": None}, 400, "id"),
    ],
)
def test_a_bad_call_is_told_the_cause(start, name, arguments, status, cause):
    answer = call(start(), name, **arguments)
    assert answer[0] == status and cause in answer[1]["error"]


def test_a_taken_or_impossible_port_is_named(start, store):
    for port in (start().server_port, 70_000):
        with pytest.raises(InvalidInputError, match=f"port {port}"):
            Inspector(store, None, port)


def test_serve_prints_a_working_address_and_stops_on_ctrl_c():
    code = (
        "import signal; from stare_cli.ui import serve; from stare_memory import MemoryStore\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "serve(MemoryStore('memory://'), 'ann', 0, False)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as child:
        try:
            port, token = re.search(r":(\d+)/#token=(\S+)", child.stdout.readline()).groups()
            headers = {"Authorization": f"Bearer {token}"}
            assert "ann" in request(int(port), "POST", "/api/namespaces", "{}", **headers)[1]
        finally:
            child.send_signal(signal.SIGINT)
        assert child.wait() == 0
