"""`q role`."""

import os
import sys

from q.app.services import Services
from q.cli.parser import ParsedArguments
from q.config import roles
from q.core.errors import UsageError


def list_roles(arguments: ParsedArguments, services: Services) -> None:
    for name in roles.list_roles(services.env):
        print(name)


def print_role(arguments: ParsedArguments, services: Services) -> None:
    from q.core.text import strip_control_sequences

    print(strip_control_sequences(roles.read_role(services.env, arguments.values[0])))


def save_role(arguments: ParsedArguments, services: Services) -> None:
    from q.cli.notices import print_notice
    from q.cli.usage import format_question_hint
    from q.core.text import strip_control_sequences

    env = services.env
    name, *words = arguments.values
    if not words and sys.stdin.isatty():
        print("Type the instructions, then Ctrl-D on a line of its own.", file=sys.stderr)
    content = os.fsencode(" ".join(words)) if words else sys.stdin.buffer.read(roles.MAX_ROLE_BYTES + 2)
    if not (text := strip_control_sequences(roles.decode_role(content, "That text"))):
        raise UsageError(
            "A role needs some instructions.", f"As in: {env.program_name} role add {name} 'Answer in French.'"
        )
    verb = "Replaced" if name in roles.list_roles(env) else "Saved"
    print_notice(env, f"{verb} the role {name}, in {roles.write_role(env, name, text)}.")
    if len(words) > 1:  # unquoted words, as in `q role add user to postgres`
        print_notice(env, format_question_hint(env))


def remove_role(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    roles.remove_role(env, arguments.values[0])
