from q.shell_integration.capture import output_store
from q.shell_integration.capture.output_store import CommandOutput, OutputStore
from tests.support.secrets import PLANTED, TOKENS, find_leaks


def create_output(*chunks):
    output = CommandOutput()
    for chunk in chunks:
        output.append_bytes(chunk)
    return output


def test_output_within_the_limits_is_whole():
    data = b"".join(b"line %d\r\n" % number for number in range(300_000))
    assert b"".join(create_output(data).list_blocks()) == data


def test_longer_output_keeps_whole_lines_errors_and_an_exact_count():
    lines = [b"line number %d\r\n" % number for number in range(700_000)]
    lines[200_000] = b"fatal: disk full\r\n"
    output = create_output(b"".join(lines))
    stored_lines = b"".join(output.list_blocks()).splitlines(keepends=True)
    gaps = [line for line in stored_lines if line.startswith(b"[...")]
    kept_lines = [line for line in stored_lines if line.strip() and not line.startswith(b"[...")]
    assert set(kept_lines) <= set(lines) and {lines[0], *lines[200_000:200_003], lines[-1]} <= set(kept_lines)
    assert sum(int(gap.split()[1]) for gap in gaps) + sum(map(len, kept_lines)) == output.total_byte_count
    assert output.stored_byte_count < output.total_byte_count / 2


def test_cutting_a_long_line_splits_no_token(monkeypatch):
    monkeypatch.setattr(output_store, "MAX_HEAD_BYTES", 1)
    monkeypatch.setattr(output_store, "MAX_TAIL_BYTES", 70_000)
    for offset, token in enumerate(PLANTED[: len(TOKENS)]):
        line = "." * offset + (", " if offset % 2 else " ").join([token] * (300_000 // len(token)))
        stored_text = b"".join(create_output(line.encode()).list_blocks()).decode()
        assert "left out" in stored_text
        assert not find_leaks(stored_text.replace(token, ""))


def test_oldest_output_is_evicted_first():
    store = OutputStore()
    for command_id in range(1, 6):
        store.add_output(command_id % 2, command_id, create_output(b"x\n" * (3 << 19)))
    assert list(store.outputs) == [(1, 3), (0, 4), (1, 5)]
    store.reserve_bytes(5 << 20)
    assert list(store.outputs) == [(1, 5)]


def test_many_small_outputs_are_bounded():
    store = OutputStore()
    for command_id in range(30_000):
        store.add_output(1, command_id, create_output(b"x"))
    assert 10_000 < len(store.outputs) < 25_000
