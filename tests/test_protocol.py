"""Plain values and replies: what goes in comes out, and nothing that a worker sends can hurt."""

import contextlib
import socket
from fractions import Fraction

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from grader.core import draws, plain
from grader.core.compare import same
from grader.worker.channel import Budget, Channel, Stopped
from grader.worker.protocol import Raised, Reply, frame

quick = settings(derandomize=True, max_examples=300, deadline=None, database=None)
ARRAYS = arrays(
    st.sampled_from(["f8", ">f4", "i4", "u1", "c16"]), array_shapes(min_dims=0, min_side=0)
)
EDITS = st.lists(
    st.tuples(st.integers(0, 150), st.integers(0, 3), st.binary(max_size=5)), max_size=4
)
VALUE = plain.encode({"a": np.ones((2, 2)), "b": [np.array(1), None, "text", plain.Opaque("x")]})


def crossed(value):
    return plain.decode_untrusted(plain.encode(plain.flatten(value, 1 << 20)))


def edited(data, edits):
    for at, cut, new in edits:
        data = data[:at] + new + data[at + cut :]
    return data


@quick
@given(ARRAYS)
def test_arrays_cross_unchanged(array):
    np.testing.assert_array_equal(crossed({"key": array.T})["key"], array.T, strict=False)
    assert crossed(array).shape == array.shape


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: [[1, 2.0]],
        lambda: ((np.float32(1), Fraction(2)),),
        lambda: [np.array([1, 2])],
        lambda: np.matrix([1, 2]),
        lambda: np.array([[1, 2]], dtype=object),
    ],
)
def test_ways_to_spell_an_array(make):
    assert same(crossed(make()), np.array([[1.0, 2.0]]))


@quick
@given(EDITS)
def test_fuzzed_values_are_plain_or_refused(edits):
    def is_plain(value):
        if isinstance(value, dict | list):
            return all(map(is_plain, value.values() if isinstance(value, dict) else value))
        return isinstance(value, np.ndarray | str | plain.Opaque | None)

    with contextlib.suppress(ValueError):
        assert is_plain(plain.decode_untrusted(edited(VALUE, edits)))


@pytest.mark.parametrize(
    "data",
    [
        b"\x91" * 100_000 + b"\xc0",
        b"\xdd\xff\xff\xff\xff",
        b"\xdc\xff\xff" + b"\xc0" * 65535,
        plain.encode(np.empty((0, 2**31))),
        plain.encode(np.random.default_rng(0)),
        msgspec.msgpack.encode(msgspec.msgpack.Ext(1, b"O\x00" + bytes(8))),
    ],
    ids=["deep", "claims to be long", "long", "empty but vast", "generator", "objects"],
)
def test_hostile_values_are_refused(data):
    with pytest.raises(ValueError):
        plain.decode_untrusted(data)


@quick
@given(edits=EDITS)
def test_fuzzed_replies_are_read_or_stop_the_worker(tmp_path_factory, edits):
    ours, theirs = socket.socketpair()
    ended = []
    channel = Channel(
        ours, 0, str(tmp_path_factory.mktemp("scratch")), 1000, lambda: ended.append(1) or 0
    )
    with theirs:
        theirs.sendall(
            edited(frame(Reply(VALUE, Raised("E", "text", 3), "hi", [0], {1: b"x"})), edits)
        )
    try:
        assert isinstance(channel.exchange(None, Budget(5)), Reply)
        assert not ended
        channel.close()
    except Stopped:
        assert ended == [1]


def test_a_generator_crosses_with_its_state():
    rng = np.random.default_rng(7)
    rng.normal(size=3)
    assert plain.decode(plain.encode(rng)).normal(size=4).tolist() == rng.normal(size=4).tolist()


def test_recorded_draws_survive_a_change_of_numpys_streams():
    tape = np.arange(6.0)
    rng = plain.decode(plain.encode(draws.Draws(np.random.PCG64(1), tape)))
    assert rng.normal(1, 2, (2, 2)).tolist() == [[1, 3], [5, 7]]
    assert rng.standard_normal() == 4


def test_filling_by_columns_is_a_transposed_draw():
    by_columns = draws.Draws(np.random.PCG64(1), by_columns=True).normal(0, 2, (2, 3))
    assert same(by_columns, np.random.Generator(np.random.PCG64(1)).normal(0, 2, (3, 2)).T)
