import re

import pytest

from assay.core.errors import InputError
from assay.core.personal import PersonalData, mask_personal
from assay.core.span import Message, Span, ToolRequest


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("email", "first.last+shop@example.co.uk"),
        ("phone", "+44 20 7946 0958"),
        ("phone", "(415) 555-0132"),
        ("phone", "13800138000"),
        ("card", "4111 1111 1111 1111"),
        ("card", "378282246310005"),
        ("chinese_id", "11010519491231002X"),
    ],
)
@pytest.mark.parametrize(("before", "after"), [("Use ", "."), ("我的是", "谢谢"), ("a\\n", "")])
def test_each_rule_gives_a_placeholder_that_a_second_pass_keeps(rule, text, before, after):
    masked = mask_personal(before + text + after)
    assert re.fullmatch(rf"{re.escape(before)}\[{rule}:[0-9a-f]+\]{re.escape(after)}", masked)
    assert mask_personal(masked) == masked


def test_other_numbers_are_left_alone():
    text = "4111111111111112 1798761600000 2027-01-04 10.42.0.23 $1,234.56 0.13800138000 110105194912310021 a@b"
    assert mask_personal(text) == text


def test_a_value_has_one_placeholder_throughout_a_trace():
    reply = Message("assistant", tool_calls=(ToolRequest("pay", {"card": "4111111111111111"}),))
    prompt = (Message("user", "4111-1111-1111-1111"), Message("user", "5555555555554444"))
    span = Span("4111111111111111", "chat", "model", prompt=prompt, reply=reply, labels={"user": "MEMBER-0042"})
    [masked] = PersonalData(patterns=[r"MEMBER-\d+", r"\d{2}"]).mask_spans([span])
    assert masked.prompt[0].content == masked.reply.tool_calls[0].arguments["card"] != masked.prompt[1].content
    assert re.fullmatch(r"\[personal:\w{10}\]", masked.labels["user"])
    assert (masked.id, span.prompt) == (span.id, prompt)


def test_bad_rules_are_named():
    with pytest.raises(InputError, match="no personal-data rule `mail`"):
        PersonalData(["mail"])
    with pytest.raises(InputError, match="not a regular expression"):
        PersonalData(patterns=["("])


def test_a_number_is_masked_as_its_digits_are():
    record = {"phone": 13812345678, "sheet": 13812345678.0, "card": 4111111111111111}
    assert mask_personal(record) == mask_personal({key: str(int(each)) for key, each in record.items()}) != record
    ordinary = [1798761600, 1798761600000, 1798761600 * 10**9, 4111111111111112, 12345678.5, True]
    assert mask_personal(ordinary) == ordinary
