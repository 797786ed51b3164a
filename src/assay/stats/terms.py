"""The terms of a question: words, or pairs of characters in scripts that have no spaces."""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

MOST_TERMS = 40
TERM_IDS = 2**14
_KEPT = 300

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[^\W\d_{_UNSPACED}]{{2,}}")
_PAIR = re.compile(rf"(?=([{_UNSPACED}]{{2}}))")
_ASCII_WORD = re.compile("[a-z]{2,}")
_PARTICLES = re.compile("[的了吗呢吧啊]")
_FILLERS = frozenset(
    _ASCII_WORD.findall(
        "an and are as at be by can could did do does for from has have in is it me my of on or our please that the "
        "this to us was we were will with would you your"
    )
)


def excerpt(text: str) -> str:
    """Both ends of a long input, since the question may follow a preamble or precede a pasted document."""
    return text if len(text) <= _KEPT else f"{text[: _KEPT // 2]} … {text[-_KEPT // 2 :]}"


def terms(text: str) -> list[str]:
    """In order of appearance, each once. Numbers are left out."""
    text = text.lower()
    found = (
        _ASCII_WORD.findall(text) if text.isascii() else _WORD.findall(text) + _PAIR.findall(_PARTICLES.sub(" ", text))
    )
    kept = [term for term in dict.fromkeys(found) if term not in _FILLERS]
    return kept if len(kept) <= MOST_TERMS else kept[: MOST_TERMS // 2] + kept[-MOST_TERMS // 2 :]


@lru_cache(maxsize=2**13)
def term_id(term: str) -> int:
    """Never 0, and the same in every process."""
    return zlib.crc32(term.encode(errors="replace")) % (TERM_IDS - 1) + 1


def telling_terms(inside: Sequence[str], outside: Sequence[str], most: int = 5) -> list[str]:
    """Terms that mark the texts `inside`, chosen so that together they cover as many of them as they can."""
    held = [terms(text) for text in inside]
    own = Counter(term for each in held for term in each)
    others = Counter(term for text in outside for term in terms(text))
    purity = {term: (count / (count + others[term])) ** 3 for term, count in own.items()}
    chosen: list[str] = []
    while len(chosen) < most and len(held) > len(inside) / 10:
        counts = Counter(term for each in held for term in each)
        if not counts:
            break
        best = max(counts, key=lambda term: (counts[term] * purity[term], len(term)))
        if chosen and (counts[best] < 2 or purity[best] < purity[chosen[0]] / 4):
            break
        chosen.append(best)
        held = [each for each in held if best not in each]
    return [_whole_phrase(term, [text for text in inside if term in text]) for term in chosen]


def _whole_phrase(pair: str, texts: list[str]) -> str:
    """A pair of characters may be half of a word, so it grows by what always stands beside it."""
    if not texts or not _PAIR.match(pair):
        return pair
    for pattern in (f"{{}}[{_UNSPACED}]", f"[{_UNSPACED}]{{}}"):
        while len(pair) < 6 and (longer := re.search(pattern.format(pair), texts[0])):
            if _PARTICLES.search(longer[0]) or not all(longer[0] in text for text in texts):
                break
            pair = longer[0]
    return pair
