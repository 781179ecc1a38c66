"""The backend protocol, which every backend keeps alike."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from threading import Barrier

import pyarrow as pa
import pytest

from stare_memory import ConflictError, EmbedderError, NotFoundError
from stare_memory.backends import CATALOG, SCHEMA
from tests.backends.parts import LOG, START, read, rows


@pytest.fixture
def backend(uri, connect):
    return connect(uri)


def test_logs_are_apart_and_read_in_order_from_any_cursor(backend):
    assert read(backend) == (START, [])
    first = backend.append(LOG, rows("a", "b"), START)
    second = backend.append(LOG, rows("c"), first)
    other = backend.append(CATALOG, rows("z"), START)
    assert (second.epoch, second.rows) == (first.epoch, 3)
    assert read(backend) == (second, ["a", "b", "c"])
    assert read(backend, first) == (second, ["c"])
    assert read(backend, second) == (second, [])
    assert read(backend, log=CATALOG) == (other, ["z"])


def test_every_value_comes_back_exactly(backend):
    text = "nul \0, \x01\x03 \x01\0\x02 \\0 'é' \"🙂\" %s"
    samples = {
        pa.string(): [text, ""],
        pa.list_(pa.string()): [[text, "", "NULL"], []],
        pa.timestamp("us", "UTC"): [
            datetime(1000, 1, 1, 0, 0, 0, 1, UTC),
            datetime(9000, 12, 31, tzinfo=UTC),
        ],
        pa.int64(): [2**63 - 1, -(2**63)],
        pa.list_(pa.uint32()): [[0, 2**32 - 1], []],
        pa.list_(pa.float32()): [[n / 7 for n in range(2 * 65_536)], []],
        SCHEMA.field("scores").type: [[(text, 0.1 + 0.2), ("tiny", -5e-324)], []],
    }
    columns = {field.name: [None, *samples[field.type], None] for field in SCHEMA}
    table = pa.Table.from_pydict(columns | {"width": [None, 65_536, 0, None]}, SCHEMA)
    backend.append(LOG, table[2:], backend.append(LOG, table[:2], START))
    with backend.read(LOG, START) as changes:
        assert pa.concat_tables(changes.batches).equals(table)


def test_a_stale_cursor_conflicts_and_changes_nothing(backend):
    first = backend.append(LOG, rows("a"), START)
    second = backend.append(LOG, rows("b"), first)
    for stale in (START, first):
        with pytest.raises(ConflictError):
            backend.append(LOG, rows("x"), stale)
        with pytest.raises(ConflictError):
            backend.rewrite(LOG, [rows("x")], stale)
    assert read(backend) == (second, ["a", "b"])


def test_a_rewrite_starts_an_epoch_that_no_older_cursor_fits(backend):
    old = backend.append(LOG, rows("a", "b"), START)
    backend.rewrite(LOG, iter([rows("c"), rows(), rows("d")]), old)
    new, ids = read(backend, old)
    assert (ids, new.rows) == (["c", "d"], old.rows)
    backend.rewrite(LOG, [], new)
    assert read(backend, new) == (START, [])
    again = backend.append(LOG, rows("e", "f"), START)
    for stale in (old, new):
        with pytest.raises(ConflictError):
            backend.append(LOG, rows("x"), stale)
    assert read(backend, old) == (again, ["e", "f"])


def test_a_rewrite_whose_batches_fail_changes_nothing(backend):
    def batches():
        yield rows("x")
        raise EmbedderError("No more vectors.")

    end = backend.append(LOG, rows("a"), START)
    with pytest.raises(EmbedderError):
        backend.rewrite(LOG, batches(), end)
    assert read(backend) == (end, ["a"])


def test_order_and_cursors_outlast_compaction(backend):
    cursors = [backend.append(LOG, rows(*range(6000)), START)]
    for id in range(6000, 6036):
        cursors.append(backend.append(LOG, rows(id), cursors[-1]))
    for since in (START, *cursors[::9]):
        assert read(backend, since) == (cursors[-1], [str(id) for id in range(since.rows, 6036)])


def test_of_writers_with_one_cursor_exactly_one_wins(backend):
    barrier = Barrier(2)

    def write(id, expected):
        barrier.wait()
        try:
            backend.append(LOG, rows(id), expected)
        except ConflictError:
            return None
        return id

    end, winners = START, []
    with ThreadPoolExecutor(2) as pool:
        for turn in range(3):
            winners += filter(None, pool.map(write, [f"a{turn}", f"b{turn}"], [end, end]))
            end, ids = read(backend)
            assert ids == winners
            assert len(ids) == turn + 1


def test_a_writer_works_inside_its_turn_and_the_catalogs(backend):
    with backend.turn(LOG), backend.turn(CATALOG):
        backend.append(CATALOG, rows("z"), START)
        end = backend.append(LOG, rows("a"), START)
    assert read(backend) == (end, ["a"])


def test_handles_see_each_other_and_create_can_be_refused(shared_uri, connect):
    with pytest.raises(NotFoundError, match="no store"):
        connect(shared_uri, create=False)
    one, other = connect(shared_uri), connect(shared_uri, create=False)
    assert read(other) == (START, [])
    end = one.append(LOG, rows("a"), START)
    assert read(other) == (end, ["a"])
    other.rewrite(LOG, [rows("b")], end)
    with pytest.raises(ConflictError):
        one.append(LOG, rows("x"), end)
    assert read(one, end)[1] == ["b"]
