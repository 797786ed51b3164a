import shutil
import ssl
import subprocess

import pytest

from assay.core.errors import InfraError, InputError, ProviderUnavailable
from assay.models.base import build_model
from tests.support.model_server import Fail, ModelServer
from tests.support.models import HELLO, closed_clients  # noqa: F401

pytestmark = pytest.mark.usefixtures("closed_clients")
KEY = "k3y-0123456789-abcdefghij"


@pytest.mark.parametrize("name", ["openai/x", "anthropic/x", "deepseek/x", "azure/x", "ollama/x"])
async def test_nothing_of_a_providers_account_goes_to_another_address(name, monkeypatch):
    for variable in ("OPENAI", "ANTHROPIC", "DEEPSEEK", "AZURE_OPENAI"):
        monkeypatch.setenv(f"{variable}_API_KEY", KEY)
        monkeypatch.setenv(f"{variable}_CUSTOM_HEADERS", f"X-Account: {KEY}")
    for variable in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, KEY)
    with ModelServer([Fail(401)]) as server, pytest.raises(ProviderUnavailable, match="api_key_env"):
        await build_model(server.model(name)).complete(HELLO)
    assert KEY not in str(server.requests[0].headers)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "deepseek", "gemini"])
async def test_a_key_goes_where_the_user_sent_it_and_is_never_a_setting(provider, monkeypatch):
    with ModelServer(["ok", Fail(401, f"wrong key {KEY}")]) as server:
        monkeypatch.setenv(f"{provider.upper()}_API_KEY", f" {KEY}\n")
        monkeypatch.setenv(f"{provider.upper()}_BASE_URL", server.url)
        await build_model(f"{provider}/x").complete(HELLO)
        monkeypatch.delenv(f"{provider.upper()}_BASE_URL")
        named = build_model(server.model(f"{provider}/x", api_key_env=f"{provider.upper()}_API_KEY"))
        with pytest.raises(ProviderUnavailable) as raised:
            await named.complete(HELLO)
    assert all(KEY in str(request.headers) for request in server.requests)
    assert KEY not in f"{raised.value} {named.settings()} {named!r}"


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ("openai", {"authorization": f"Bearer {KEY}", "openai-organization": "org", "x-team": "a: b"}),
        ("anthropic", {"x-api-key": KEY, "anthropic-version": "2023-06-01", "x-team": "a: b"}),
        ("deepseek", {"authorization": f"Bearer {KEY}", "openai-organization": None, "x-team": None}),
    ],
)
async def test_a_provider_gets_the_headers_of_its_own_account(provider, expected, monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("OPENAI_ORG_ID", "org")
        for name in ("OPENAI", "ANTHROPIC", "DEEPSEEK"):
            for variable, value in {"API_KEY": KEY, "BASE_URL": server.url, "CUSTOM_HEADERS": "X-Team: a: b\n"}.items():
                monkeypatch.setenv(f"{name}_{variable}", value)
        await build_model(f"{provider}/x").complete(HELLO)
    sent = {name.lower(): value for name, value in server.requests[0].headers.items()}
    assert {name: sent.get(name) for name in expected} == expected


@pytest.mark.parametrize(("exempt", "answer"), [("", "by proxy"), ("127.0.0.1", "direct")])
async def test_the_environments_proxy_is_used(exempt, answer, monkeypatch):
    with ModelServer(["direct"]) as server, ModelServer(["by proxy"]) as proxy:
        monkeypatch.setenv("http_proxy", proxy.root)
        monkeypatch.setenv("no_proxy", exempt)
        assert (await build_model(server.model()).complete(HELLO)).message.content == answer


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
async def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ModelServer()
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        model = build_model(server.model(base_url=server.url.replace("http", "https"), retries=0))
        with pytest.raises(InfraError, match="certificate"):
            await model.complete(HELLO)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert (await model.complete(HELLO)).message.content == "ok"


@pytest.mark.parametrize(
    ("settings", "url", "keyed"),
    [
        ({"model": "qwen/x", "base_url": "https://dashscope.aliyuncs.com/v1"}, None, True),
        ({"model": "azure/x", "base_url": "https://a.openai.azure.com"}, "https://a.openai.azure.com/openai/v1", True),
        ({"model": "openai/x", "base_url": "https://api.openai.com.example/v1"}, None, False),
        ({"model": "openai/x", "base_url": "http://api.openai.com/v1"}, None, False),
    ],
)
def test_which_addresses_are_the_providers_own(settings, url, keyed, monkeypatch):
    for variable in ("OPENAI_API_KEY", "DASHSCOPE_API_KEY", "AZURE_OPENAI_API_KEY"):
        monkeypatch.setenv(variable, KEY)
    endpoint = build_model(settings).endpoint()
    assert (endpoint.url, endpoint.key == KEY) == (url or settings["base_url"], keyed)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("openai/gpt-5", "needs the environment variable OPENAI_API_KEY"),
        ("azure/mine", "needs `base_url` or the environment variable AZURE_OPENAI_ENDPOINT"),
        ("ollama/", "names no model"),
        ("opnai/x", "did you mean `openai`"),
        ({"model": "openai/x", "base_url": "localhost:8000"}, "starts with http"),
        ({"model": "openai/x", "base_url": "http://me:secret@localhost"}, "cannot hold a password"),
        ({"model": "openai/x", "api_key_env": KEY}, "not the key itself"),
        ({"model": "openai/x", "api_key": KEY}, "did you mean `api_key_env`"),
    ],
)
def test_a_wrong_setting_is_named_before_any_call(settings, message):
    with pytest.raises((InputError, ValueError), match=message):
        build_model(settings).prepare()
