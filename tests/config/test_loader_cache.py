"""Config reuses the parsed registry until config.json changes."""

import json
import os

from q.config import loader, schema
from q.config.loader import Config, edit_config
from q.core.environment import Environment


def test_registry_is_shared_until_the_file_changes(user_env, config_path):
    env = Environment(user_env, user_env["HOME"], os.getpid())
    config_path.write_text(json.dumps({"features": {"web": True}, "tools": [{"name": "a"}]}))
    first_config = Config(env)
    first_config.set_value(schema.WEB_SEARCH, False)
    assert Config(env).tool_entries is first_config.tool_entries
    assert Config(env).web_search_enabled
    with edit_config(env) as config:
        config.tool_entries[0]["name"] = "b"
    assert (first_config.tool_entries, Config(env).tool_entries) == ([{"name": "a"}], [{"name": "b"}])
    config_path.write_text(config_path.read_text().replace('"b"', '"c"'))
    assert Config(env).tool_entries == [{"name": "c"}]


def test_change_to_an_old_file_is_noticed(user_env, config_path, monkeypatch):
    monkeypatch.setattr(loader, "_TIMESTAMP_RESOLUTION_SECONDS", -1)
    env = Environment(user_env, user_env["HOME"], os.getpid())
    for name in ("a", "longer"):
        config_path.write_text(json.dumps({"tools": [{"name": name}]}))
        assert Config(env).tool_entries == Config(env).tool_entries == [{"name": name}]
