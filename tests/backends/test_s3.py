import json
import os
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from stare_memory import ConflictError, FormatError, InvalidInputError, MemoryStore, StorageError
from tests.backends.parts import LOG, START, document, everything_in, read, rows, run_sample
from tests.servers import HOST


@pytest.fixture
def uri(s3_server):
    return s3_server.new_uri()


def objects(server, uri):
    client, bucket = server.client(), server.bucket
    listed = client.list_objects_v2(Bucket=bucket, Prefix=uri.split("/", 3)[3])["Contents"]
    keys = [item["Key"] for item in listed]
    return {key: client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}


@pytest.fixture
def proxy(s3_server):
    """Forwards to the server. `before` sees each request; if `after` is true, no reply."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            proxy.before(self)
            upstream = HTTPConnection(HOST, s3_server.port)
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            content = reply.read()
            upstream.close()
            self.close_connection = True
            if proxy.after(self):
                return
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name not in ("Transfer-Encoding", "Connection"):
                    self.send_header(name, value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

        @property
        def swaps_head(self):
            return self.command == "PUT" and self.path.endswith("head.json")

    Forward.protocol_version = "HTTP/1.1"
    with ThreadingHTTPServer((HOST, 0), Forward) as proxy:
        proxy.before = proxy.after = lambda request: None
        proxy.options = {"endpoint": f"http://{HOST}:{proxy.server_port}"}
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        yield proxy
        proxy.shutdown()


def once(condition, action):
    """A hook for the proxy that acts on the first request that meets the condition."""
    pending = [action]

    def hook(request):
        return pending and condition(request) and pending.pop()()

    return hook


@pytest.mark.parametrize("moment", ["upload", "swap"])
def test_a_writer_that_stalls_across_a_rewrite_loses(moment, uri, connect, proxy, s3_server):
    slow, other = connect(uri, storage_options=proxy.options), connect(uri)
    end = other.append(LOG, rows("old"), START)
    proxy.before = once(
        lambda request: request.swaps_head if moment == "swap" else request.command == "PUT",
        lambda: other.rewrite(LOG, [rows("new")], end),
    )
    with pytest.raises(ConflictError):
        slow.append(LOG, rows("stale"), end)
    assert read(other)[1] == ["new"]
    assert len([key for key in objects(s3_server, uri) if "/data/" in key]) == 1


def test_a_reader_whose_segments_are_deleted_starts_again(uri, connect, proxy):
    slow, other = connect(uri, storage_options=proxy.options), connect(uri)
    end = other.append(LOG, rows("old"), START)
    proxy.before = once(
        lambda request: "/data/" in request.path, lambda: other.rewrite(LOG, [rows("new")], end)
    )
    assert read(slow)[1] == ["new"]


def test_a_commit_whose_answer_is_lost_counts_once(uri, connect, proxy):
    unlucky, other = connect(uri, storage_options=proxy.options), connect(uri)
    proxy.after = once(
        lambda request: request.swaps_head, lambda: other.append(LOG, rows("b"), read(other)[0])
    )
    assert unlucky.append(LOG, rows("a"), START).rows == 1
    assert read(other)[1] == ["a", "b"]


def test_a_server_that_ignores_conditions_is_refused(uri, connect, proxy):
    def accept(request):
        if request.command == "PUT":
            request.wfile.write(
                b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"
            )
            return True

    proxy.after = accept
    with pytest.raises(StorageError, match="does not honour"):
        connect(uri, storage_options=proxy.options)


def test_merging_keeps_the_objects_few(uri, connect, s3_server):
    backend, end = connect(uri), START
    for id in range(14):
        end = backend.append(LOG, rows(id), end)
    assert len([key for key in objects(s3_server, uri) if "/data/" in key]) == 2


def test_purge_leaves_no_object_with_a_forgotten_text(uri, s3_server):
    with MemoryStore(uri) as store:
        ann = store.namespace("ann")
        ann.remember_many([document("zanzibar", id="secret"), document("harmless")])
        ann.forget(["secret"])
        assert b"zanzibar" in b"".join(objects(s3_server, uri).values())
        store.purge()
        assert [record.text for record in ann.list()] == ["harmless"]
    assert b"zanzibar" not in b"".join(objects(s3_server, uri).values())


def test_a_newer_format_is_refused_untouched(uri, s3_server):
    key = f"{uri.split('/', 3)[3]}/stare.json"
    s3_server.client().put_object(Bucket=s3_server.bucket, Key=key, Body=json.dumps({"format": 99}))
    with pytest.raises(FormatError, match="format 99"):
        MemoryStore(uri)
    assert list(objects(s3_server, uri)) == [key]


@pytest.mark.parametrize("source", ["options", "profile"])
def test_credentials_come_from_options_or_a_profile(source, uri, connect, monkeypatch, tmp_path):
    names = ("aws_access_key_id", "aws_secret_access_key")
    options = {name: os.environ[name.upper()] for name in names}
    for name in names:
        monkeypatch.delenv(name.upper())
    if source == "profile":
        (tmp_path / "aws").write_text("[team]\n" + "\n".join(map("=".join, options.items())))
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "aws"))
        monkeypatch.setenv("AWS_PROFILE", "team")
        options = {}
    backend = connect(uri, storage_options=options)
    backend.append(LOG, rows("a"), START)
    assert read(backend)[1] == ["a"]


def test_errors_name_the_cause_and_no_credentials(uri, monkeypatch):
    wrong = {"aws_access_key_id": "hush-id", "aws_secret_access_key": "hush-key"}
    cases = [
        (uri, wrong, StorageError, "InvalidAccessKeyId"),
        (uri, {"aws_access_key_id": "hush-id"}, InvalidInputError, "aws_secret_access_key"),
        (uri, {"endpoint": f"http://id:hush@{HOST}:1"}, InvalidInputError, "endpoint"),
        (uri, {"endpoint": f"id:hush@{HOST}:1"}, InvalidInputError, "endpoint"),
        ("s3://id:hush@stare/x", {}, InvalidInputError, "s3://BUCKET"),
        ("s3://stare/x?key=hush", {}, InvalidInputError, "s3://BUCKET"),
        ("s3://stare/../x", {}, InvalidInputError, "s3://BUCKET"),
        ("s3://", {}, InvalidInputError, "s3://BUCKET"),
    ]
    for location, options, kind, cause in cases:
        with pytest.raises(kind, match=cause) as caught:
            MemoryStore(location, config={"storage_options": options})
        assert "hush" not in everything_in(caught.value)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    with pytest.raises(StorageError, match="No AWS credentials"):
        MemoryStore(uri)


def test_the_documented_sample_runs(uri, s3_server):
    places = {"s3://my-bucket/memory": uri, "https://s3.example.com": s3_server.endpoint}
    assert run_sample("s3://", places)["write"].outcome == "added"
