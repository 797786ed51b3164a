import pytest

from assay.core.errors import InputError, ProviderUnavailable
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
