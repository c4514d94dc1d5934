"""One bit for each byte of a text, so that 64 bytes are tested at a time (as in simdjson)."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Bits: TypeAlias = NDArray[np.uint64]  # the lowest bit of a word stands for its first byte


def where(text: bytes, byte: str) -> Bits:
    """The bytes that are this one. There is always a spare bit at the end."""
    words = np.zeros(len(text) // 64 + 1, "<u8")
    if byte.encode() in text:
        packed = np.packbits(np.frombuffer(text, np.uint8) == ord(byte), bitorder="little")
        words.view(np.uint8)[: len(packed)] = packed
    return words


def after(bits: Bits) -> Bits:
    """The bytes that follow these."""
    moved: Bits = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> 63
    return moved


def odd_so_far(bits: Bits) -> Bits:
    """The bytes up to and including which an odd number of these have come."""
    odd = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        odd ^= odd << shift
    starts_odd = np.bitwise_xor.accumulate(odd >> 63)[:-1]
    odd[1:] ^= -starts_odd  # unsigned, so that -1 flips every bit
    return odd


def count(bits: Bits) -> int:
    return int(np.bitwise_count(bits).sum())


def end_of(bits: Bits) -> int:
    """The length of the text up to and including the last of these bytes."""
    filled = np.flatnonzero(bits)
    return int(64 * filled[-1] + int(bits[filled[-1]]).bit_length()) if len(filled) else 0


def before(bits: Bits, end: int) -> Bits:
    """Those among the text's first `end` bytes."""
    kept = bits.copy()
    kept[end // 64] &= (1 << end % 64) - 1
    kept[end // 64 + 1 :] = 0
    return kept


def ranks(bits: Bits, among: Bits) -> NDArray[np.intp]:
    """For each of these bytes, how many of `among` come before it."""
    whole, chosen = (
        np.unpackbits(each.view(np.uint8), bitorder="little") for each in (among, bits)
    )
    return np.flatnonzero(chosen[np.flatnonzero(whole.view(bool))].view(bool))
