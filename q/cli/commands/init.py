"""`q init`."""

from q.app.services import Services
from q.cli import options
from q.cli.parser import ParsedArguments
from q.setup.source_line import format_source_line


def print_source_line(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    print(format_source_line(arguments.values[0].lower(), arguments.get_text(options.PROGRAM_NAME) or env.program_name))
