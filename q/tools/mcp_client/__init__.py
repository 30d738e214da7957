"""The tools of MCP servers.

    toolset -> tool_cache                                    offering tools needs only these
    toolset -> call -> connection ==pipe==> worker -> session -> a transport -> the server

The SDK is imported only by the worker, a child process for each connection. Its memory would otherwise stay in the
daemon, and a server that floods or hangs could affect other questions.
"""
