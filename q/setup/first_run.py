"""Interactive setup for a question that has no API key."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from q.config.loader import Config
from q.core.environment import Environment
from q.core.host import ClientHost
from q.models.resolver import ModelResolver
from q.setup.api_key import set_up_api_key
from q.setup.prompts import print_message
from q.setup.provider import choose_provider
from q.setup.telemetry_consent import ask_about_telemetry


def run_first_setup(env: Environment, model: str = "") -> bool:
    """Prompt for a provider and an API key. `model` is the value of -m, if any.

    Return False if there is no terminal, the keyring is locked, or the user declined.
    """
    with _redirect_to_terminal() as has_terminal:
        if not has_terminal:
            return False
        resolver = ModelResolver(env, Config(env), ClientHost())
        endpoint = resolver.resolve_model(model, need_key=False)
        if endpoint.api_key or not endpoint.provider.requires_api_key:  # another terminal has just stored a key
            return True
        if resolver.is_keyring_locked:
            return False
        if model or env.get_variable("Q_MODEL"):
            print_message(f"{env.program_name} has no API key for {endpoint.provider.label} yet.")
            is_configured = set_up_api_key(endpoint.provider, env)
        else:
            name = env.program_name
            print_message(f"{name} needs a model to answer with. This is asked once; `{name} setup` changes it.")
            is_configured = choose_provider(env)
        if is_configured:
            ask_about_telemetry(env)
            print_message()
        return is_configured


@contextmanager
def _redirect_to_terminal() -> Iterator[bool]:
    """Redirect the standard streams to /dev/tty, and yield True if this process can read from it.

    stdin may be an exhausted pipe, and stdout the file that receives the answer.
    """
    try:
        descriptor = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        yield False
        return
    original_streams = sys.stdin, sys.stdout, sys.stderr
    with (
        open(descriptor, errors="replace") as input_stream,
        open(descriptor, "w", 1, errors="replace", closefd=False) as output_stream,
    ):
        sys.stdin, sys.stdout, sys.stderr = input_stream, output_stream, output_stream
        try:
            yield os.tcgetpgrp(descriptor) == os.getpgrp()  # a background job would be stopped by its first read
        finally:
            sys.stdin, sys.stdout, sys.stderr = original_streams
