"""`q mcp`."""

import signal
import sys

from q.app.services import Services
from q.cli.notices import print_notice
from q.cli.parser import ParsedArguments
from q.cli.query import build_query_options
from q.core.errors import NotFoundError


def serve_mcp(arguments: ParsedArguments, services: Services) -> None:
    env = services.env
    try:
        from q.mcp_server.server import run_mcp_server
    except ImportError as error:
        hint = "Add it with `pipx inject q-shell 'mcp>=2.4'`, or install q with pip or uv as '.[mcp]'."
        raise NotFoundError(f"`{env.program_name} mcp` needs version 2 of the package mcp.", hint) from error
    if sys.stdin.isatty():
        print_notice(env, "Serving MCP on stdio. An agent starts this; Ctrl-C ends it.")
    # The SDK reads stdin on a thread, and would wait for one more line before it let Ctrl-C through.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    run_mcp_server(build_query_options(arguments, services.host), env)
