"""What of a trace can be searched for, and what counts as a word. Each CJK character is one.

SQLite deletes an index entry by being given its text again, so a change to `searchable` needs a migration that
rebuilds the index.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import msgspec

from assay.core.span import Span

MAX_TEXT = 4_000_000

# Tool arguments and results are often JSON inside JSON, with their escapes still in place.
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Punctuation between two characters becomes a word, or a search for two would find the ends of neighbouring clauses.
_CLAUSE_BREAK = re.compile(r"(?<=[\u3040-\u9fff])[ -/:-@\[-`{-~\s\u2010-\u2027\u3000-\u3020]+(?=[\u3040-\u9fff])")
_TO_WORDS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "IDEOGRAPHIC")


class _Spacing(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "So" or (category[0] in "LM" and unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)):
            character = f" {character} "
        elif category[0] not in "LMN":
            character = " "
        self[code] = character
        return character


_spacing = _Spacing()


def normal_text(text: str) -> str:
    """Leaves only ASCII between words, which is all that SQLite's tokenizer splits on."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    if text.isascii():
        return text
    text = _CLAUSE_BREAK.sub("¦", unicodedata.normalize("NFKC", text).casefold())
    return _NOT_ASCII.sub(lambda run: run[0].translate(_spacing), text)


def words_of(normal: str) -> list[str]:
    return normal.lower().encode().translate(_TO_WORDS).decode().split()


def searchable(spans: Sequence[Span]) -> str:
    values: list[Any] = []
    for span in spans:
        values += (span.name, span.input, span.output, span.error, *span.labels.values())
        for message in (*span.prompt, span.reply) if span.prompt or span.reply else ():
            if message and message.role != "system":
                values += (message.content, message.reasoning)
                for call in message.tool_calls:
                    values += (call.name, call.arguments)
        if span.kind == "step" or span.parent_id is None:
            values += span.attributes.values()
    texts = [value if type(value) is str else msgspec.json.encode(value).decode() for value in filter(None, values)]
    return normal_text("\n".join(dict.fromkeys(texts))[:MAX_TEXT])
