"""Text search: the words of a query, in order, from the start of a word. Each CJK character is a word.

SQLite deletes an index entry by being given its text again, so a change to `searchable` needs a migration that
rebuilds the index.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, Select, cast, column, delete, func, literal, literal_column, select, table

from assay.core.span import Span
from assay.store.database import insert_rows, is_sqlite
from assay.store.tables.search import trace_words

MAX_TEXT = 4_000_000
MAX_QUERY = 500
_MAX_WORD = 64
_WORDS_A_ROW = 3000  # keeps a row within PostgreSQL's 1 MB for a tsvector

# Tool arguments and results are often JSON inside JSON, with their escapes still in place.
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
# Punctuation between two characters becomes a word, or a search for two would find the ends of neighbouring clauses.
_CLAUSE_BREAK = re.compile(r"(?<=[\u3040-\u9fff])[ -/:-@\[-`{-~\s\u2010-\u2027\u3000-\u3020]+(?=[\u3040-\u9fff])")
_TO_WORDS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "IDEOGRAPHIC")

_commands = table("trace_words", column("trace_words"), column("rowid"), column("words"))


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


def _normal(text: str) -> str:
    """Leaves only ASCII between words, which is all that SQLite's tokenizer splits on."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    if text.isascii():
        return text
    text = _CLAUSE_BREAK.sub("¦", unicodedata.normalize("NFKC", text).casefold())
    return _NOT_ASCII.sub(lambda run: run[0].translate(_spacing), text)


def _words(normal: str) -> list[str]:
    return normal.lower().encode().translate(_TO_WORDS).decode().split()


def _shortened(words: list[str]) -> list[str]:
    return [word[:_MAX_WORD] for word in words] if max(map(len, words), default=0) > _MAX_WORD else words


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
    return _normal("\n".join(dict.fromkeys(texts))[:MAX_TEXT])


def add_texts(connection: Connection, texts: Sequence[tuple[int, str]]) -> None:
    if not is_sqlite(connection):
        texts = [(seq, row) for seq, text in texts for row in _rows(_shortened(_words(text)))]
    insert_rows(connection, trace_words, texts)


def _rows(words: list[str]) -> Iterator[str]:
    """They overlap, so that no phrase is cut in two."""
    for start in range(0, len(words), _WORDS_A_ROW - MAX_QUERY):
        yield " ".join(words[start : start + _WORDS_A_ROW])


def remove_texts(connection: Connection, texts: Sequence[tuple[int, str]]) -> None:
    if is_sqlite(connection):
        insert_rows(connection, _commands, [("delete", seq, text) for seq, text in sorted(texts)])
    else:
        connection.execute(delete(trace_words).where(trace_words.c.rowid.in_([seq for seq, _ in texts])))


def matching(connection: Connection, query: str) -> Select[Any] | None:
    """The `seq` of each trace that holds the text, or None if the query has no word."""
    if not (words := _words(_normal(query))):
        return None
    found = select(trace_words.c.rowid)
    if is_sqlite(connection):
        return found.where(trace_words.c.words.match(f'"{" ".join(words)}"*'))
    from sqlalchemy.dialects.postgresql import TSQUERY

    # The planner takes the indexed expression for cheap, and for a common word would work it out again for every row.
    connection.exec_driver_sql("SET LOCAL enable_seqscan = off")
    words = _shortened(words)
    indexed = func.array_to_tsvector(func.string_to_array(trace_words.c.words, literal_column("' '")))
    found = found.where(indexed.op("@@")(cast(" & ".join(f"'{word}'" for word in words) + ":*", TSQUERY)))
    in_order = (literal(" ") + trace_words.c.words).like(f"% {' '.join(words)}%")
    return found.where(in_order) if len(words) > 1 else found
