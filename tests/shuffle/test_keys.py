"""Sort keys order as the Python keys do."""

import enum
from collections import namedtuple

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howdah.shuffle.keys import UnsortableError, hash_bytes, sort_key, sort_keys

numbers = st.one_of(st.integers(), st.integers(-3, 3), st.floats(allow_nan=False), st.booleans(), st.just(10**400))
strings = st.text(st.sampled_from("\0\1\2a\x7fé\ud800\uffff😀"), max_size=3)
atoms = st.one_of(st.none(), numbers, strings, st.lists(st.sampled_from(b"\0\1\2\xff"), max_size=3).map(bytes))
keys = st.recursive(atoms, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=5)


def plain_order(key):
    kinds = [type(None), int | float, str, bytes, tuple]
    kind = next(number for number, kind in enumerate(kinds) if isinstance(key, kind))
    return kind, tuple(map(plain_order, key)) if isinstance(key, tuple) else key or 0 if kind < 2 else key


@settings(max_examples=400)
@given(st.one_of(*(st.lists(kind, max_size=12) for kind in (keys, numbers, strings))))
def test_keys_sort_by_kind_and_then_by_value(some):
    spelled = sort_keys(some)

    assert spelled == list(map(sort_key, some))
    for one, one_spelled in zip(some, spelled, strict=True):
        for other, other_spelled in zip(some, spelled, strict=True):
            assert (one_spelled < other_spelled) == (plain_order(one) < plain_order(other))
            assert other_spelled.startswith(one_spelled) == (one == other)


def test_equal_keys_of_other_types_are_the_same_key():
    colour = enum.StrEnum("Colour", "red").red
    point = namedtuple("Point", "x y")(1.0, colour)

    assert len({sort_key(key) for key in (1, 1.0, True, numpy.int64(1), numpy.float64(1))}) == 1
    assert (sort_key(point), hash_bytes(point)) == (sort_key((1, "red")), hash_bytes((True, "red")))


@pytest.mark.parametrize("key", [float("nan"), (1, frozenset()), 1j])
def test_a_key_with_no_place_in_the_order_is_refused(key):
    with pytest.raises(UnsortableError):
        sort_key(key)
