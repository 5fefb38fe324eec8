"""Small files in each format that a reader knows, built in memory."""

import io
import sqlite3
import tarfile
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from PIL import Image, PngImagePlugin


def zip_of(members, year=2020, method=zipfile.ZIP_DEFLATED, mode=0o100644):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            info = zipfile.ZipInfo(name, (year, 1, 1, 0, 0, 0))
            info.external_attr = mode << 16
            archive.writestr(info, content, method)
    return data.getvalue()


def tar_of(members, dialect=tarfile.PAX_FORMAT, **fields):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w", format=dialect) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            for field, value in fields.items():
                setattr(info, field, value)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def database_of(script):
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/db")) as database:
        database.executescript(script)
        return Path(folder, "db").read_bytes()


def picture_of(dots=(), kind="PNG", mode="RGB", texts=(), **options):
    """A grey picture of 20 by 10 pixels, with these `((x, y), colour)` on it."""
    image = Image.new("RGBA", (20, 10), (100, 100, 100, 255))
    for place, colour in dots:
        image.putpixel(place, colour)
    if texts:
        options["pnginfo"] = PngImagePlugin.PngInfo()
        for name, text in dict(texts).items():
            options["pnginfo"].add_text(name, text)
    image.convert(mode).save(data := io.BytesIO(), kind, **options)
    return data.getvalue()


def workbook_of(rows, bold=False):
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.active.title = "Prices & more"
    for row in rows:
        workbook.active.append(row)
    if bold:
        workbook.active["A1"].font = openpyxl.styles.Font(bold=True)
    workbook.save(data := io.BytesIO())
    return data.getvalue()


def pdf_of(drawing="BT /F1 9 Tf (Pay 100) Tj ET", pixel=b"abc", link="a", producer="one", title="T", spare_objects=0):
    from pypdf import PdfWriter
    from pypdf.annotations import Link
    from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject, NumberObject

    def dictionary(into=None, **members):
        into = DictionaryObject() if into is None else into
        for key, value in members.items():
            plain = {str: NameObject, int: NumberObject}.get(type(value))
            into[NameObject(f"/{key}")] = plain(value) if plain else value
        return into

    def stream(data, **members):
        made = dictionary(DecodedStreamObject(), **members)
        made.set_data(data)
        return writer._add_object(made.flate_encode() if spare_objects else made)

    writer = PdfWriter()
    for _ in range(spare_objects):
        stream(b"unused")
    image = stream(pixel, Subtype="/Image", Width=1, Height=1, ColorSpace="/DeviceRGB", BitsPerComponent=8)
    font = dictionary(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    resources = dictionary(Font=dictionary(F1=font), XObject=dictionary(Im=image))
    dictionary(writer.add_blank_page(99, 99), Contents=stream(drawing.encode()), Resources=resources)
    writer.add_annotation(0, Link(rect=(0, 0, 9, 9), url=link))
    writer.add_metadata({"/Producer": producer, "/CreationDate": producer, "/Title": title})
    writer.write(data := io.BytesIO())
    return data.getvalue()


def parquet_of(columns, **options):
    import pyarrow
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(columns), data := io.BytesIO(), **options)
    return data.getvalue()
