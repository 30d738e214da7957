"""The schema, and the migration of inherited model defaults."""

import json
import subprocess
import sys

import pytest

from q.config import schema
from q.config.loader import Config, edit_config
from q.core.environment import Environment
from q.core.errors import ConfigError

INHERITED_CONFIG = {"version": 1, "defaultModel": "gpt-4o-mini", "webModel": "gpt-4o-mini-search-preview", "tools": []}


@pytest.fixture
def config_env(user_env):
    return Environment(user_env, "/", 0)


@pytest.mark.parametrize("setting", schema.SETTINGS, ids=lambda setting: setting.key)
def test_loader_validates_every_setting(setting, config_env, config_path):
    data = {setting.name: 1.5}
    config_path.write_text(json.dumps({setting.section_name: data} if setting.section_name else data))
    with pytest.raises(ConfigError, match=f"line 1: {setting.key} must be"):
        Config(config_env)


def test_mapping_entry_name_may_contain_dots(config_env, config_path):
    with edit_config(config_env) as config:
        config.set_value(schema.LOCAL_MODELS.get_entry("qwen2.5"), "/models/qwen.gguf")
    assert Config(config_env).local_models == {"qwen2.5": "/models/qwen.gguf"}


def test_schema_imports_no_slow_module():
    program = "import sys, q.config.schema; print(*{'re', 'typing', 'json', 'collections'} & sys.modules.keys())"
    variables = {"PYTHONPATH": ":".join(sys.path)}
    assert subprocess.check_output([sys.executable, "-S", "-c", program], env=variables) == b"\n"


def test_migration_runs_on_load_and_is_saved_with_next_change(config_env, config_path):
    config_path.write_text(json.dumps(INHERITED_CONFIG))
    assert (Config(config_env).default_model, Config(config_env).web_model) == ("", "")
    assert json.loads(config_path.read_text()) == INHERITED_CONFIG
    with edit_config(config_env) as config:
        config.set_value(schema.CONTEXT_MESSAGES, 4)
    assert json.loads(config_path.read_text()) == {"version": 1, "tools": [], "contextMessages": 4}


@pytest.mark.parametrize("model_id", ["gpt-4o-mini", "openai/gpt-4o-mini"])
def test_chosen_model_survives_migration_and_later_changes(model_id, config_env, config_path):
    config_path.write_text(json.dumps(INHERITED_CONFIG))
    for setting, value in ((schema.DEFAULT_MODEL, model_id), (schema.CONTEXT_MESSAGES, 4)):
        with edit_config(config_env) as config:
            config.set_value(setting, value)
        assert (Config(config_env).default_model, Config(config_env).web_model, Config(config_env).data["version"]) == (
            model_id,
            "",
            1,
        )
