"""The filter of each architecture, evaluated by a BPF interpreter, since one machine can run only its own."""

import errno
import struct

import pytest

from q.tools.sandbox.seccomp import build_filter

ALLOW, DENY, UNIMPLEMENTED = 0x7FFF0000, 0x50000 | errno.EPERM, 0x50000 | errno.ENOSYS
X86_64, AARCH64, I386, ARM = 0xC000003E, 0xC00000B7, 0x40000003, 0x40000028


def evaluate_filter(program, audit_architecture, number, arguments):
    data = struct.pack("<IIQ6Q", number, audit_architecture, 0, *arguments, *[0] * (6 - len(arguments)))
    instructions, index, accumulator = list(struct.iter_unpack("<HBBI", program)), 0, 0
    while True:
        opcode, if_true, if_false, operand = instructions[index]
        index += 1
        if opcode == 0x06:
            return operand
        if opcode == 0x20:
            (accumulator,) = struct.unpack_from("<I", data, operand)
        elif opcode == 0x54:
            accumulator &= operand
        else:
            index += if_true if {0x15: accumulator == operand, 0x25: accumulator > operand}[opcode] else if_false


@pytest.mark.parametrize(
    ("architecture", "audit_architecture", "number", "arguments", "expected"),
    [
        pytest.param("x86_64", X86_64, 0, [], ALLOW, id="read"),
        pytest.param("x86_64", X86_64, 0x40000000, [], UNIMPLEMENTED, id="x32 read"),
        pytest.param("x86_64", I386, 3, [], UNIMPLEMENTED, id="i386 read"),
        pytest.param("x86_64", X86_64, 16, [0, 0x100005412], 0x50000 | errno.ENOTTY, id="TIOCSTI with high bits"),
        pytest.param("aarch64", AARCH64, 63, [], ALLOW, id="aarch64 read"),
        pytest.param("aarch64", ARM, 3, [], UNIMPLEMENTED, id="arm read"),
        pytest.param("aarch64", AARCH64, 53, [], DENY, id="aarch64 fchmodat"),
        pytest.param("aarch64", AARCH64, 198, [2, 1], DENY, id="aarch64 TCP socket"),
        pytest.param("aarch64", AARCH64, 56, [0, 0, 0o1000], DENY, id="aarch64 read-only truncation"),
        pytest.param("aarch64", AARCH64, 56, [0, 0, 0o1001], ALLOW, id="aarch64 open for writing"),
        pytest.param("aarch64", AARCH64, 129, [2**64 - 1, 9], DENY, id="aarch64 kill all"),
    ],
)
def test_filter_decision(architecture, audit_architecture, number, arguments, expected):
    assert evaluate_filter(build_filter(architecture, False), audit_architecture, number, arguments) == expected
