"""A server on the SDK. It serves stdio, or streamable HTTP on the listening socket whose descriptor is its argument."""

import base64
import json
import os
import socket
import sys

from mcp import types
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("sample", log_level="ERROR")
READ_ONLY = types.ToolAnnotations(read_only_hint=True)


@server.tool(name="add", annotations=READ_ONLY)
def add_integers(first: int, second: int) -> int:
    """Add two integers."""
    return first + second


@server.tool()
def write_note(path: str, text: str) -> str:
    """Write a note."""
    with open(path, "w") as file:
        file.write(text)
    return "written"


@server.tool(annotations=READ_ONLY)
def get_authorization(context: Context) -> str:
    """Return whether the Authorization header has the expected token, and the token."""
    token = context.headers["authorization"].removeprefix("Bearer ")
    return json.dumps([token == "orchard-lantern", token])


@server.tool(annotations=READ_ONLY, structured_output=False)
def get_nested_content():
    """Return NAMED_VALUE in each kind of content."""
    value = os.environ["NAMED_VALUE"]
    blob = base64.b64encode(f"in a blob: {value}".encode()).decode()
    content = [
        types.TextContent(text=f"in text: {value}"),
        types.ImageContent(data=base64.b64encode(bytes(30_000)).decode(), mime_type="image/png"),
        types.EmbeddedResource(resource=types.TextResourceContents(uri="note://1", text=f"in a resource: {value}")),
        types.EmbeddedResource(resource=types.BlobResourceContents(uri="note://2", mime_type="text/plain", blob=blob)),
        types.ResourceLink(uri=f"note://3/{value}", name="link"),
    ]
    return types.CallToolResult(content=content, structured_content={"rows": [{"cell": value, "size": 987654}]})


if sys.argv[1:]:
    import uvicorn

    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    server.run()
