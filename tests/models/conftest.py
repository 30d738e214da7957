import json

import pytest

from q.models.catalog import PROVIDERS


@pytest.fixture
def all_providers(model_server, user_env, config_path):
    """`model_server`, as the base URL of every provider, each with an API key."""
    base_urls = {name: f"{model_server.url}/v1" for name, provider in PROVIDERS.items() if provider.protocol == "chat"}
    del base_urls["gguf"]
    config_path.write_text(json.dumps({"baseUrls": base_urls}))
    user_env.update({name: "the-api-key" for provider in PROVIDERS.values() for name in provider.key_variables})
    user_env["OLLAMA_HOST"] = model_server.url
    return model_server


@pytest.fixture
def profile_cache_path(home_directory):
    return home_directory / ".local/state/q/model-profiles.json"
