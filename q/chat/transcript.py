"""Formats a saved session as Markdown, as JSON, or as chat displayed it."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator

from q.chat.display import apply_style_if_supported
from q.core.code_blocks import Fence, find_code_blocks
from q.core.environment import Environment
from q.core.events import TextEvent
from q.core.host import ClientHost
from q.core.messages import MediaFile, Message, MessagePart, ToolCall, ToolResult, Turn
from q.core.text import format_count, format_single_line, strip_control_sequences
from q.output import style
from q.output.factory import create_renderer
from q.storage.turns import Session


def format_session_markdown(session: Session, program_name: str) -> str:
    created_time = time.strftime("%Y-%m-%d %H:%M", time.localtime(session.created))
    sections = [f"# Session {session.id}", ", ".join(filter(None, (created_time, session.model)))]
    for turn in session.turns:
        for index, message in enumerate(turn):
            if index == 0 or turn[index - 1].role == "user":
                sections.append(f"## {'You' if message.role == 'user' else program_name}")
            sections += _format_message_markdown(message)
    return strip_control_sequences("\n\n".join(sections)) + "\n"


def format_session_json(session: Session) -> dict[str, object]:
    """Return `session` in @invariance/q's format, with each message's `parts` added."""
    return {
        "id": session.id,
        "createdAt": round(session.created * 1000),
        "updatedAt": round(session.updated * 1000),
        "model": session.model,
        "turns": [_serialize_message(message) for turn in session.turns for message in turn],
    }


def _serialize_message(message: Message) -> dict[str, object]:
    role = "assistant" if message.role == "model" else message.role
    return {**message.to_json(), "role": role, "content": message.text_content}


def print_turns(turns: list[Turn], env: Environment) -> None:
    """Print `turns` as chat displayed them. Each attachment, tool call and tool result takes one line."""
    for turn in turns:
        for message in turn:
            for index, part in enumerate(message.parts):
                if isinstance(part, str) and message.role == "model":
                    _print_answer(part, env)
                elif isinstance(part, str) and index == 0:
                    _print_question(part, env)
                else:
                    print(apply_style_if_supported(env, _summarize_part(part), style.DIM))
        print()


def _print_answer(text: str, env: Environment) -> None:
    renderer = create_renderer(env, ClientHost())
    renderer.render_event(TextEvent(strip_control_sequences(text)))
    renderer.finish_output()


def _print_question(text: str, env: Environment) -> None:
    prompt_text = f"{env.program_name}>"
    indented_text = strip_control_sequences(text).replace("\n", "\n" + " " * (len(prompt_text) + 1))
    print(apply_style_if_supported(env, prompt_text, style.BOLD), indented_text)


def _summarize_part(part: MessagePart) -> str:
    match part:
        case MediaFile():
            return f"+ {format_single_line(part.name)} ({format_single_line(part.type)})"
        case ToolCall():
            return format_single_line(f"called {part.name} {json.dumps(part.arguments, ensure_ascii=False)}", 100)
        case ToolResult():
            return format_single_line(f"got {json.dumps(part.result, ensure_ascii=False)}", 100)
    first_line, *other_lines = part.split("\n")
    suffix = f" ({format_count(len(other_lines), 'more line')})" if other_lines else ""
    return f"+ {format_single_line(first_line, 100)}{suffix}"


def _format_message_markdown(message: Message) -> Iterator[str]:
    for index, part in enumerate(message.parts):
        if isinstance(part, MediaFile):
            yield f"Attached: {format_single_line(part.name)} ({format_single_line(part.type)})"
        elif isinstance(part, ToolCall | ToolResult):
            label = f"{'Call to' if isinstance(part, ToolCall) else 'Result of'} {format_single_line(part.name)}:"
            yield f"{label}\n\n{_format_code_block(json.dumps(part[2], indent=2, ensure_ascii=False), 'json')}"
        elif (message.role == "user" and index > 0) or _has_unclosed_code_block(part):
            yield _format_code_block(part)
        else:
            yield part.strip("\n")


def _has_unclosed_code_block(text: str) -> bool:
    """Return True if `text` ends inside a code block, which would include everything after it."""
    first_line, *other_lines = blocks[-1].source.split("\n") if (blocks := find_code_blocks(text)) else [""]
    fence = Fence.parse_opening(first_line)
    return bool(fence and not (other_lines and fence.is_closed_by(other_lines[-1])))


def _format_code_block(text: str, language: str = "") -> str:
    fence = max(re.findall("`{3,}", text), key=len, default="``") + "`"
    return f"{fence}{language}\n{text}\n{fence}"
