import base64
import json
import random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.core.masking import MASK, add_secret, mask_text, masked_json
from assay.core.span import Attachment, Span

BODY = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
PREFIXES = "sk- sk-ant-api03- sk-proj- sk_live_ ghp_ github_pat_ glpat- xoxb- hf_ npm_ gsk_ xai- AIza ya29. lsv2_pt_"
KEYS = [
    *(prefix + BODY for prefix in PREFIXES.split()),
    "AKIA" + BODY[:16].upper(),
    f"eyJ{BODY}.eyJ{BODY}.{BODY}",
    f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}\n{BODY}==\n-----END RSA PRIVATE KEY-----",
]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("before", ["", "key ", "line\n", "密钥是", "x="])
def test_keys_are_masked_however_deeply_they_are_encoded(key, before):
    text, masked = f"{before}{key} ok", f"{before}{MASK} ok"
    assert mask_text(text) == masked
    assert json.loads(masked_json({"said": [text]})) == {"said": [masked]}
    assert json.loads(json.loads(masked_json(json.dumps({"said": text})))) == {"said": masked}


@pytest.mark.parametrize(
    "template",
    [
        "Authorization: Bearer {}",
        "curl -H 'authorization: bearer {}'",
        "Authorization: Basic {}",
        "postgres://app:{}@db:5432/shop",
        "redis://:{}@cache",
        "https://example.com/v1?api_key={}&page=2",
        "export DB_PASSWORD={}",
        "password: {}",
        "Client(api_key='{}')",
        "{{'x-api-key': '{}', 'n': 1}}",
        '{{"accessToken": "{}"}}',
        '{{"token": "{}"}}',
    ],
)
def test_what_surrounds_a_secret_gives_it_away(template):
    text, masked = template.format(BODY[:18]), template.format(MASK)
    assert mask_text(text) == masked
    assert json.loads(masked_json([text])) == [masked]
    assert mask_text(masked) == masked


def test_fields_are_masked_by_name():
    given = {"password": "open sesame", "http.request.header.cookie": ["sid=a1b2c3d4e5"], "OPENAI_API_KEY": "x"}
    assert json.loads(masked_json(given)) == {
        "password": MASK,
        "http.request.header.cookie": [MASK],
        "OPENAI_API_KEY": MASK,
    }


ORDINARY = [
    {"max_tokens": 100, "input_tokens": "12", "token": "the", "next_page_token": BODY, "key": "A1"},
    {"authorization": "approved", "cookie": "chocolate chip", "secret": "banana", "password_reset": "sent"},
    {"properties": {"password": {"type": "string"}}, "password": None, "api_key": ""},
    "task-0123456789abcdef risk-assessment-for-the-quarter sk-learn-compatible-estimator",
    "The bearer instrument was lost. Bearer authentication is required. Password: required.",
    "def login(password: str, api_key=api_key): token = fetch_token2(password)",
    "http://localhost:8080/a@b https://example.com/?key=name ssh://git@host:22/x postgres://app:${PASS}@db",
    "3f2a9c0d8e7b6a5f4e3d2c1b0a9f8e7d 550e8400-e29b-41d4-a716-446655440000 hf_hub_download",
]


@pytest.mark.parametrize("value", ORDINARY)
def test_ordinary_data_is_left_alone(value):
    assert masked_json(value) == msgspec.json.encode(value)
    assert mask_text(json.dumps(value)) == json.dumps(value)


def test_an_image_survives_although_its_base64_resembles_a_key():
    image = base64.b64decode("AAA/AKIAABCDEFGHIJKLMNOP+AIza" + BODY[:35]) + random.Random(1).randbytes(200_000)
    span = Span("1", "look", input=KEYS[0], attachments=(Attachment("image/png", image),))
    stored = msgspec.json.decode(masked_json(span), type=Span)
    assert (stored.input, stored.attachments[0].data) == (MASK, image)


def test_secret_variables_are_masked_from_when_they_are_set(monkeypatch):
    odd = 'tr0ub"4dor\\horse'
    assert mask_text(odd) == odd
    monkeypatch.setenv("SHOP_DB_PASSWORD", odd)
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("MAX_TOKENS", "10000000")
    monkeypatch.setenv("SSH_KEY", "/home/app/.ssh/id_ed25519")
    plain = "postgres 10000000 /home/app/.ssh/id_ed25519"
    assert json.loads(masked_json([f"is {odd}", json.dumps(odd), plain])) == [f"is {MASK}", f'"{MASK}"', plain]


def test_a_key_from_a_setting_can_be_added():
    add_secret("zq81-configured-value")
    assert mask_text("sent zq81-configured-value \ud83d") == f"sent {MASK} \ud83d"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.sampled_from("ab1\\\"'\n ,}é"), min_size=1), st.integers(0, 3))
def test_json_within_text_stays_valid_and_loses_only_the_secret(password, depth):
    value = {"password": password, "next": "kept"}
    for _ in range(depth):
        value = json.dumps(value)
    masked = json.loads(masked_json(value))
    for _ in range(depth):
        masked = json.loads(masked)
    assert masked == {"password": MASK, "next": "kept"}


def test_a_password_that_is_a_number_is_masked():
    found = json.loads(masked_json({"password": 12345678, "token": 12345678, "count": 12345678}))
    assert found == {"password": MASK, "token": 12345678, "count": 12345678}
