"""Ask q over MCP, with the official client:  python client.py deploy status for checkout"""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters


async def ask_question(question: str) -> int:
    # Without `env`, the client passes only a few variables, and no API key or token.
    server = StdioServerParameters(command="q", args=["mcp"], env=dict(os.environ))
    async with Client(server) as client:
        result = await client.call_tool("q_ask", {"question": question})
    print(result.content[0].text, file=sys.stderr if result.is_error else sys.stdout)
    return int(result.is_error)


if __name__ == "__main__":
    sys.exit(asyncio.run(ask_question(" ".join(sys.argv[1:]))))
