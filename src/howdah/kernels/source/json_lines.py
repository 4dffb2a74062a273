"""Take one field's text out of JSON Lines, and print counts as JSON Lines.

The reader checks the whole of each line, and takes only what Python's `json` would read the same way. It leaves every
other line to its caller, who has the messages. Nothing valid holds a line end, so no loop can run past one.
"""

from howdah.kernels.layout import COUNT_OVERHEAD, RECORD_HEADER
from howdah.kernels.source.counts import write_decimal
from howdah.kernels.source.language import Bytes, Words, cold_helper, constant, helper, kernel, stack_space
from howdah.kernels.source.primitives import bytes_between, bytes_equal, copy_32_bytes, lesser, trailing_zeros
from howdah.kernels.source.records import common_prefix, copy_bytes, key_size

_TAB, _LF, _CR, _SPACE, _QUOTE, _BACKSLASH, _COMMA, _COLON, _DOT, _PLUS, _MINUS = b'\t\n\r "\\,:.+-'
_ZERO, _NINE, _E, _N, _OPEN_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b"09en[{}"
_OPENER_TO_CLOSER = _CLOSE_OBJECT - _OPEN_OBJECT
_NULL, _TRUE, _FALSE, _NAN, _INFINITY, _UNICODE_ESCAPE = (
    int.from_bytes(word, "little") for word in (b"null", b"true", b"false", b"NaN", b"Infinity", b"\\u00")
)

_SHORT_ESCAPES = dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t', strict=True))
_LETTERS = {byte: letter for letter, byte in _SHORT_ESCAPES.items()}
_HEX = {ord(digit): int(digit, 16) for digit in "0123456789abcdefABCDEF"}
_NOT_HEX = 0x10
_escaped_bytes = constant("escaped_bytes", bytes(_SHORT_ESCAPES.get(letter, 0) for letter in range(256)))
_escape_letters = constant("escape_letters", bytes(_LETTERS.get(byte, 0) for byte in range(128)))
_hex_values = constant("hex_values", bytes(_HEX.get(byte, _NOT_HEX) for byte in range(256)))
_hex_digits = constant("hex_digits", b"0123456789abcdef")

# What is known of a string once it is unescaped: its size, and what its \u escapes stood for.
_SIZE, _ESCAPED = range(2)
_LONE_SURROGATE = 1 << 32
# An open object or array: its closing byte, where in the field's name its keys start, and the longest match so far.
_CLOSER, _NAME_START, _NAME_END, _LEVEL_WORDS = range(4)
_DEEPEST = 256
_OFF_PATH = -1
# In place of a text's size.
_IS_NULL, _IS_MISSING = -1, -2
_levels, _string, _text = stack_space(8 * _LEVEL_WORDS * _DEEPEST), stack_space(16), stack_space(16)


@helper
def _plain_size(text: Bytes, target: Bytes) -> int:
    """Copy 64 bytes, and say how many come before the first that a JSON string cannot hold as it is."""
    special = bytes_equal(text, _QUOTE) | bytes_equal(text, _BACKSLASH) | bytes_between(text, 0, 0x1F)
    copy_32_bytes(target, text)
    copy_32_bytes(target + 32, text + 32)
    return trailing_zeros(special)


@helper
def _escaped_unit(text: Bytes) -> int:
    r"""The number in `\uXXXX`, or -1 if the text starts otherwise."""
    values = Bytes(_hex_values())
    a, b, c, d = values[text[2]], values[text[3]], values[text[4]], values[text[5]]
    is_wrong = (a | b | c | d) & _NOT_HEX | (Words(text)[0] ^ _UNICODE_ESCAPE) & 0xFFFF
    return -1 if is_wrong else a << 12 | b << 8 | c << 4 | d


@helper
def _write_utf8(code: int, target: Bytes) -> int:
    if code < 0x80:
        target[0] = code
        return 1
    last = 0x80 | code & 0x3F
    if code < 0x800:
        Words(target)[0] = 0xC0 | code >> 6 | last << 8
        return 2
    tail = 0x80 | code >> 6 & 0x3F | last << 8
    if code < 0x10000:
        Words(target)[0] = 0xE0 | code >> 12 | tail << 8
        return 3
    Words(target)[0] = 0xF0 | code >> 18 | (0x80 | code >> 12 & 0x3F) << 8 | tail << 16
    return 4


@helper
def _unescape(text: Bytes, target: Bytes, string: Words) -> int:
    """Copy the string that opens at `text`. Gives its size as JSON, or 0 if it is broken."""
    read, written, escaped = 1, 0, 0
    while True:
        plain = _plain_size(text + read, target + written)
        read += plain
        written += plain
        if plain == 64:
            continue
        if text[read] != _BACKSLASH:
            string[_SIZE], string[_ESCAPED] = written, escaped
            return read + 1 if text[read] == _QUOTE else 0
        byte = Bytes(_escaped_bytes())[text[read + 1]]
        if byte:
            target[written] = byte
            read += 2
            written += 1
            continue
        code = _escaped_unit(text + read)
        if code < 0:
            return 0
        # Outside Latin scripts, these come in long runs.
        while code >= 0:
            read += 6
            following = _escaped_unit(text + read)
            if code & 0xFC00 == 0xD800 and following >> 10 == 0xDC00 >> 10:
                code = 0x10000 + ((code & 0x3FF) << 10 | following & 0x3FF)
                read += 6
                following = _escaped_unit(text + read)
            escaped |= _LONE_SURROGATE if code >> 11 == 0xD800 >> 11 else code
            written += _write_utf8(code, target + written)
            code = following


@cold_helper
def _past_digits(text: Bytes, at: int) -> int:
    while _ZERO <= text[at] <= _NINE:
        at += 1
    return at


@helper
def _scalar_size(text: Bytes) -> int:
    """The size of the number or constant that the text starts with, or 0. As in Python, NaN and Infinity count."""
    start = int(text[0] == _MINUS)
    end = start + 1 if text[start] == _ZERO else _past_digits(text, start)
    if end == start:
        word = Words(text + start)[0]
        if word == _INFINITY:
            return start + 8
        size = 4 * (word & 0xFFFFFFFF == _NULL) + 4 * (word & 0xFFFFFFFF == _TRUE)
        size += 5 * (word & 0xFFFFFFFFFF == _FALSE) + 3 * (word & 0xFFFFFF == _NAN)
        return 0 if start else size
    if text[end] == _DOT:
        start, end = end + 1, _past_digits(text, end + 1)
    if end > start and text[end] | 0x20 == _E:
        start = end + 1 + ((text[end + 1] == _PLUS) | (text[end + 1] == _MINUS))
        end = _past_digits(text, start)
    return end if end > start else 0


@cold_helper
def _past_blanks(text: Bytes, at: int) -> int:
    while (text[at] == _SPACE) | (text[at] == _TAB):
        at += 1
    return at


@helper
def _match_key(key: Bytes, size: int, name: Bytes, name_size: int, level: Words) -> int:
    """How much of the name leads to this key's value. The longest key wins, and of equal ones the last."""
    start = level[_NAME_START]
    end = start + size
    if (start == _OFF_PATH) | (end >= name_size) | (end < level[_NAME_END]):
        return _OFF_PATH
    if name[end] != _DOT or common_prefix(key, name + start, size) < size:
        return _OFF_PATH
    level[_NAME_END] = end
    return end + 1


@helper
def _read_record(line: Bytes, name: Bytes, name_size: int, target: Bytes, text: Words) -> int:
    """Copy the field's text, and describe it in `text`. Gives the size of the JSON value, or 0 if it is broken."""
    string, level = Words(_string()), Words(_levels())
    at = depth = kept = matched = 0
    expects_key = False
    text[_SIZE] = _IS_MISSING
    while True:
        at = _past_blanks(line, at)
        byte = line[at]
        if byte == _QUOTE:
            size = _unescape(line + at, target + kept, string)
            if not size:
                return 0
            at += size
            if expects_key:
                matched = _match_key(target + kept, string[_SIZE], name, name_size, level)
                if matched != _OFF_PATH:
                    text[_SIZE], kept = _IS_MISSING, 0
                at = _past_blanks(line, at) + 1
                if line[at - 1] != _COLON:
                    return 0
                expects_key = False
                continue
            if matched == name_size:
                text[_SIZE] = kept = string[_SIZE]
                text[_ESCAPED] = string[_ESCAPED]
        elif expects_key:
            return 0
        elif (byte == _OPEN_OBJECT) | (byte == _OPEN_ARRAY):
            depth += 1
            if depth == _DEEPEST:
                return 0
            level += _LEVEL_WORDS
            level[_CLOSER], level[_NAME_START], level[_NAME_END] = byte + _OPENER_TO_CLOSER, matched, 0
            at = _past_blanks(line, at + 1)
            if line[at] != level[_CLOSER]:
                expects_key, matched = byte == _OPEN_OBJECT, _OFF_PATH
                continue
        else:
            size = _scalar_size(line + at)
            if not size:
                return 0
            at += size
            if (byte == _N) & (matched > 0):
                text[_SIZE] = _IS_NULL
        while True:
            at = _past_blanks(line, at)
            if not depth:
                return at
            at += 1
            if line[at - 1] == _COMMA:
                break
            if line[at - 1] != level[_CLOSER]:
                return 0
            depth -= 1
            level += -_LEVEL_WORDS
        expects_key, matched = level[_CLOSER] == _CLOSE_OBJECT, _OFF_PATH


@helper
def _ends_line(byte: int) -> bool:
    return (byte == _LF) | (byte == _CR)


@kernel
def extract_field(lines: Bytes, size: int, name: Bytes, name_size: int, target: Bytes, totals: Words) -> int:
    """Write each line's field and LF, up to the first line that needs Python. Gives the size read.

    `name` ends in a dot. `totals` gets the size written, the number of texts, and whether an escape was beyond ASCII.
    Only a file's last line can lack its end, so the byte after it is free to be made one.
    """
    if not _ends_line(lines[size - 1]):
        lines[size] = _LF
    text = Words(_text())
    read = written = texts = escaped = 0
    while read < size:
        end = _past_blanks(lines, read)
        if not _ends_line(lines[end]):
            end += _read_record(lines + end, name, name_size, target + written, text)
            if not _ends_line(lines[end]) or text[_SIZE] == _IS_MISSING:
                break
            if text[_SIZE] != _IS_NULL:
                if text[_ESCAPED] & _LONE_SURROGATE:
                    break
                escaped |= text[_ESCAPED]
                written += text[_SIZE] + 1
                target[written - 1] = _LF
                texts += 1
        read = end + 1
    totals[0], totals[1], totals[2] = written, texts, escaped > 0x7F
    return lesser(read, size)


@kernel
def print_json_counts(counts: Bytes, size: int, labelled: int, glue: Bytes, starts: Words, target: Bytes) -> int:
    """Write an object for each count. Gives the size written, at most six times that of the keys besides the glue.

    `starts` cuts `glue` into what goes before the key, in place of the zero byte after a label, and before the count.
    """
    read = written = 0
    while read < size:
        key, rest = counts + read + RECORD_HEADER, key_size(counts + read)
        read += COUNT_OVERHEAD + rest
        copy_bytes(target + written, glue, starts[1])
        written += starts[1]
        in_label = labelled != 0
        while rest:
            plain = lesser(_plain_size(key, target + written), rest)
            key += plain
            rest -= plain
            written += plain
            if (plain == 64) | (rest == 0):
                continue
            byte, digits = key[0], Bytes(_hex_digits())
            key += 1
            rest -= 1
            if in_label & (byte == 0):
                copy_bytes(target + written, glue + starts[1], starts[2] - starts[1])
                written += starts[2] - starts[1]
                in_label = False
            elif Bytes(_escape_letters())[byte]:
                Words(target + written)[0] = _BACKSLASH | Bytes(_escape_letters())[byte] << 8
                written += 2
            else:
                Words(target + written)[0] = _UNICODE_ESCAPE | digits[byte >> 4] << 32 | digits[byte & 15] << 40
                written += 6
        copy_bytes(target + written, glue + starts[2], starts[3] - starts[2])
        written += starts[3] - starts[2]
        written += write_decimal(Words(key)[0], target + written)
        target[written], target[written + 1] = _CLOSE_OBJECT, _LF
        written += 2
    return written
