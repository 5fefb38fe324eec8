"""Two images and their difference, for the HTML report. Each is inside the page, which fetches nothing."""

import binascii
import io
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

from shadow_oracle.model.text import encode
from shadow_oracle.model.verdict import CellResult, Difference, Example, Report

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_PICTURES = 30  # changed images that one report draws
_LONGEST_SIDE = 800
_Holder = TypeVar("_Holder", CellResult, Example)
_RED = (230, 0, 50, 255)


def with_few_pictures(report: Report) -> Report:
    """The report with the pictures of its first changed images only, so that the page stays small."""
    kept: set[tuple[str, ...]] = set()

    def trimmed(difference: Difference) -> Difference:
        parts = []
        for part in difference.parts:
            if part.pictures and len(kept) < MOST_PICTURES:
                kept.add(part.pictures)
            parts.append(part if part.pictures in kept else part._replace(pictures=()))
        return difference._replace(parts=tuple(parts)) if parts else difference

    def with_trimmed(holder: _Holder) -> _Holder:
        return holder._replace(differences=tuple(map(trimmed, holder.differences))) if holder.differences else holder

    groups = tuple(group._replace(examples=tuple(map(with_trimmed, group.examples))) for group in report.groups)
    return report._replace(groups=groups, cells=tuple(map(with_trimmed, report.cells)))


def figures(difference: Difference) -> str:
    """HTML for a difference as it is shown, or nothing if it is not between two images."""
    return "".join(_figures(*part.pictures) for part in difference.parts if part.pictures)


@lru_cache(maxsize=MOST_PICTURES)
def _figures(golden: str, candidate: str) -> str:
    try:
        from PIL import Image

        old, new = (Image.open(io.BytesIO(encode(png)), formats=["PNG"]).convert("RGBA") for png in (golden, candidate))
    except (ImportError, OSError, ValueError):
        return ""
    shown = {"Golden": _reduced(old), "Candidate": _reduced(new), "Difference": _difference(old, new)}
    return f'<div class="pictures">{"".join(_figure(*each) for each in shown.items())}</div>'


def _reduced(image: "Image") -> "Image":
    small = image.copy()
    small.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return small


def _difference(old: "Image", new: "Image") -> "Image":
    """The golden, faded, with each changed pixel in red. One pixel stays visible however far the image is reduced."""
    from PIL import Image, ImageChops, ImageFilter

    box = (0, 0, max(old.width, new.width), max(old.height, new.height))
    old, new = old.crop(box), new.crop(box)
    changed = Image.new("L", old.size)
    for channel in ImageChops.difference(old, new).split():
        changed = ImageChops.lighter(changed, channel.point(lambda level: 255 if level else 0))
    white = Image.new("RGBA", old.size, "white")
    faded = _reduced(Image.blend(white, Image.alpha_composite(white, old), 0.25))
    changed = changed.convert("F").resize(faded.size, Image.Resampling.BOX).point(lambda level: level * 1e6)
    faded.paste(_RED, mask=changed.convert("L").filter(ImageFilter.MaxFilter(3)))
    return faded


def _figure(caption: str, image: "Image") -> str:
    image.save(png := io.BytesIO(), "PNG")
    data = binascii.b2a_base64(png.getvalue(), newline=False).decode()
    return (
        f'<figure><img alt="{caption}" src="data:image/png;base64,{data}"><figcaption>{caption}</figcaption></figure>'
    )
