"""Scripting tool calls, and replying to the prompts that they cause."""

from tests.support.server import ToolCallResponse
from tests.support.terminal import ENTER

READ_PROMPT = "[y/s/a/n]"
HISTORY_TOOLS = ["list_commands", "read_command_output"]
READ_TOOLS = ["read_file", "list_directory", "search_files"]


def call_tool(name, **arguments):
    return ToolCallResponse([(name, arguments)])


def list_offered_tools(request):
    return [tool["function"]["name"] for tool in request.body.get("tools", [])]


def wait_for_question(terminal, ending):
    """Wait until the last line ends with `ending`, and return that line."""
    terminal.wait_until(lambda: terminal.screen_lines[-1].endswith(ending), repr(ending))
    return terminal.screen_lines[-1]


def run_with_reply(terminal, line, reply, ending=READ_PROMPT):
    """Type `line`, and reply to its one prompt. Return the prompt's last line."""
    terminal.send_keys(line + ENTER)
    question = wait_for_question(terminal, ending)
    terminal.submit_keys(reply + ENTER)
    return question
