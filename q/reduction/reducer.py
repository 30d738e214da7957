"""Reduce text of any length to a byte budget, in bounded memory.

Input passes through these steps, each in its own module:

    normalization -> sampling -> secret_context -> fragments -> log_ranking or structure_ranking -> selection

Input that fits the budget needs only the first, so the others are imported on demand.
"""

from __future__ import annotations

from q.reduction.normalization import decode_normalized, find_block_end, normalize_block

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from q.reduction.sampling import ExcerptSampler

_BLOCK_BYTES = 1 << 16


class ReducedText:
    """Redacted `text` within a budget. `is_reduced` is True if part of the input is missing from it."""

    __slots__ = ("is_reduced", "text")

    def __init__(self, text: str, is_reduced: bool) -> None:
        self.text = text
        self.is_reduced = is_reduced


class TextReducer:
    """Collects UTF-8 output for budgets up to `max_budget_bytes`. The file `name` is a hint of its structure."""

    def __init__(self, max_budget_bytes: int, name: str = "") -> None:
        self.max_budget_bytes = max_budget_bytes
        self.name = name
        self.input_byte_count = 0
        self._pending_input = bytearray()
        self._normalized_byte_count = 0
        self._has_visible_text = False
        self._text = bytearray()  # the normalized blocks, until they exceed `max_budget_bytes`
        self._sampler: ExcerptSampler | None = None  # their replacement from then on

    @property
    def text_byte_count(self) -> int:
        """The size of the input without its control sequences, which is the budget that it needs."""
        return self._normalized_byte_count + len(self._normalize_pending_input())

    @property
    def is_blank(self) -> bool:
        return not (self._has_visible_text or self._normalize_pending_input().strip())

    def append_bytes(self, data: bytes) -> None:
        """Add `data` to the input. Blocks are cut by content, so the result does not depend on the chunking."""
        self.input_byte_count += len(data)
        for offset in range(0, len(data), _BLOCK_BYTES):
            self._pending_input += data[offset : offset + _BLOCK_BYTES]
            while len(self._pending_input) >= _BLOCK_BYTES:
                block_end = find_block_end(self._pending_input, _BLOCK_BYTES)
                self._append_block(bytes(self._pending_input[:block_end]))
                del self._pending_input[:block_end]

    def reduce_text(self, budget_bytes: int, redact: Callable[[str], str]) -> ReducedText:
        """Return the input, passed through `redact`, in at most `budget_bytes` of UTF-8."""
        budget_bytes = min(budget_bytes, self.max_budget_bytes)
        last_block = self._normalize_pending_input()
        if self._normalized_byte_count + len(last_block) <= budget_bytes:
            text = redact(decode_normalized(bytes(self._text) + last_block).replace("\r", "\n"))
            if len(text.encode()) <= budget_bytes:  # a mask can be longer than its secret
                return ReducedText(text, is_reduced=False)

        from q.reduction.selection import reduce_sample

        sample = (self._sampler or self._create_sampler()).get_sample(last_block)
        return ReducedText(*reduce_sample(sample, budget_bytes, redact))

    def _normalize_pending_input(self) -> bytes:
        return normalize_block(bytes(self._pending_input), replace_invalid_bytes=True)

    def _append_block(self, raw_block: bytes) -> None:
        # Beyond the largest budget the exact size no longer matters, and most of the text is never decoded.
        block = normalize_block(raw_block, replace_invalid_bytes=self._sampler is None)
        self._normalized_byte_count += len(block)
        self._has_visible_text = self._has_visible_text or bool(block.strip())
        if self._sampler:
            self._sampler.append_block(block)
            return
        self._text += block
        if len(self._text) > self.max_budget_bytes:
            self._sampler, self._text = self._create_sampler(), bytearray()

    def _create_sampler(self) -> ExcerptSampler:
        from q.reduction.sampling import ExcerptSampler

        sampler = ExcerptSampler(self.max_budget_bytes, self.name)
        sampler.append_block(bytes(self._text))
        return sampler


def reduce_string(text: str, budget_bytes: int, redact: Callable[[str], str], name: str = "") -> ReducedText:
    """Return `text`, passed through `redact`, in at most `budget_bytes` of UTF-8."""
    reducer = TextReducer(budget_bytes, name)
    for offset in range(0, len(text), _BLOCK_BYTES):
        reducer.append_bytes(text[offset : offset + _BLOCK_BYTES].encode(errors="replace"))
    return reducer.reduce_text(budget_bytes, redact)
