"""The llama-server that q runs for a model file. A question starts it, and it exits when idle."""

LOAD_TIMEOUT_SECONDS = 300
DEFAULT_CONTEXT_TOKENS = 16_384
