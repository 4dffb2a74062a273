"""Spell a Python key as bytes that sort as the key does, and find its partition.

Keys that are equal (1, 1.0 and True) get the same bytes and the same partition. Keys of different kinds sort as None,
numbers, strings, bytes, tuples. No key's bytes are the start of another's, so two spellings can be joined.
"""

from collections.abc import Callable
from typing import Any

_NONE, _NEGATIVE, _ZERO, _POSITIVE, _TEXT, _BYTES, _TUPLE = (bytes([tag]) for tag in range(1, 8))
_END = b"\0"
_INVERTED = bytes(range(255, -1, -1))
_EXPONENT_BIAS, _INFINITE_EXPONENT = 1 << 31, (1 << 32) - 1
# Inside a string, 0 and 1 are spelled 1 1 and 1 2, which leaves 0 free to end it.
_ESCAPES = ((b"\1", b"\1\2"), (b"\0", b"\1\1"))


class UnsortableError(TypeError):
    """Its message describes the part of the key that has no place in the order."""


def sort_key(key: Any) -> bytes:
    return _SPELLERS.get(type(key), _by_base_class)(key)


def sort_keys(keys: list[Any]) -> list[bytes]:
    """`sort_key` of each. Plain strings, the usual keys, are spelled all at once."""
    if set(map(type, keys)) == {str}:
        # Between keys go an end, 0xFF (which is not UTF-8) to split at, and a tag. In the text, 1 stands for those two.
        joined = "\0\1".join(keys).encode(errors="surrogatepass")
        if joined.count(0) == joined.count(1) == len(keys) - 1:
            return (_TEXT + joined.replace(b"\1", b"\xff" + _TEXT) + _END).split(b"\xff")
    return list(map(sort_key, keys))


def hash_bytes(key: Any) -> bytes | None:
    """What Hadoop's Text hash runs over to partition this key, or None for a whole number, which is its own hash."""
    if isinstance(key, str):
        return key.encode(errors="surrogatepass")
    if isinstance(key, bytes):
        return bytes(key)
    spelled = sort_key(key)
    is_number = spelled[:1] in (_NEGATIVE, _ZERO, _POSITIVE)
    return None if is_number and key % 1 == 0 else spelled


def _string(tag: bytes, data: bytes) -> bytes:
    if 0 in data or 1 in data:
        for plain, escaped in _ESCAPES:
            data = data.replace(plain, escaped)
    return tag + data + _END


def _text(text: str) -> bytes:
    return _string(_TEXT, text.encode(errors="surrogatepass"))


def _number(numerator: int, shift: int = 0) -> bytes:
    """Spell numerator / 2 ** shift as its exponent and then its bits, so integers and floats mix exactly."""
    if not numerator:
        return _ZERO
    size = abs(numerator)
    bits = size.bit_length()
    fraction = (size << -bits % 8).to_bytes((bits + 7) // 8).rstrip(b"\0")
    return _signed(numerator, _string((bits - shift + _EXPONENT_BIAS).to_bytes(4), fraction))


def _signed(number: float, magnitude: bytes) -> bytes:
    return _POSITIVE + magnitude if number > 0 else _NEGATIVE + magnitude.translate(_INVERTED)


def _float(number: float) -> bytes:
    if number != number:
        raise UnsortableError("NaN, which equals nothing, not even itself")
    if abs(number) == float("inf"):
        return _signed(number, _INFINITE_EXPONENT.to_bytes(4))
    numerator, denominator = number.as_integer_ratio()
    return _number(numerator, denominator.bit_length() - 1)


def _tuple(parts: tuple[Any, ...]) -> bytes:
    return _TUPLE + b"".join([_SPELLERS.get(type(part), _by_base_class)(part) for part in parts]) + _END


def _by_base_class(key: Any) -> bytes:
    """For named tuples, enums of str or int, and other libraries' integers."""
    for base, speller in _SPELLERS.items():
        if isinstance(key, base):
            return speller(key)
    if hasattr(key, "__index__"):
        return _number(key.__index__())
    raise UnsortableError(f"of type {type(key).__name__}")


_SPELLERS: dict[type, Callable[[Any], bytes]] = {
    str: _text,
    int: _number,
    tuple: _tuple,
    float: _float,
    bool: _number,
    bytes: lambda data: _string(_BYTES, data),
    type(None): lambda _: _NONE,
}
