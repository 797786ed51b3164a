"""Rules for personal data. The same text always gives the same placeholder, so masked records still match up."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from msgspec.structs import replace

from assay.core.errors import InputError
from assay.core.span import Event, Message, Span

# Not `\b`: Chinese text has no spaces around a number.
_BEFORE, _AFTER = r"(?:(?<![\w+])(?<!\d[.-])|(?<=\\[nrt]))", r"(?!\w|[.-]\d)"
RULES = {
    "email": r"(?:(?<![\w.%+\\-])|(?<=\\[nrt]))[\w.%+-]{1,64}@[A-Za-z0-9.-]{1,253}\.[A-Za-z]{2,24}",
    "chinese_id": rf"{_BEFORE}[1-9]\d{{5}}(?:19|20)\d\d[01]\d[0-3]\d{{4}}[\dXx]{_AFTER}",
    "card": rf"{_BEFORE}(?:[3-6]\d|2[2-7])\d\d(?:\d{{9,15}}|(?:[ -]\d{{4}}){{3}}|[ -]\d{{6}}[ -]\d{{5}}){_AFTER}",
    "phone": rf"{_BEFORE}(?:\+[1-9](?:[ .()-]{{0,2}}\d){{7,14}}"
    r"|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}"
    rf"|1[3-9]\d[ -]?\d{{4}}[ -]?\d{{4}}|0\d{{2,3}}-\d{{7,8}}){_AFTER}",
}
_PLACEHOLDER = re.compile(r"(\[(?:masked|[a-z_]+:[0-9a-f]{5,10})\])")


def _passes_luhn(text: str) -> bool:
    digits = [int(each) for each in reversed(text) if each.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _passes_id_check(text: str) -> bool:
    """ISO 7064 MOD 11-2, as GB 11643 prescribes."""
    return sum((10 if each in "Xx" else int(each)) << index for index, each in enumerate(reversed(text))) % 11 == 1


_CHECKS: dict[str, Callable[[str], bool]] = {"card": _passes_luhn, "chinese_id": _passes_id_check}


class PersonalData:
    """`rules` are names from `RULES`, and `patterns` the user's own regular expressions."""

    def __init__(self, rules: Iterable[str] = tuple(RULES), patterns: Iterable[str] = ()) -> None:
        chosen = set(rules)
        if unknown := sorted(chosen - set(RULES)):
            raise InputError(f"there is no personal-data rule `{unknown[0]}`; the rules are: {', '.join(RULES)}")
        self._rules = [(name, re.compile(rule, re.ASCII)) for name, rule in RULES.items() if name in chosen]
        self._only_built_in = True
        for pattern in patterns:
            try:
                self._rules.append(("personal", re.compile(pattern)))
            except (re.error, OverflowError) as error:
                raise InputError(f"the pattern `{pattern}` is not a regular expression: {error}") from error
            self._only_built_in = False

    def mask(self, value: Any) -> Any:
        """Takes any plain JSON value."""
        if isinstance(value, str):
            return self._text(value)
        if type(value) in (int, float) and value >= 10**7 and value % 1 == 0:  # a phone or card number, unquoted
            return value if (masked := self._text(digits := str(int(value)))) == digits else masked
        if isinstance(value, dict):
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        return [self.mask(item) for item in value] if isinstance(value, list | tuple) else value

    def mask_spans(self, spans: Sequence[Span]) -> list[Span]:
        """Copies, with all masked but ids and images."""
        return [
            replace(
                span,
                **{field: self.mask(getattr(span, field)) for field in _SPAN_FIELDS},
                prompt=tuple(map(self._message, span.prompt)),
                reply=span.reply and self._message(span.reply),
                events=tuple(Event(self.mask(e.name), e.time_ns, self.mask(e.attributes)) for e in span.events),
            )
            for span in spans
        ]

    def _message(self, message: Message) -> Message:
        calls = tuple(replace(call, arguments=self.mask(call.arguments)) for call in message.tool_calls)
        return replace(
            message, content=self.mask(message.content), reasoning=self.mask(message.reasoning), tool_calls=calls
        )

    def _text(self, text: str) -> str:
        if self._only_built_in and "@" not in text and not _DIGITS.search(text):
            return text
        for name, rule in self._rules:
            if rule.search(text):
                pieces = _PLACEHOLDER.split(text)
                pieces[::2] = [rule.sub(_replacer(name), piece) for piece in pieces[::2]]
                text = "".join(pieces)
        return text


_SPAN_FIELDS = ("name", "input", "output", "error", "labels", "attributes", "resource")
_DIGITS = re.compile(r"\d(?:[ .()-]{0,2}\d){7}")


def _replacer(name: str) -> Callable[[re.Match[str]], str]:
    def placeholder(match: re.Match[str]) -> str:
        if not match[0] or not _CHECKS.get(name, bool)(match[0]):
            return match[0]
        # Numbers are few enough to try them all, so theirs is too short to single one out.
        is_number = name not in ("email", "personal")
        identity = re.sub(r"\W", "", match[0]) if is_number else match[0]
        return f"[{name}:{hashlib.sha256(identity.lower().encode()).hexdigest()[: 5 if is_number else 10]}]"

    return placeholder


_every_rule = cache(PersonalData)


def mask_personal(value: Any) -> Any:
    return _every_rule().mask(value)
