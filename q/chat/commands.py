"""Chat's slash commands."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from textwrap import fill
from typing import NamedTuple

from q.app import chat_models
from q.chat.session import ChatSession
from q.chat.session_list import print_session_list
from q.config.schema import BOOLEANS
from q.core.errors import InputError, NotFoundError
from q.core.suggestions import find_closest_name
from q.core.text import format_count, format_single_line, sanitize_command
from q.storage import sessions

_MAX_LISTED_SESSIONS = 10
_KEY_HELP = "Enter sends. Alt-Enter, or \\ and Enter, starts a new line. Ctrl-C stops an answer, and Ctrl-D leaves."
_MESSAGE_HINT = "To send this as a message, put a space before it."


class SlashCommand(NamedTuple):
    handler: Callable[[ChatSession, str], None]
    summary: str
    argument_usage: str = ""  # empty if the command takes no argument


def run_slash_command(line: str, chat: ChatSession) -> bool:
    """Run `line` if it is a command. Return False for a message, such as `/tmp is full`. Raise EOFError to exit."""
    if line.strip().lower() in ("exit", "quit"):
        raise EOFError
    if not (match := re.fullmatch(r"(/[A-Za-z]*|/\?)(?:[ \t]+(.*?))?\s*", line)):
        return False
    name, argument = _ALIASES.get(match[1].lower(), match[1].lower()), match[2] or ""
    if command := COMMANDS.get(name):
        if argument and not command.argument_usage:
            raise InputError(f"{name} takes no argument.", _MESSAGE_HINT)
        command.handler(chat, argument)
        return True
    suggestion = find_closest_name(name, COMMANDS)
    if argument and not suggestion:
        return False
    hint = f"Did you mean {suggestion}?" if suggestion else "/help lists them."
    raise NotFoundError(f"There is no command {match[1]}.", hint)


def list_completions(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield each completion of the last word of `text`, with the prefix that it replaces and its description."""
    name, separator, prefix = text.partition(" ")
    if not name.startswith("/"):
        return
    if not separator:
        candidates, prefix = {command_name: command.summary for command_name, command in COMMANDS.items()}, name
    elif name == "/model":
        candidates = chat_models.list_model_labels()
    elif name in ("/copy", "/think"):
        candidates = dict.fromkeys(COMMANDS[name].argument_usage.split("|"), "")
    else:
        return
    yield from ((word, prefix, description) for word, description in candidates.items() if word.startswith(prefix))


def _select_model(chat: ChatSession, model_id: str) -> None:
    if len(model_id.split()) > 1:
        raise InputError("/model takes one id.", _MESSAGE_HINT)
    if model_id:
        chat.switch_model(model_id, "/model")
    if chat.model_name:
        chat.print_notice(f"The model is {chat.model_name}.")
    else:
        chat.print_notice("No model is chosen yet. Name one with: /model ID")


def _list_tools(chat: ChatSession, _: str) -> None:
    for name in chat.options.builtin_tools:
        print(f"on   {name} (built in)")
    chat.callbacks.list_tools()
    if chat.options.use_http_tools is False:
        chat.print_notice("With --no-tools, this chat uses no registered tool.")


def _list_sessions(chat: ChatSession, _: str) -> None:
    session_list, program_name = sessions.list_sessions(chat.env, _MAX_LISTED_SESSIONS), chat.env.program_name
    print_session_list(session_list, chat.env)
    chat.print_notice(
        f"See all with `{program_name} sessions list`, and resume one with `{program_name} chat --resume ID`."
        if session_list.sessions
        else "No session is saved yet."
    )


def _start_conversation(chat: ChatSession, _: str) -> None:
    chat.start_new_conversation()
    chat.print_notice("This is a new conversation.")


def _clear_screen(chat: ChatSession, _: str) -> None:
    if chat.env.get_variable("TERM") != "dumb":
        print("\x1b[H\x1b[2J", end="", flush=True)
    _start_conversation(chat, "")


def _toggle_thinking(chat: ChatSession, value: str) -> None:
    if value and value.lower() not in BOOLEANS:
        raise InputError(f"Invalid /think argument {format_single_line(value, 40)!r}: expected on or off.")
    chat.is_thinking = BOOLEANS[value.lower()] if value else not chat.is_thinking
    chat.options = chat.options._replace(think=chat.is_thinking)
    chat.print_notice(f"Thinking is {'on' if chat.is_thinking else 'off'}.")


def _attach_last_command(chat: ChatSession, message: str) -> None:
    from q.app.recent_commands import load_history, load_newest_commands

    (record,) = load_newest_commands(load_history(chat.env), 1, chat.env)
    chat.options = chat.options._replace(history_count=1)
    if message:
        chat.send_message(message)
    else:
        chat.print_notice(f"Attached to your next message: {record.format_label()}")


def _copy_answer(chat: ChatSession, argument: str) -> None:
    from q.chat.clipboard import copy_to_clipboard
    from q.core.code_blocks import extract_code, find_code_blocks

    if argument not in ("", "code"):
        raise InputError(f"Invalid /copy argument {format_single_line(argument, 40)!r}: expected 'code' or nothing.")
    if not (answer := chat.last_answer.strip()):
        raise NotFoundError("There is no answer to copy yet.")
    is_code_only, has_code = argument == "code", bool(find_code_blocks(answer))
    if is_code_only and not has_code:
        raise NotFoundError("The last answer has no code block.", "/copy copies all of it.")
    text = sanitize_command(extract_code(answer)) if is_code_only else answer
    description = f"the {'code' if is_code_only else 'answer'} ({format_count(len(text), 'character')})"
    chat.print_notice(copy_to_clipboard(text, description, chat.env))
    if has_code and not is_code_only:
        chat.print_notice("/copy code copies its first code block alone.")


def _print_help(chat: ChatSession, _: str) -> None:
    width = max(chat.host.get_terminal_width(sys.stdout) - 1, 30)
    summaries = {
        f"{name} [{command.argument_usage}]" if command.argument_usage else name: command.summary
        for name, command in COMMANDS.items()
    }
    indent = max(map(len, summaries)) + 2
    for usage, summary in summaries.items():
        print(fill(f"{usage:{indent}}{summary}", width, subsequent_indent=" " * indent))
    print(fill(_KEY_HELP, width))


def _exit_chat(chat: ChatSession, _: str) -> None:
    raise EOFError


COMMANDS = {
    "/model": SlashCommand(_select_model, "show or change the model", "id"),
    "/retry": SlashCommand(lambda chat, _: chat.retry_message(), "ask the last message again"),
    "/think": SlashCommand(_toggle_thinking, "let the model think first", "on|off"),
    "/last": SlashCommand(_attach_last_command, "attach the last command and its output", "words"),
    "/copy": SlashCommand(_copy_answer, "copy the last answer, or its code", "code"),
    "/flag": SlashCommand(
        lambda chat, note: chat.callbacks.flag_answer(note), "note that the answer was wrong", "note"
    ),
    "/tools": SlashCommand(_list_tools, "list the tools"),
    "/sessions": SlashCommand(_list_sessions, "list the newest saved sessions"),
    "/new": SlashCommand(_start_conversation, "start a new conversation"),
    "/clear": SlashCommand(_clear_screen, "the same, on a clear screen"),
    "/help": SlashCommand(_print_help, "list commands and keys"),
    "/exit": SlashCommand(_exit_chat, "exit the chat"),
}
_ALIASES = {"/wrong": "/flag", "/quit": "/exit", "/?": "/help", "/": "/help"}
