"""`q reset`."""

from q.app.services import Services
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.storage.conversation import Conversation
from q.storage.shells import find_conversation_shell


def reset_conversation(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    if shell := find_conversation_shell(env):
        Conversation(env, shell[0]).clear_turns()
    print_notice(env, "This shell's conversation is cleared.")
