"""JSON text that is safe to print on a terminal."""

import json
import re

# C1 controls, line separators, bidirectional controls and surrogates. `json` escapes the C0 controls itself.
_UNSAFE_CHARACTERS = r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def format_json(value: object, indent: int | None = 2) -> str:
    """Serialize `value`, escaping only the characters that could control a terminal."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return re.sub(_UNSAFE_CHARACTERS, lambda match: json.dumps(match[0])[1:-1], text) + "\n"
