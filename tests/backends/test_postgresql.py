import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from stare_memory import FormatError, InvalidInputError, MemoryStore, StorageError
from tests.backends.parts import LOG, START, document, everything_in, read, rows, run_sample
from tests.servers import HOST


@pytest.fixture
def uri(postgresql_server):
    return postgresql_server.new_uri()


@pytest.fixture
def sql(postgresql_server, uri):
    return lambda statement: postgresql_server.sql(statement.format(uri.rpartition("=")[2]))


def test_vectors_are_pgvectors_and_purge_deletes_rows(uri, sql):
    with MemoryStore(uri) as store:
        ann = store.namespace("ann")
        ann.remember_many(
            [document("east", vector=[1, 0]), document("north", id="n", vector=[0, 1])]
        )
        nearest = "SELECT text FROM {}.stare_rows ORDER BY vectors[1] <=> '[0.1, 1]' LIMIT 1"
        assert sql(nearest) == [("north",)]
        ann.forget(["n"])
        sql("ANALYZE {}.stare_rows")
        store.purge()
    assert sql(nearest) == [("east",)]
    assert not sql("SELECT 1 FROM pg_stats WHERE schemaname = '{}' AND attname = 'text'")


def test_connections_are_bounded_and_replaced(uri, sql):
    ours = "FROM pg_stat_activity WHERE application_name = 'pooled'"
    options = {"pool_size": "2", "application_name": "pooled"}
    with MemoryStore(uri, config={"storage_options": options}) as store:

        def write(number):
            namespace = store.namespace(f"user{number}")
            namespace.remember_many([document("A page.")])
            return namespace.count()

        with ThreadPoolExecutor(8) as threads:
            assert list(threads.map(write, range(8))) == [1] * 8
            assert 0 < len(sql(f"SELECT pg_terminate_backend(pid, 30000) {ours}")) <= 4
            assert list(threads.map(write, range(8))) == [2] * 8


@pytest.mark.parametrize("lost", ["commit", "answer"])
def test_a_connection_cut_at_the_commit_writes_once(lost, uri, connect, postgresql_server):
    cuts = []

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((HOST, postgresql_server.port)) as upstream:
                answers = threading.Thread(target=self.answer, args=[upstream])
                answers.start()
                while data := self.request.recv(65536):
                    if b"COMMIT\0" in data and cuts:
                        self.request.shutdown(socket.SHUT_RDWR)
                        if cuts.pop() == "commit":
                            break
                    upstream.sendall(data)
                upstream.shutdown(socket.SHUT_WR)
                answers.join()

        def answer(self, upstream):
            with suppress(OSError):
                while data := upstream.recv(65536):
                    self.request.sendall(data)

    with socketserver.ThreadingTCPServer((HOST, 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        backend = connect(uri, storage_options={"port": relay.server_address[1]})
        end = backend.append(LOG, rows("a"), START)
        cuts.append(lost)
        end = backend.append(LOG, rows("b"), end)
        relay.shutdown()
    assert not cuts
    assert read(connect(uri)) == (end, ["a", "b"])


def test_a_newer_format_is_refused(uri, sql, connect):
    connect(uri)
    sql("UPDATE {}.stare_format SET format = 99")
    with pytest.raises(FormatError, match="format 99"):
        MemoryStore(uri)


def test_a_role_needs_only_its_own_schema(uri, sql, connect):
    sql("CREATE EXTENSION IF NOT EXISTS vector")
    sql("CREATE ROLE {0} LOGIN PASSWORD 'p@ss/word'; CREATE SCHEMA AUTHORIZATION {0}")
    options = {"user": uri.rpartition("=")[2], "password": "p@ss/word"}
    backend = connect(uri, storage_options=options)
    assert read(backend, backend.append(LOG, rows("a"), START))[0].rows == 1


@pytest.mark.parametrize(
    ("template", "kind", "cause"),
    [
        ("stare:hush@{at}/postgres", StorageError, "password authentication failed"),
        ("stare@{at}/postgres?password=hush", StorageError, "password authentication failed"),
        ("stare:dummy-password@{at}/absent", StorageError, '"absent" does not exist'),
        ("stare:hush%zz@{at}/postgres", InvalidInputError, "malformed"),
        ("stare:hush@hush@{at}/postgres", InvalidInputError, "malformed"),
        ("stare:hush/hush@{at}/postgres", InvalidInputError, "malformed"),
        ("stare:hush?hush@{at}/postgres", StorageError, "password authentication failed"),
        ("stare:hush@{at}/postgres?hush", InvalidInputError, "malformed"),
        ("stare:hush@{at}/postgres?schema=a%22b", InvalidInputError, "schema must"),
        ("stare:hush@{at}/postgres?pool_size=0", InvalidInputError, "pool_size must"),
    ],
)
def test_errors_name_the_cause_and_no_password(template, kind, cause, postgresql_server):
    with pytest.raises(kind, match=cause) as caught:
        MemoryStore("postgresql://" + template.format(at=f"{HOST}:{postgresql_server.port}"))
    assert "hush" not in everything_in(caught.value)
    assert "dummy" not in everything_in(caught.value)


def test_an_unknown_option_is_named(uri):
    with pytest.raises(InvalidInputError, match="region"):
        MemoryStore(uri, config={"storage_options": {"region": "north"}})


def test_the_documented_sample_runs(uri):
    places = {"postgresql://agent@db.example.com/app?schema=memory": uri}
    assert run_sample("postgresql://", places)["write"].outcome == "added"
