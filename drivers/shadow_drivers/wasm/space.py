"""The emulated address space. It is one block of our own memory, so comparing and resetting are plain copies."""

import ctypes
import itertools
import mmap
from collections.abc import Iterator
from typing import Any, NamedTuple

from shadow_drivers.wasm.image import PAGE
from shadow_oracle.driver import Broken

READ, WRITE, EXECUTE = 1, 2, 4  # unicorn's values
_MARGIN = 1 << 20  # left unmapped around what the harness places, so that a stray access faults

memcmp = ctypes.PyDLL(None).memcmp
memcmp.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


class Region(NamedTuple):
    start: int
    end: int
    access: int


class Space:
    """Regions are claimed first, then mapped all at once."""

    def __init__(self) -> None:
        self._claims: list[Region] = []
        self._offsets: dict[Region, int] = {}

    def claim(self, address: int, size: int, access: int) -> None:
        self._claims.append(Region(address - address % PAGE, address + size + -(address + size) % PAGE, access))

    def claim_free(self, near: int, size: int, access: int) -> int:
        for region in sorted(self._claims):
            if region.start - _MARGIN < near + size and near < region.end + _MARGIN:
                near = region.end + _MARGIN
        self.claim(near, size, access)
        return near

    def _regions(self) -> Iterator[Region]:
        """Where claims share a page, it allows what either does."""
        edges = sorted({edge for claim in self._claims for edge in claim[:2]})
        for start, end in itertools.pairwise(edges):
            if covering := [claim.access for claim in self._claims if claim.start <= start < claim.end]:
                yield Region(start, end, sum(bit for bit in (READ, WRITE, EXECUTE) if any(a & bit for a in covering)))

    def map_into(self, emulator: Any) -> None:
        regions = list(self._regions())
        sizes = [region.end - region.start for region in regions]
        self._offsets = dict(zip(regions, itertools.accumulate(sizes, initial=0), strict=False))
        self.block = mmap.mmap(-1, sum(sizes), flags=mmap.MAP_PRIVATE)
        self.host = ctypes.addressof(ctypes.c_char.from_buffer(self.block))
        for (region, offset), size in zip(self._offsets.items(), sizes, strict=True):
            emulator.mem_map_ptr(region.start, size, region.access, self.host + offset)

    def offset(self, address: int, size: int, what: str) -> int:
        """Where these bytes are in `block`. Neighbouring regions are neighbours there too."""
        found, reached = None, address
        for region, offset in self._offsets.items():
            if region.start <= reached < region.end:
                found, reached = offset + address - region.start if found is None else found, region.end
        if found is None or reached < address + size:
            raise Broken(f"{what} ({size} bytes at {address:#x}) lies outside all that is mapped; list it under `ram`")
        return found

    def write(self, address: int, content: bytes | bytearray, what: str) -> None:
        at = self.offset(address, len(content), what)
        self.block[at : at + len(content)] = content

    def writable(self) -> Iterator[tuple[Region, int]]:
        return ((region, offset) for region, offset in self._offsets.items() if region.access & WRITE)
