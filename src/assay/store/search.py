"""Text search: the words of a query, in order, from the start of a word."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Select, cast, column, delete, func, literal, literal_column, select, table

from assay.store.database import insert_rows, is_sqlite
from assay.store.tables.search import trace_words
from assay.store.words import normal_text, words_of

MAX_QUERY = 500
_MAX_WORD = 64
_WORDS_A_ROW = 3000  # keeps a row within PostgreSQL's 1 MB for a tsvector

_commands = table("trace_words", column("trace_words"), column("rowid"), column("words"))


def _shortened(words: list[str]) -> list[str]:
    return [word[:_MAX_WORD] for word in words] if max(map(len, words), default=0) > _MAX_WORD else words


def add_texts(connection: Connection, texts: Sequence[tuple[int, str]]) -> None:
    if not is_sqlite(connection):
        texts = [(seq, row) for seq, text in texts for row in _rows(_shortened(words_of(text)))]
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
    if not (words := words_of(normal_text(query))):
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
