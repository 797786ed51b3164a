import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.core.span import Attachment, Message, ToolRequest, Usage
from assay.tracing.messages import find_messages, read_messages, read_reply
from assay.tracing.prompts import from_json
from assay.tracing.usage import read_usage

ARGS, TEXT = {"order": "A1"}, '{"order": "A1"}'
USER = {"role": "user", "content": "Where is A1?"}
REQUESTS = {
    "chat": [
        {"role": "developer", "content": "Be brief."},
        USER,
        {
            "role": "assistant",
            "content": None,
            "reasoning_content": "Look it up.",
            "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": TEXT}}],
        },
        {"role": "tool", "tool_call_id": "c1", "content": "shipped"},
    ],
    "responses": {
        "instructions": "Be brief.",
        "input": [
            {"role": "user", "content": [{"type": "input_text", "text": "Where is A1?"}]},
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Look it up."}]},
            {"type": "function_call", "id": "fc", "call_id": "c1", "name": "lookup", "arguments": TEXT},
            {"type": "function_call_output", "call_id": "c1", "output": "shipped"},
        ],
    },
    "anthropic": {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            USER,
            {
                "role": "assistant",
                "content": [
                    {"type": "thinking", "thinking": "Look it up.", "signature": "x"},
                    {"type": "tool_use", "id": "c1", "name": "lookup", "input": ARGS},
                ],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "shipped"}]},
        ],
    },
    "genai": [
        {"role": "system", "parts": [{"type": "text", "content": "Be brief."}]},
        {"role": "user", "parts": [{"type": "text", "content": "Where is A1?"}]},
        {
            "role": "assistant",
            "parts": [
                {"type": "reasoning", "content": "Look it up."},
                {"type": "tool_call", "id": "c1", "name": "lookup", "arguments": ARGS},
            ],
        },
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "result": "shipped"}]},
    ],
    "gemini": {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Where is A1?"}]},
            {
                "role": "model",
                "parts": [
                    {"text": "Look it up.", "thought": True},
                    {"functionCall": {"id": "c1", "name": "lookup", "args": ARGS}, "thoughtSignature": "x"},
                ],
            },
            {"role": "user", "parts": [{"functionResponse": {"id": "c1", "response": "shipped"}}]},
        ],
    },
    "vercel": {
        "system": "Be brief.",
        "messages": [
            USER,
            {
                "role": "assistant",
                "content": [
                    {"type": "reasoning", "text": "Look it up."},
                    {"type": "tool-call", "toolCallId": "c1", "toolName": "lookup", "input": ARGS},
                ],
            },
            {
                "role": "tool",
                "content": [
                    {"type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": "shipped"}}
                ],
            },
        ],
    },
    "langchain": [
        ["system", "Be brief."],
        {"type": "human", "data": {"content": "Where is A1?"}},
        {
            "type": "constructor",
            "id": ["langchain", "schema", "messages", "AIMessageChunk"],
            "kwargs": {
                "content": "",
                "additional_kwargs": {"reasoning_content": "Look it up."},
                "tool_calls": [{"name": "lookup", "args": ARGS, "id": "c1", "type": "tool_call"}],
            },
        },
        {"type": "tool", "content": "shipped", "tool_call_id": "c1", "status": "success"},
    ],
}


@pytest.mark.parametrize("dialect", REQUESTS)
def test_every_dialect_gives_the_same_conversation(dialect):
    expected = [
        Message("system", "Be brief."),
        Message("user", "Where is A1?"),
        Message("assistant", "", "Look it up.", (ToolRequest("lookup", ARGS, "c1"),)),
        Message("tool", "shipped", tool_call_id="c1"),
    ]
    assert read_messages(REQUESTS[dialect]) == read_messages(json.dumps(REQUESTS[dialect])) == expected


@pytest.mark.parametrize(
    "response",
    [
        "Shipped.",
        {"choices": [{"message": {"role": "assistant", "content": text}} for text in ("Shipped.", "Another sample")]},
        {"object": "response", "instructions": "x", "output": [{"role": "assistant", "content": "Shipped."}]},
        {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Shipped."}]},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Shipped."}]}}]},
        {"generations": [[{"text": "Shipped.", "message": {"type": "ai", "content": "Shipped."}}]]},
        {"generations": [[{"text": "Shipped.", "type": "Generation"}]]},
    ],
)
def test_a_response_gives_its_reply(response):
    assert read_reply(response) == Message("assistant", "Shipped.")


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,UE5H"}},
        {"type": "input_image", "image_url": "data:image/png;base64,UE5H"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "UE5H"}},
        {"type": "blob", "mime_type": "image/png", "content": "UE5H"},
        {"inlineData": {"mimeType": "image/png", "data": "UE5H"}},
    ],
)
def test_images_become_attachments(part):
    image = Attachment("image/png", b"PNG")
    assert read_messages({"role": "user", "content": [part]}) == [Message("user", attachments=(image,))]


def test_what_is_not_understood_is_kept_and_data_is_not_taken_for_messages():
    assert "hologram" in read_messages({"role": "user", "content": [{"type": "hologram"}]})[0].content
    assert read_reply({"role": "assistant", "tool_calls": [{"name": "f", "arguments": "{oops"}]}).tool_calls == (
        ToolRequest("f", "{oops"),
    )
    assert read_messages({"role": "tool", "content": [1, 2]})[0].content == "[1, 2]"
    assert find_messages({"name": "Ada", "role": "admin"}) == find_messages([{"answer": 2}]) == []
    assert read_reply('{"answer": 2}').content == '{"answer": 2}'


def test_calls_written_as_text_and_results_under_the_tools_name():
    calls = json.dumps([{"function": {"name": "lookup", "arguments": TEXT}, "id": "c1", "type": "function"}])
    given = [
        {"role": "assistant", "content": calls, "finish_reason": "tool_calls"},
        {"role": "lookup", "content": "ok"},
    ]
    assert read_messages(given) == [
        Message("assistant", tool_calls=(ToolRequest("lookup", ARGS, "c1"),)),
        Message("tool", "ok", name="lookup"),
    ]


WORDS = "role content parts type messages choices tool_calls function text id kwargs data call_id input system output"
VALUES = "user assistant tool text tool_use tool_result reasoning image constructor response data:,"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(VALUES.split()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS.split()), inner, max_size=5),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(JSON, st.sampled_from(VALUES.split()))
def test_any_json_gives_well_typed_messages(value, word):
    wrapped = {"role": "assistant", "content": [{"type": word, **value} if isinstance(value, dict) else value]}
    for message in read_messages(value) + read_messages(wrapped):
        assert isinstance(message.content, str)
        assert all(isinstance(call.name, str) for call in message.tool_calls)


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 900}},
        {"usage": {"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": {"cached_tokens": 900}}},
        {"input_tokens": 100, "output_tokens": 50, "cache_read_input_tokens": 900},
        {"prompt_tokens": 1000, "completion_tokens": 50, "cache_read_input_tokens": 900},
        {"prompt_tokens": "1000", "completion_tokens": 50.0, "prompt_cache_hit_tokens": 900},
        {"promptTokenCount": 1000, "candidatesTokenCount": 50, "cachedContentTokenCount": 900},
        {"input_tokens": 1000, "output_tokens": 50, "input_token_details": {"cache_read": 900}},
        {"input_tokens": 1000, "output_tokens": 50, "cached_input_tokens": 900},
    ],
)
def test_cached_tokens_are_counted_once_in_every_dialect(usage):
    assert read_usage(usage) == Usage(1000, 50, 900)


def test_geminis_thoughts_are_output_and_no_count_is_no_usage():
    assert read_usage({"candidates_token_count": 5, "thoughts_token_count": 7}) == Usage(0, 12, reasoning_tokens=7)
    assert read_usage({"usage": None, "input": "Hi"}) is None


_texts = st.sampled_from(["", "hi", " {}", '{"a": 1}', "[1]", '[{"type": "text", "text": "x"}]'])
_values = _texts | st.none() | st.just({"a": 1}) | st.just([1])
_parts = st.one_of(
    st.fixed_dictionaries({"type": st.just("text"), "content": _values}),
    st.fixed_dictionaries(
        {"type": st.just("tool_call"), "name": _texts}, optional={"id": _values, "arguments": _values}
    ),
    st.fixed_dictionaries({"type": st.just("tool_call_response"), "response": _values}, optional={"id": _values}),
)


@settings(max_examples=600, derandomize=True, deadline=None)
@given(
    st.fixed_dictionaries(
        {"role": st.sampled_from(["system", "user", "assistant", "tool"]), "parts": st.lists(_parts, max_size=2)},
        optional={"finish_reason": st.sampled_from([None, "stop", "tool_calls"])},
    )
)
def test_the_short_cut_for_standard_messages_agrees_with_the_full_reader(message):
    assert from_json(json.dumps([message]), "user", {}) == read_messages([message])
