"""Decode UTF-8 that is known to be valid, and look up the class of a character as `layout` defines it.

The properties come from the compiling Python's `unicodedata`, so kernels and `str` methods agree.
"""

import sys
import unicodedata

from howdah.kernels import layout
from howdah.kernels.source.language import Bytes, constant, helper

_PAGE = 256
_HANGUL_VOWELS_AND_FINALS = range(0x1161, 0x11C3)
_NOT_CHARACTERS = {"Cn", "Co", "Cs"}


def _properties() -> bytearray:
    properties = bytearray(sys.maxunicode + 1)
    composing = set(map(chr, _HANGUL_VOWELS_AND_FINALS))
    for code, category in enumerate(map(unicodedata.category, map(chr, range(len(properties))))):
        if category in _NOT_CHARACTERS:
            continue
        character = chr(code)
        composing.update(unicodedata.normalize("NFD", character)[1:])
        unstable = unicodedata.combining(character) != 0 or not unicodedata.is_normalized("NFC", character)
        properties[code] = (
            layout.WHITE_SPACE * (character.isspace() or character == "\ufeff")
            + layout.LETTER_OR_DIGIT * (category[0] == "L" or category == "Nd")
            + layout.OTHER_WORD_PART * (category[0] == "M" or category in ("Nl", "No"))
            + layout.NONSPACING_MARK * (category == "Mn")
            + layout.APOSTROPHE * (character == "’")
            + layout.UNSTABLE_IN_NFC * unstable
            + layout.UNSTABLE_IN_NFKC * (unstable or not unicodedata.is_normalized("NFKC", character))
            + layout.HAS_LOWER_CASE * (character.lower() != character)
        )
    for character in composing:
        properties[ord(character)] |= layout.UNSTABLE_IN_NFC | layout.UNSTABLE_IN_NFKC
    return properties


def _two_level_table(properties: bytearray) -> tuple[bytes, bytes]:
    """Most pages of 256 code points are alike, so each different one is stored once."""
    pages: dict[bytes, int] = {}
    starts = range(0, len(properties), _PAGE)
    numbers = bytes(pages.setdefault(bytes(properties[start : start + _PAGE]), len(pages)) for start in starts)
    return numbers, b"".join(pages)


_numbers, _pages = _two_level_table(_properties())
_page_numbers, _property_pages = constant("page_numbers", _numbers), constant("property_pages", _pages)


@helper
def character_size(lead: int) -> int:
    """The size of the character that starts with this byte. GAP and END count as characters of one byte."""
    return 1 if lead >= layout.GAP else 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@helper
def code_point(text: Bytes) -> int:
    """Decoded as if it had four bytes and then shifted: in mixed scripts a branch on the size is often mispredicted."""
    lead = text[0]
    following = (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)
    leading_bits = lead & 0x070F1F7F >> 8 * following & 0xFF
    return (leading_bits << 18 | (text[1] & 0x3F) << 12 | (text[2] & 0x3F) << 6 | text[3] & 0x3F) >> 18 - 6 * following


@helper
def properties_of(code: int) -> int:
    return Bytes(_property_pages())[Bytes(_page_numbers())[code >> 8] * _PAGE + (code & 0xFF)]


@helper
def action_for(text: Bytes, actions: Bytes) -> int:
    """What a tokenizer does with the character that `text` starts with."""
    lead = text[0]
    if lead < 0x80:
        return actions[lead]
    if lead >= layout.GAP:
        return layout.LINE_END if lead == layout.END else layout.BREAK
    return actions[128 + properties_of(code_point(text))]
