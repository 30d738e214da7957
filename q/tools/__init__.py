"""The tools that a model or a pattern can call: registered HTTP tools, dice and the console."""
