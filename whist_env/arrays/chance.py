"""The engine's SplitMix64 draws, bit for bit, in the int32 that both torch and 32-bit JAX can multiply."""

from typing import Any, NamedTuple, TypeAlias

Array: TypeAlias = Any  # a torch tensor or a JAX array


class Word(NamedTuple):
    """A 64-bit number as its halves. Each is an int32 array that wraps around, or a plain int."""

    high: Array
    low: Array


def word(number: int) -> Word:
    """A constant as a `Word`."""
    return Word(*((half + 2**31) % 2**32 - 2**31 for half in (number >> 32, number)))


_STRIDE, _FIRST_MIX, _SECOND_MIX = map(word, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


def derive(key: Word, number: Word) -> Word:
    """Output `number` of the stream that starts at `key`. It serves as a key in its turn."""
    bits = add(key, _multiply(add(number, word(1)), _STRIDE))
    bits = _multiply(_fold(bits, 30), _FIRST_MIX)
    bits = _multiply(_fold(bits, 27), _SECOND_MIX)
    return _fold(bits, 31)


def below(key: Word, number: Array, bound: Array) -> Array:
    """Draw `number` of a key, uniform on `range(bound)` for a bound up to 128. The arguments broadcast."""
    high, low = derive(key, Word(0, number))
    # The top 56 bits times the bound, in pieces whose products fit.
    carry = _shift(low, 8) * bound >> 24
    carry = (high & 0xFFFF) * bound + carry >> 16
    return _shift(high, 16) * bound + carry >> 16


def add(a: Word, b: Word) -> Word:
    """The sum, modulo 2**64."""
    low = a.low + b.low
    carry = _shift(a.low & b.low | (a.low | b.low) & ~low, 31)
    return Word(a.high + b.high + carry, low)


def _multiply(a: Word, b: Word) -> Word:
    a1, a0, b1, b0 = _shift(a.low, 16), a.low & 0xFFFF, _shift(b.low, 16), b.low & 0xFFFF
    middle = a1 * b0 + _shift(a0 * b0, 16)
    carry = a1 * b1 + _shift(middle, 16) + _shift(a0 * b1 + (middle & 0xFFFF), 16)
    return Word(a.high * b.low + a.low * b.high + carry, a.low * b.low)


def _fold(bits: Word, places: int) -> Word:
    """`bits ^ bits >> places`."""
    high, low = bits
    return Word(high ^ _shift(high, places), low ^ (_shift(low, places) | high << 32 - places))


def _shift(half: Array, places: int) -> Array:
    """A right shift that brings in zeros, whatever the sign."""
    return half >> places & (1 << 32 - places) - 1
