"""`q last`."""

from q.app.recent_commands import load_command, load_history
from q.app.services import Services
from q.cli import options
from q.cli.parser import ParsedArguments
from q.cli.query import create_output_filter
from q.core.text import strip_control_sequences
from q.output.json_format import format_json


def print_last_command(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    record = load_command(load_history(env), int(arguments.get_text(options.INDEX) or 1))
    redact = create_output_filter(arguments, env)
    command, output = redact(record.command), record.output and redact(record.output)
    if arguments.is_enabled(options.JSON):
        fields = {
            "command": command,
            "status": record.status,
            "cwd": record.cwd,
            "output": output,
            "capture": record.capture,
        }
        print(format_json(fields), end="")
        return
    summary = f"command: {command}\nstatus:  {record.status}\ncwd:     {record.cwd}\ncapture: {record.capture}"
    print(strip_control_sequences(summary))
    if output:
        print(f"\n{strip_control_sequences(output).rstrip()}")
