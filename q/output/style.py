"""SGR codes. Only the terminal's palette is used, so that output suits any theme."""

BOLD, DIM, ITALIC, UNDERLINE, STRIKETHROUGH = "1", "2", "3", "4", "9"
RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN = "31", "32", "33", "34", "35", "36"

StyledSpan = tuple[str, tuple[str, ...]]  # text and its SGR codes


def apply_style(text: str, *codes: str) -> str:
    """Wrap `text` in `codes` and a reset, so that no style stays active after Ctrl-C."""
    return f"\x1b[{';'.join(codes)}m{text}\x1b[0m" if codes and text else text
