"""PNG, JPEG, GIF and WebP, by their pixels and their metadata.

Left out: how the pixels are encoded (palette, filters, interlacing, compression), the time of writing, and the name of
the program that wrote it.
"""

import hashlib
import io
import re
import warnings
from collections.abc import Iterator

from PIL import ExifTags, Image, ImageSequence

from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode, sealed
from shadow_oracle.readers import rows
from shadow_oracle.readers.image_parts import UNKNOWN_PARTS
from shadow_oracle.readers.unpacking import PastLimit, Source, Unpacking, by_name
from shadow_oracle.readers.xmp import without_stamps

_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_ENCODING = "transparency|interlace|progressive|progression|jfif|jfif_version|adobe.*|version|background|extension"
_OF_A_FRAME = "duration|timestamp|bbox|blend|disposal"
_STAMPS = re.compile("Software|Creation Time|date:(?:create|modify|timestamp)")
_LEFT_OUT = re.compile(f"{_ENCODING}|{_OF_A_FRAME}|exif")
_PNG_XMP = "XML:com.adobe.xmp"
_EXACT_IN_RGBA = ("1", "L", "LA", "P", "PA", "RGB", "RGBA")
_EXIF_STAMPS = (ExifTags.Base.Software, ExifTags.Base.DateTime)
_EXIF_FOLDERS = (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)


def read(source: Source, unpacking: Unpacking) -> Json:
    data = source.whole()
    with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=_FORMATS) as image:
        frames = [_frame(frame, unpacking) for frame in ImageSequence.Iterator(image)]
        image.seek(0)
        image.load()
        metadata = by_name([*_metadata(image, unpacking), *UNKNOWN_PARTS[str(image.format)](data)])
    picture = frames[0] if len(frames) == 1 else {"frames": frames}
    return {"format": image.format, **picture, "metadata": {"json": metadata}}


def _frame(frame: Image.Image, unpacking: Unpacking) -> dict[str, Json]:
    found = {"picture": pixels(frame, unpacking)}
    duration = frame.info.get("duration")
    return {**found, "milliseconds": rows.value_of(duration, unpacking)} if duration else found


def pixels(image: Image.Image, unpacking: Unpacking) -> Json:
    """Sealed, so that no rule takes them for text. The picture is kept beside the content, to show and to measure."""
    if image.width * image.height > limits.READ_PIXELS:
        raise PastLimit(f"has a picture of more than {limits.READ_PIXELS} pixels")
    unpacking.spend(image.width * image.height * 4)
    is_exact_in_rgba = image.mode in _EXACT_IN_RGBA
    shown = image.convert("RGBA")
    size = f"{image.width}x{image.height}" if is_exact_in_rgba else f"{image.width}x{image.height} {image.mode}"
    data = (shown if is_exact_in_rgba else image).tobytes()
    digest = hashlib.sha256(size.encode())
    digest.update(data)
    if digest.hexdigest() not in unpacking.pictures:
        shown.info.clear()
        shown.save(png := io.BytesIO(), "PNG", compress_level=3)
        if png.tell() <= limits.STORED_BYTES and unpacking.has_room_for(png.tell()):
            unpacking.pictures[digest.hexdigest()] = decode(png.getvalue())
    return {"$sha256": digest.hexdigest(), "bytes": len(data), "pixels": size}


def _metadata(image: Image.Image, unpacking: Unpacking) -> Iterator[tuple[str, Json]]:
    # Pillow mixes a PNG's text, which may have any name, with its own findings about the encoding.
    texts = getattr(image, "text", {})
    for name, text in texts.items():
        if not _STAMPS.fullmatch(name):
            yield ("xmp", without_stamps(text)) if name == _PNG_XMP else (name, str(text))
    for name, value in image.info.items():
        if name in texts or (name == "xmp" and _PNG_XMP in texts):
            continue
        if name == "xmp":
            yield "xmp", without_stamps(decode(value))
        elif name == "transparency" and image.mode not in _EXACT_IN_RGBA:
            yield "transparency", rows.value_of(value, unpacking)
        elif name == "comment" and type(value) is bytes:
            if image.format == "GIF":  # a JPEG may have several, which are among its unknown parts
                yield "comment", decode(value)
        elif not _LEFT_OUT.fullmatch(str(name)):
            yield str(name), rows.value_of(value, unpacking)
    exif = image.getexif()
    for folder in (exif, *map(exif.get_ifd, _EXIF_FOLDERS)):
        for tag, value in folder.items():
            if tag not in (*_EXIF_STAMPS, *_EXIF_FOLDERS, ExifTags.IFD.Interop):
                yield f"exif {ExifTags.TAGS.get(tag, tag)}", rows.value_of(value, unpacking)
    thumbnail = exif.get_ifd(ExifTags.IFD.IFD1)
    if (start := thumbnail.get(ExifTags.Base.JpegIFOffset)) is not None:
        data = image.info.get("exif", b"").removeprefix(b"Exif\0\0")
        yield "exif thumbnail", sealed(data[start : start + thumbnail.get(ExifTags.Base.JpegIFByteCount, 0)])
