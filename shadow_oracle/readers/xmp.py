"""XMP, the metadata that images and PDF files share."""

import re

_STAMPS = (
    "xmp:CreateDate|xmp:ModifyDate|xmp:MetadataDate|xmp:CreatorTool|pdf:Producer|xmpMM:DocumentID|xmpMM:InstanceID|"
    "x:xmptk"
)


def without_stamps(xml: str) -> str:
    """Without when, and by what program, the file was written. Each stamp may be an element or an attribute."""
    return re.sub(rf"""<({_STAMPS})>[^<>]*</\1>|\s(?:{_STAMPS})=(?:"[^"]*"|'[^']*')""", "", xml)
