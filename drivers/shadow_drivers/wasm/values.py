"""The four value types. Inside the driver every value is its bit pattern, as an unsigned integer."""

import re
import struct
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

Vector = tuple[int, ...]

BITS = {"i32": 32, "i64": 64, "f32": 32, "f64": 64}
FRACTION_BITS = {"f32": 23, "f64": 52}
_DECIMAL = re.compile(r"(\d*)(?:\.(\d*))?(?:e([-+]?\d{1,5}))?", re.ASCII)
_HEXADECIMAL = re.compile(r"0x([0-9a-f]*)(?:\.([0-9a-f]*))?(?:p([-+]?\d{1,5}))?", re.ASCII)


class Mistake(Exception):
    """The cell is wrong, whatever the compiler does."""


class BadModule(Mistake):
    """The module is wrong or cannot be run. Modules are often generated or fetched, so this costs only its own cell."""


class Signature(NamedTuple):
    params: tuple[str, ...]
    results: tuple[str, ...]

    @property
    def is_numeric(self) -> bool:
        return all(kind in BITS for kind in (*self.params, *self.results))


def sign_bit(kind: str) -> int:
    return 1 << BITS[kind] - 1


def infinity(kind: str) -> int:
    return sign_bit(kind) - (1 << FRACTION_BITS[kind])


def canonical_nan(kind: str) -> int:
    return infinity(kind) | 1 << FRACTION_BITS[kind] - 1


def signed(bits: int, width: int) -> int:
    return (bits & (1 << width) - 1) - ((bits >> width - 1 & 1) << width)


def layout(kinds: Sequence[str]) -> struct.Struct:
    """Values side by side, eight bytes each."""
    return struct.Struct("<" + "".join("Q" if BITS[kind] == 64 else "I4x" for kind in kinds))


def parse(text: str, kind: str, *, hex_is_bits: bool = True) -> int:
    """A value as a cell writes it. In a .wast file, a float written `0x10` is sixteen and no bit pattern."""
    word = text.strip().lower().replace("_", "")
    try:
        if kind not in FRACTION_BITS or (hex_is_bits and re.fullmatch(r"0x[0-9a-f]+", word)):
            return _integer(word, BITS[kind])
        sign = sign_bit(kind) if word.startswith("-") else 0
        return sign | _magnitude(word[1:] if word.startswith(("-", "+")) else word, kind)
    except ValueError:
        forms = "1.5, -0, 0x1p-3, inf, nan, nan:0x1 or its bits in hex"
        if kind not in FRACTION_BITS:
            forms = f"a whole number from {-sign_bit(kind)} to {2 * sign_bit(kind) - 1}"
        raise Mistake(f'"{text[:60]}" is not an {kind}; write {forms}') from None


def _integer(word: str, width: int) -> int:
    value = int(word, 0 if word.lstrip("+-").startswith(("0x", "0b", "0o")) else 10)
    if not -(1 << width - 1) <= value < 1 << width:
        raise ValueError
    return value & (1 << width) - 1


def _magnitude(word: str, kind: str) -> int:
    if word in ("inf", ".inf", "infinity"):
        return infinity(kind)
    if word in ("nan", ".nan"):
        return canonical_nan(kind)
    if word.startswith("nan:0x") and 0 < int(word[4:], 16) < 1 << FRACTION_BITS[kind]:
        return infinity(kind) | int(word[4:], 16)
    found = _HEXADECIMAL.fullmatch(word) or _DECIMAL.fullmatch(word)
    if found is None:
        raise ValueError
    radix, base = (16, 2) if word.startswith("0x") else (10, 10)
    whole, fraction, exponent = found.groups("")
    value = Fraction(int(whole + fraction, radix), radix ** len(fraction)) * Fraction(base) ** int(exponent or 0)
    return _rounded(value, kind)


def _rounded(value: Fraction, kind: str) -> int:
    """To nearest even, in one step: by way of a Python float, an f32 would be rounded twice."""
    if not value:
        return 0
    fraction_bits = FRACTION_BITS[kind]
    least = 1 - (infinity(kind) >> fraction_bits + 1)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent = max(exponent - (value < Fraction(2) ** exponent), least)
    bits: int = (exponent - least << fraction_bits) + round(value / Fraction(2) ** (exponent - fraction_bits))
    if bits >= infinity(kind):
        raise ValueError
    return bits


def show(bits: int, kind: str) -> str:
    """Text that `parse` reads back to the same bits."""
    if kind not in FRACTION_BITS:
        return str(signed(bits, BITS[kind]))
    sign = "-" if bits >= sign_bit(kind) else ""
    magnitude = bits & sign_bit(kind) - 1
    if magnitude >= infinity(kind):
        names = {infinity(kind): "inf", canonical_nan(kind): "nan"}
        return sign + names.get(magnitude, f"nan:{magnitude - infinity(kind):#x}")
    (value,) = struct.unpack("<f" if kind == "f32" else "<d", magnitude.to_bytes(BITS[kind] // 8, "little"))
    if kind == "f32":
        shorter = (float(f"{value:.{digits}e}") for digits in range(9))
        value = next(v for v in shorter if v < 3.40282356e38 and _rounded(Fraction(v), kind) == magnitude)
    return sign + repr(value)


def show_all(vector: Vector, kinds: Sequence[str]) -> str:
    return ", ".join(map(show, vector, kinds))


def complexity(vector: Vector, kinds: Sequence[str]) -> int:
    """Lower for the arguments that a person would rather debug with."""
    total = 0
    for bits, kind in zip(vector, kinds, strict=True):
        total += 8 * (bits >= sign_bit(kind))
        if kind not in FRACTION_BITS:
            total += abs(signed(bits, BITS[kind])).bit_length()
        elif magnitude := bits & sign_bit(kind) - 1:
            exponent, fraction = divmod(magnitude, 1 << FRACTION_BITS[kind])
            bias = infinity(kind) >> FRACTION_BITS[kind] + 1
            total += 1 + abs(exponent - bias).bit_length() + fraction.bit_count()
    return total
