import os

import pytest

from q.agent.proposed_commands import (
    extract_requested_code,
    extract_requested_command,
    list_answer_commands,
    split_explanation,
)
from q.core.errors import ModelOutputError
from q.shell_integration.dialect import ShellDialect

ZSH = ShellDialect("zsh")


def format_block(code, language="sh"):
    return f"```{language}\n{code}\n```"


DRAFT, FINAL = format_block("rm -rf *"), format_block("rm old.log")


@pytest.mark.parametrize(
    "answer",
    [
        f"{DRAFT}\n</think>\n\n{FINAL}",
        f"Maybe this:\n{DRAFT}\nNo, too much.</think>{FINAL}",
        f"{DRAFT}</think>\n{FINAL}",
        "rm -rf *\n</think>\nrm old.log",
        f"{DRAFT}\nWait, that deletes everything. Corrected:\n{FINAL}",
        f"{FINAL}\nor\n{DRAFT}",
        f"{FINAL}\n{FINAL}",
        f"{FINAL}\nIt prints:\n{format_block('removed', 'text')}",
        format_block("# Remove the log\nrm old.log  # keeps notes.txt"),
        "rm old.log # keeps notes.txt",
    ],
)
def test_final_command_is_extracted(answer):
    assert extract_requested_code(answer, False, ZSH, os.defpath) == "rm old.log"
    assert extract_requested_command(answer, False, ZSH) == "rm old.log"


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("```sh\nrm -rf /tmp", "did not close"),
        (f"{format_block('cd build')}\nThen:\n{DRAFT}", "2 code blocks"),
        (f"{DRAFT}\n{FINAL}", "2 code blocks"),
        (format_block("cat > a.md <<EOF\n```\ncode\n```\nEOF"), "here-document"),
        (format_block("make &&"), "ends with `&&`"),
        (f"{DRAFT}\n</think>\nI cannot do that.", "gave no command"),
    ],
)
def test_doubtful_command_is_rejected_with_a_reason(answer, reason):
    with pytest.raises(ModelOutputError, match=reason):
        extract_requested_code(answer, False, ZSH, os.defpath)
    with pytest.raises(ModelOutputError, match=reason):
        extract_requested_command(answer, False, ZSH)


@pytest.mark.parametrize(
    ("code", "language"),
    [
        ("#!/bin/sh\n# Greet\necho hi", "sh"),
        ("# Step one\ncd /\n# Step two\nls", "bash"),
        ("x = 1  # it's one", "python"),
        ("body { color: #fff }", ""),
        ("grep -c '</think>' log", "sh"),
        ("cat <<EOF\n</think>\nEOF", "sh"),
    ],
)
def test_script_and_other_code_are_printed_unchanged(code, language):
    assert extract_requested_code(format_block(code, language), False, ZSH, os.defpath) == code


def test_code_in_another_language_never_reaches_the_edit_buffer():
    with pytest.raises(ModelOutputError, match="powershell code"):
        extract_requested_command(format_block("Remove-Item x", "powershell"), False, ZSH)


@pytest.mark.parametrize(
    ("answer", "expected_fix"),
    [
        ("It said:\n```\nerror: x\n```\nSo:\n```bash\nmake clean\n```\nGood luck.", "make clean"),
        ("Run:\n```\nmake clean\n```\n", "make clean"),
        (f"You ran\n{format_block('mkae')}\nwhich is a typo.\n{format_block('make # retry')}", "make"),
        ("It said:\n```\nerror: x\n```\nEdit the file.", ""),
        ("Write:\n```c\nint x;\n```", ""),
    ],
)
def test_explanation_ends_with_its_fix(answer, expected_fix):
    assert split_explanation(answer, False, ZSH)[1] == expected_fix


def test_last_step_of_a_fix_is_not_offered_alone():
    with pytest.raises(ModelOutputError, match="several steps"):
        split_explanation(f"First:\n{format_block('cd build')}\nThen:\n{DRAFT}", False, ZSH)


def test_answer_commands_are_listed_in_order_without_partial_ones():
    answer = f"{FINAL}\n{format_block('x = 1', 'python')}\n{format_block('$ ls -l', 'console')}\n```sh\nrm -rf /"
    assert list_answer_commands(answer, ZSH) == ["rm old.log", "ls -l"]
