"""Takes secrets out of a capture or a message, in each spelling that programs commonly give them."""

import base64
import json
import zlib
from collections.abc import Mapping

from shadow_oracle.model import limits
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json, is_number
from shadow_oracle.model.places import keep_all
from shadow_oracle.model.text import decode, encode

SHORTEST = 4
_SHORTEST_END = 8


class Secrets:
    def __init__(self, values: Mapping[str, str]) -> None:
        """`values` maps a variable's name to its value."""
        masks = {}
        for name, value in values.items():
            if 0 < len(value.strip()) < SHORTEST:
                raise ShadowError(
                    f"the secret {name} is shorter than {SHORTEST} characters, so masking it would hide ordinary "
                    "output too; use a longer value"
                )
            if value.strip():
                masks.update({spelling: f"<SECRET:{name}:{code}>" for spelling, code in _encodings(value).items()})
                masks.update(dict.fromkeys(_spellings(value), f"<SECRET:{name}>"))
        self._masks = sorted(masks.items(), key=lambda pair: (-len(pair[0]), pair))

    def __bool__(self) -> bool:
        return bool(self._masks)

    def scrub_text(self, text: str) -> str:
        if self._masks and text.startswith("\x1f\udc8b"):
            text = self._unpacked(text)
        for spelling, mask in self._masks:
            text = text.replace(spelling, mask)
        return text

    def scrub_message(self, message: str) -> str:
        """A message may quote output that was clipped in the middle of a secret, so ends of one go too."""
        message = self.scrub_text(message)
        for spelling, mask in self._masks:
            for length in range(min(len(spelling) - 1, len(message)), _SHORTEST_END - 1, -1):
                message = message.replace(spelling[-length:], mask).replace(spelling[:length], mask)
        return message

    def _unpacked(self, text: str) -> str:
        """A gzip stream that holds a secret is kept as its content, from which the secret can be taken."""
        unpacker = zlib.decompressobj(31)
        try:
            content = decode(unpacker.decompress(encode(text), limits.STORED_BYTES))
        except zlib.error:
            return text
        if not any(spelling in content for spelling, _ in self._masks):
            return text
        rest = zlib.crc32(unpacker.unconsumed_tail + unpacker.unused_data)
        return f"<GZIP rest={rest:08x}>{content}"

    def scrub(self, value: Json) -> Json:
        if isinstance(value, str):
            return self.scrub_text(value)
        if isinstance(value, list):
            return [self.scrub(item) for item in self._unsplit(value)]
        if isinstance(value, dict):
            return keep_all([(self.scrub_text(key), self.scrub(item)) for key, item in value.items()])
        if is_number(value) and (scrubbed := self.scrub_text(repr(value))) != repr(value):
            return {"$masked": scrubbed, "type": "number"}
        return value

    def _unsplit(self, items: list[Json]) -> list[Json]:
        """A secret that runs across a WebSocket message's fragments is moved whole into the one where it begins."""
        messages: dict[str, list[int]] = {}
        items = list(items)
        for index, item in enumerate(items):
            if not isinstance(item, dict) or not isinstance(item.get("text"), str):
                continue
            if item.get("opcode") == "continuation":
                messages.setdefault(str(item.get("dir")), []).append(index)
            elif item.get("fin") is False:
                self._move_secrets(items, messages.pop(str(item.get("dir")), []))
                messages[str(item.get("dir"))] = [index]
        for indexes in messages.values():
            self._move_secrets(items, indexes)
        return items

    def _move_secrets(self, frames: list[Json], indexes: list[int]) -> None:
        whole = "".join(frames[index]["text"] for index in indexes)
        start = cut = 0
        for index in indexes:
            cut += len(frames[index]["text"])
            end = max(start, cut)
            for spelling, _ in self._masks:
                if (at := whole.find(spelling, max(0, cut - len(spelling) + 1), cut + len(spelling) - 1)) >= 0:
                    end = max(end, at + len(spelling))
            frames[index], start = {**frames[index], "text": whole[start:end]}, end

    def scrub_capture(self, capture: Capture) -> Capture:
        if not self._masks:
            return capture
        fields = ("status", "headers", "body", "effects", "ws", "reference", "alarm", "observed", "unpacked")
        draws = {self.scrub_text(text): kind for text, kind in capture.draws.items()}
        scrubbed = {name: self.scrub(getattr(capture, name)) for name in fields}
        return capture._replace(draws=draws, has_secrets=True, **scrubbed)


def _spellings(value: str) -> set[str]:
    from urllib.parse import quote, quote_plus

    data = encode(value)
    escaped = json.dumps(value)[1:-1]
    found = {value, value.strip(), escaped, escaped.replace("/", "\\/"), json.dumps(value, ensure_ascii=False)[1:-1]}
    found |= {quote(data), quote(data, safe=""), quote_plus(data), repr(value)[1:-1]}
    found.add(value.lower())  # as the name of a header
    found |= {line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST_END}
    return found


def _encodings(value: str) -> dict[str, str]:
    """These have masks of their own, so that a change of encoding shows. Whether an escape changes anything depends on
    the secret, which may be another by the next run, so escaped spellings share the plain one's."""
    if len(data := encode(value)) < 8:
        return {}
    found = set()
    for encoder in (base64.b64encode, base64.urlsafe_b64encode):
        found |= {encoder(data).decode(), encoder(data).decode().rstrip("=")}
        # Inside a longer base64 text, such as Basic credentials, the secret may begin at any of three offsets.
        for offset in range(3):
            whole = encoder(bytes(offset) + data).decode()
            found.add(whole[(offset * 8 + 5) // 6 : (offset + len(data)) * 8 // 6])
    return {**dict.fromkeys(found, "base64"), data.hex(): "hex"}
