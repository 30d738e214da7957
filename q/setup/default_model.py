"""Saving the default model, which is the last step of every setup path."""

from __future__ import annotations

from q.config import schema
from q.config.loader import edit_config
from q.core.environment import Environment
from q.core.text import strip_control_sequences
from q.models.catalog import MANAGED_PROVIDER
from q.setup.prompts import print_message


def save_default_model(model_id: str, env: Environment) -> None:
    with edit_config(env) as config:
        config.set_value(schema.DEFAULT_MODEL, model_id)
    print_message(strip_control_sequences(f"The model is now {model_id}."))
    if notice := describe_model_override(model_id, env):
        print_message(notice)


def describe_model_override(model_id: str, env: Environment) -> str:
    """Return a notice if Q_MODEL or Q_BASE_URL overrides the default `model_id`, or else ""."""
    if env.get_variable("Q_MODEL"):
        return "Q_MODEL is set, and it wins over this choice."
    if env.get_variable("Q_BASE_URL") and not model_id.startswith(f"{MANAGED_PROVIDER.name}/"):
        return "Q_BASE_URL is set, so questions go to that server."
    return ""
