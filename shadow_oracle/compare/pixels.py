"""Measures how two pictures differ. Whether they differ at all is already known from their digests."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING

from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import encode
from shadow_oracle.model.verdict import Part

if TYPE_CHECKING:
    from PIL.Image import Image

Pictures = Mapping[str, str]  # those of both sides, as PNG, by the digest of their pixels


def _opened(pixels: Json, pictures: Pictures) -> "Image | None":
    """None if the picture was too large to keep, or Pillow is not installed here."""
    try:
        import PIL.Image

        return PIL.Image.open(io.BytesIO(encode(pictures[pixels["$sha256"]])), formats=["PNG"]).convert("RGBA")
    except (ImportError, KeyError, OSError, ValueError):
        return None


def _comparable(old: Json, new: Json, pictures: Pictures) -> "tuple[Image, Image] | None":
    """A size that is followed by a mode belongs to a picture with more in it than the 8 bits that were kept."""
    if old["pixels"] != new["pixels"] or " " in old["pixels"]:
        return None
    before, after = _opened(old, pictures), _opened(new, pictures)
    return (before, after) if before and after and before.size == after.size else None


def is_within(old: Json, new: Json, pictures: Pictures, absolute: float, relative: float) -> bool:
    """Whether each channel of each pixel, a number from 0 to 255, is as close as a tolerance asks."""
    if (pair := _comparable(old, new, pictures)) is None:
        return False
    from PIL import ImageChops

    allowed = pair[0].point([min(255, int(max(absolute, relative * level))) for level in range(256)] * 4)
    return ImageChops.subtract(ImageChops.difference(*pair), allowed).getbbox(alpha_only=False) is None


def distances(golden: "Image", candidate: "Image") -> "Image":
    """For each pixel, the most by which one of its channels differs."""
    from functools import reduce

    from PIL import ImageChops

    return reduce(ImageChops.lighter, ImageChops.difference(golden, candidate).split())


def described(place: str, old: Json, new: Json, pictures: Pictures) -> Part:
    shown = pictures.get(old["$sha256"], ""), pictures.get(new["$sha256"], "")
    note = (
        "the pixels differ"
        if old["pixels"] == new["pixels"]
        else f"its size was {old['pixels']}, and is {new['pixels']}"
    )
    if (pair := _comparable(old, new, pictures)) and (box := (apart := distances(*pair)).getbbox()):
        counts = apart.histogram()
        most = max(level for level, count in enumerate(counts) if count)
        region = f"x {box[0]}-{box[2] - 1}, y {box[1]}-{box[3] - 1}"
        note = f"{sum(counts[1:])} of {sum(counts)} pixels differ, by up to {most} of 255, within {region}"
    return Part(place, note=note, pictures=shown if all(shown) else ())
